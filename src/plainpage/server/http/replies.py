"""The replies of our own dialects."""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import BaseModel, Field

from plainpage.engine.crawl.visits import Stop
from plainpage.engine.result import Result
from plainpage.engine.search.query import Hit, Query
from plainpage.model.document import metadata_of
from plainpage.model.warnings import Notice, codes_of
from plainpage.server.http.failures import Failure

WARNINGS = "Sentences that say what was ignored or may be missing."


class Success(BaseModel):
    success: Literal[True] = Field(description="Always true. A failure has false.")


class Warned(BaseModel):
    warnings: list[str] = Field(description=WARNINGS)
    warning_codes: list[str] = Field(description="Their codes, in the same order. Branch on these.")


class WarnedInOneText(BaseModel):
    warning: str | None = Field(None, description=WARNINGS)


class Timed(Warned, Success):
    took_ms: int = Field(description="Milliseconds that the server spent.")


class OfPage(Timed):
    final_url: str | None = Field(description="The URL after redirects.")
    title: str | None = Field(description="The page's title, if it has one.")
    cached: bool = Field(description="Whether the page came from the cache.")


class LinkReply(BaseModel):
    url: str = Field(description="The absolute URL, without a fragment.")
    text: str = Field(description="The link's words, which may be empty.")


class OmittedReply(BaseModel):
    id: str = Field(description="Pass it as `section` to read the part.")
    chars: int = Field(description="Its length in characters.")
    preview: str = Field(description="Its first words, as plain text.")


class ChunkReply(BaseModel):
    id: str = Field(description="It stays the same for as long as the other three fields do.")
    text: str = Field(description="The chunk, as Markdown.")
    headings: list[str] = Field(
        description="The headings that it begins under, the outermost first."
    )
    url: str | None = Field(description="The page's URL, with the nearest anchor or `#page=N`.")


class PageReply(OfPage):
    url: str | None = Field(description="The URL that was asked for. An upload may have none.")
    status_code: int | None = Field(description="The site's HTTP status. Null for an upload.")
    content_type: str = Field(description="The media type that the page was read as.")
    description: str | None = Field(description="The page's own summary, if it has one.")
    lang: str | None = Field(description="The language that the page declares, such as `en`.")
    site_name: str | None = Field(description="The site's name, if the page gives it.")
    image: str | None = Field(description="The URL of the page's preview image, if it has one.")
    canonical: str | None = Field(description="The URL that the page names as its own, if any.")
    author: str | None = Field(description="The author, if the page names one.")
    published: str | None = Field(
        description="The date of publication in ISO 8601. Null if it is absent or ambiguous."
    )
    content: str = Field(
        description="The content, in the format that was asked for. Empty with `json` and `chunks`."
    )
    format: str = Field(description="The format that was asked for.")
    chars: int = Field(description="The length of `content` in characters.")
    total_chars: int = Field(description="The length in characters before `max` cut it.")
    truncated: bool = Field(description="Whether some of the content is not in this reply.")
    next_cursor: str | None = Field(
        description="Pass it as `cursor` to get the next part, which is free. Null if there is none."
    )
    words: int = Field(
        description="The number of words in all the content, even if this is only a part."
    )
    reading_time_min: int = Field(description="Minutes that all the content takes to read.")
    source_bytes: int = Field(
        description="The size of the source in bytes. It is 0 when a cursor is continued."
    )
    links: list[LinkReply] | None = Field(
        None, description="With `links`, every link of the whole page."
    )
    html: str | None = Field(None, description="With `include_html`, the content as safe HTML.")
    omitted: list[OmittedReply] | None = Field(
        None, description="With `omitted`, the sizeable parts that are not in the content."
    )
    chunks: list[ChunkReply] | None = Field(
        None, description="With the format `chunks`, the content in pieces for an index."
    )


class FailedPage(Failure):
    url: str = Field(description="The page that could not be read.")


class Skipped(BaseModel):
    url: str = Field(description="The link's target.")
    reason: str = Field(description="Why it is not among the pages.")


