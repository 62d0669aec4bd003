"""What a caller may ask for. Each interface derives its spelling of an option from here."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, NamedTuple, TypedDict, TypeVar, get_args

from turbohtml import Element

from plainpage.model.errors import Code, Error
from plainpage.model.page_ranges import check_pages

Format = Literal["markdown", "text", "html"]
Render = Literal["never", "auto", "always"]
Ocr = Literal["never", "auto"]
Function = TypeVar("Function", bound=Callable[..., Any])

DEFAULT_MAX = 20_000
"""On the query API and MCP. Elsewhere nothing is cut unless the caller asks."""
MIN_CHARS = 500
MAX_CHARS = 100_000
MIN_CHUNK_CHARS = 100
MAX_TEXT_OPTION = 2000
MAX_PAGES = 100
MAX_WAIT = 600
"""The operator sets a lower limit."""


class Declaration(NamedTuple):
    kind: Literal["flag", "text", "selector", "chars", "count", "seconds", "choice"]
    default: Any
    help: str
    choices: tuple[str, ...] = ()
    picks_part: bool = False
    """It picks a part of the content, once all of it has been read."""


def _option(*arguments: Any, **keywords: Any) -> Any:
    declaration = Declaration(*arguments, **keywords)
    return field(default=declaration.default, metadata={"declaration": declaration})


@dataclass(frozen=True, slots=True, kw_only=True)
class Options:
    """Jobs and crawl folders store these by name, so a name must never change."""

    main: bool = _option("flag", True, "Keep only the main content, not menus and comments too.")
    select: str | None = _option("selector", None, "Keep exactly the elements that this CSS picks.")
    exclude: str | None = _option("selector", None, "Drop the elements that this CSS picks.")
    images: bool = _option("flag", True, "Keep images.")
    link_urls: bool = _option("flag", True, "Keep the targets of links, not only their words.")
    max: int | None = _option(
        "chars", None, "The most characters of content to give.", picks_part=True
    )
    format: Format = _option(
        "choice", "markdown", "The format that max counts.", get_args(Format), picks_part=True
    )
    cursor: str | None = _option("text", None, "Continue a reply that was cut.", picks_part=True)
    outline: bool = _option(
        "flag", False, "Only the headings, with ids and sizes.", picks_part=True
    )
    section: str | None = _option(
        "text",
        None,
        "One section by id, #fragment or heading, or an omitted part by id.",
        picks_part=True,
    )
    focus: str | None = _option(
        "text", None, "Only the passages that best match these words.", picks_part=True
    )
    render: Render | None = _option(
        "choice", None, "Run the page's JavaScript in a browser.", get_args(Render)
    )
    ocr: Ocr | None = _option("choice", None, "Read the scanned pages of a PDF.", get_args(Ocr))
    wait: float | None = _option("seconds", None, "Seconds to wait in the browser.")
    wait_for: str | None = _option("selector", None, "Wait in the browser for this CSS to match.")
    pages: str | None = _option(
        "text", None, "Only these pages of a PDF: 10-20, or by their labels, printed iv-12."
    )
    max_pages: int | None = _option(
        "count", None, "Read on through the next pages, up to this many in all, and join them."
    )

    @staticmethod
    def checked(**arguments: Any) -> "Options":
        """Validate a caller's arguments, before any work is done for them.

        Editors that use jedi complete the options of any function that passes `**options` here.
        """
        for name in arguments.keys() - DECLARED.keys():
            message = f"There is no option {name!r}. The options are {', '.join(DECLARED)}."
            raise Error(Code.INVALID_PARAM, message)
        arguments.update({name: _checked(name, value) for name, value in arguments.items()})
        options = Options(**arguments)
        if options.outline and options.focus:
            raise invalid("outline", "cannot be combined with focus")
        if options.pages:
            check_pages(options.pages)
        return options

    @property
    def wants_part(self) -> bool:
        return bool(self.max or self.cursor or self.outline or self.section or self.focus)

    @property
    def waits(self) -> str | None:
        """The name of an option that asks the browser to wait, if one does."""
        return "wait_for" if self.wait_for else "wait" if self.wait else None

    def for_whole(self) -> "Options":
        """Without those that pick a part."""
        return replace(self, **{name: d.default for name, d in DECLARED.items() if d.picks_part})


class OptionArguments(TypedDict, total=False):
    """A mirror of `Options` for type checkers and editors, which run no code. A test compares them."""

    main: bool
    """Keep only the main content, not menus and comments too."""
    select: str | Sequence[str] | None
    """Keep exactly the elements that this CSS picks."""
    exclude: str | Sequence[str] | None
    """Drop the elements that this CSS picks."""
    images: bool
    """Keep images."""
    link_urls: bool
    """Keep the targets of links, not only their words."""
    max: int | None
    """The most characters of content to give."""
    format: Format
    """The format that max counts."""
    cursor: str | None
    """Continue a reply that was cut."""
    outline: bool
    """Only the headings, with ids and sizes."""
    section: str | None
    """One section by id, #fragment or heading, or an omitted part by id."""
    focus: str | None
    """Only the passages that best match these words."""
    render: Render | None
    """Run the page's JavaScript in a browser."""
    ocr: Ocr | None
    """Read the scanned pages of a PDF."""
    wait: float | None
    """Seconds to wait in the browser."""
    wait_for: str | Sequence[str] | None
    """Wait in the browser for this CSS to match."""
    pages: str | None
    """Only these pages of a PDF: 10-20, or by their labels, printed iv-12."""
    max_pages: int | None
    """Read on through the next pages, up to this many in all, and join them."""


