"""Tell a caller's server what a job has done: each event in order, and at least once."""

import asyncio
import hmac
import json
from collections import Counter
from contextlib import suppress
from typing import Any

from plainpage.concurrency.tasks import Tasks
from plainpage.engine.result import Result
from plainpage.model.errors import Error
from plainpage.model.urls import parse_target
from plainpage.server.core import Service
from plainpage.server.http.calls import encoded, present
from plainpage.server.http.dialects.firecrawl.replies import document, state_of
from plainpage.server.store import jobs, keys, webhooks
from plainpage.server.store.jobs import Status
from plainpage.server.store.webhooks import Cursor

_POLL_SECONDS = 0.5
_RECEIVER_SECONDS = 10
_RETRY_SECONDS = (60, 300, 900)
_SENDERS_A_KEY = 8


class Webhooks:
    """Each key has senders of its own, which hold nothing that a job or another key needs."""

    def __init__(self, service: Service) -> None:
        self._service, self._records = service, service.store.records
        self._senders: Counter[int] = Counter()

    async def run(self) -> None:
        tasks = Tasks()
        try:
            while True:
                with suppress(Error):  # the store is down, and will be asked again
                    for key_id in await webhooks.waiting_keys(self._records):
                        if self._senders[key_id] < _SENDERS_A_KEY:
                            _ = tasks.start(self._send_for(key_id))
                await asyncio.sleep(_POLL_SECONDS)
        finally:
            await tasks.cancel()

    async def _send_for(self, key_id: int) -> None:
        lease = _RECEIVER_SECONDS + self._service.settings.job_lease_seconds
        self._senders[key_id] += 1
        try:
            while cursor := await self._records.run(webhooks.claim(key_id, lease)):
                cursor, pause = await self._advance(key_id, cursor)
                await self._records.run(webhooks.release(cursor, pause))
                if cursor.webhook is None:  # its headers and secret have just been removed
                    await self._records.erase_deleted()
        finally:
            self._senders[key_id] -= 1

    async def _advance(self, key_id: int, cursor: Cursor) -> tuple[Cursor, float]:
        """Try the next event. Also returns the seconds to wait before the next try."""
        hook = json.loads(cursor.webhook or "")
        name, fields, past = await self._next_event(key_id, cursor, "page" in hook["events"])
        if name not in hook["events"]:
            return past._replace(tries=0), 0
        if pause := await self._service.pages.hosts.turn(parse_target(hook["url"]).host):
            return cursor, pause
        event = {"success": name != "failed", "type": f"{hook['kind']}.{name}", "id": cursor.id}
        event["webhookId"] = f"{cursor.id}-{name}-{past.notified}"
        if await self._post(key_id, hook, event | fields | {"metadata": hook["metadata"]}):
            return past._replace(tries=0), 0
        if cursor.tries < len(_RETRY_SECONDS):
            return cursor._replace(tries=cursor.tries + 1), _RETRY_SECONDS[cursor.tries]
        # The pages behind it have waited as long, so each gets one try until one gets through.
        tries = cursor.tries if past.notified < cursor.visits else 0
        return past._replace(tries=tries, undelivered=cursor.undelivered + 1), 0

    async def _next_event(
        self, key_id: int, cursor: Cursor, wants_pages: bool
    ) -> tuple[str | None, dict[str, Any], Cursor]:
        """Its name and fields, and the cursor that is past it."""
        if cursor.notified < 0:
            return "started", {"data": []}, cursor._replace(notified=0)
        if cursor.notified < cursor.visits:
            if wants_pages:
                async for number, packed in jobs.documents(
                    self._records, cursor.id, cursor.notified, 1
                ):
                    page = document(Result.unpack(packed))
                    return "page", {"data": [page]}, cursor._replace(notified=number)
            return None, {}, cursor._replace(notified=cursor.visits)
        state = await state_of(self._records, await jobs.find(self._records, key_id, cursor.id))
        is_completed = state["status"] == Status.COMPLETED
        error = None if is_completed else state.get("error", state["warning"])
        fields = present({"data": [], "warning": state["warning"], "error": error})
        return "completed" if is_completed else "failed", fields, cursor._replace(webhook=None)

    async def _post(self, key_id: int, hook: dict[str, Any], event: dict[str, Any]) -> bool:
        body = encoded(event)
        headers = hook["headers"] | {"Content-Type": "application/json"}
        if hook["secret"]:
            signature = hmac.new(hook["secret"].encode(), body, "sha256").hexdigest()
            headers["X-Firecrawl-Signature"] = f"sha256={signature}"
        with suppress(Error):
            domains = (await keys.by_id(self._records, key_id)).domains
            post = self._service.pages.fetcher.post
            return 200 <= await post(hook["url"], body, headers, domains, _RECEIVER_SECONDS) < 300
        return False
