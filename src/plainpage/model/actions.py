"""The steps that the browser takes on a page. No step runs a caller's script."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal

MAX_ACTIONS = 50
# The fields that a caller may give. The short form, such as "click #more", sets the first.
_FIELDS = {
    "click": ("selector", "all"),
    "write": ("text", "selector"),
    "press": ("key",),
    "wait": ("selector", "seconds"),
    "scroll": ("direction", "selector"),
}
_NAMED_KEYS = (
    r"Enter|Tab|Escape|Space|Backspace|Delete|Home|End|Page(Up|Down)|Arrow(Up|Down|Left|Right)"
)
# All callers share Chromium's clipboard, so no key may cut, copy or paste.
_KEY = rf"(?!.+\+([cvxCVX]|Delete)$)((Shift|Control|Alt|Meta)\+)*([!-~]|{_NAMED_KEYS})"


@dataclass(frozen=True, slots=True)
class Action:
    type: Literal[
        "click", "write", "press", "wait", "scroll", "scroll_through", "screenshot", "scrape"
    ]
    selector: str | None = None
    all: bool = False
    text: str | None = field(default=None, repr=False)
    """It may be a password, so it is in no `repr`, cache key or stored form."""
    key: str = ""
    seconds: float = 0
    direction: str = "down"

    max_height: int = 0
    """Of a screenshot of the whole page, in pixels. With 0, it is of the window."""
    quality: int | None = None
    """With it a screenshot is a JPEG, and without it a PNG."""
    width: int = 0
    height: int = 0
    """Of the window for a screenshot, if it is to change."""

    @property
    def interacts(self) -> bool:
        """It may change something on the site, so it must happen once for each time it is asked for."""
        return self.type in ("click", "write", "press")

    @property
    def captures(self) -> bool:
        return self.type in ("screenshot", "scrape")

    def stored(self) -> dict[str, Any]:
        shown = (item for item in fields(self) if item.repr)
        return {f.name: value for f in shown if (value := getattr(self, f.name)) != f.default}

    def problem(self) -> str | None:
        if self.type == "click" and not self.selector:
            return "needs a selector"
        if self.type == "wait" and not (self.selector or self.seconds):
            return "needs a selector or a time"
        if self.type == "press" and not re.fullmatch(_KEY, self.key):
            return "needs a key such as Enter, Shift+Tab or ArrowDown, and none that uses the clipboard"
        return None if self.direction in ("up", "down") else "must go up or down"


SCREENSHOTS = {"window": Action("screenshot"), "page": Action("screenshot", max_height=16_000)}


def parse_action(given: object) -> Action:
    """From "click #more" or {"type": "click", "selector": "#more"}. No ValueError shows a value."""
    if isinstance(given, Action):
        return given
    if isinstance(given, str):
        kind, _, rest = given.lstrip().partition(" ")
        given = {"type": kind, _FIELDS.get(kind, ("",))[0]: rest or None}
        if kind == "wait" and re.fullmatch(r"\d*\.?\d+", rest):
            given = {"type": kind, "seconds": float(rest)}
    if not isinstance(given, Mapping) or str(given.get("type")) not in _FIELDS:
        raise ValueError(f"must be one of {', '.join(_FIELDS)}, such as 'click #more'")
    values = {name: value for name, value in given.items() if value is not None}
    known = _FIELDS[values["type"]]
    for name in values.keys() - {"type"}:
        kinds = {"all": (bool,), "seconds": (int, float)}.get(name, (str,))
        if name not in known or type(values[name]) not in kinds:
            said = f"has a {name} of the wrong type" if name in known else "has an unknown field"
            raise ValueError(f"{said}: it takes {' and '.join(known)}")
    return Action(**values)
