"""The query dialect: /fetch, /crawl, /map and /search."""

from typing import Annotated, Any

import fastapi
from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from plainpage.engine.crawl.mapping import map_plan
from plainpage.engine.result import Result
from plainpage.model.errors import Error
from plainpage.model.options import DEFAULT_MAX, Options, Render
from plainpage.model.request import Request
from plainpage.server.http import replies
from plainpage.server.http.calls import Keyed, json_reply
from plainpage.server.http.dialect import Dialect
from plainpage.server.http.failures import Failure, documented, flat
from plainpage.server.http.misplaced import misplaced
from plainpage.server.http.parameters import (
    Max,
    Output,
    ReadingParameters,
    Url,
    site_headers,
    split_patterns,
)
from plainpage.server.http.quick_parameters import declared, parse
from plainpage.server.http.replies import (
    CrawlReply,
    MapReply,
    PageReply,
    SearchReply,
    failed_page,
    page_reply,
)
from plainpage.server.http.searching import WebParameters, answer, hit_fields
from plainpage.server.http.unmet import ignored

router = APIRouter(tags=["query"], responses=documented(Failure))
DIALECT = Dialect(router, flat)


class FetchParameters(Output):
    url: Url
    max: Max = DEFAULT_MAX


class CrawlParameters(FetchParameters):
    limit: int = Field(5, ge=1, le=10, description="How many of its links to follow.")
    same_host: bool = Field(True, description="False also follows links to other sites.")


class MapParameters(BaseModel):
    url: Url
    limit: int = Field(100, ge=1, le=500, description="The most links to return.")
    same_host: bool = Field(True, description="False also lists links to other sites.")
    sitemap: bool = Field(False, description="Add the URLs of the site's sitemaps.")
    render: Render | None = Field(None, description="Use the browser, if the operator allows.")
    fresh: bool = Field(False, description="Download the page again, even if it is in the cache.")


class SearchParameters(WebParameters, ReadingParameters):
    news: bool = Field(False, description="Search news in place of the web.")
    fetch: bool = Field(
        False,
        description="Read each hit too, at one credit a page. The reading options then apply.",
    )
    max: Max = 4000


_FETCH_QUERY = declared(FetchParameters, "query")


def _fetching(http: fastapi.Request, asked: BaseModel) -> dict[str, Any]:
    """The fields of a `Request` that come from outside the route's own parameters."""
    return {
        "headers": site_headers(http.scope),
        "block_patterns": split_patterns(http.headers.get("x-block-patterns", "")),
        "warnings": misplaced(http.query_params, type(asked)),
    }


@router.get("/fetch", response_model=PageReply, openapi_extra=_FETCH_QUERY)
@router.get("/v1/fetch", response_model=PageReply, openapi_extra=_FETCH_QUERY)
async def fetch(call: Keyed, http: fastapi.Request) -> Response:
    """Read one page."""
    asked = parse(FetchParameters, http.query_params)
    request = asked.request(asked.url, **_fetching(http, asked))
    result = await call.service.fetch(call.caller, request)
    return json_reply(page_reply(result, asked.format, call.took_ms))


@router.get("/crawl", response_model=CrawlReply)
@router.get("/v1/crawl", response_model=CrawlReply)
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
            pages.append(page_reply(visit.result, asked.format, call.took_ms))
        elif visit.error:
            pages.append(failed_page(visit.step.url, visit.error))
        else:
            skipped.append({"url": visit.step.url, "reason": visit.step.reason})
    root = page_reply(site.root, asked.format, call.took_ms)
    return json_reply(root | {"pages": pages, "skipped": skipped, "stopped": site.stopped})


@router.get("/map", response_model=MapReply)
@router.get("/v1/map", response_model=MapReply)
async def map_links(
    call: Keyed, asked: Annotated[MapParameters, Query()], http: fastapi.Request
) -> Response:
    """List a page's links without reading them."""
    options, max_age = Options(render=asked.render), 0 if asked.fresh else None
    request = Request(asked.url, options, max_age=max_age, **_fetching(http, asked))
    plan = map_plan(asked.limit, asked.same_host, asked.sitemap)
    page, site = await call.service.map(call.caller, request, plan)
    return json_reply(
        {
            "success": True,
            **{name: getattr(page, name) for name in ("url", "final_url", "title", "cached")},
            "count": len(site.links),
            "links": site.links,
            "truncated": site.truncated,
            "warnings": page.warnings + site.warnings,
            "took_ms": call.took_ms,
        }
    )


@router.get("/search", response_model=SearchReply)
@router.get("/v1/search", response_model=SearchReply)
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
    hits = [
        hit_fields(hit) | {"published": hit.published, "source": hit.source} | _hit_page(read)
        for hit, read in found
    ]
    reply = answer(query, "results", hits, [*warnings, *found.warnings])
    return json_reply({"success": True, **reply, "took_ms": call.took_ms})


def _hit_page(read: Result | Error | None) -> dict[str, Any]:
    if isinstance(read, Error):
        return {"error": read.message, "code": read.code}
    if read is None:
        return {}
    shown = {name: getattr(read, name) for name in ("content", "truncated", "warnings")}
    return shown | replies.extras_of(read)
