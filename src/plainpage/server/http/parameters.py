"""The parameters that several dialects share, as query parameters, JSON fields and headers."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

from pydantic import ConfigDict, Field, create_model
from starlette.requests import HTTPConnection

from plainpage.engine.search.query import MAX_HITS, MAX_QUERY_CHARS, Query, make_query
from plainpage.model import options
from plainpage.model.document import CHUNK_SIZE, DATA_KINDS, ROW_FORMATS, SaveAs
from plainpage.model.errors import Notice
from plainpage.model.options import DECLARED, MAX_CHARS, MIN_CHARS, invalid, one_of
from plainpage.model.request import Extra, Request, private_headers
from plainpage.model.settings import Settings
from plainpage.server.http.fields import Asked, Models, Unmet, about, ignored, maybe, nearest

_NO_BROWSER = "the operator has not enabled the browser"
_MAX_PATTERNS = 50
_MAX_UNKNOWN = 10

Url = Annotated[str, about("The page's URL. A bare host gains `https://`.")]
Max = Annotated[int, about("The most characters of content to return.", ge=MIN_CHARS, le=MAX_CHARS)]
# The reference has room for more than an option's own line of help.
_FULLER = {
    "cursor": " It is free, and needs the same URL. Of the options, only the size and format may change.",
    **dict.fromkeys(("render", "ocr"), " The operator must allow it, and sets the default."),
    "wait": f" At most {options.MAX_WAIT}, or the operator's lower limit.",
}


def own_headers(http: HTTPConnection) -> dict[str, str]:
    """Without the standard ones, since a client's own Referer is no option. Clients send UTF-8."""
    given: dict[str, list[str]] = {}
    for name, value in http.scope["headers"]:
        if name.startswith(b"x-") or name == b"dnt":
            given.setdefault(name.decode("latin-1"), []).append(value.decode(errors="replace"))
    return {name: ", ".join(dict.fromkeys(values)) for name, values in given.items()}


class Own(Asked):
    @classmethod
    def in_query(cls, http: HTTPConnection) -> Self:
        query = http.query_params
        return cls.of({k: query.getlist(k) if k.endswith("_domains") else query[k] for k in query})

    def ignored(self) -> list[Notice]:
        return self.misplaced(self.model_extra or (), "")

    def misplaced(self, names: Iterable[str], advice: str) -> list[Notice]:
        """A warning for each name. `advice` is for those that it would have taken elsewhere."""
        warnings = []
        for name in islice(names, _MAX_UNKNOWN):
            reason = "this route does not take it"
            if meant := nearest(name[:100], self.names().values()):
                reason = advice if meant == name else f"{reason}, but it takes {meant}"
            if name.removeprefix("x-") == "actions":
                reason = "only the body of POST /v1/convert/url takes them"
            elif name in _DECIDED:
                reason = "the route decides what a reply holds"
            elif "?" in (vars(self).get("url") or "") and meant != name:
                reason += ". If it is a part of url, percent-encode that"
            warnings.append(ignored(ascii(name[:100])[1:-1], reason))
        return warnings


class _Reading(Own):
    fresh: bool = about("Download the page again, even if it is in the cache.", False)

    def request(self, http: HTTPConnection, url: str, **fields: Any) -> Request:
        """`X-Site-Cookie` is the `Cookie` for the site. In a URL, a secret would end up in logs."""
        given, site = own_headers(http), "x-site-"
        headers = {k.removeprefix(site).title(): v for k, v in given.items() if k.startswith(site)}
        patterns = tuple(filter(None, map(str.strip, given.get("x-block-patterns", "").split(","))))
        if len(patterns) > _MAX_PATTERNS:
            raise invalid("X-Block-Patterns", f"has more than {_MAX_PATTERNS} patterns")
        fields["options"] = fields.get("options") or self.options()
        fields["warnings"] = (*self.ignored(), *fields.get("warnings", ()))
        in_body = vars(self).get("headers") or {}  # only the models of JSON bodies have the field
        fields["headers"] = private_headers(headers | in_body, "")
        return Request(url, max_age=0 if self.fresh else None, block_patterns=patterns, **fields)


