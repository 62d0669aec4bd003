"""The /v2 routes."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated, Any

import fastapi
from fastapi import Path, Query, Response, WebSocket

from plainpage.engine.crawl.mapping import MapPlan
from plainpage.engine.crawl.plan import Plan
from plainpage.engine.crawl.visits import Outcome
from plainpage.engine.result import Result
from plainpage.model.errors import Code, Error, Notice
from plainpage.model.request import Request
from plainpage.server.http import calls
from plainpage.server.http.calls import Call, Keyed, base_url, json_reply, long_json_reply, present
from plainpage.server.http.dialects.firecrawl import replies, requests
from plainpage.server.http.dialects.firecrawl.fields import JOB_HEADERS
from plainpage.server.http.dialects.firecrawl.replies import document, state_of, worded
from plainpage.server.http.fields import Json, in_schema, json_object, unmet
from plainpage.server.http.parameters import with_warnings
from plainpage.server.http.replies import SITE_FAILURES
from plainpage.server.missing_pages import missing_page
from plainpage.server.store import jobs, keys
from plainpage.server.store.database import Database
from plainpage.server.store.jobs import Status

_VERBS = ("scrape", "crawl", "batch", "map", "search")
OLDER = tuple(f"/v{n}/{verb}" for n in (0, 1) for verb in _VERBS)
"""Its earlier versions, which are not served."""
router = calls.Dialect("firecrawl", replies.FirecrawlFailure, replies.failure)
router.statuses = dict.fromkeys(SITE_FAILURES, 424)
router.uploads = "/v2/parse"
router.prefixes = ("/v2/", *OLDER)
_REPLY_BYTES = 2_000_000
_MESSAGE_BYTES = 200_000
_WATCH_SECONDS = 0.5
_LAST_MESSAGES = {"completed": "done", "failed": "error", "cancelled": "catchup"}
_UNLIMITED = 2**31 - 1  # the SDK needs a number
_UNDATED = "tbs sorts by date, so hits without a date come last."
_Id = Annotated[str, Path(description="The id that starting the job returned.")]
_AFTER = Query(ge=0, le=2**53, description="Where to resume. The URL in `next` sets it.")
_UPLOAD = calls.upload_body(options="A JSON object with the fields of a scrape, less `url`.")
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
    async with call.caller.bill.together():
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
        if missing := missing_page(asked.url, request, error):
            return _success(data=document(missing))
        raise
    return _success(data=document(result))


@router.post("/v2/parse", response_model=replies.ScrapeReply, openapi_extra=_UPLOAD)
async def parse(call: Keyed, http: fastapi.Request) -> Response:
    """Read an uploaded page or document."""
    await call.caller.bill.refuse_early()  # before the body is read
    upload, fields = await calls.uploaded(http)
    asked = requests.ScrapeOptions.of(json_object("options", fields.get("options")))
    request = asked.request("", call.service.settings)
    async with _within(call, asked.timeout):
        return _success(data=document(await call.service.convert(call.caller, request, *upload)))


@router.post("/v2/map", response_model=replies.FirecrawlMapReply)
async def map_site(call: Keyed, asked: requests.MapRequest) -> Response:
    """List a site's URLs, from a page's links and the sitemaps."""
    request = asked.request(call.service.settings)
    plan = MapPlan(**asked.among(MapPlan.__dataclass_fields__))
    async with _within(call, asked.timeout):
        page, site = await call.service.map(call.caller, request, plan)
    links = (present({"url": link.url, "title": link.text or None}) for link in site)
    warnings: list[str] = [*page.warnings, *site.warnings]
    if site.truncated:
        warnings.append("There are more links than the limit.")
    # The SDK drops a map's `warning`, and keeps its `agent_hints`.
    said = {"warning": worded(warnings), "agent_hints": warnings or None}
    return await long_json_reply({"success": True, **said}, links=links)


@router.post("/v2/search", response_model=replies.FirecrawlSearchReply)
async def search(call: Keyed, asked: requests.FirecrawlSearchRequest) -> Response:
    """Search the web or news, at one credit a source and one a page read."""
    settings = call.service.settings
    request = asked.request(settings)
    warnings: list[str] = [*asked.warnings(settings), *(request.warnings if request else ())]
    data: dict[str, list[Json]] = {}
    async with call.caller.bill.together(), _within(call, asked.timeout):
        for source, query in asked.queries().items():
            found = await call.service.search(call.caller, query, request, focused=False)
            warnings += found.warnings
            if requests.read_tbs(asked.tbs).newest_first:
                found.sort(key=lambda pair: pair[0].published or "", reverse=True)
                warnings += [_UNDATED for hit, _ in found if not hit.published]
            data[source] = []
            for hit, read in found:
                if request and isinstance(read, Error):
                    # The SDK drops the warning of a hit that has no content. Every error
                    # repeats the request's own warnings, which are here already.
                    cause = (worded([read]) or "").removesuffix(" ".join(request.warnings))
                    warnings.append(f"{hit.url} was not read. {cause.strip()}")
                    read = missing_page(hit.url, request, read) or read
                data[source].append(replies.search_hit(source, hit, read))
    return _success(data=data, warning=worded(warnings))


@router.get("/v2/team/credit-usage", response_model=replies.CreditsReply)
async def credit_usage(call: Keyed) -> Response:
    """Show your key's balance. This is free."""
    balance = call.caller.bill.balance
    return _success(data={"remainingCredits": _UNLIMITED if balance is None else balance})


