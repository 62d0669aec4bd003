"""The replies of the query and convert dialects."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from plainpage.engine.crawl.visits import Stop
from plainpage.engine.result import Result
from plainpage.model.document import metadata_of
from plainpage.model.errors import Error
from plainpage.server.http.failures import Failure, flat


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


class PageReply(BaseModel):
    success: Literal[True] = Field(description="Always true. A failure has false.")
    url: str | None = Field(description="The URL that was asked for. An upload may have none.")
    final_url: str | None = Field(description="The URL after redirects.")
    status_code: int | None = Field(description="The site's HTTP status. Null for an upload.")
    content_type: str = Field(description="The media type that the page was read as.")
    title: str | None = Field(description="The page's title, if it has one.")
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
    warnings: list[str] = Field(
        description="Sentences that say what was ignored or may be missing."
    )
    cached: bool = Field(description="Whether the page came from the cache.")
    took_ms: int = Field(description="Milliseconds that the server spent.")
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


class MapReply(BaseModel):
    success: Literal[True] = Field(description="Always true. A failure has false.")
    url: str = Field(description="The URL that was asked for.")
    final_url: str = Field(description="The URL after redirects.")
    title: str | None = Field(description="The page's title, if it has one.")
    count: int = Field(description="The number of links in this reply.")
    links: list[LinkReply] = Field(description="The links, once each.")
    truncated: bool = Field(description="Whether there are more links than `limit`.")
    warnings: list[str] = Field(
        description="Sentences that say what was ignored or may be missing."
    )
    cached: bool = Field(description="Whether the page came from the cache.")
    took_ms: int = Field(description="Milliseconds that the server spent.")


class HitReply(BaseModel):
    title: str = Field(description="The hit's title.")
    url: str = Field(description="The hit's URL.")
    snippet: str = Field(description="The search provider's excerpt, as plain text.")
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
    omitted: list[OmittedReply] | None = Field(
        None,
        description="With `fetch` and `omitted`, the sizeable parts that are not in the content.",
    )
    error: str | None = Field(None, description="With `fetch`, why the page could not be read.")
    code: str | None = Field(None, description="The error code that goes with `error`.")


class SearchReply(BaseModel):
    success: Literal[True] = Field(description="Always true. A failure has false.")
    query: str = Field(description="The words that were searched for.")
    params: dict[str, str] = Field(
        description="The country, language, period and domains that applied."
    )
    count: int = Field(description="The number of hits in this reply.")
    results: list[HitReply] = Field(description="The hits, the best first.")
    warnings: list[str] = Field(
        description="Sentences that say what was ignored or may be missing."
    )
    took_ms: int = Field(description="Milliseconds that the server spent.")


def page_reply(result: Result, format_name: str, took_ms: int) -> dict[str, Any]:
    return {
        "success": True,
        **metadata_of(result),
        **extras_of(result),
        "source_bytes": result.source_bytes,
        "content": result.content,
        "format": format_name,
        "chars": len(result.content),
        "cached": result.cached,
        "took_ms": took_ms,
    }


def extras_of(result: Result) -> dict[str, Any]:
    """Those that were asked for."""
    extras = {name: getattr(result, name) for name in ("links", "html", "omitted", "chunks")}
    return {name: value for name, value in extras.items() if value is not None}


def failed_page(url: str, error: Error) -> dict[str, Any]:
    return {"url": url, **flat(error)}
