"""The parameters of our own dialects, as query parameters, JSON fields and headers."""

from collections.abc import Container, Iterable, Mapping
from functools import lru_cache
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

import fastapi
from pydantic import ConfigDict, Field, create_model

from plainpage.engine.search.query import MAX_HITS, MAX_QUERY_CHARS, Query, make_query
from plainpage.model.document import CHUNK_SIZE, DATA_KINDS, ROW_FORMATS, SaveAs
from plainpage.model.headers import private_headers
from plainpage.model.options import (
    DECLARED,
    MAX_CHARS,
    MAX_WAIT,
    MIN_CHARS,
    MIN_CHUNK_CHARS,
    invalid,
    one_of,
)
from plainpage.model.request import Extra, Request
from plainpage.model.warnings import Notice
from plainpage.reading.quotes import MAX_QUOTE_CHARS
from plainpage.server.http.fields import OPTIONS, Asked, Models, about, nearest
from plainpage.server.http.unmet import Unmet, ignored

_MAX_PATTERNS = 50
_MAX_UNKNOWN = 10
FETCHING = ("render", "wait", "wait_for", "scroll", "fresh")
"""The parameters that apply even where no content is chosen."""

Url = Annotated[str, about("The page's URL. A bare host gains `https://`.")]
Max = Annotated[int, about("The most characters of content to return.", ge=MIN_CHARS, le=MAX_CHARS)]
# The reference has room for more than an option's own line of help.
_FULLER = {
    "cursor": " It is free, and needs the same URL. Of the options, only the size and format may change.",
    **dict.fromkeys(("render", "ocr"), " The operator must allow it, and sets the default."),
    "wait": f" At most {MAX_WAIT}, or the operator's lower limit.",
}


def own_headers(http: fastapi.Request) -> dict[str, str]:
    """Without the standard ones, since a client's own Referer is no option. Clients send UTF-8."""
    given: dict[str, list[str]] = {}
    for name, value in http.scope["headers"]:
        if name.startswith(b"x-") or name == b"dnt":
            given.setdefault(name.decode("latin-1"), []).append(value.decode(errors="replace"))
    return {name: ", ".join(dict.fromkeys(values)) for name, values in given.items()}


class Own(Asked):
    @classmethod
    def in_query(cls, http: fastapi.Request) -> Self:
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

    def request(self, http: fastapi.Request, url: str, **fields: Any) -> Request:
        """`X-Site-Cookie` is the `Cookie` for the site. In a URL, a secret would end up in logs."""
        given, site = own_headers(http), "x-site-"
        headers = {k.removeprefix(site).title(): v for k, v in given.items() if k.startswith(site)}
        patterns = tuple(filter(None, map(str.strip, given.get("x-block-patterns", "").split(","))))
        if len(patterns) > _MAX_PATTERNS:
            raise invalid("X-Block-Patterns", f"has more than {_MAX_PATTERNS} patterns")
        fields["options"] = fields.get("options") or self.options()
        fields["warnings"] = (*self.ignored(), *fields.get("warnings", ()))
        fields["headers"] = private_headers(headers | (fields.get("headers") or {}), "")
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
    _Fetching = _Reading
else:
    _Every = _taking(*(name for name in OPTIONS if name not in ("actions", "screenshot")))
    Rendering = _taking("render")
    _Fetching = _taking("render", "ocr", "wait", "wait_for", "scroll")


class MapParameters(Rendering):
    url: Url
    limit: int = about("The most links to return.", 100, ge=1, le=500)
    same_host: bool = about("False also lists links to other sites.", True)
    sitemap: bool = about("Add the URLs of the site's sitemaps.", False)
    search: str | None = about("List only the links that match these words, the best first.", None)


class QuoteParameters(_Fetching):
    url: Url
    text: str = about(f"The quote, of at most {MAX_QUOTE_CHARS:,} characters.")


class ReadingParameters(_Every):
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
    chunk_size: Annotated[int, Field(ge=MIN_CHUNK_CHARS, le=MAX_CHARS)] = about(
        "The most characters in a chunk. It needs the format `chunks`.", CHUNK_SIZE
    )
    links: bool = about("Add every link of the page.", False)
    screenshot: Literal["window", "page"] | bool = about(DECLARED["screenshot"].help, False)
    include_html: bool = about("Add the content as HTML too.", False)
    data: str | list[str] = about(f"Add any of {', '.join(DATA_KINDS)}, separated by commas.", "")
    include_csv: bool = about("Add what `data` names as CSV too.", False)

    def request(self, http: fastapi.Request, url: str, **fields: Any) -> Request:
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
        elif self.format == "json" and kinds:
            fields |= {"options": self.options(max=None), "omit_content": True}
        elif self.format == "json":
            # A select that matches nothing is still an error.
            unused = self.unused((*FETCHING, "cursor", "select"), "format=json gives metadata only")
            fields |= {"content": "none", "warnings": (*fields.get("warnings", ()), *unused)}
        elif self.format == "chunks":
            options = self.options(**uncut)
            fields |= {"options": options, "chunk_size": self.chunk_size, "omit_content": True}
        else:
            fields["options"] = self.options(format=self.format)
        extras = (*extras, "html") if self.include_html and self.format != "json" else extras
        return super().request(http, url, extras=extras, **fields)


class UrlRequest(Output):
    url: Url
    # No GET takes them: clients repeat a GET by themselves, and proxies log its query.
    actions: list[Any] = about(DECLARED["actions"].help, [])
    headers: dict[str, str] | None = about(
        "Headers such as a cookie, for the URL's origin. The operator must allow them.", None
    )


_DECIDED = {
    f"x-{name.replace('_', '-')}"
    for name in UrlRequest.model_fields.keys() - {*ReadingParameters.model_fields, "url"}
}
"""What the path routes cannot give, as the headers that would ask for it."""


class WebParameters(Own):
    q: str = about(f"The words to search for, in up to {MAX_QUERY_CHARS} characters.")
    country: str = about("The country to search from, as an ISO 3166-1 code of two letters.", "US")
    lang: str | None = about("The language, as an ISO 639-1 code, if not the country's.", None)
    when: str | None = about(
        "Only hits from the last day, week, month or year (`d`, `w`, `m`, `y`), or from the"
        " last so many days (`1d`, `7d`, `30d`, `180d`).",
        None,
    )
    limit: int = about("The most hits to return.", 10, ge=1, le=MAX_HITS)
    include_domains: list[str] = about("Only hits from these domains and their subdomains.", [])
    exclude_domains: list[str] = about("No hits from these domains or their subdomains.", [])


def query_of(asked: Asked, **overrides: Any) -> Query:
    """The search of any dialect."""
    given = asked.among([*WebParameters.model_fields, "since", "until"]) | overrides
    return make_query(given.pop("q"), **given)


class Foreign(Asked):
    LIKE: ClassVar[Models] = (UrlRequest, WebParameters)
    UNMET: ClassVar[Mapping[str, Unmet]] = {}