def _taking(*names: str) -> Any:
    """A base for a model that takes just these reading options, and `fresh`."""
    types: dict[str, Any] = {"flag": bool, "chars": Max | None, "seconds": float | None}
    types["count"] = int | None
    fields: dict[str, Any] = {}
    for name in names:
        option = DECLARED[name]
        choices: Any = option.choices and Literal[option.choices] | None
        meaning = about(option.help + _FULLER.get(name, ""), option.default)
        fields[name] = choices or types.get(option.kind, str | None), meaning
    return create_model("Reading", __base__=_Reading, **fields)


if TYPE_CHECKING:
    _Every = _Reading
    Rendering = _Reading
    Fetching = _Reading
else:
    _Every = _taking(*(n for n in DECLARED if n not in ("format", "actions", "screenshot")))
    Rendering = _taking("render")
    Fetching = _taking("render", "ocr", "wait", "wait_for", "scroll")


class ReadingParameters(_Every):
    FETCHING: ClassVar = ("render", "wait", "wait_for", "scroll", "fresh")
    """The parameters that apply even where no content is chosen."""

    omitted: bool = about("List the parts that were left out, for `section` to read.", False)

    def unused(self, used: Container[str], reason: str) -> tuple[Notice, ...]:
        """A warning for each reading parameter that was changed from its default in vain."""
        return tuple(
            ignored(field.alias or name, reason)
            for name, field in type(self).model_fields.items()
            if name in _READING and name not in used and getattr(self, name) != field.default
        )

    @property
    def extras(self) -> tuple[Extra, ...]:
        return ("omitted",) if self.omitted else ()


_READING = {*ReadingParameters.model_fields, "include_html"}


class ReadingHeaders(ReadingParameters):
    """On the path routes the query string is the target's, so options come as headers."""

    model_config = ConfigDict(alias_generator=lambda name: f"x-{name.replace('_', '-')}")

    block_patterns: str = about("Comma-separated phrases that mark a block page, in any case.", "")

    def ignored(self) -> list[Notice]:
        """Proxies add headers of their own, so only those that look like ours are named."""
        given = (name[:100] for name in islice(self.model_extra or (), 100))
        return self.misplaced(filter(_looks_ours, given), "")


@lru_cache
def _looks_ours(header: str) -> bool:
    return header in _DECIDED or bool(nearest(header, ReadingHeaders.names().values(), 0.75))


class Output(ReadingParameters):
    format: SaveAs = about(
        "The format of `content`. `json` gives metadata only. `chunks` gives a list in place of the"
        " content, and those such as `items.csv` give rows. With these, `max` has no default.",
        "markdown",
    )
    chunk_size: Annotated[int, Field(ge=options.MIN_CHUNK_CHARS, le=MAX_CHARS)] = about(
        "The most characters in a chunk. It needs the format `chunks`.", CHUNK_SIZE
    )
    links: bool = about("Add every link of the page.", False)
    screenshot: Literal["window", "page"] | bool = about(DECLARED["screenshot"].help, False)
    include_html: bool = about("Add the content as HTML too.", False)
    data: str | list[str] = about(f"Add any of {', '.join(DATA_KINDS)}, separated by commas.", "")
    include_csv: bool = about("Add what `data` names as CSV too.", False)

    def request(self, http: HTTPConnection, url: str, **fields: Any) -> Request:
        extras: tuple[Extra, ...] = (*self.extras, "links") if self.links else self.extras
        if self.format != "chunks" and self.chunk_size != CHUNK_SIZE:
            raise invalid("chunk_size", "needs format=chunks")
        named = self.data.split(",") if isinstance(self.data, str) else self.data
        kinds = sorted({one_of("data", name.strip(), DATA_KINDS) for name in named if name})
        if self.include_csv and not kinds:
            raise invalid("include_csv", "needs data")
        extras = (*extras, *kinds, "csv") if self.include_csv else (*extras, *kinds)
        # Whoever indexes a page or takes its rows wants all, so a default for max does not apply.
        uncut = {} if "max" in self.model_fields_set else {"max": None}
        if self.format in ROW_FORMATS:
            fields |= {"options": self.options(format="text", **uncut), "content": self.format}
        elif self.format == "chunks":
            fields |= {"options": self.options(**uncut), "chunk_size": self.chunk_size}
            fields["omit_content"] = True
        elif self.format != "json":
            fields["options"] = self.options(format=self.format)
        elif kinds:
            fields |= {"options": self.options(max=None), "omit_content": True}
        else:
            used = (*self.FETCHING, "cursor", "select")  # a select that matches nothing still fails
            unused = self.unused(used, "format=json gives metadata only")
            fields |= {"content": "none", "warnings": (*fields.get("warnings", ()), *unused)}
        extras = (*extras, "html") if self.include_html and self.format != "json" else extras
        return super().request(http, url, extras=extras, **fields)


