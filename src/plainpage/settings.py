"""What the operator decides. Requests can never change it."""

from typing import Annotated, Any, TypeVar
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from plainpage.errors import Code, Error
from plainpage.limits import DEFAULT_MAX_BYTES
from plainpage.rules import parse_rule
from plainpage.urls import parse_target

DIRECT = "direct"
_PROXY_SCHEMES = ("http", "socks4", "socks5")


def _split_commas(value: object) -> object:
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    return value


_Item = TypeVar("_Item")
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
    timeout: float = Field(15, gt=0, allow_inf_nan=False)
    max_redirects: int = Field(5, ge=0)
    max_bytes: int = Field(DEFAULT_MAX_BYTES, gt=0)

    def __init__(self, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as invalid:
            # Pydantic's own text would quote the value, which may hold a password.
            problem = invalid.errors()[0]
            name = str(problem["loc"][0])
            reason = problem["msg"].removeprefix("Value error, ")
            message = f"The setting {name} (PLAINPAGE_{name.upper()}) is invalid: {reason}."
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
