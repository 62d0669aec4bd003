"""What a caller asked for and does not get. Every dialect says so, in the caller's own words."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from plainpage.model.errors import Code, Error
from plainpage.model.request import Request
from plainpage.model.settings import Settings
from plainpage.model.warnings import Notice

NO_MODEL = "this server has no language model"
NO_BROWSER = "the operator has not enabled the browser"
NO_PROXY = "the operator chooses the route to a site"
# The option that a warning or an error of this code names. No other dialect has sections.
_OPTION_OF = {
    "NO_MATCH": "select",
    "SELECT_UNMATCHED": "select",
    "EXCLUDE_IGNORED": "exclude",
    "WAIT_FOR_UNMATCHED": "wait_for",
    "FOCUS_UNMATCHED": "focus",
}


class Unmet(NamedTuple):
    """A known field that we do not honour."""

    reason: str
    harmless: tuple[object, ...] = (False, [], {})
    """The values that ask for what we do anyway."""
    is_refused: bool = False
    """It is a safeguard, so a warning would come too late."""


def ignored(name: str, reason: str) -> Notice:
    return Notice("OPTION_IGNORED", f"{name} was ignored: {reason}.")


def unmet(given: Mapping[str, Any] | None, known: Mapping[str, Unmet]) -> list[Notice]:
    """A warning for each given field that `known` lists. No value is shown: it may be a secret."""
    by_spelling = {spelling(name): (name, field) for name, field in known.items()} if given else {}
    warnings = []
    for spelt, value in (given or {}).items():
        listed, field = by_spelling.pop(spelling(spelt), (spelt, None))
        if field is None or value is None or value in field.harmless:
            continue
        name = listed if spelt == listed.lower() else spelt  # headers arrive in lower case
        if field.is_refused:
            raise Error(Code.INVALID_PARAM, f"{name} is not supported: {field.reason}.")
        warnings.append(ignored(name, field.reason))
    return warnings


def spelling(name: str) -> str:
    """The same for `X-With-Iframe`, `withIframe` and `with_iframe`."""
    return name.lower().removeprefix("x-").replace("-", "").replace("_", "")


def in_schema(known: Mapping[str, Unmet]) -> dict[str, Any]:
    """The table as OpenAPI shows it."""
    fields = {
        name: {"fate": "refused" if is_refused else "warned", "reason": reason, "harmless": [*ok]}
        for name, (reason, ok, is_refused) in known.items()
    }
    return {"x-unmet": fields}


def lowered(name: str, asked: float | None, most: float, unit: str = "seconds") -> list[Notice]:
    if asked is None or asked <= most:
        return []
    limit = f"the operator's limit of {most:,.10g} {unit}"
    return [Notice("OPTION_LOWERED", f"{name} was lowered to {limit}.")]


def with_warnings(request: Request, *warnings: Notice) -> Request:
    return replace(request, warnings=(*request.warnings, *warnings))


def within_limits(request: Request, settings: Settings, names: Mapping[str, str]) -> Request:
    """Other services' clients send these routinely, so they get a warning where ours get an error.

    `names` gives the dialect's name for each of our options.
    """
    options = request.options
    warnings = lowered(names["timeout"], request.timeout, settings.timeout)
    most, actions = settings.render_max_wait, options.actions
    # Without its clicks or its screenshot a read would be another, so those are refused.
    if settings.render == "never" and not options.is_one_off:
        asked = {name: getattr(options, name) for name in ("wait", "wait_for", "actions")}
        asked["render"] = options.render == "always"
        warnings += [ignored(names[name], NO_BROWSER) for name in asked if asked[name]]
        request = request.with_options(wait=None, wait_for=None, actions=(), render=None)
    elif options.wait or actions:
        for name, seconds in [("wait", options.wait), *(("actions", a.seconds) for a in actions)]:
            warnings += lowered(names[name], seconds, most)
        actions = tuple(replace(action, seconds=min(action.seconds, most)) for action in actions)
        request = request.with_options(wait=min(options.wait or 0, most) or None, actions=actions)
    return with_warnings(request, *warnings)


def renamed(said: Error | str, names: Mapping[str, str]) -> str:
    """An error's message or a warning, with the dialect's name for the option that it is about."""
    text, option = (said.message, said.option) if isinstance(said, Error) else (said, None)
    option = option or _OPTION_OF.get(getattr(said, "code", ""))
    return text.replace(option, names[option], 1) if option and option in names else text


def worded(sentences: Iterable[Error | str | None], names: Mapping[str, str]) -> str | None:
    """As one text, in the dialect's words."""
    return " ".join(renamed(each, names) for each in dict.fromkeys(sentences) if each) or None
