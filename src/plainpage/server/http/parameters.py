"""The parameters of our own dialects, as query parameters, JSON fields and headers."""

from collections.abc import Container, Iterable, Mapping
from typing import TYPE_CHECKING, Annotated, Any, Literal

import fastapi
from pydantic import BaseModel, ConfigDict, Field, create_model

from plainpage.engine.search.query import MAX_HITS, MAX_QUERY_CHARS, Query, make_query
from plainpage.model.document import CHUNK_SIZE
from plainpage.model.headers import PrivateHeaders, private_headers
from plainpage.model.options import (
    DECLARED,
    MAX_CHARS,
    MAX_WAIT,
    MIN_CHARS,
    MIN_CHUNK_CHARS,
    Declaration,
    Options,
    invalid,
)
from plainpage.model.request import Extra, Request
from plainpage.model.warnings import Notice
from plainpage.reading.quotes import MAX_QUOTE_CHARS
from plainpage.server.http.unmet import ignored

_MAX_PATTERNS = 50
_SITE_PREFIX = b"x-site-"
FETCHING = ("render", "wait", "wait_for", "fresh")
"""The parameters that apply even where no content is chosen."""
# Each dialect has formats of its own.
_OPTIONS = {name: option for name, option in DECLARED.items() if name != "format"}

Url = Annotated[
    str, Field(min_length=1, description="The page's URL. A bare host gains `https://`.")
]
SiteHeaders = Annotated[
    dict[str, str] | None,
    Field(
        description="Headers such as a cookie, for the URL's origin. The operator must allow them."
    ),
]
Included = Annotated[
    list[str] | None, Field(description="Only hits from these domains and their subdomains.")
]
Excluded = Annotated[
    list[str] | None, Field(description="No hits from these domains or their subdomains.")
]
_MAX = "The most characters of content to return."
Max = Annotated[int, Field(ge=MIN_CHARS, le=MAX_CHARS, description=_MAX)]
# The reference has room for more than an option's own line of help.
_FULLER = {
    "max": _MAX,
    "cursor": "Continue a cut reply for free, with the same URL. Of the options, only the size and format may change.",
    "render": f"{DECLARED['render'].help} The operator must allow it, and sets the default.",
    "ocr": f"{DECLARED['ocr'].help} The operator must allow it, and sets the default.",
    "wait": f"{DECLARED['wait'].help} At most {MAX_WAIT}, or the operator's lower limit.",
}


def _field(name: str, option: Declaration) -> Any:
    types: dict[str, Any] = {"flag": bool, "chars": Max | None, "seconds": float | None}
    choices: Any = option.choices and Literal[option.choices] | None
    kind = choices or types.get(option.kind, str | None)
    return kind, Field(option.default, description=_FULLER.get(name, option.help))


def _taking(*names: str) -> Any:
    """A base for a model that takes just these reading options, and `fresh`."""
    fields: dict[str, Any] = {name: _field(name, DECLARED[name]) for name in names}
    return create_model("Reading", __base__=_Reading, **fields)


class _Reading(BaseModel):
    fresh: bool = Field(False, description="Download the page again, even if it is in the cache.")

    def options(self, **overrides: Any) -> Options:
        given = (self.model_fields_set | {"max"}) & _OPTIONS.keys() & vars(self).keys()
        return Options.checked(**{name: getattr(self, name) for name in given} | overrides)

    @property
    def max_age(self) -> float | None:
        return 0 if self.fresh else None


if TYPE_CHECKING:
    _Every = _Reading
    _Rendering = _Reading
    _Fetching = _Reading
else:
    _Every, _Rendering, _Fetching = (
        _taking(*_OPTIONS),
        _taking("render"),
        _taking("render", "ocr", "wait", "wait_for"),
    )


class MapParameters(_Rendering):
    url: Url
    limit: int = Field(100, ge=1, le=500, description="The most links to return.")
    same_host: bool = Field(True, description="False also lists links to other sites.")
    sitemap: bool = Field(False, description="Add the URLs of the site's sitemaps.")


class QuoteParameters(_Fetching):
    url: Url
    text: str = Field(description=f"The quote, of at most {MAX_QUOTE_CHARS:,} characters.")


class ReadingParameters(_Every):
    omitted: bool = Field(
        False, description="List the parts that were left out, for `section` to read."
    )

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

    block_patterns: str = Field(
        "", description="Comma-separated phrases that mark a block page, in any letter case."
    )

    def options(self, **overrides: Any) -> Options:
        values = {name: getattr(self, name) for name in self.model_fields_set & _OPTIONS.keys()}
        texts = {name: _utf8(value) for name, value in values.items() if isinstance(value, str)}
        return super().options(**texts | overrides)


