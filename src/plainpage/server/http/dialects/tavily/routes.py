"""POST /search and POST /extract."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import fastapi
from fastapi import APIRouter, Depends, Response

from plainpage.engine.result import Result
from plainpage.engine.search.domains import is_within
from plainpage.engine.search.query import Found, Hit
from plainpage.model.errors import Code, Error
from plainpage.model.urls import parse_target
from plainpage.model.warnings import Notice
from plainpage.server.bill import costs_a_credit
from plainpage.server.http.calls import Call, Keyed, json_reply, present, secret_of
from plainpage.server.http.dialect import Dialect
from plainpage.server.http.dialects.tavily import replies, requests
from plainpage.server.http.failures import documented
from plainpage.server.http.unmet import NO_MODEL, ignored, renamed, worded

_ABOUT_THE_KEY = (Code.INVALID_API_KEY, Code.INSUFFICIENT_CREDITS, Code.KEY_RATE_LIMITED)
_PLAN_LIMIT = 432


async def _key_from_body(http: fastapi.Request) -> None:
    """Older clients send their key as the field `api_key`."""
    headers = http.scope["state"]["headers"]
    if not secret_of(headers):
        with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            headers[b"x-api-key"] = (await http.json())["api_key"].encode()


def _failure(error: Error) -> dict[str, Any]:
    return {"error": renamed(error, requests.NAMES), "code": error.code}


router = APIRouter(
    tags=["tavily"],
    responses=documented(replies.TavilyFailure),
    dependencies=[Depends(_key_from_body)],
)
DIALECT = Dialect(
    router, lambda e: {"detail": _failure(e)}, {Code.INSUFFICIENT_CREDITS: _PLAN_LIMIT}
)


def _warning(sentences: Iterable[Error | str]) -> dict[str, str]:
    return present({"warning": worded(sentences, requests.NAMES)})


def _reply(call: Call, credits: int | None, warnings: list[Notice], **fields: Any) -> Response:
    usage = {} if credits is None else {"usage": {"credits": credits}}
    return json_reply(fields | {"response_time": call.took_ms / 1000} | usage | _warning(warnings))


@router.post("/search", response_model=replies.FoundReply)
async def tavily_search(call: Keyed, asked: requests.SearchRequest) -> Response:
    """Search the web or news as Tavily does, at one credit and one more for each page read."""
    (query, preferred), warnings = asked.search(), asked.warnings()
    found = Found[tuple[Hit, Result | Error | None]]()
    if asked.limit:
        found = await call.service.search(call.caller, query, asked.request(), focused=False)
    warnings += found.warnings
    found.sort(key=lambda pair: not is_within(_place(pair[0].url), preferred))
    # The SDK's qna_search returns nothing but the answer, so the warning has to be there too.
    no_answer = ignored("include_answer", NO_MODEL)
    return _reply(
        call,
        bool(asked.limit) + sum(costs_a_credit(read) for _, read in found)
        if asked.include_usage
        else None,
        warnings,
        query=asked.q,
        answer=no_answer if no_answer in warnings else None,
        images=[],
        results=[_found(*pair, rank / len(found)) for rank, pair in enumerate(found)],
    )


def _place(url: str) -> str:
    return (target := parse_target(url)).host + target.path


def _found(hit: Hit, read: Result | Error | None, share_above: float) -> dict[str, Any]:
    fields = {
        "url": hit.url,
        "title": hit.title,
        "content": hit.snippet,
        # Clients commonly drop hits below 0.5, and rank alone is no reason to.
        "score": round(1 - share_above / 2, 4),
        "raw_content": None,
        **({"published_date": hit.published} if hit.published else {}),
    }
    if isinstance(read, Error):
        return fields | _warning([read])
    return fields | {"raw_content": read.content} | _warning(read.warnings) if read else fields


@router.post("/extract", response_model=replies.ExtractedReply)
async def tavily_extract(call: Keyed, asked: requests.ExtractRequest) -> Response:
    """Read up to 20 pages as Tavily does, at one credit each."""
    request, warnings = asked.request("", asked.timeout), asked.warnings(call.service.settings)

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
    results: list[dict[str, Any]] = []
    failed = []
    for url, page in zip(urls, reads, strict=True):
        if isinstance(page, Error):
            failed.append({"url": url} | _failure(page))
        else:
            content = {"url": url, "title": page.title, "raw_content": page.content}
            results.append({**content, "images": [], **_warning(page.warnings)})
    credits = sum(map(costs_a_credit, reads)) if asked.include_usage else None
    return _reply(call, credits, warnings, results=results, failed_results=failed)
