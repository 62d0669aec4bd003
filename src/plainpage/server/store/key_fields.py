"""What an operator may say of a key. The command line and the admin API share these checks."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field
from pydantic_core import PydanticCustomError

from plainpage.model.rules import normal_domain

MAX_CREDITS = 10**12
_MAX_NAME_CHARS = 100
_MAX_DOMAINS = 1000
_MAX_RATE = 10**9
_LAST_SECOND = 253_402_300_799  # of the year 9999


def _problem(text: str) -> PydanticCustomError:
    return PydanticCustomError("invalid", "{text}", {"text": text})


def _printable(name: str) -> str:
    if not (name.strip() and name.isprintable() and len(name) <= _MAX_NAME_CHARS):
        raise _problem(f"it must be 1 to {_MAX_NAME_CHARS} printable characters")
    return name


def _normal(domains: list[str]) -> list[str]:
    try:
        return list(dict.fromkeys(map(normal_domain, domains)))
    except ValueError as problem:
        raise _problem(str(problem)) from None


def _seconds(moment: Any) -> Any:
    if not isinstance(moment, str):
        return moment
    with suppress(ValueError, OverflowError):
        parsed = datetime.fromisoformat(moment)
        return int(parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp())
    raise _problem("it must be a date or time such as 2027-01-31 or 2027-01-31T18:00:00Z")


_Name = Annotated[str, AfterValidator(_printable)]
_Credits = Annotated[int, Field(ge=0, le=MAX_CREDITS)]
_Rate = Annotated[int, Field(ge=1, le=_MAX_RATE)]
_Domains = Annotated[list[str], Field(max_length=_MAX_DOMAINS), AfterValidator(_normal)]
_Moment = Annotated[
    int, Field(ge=0, le=_LAST_SECOND), BeforeValidator(_seconds, json_schema_input_type=int | str)
]


class _Fields(BaseModel):
    # A misspelt limit must not give a key that has none.
    model_config = ConfigDict(extra="forbid", strict=True)

    credits: _Credits | None = Field(None, description="The balance. Null is unlimited.")
    domains: _Domains | None = Field(
        None, description="The only sites that it may read, with their subdomains. Null is any."
    )
    rate_second: _Rate | None = Field(None, description="Requests a second. Null is the server's.")
    rate_minute: _Rate | None = Field(None, description="Requests a minute. Null is the server's.")
    expires: _Moment | None = Field(
        None, description="When it stops working: ISO 8601, or Unix seconds. Null is never."
    )
    monthly_credits: _Credits | None = Field(
        None, description="The most that it may spend in a UTC month. Null is no limit."
    )


class NewKey(_Fields):
    name: _Name = Field(description="No other key that is not revoked may have it.")


class KeyChanges(_Fields):
    """A field that is left out stays as it is."""

    name: _Name = Field("", description="A new name.")