class CrawlReply(PageReply):
    pages: list[PageReply | FailedPage] = Field(
        description="The linked pages. One that could not be read has `success` false."
    )
    skipped: list[Skipped] = Field(description="The links that were passed over.")
    stopped: Stop = Field(description="Why the crawl ended.")


class MapReply(OfPage):
    url: str = Field(description="The URL that was asked for.")
    count: int = Field(description="The number of links in this reply.")
    links: list[LinkReply] = Field(description="The links, once each.")
    truncated: bool = Field(description="Whether there are more links than `limit`.")


class QuoteReply(OfPage):
    match: Literal["exact", "near", "absent"] = Field(
        description="Whether the page has the quote itself, something close to it, or neither."
    )
    text: str = Field(description="The passage in the page's own words. Empty if it is absent.")
    headings: list[str] = Field(description="The headings above it, the outermost first.")
    url: str | None = Field(description="A link to the passage.")


class NamedHit(BaseModel):
    title: str = Field(description="The hit's title.")
    url: str = Field(description="The hit's URL.")


class WebHit(NamedHit):
    snippet: str = Field(description="The search provider's excerpt, as plain text.")


class HitReply(WebHit):
    published: str | None = Field(
        description="Its date in ISO 8601 and UTC, if the provider gives one."
    )
    source: str | None = Field(description="The publisher's name, or else the host.")
    content: str | None = Field(
        None,
        description="With `fetch`, the page's Markdown, by default the passages that best match the search.",
    )
    truncated: bool | None = Field(
        None, description="With `fetch`, whether some of the page is not in `content`."
    )
    warnings: list[str] | None = Field(
        None, description="With `fetch`, sentences that say what may be missing from the page."
    )
    warning_codes: list[str] | None = Field(None, description="Their codes, in the same order.")
    omitted: list[OmittedReply] | None = Field(
        None,
        description="With `fetch` and `omitted`, the sizeable parts that are not in the content.",
    )
    error: str | None = Field(None, description="With `fetch`, why the page could not be read.")
    code: str | None = Field(None, description="The error code that goes with `error`.")


class Answer(Warned):
    query: str = Field(description="The words that were searched for.")
    params: dict[str, str] = Field(
        description="The country, language, period and domains that applied."
    )
    count: int = Field(description="The number of hits in this reply.")


class SearchReply(Answer, Timed):
    results: list[HitReply] = Field(description="The hits, the best first.")


def warned(warnings: Sequence[Notice]) -> dict[str, Any]:
    return {"warnings": warnings, "warning_codes": codes_of(warnings)}


def of_page(result: Result, warnings: Sequence[Notice], took_ms: int) -> dict[str, Any]:
    page = {"final_url": result.final_url, "title": result.title, "cached": result.cached}
    return {"success": True, **page, **warned(warnings), "took_ms": took_ms}


def answer(
    query: Query, key: str, hits: list[dict[str, Any]], warnings: Sequence[Notice]
) -> dict[str, Any]:
    params = {name: getattr(query, name) for name in ("country", "lang", "when")}
    params |= {n: ",".join(getattr(query, n)) for n in ("include_domains", "exclude_domains")}
    given = {name: value for name, value in params.items() if value}
    return {"query": query.text, "params": given, "count": len(hits), key: hits, **warned(warnings)}


def hit_fields(hit: Hit, *more: str) -> dict[str, Any]:
    return {name: getattr(hit, name) for name in ("title", "url", "snippet", *more)}


def page_reply(result: Result, format_name: str, took_ms: int) -> dict[str, Any]:
    return {
        "success": True,
        **metadata_of(result),
        **extras_of(result),
        "source_bytes": result.source_bytes,
        "content": result.content,
        "format": format_name,
        "chars": len(result.content),
        "warning_codes": codes_of(result.warnings),
        "cached": result.cached,
        "took_ms": took_ms,
    }


def extras_of(result: Result) -> dict[str, Any]:
    """Those that were asked for."""
    extras = {name: getattr(result, name) for name in ("links", "html", "omitted", "chunks")}
    return {name: value for name, value in extras.items() if value is not None}
