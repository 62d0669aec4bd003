"""The query dialect: /fetch, /crawl, /map, /search and /quote."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Annotated, Any

import fastapi
from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from plainpage.engine.crawl.mapping import map_plan
from plainpage.engine.result import Result, fields_of
from plainpage.model.errors import Error
from plainpage.model.options import DEFAULT_MAX
from plainpage.model.request import Request
from plainpage.reading.quotes import checked_quote
from plainpage.server.http import replies
from plainpage.server.http.calls import Keyed, json_reply
from plainpage.server.http.dialect import Dialect
from plainpage.server.http.failures import Failure, documented, flat, validated
from plainpage.server.http.parameters import (
    MapParameters,
    Max,
    Output,
    QuoteParameters,
    ReadingParameters,
    Url,
    WebParameters,
    declared,
    for_the_site,
    misplaced,
)
from plainpage.server.http.unmet import ignored

router = APIRouter(tags=["query"], responses=documented(Failure))
DIALECT = Dialect(router, flat)
Route = Callable[..., Awaitable[Response]]


class FetchParameters(Output):
    url: Url
    max: Max = DEFAULT_MAX


class CrawlParameters(FetchParameters):
    limit: int = Field(5, ge=1, le=10, description="How many of its links to follow.")
    same_host: bool = Field(True, description="False also follows links to other sites.")


class SearchParameters(WebParameters, ReadingParameters):
    news: bool = Field(False, description="Search news in place of the web.")
    fetch: bool = Field(
        False,
        description="Read each hit too, at one credit a page. The reading options then apply.",
    )
    max: Max = 4000


def _get(path: str, reply: type[BaseModel], **more: Any) -> Callable[[Route], Route]:
    """Each route also answers below /v1."""

    def add(route: Route) -> Route:
        for prefix in ("", "/v1"):
            router.get(prefix + path, response_model=reply, **more)(route)
        return route

    return add


def _fetching(http: fastapi.Request, asked: BaseModel) -> dict[str, Any]:
    """The fields of a `Request` that come from outside the route's own parameters."""
    return for_the_site(http) | {"warnings": misplaced(http.query_params, asked)}


@_get("/fetch", replies.PageReply, openapi_extra=declared(FetchParameters, "query"))
async def fetch(call: Keyed, http: fastapi.Request) -> Response:
    """Read one page."""
    asked = validated(FetchParameters, http.query_params)
    request = asked.request(asked.url, **_fetching(http, asked))
    result = await call.service.fetch(call.caller, request)
    return json_reply(replies.page_reply(result, asked.format, call.took_ms))


@_get("/crawl", replies.CrawlReply)
async def crawl(
    call: Keyed, asked: Annotated[CrawlParameters, Query()], http: fastapi.Request
) -> Response:
    """Read a page and those that it links to, at one credit a page."""
    request = asked.request(asked.url, **_fetching(http, asked))
    site = await call.service.crawl(
        call.caller, request, more=asked.limit, same_host=asked.same_host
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
    return json_reply(root | {"pages": pages, "skipped": skipped, "stopped": site.stopped})


@_get("/map", replies.MapReply)
async def map_links(
    call: Keyed, asked: Annotated[MapParameters, Query()], http: fastapi.Request
) -> Response:
    """List a page's links without reading them."""
    request = Request(asked.url, asked.options(), max_age=asked.max_age, **_fetching(http, asked))
    plan = map_plan(asked.limit, asked.same_host, asked.sitemap)
    page, site = await call.service.map(call.caller, request, plan)
    links = {"count": len(site.links), "links": site.links, "truncated": site.truncated}
    reply = replies.of_page(page, [*page.warnings, *site.warnings], call.took_ms)
    return json_reply(reply | {"url": page.url} | links)


@_get("/quote", replies.QuoteReply)
async def quote(
    call: Keyed, asked: Annotated[QuoteParameters, Query()], http: fastapi.Request
) -> Response:
    """Check that a page says what it is quoted as saying, and get a link to the passage."""
    request = Request(asked.url, asked.options(), max_age=asked.max_age, **_fetching(http, asked))
    request = replace(request, quote=checked_quote(asked.text), omit_content=True)
    result = await call.service.fetch(call.caller, request)
    assert result.quote  # the request has one
    reply = replies.of_page(result, result.quote.warnings, call.took_ms)
    return json_reply(reply | fields_of(result.quote))


@_get("/search", replies.SearchReply)
async def search(
    call: Keyed, asked: Annotated[SearchParameters, Query()], http: fastapi.Request
) -> Response:
    """Search the web, and optionally read each hit."""
    query, request = asked.query(is_news=asked.news), None
    fetching = _fetching(http, asked)
    warnings = fetching.pop("warnings")
    if asked.fetch:
        request = Request(
            "", asked.options(), extras=asked.extras, max_age=asked.max_age, **fetching
        )
    else:
        reason = "no page is read without fetch=1"
        names = {"headers": "X-Site-*", "block_patterns": "X-Block-Patterns"}
        warnings += asked.unused(("fresh",), reason)
        warnings += tuple(ignored(names[name], reason) for name in names if fetching[name])
    found = await call.service.search(call.caller, query, request)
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
