"""What the operator decides. Requests can never change it."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar
from urllib.parse import urlsplit

from platformdirs import user_data_path
from pydantic import BeforeValidator, Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from plainpage.model.errors import Code, Error
from plainpage.model.limits import DEFAULT_MAX_BYTES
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
    deny: _CommaList[str] = ()
    ports: _CommaList[Annotated[int, Field(ge=1, le=65535)]] = (80, 443)
    routes: _CommaList[str] = Field((DIRECT,), min_length=1, repr=False)
    public_url: str | None = None
    contact: str | None = None
    timeout: _Seconds = 15
    max_redirects: int = Field(5, ge=0)
    max_bytes: int = Field(DEFAULT_MAX_BYTES, gt=0)
    obey_robots: bool = False
    host_rate: int = Field(300, gt=0)
    cursor_seconds: _Seconds = 900

    crawl_limit: int = Field(10_000, gt=0)
    crawl_concurrency: int = Field(8, gt=0)

    searxng_url: str | None = Field(None, repr=False)
    brave_api_key: SecretStr | None = None
    brave_url: str = "https://api.search.brave.com"

    model_url: str | None = Field(None, repr=False)
    model: str | None = None
    model_api_key: SecretStr | None = None
    model_context: int = Field(4096, ge=1024)
    model_timeout: _Seconds = 120
    model_concurrency: int = Field(4, gt=0)

    render: Literal["never", "auto"] = "never"
    ocr: Literal["never", "auto"] = "never"
    ocr_languages: str | None = None
    chromium: str | None = None
    render_pages: int = Field(4, gt=0)
    render_timeout: _Seconds = 20
    render_max_wait: float = Field(10, ge=0, le=600)
    render_max_bytes: int = Field(5 * DEFAULT_MAX_BYTES, gt=0)

    data_dir: Path = Field(default_factory=lambda: user_data_path("plainpage", appauthor=False))
    database_url: SecretStr | None = None
    forward_headers: bool = False
    key_rate_second: int = Field(100, gt=0)
    key_rate_minute: int = Field(1000, gt=0)
    host_penalty_seconds: _Seconds = 60
    convert_max_redirects: int = Field(4, ge=0)
    cache_seconds: _Seconds = 900
    cache_max_bytes: int = Field(512 * 1024 * 1024, gt=0)
    converters: int = Field(2, gt=0)
    convert_timeout: _Seconds = 30
    max_pending: int = Field(256, gt=0)
    max_uploads: int = Field(8, gt=0)
    upload_timeout: _Seconds = 30
    job_pages: int = Field(32, gt=0)
    job_seconds: _Seconds = 24 * 3600
    job_max_bytes: int = Field(1024 * 1024 * 1024, gt=0)
    job_lease_seconds: _Seconds = 30
    admin_token: SecretStr | None = None
    shutdown_seconds: _Seconds = 90
    metrics_token: SecretStr | None = None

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