class UrlRequest(Output):
    url: Url
    # No GET takes them: clients repeat a GET by themselves, and proxies log its query.
    actions: list[Any] = about(DECLARED["actions"].help, [])
    headers: dict[str, str] | None = maybe(
        "Headers such as a cookie, for the URL's origin. The operator must allow them."
    )


_DECIDED = {
    f"x-{name.replace('_', '-')}"
    for name in UrlRequest.model_fields.keys() - {*ReadingParameters.model_fields, "url"}
}
"""What the path routes cannot give, as the headers that would ask for it."""


class WebParameters(Own):
    q: str = about(f"The words to search for, in up to {MAX_QUERY_CHARS} characters.")
    country: str = about("The country to search from, as an ISO 3166-1 code of two letters.", "US")
    lang: str | None = maybe("The language, as an ISO 639-1 code, if not the country's.")
    when: str | None = maybe(
        "Only hits from the last day, week, month or year (`d`, `w`, `m`, `y`), or from the"
        " last so many days (`1d`, `7d`, `30d`, `180d`)."
    )
    limit: int = about("The most hits to return.", 10, ge=1, le=MAX_HITS)
    include_domains: list[str] = about("Only hits from these domains and their subdomains.", [])
    exclude_domains: list[str] = about("No hits from these domains or their subdomains.", [])


def query_of(asked: Asked, **overrides: Any) -> Query:
    """The search of any dialect."""
    given = asked.among([*WebParameters.model_fields, "since", "until"]) | overrides
    return make_query(given.pop("q"), **given)


class ForeignRequest(Asked):
    LIKE: ClassVar[Models] = (UrlRequest, WebParameters)
    UNMET: ClassVar[Mapping[str, Unmet]] = {}

    @staticmethod
    def within_limits(request: Request, settings: Settings, names: Mapping[str, str]) -> Request:
        """Other services' clients send these routinely, so they get a warning where ours get an error.

        `names` gives the dialect's name for each of our options.
        """
        given, most = request.options, settings.render_max_wait
        warnings = lowered(names["timeout"], request.timeout, settings.timeout)
        # Without its clicks or its screenshot a read would be another, so those are refused.
        if settings.render == "never" and not given.is_one_off:
            asked = {name: getattr(given, name) for name in ("wait", "wait_for", "actions")}
            asked["render"] = given.render == "always"
            warnings += [ignored(names[name], _NO_BROWSER) for name in asked if asked[name]]
            request = request.with_options(wait=None, wait_for=None, actions=(), render=None)
        elif given.wait or given.actions:
            waits = [("wait", given.wait), *(("actions", step.seconds) for step in given.actions)]
            warnings += [one for name, wait in waits for one in lowered(names[name], wait, most)]
            steps = tuple(replace(step, seconds=min(step.seconds, most)) for step in given.actions)
            request = request.with_options(wait=min(given.wait or 0, most) or None, actions=steps)
        return with_warnings(request, *warnings)


def lowered(name: str, asked: float | None, most: float, unit: str = "seconds") -> list[Notice]:
    if asked is None or asked <= most:
        return []
    limit = f"the operator's limit of {most:,.10g} {unit}"
    return [Notice("OPTION_LOWERED", f"{name} was lowered to {limit}.")]


def with_warnings(request: Request, *warnings: Notice) -> Request:
    return replace(request, warnings=(*request.warnings, *warnings))
