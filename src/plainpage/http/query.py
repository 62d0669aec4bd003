"""The query dialect: /fetch, /crawl and /map."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field

from plainpage.crawl.mapping import map_plan
from plainpage.http.calls import Keyed, json_reply
from plainpage.http.failures import Failure, documented
from plainpage.http.parameters import Max, Output, Url
from plainpage.http.quick_parameters import declared, parse
from plainpage.http.replies import CrawlReply, MapReply, PageReply, failed_page, page_reply
from plainpage.options import DEFAULT_MAX, Options, Render
from plainpage.service.core import Ask
from plainpage.service.tasks import Wanted

router = APIRouter(tags=["query"], responses=documented(Failure))


class FetchParameters(Output):
    url: Url
    max: Max = DEFAULT_MAX


class CrawlParameters(FetchParameters):
    limit: int = Field(5, ge=1, le=10, description="How many of its links to follow.")
    same_host: bool = Field(True, description="0 also follows links to other sites.")


class MapParameters(BaseModel):
    url: Url
    limit: int = Field(100, ge=1, le=500, description="How many links at most.")
    same_host: bool = Field(True, description="0 also lists links to other sites.")
    sitemap: bool = Field(False, description="1 adds the site's sitemaps.")
    render: Render | None = Field(None, description="Use the browser, if the operator allows.")
    fresh: bool = Field(False, description="1 bypasses the cache.")


_FETCH_QUERY = declared(FetchParameters, "query")


@router.get("/fetch", response_model=PageReply, openapi_extra=_FETCH_QUERY)
@router.get("/v1/fetch", response_model=PageReply, openapi_extra=_FETCH_QUERY)
async def fetch(call: Keyed, request: Request) -> Response:
    """Read one page."""
    asked = parse(FetchParameters, request.query_params)
    ask = asked.ask(asked.url, request.headers.get("x-block-patterns", ""))
    reading = await call.service.read(call.caller, ask)
    return json_reply(page_reply(reading, asked.format, call.took_ms))


@router.get("/crawl", response_model=CrawlReply)
@router.get("/v1/crawl", response_model=CrawlReply)
async def crawl(call: Keyed, asked: Annotated[CrawlParameters, Query()]) -> Response:
    """Read a page and those that it links to, at one credit a page."""
    site = await call.service.crawl(
        call.caller, asked.ask(asked.url), more=asked.limit, same_host=asked.same_host
    )
    pages, skipped = [], []
    for visit in site.visits:
        if visit.content:
            pages.append(page_reply(visit.content, asked.format, call.took_ms))
        elif visit.error:
            pages.append(failed_page(visit.step.url, visit.error))
        else:
            skipped.append({"url": visit.step.url, "reason": visit.step.reason})
    root = page_reply(site.root, asked.format, call.took_ms)
    return json_reply(root | {"pages": pages, "skipped": skipped, "stopped": site.stopped})


@router.get("/map", response_model=MapReply)
@router.get("/v1/map", response_model=MapReply)
async def map_links(call: Keyed, asked: Annotated[MapParameters, Query()]) -> Response:
    """List a page's links without reading them."""
    ask = Ask(asked.url, Wanted(Options(render=asked.render)), 0 if asked.fresh else None)
    reading, site = await call.service.map(
        call.caller, ask, map_plan(asked.limit, asked.same_host, asked.sitemap)
    )
    return json_reply(
        {
            "success": True,
            **{name: reading.fields[name] for name in ("url", "final_url", "title")},
            "count": len(site.links),
            "links": [{"url": link.url, "text": link.text} for link in site.links],
            "truncated": site.truncated,
            "warnings": reading.fields["warnings"] + site.warnings,
            "cached": reading.cached,
            "took_ms": call.took_ms,
        }
    )