DECLARED: dict[str, Declaration] = {f.name: f.metadata["declaration"] for f in fields(Options)}


def lists_options(*, without: Sequence[str] = ()) -> Callable[[Function], Function]:
    """Spell out a function's `**options` in its signature and docstring, for `help()`."""

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)
        own = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
        names = [name for name in DECLARED if name not in (*without, *signature.parameters)]
        added = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=DECLARED[name].default)
            for name in names
        ]
        function.__signature__ = signature.replace(parameters=own + added)  # type: ignore[attr-defined]
        sentences = "".join(f"\n    {name}: {DECLARED[name].help}" for name in names)
        function.__doc__ = f"{inspect.getdoc(function)}\n\nReading options:{sentences}"
        return function

    return decorate


def for_many_pages(options: Options, focus: str | None = None) -> Options:
    """The options for each page of a crawl or search; `focus` is the default there."""
    if options.cursor:
        raise invalid("cursor", "continues one page: pass it to fetch, with that page's URL")
    if options.max_pages:
        raise invalid("max_pages", "is for a page or a list of URLs, not for a crawl or a search")
    is_directed = options.focus or options.outline or options.section
    return options if is_directed else replace(options, focus=focus)


def invalid(name: str, problem: str) -> Error:
    return Error(Code.INVALID_PARAM, f"{name} {problem}.", option=name)


def whole_number(name: str, value: object, least: int, most: int) -> int:
    if type(value) is not int or not least <= value <= most:
        raise invalid(name, f"must be a whole number from {least:,} to {most:,}")
    return value


def one_of(name: str, value: object, choices: Sequence[str]) -> Any:
    if value not in choices:
        raise invalid(name, f"must be one of {', '.join(choices)}")
    return value


def _checked(name: str, value: object) -> Any:
    if value is None:
        return DECLARED[name].default
    match DECLARED[name].kind:
        case "flag":
            if value not in (True, False):
                raise invalid(name, "must be true or false")
            return bool(value)
        case "text":
            return _text(name, value)
        case "selector":
            return _selector(name, value)
        case "chars":
            return whole_number(name, value, MIN_CHARS, MAX_CHARS)
        case "count":
            return None if whole_number(name, value, 1, MAX_PAGES) == 1 else value
        case "seconds":
            if type(value) not in (int, float) or not 0 <= value <= MAX_WAIT:  # type: ignore[operator]
                raise invalid(name, f"must be from 0 to {MAX_WAIT} seconds")
            return float(value) or None  # type: ignore[arg-type]
        case "choice":
            return one_of(name, value, DECLARED[name].choices)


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
        raise Error(Code.INVALID_PARAM, f"{name}: {problem}.", option=name) from None
    return selector
