"""What a caller may ask for. Each interface derives its spelling of an option from here."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import zip_longest
from typing import Any, Literal, NamedTuple, TypedDict, TypeVar, get_args

from turbohtml import Element

from plainpage.model.actions import MAX_ACTIONS, SCREENSHOTS, Action, parse_action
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
STEP_OPTIONS = ("wait_for", "wait", "actions", "scroll", "screenshot")
"""Those that are steps in the browser, in the order in which it takes them."""
NEED_A_URL = ("render", *STEP_OPTIONS, "max_pages")


class Declaration(NamedTuple):
    kind: Literal["flag", "text", "selector", "chars", "count", "seconds", "choice", "actions"]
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
    actions: tuple[Action, ...] = _option(
        "actions",
        (),
        "Steps in the browser, such as 'click #more', 'write tides' or 'press Enter'.",
    )
    scroll: bool = _option("flag", False, "Scroll in the browser until the page stops growing.")
    screenshot: Action | None = _option(
        "choice", None, "Take a picture of the window or the whole page.", tuple(SCREENSHOTS)
    )
    pages: str | None = _option(
        "text", None, "Only these pages or slides: 10-20, or by their labels, printed iv-12."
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
        return Options(**arguments)

    def __post_init__(self) -> None:
        if self.outline and self.focus:
            raise invalid("outline", "cannot be combined with focus")
        if self.max_pages and self.is_one_off:
            raise invalid("max_pages", "cannot be combined with a screenshot, a click or a key")
        if self.pages:
            check_pages(self.pages)

    @property
    def wants_part(self) -> bool:
        return bool(self.max or self.cursor or self.outline or self.section or self.focus)

    @property
    def step_option(self) -> str | None:
        """The name of an option that asks for a step in the browser, if one does."""
        return next((name for name in STEP_OPTIONS if getattr(self, name)), None)

    @property
    def steps(self) -> dict[str, Action]:
        """All that the browser is to do, by the name that a message has for it."""
        steps = {}
        if self.wait or self.wait_for:
            name = "wait_for" if self.wait_for else "wait"
            steps[name] = Action("wait", self.wait_for, seconds=self.wait or 0)
        steps |= {f"Action {n} ({action.type})": action for n, action in enumerate(self.actions, 1)}
        if self.scroll:
            steps["scroll"] = Action("scroll_through")
        return steps | {"screenshot": self.screenshot} if self.screenshot else steps

    @property
    def interacts(self) -> bool:
        return any(action.interacts for action in self.actions)

    @property
    def is_one_off(self) -> bool:
        """Such a read is made for one request, and answers no other."""
        return bool(self.screenshot) or any(a.interacts or a.captures for a in self.actions)

    def stored(self) -> dict[str, Any]:
        """For JSON, without what the actions type."""
        actions = [action.stored() for action in self.actions]
        steps = {"actions": actions, "screenshot": self.screenshot and self.screenshot.stored()}
        return {name: getattr(self, name) for name in DECLARED} | steps

    @staticmethod
    def restore(stored: Mapping[str, Any], typed: Sequence[str | None]) -> "Options":
        """`typed` has the text of each action."""
        actions = zip_longest(stored.get("actions", ()), typed)
        return replace(
            Options(**stored),
            actions=tuple(Action(**action, text=text) for action, text in actions),
            screenshot=Action(**picture) if (picture := stored.get("screenshot")) else None,
        )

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
    actions: Sequence[str | Mapping[str, Any]]
    """Steps in the browser, such as 'click #more', 'write tides' or 'press Enter'."""
    scroll: bool
    """Scroll in the browser until the page stops growing."""
    screenshot: Literal["window", "page"] | bool | None
    """Take a picture of the window or the whole page."""
    pages: str | None
    """Only these pages or slides: 10-20, or by their labels, printed iv-12."""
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
        case "choice" if name == "screenshot":
            if isinstance(value, Action | bool):
                return SCREENSHOTS["window"] if value is True else value or None
            return SCREENSHOTS[one_of(name, value, DECLARED[name].choices)]
        case "choice":
            return one_of(name, value, DECLARED[name].choices)
        case "actions":
            if not isinstance(value, list | tuple) or len(value) > MAX_ACTIONS:
                raise invalid(name, f"must be a list of at most {MAX_ACTIONS} steps")
            return tuple(_action(f"Action {n}", given) for n, given in enumerate(value, 1))


def _action(name: str, given: object) -> Action:
    try:
        action = parse_action(given)
    except ValueError as problem:
        raise invalid(name, str(problem)) from None
    _text(f"{name}'s text", action.text or "")
    if not 0 <= action.seconds <= MAX_WAIT:
        raise invalid(name, f"must wait from 0 to {MAX_WAIT} seconds")
    action = replace(action, selector=_selector(name, action.selector or ""))
    if lack := action.problem():
        raise invalid(name, lack)
    return action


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
