"""Screenshots that the server keeps for a while, behind links that need no key."""

import re
import secrets
import time
from base64 import b64decode
from dataclasses import replace

from plainpage.engine.result import Result
from plainpage.model.errors import Code, Error, Notice
from plainpage.model.request import Request
from plainpage.model.settings import Settings
from plainpage.server.store import keys
from plainpage.server.store.cache import Cache
from plainpage.server.store.database import Database

_FILE_NAME = re.compile(r"(\d{1,18})-[0-9a-f]{48}\.(png|jpeg)", re.A)
_NO_ROOM = Notice(
    "SCREENSHOT_INLINE", "There is no room to keep a screenshot, so it is given as a data URL."
)


async def with_links(result: Result, request: Request, cache: Cache, settings: Settings) -> Result:
    """An image that may not or cannot be kept stays in the result."""
    if not (request.server_url and request.may_store):
        return result
    # A job's pages may be collected long after they were read.
    seconds = settings.job_seconds if request.is_background else settings.screenshot_seconds
    captures, expires = list(result.captures), time.time() + seconds
    for number, capture in enumerate(captures):
        if "html" not in capture:
            kind, _, data = capture["url"].removeprefix("data:image/").partition(";base64,")
            name = f"{request.owner}-{secrets.token_hex(24)}.{kind}"
            entry, most = _entry(str(request.owner), name), settings.screenshot_max_bytes
            if await cache.pin(entry, b64decode(data), expires, most):
                captures[number] = {**capture, "url": f"{request.server_url}/screenshots/{name}"}
            elif _NO_ROOM not in result.warnings:
                result = result.warning(_NO_ROOM)
    return replace(result, captures=captures)


async def find(cache: Cache, records: Database, name: str) -> tuple[bytes, str]:
    """The image of a link's file name, and its media type."""
    parts = _FILE_NAME.fullmatch(name)
    entry = parts and await cache.get(_entry(parts[1], name))
    if parts and entry and entry.expires > time.time():
        owner = int(parts[1])
        if owner == keys.KEYLESS_ID or not (await keys.find(records, owner)).revoked:
            return entry.value, f"image/{parts[2]}"
    raise Error(Code.NOT_FOUND, "There is no such screenshot. Its link may have expired.")


def _entry(owner: str, name: str) -> str:
    """A key's screenshots are counted apart from its cursors."""
    return f"screenshots-{owner} {name}"