async def _start(
    call: Call, asked: requests.Job, plan: Plan, request: Request, **more: Any
) -> Response:
    """Each document repeats the warnings, since the SDK shows none for a batch as a whole."""
    request = with_warnings(request, *unmet(call.http.headers, JOB_HEADERS))
    kind = "crawl" if plan.follow else "batch_scrape"
    webhook = asked.webhook.stored(call, kind) if asked.webhook else None
    job_id = await call.service.start_job(call.caller, plan, request, webhook)
    url = f"{base_url(call.http)}{call.http.url.path}/{job_id}"
    return _success(id=job_id, url=url, warning=worded(request.warnings), **more)


@router.post("/v2/crawl", response_model=replies.JobStarted, openapi_extra=_JOB_HEADERS)
async def start_crawl(call: Keyed, asked: requests.FirecrawlCrawlRequest) -> Response:
    """Start a crawl job, at one credit a page."""
    settings = call.service.settings
    return await _start(call, asked, asked.plan(settings), asked.request(settings))


@router.post("/v2/batch/scrape", response_model=replies.JobStarted, openapi_extra=_JOB_HEADERS)
async def start_batch(call: Keyed, asked: requests.BatchRequest) -> Response:
    """Start a job that reads exactly these URLs, at one credit a page."""
    settings = call.service.settings
    (plan, malformed), request = asked.plan(settings), asked.request("", settings)
    if malformed:
        left_out = f"Invalid URLs were left out: {len(malformed):,} of {len(asked.urls):,}."
        request = with_warnings(request, Notice("URLS_INVALID", left_out))
    return await _start(call, asked, plan, request, invalidURLs=malformed)


async def _job(id: _Id, call: Keyed) -> jobs.Job:
    return await jobs.find(call.service.store.records, call.caller.key.id, id)


@router.get("/v2/crawl/{id}", response_model=replies.JobReply)
@router.get("/v2/batch/scrape/{id}", response_model=replies.JobReply)
async def job_status(id: _Id, call: Keyed, after: Annotated[int, _AFTER] = 0) -> Response:
    """Get a job's state and documents. This is free, and has no rate limit."""
    # The SDK would take a 429 for the end.
    records, job = call.service.store.records, await _job(id, call)
    data, after, has_more = await _documents(records, job, after, _REPLY_BYTES)
    more = f"{base_url(call.http)}{call.http.url.path}?after={after}" if has_more else None
    return await long_json_reply(await state_of(records, job) | {"next": more}, data=data)


async def _documents(
    records: Database, job: jobs.Job, after: int, max_bytes: int
) -> tuple[list[Json], int, bool]:
    """The next ones, the `after` that continues them, and whether there are more."""
    found: list[Json] = []
    async for number, packed in jobs.documents(records, job.id, after):
        if max_bytes <= 0:
            return found, after, True
        found.append(document(Result.unpack(packed)))
        after, max_bytes = number, max_bytes - len(packed)
    return found, after, False


@router.websocket("/v2/crawl/{id}")
@router.websocket("/v2/batch/scrape/{id}")
async def watch_job(id: str, call: Keyed, socket: WebSocket) -> None:
    """Send the job's state with its new documents, until it ends."""
    job = await _job(id, call)
    async with socket.state.watchers.turn(job.key_id, 0):
        await socket.accept(next(iter(socket.scope["subprotocols"]), None))
        try:
            async for message in _messages(call.service.store.records, job):
                await socket.send_text(calls.encoded(present(message)).decode())
        except Error as error:
            if error.code != Code.SERVICE_UNAVAILABLE:  # then the SDK goes on by polling
                await socket.send_json({"type": "error", "error": error.message})
        await socket.close()


async def _messages(records: Database, job: jobs.Job) -> AsyncIterator[Json]:
    """One comes even if nothing is new: after a silence the SDK polls, and then misses documents."""
    after = 0
    while True:
        data, after, has_more = await _documents(records, job, after, _MESSAGE_BYTES)
        state = await state_of(records, job)
        yield {"type": "catchup", "data": state | {"status": Status.RUNNING, "data": data}}
        if job.status != Status.RUNNING and not has_more:
            break
        await asyncio.sleep(0 if has_more else _WATCH_SECONDS)
        key = await keys.by_id(records, job.key_id)  # which may have expired meanwhile
        job = await jobs.find(records, key.id, job.id)
    yield {"type": _LAST_MESSAGES[job.status], "data": state, "error": state.get("error")}


@router.delete("/v2/crawl/{id}", response_model=replies.JobState)
@router.delete("/v2/batch/scrape/{id}", response_model=replies.JobState)
async def cancel_job(id: _Id, call: Keyed) -> Response:
    """Stop a job. What it has read stays available; a finished job stays as it is."""
    records, job = call.service.store.records, await _job(id, call)
    await jobs.end(records, id, None, Status.CANCELLED, "The job was cancelled.", job.expires)
    return _success(status=(await _job(id, call)).status)


@router.get("/v2/crawl/{id}/errors", response_model=replies.JobErrors)
@router.get("/v2/batch/scrape/{id}/errors", response_model=replies.JobErrors)
async def job_errors(id: _Id, call: Keyed) -> Response:
    """List a job's pages that failed or were skipped. This is free."""
    records, job = call.service.store.records, await _job(id, call)
    errors, blocked, skipped = [], [], []
    async for number, url, outcome, reason in jobs.problems(records, job.id):
        entry = {"id": str(number), "url": url, "error": worded([reason])}
        if outcome == Outcome.ROBOTS:
            blocked.append(url)
        elif outcome == Outcome.FAILED:
            errors.append(entry)
        else:
            skipped.append(entry)
    lists: Json = {"errors": errors, "robotsBlocked": blocked, "skipped": skipped}
    return await long_json_reply({"success": True}, **lists)
