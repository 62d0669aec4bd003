"""The /v2 routes."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from typing import Annotated, Any

import fastapi
from fastapi import APIRouter, Path, Query, Response

from plainpage.engine.crawl.plan import Plan
from plainpage.engine.crawl.visits import Outcome
from plainpage.engine.result import Result
from plainpage.engine.search.query import Hit
from plainpage.model.errors import Code, Error
from plainpage.model.request import Request
from plainpage.model.warnings import Notice
from plainpage.server.http.calls import Call, Keyed, base_url, json_reply, long_json_reply, present
from plainpage.server.http.dialect import SITE_FAILURES, Dialect
from plainpage.server.http.dialects.firecrawl import replies, requests
from plainpage.server.http.dialects.firecrawl.dates import read_tbs
from plainpage.server.http.dialects.firecrawl.fields import JOB_HEADERS
from plainpage.server.http.dialects.firecrawl.replies import document, worded
from plainpage.server.http.failures import documented
from plainpage.server.http.fields import json_object
from plainpage.server.http.unmet import in_schema, unmet, with_warnings
from plainpage.server.http.uploads import upload_body, uploaded
from plainpage.server.missing_pages import missing_page
from plainpage.server.store import jobs

router = APIRouter(tags=["firecrawl"], responses=documented(replies.FirecrawlFailure))
OLDER = tuple(
    f"/v{n}/{name}" for n in (0, 1) for name in ("scrape", "crawl", "batch", "map", "search")
)
"""Its earlier versions, which are not served."""
_STATUSES = dict.fromkeys(SITE_FAILURES, 424)
DIALECT = Dialect(router, replies.failure, _STATUSES, "/v2/parse", ("/v2/", *OLDER))
_REPLY_BYTES = 2_000_000
_UNLIMITED = 2**31 - 1  # the SDK needs a number
_UNDATED = "tbs sorts by date, so hits without a date come last."
_Id = Annotated[str, Path(description="The id that starting the job returned.")]
_After = Annotated[
    int, Query(ge=0, le=2**53, description="Where to resume. The URL in `next` sets it.")
]
_UPLOAD = upload_body(options="A JSON object with the fields of a scrape, less `url`.")
_JOB_HEADERS = in_schema(JOB_HEADERS)


def _success(**fields: Any) -> Response:
    return json_reply({"success": True, **fields})


@asynccontextmanager
async def _within(call: Call, seconds: float) -> AsyncIterator[None]:
    """Firecrawl's timeout is for the whole call, where ours is for each download."""
    if not seconds:
        yield
        return
    # Inside the bill, or running out of time would pass for our own cancelling, which is free.
    async with call.service.billing.together(call.caller):
        try:
            async with asyncio.timeout(seconds):
                yield
        except TimeoutError:
            message = f"Timed out: the call took more than its timeout of {seconds * 1000:,.0f} ms."
            raise Error(Code.UPSTREAM_ERROR, message) from None


@router.post("/v2/scrape", response_model=replies.ScrapeReply)
async def scrape(call: Keyed, asked: requests.ScrapeRequest) -> Response:
    """Read one page."""
    request = asked.request(asked.url, call.service.settings)
    try:
        async with _within(call, asked.timeout):
            result = await call.service.fetch(call.caller, request)
    except Error as error:
        if not (missing := missing_page(asked.url, request, error)):
            raise
        result = missing
    return _success(data=document(result))


@router.post("/v2/parse", response_model=replies.ScrapeReply, openapi_extra=_UPLOAD)
async def parse(call: Keyed, http: fastapi.Request) -> Response:
    """Read an uploaded page or document."""
    await call.service.billing.refuse_early(call.caller)  # before the body is read
    upload, fields = await uploaded(http)
    asked = requests.ScrapeOptions.of(json_object("options", fields.get("options")))
    request = asked.request("", call.service.settings)
    async with _within(call, asked.timeout):
        return _success(data=document(await call.service.convert(call.caller, request, *upload)))


