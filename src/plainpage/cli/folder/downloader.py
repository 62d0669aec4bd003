"""Read a folder's pages, converting only those whose bytes have changed."""

import time
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from plainpage.cli.folder.inventory import Inventory, Reply
from plainpage.cli.saving import sha256
from plainpage.engine.conversion import Task
from plainpage.engine.downloaders import Convert, PlainDownloader
from plainpage.engine.result import Result
from plainpage.model.download import Download
from plainpage.model.request import BeforeRequest, Request
from plainpage.model.settings import Settings


class FolderDownloader(PlainDownloader):
    def __init__(self, settings: Settings, inventory: Inventory) -> None:
        super().__init__(settings)
        self._inventory = inventory

    async def read(
        self, request: Request, before_request: BeforeRequest | None, convert: Convert
    ) -> Result:
        now = datetime.now(UTC).replace(microsecond=0)
        # The key holds our version and the options. With others, the same bytes may read otherwise.
        known, key, stale = self._inventory.reply(request.url), request.result_key, None
        if known and known.converted_by == key and request.options.render != "always":
            final_url = known.result.final_url or request.url
            stale = Download(request.url, final_url, 200, None, b"", headers=known.validators)
        download = await self._fetcher.download(request, before_request, stale)
        body_hash = sha256(f"{download.final_url} {download.content_type} {sha256(download.body)}")
        validators = _validators(download, now)
        if known and stale and (download.is_unchanged or body_hash == known.body_hash):
            reply = known._replace(validators=validators, has_moved=download.has_moved)
        else:
            result = (await convert(Task(download, request), time.time())).result
            # What scripts build may change while the page that loads them does not.
            key = "" if download.rendered else key
            fetched_at = f"{now:%Y-%m-%dT%H:%M:%SZ}"
            reply = Reply(result, fetched_at, key, body_hash, validators, download.has_moved)
        if reply != known:
            self._inventory.save_reply(request.url, reply)
        return reply.result


def _validators(download: Download, asked_at: datetime) -> dict[str, str]:
    validators = {k: v for k, v in download.headers.items() if k in ("etag", "last-modified")}
    try:
        modified = parsedate_to_datetime(validators.get("last-modified", ""))
        # The date counts whole seconds, so it would miss another edit within the present one.
        is_settled = modified.replace(tzinfo=modified.tzinfo or UTC) < asked_at
    except (ValueError, OverflowError):
        is_settled = False
    if not is_settled:
        validators.pop("last-modified", None)
    return validators
