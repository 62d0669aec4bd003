"""POST /search, /extract, /crawl and /map.

`warning` is our addition to their replies, which the SDK passes on like any other key.
"""

import asyncio
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any
from uuid import uuid4

import fastapi
from fastapi import Depends, Response

from plainpage.engine.crawl.visits import STOP_REASONS, Outcome, Stop
from plainpage.engine.result import Result
from plainpage.engine.search.query import Found, Hit, is_within, place_of
from plainpage.model.errors import Code, Error
from plainpage.model.request import Request
from plainpage.model.urls import parse_target
from plainpage.server.http.calls import Call, Keyed, json_reply, present, secret_of
from plainpage.server.http.dialect import SITE_FAILURES, Dialect, router_for
from plainpage.server.http.dialects.tavily import requests
from plainpage.server.http.fields import about, spelt
from plainpage.server.http.replies import Foreign, HitReply, NamedHit, WarnedInOneText
from plainpage.server.http.unmet import NO_MODEL, ignored, lowered, renamed, worded
from plainpage.server.short_crawl import ShortCrawl

_ABOUT_THE_KEY = (Code.INVALID_API_KEY, Code.INSUFFICIENT_CREDITS, Code.KEY_RATE_LIMITED)
_PLAN_LIMIT = 432
_MAX_PAGES = 500


class Detail(Foreign):
    error: str
    code: Code


class TavilyFailure(Foreign):
    detail: Detail = about("What went wrong.")


class CreditsUsed(Foreign):
    credits: int = about("The credits that this call cost.")


class _Reply(WarnedInOneText):
    response_time: float = about("Seconds that the server spent.")
    usage: CreditsUsed | None = about("With `include_usage`, the cost.", None)


class FoundHit(WarnedInOneText, NamedHit):
    LIKE = (HitReply,)

    snippet: str = spelt("content", ...)
    score: float = about("From 1 down towards 0.5, by rank alone.")
    raw_content: str | None = about("With `include_raw_content`, the page if it could be read.")
    published: str | None = spelt("published_date")


class FoundReply(_Reply):
    query: str = about("The words that were searched for.")
    answer: str | None = about("If one was asked for, why there is none.")
    images: list[str] = about("Always empty.")
    results: list[FoundHit] = about("The hits, the best first.")


class Extracted(WarnedInOneText):
    url: str
    title: str | None
    raw_content: str = about("The page's content.")
    images: list[str] = about("Always empty. Markdown has its images in place.")


class NotExtracted(Detail):
    url: str


class ExtractedReply(_Reply):
    results: list[Extracted] = about("The pages that were read.")
    failed_results: list[NotExtracted] = about("The pages that could not be read.")


class MappedReply(_Reply):
    base_url: str = about("The start URL as it was asked for.")
    request_id: str = about("A random id, by which nothing can be looked up.")
    results: list[str] = about("The URLs, once each.")


class CrawledReply(ExtractedReply, MappedReply):  # type: ignore[misc]
    pass


async def _key_from_body(http: fastapi.Request) -> None:
    """Older clients send their key as the field `api_key`."""
    headers = http.scope["state"]["headers"]
    if not secret_of(headers):
        with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            headers[b"x-api-key"] = (await http.json())["api_key"].encode()


def _failure(error: Error) -> dict[str, Any]:
    return {"error": renamed(error, requests.NAMES), "code": error.code}


def _dialect(statuses: Mapping[Code, int]) -> Dialect:
    router = router_for("tavily", TavilyFailure, dependencies=[Depends(_key_from_body)])
    statuses = {Code.INSUFFICIENT_CREDITS: _PLAN_LIMIT, **statuses}
    return Dialect(router, lambda error: {"detail": _failure(error)}, statuses)


DIALECT = _dialect({})
# The SDK drops the cause of a 502, and takes a site's 429 for the end of the caller's plan.
CRAWLING = _dialect(dict.fromkeys(SITE_FAILURES, 400))


def _warning(sentences: Iterable[Error | str]) -> dict[str, str]:
    return present({"warning": worded(sentences, requests.NAMES)})


def _reply(call: Call, asked: requests.Body, warnings: Iterable[str], **fields: Any) -> Response:
    usage = {"usage": {"credits": call.caller.bill.owed}} if asked.include_usage else {}
    return json_reply(fields | {"response_time": call.took_ms / 1000} | usage | _warning(warnings))


