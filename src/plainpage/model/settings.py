"""What the operator decides. Requests can never change it."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar
from urllib.parse import urlsplit

from platformdirs import user_data_path
from pydantic import BeforeValidator, Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from plainpage.model.errors import DEFAULT_MAX_BYTES, Code, Error
from plainpage.model.rules import parse_rule
from plainpage.model.urls import parse_target

DIRECT = "direct"
_PROXY_SCHEMES = ("http", "socks4", "socks5")


def _split_commas(value: object) -> object:
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    return value


_Item = TypeVar("_Item")
_Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]
_CommaList = Annotated[tuple[_Item, ...], NoDecode, BeforeValidator(_split_commas)]


class Settings(BaseSettings):
    """Immutable. Keyword arguments beat `PLAINPAGE_*` variables, which beat the defaults."""

    model_config = SettingsConfigDict(env_prefix="PLAINPAGE_", env_ignore_empty=True, frozen=True)

    allow: _CommaList[str] = ()
    """Private hosts, addresses or ranges to fetch in spite of the guard, such as localhost:3000."""
    deny: _CommaList[str] = ()
    """Domains, with their subdomains, and ranges that are never fetched. It overrules `allow`."""
    ports: _CommaList[Annotated[int, Field(ge=1, le=65535)]] = (80, 443)
    """The ports that are allowed on public addresses."""
    routes: _CommaList[str] = Field((DIRECT,), min_length=1, repr=False)
    """The ways to reach a site, in order: `direct`, or an http, socks4 or socks5 proxy's URL."""
    proxy_resolves: bool = False
    """Pass a name that DNS here cannot resolve to the proxy, which must then refuse private addresses."""
    public_url: str | None = None
    """The service's own address. It goes in the user agent and in links, and is never fetched."""
    contact: str | None = None
    """How site owners can reach you. It is shown at /docs/fetcher."""
    timeout: _Seconds = 15
    """The time for one whole download, with its lookups, routes and redirects, or for a search."""
    max_redirects: int = Field(5, ge=0)
    """The most redirects to follow. A refresh of up to 5 seconds counts as one."""
    max_bytes: int = Field(DEFAULT_MAX_BYTES, gt=0)
    """The largest upload, and the largest download after decompression."""
    obey_robots: bool = False
    """Whether single fetches obey robots.txt too, as crawls do."""
    host_rate: int = Field(300, gt=0)
    """The most requests a minute to one host, in the service and in crawls."""
    cursor_seconds: _Seconds = 900
    """How long a cursor lasts, at least."""

    crawl_limit: int = Field(10_000, gt=0)
    """The most pages in one job."""
    crawl_concurrency: int = Field(8, gt=0)
    """How many pages one crawl reads at once."""

    searxng_url: str | None = Field(None, repr=False)
    """The address of a SearXNG instance to search with."""
    brave_api_key: SecretStr | None = None
    """A Brave Search key."""
    brave_url: str = "https://api.search.brave.com"
    """Where to send Brave searches, if you have a gateway in front of it."""

    model_url: str | None = Field(None, repr=False)
    """For `extract`, an endpoint that speaks OpenAI's chat protocol. Pages are sent to it."""
    model: str | None = None
    """The name of the language model at that endpoint."""
    model_api_key: SecretStr | None = None
    """That endpoint's key, if it needs one."""
    model_context: int = Field(4096, ge=1024)
    """The tokens that the model can take, of which a third is kept for its reply."""
    model_timeout: _Seconds = 120
    """The time that the model has for one reply."""
    model_concurrency: int = Field(4, gt=0)
    """How many requests one key may have with the model at once, in each worker."""

    render: Literal["never", "auto"] = "never"
    """`auto` enables the browser."""
    ocr: Literal["never", "auto"] = "never"
    """`auto` reads the scanned pages of PDFs, with a `tesseract` on `PATH`."""
    ocr_languages: str | None = None
    """The languages of scanned pages, by tesseract's names for them. Without it, English."""
    chromium: str | None = None
    """The browser's program. Without it, the one on `PATH`, or else Playwright's own."""
    render_pages: int = Field(4, gt=0)
    """How many pages each worker may have open in the browser."""
    render_timeout: _Seconds = 20
    """The time that the browser has for one page. Waiting adds to it."""
    render_max_wait: float = Field(10, ge=0, le=600)
    """The longest `wait`, and how long `wait_for` or an action waits for its element."""
    render_action_timeout: _Seconds = 60
    """The time for all the actions on one page."""
    render_max_scroll: _Seconds = 20
    """How long `scroll` goes on with a page that never ends."""
    render_max_bytes: int = Field(5 * DEFAULT_MAX_BYTES, gt=0)
    """The most bytes that one page and its resources may transfer."""

    data_dir: Path = Field(default_factory=lambda: user_data_path("plainpage", appauthor=False))
    """The folder for SQLite's files and the command's cursors. On Linux, ~/.local/share/plainpage."""
    database_url: SecretStr | None = None
    """postgresql://..., to use in place of SQLite."""
    forward_headers: bool = False
    """Whether callers with keys may send headers to the sites that they name."""
    key_rate_second: int = Field(100, gt=0)
    """Requests a second, for a key that has no rate of its own."""
    key_rate_minute: int = Field(1000, gt=0)
    """Requests a minute, for a key that has no rate of its own."""
    host_penalty_seconds: _Seconds = 60
    """How long a key is refused for a host after it runs into that host's limit."""
    convert_max_redirects: int = Field(4, ge=0)
    """The most redirects that /v1/convert/url follows."""
    cache_seconds: _Seconds = 900
    """How long a page is served from the cache before its site is asked again."""
    cache_max_bytes: int = Field(512 * 1024 * 1024, gt=0)
    """The size of the cache. Half is for pages, the oldest of which go first, and half for cursors."""
    screenshot_seconds: _Seconds = 3600
    """How long the link to a screenshot works. In a crawl or a job it is `job_seconds`."""
    screenshot_max_bytes: int = Field(64 * 1024 * 1024, gt=0)
    """How much of the cursors' half of the cache one key's screenshots may take up."""
    converters: int = Field(2, gt=0)
    """How many converter processes each worker has."""
    convert_timeout: _Seconds = 30
    """The longest conversion, and the longest that a request waits for a converter."""
    max_pending: int = Field(256, gt=0)
    """How many requests that the cache cannot answer each worker may have in progress."""
    max_uploads: int = Field(8, gt=0)
    """How many request bodies of over 64 KB each worker holds at once."""
    upload_timeout: _Seconds = 30
    """How long a request's body may take to arrive, and may wait to be read."""
    job_pages: int = Field(32, gt=0)
    """How many pages of jobs each worker reads at once."""
    job_seconds: _Seconds = 24 * 3600
    """How long a job is kept."""
    job_max_bytes: int = Field(1024 * 1024 * 1024, gt=0)
    """How much of the store one key's jobs may take up, ended ones included."""
    job_lease_seconds: _Seconds = 30
    """How soon another process takes over a dead one's jobs. Its credits return within 13 seconds."""
    admin_token: SecretStr | None = None
    """Turns the admin API on, for this bearer token."""
    shutdown_seconds: _Seconds = 90
    """The server has ended this long after SIGTERM at the latest."""
    metrics_token: SecretStr | None = None
    """Turns /metrics on, for this bearer token."""

    def __init__(self, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as invalid:
            # Pydantic's own text would quote the value, which may hold a password.
            problem = invalid.errors()[0]
            name = str(problem["loc"][0])
            reason = problem["msg"].removeprefix("Value error, ")
            message = f"The setting {name} (PLAINPAGE_{name.upper()}) is invalid: {reason}."
            if name not in type(self).model_fields:
                message = f"There is no setting {name!r}."
            raise Error(Code.INVALID_SETTING, message) from None

    @field_validator("allow", "deny")
    @classmethod
    def _check_rules(cls, entries: tuple[str, ...]) -> tuple[str, ...]:
        for entry in entries:
            parse_rule(entry)
        return entries

    @field_validator("routes")
    @classmethod
    def _check_routes(cls, routes: tuple[str, ...]) -> tuple[str, ...]:
        if not all(route == DIRECT or _is_proxy_url(route) for route in routes):
            raise ValueError("a route is 'direct' or an http, socks4 or socks5 URL with a port")
        return routes

    @field_validator("database_url")
    @classmethod
    def _check_database(cls, url: SecretStr | None) -> SecretStr | None:
        if url and not re.match(r"(jdbc:)?postgres(ql)?(\+\w+)?://", url.get_secret_value()):
            raise ValueError("it must start with postgresql://")
        return url

    @field_validator("searxng_url", "brave_url", "model_url")
    @classmethod
    def _check_provider(cls, url: str | None) -> str | None:
        if url and not url.startswith(("http://", "https://")):
            raise ValueError("it must start with http:// or https://")
        return url and url.rstrip("/")

    @field_validator("public_url")
    @classmethod
    def _normalise_url(cls, url: str | None) -> str | None:
        try:
            return url and parse_target(url).url.rstrip("/")
        except Error as error:
            raise ValueError(error.message.rstrip(".")) from None


def _is_proxy_url(route: str) -> bool:
    try:
        url = urlsplit(route)
        return url.scheme in _PROXY_SCHEMES and bool(url.hostname and url.port)
    except ValueError:
        return False
