"""The query dialect: /fetch, /crawl, /map, /find, /search and /quote."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import Literal

from fastapi import Response

from plainpage.engine.crawl.mapping import map_plan
from plainpage.engine.crawl.visits import Stop
from plainpage.engine.find.answer import DEFAULT_CHARS, DEFAULT_PAGES, Ask, html_of
from plainpage.engine.result import Result, fields_of
from plainpage.engine.search.query import Hit
from plainpage.model.errors import Error
from plainpage.model.options import DEFAULT_MAX
from plainpage.reading.quotes import MAX_QUOTE_CHARS, checked_quote
from plainpage.server.http import parameters, replies
from plainpage.server.http.calls import Dialect, Keyed, json_reply
from plainpage.server.http.fields import Asked, Described, Json, about, ignored, maybe
from plainpage.server.http.replies import Failure, flat, page_reply, warned

_MAX_PAGES = 100
_MAX_SECONDS = 120
router = Dialect("query", Failure, flat)
Route = Callable[..., Awaitable[Response]]


def _get(path: str, asked: type[Asked], reply: type[Described]) -> Callable[[Route], Route]:
    """Each route also answers below /v1."""

    def add(route: Route) -> Route:
        declared = asked.declared("query")
        for prefix in ("", "/v1"):
            router.get(prefix + path, response_model=reply, openapi_extra=declared)(route)
        return route

    return add


class FetchParameters(parameters.Output):
    url: parameters.Url
    max: parameters.Max = DEFAULT_MAX


@_get("/fetch", FetchParameters, replies.PageReply)
async def fetch(call: Keyed) -> Response:
    """Read one page."""
    asked = FetchParameters.in_query(call.http)
    result = await call.service.fetch(call.caller, asked.request(call.http, asked.url))
    return json_reply(page_reply(result, asked.format, call.took_ms))


class CrawlParameters(FetchParameters):
    limit: int = about("How many of its links to follow.", 5, ge=1, le=10)
    same_host: bool = about("False also follows links to other sites.", True)
    all_editions: bool = about("Also read other versions and languages than the page's.", False)


class FailedPage(Failure):
    url: str = about("The page that could not be read.")


class Skipped(Described):
    url: str = about("The link's target.")
    reason: str = about("Why it is not among the pages.")


class CrawlReply(replies.PageReply):
    pages: list[replies.PageReply | FailedPage] = about(
        "The linked pages. One that could not be read has `success` false."
    )
    skipped: list[Skipped] = about("The links that were passed over.")
    stopped: Stop = about("Why the crawl ended.")


@_get("/crawl", CrawlParameters, CrawlReply)
async def crawl(call: Keyed) -> Response:
    """Read a page and those that it links to, at one credit a page."""
    asked = CrawlParameters.in_query(call.http)
    request, scope = asked.request(call.http, asked.url), asked.among(["same_host", "all_editions"])
    site = await call.service.crawl(call.caller, request, more=asked.limit, **scope)
    pages, skipped = [], []
    for visit in site.visits:
        if visit.result:
            pages.append(page_reply(visit.result, asked.format, call.took_ms))
        elif visit.error:
            pages.append({"url": visit.step.url, **flat(visit.error)})
        else:
            skipped.append(Skipped.written(visit.step))
    root = page_reply(site.root, asked.format, call.took_ms)
    root |= warned([*site.root.warnings, *site.warnings])
    return json_reply(root | {"pages": pages, "skipped": skipped, "stopped": site.stopped})


class MapParameters(parameters.Rendering):
    url: parameters.Url
    limit: int = about("The most links to return.", 100, ge=1, le=500)
    same_host: bool = about("False also lists links to other sites.", True)
    sitemap: bool = about("Add the URLs of the site's sitemaps.", False)
    search: str | None = maybe("List only the links that match these words, the best first.")


class MapReply(replies.OfPage):
    url: str = about("The URL that was asked for.")
    count: int = about("The number of links in this reply.")
    links: list[replies.LinkReply] = about("The links, once each.")
    truncated: bool = about("Whether there are more links than `limit`.")


@_get("/map", MapParameters, MapReply)
async def map_links(call: Keyed) -> Response:
    """List a page's links without reading them."""
    asked = MapParameters.in_query(call.http)
    plan = map_plan(asked.limit, asked.same_host, asked.sitemap, asked.search)
    page, site = await call.service.map(call.caller, asked.request(call.http, asked.url), plan)
    links = {"count": len(site), "links": site, "truncated": site.truncated}
    return MapReply.reply(call, page, warnings=[*page.warnings, *site.warnings], **links)


