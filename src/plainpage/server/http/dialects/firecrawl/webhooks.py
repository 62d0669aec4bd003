"""Tell a caller's server what a job has done: each event in order, and at least once."""

import asyncio
import hmac
import json
from collections import defaultdict
from contextlib import suppress

from plainpage.concurrency.tasks import Tasks
from plainpage.engine.result import Result
from plainpage.model.errors import Error
from plainpage.model.urls import parse_target
from plainpage.server.core import Service
from plainpage.server.http.calls import encoded, present
from plainpage.server.http.dialects.firecrawl.replies import document, state_of
from plainpage.server.http.fields import Json
from plainpage.server.store import jobs, keys
from plainpage.server.store.jobs import Webhook

# One event is mostly followed by others, so the store is then asked more often.
_BUSY_POLL_SECONDS, _IDLE_POLL_SECONDS = 0.03, 0.5
_RECEIVER_SECONDS = 10
_RETRY_SECONDS = (60, 300, 900)
_SENDERS_A_KEY = 8


async def deliver_webhooks(service: Service) -> None:
    """Each key has senders of its own, which hold nothing that a job or another key needs."""
    senders: defaultdict[int, Tasks] = defaultdict(Tasks)
    records, pause = service.store.records, _IDLE_POLL_SECONDS
    try:
        while True:
            with suppress(Error):  # the store is down, and will be asked again
                for key_id in await jobs.keys_with_events(records):
                    if len(senders[key_id]) < _SENDERS_A_KEY:
                        _ = senders[key_id].start(_send_for(service, key_id))
                        pause = _BUSY_POLL_SECONDS
            # While the store takes no writes, the same events stay due.
            await asyncio.sleep(_IDLE_POLL_SECONDS if records.health.problem else pause)
            pause = min(1.2 * pause, _IDLE_POLL_SECONDS)
    finally:
        await asyncio.gather(*(tasks.cancel() for tasks in senders.values()))


async def _send_for(service: Service, key_id: int) -> None:
    records, lease = service.store.records, _RECEIVER_SECONDS + service.settings.job_lease_seconds
    while cursor := await records.run(jobs.claim_webhook(key_id, lease)):
        cursor, pause = await _advance(service, key_id, cursor)
        await records.run(jobs.release_webhook(cursor, pause))
        if cursor.webhook is None:  # its headers and secret have just been removed
            await records.erase_deleted()


async def _advance(service: Service, key_id: int, cursor: Webhook) -> tuple[Webhook, float]:
    """Try the next event. Also returns the seconds to wait before the next try."""
    hook = json.loads(cursor.webhook or "")
    name, fields, past = await _next_event(service, key_id, cursor, "page" in hook["events"])
    if name not in hook["events"]:
        return past._replace(tries=0), 0
    if pause := await service.pages.hosts.turn(parse_target(hook["url"]).host):
        return cursor, pause
    event = {"success": name != "failed", "type": f"{hook['kind']}.{name}", "id": cursor.id}
    event["webhookId"] = f"{cursor.id}-{name}-{past.notified}"
    if await _post(service, key_id, hook, event | fields | {"metadata": hook["metadata"]}):
        return past._replace(tries=0), 0
    if cursor.tries < len(_RETRY_SECONDS):
        return cursor._replace(tries=cursor.tries + 1), _RETRY_SECONDS[cursor.tries]
    # The pages behind it have waited as long, so each gets one try until one gets through.
    tries = cursor.tries if past.notified < cursor.visits else 0
    return past._replace(tries=tries, undelivered=cursor.undelivered + 1), 0


async def _next_event(
    service: Service, key_id: int, cursor: Webhook, wants_pages: bool
) -> tuple[str | None, Json, Webhook]:
    """Its name and fields, and the cursor that is past it."""
    records = service.store.records
    if cursor.notified < 0:
        return "started", {"data": []}, cursor._replace(notified=0)
    if cursor.notified < cursor.visits:
        if wants_pages:
            async for number, packed in jobs.documents(records, cursor.id, cursor.notified, 1):
                page = document(Result.unpack(packed))
                return "page", {"data": [page]}, cursor._replace(notified=number)
        return None, {}, cursor._replace(notified=cursor.visits)
    state = await state_of(records, await jobs.find(records, key_id, cursor.id))
    is_completed = state["status"] == jobs.Status.COMPLETED
    error = None if is_completed else state.get("error", state["warning"])
    fields = present({"data": [], "warning": state["warning"], "error": error})
    return "completed" if is_completed else "failed", fields, cursor._replace(webhook=None)


async def _post(service: Service, key_id: int, hook: Json, event: Json) -> bool:
    body, headers = encoded(event), hook["headers"] | {"Content-Type": "application/json"}
    if hook["secret"]:
        signature = hmac.new(hook["secret"].encode(), body, "sha256").hexdigest()
        headers["X-Firecrawl-Signature"] = f"sha256={signature}"
    with suppress(Error):
        domains = (await keys.by_id(service.store.records, key_id)).domains
        post = service.pages.fetcher.post
        return 200 <= await post(hook["url"], body, headers, domains, _RECEIVER_SECONDS) < 300
    return False