@router.post("/v2/map", response_model=replies.MapReply)
async def map_site(call: Keyed, asked: requests.MapRequest) -> Response:
    """List a site's URLs, from a page's links and the sitemaps."""
    request = asked.request(call.service.settings)
    async with _within(call, asked.timeout):
        page, site = await call.service.map(call.caller, request, asked.plan())
    links = (present({"url": link.url, "title": link.text or None}) for link in site.links)
    warnings: list[str] = [*page.warnings, *site.warnings]
    if site.truncated:
        warnings.append("There are more links than the limit.")
    # The SDK drops a map's `warning`, and keeps its `agent_hints`.
    said = {"warning": worded(warnings), "agent_hints": warnings or None}
    return await long_json_reply({"success": True, **said}, links=links)


@router.post("/v2/search", response_model=replies.SearchReply)
async def search(call: Keyed, asked: requests.SearchRequest) -> Response:
    """Search the web or news, at one credit a source and one a page read."""
    settings = call.service.settings
    request = asked.request(settings)
    warnings: list[str] = [*asked.warnings(settings), *(request.warnings if request else ())]
    data: dict[str, list[dict[str, Any]]] = {}
    async with call.service.billing.together(call.caller), _within(call, asked.timeout):
        for source, query in asked.queries().items():
            found = await call.service.search(call.caller, query, request, focused=False)
            warnings += found.warnings
            if read_tbs(asked.tbs).newest_first:
                found.sort(key=lambda pair: pair[0].published or "", reverse=True)
                warnings += [_UNDATED for hit, _ in found if not hit.published]
            data[source] = []
            for hit, read in found:
                if request and isinstance(read, Error):
                    # The SDK drops the warning of a hit that has no content.
                    warnings.append(f"{hit.url} was not read. {_cause(read, request)}")
                    read = missing_page(hit.url, request, read) or read
                data[source].append(_hit(source, hit, read))
    return _success(data=data, warning=worded(warnings))


def _cause(error: Error, request: Request) -> str:
    """Without the request's own warnings, which every error repeats."""
    return (worded([error]) or "").removesuffix(" ".join(request.warnings)).strip()


def _hit(source: str, hit: Hit, read: Result | Error | None) -> dict[str, Any]:
    text = (
        {"snippet": hit.snippet, "date": hit.published}
        if source == "news"
        else {"description": hit.snippet}
    )
    fields = present({"url": hit.url, "title": hit.title, **text})
    # The SDK reads a hit that has content as a document, and keeps only its metadata.
    known = {"url": hit.url, "sourceURL": hit.url, "title": hit.title, "description": hit.snippet}
    if isinstance(read, Error):
        problem = worded([read])
        return fields | {"warning": problem, "metadata": known | {"error": problem}}
    if read is None:
        return fields
    page = document(read)
    return fields | page | {"metadata": known | page["metadata"]}


@router.get("/v2/team/credit-usage", response_model=replies.CreditsReply)
async def credit_usage(call: Keyed) -> Response:
    """Show your key's balance. This is free."""
    balance = call.caller.bill.balance
    return _success(data={"remainingCredits": _UNLIMITED if balance is None else balance})


async def _start(
    call: Call, http: fastapi.Request, plan: Plan, request: Request, **fields: Any
) -> Response:
    """Each document repeats the warnings, since the SDK shows none for a batch as a whole."""
    request = with_warnings(request, *unmet(http.headers, JOB_HEADERS))
    job_id = await call.service.start_job(call.caller, plan, request)
    url = f"{base_url(http)}{http.url.path}/{job_id}"
    return _success(id=job_id, url=url, warning=worded(request.warnings), **fields)


