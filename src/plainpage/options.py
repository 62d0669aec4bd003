"""What a caller may ask for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypedDict

from turbohtml import Element

from plainpage.errors import Code, Error


class OptionArguments(TypedDict, total=False):
    """The keyword arguments that every reading function takes."""

    main: bool
    select: str | Sequence[str] | None
    exclude: str | Sequence[str] | None
    images: bool
    link_urls: bool


@dataclass(frozen=True, slots=True)
class Options:
    main: bool = True
    select: str | None = None
    exclude: str | None = None
    images: bool = True
    link_urls: bool = True


def read_options(arguments: OptionArguments) -> Options:
    """Validate a caller's arguments, before any work is done for them."""
    for name in arguments.keys() - OptionArguments.__annotations__.keys():
        known = ", ".join(OptionArguments.__annotations__)
        raise Error(Code.INVALID_PARAM, f"There is no option {name!r}. The options are {known}.")
    return Options(
        main=_flag("main", arguments.get("main", True)),
        select=_selector("select", arguments.get("select")),
        exclude=_selector("exclude", arguments.get("exclude")),
        images=_flag("images", arguments.get("images", True)),
        link_urls=_flag("link_urls", arguments.get("link_urls", True)),
    )


def _flag(name: str, value: object) -> bool:
    if value not in (True, False):
        raise Error(Code.INVALID_PARAM, f"{name} must be true or false, not {value!r}.")
    return bool(value)


def _selector(name: str, value: object) -> str | None:
    if isinstance(value, list | tuple) and all(isinstance(part, str) for part in value):
        value = ", ".join(value)
    if value is None or value == "":
        return None
    if not isinstance(value, str):
        raise Error(Code.INVALID_PARAM, f"{name} must be a CSS selector or a list of them.")
    try:
        Element("div").matches(value)
    except ValueError as invalid:
        raise Error(Code.INVALID_PARAM, f"{name}: {invalid}.") from None
    return value
