"""What a caller asked for and does not get. Every dialect says so, in the caller's own words."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from plainpage.model.errors import Code, Error
from plainpage.model.request import Request
from plainpage.model.settings import Settings

NO_MODEL = "this server has no language model"
NO_BROWSER = "the operator has not enabled the browser"
NO_PROXY = "the operator chooses the route to a site"
# A plain word names an option only as a sentence's first, or as what was to be matched.
_OPTION = re.compile(
    r"(?:(?:^|(?<=\. )|(?<= matches ))(?:Your headers|[a-z]+)|(?<![^ ])[a-z]+_[a-z]+)(?=[ :,])"
)


class Unmet(NamedTuple):
    """A known field that we do not honour."""

    reason: str
    harmless: tuple[object, ...] = (False, "", [], {})
    """The values that ask for what we do anyway."""
    is_refused: bool = False
    """It is a safeguard, so a warning would come too late."""


def ignored(name: str, reason: str) -> str:
    return f"{name} was ignored: {reason}."


def unmet(given: Mapping[str, Any] | None, known: Mapping[str, Unmet]) -> list[str]:
    """A warning for each given field that `known` lists. No value is shown: it may be a secret."""
    by_spelling = {_spelling(name): (name, field) for name, field in known.items()}
    warnings = []
    for spelt, value in (given or {}).items():
        listed, field = by_spelling.pop(_spelling(spelt), (spelt, None))
        if field is None or value is None or value in field.harmless:
            continue
        name = listed if spelt == listed.lower() else spelt  # headers arrive in lower case
        if field.is_refused:
            raise Error(Code.INVALID_PARAM, f"{name} is not supported: {field.reason}.")
        warnings.append(ignored(name, field.reason))
    return warnings


def _spelling(name: str) -> str:
    """The same for `X-With-Iframe`, `withIframe` and `with_iframe`."""
    return name.lower().removeprefix("x-").replace("-", "").replace("_", "")


def lowered(name: str, asked: float | None, most: float, unit: str = "seconds") -> list[str]:
    if asked is None or asked <= most:
        return []
    return [f"{name} was lowered to the operator's limit of {most:,.10g} {unit}."]


def with_warnings(request: Request, *warnings: str) -> Request:
    return replace(request, warnings=(*request.warnings, *warnings))


def within_limits(request: Request, settings: Settings, names: Mapping[str, str]) -> Request:
    """Other services' clients send these routinely, so they get a warning where ours get an error.

    `names` gives the dialect's name for each of our options.
    """
    options = request.options
    warnings = lowered(names["timeout"], request.timeout, settings.timeout)
    if settings.render == "never":
        asked = {
            "wait": options.wait,
            "wait_for": options.wait_for,
            "render": options.render == "always",
        }
        warnings += [ignored(names[name], NO_BROWSER) for name in asked if asked[name]]
        request = request.with_options(wait=None, wait_for=None, render=None)
    elif options.wait and options.wait > settings.render_max_wait:
        warnings += lowered(names["wait"], options.wait, settings.render_max_wait)
        request = request.with_options(wait=settings.render_max_wait)
    return with_warnings(request, *warnings)


def renamed(message: str, names: Mapping[str, str]) -> str:
    """The message with a dialect's names in place of those of our options."""
    return _OPTION.sub(lambda word: names.get(word[0], word[0]), message)