class Output(ReadingParameters):
    format: Literal["markdown", "text", "html", "json", "chunks"] = Field(
        "markdown",
        description="The format of `content`. `json` gives metadata only. `chunks` gives a list in"
        " place of the content, and then `max` has no default.",
    )
    chunk_size: int = Field(
        CHUNK_SIZE,
        ge=MIN_CHUNK_CHARS,
        le=MAX_CHARS,
        description="The most characters in a chunk. It needs the format `chunks`.",
    )
    links: bool = Field(False, description="Add every link of the page.")
    include_html: bool = Field(False, description="Add the content as HTML too.")

    def request(self, url: str, **fetching: Any) -> Request:
        extras: tuple[Extra, ...] = (*self.extras, "links") if self.links else self.extras
        if self.format != "chunks" and self.chunk_size != CHUNK_SIZE:
            raise invalid("chunk_size", "needs format=chunks")
        if self.format == "json":
            # A select that matches nothing is still an error.
            unused = self.unused((*FETCHING, "cursor", "select"), "format=json gives metadata only")
            fetching["warnings"] = (*fetching.get("warnings", ()), *unused)
            return Request(url, self.options(), "none", extras, max_age=self.max_age, **fetching)
        extras = (*extras, "html") if self.include_html else extras
        if self.format == "chunks":
            # Whoever indexes a page wants all of it, so a route's default for max does not apply.
            options = self.options(**{} if "max" in self.model_fields_set else {"max": None})
            fetching |= {"chunk_size": self.chunk_size, "omit_content": True}
        else:
            options = self.options(format=self.format)
        return Request(url, options, "page", extras, max_age=self.max_age, **fetching)


class WebParameters(BaseModel):
    q: str = Field(
        min_length=1, description=f"The words to search for, in up to {MAX_QUERY_CHARS} characters."
    )
    country: str = Field(
        "US", description="The country to search from, as an ISO 3166-1 code of two letters."
    )
    lang: str | None = Field(
        None, description="The language, as an ISO 639-1 code. By default it is the country's."
    )
    when: str | None = Field(
        None,
        description="Only hits from the last day, week, month or year (`d`, `w`, `m`, `y`), or from the"
        " last so many days (`1d`, `7d`, `30d`, `180d`).",
    )
    limit: int = Field(10, ge=1, le=MAX_HITS, description="The most hits to return.")
    include_domains: list[str] = Field(
        [], description="Only hits from these domains and their subdomains, separated by commas."
    )
    exclude_domains: list[str] = Field(
        [], description="No hits from these domains or their subdomains, separated by commas."
    )

    def query(self, *, is_news: bool) -> Query:
        filters = {name: getattr(self, name) for name in WebParameters.model_fields if name != "q"}
        return make_query(self.q, is_news=is_news, **filters)


_ANYWHERE = {"news", "fetch"}.union(
    *(model.model_fields for model in (Output, WebParameters, MapParameters))
)


def misplaced(
    given: Iterable[str],
    taken: BaseModel | None = None,
    reason: str = "this route does not take it",
) -> tuple[Notice, ...]:
    """A warning for each name that some route of ours takes, but that is no field of `taken`."""
    fields = vars(taken) if taken else ()
    return tuple(
        ignored(name, reason) for name in given if name in _ANYWHERE and name not in fields
    )


def declared(model: type[BaseModel], place: Literal["query", "header"]) -> dict[str, Any]:
    """The `openapi_extra` of a route that validates `model` itself.

    The routes that the cache mostly answers do, since FastAPI's way adds an eighth to a hit.
    """
    schema = model.model_json_schema()
    required = schema.get("required", ())
    parameters = [
        {
            "name": n,
            "in": place,
            "required": n in required,
            "description": f["description"],
            "schema": f,
        }
        for n, f in schema["properties"].items()
    ]
    return {"parameters": parameters} | {k: v for k, v in schema.items() if k.startswith("x-")}


def for_the_site(http: fastapi.Request, in_body: Mapping[str, str] | None = None) -> dict[str, Any]:
    """The fields of a `Request` that every route of ours takes from headers."""
    patterns = _split_patterns(http.headers.get("x-block-patterns", ""))
    return {"headers": _site_headers(http.scope, in_body), "block_patterns": patterns}


def _site_headers(
    scope: Mapping[str, Any], in_body: Mapping[str, str] | None
) -> PrivateHeaders | None:
    """`X-Site-Cookie` is the `Cookie` for the site. In a URL, a secret would end up in logs."""
    given = {
        name.removeprefix(_SITE_PREFIX).decode("latin-1").title(): value.decode(errors="replace")
        for name, value in scope["headers"]
        if name.startswith(_SITE_PREFIX)
    }
    return private_headers({**given, **(in_body or {})} or None, "")


def _utf8(header: str) -> str:
    """Starlette reads headers as Latin-1, and clients send UTF-8."""
    return header.encode("latin-1").decode(errors="replace")


def _split_patterns(header: str) -> tuple[str, ...]:
    patterns = tuple(filter(None, map(str.strip, _utf8(header).split(","))))
    if len(patterns) > _MAX_PATTERNS:
        raise invalid("X-Block-Patterns", f"has more than {_MAX_PATTERNS} patterns")
    return patterns