class FindParameters(parameters.Rendering):
    url: parameters.Url
    q: str = about("The question, or the words to look for.")
    max: parameters.Max = DEFAULT_CHARS
    limit: int = about("The most pages to search.", DEFAULT_PAGES, ge=1, le=_MAX_PAGES)
    timeout: float = about("The most seconds to read for.", 30, gt=0, le=_MAX_SECONDS)
    include_html: bool = about("Add each passage as HTML too.", False)


class PassageReply(Described):
    text: str = about("The passage, as Markdown.")
    title: str = about("The title of its page.")
    headings: list[str] = about("The headings that it stands under, the outermost first.")
    url: str = about("The page's URL, with the nearest anchor or `#page=N`.")
    html: str | None = maybe("With `include_html`, the passage as safe HTML.")


class FindReply(replies.Timed):
    passages: list[PassageReply] = about("The best first. It is empty if nothing is relevant.")
    markdown: str = about("The passages with their sources, within `max` characters.")
    pages_searched: int = about("How many pages were searched.")
    pages_downloaded: int = about("How many were not in the cache. Each costs a credit.")
    has_more: bool = about("Whether the site has pages that were not searched.")


@_get("/find", FindParameters, FindReply)
async def find(call: Keyed) -> Response:
    """Ask a site a question, at one credit for each page that is downloaded, and at least one."""
    asked = FindParameters.in_query(call.http)
    ask = Ask.checked(asked.q, asked.max, asked.limit, asked.timeout)
    answer = await call.service.find(call.caller, asked.request(call.http, asked.url), ask)
    passages = [*map(PassageReply.written, answer.passages)]
    if asked.include_html:
        writing = partial(html_of, answer.passages)
        written = await call.service.converters.run(writing, call.caller.key.id)
        passages = [fields | {"html": html} for fields, html in zip(passages, written, strict=True)]
    return FindReply.reply(call, answer, passages=passages)


class QuoteParameters(parameters.Fetching):
    url: parameters.Url
    text: str = about(f"The quote, of at most {MAX_QUOTE_CHARS:,} characters.")


class QuoteReply(replies.OfPage):
    match: Literal["exact", "near", "absent"] = about(
        "Whether the page has the quote itself, something close to it, or neither."
    )
    text: str = about("The passage in the page's own words. Empty if it is absent.")
    headings: list[str] = about("The headings above it, the outermost first.")
    url: str | None = about("A link to the passage.")


@_get("/quote", QuoteParameters, QuoteReply)
async def quote(call: Keyed) -> Response:
    """Check that a page says what it is quoted as saying, and get a link to the passage."""
    asked = QuoteParameters.in_query(call.http)
    text = checked_quote(asked.text)
    request = asked.request(call.http, asked.url, quote=text, omit_content=True)
    result = await call.service.fetch(call.caller, request)
    assert result.quote  # the request has one
    return QuoteReply.reply(call, result, **fields_of(result.quote))


class SearchParameters(parameters.WebParameters, parameters.ReadingParameters):
    news: bool = about("Search news in place of the web.", False)
    fetch: bool = about("Read each hit too, with the reading options, at one credit a page.", False)
    max: parameters.Max = 4000


class SearchReply(replies.Answer, replies.Timed):
    results: list[replies.HitReply] = about("The hits, the best first.")


@_get("/search", SearchParameters, SearchReply)
async def search(call: Keyed) -> Response:
    """Search the web, and optionally read each hit."""
    asked = SearchParameters.in_query(call.http)
    query = parameters.query_of(asked, is_news=asked.news)
    request = asked.request(call.http, "", extras=asked.extras)
    warnings, request = request.warnings, replace(request, warnings=())
    if not asked.fetch:
        reason = "no page is read without fetch=1"
        headers = {"X-Site-*": request.headers, "X-Block-Patterns": request.block_patterns}
        warnings += asked.unused(("fresh",), reason)
        warnings += tuple(ignored(name, reason) for name in headers if headers[name])
    found = await call.service.search(call.caller, query, request if asked.fetch else None)
    answer = replies.answer(query, len(found), [*warnings, *found.warnings])
    return SearchReply.reply(call, results=[_hit(*pair) for pair in found], **answer)


def _hit(hit: Hit, read: Result | Error | None) -> Json:
    page: Json = {}
    if isinstance(read, Error):
        page = {"error": read.message, "code": read.code}
    elif read:
        page = {"content": read.content, "truncated": read.truncated, "omitted": read.omitted}
        page |= warned(read.warnings)
    return replies.HitReply.written(hit, **page)
