"""The replies of our own dialects."""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal

from pydantic import BaseModel

from plainpage.engine.crawl.visits import Stop
from plainpage.engine.result import Result
from plainpage.engine.search.query import Hit, Query
from plainpage.model.data import Item, Post, Product, Table
from plainpage.model.document import metadata_of
from plainpage.model.warnings import Notice, codes_of
from plainpage.server.http.calls import present
from plainpage.server.http.dialect import Failure
from plainpage.server.http.fields import Described, Models, about

WARNINGS = "Sentences that say what was ignored or may be missing."


class Success(BaseModel):
    success: Literal[True] = about("Always true. A failure has false.")


class Warned(Described):
    warnings: list[str] = about(WARNINGS)
    warning_codes: list[str] = about("Their codes, in the same order. Branch on these.")


class Timed(Warned, Success):
    took_ms: int = about("Milliseconds that the server spent.")


class OfPage(Timed):
    final_url: str | None = about("The URL after redirects.")
    title: str | None = about("The page's title, if it has one.")
    cached: bool = about("Whether the page came from the cache.")


class LinkReply(Described):
    url: str = about("The absolute URL, without a fragment unless that is a route.")
    text: str = about("The link's words, which may be empty.")


class OmittedReply(Described):
    id: str = about("Pass it as `section` to read the part.")
    chars: int = about("Its length in characters.")
    preview: str = about("Its first words, as plain text.")


class ChunkReply(Described):
    id: str = about("It stays the same for as long as the other three fields do.")
    text: str = about("The chunk, as Markdown.")
    headings: list[str] = about("The headings that it begins under, the outermost first.")
    url: str | None = about("The page's URL, with the nearest anchor or `#page=N`.")


Record = dict[str, Any]


def _with_data(meaning: str, kind: Any) -> str:
    return f"With `data`, {meaning}. The fields are `{'`, `'.join(kind.__dataclass_fields__)}`."


class PageReply(OfPage):
    url: str | None = about("The URL that was asked for. An upload may have none.")
    status_code: int | None = about("The site's HTTP status. Null for an upload.")
    content_type: str = about("The media type that the page was read as.")
    description: str | None = about("The page's own summary, if it has one.")
    lang: str | None = about("The language that the page declares, such as `en`.")
    site_name: str | None = about("The site's name, if the page gives it.")
    image: str | None = about("The URL of the page's preview image, if it has one.")
    canonical: str | None = about("The URL that the page names as its own, if any.")
    author: str | None = about("The author, if the page names one.")
    published: str | None = about(
        "The date of publication in ISO 8601. Null if it is absent or ambiguous."
    )
    content: str = about(
        "The content, in the format that was asked for. Empty with `json` and `chunks`."
    )
    format: str = about("The format that was asked for.")
    chars: int = about("The length of `content` in characters.")
    total_chars: int = about("The length in characters before `max` cut it.")
    truncated: bool = about("Whether some of the content is not in this reply.")
    next_cursor: str | None = about(
        "Pass it as `cursor` to get the next part, which is free. Null if there is none."
    )
    words: int = about("The number of words in all the content, even if this is only a part.")
    reading_time_min: int = about("Minutes that all the content takes to read.")
    source_bytes: int = about(
        "The size of the source in bytes. It is 0 when a cursor is continued."
    )
    links: list[LinkReply] | None = about("With `links`, every link of the whole page.", None)
    screenshot: str | None = about("With `screenshot`, a link to it, which expires.", None)
    html: str | None = about("With `include_html`, the content as safe HTML.", None)
    omitted: list[OmittedReply] | None = about(
        "With `omitted`, the sizeable parts that are not in the content.", None
    )
    chunks: list[ChunkReply] | None = about(
        "With the format `chunks`, the content in pieces for an index.", None
    )
    next_url: str | None = about("The next page of the same article, thread or listing, if any.")
    tables: list[Record] | None = about(_with_data("the tables of the content", Table), None)
    product: Record | None = about(_with_data("null or the one product for sale", Product), None)
    posts: list[Record] | None = about(_with_data("the messages of a thread", Post), None)
    items: list[Record] | None = about(_with_data("the entries of a listing", Item), None)
    csv: Record | None = about("With `include_csv`, each kind's CSV, or one for each table.", None)


class FailedPage(Failure):
    url: str = about("The page that could not be read.")


class Skipped(Described):
    url: str = about("The link's target.")
    reason: str = about("Why it is not among the pages.")


class CrawlReply(PageReply):
    pages: list[PageReply | FailedPage] = about(
        "The linked pages. One that could not be read has `success` false."
    )
    skipped: list[Skipped] = about("The links that were passed over.")
    stopped: Stop = about("Why the crawl ended.")


class MapReply(OfPage):
    url: str = about("The URL that was asked for.")
    count: int = about("The number of links in this reply.")
    links: list[LinkReply] = about("The links, once each.")
    truncated: bool = about("Whether there are more links than `limit`.")


class QuoteReply(OfPage):
    match: Literal["exact", "near", "absent"] = about(
        "Whether the page has the quote itself, something close to it, or neither."
    )
    text: str = about("The passage in the page's own words. Empty if it is absent.")
    headings: list[str] = about("The headings above it, the outermost first.")
    url: str | None = about("A link to the passage.")


class NamedHit(Described):
    title: str = about("The hit's title.")
    url: str = about("The hit's URL.")


class WebHit(NamedHit):
    snippet: str = about("The search provider's excerpt, as plain text.")


class HitReply(WebHit):
    published: str | None = about("Its date in ISO 8601 and UTC, if the provider gives one.")
    source: str | None = about("The publisher's name, or else the host.")
    content: str | None = about(
        "With `fetch`, the page's Markdown, by default the passages that best match the search.",
        None,
    )
    truncated: bool | None = about(
        "With `fetch`, whether some of the page is not in `content`.", None
    )
    warnings: list[str] | None = about(
        "With `fetch`, sentences that say what may be missing from the page.", None
    )
    warning_codes: list[str] | None = about("Their codes, in the same order.", None)
    omitted: list[OmittedReply] | None = about(
        "With `fetch` and `omitted`, the sizeable parts that are not in the content.", None
    )
    error: str | None = about("With `fetch`, why the page could not be read.", None)
    code: str | None = about("The error code that goes with `error`.", None)


class Answer(Warned):
    query: str = about("The words that were searched for.")
    params: dict[str, str] = about("The country, language, period and domains that applied.")
    count: int = about("The number of hits in this reply.")


class SearchReply(Answer, Timed):
    results: list[HitReply] = about("The hits, the best first.")


class Foreign(Described):
    LIKE: ClassVar[Models] = (Failure, PageReply)


class WarnedInOneText(Foreign):
    warning: str | None = about(WARNINGS, None)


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
    extras = {
        name: getattr(result, name) for name in ("links", "html", "omitted", "chunks", "screenshot")
    }
    return present(extras) | (result.data or {})
