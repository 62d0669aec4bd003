"""The query dialect: /fetch, /crawl, /map, /find, /search and /quote."""

from collections.abc import Awaitable, Callable
from dataclasses import asdict, replace
from typing import Any

import fastapi
from fastapi import Response

from plainpage.engine.crawl.mapping import map_plan
from plainpage.engine.find.answer import DEFAULT_CHARS, DEFAULT_PAGES, Ask
from plainpage.engine.result import Result, fields_of
from plainpage.model.errors import Error
from plainpage.model.options import DEFAULT_MAX
from plainpage.reading.quotes import checked_quote
from plainpage.server.http import parameters, replies
from plainpage.server.http.calls import Keyed, json_reply
from plainpage.server.http.dialect import Dialect, Failure, flat, router_for
from plainpage.server.http.fields import Asked, Described, about
from plainpage.server.http.unmet import ignored

_MAX_PAGES = 100
_MAX_SECONDS = 120
router = router_for("query", Failure)
DIALECT = Dialect(router, flat)
Route = Callable[..., Awaitable[Response]]


class FetchParameters(parameters.Output):
    url: parameters.Url
    max: parameters.Max = DEFAULT_MAX


class CrawlParameters(FetchParameters):
    limit: int = about("How many of its links to follow.", 5, ge=1, le=10)
    same_host: bool = about("False also follows links to other sites.", True)
    all_editions: bool = about("Also read other versions and languages than the page's.", False)


class FindParameters(parameters.Rendering):
    url: parameters.Url
    q: str = about("The question, or the words to look for.")
    max: parameters.Max = DEFAULT_CHARS
    limit: int = about("The most pages to search.", DEFAULT_PAGES, ge=1, le=_MAX_PAGES)
    timeout: float = about("The most seconds to read for.", 30, gt=0, le=_MAX_SECONDS)


class PassageReply(Described):
    text: str = about("The passage, as Markdown.")
    title: str = about("The title of its page.")
    headings: list[str] = about("The headings that it stands under, the outermost first.")
    url: str = about("The page's URL, with the nearest anchor or `#page=N`.")


class FindReply(replies.Timed):
    passages: list[PassageReply] = about("The best first. It is empty if nothing is relevant.")
    markdown: str = about("The passages with their sources, within `max` characters.")
    pages_searched: int = about("How many pages were searched.")
    pages_downloaded: int = about("How many were not in the cache. Each costs a credit.")
    has_more: bool = about("Whether the site has pages that were not searched.")


class SearchParameters(parameters.WebParameters, parameters.ReadingParameters):
    news: bool = about("Search news in place of the web.", False)
    fetch: bool = about("Read each hit too, with the reading options, at one credit a page.", False)
    max: parameters.Max = 4000


def _get(path: str, asked: type[Asked], reply: type[Described]) -> Callable[[Route], Route]:
    """Each route also answers below /v1."""

    def add(route: Route) -> Route:
        declared = asked.declared("query")
        for prefix in ("", "/v1"):
            router.get(prefix + path, response_model=reply, openapi_extra=declared)(route)
        return route

    return add


@_get("/fetch", FetchParameters, replies.PageReply)
async def fetch(call: Keyed, http: fastapi.Request) -> Response:
    """Read one page."""
    asked = FetchParameters.in_query(http)
    result = await call.service.fetch(call.caller, asked.request(http, asked.url))
    return json_reply(replies.page_reply(result, asked.format, call.took_ms))


@_get("/crawl", CrawlParameters, replies.CrawlReply)
async def crawl(call: Keyed, http: fastapi.Request) -> Response:
    """Read a page and those that it links to, at one credit a page."""
    asked = CrawlParameters.in_query(http)
    request = asked.request(http, asked.url)
    site = await call.service.crawl(
        call.caller, request, more=asked.limit, **asked.among(["same_host", "all_editions"])
    )
    pages, skipped = [], []
    for visit in site.visits:
        if visit.result:
            pages.append(replies.page_reply(visit.result, asked.format, call.took_ms))
        elif visit.error:
            pages.append({"url": visit.step.url, **flat(visit.error)})
        else:
            skipped.append({"url": visit.step.url, "reason": visit.step.reason})
    root = replies.page_reply(site.root, asked.format, call.took_ms)
    root |= replies.warned([*site.root.warnings, *site.warnings])
    return json_reply(root | {"pages": pages, "skipped": skipped, "stopped": site.stopped})


@_get("/map", parameters.MapParameters, replies.MapReply)
async def map_links(call: Keyed, http: fastapi.Request) -> Response:
    """List a page's links without reading them."""
    asked = parameters.MapParameters.in_query(http)
    plan = map_plan(asked.limit, asked.same_host, asked.sitemap, asked.search)
    page, site = await call.service.map(call.caller, asked.request(http, asked.url), plan)
    links = {"count": len(site.links), "links": site.links, "truncated": site.truncated}
    reply = replies.of_page(page, [*page.warnings, *site.warnings], call.took_ms)
    return json_reply(reply | {"url": page.url} | links)


@_get("/find", FindParameters, FindReply)
async def find(call: Keyed, http: fastapi.Request) -> Response:
    """Ask a site a question, at one credit for each page that is downloaded, and at least one."""
    asked = FindParameters.in_query(http)
    ask = Ask.checked(asked.q, asked.max, asked.limit, asked.timeout)
    answer = await call.service.find(call.caller, asked.request(http, asked.url), ask)
    reply = asdict(answer) | replies.warned(answer.warnings)
    return json_reply(
        {"success": True, **reply, "markdown": answer.markdown, "took_ms": call.took_ms}
    )


@_get("/quote", parameters.QuoteParameters, replies.QuoteReply)
async def quote(call: Keyed, http: fastapi.Request) -> Response:
    """Check that a page says what it is quoted as saying, and get a link to the passage."""
    asked = parameters.QuoteParameters.in_query(http)
    request = asked.request(http, asked.url, quote=checked_quote(asked.text), omit_content=True)
    result = await call.service.fetch(call.caller, request)
    assert result.quote  # the request has one
    reply = replies.of_page(result, result.quote.warnings, call.took_ms)
    return json_reply(reply | fields_of(result.quote))


@_get("/search", SearchParameters, replies.SearchReply)
async def search(call: Keyed, http: fastapi.Request) -> Response:
    """Search the web, and optionally read each hit."""
    asked = SearchParameters.in_query(http)
    query = parameters.query_of(asked, is_news=asked.news)
    request = asked.request(http, "", extras=asked.extras)
    warnings, request = request.warnings, replace(request, warnings=())
    if not asked.fetch:
        reason = "no page is read without fetch=1"
        headers = {"X-Site-*": request.headers, "X-Block-Patterns": request.block_patterns}
        warnings += asked.unused(("fresh",), reason)
        warnings += tuple(ignored(name, reason) for name in headers if headers[name])
    found = await call.service.search(call.caller, query, request if asked.fetch else None)
    hits = [replies.hit_fields(hit, "published", "source") | _hit_page(read) for hit, read in found]
    reply = replies.answer(query, "results", hits, [*warnings, *found.warnings])
    return json_reply({"success": True, **reply, "took_ms": call.took_ms})


def _hit_page(read: Result | Error | None) -> dict[str, Any]:
    if isinstance(read, Error):
        return {"error": read.message, "code": read.code}
    if read is None:
        return {}
    shown = {"content": read.content, "truncated": read.truncated, **replies.warned(read.warnings)}
    return shown | replies.extras_of(read)
