"""Add a caller's headers to the requests that a page in the browser makes to its own origin.

Playwright's routes carry added headers across redirects to anywhere. Chromium's own `Fetch`
domain pauses every hop, and what is added there holds for that hop alone.
"""

from contextlib import suppress
from typing import Any

from playwright.async_api import Error as BrowserError
from playwright.async_api import Page

from plainpage.model.headers import PrivateHeaders
from plainpage.web.header_fields import with_private


async def send_private_headers(page: Page, private: PrivateHeaders) -> None:
    session = await page.context.new_cdp_session(page)
    main = (await session.send("Page.getFrameTree"))["frameTree"]["frame"]["id"]
    foreign_frames: set[str] = set()

    async def resume(paused: dict[str, Any]) -> None:
        request, frame = paused["request"], paused["frameId"]
        is_to_origin = private.covers(request["url"])
        if paused["resourceType"] == "Document":
            if not is_to_origin:
                foreign_frames.add(frame)
            elif frame == main:
                foreign_frames.discard(main)
        changes = {}
        # Another origin's scripts must not act with the caller's credentials.
        is_own = private.covers(request["headers"].get("Origin", private.origin) + "/")
        if is_to_origin and is_own and foreign_frames.isdisjoint((main, frame)):
            headers = with_private(request["headers"], dict(private.pairs))
            changes["headers"] = [{"name": name, "value": value} for name, value in headers.items()]
        with suppress(BrowserError):  # the page has closed, or has dropped the request
            await session.send(
                "Fetch.continueRequest", {"requestId": paused["requestId"], **changes}
            )

    session.on("Fetch.requestPaused", resume)
    await session.send("Fetch.enable")
