"""Firecrawl's `actions` and its format `screenshot`, as our steps in the browser."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from pydantic import ConfigDict
from pydantic.alias_generators import to_camel

from plainpage.engine.result import Result
from plainpage.model import actions
from plainpage.model.options import MAX_WAIT, invalid
from plainpage.server.http.fields import Asked, Described, about

FORMATS = ("screenshot", "screenshot@fullPage")


class Viewport(Described):
    width: int = about("In pixels.", ge=100, le=3840)
    height: int = about("In pixels.", ge=100, le=2160)


class Action(Asked):
    model_config = ConfigDict(alias_generator=to_camel)

    type: str = about("`click`, `write`, `press`, `wait`, `scroll`, `screenshot` or `scrape`.")
    selector: str | None = about("The element to click, write in, wait for or scroll.", None)
    all: bool = about("Click every element that matches.", False)
    text: str | None = about("What to write. It is kept only while the call or job runs.", None)
    key: str = about("The key to press, such as `Enter`.", "")
    milliseconds: float = about("How long to wait.", 0, ge=0)
    direction: Literal["up", "down"] = about("Where to scroll, by one window.", "down")
    full_page: bool = about("Take a screenshot of the whole page.", False)
    quality: int | None = about("With it a screenshot is a JPEG, not a PNG.", None, ge=1, le=100)
    viewport: Viewport | None = about("The size of the window for a screenshot.", None)

    def step(self) -> actions.Action:
        if self.type not in ("click", "write", "press", "wait", "scroll", "screenshot", "scrape"):
            problem = f"has {self.type[:100]!a}, which is not supported: no script is run, and no PDF is made"
            raise invalid("actions", problem)
        return actions.Action(
            **self.among(actions.Action.__dataclass_fields__),
            **dict(self.viewport or ()),
            seconds=min(self.milliseconds / 1000, MAX_WAIT),
            max_height=actions.SCREENSHOTS["page" if self.full_page else "window"].max_height,
        )


class Taken(Described):
    screenshots: list[str] = about("A link for each action `screenshot`. The links expire.")
    scrapes: list[dict[str, str]] = about("The `url` and `html` at each action `scrape`.")


def options_of(given: Sequence[Action], formats: Mapping[str, dict[str, Any]]) -> dict[str, Any]:
    steps = [action.step() for action in given]
    options: dict[str, Any] = {
        "actions": [step for step in steps if step != actions.Action("wait")]
    }
    for name in formats.keys() & FORMATS:
        asked = {"fullPage": "@" in name, **formats[name], "type": "screenshot"}
        options["screenshot"] = Action.of(asked).step()
    return options


def taken(result: Result) -> dict[str, Any] | None:
    captures = [one for one in result.captures if one["step"] != "screenshot"]
    scrapes = [{"url": one["url"], "html": one["html"]} for one in captures if "html" in one]
    screenshots = [one["url"] for one in captures if "html" not in one]
    return {"screenshots": screenshots, "scrapes": scrapes} if captures else None