@router.post("/v2/crawl", response_model=replies.JobStarted, openapi_extra=_JOB_HEADERS)
async def start_crawl(call: Keyed, asked: requests.CrawlRequest, http: fastapi.Request) -> Response:
    """Start a crawl job, at one credit a page."""
    settings = call.service.settings
    return await _start(call, http, asked.plan(settings), asked.request(settings))


@router.post("/v2/batch/scrape", response_model=replies.JobStarted, openapi_extra=_JOB_HEADERS)
async def start_batch(call: Keyed, asked: requests.BatchRequest, http: fastapi.Request) -> Response:
    """Start a job that reads exactly these URLs, at one credit a page."""
    settings = call.service.settings
    (plan, malformed), request = asked.plan(settings), asked.request("", settings)
    if malformed:
        left_out = f"Invalid URLs were left out: {len(malformed):,} of {len(asked.urls):,}."
        request = with_warnings(request, Notice("URLS_INVALID", left_out))
    return await _start(call, http, plan, request, invalidURLs=malformed)


@router.get("/v2/crawl/{id}", response_model=replies.JobReply)
@router.get("/v2/batch/scrape/{id}", response_model=replies.JobReply)
async def job_status(id: _Id, call: Keyed, http: fastapi.Request, after: _After = 0) -> Response:
    """Get a job's state and documents. This is free, and has no rate limit."""
    # The SDK would take a 429 for the end.
    records = call.service.store.records
    job = await jobs.find(records, call.caller.key.id, id)
    packed, more = await jobs.documents(records, job.id, after, _REPLY_BYTES)
    failure = {}
    if job.status == jobs.Status.FAILED:
        problems = jobs.problems(records, job.id)
        at_start = [reason async for number, _, _, reason in problems if number == 1]
        failure["error"] = worded([job.stopped, *at_start])
    warnings = [job.stopped, *json.loads(job.described).get("warnings", ())]
    if job.failed:
        warnings.append(f"Pages that could not be read: {job.failed:,}. The job's errors say why.")
    state = {
        "success": True,
        "status": job.status,
        "total": job.completed + job.failed + job.waiting,
        "completed": job.completed,
        "failed": job.failed,
        "creditsUsed": job.credits,
        "expiresAt": f"{datetime.fromtimestamp(job.expires, UTC):%Y-%m-%dT%H:%M:%SZ}",
        "next": more and f"{base_url(http)}{http.url.path}?after={more}",
        "warning": worded(warnings),
    }
    data = (document(Result.unpack(one)) for one in packed)
    return await long_json_reply(state | failure, data=data)


@router.delete("/v2/crawl/{id}", response_model=replies.JobState)
@router.delete("/v2/batch/scrape/{id}", response_model=replies.JobState)
async def cancel_job(id: _Id, call: Keyed) -> Response:
    """Stop a job. What it has read stays available; a finished job stays as it is."""
    records = call.service.store.records
    job = await jobs.find(records, call.caller.key.id, id)
    await jobs.end(records, id, None, jobs.Status.CANCELLED, "The job was cancelled.", job.expires)
    return _success(status=(await jobs.find(records, call.caller.key.id, id)).status)


@router.get("/v2/crawl/{id}/errors", response_model=replies.JobErrors)
@router.get("/v2/batch/scrape/{id}/errors", response_model=replies.JobErrors)
async def job_errors(id: _Id, call: Keyed) -> Response:
    """List a job's pages that failed or were skipped. This is free."""
    records = call.service.store.records
    job = await jobs.find(records, call.caller.key.id, id)
    errors, blocked, skipped = [], [], []
    async for number, url, outcome, reason in jobs.problems(records, job.id):
        entry = {"id": str(number), "url": url, "error": worded([reason])}
        if outcome == Outcome.ROBOTS:
            blocked.append(url)
        elif outcome == Outcome.FAILED:
            errors.append(entry)
        else:
            skipped.append(entry)
    return await long_json_reply(
        {"success": True}, errors=errors, robotsBlocked=blocked, skipped=skipped
    )