@DIALECT.router.post("/search", response_model=FoundReply)
async def tavily_search(call: Keyed, asked: requests.SearchRequest) -> Response:
    """Search the web or news as Tavily does, at one credit and one more for each page read."""
    (query, preferred), warnings = asked.search(), asked.warnings()
    found = Found[tuple[Hit, Result | Error | None]]()
    if asked.limit:
        found = await call.service.search(call.caller, query, asked.request(), focused=False)
    found.sort(key=lambda pair: not is_within(place_of(parse_target(pair[0].url)), preferred))
    results = [_found(*pair, rank / len(found)) for rank, pair in enumerate(found)]
    # The SDK's qna_search returns nothing but the answer, so the warning has to be there too.
    no_answer = ignored("include_answer", NO_MODEL)
    fields = {"query": asked.q, "answer": no_answer if no_answer in warnings else None}
    return _reply(call, asked, warnings + found.warnings, **fields, images=[], results=results)


def _found(hit: Hit, read: Result | Error | None, share_above: float) -> dict[str, Any]:
    fields = {
        "url": hit.url,
        "title": hit.title,
        "content": hit.snippet,
        # Clients commonly drop hits below 0.5, and rank alone is no reason to.
        "score": round(1 - share_above / 2, 4),
        "raw_content": None,
        **present({"published_date": hit.published}),
    }
    if isinstance(read, Error):
        return fields | _warning([read])
    return fields | {"raw_content": read.content} | _warning(read.warnings) if read else fields


def _pages(reads: Mapping[str, Result | Error | None]) -> dict[str, Any]:
    results: list[dict[str, Any]] = []
    failed = []
    for url, page in reads.items():
        if isinstance(page, Error):
            failed.append({"url": url} | _failure(page))
        elif page:
            content = {"url": url, "title": page.title, "raw_content": page.content}
            results.append({**content, "images": [], **_warning(page.warnings)})
    return {"results": results, "failed_results": failed}


@DIALECT.router.post("/extract", response_model=ExtractedReply)
async def tavily_extract(call: Keyed, asked: requests.ExtractRequest) -> Response:
    """Read up to 20 pages as Tavily does, at one credit each."""
    request = asked.request("", asked.timeout)

    async def read(url: str) -> Result | Error:
        try:
            return await call.service.fetch(call.caller, replace(request, url=url))
        except Error as error:
            return error

    urls = list(dict.fromkeys(asked.urls))
    async with call.service.billing.together(call.caller):
        reads = await asyncio.gather(*map(read, urls))
    refusals = [read for read in reads if isinstance(read, Error) and read.code in _ABOUT_THE_KEY]
    if len(refusals) == len(reads):
        raise refusals[0]
    pages = _pages(dict(zip(urls, reads, strict=True)))
    return _reply(call, asked, asked.warnings(call.service.settings), **pages)


async def _crawl(
    call: Call, asked: requests.CrawlRequest, request: Request, depth: int
) -> tuple[ShortCrawl, list[str]]:
    """Also its warnings."""
    most = min(call.service.settings.crawl_limit, _MAX_PAGES)
    scope = asked.scope() | {"depth": depth, "more": min(asked.limit, most) - 1}
    site = await call.service.crawl(call.caller, request, **scope)
    warnings: list[str] = [*asked.warnings(call.service.settings), *site.warnings]
    if unmatched := sum(visit.step.outcome == Outcome.UNMATCHED for visit in site.visits):
        warnings.append(f"Pages without the words of instructions were left out: {unmatched:,}.")
    if site.stopped != Stop.COMPLETE:
        warnings += [STOP_REASONS[site.stopped], *lowered("limit", asked.limit, most, "pages")]
    return site, warnings


@CRAWLING.router.post("/crawl", response_model=CrawledReply)
async def tavily_crawl(call: Keyed, asked: requests.CrawlRequest) -> Response:
    """Read a page and those that it leads to, as Tavily does, at one credit a page."""
    site, warnings = await _crawl(call, asked, asked.request(asked.url, None), asked.depth)
    reads = {visit.step.url: visit.result or visit.error for visit in site.visits}
    pages = _pages({site.root.url or asked.url: site.root} | reads)
    return _reply(call, asked, warnings, base_url=asked.url, request_id=str(uuid4()), **pages)


@CRAWLING.router.post("/map", response_model=MappedReply)
async def tavily_map(call: Keyed, asked: requests.CrawlRequest) -> Response:
    """List the URLs that a crawl would read. Each page above the last level costs one credit."""
    request = replace(asked.request(asked.url, None), omit_content=True)
    site, warnings = await _crawl(call, asked, request, asked.depth - 1)
    urls = [site.root.url, *(visit.step.url for visit in site.visits if visit.result), *site.unread]
    if len(urls) > asked.limit:
        warnings.append("There are more URLs than the limit.")
    fields = {"base_url": asked.url, "request_id": str(uuid4()), "results": urls[: asked.limit]}
    return _reply(call, asked, warnings, **fields)
