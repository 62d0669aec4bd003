"""What a caller may ask for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypedDict, get_args

from turbohtml import Element

from plainpage.errors import Code, Error

Format = Literal["markdown", "text", "html"]
Render = Literal["never", "auto", "always"]
Ocr = Literal["never", "auto"]

DEFAULT_MAX = 20_000
"""On the query API and MCP. Elsewhere nothing is cut unless the caller asks."""
MIN_CHARS = 500
MAX_CHARS = 100_000
MAX_TEXT_OPTION = 2000


class OptionArguments(TypedDict, total=False):
    """The keyword arguments that every reading function takes."""

    main: bool
    select: str | Sequence[str] | None
    exclude: str | Sequence[str] | None
    images: bool
    link_urls: bool
    max: int | None
    format: Format
    cursor: str | None
    outline: bool
    section: str | None
    focus: str | None
    render: Render | None
    ocr: Ocr | None


@dataclass(frozen=True, slots=True)
class Options:
    main: bool = True
    select: str | None = None
    exclude: str | None = None
    images: bool = True
    link_urls: bool = True
    max: int | None = None
    format: Format = "markdown"
    """The format whose characters `max` counts."""
    cursor: str | None = None
    outline: bool = False
    section: str | None = None
    focus: str | None = None
    render: Render | None = None
    ocr: Ocr | None = None

    @property
    def wants_part(self) -> bool:
        return bool(self.max or self.cursor or self.outline or self.section or self.focus)


def for_many_pages(options: Options, focus: str | None = None) -> Options:
    """The options for each page of a crawl or search; `focus` is the default there."""
    if options.cursor:
        raise invalid("cursor", "continues one page: pass it to fetch, with that page's URL")
    is_directed = options.focus or options.outline or options.section
    return options if is_directed else replace(options, focus=focus)


def read_options(arguments: OptionArguments) -> Options:
    """Validate a caller's arguments, before any work is done for them."""
    values: dict[str, Any] = {}
    for name, value in arguments.items():
        if name not in _CHECKS:
            message = f"There is no option {name!r}. The options are {', '.join(_CHECKS)}."
            raise Error(Code.INVALID_PARAM, message)
        if value is not None:
            values[name] = _CHECKS[name](name, value)
    options = Options(**values)
    if options.outline and options.focus:
        raise invalid("outline", "cannot be combined with focus")
    return options


def invalid(name: str, problem: str) -> Error:
    return Error(Code.INVALID_PARAM, f"{name} {problem}.")


def whole_number(name: str, value: object, least: int, most: int) -> int:
    if type(value) is not int or not least <= value <= most:
        raise invalid(name, f"must be a whole number from {least:,} to {most:,}")
    return value


def one_of(name: str, value: object, choices: Sequence[str]) -> Any:
    if value not in choices:
        raise invalid(name, f"must be one of {', '.join(choices)}")
    return value


def _flag(name: str, value: object) -> bool:
    if value not in (True, False):
        raise invalid(name, "must be true or false")
    return bool(value)


def _text(name: str, value: object) -> str | None:
    if not isinstance(value, str) or len(value) > MAX_TEXT_OPTION:
        raise invalid(name, f"must be text of at most {MAX_TEXT_OPTION:,} characters")
    return value.encode(errors="replace").decode().strip() or None


def _selector(name: str, value: object) -> str | None:
    if isinstance(value, list | tuple) and all(isinstance(part, str) for part in value):
        value = ", ".join(value)
    selector = _text(name, value)
    try:
        Element("div").matches(selector or "*")
    except ValueError as problem:
        raise Error(Code.INVALID_PARAM, f"{name}: {problem}.") from None
    return selector


_CHECKS: dict[str, Callable[[str, object], object]] = {
    "main": _flag,
    "select": _selector,
    "exclude": _selector,
    "images": _flag,
    "link_urls": _flag,
    "max": lambda name, value: whole_number(name, value, MIN_CHARS, MAX_CHARS),
    "format": lambda name, value: one_of(name, value, get_args(Format)),
    "cursor": _text,
    "outline": _flag,
    "section": _text,
    "focus": _text,
    "render": lambda name, value: one_of(name, value, get_args(Render)),
    "ocr": lambda name, value: one_of(name, value, get_args(Ocr)),
}
