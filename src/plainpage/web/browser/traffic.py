"""A page's requests: which get the caller's headers, how they fare, and when all has arrived."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

from playwright.async_api import Error as BrowserError
from playwright.async_api import Page, Request, Response

from plainpage.model import media
from plainpage.model.errors import Code, Error
from plainpage.model.request import PrivateHeaders
from plainpage.model.urls import parse_target
from plainpage.web import responses
from plainpage.web.browser.proxy import BrowserProxy

_POLL_SECONDS = 0.1
_QUIET_SECONDS = 0.5
_QUIET_SECONDS_WHILE_UNFINISHED = 2.5
# A navigation fails one look at the page. A crash fails them all.
_MAX_FAILED_LOOKS = 10
_CONTENT_REQUESTS = ("document", "script", "xhr", "fetch")
# The length of the text, and whether more seems to be on its way. A wrong guess only costs time.
_LOOK = """() => {
    const text = document.body ? document.body.innerText : "";
    const signs = `[aria-busy=true], [role=progressbar], [class*=spinner i], [class*=skeleton i],
        [class*=shimmer i], [class*=loading i], [class*=loader i], table:not(:has(td))`;
    const isShown = sign => sign.checkVisibility() && !sign.matches("img, html, body");
    const isUnfinished = text.length <= 200
        || /^(.{0,60}(\\.\\.\\.|…)|loading)\\s?$/im.test(text)
        || [...document.querySelectorAll(signs)].some(isShown);
    return {length: text.length, isUnfinished, isParsed: document.readyState != "loading"};
}"""


class Watch:
    def __init__(self, page: Page, proxy: BrowserProxy) -> None:
        self.page, self.proxy = page, proxy
        self.pending: set[Request] = set()
        """A step clears it, so as to wait only for what that step has caused."""
        self.response: Response | None = None
        """To the latest navigation that has one."""
        self._navigation: Request | None = None
        self._failed_looks = 0
        page.on("request", self._started)
        page.on("response", self._answered)
        page.on("requestfinished", lambda request: self.pending.discard(request))
        page.on("requestfailed", lambda request: self.pending.discard(request))

    def _started(self, request: Request) -> None:
        if request.resource_type in _CONTENT_REQUESTS:
            self.pending.add(request)
        with suppress(BrowserError):  # a popup's first request has no frame yet
            if request.is_navigation_request() and request.frame is self.page.main_frame:
                self._navigation = request

    def _answered(self, response: Response) -> None:
        if response.request is self._navigation:
            self.response = response

    @property
    def is_file(self) -> bool:
        """The site answered with something other than a web page."""
        stated = self.response.headers.get("content-type", "") if self.response else ""
        declared = responses.content_type([stated])
        return bool(declared) and "html" not in media.essence(declared)

    def check(self) -> None:
        """Raise what a plain fetch would have, if the page itself did not arrive."""
        self.proxy.check_size()
        if self._navigation is None:
            return
        last = parse_target(self._navigation.url)
        if last.authority in self.proxy.failures:
            raise self.proxy.failures[last.authority]
        if self.response and self.response.request is self._navigation:
            responses.check_status(last.host, self.response.status, self.response.headers)
        elif (failure := self._navigation.failure) and failure != "net::ERR_ABORTED":
            raise Error(Code.UPSTREAM_ERROR, f"The browser could not load {last.host}: {failure}.")

    async def ticks(self, seconds: float) -> AsyncIterator[float]:
        """The time, every so often, for so long."""
        give_up_at = time.monotonic() + seconds
        while time.monotonic() < give_up_at and self.proxy.share_left >= 0:
            yield time.monotonic()
            await asyncio.sleep(_POLL_SECONDS)

    async def until_parsed(self, seconds: float) -> None:
        async for _ in self.ticks(seconds):
            if (await self._look()).get("isParsed"):
                return

    async def until_matched(self, selector: str, seconds: float) -> bool:
        async for _ in self.ticks(seconds or _POLL_SECONDS):
            with suppress(BrowserError):  # the page is navigating
                if await self.page.locator(f"css={selector}").count():
                    return True
        return False

    async def until_settled(
        self, seconds: float, quiet: float = _QUIET_SECONDS, *, is_patient: bool = False
    ) -> None:
        """Until the text stops changing and no request is open. Some pages poll for ever."""
        length, changed_at = None, 0.0
        async for now in self.ticks(seconds):
            seen = await self._look()
            if not seen or seen.get("length") != length or self.pending:
                length, changed_at = seen.get("length"), time.monotonic()
            is_unfinished = is_patient and seen.get("isUnfinished")
            if now - changed_at > (_QUIET_SECONDS_WHILE_UNFINISHED if is_unfinished else quiet):
                return

    async def _look(self) -> dict[str, Any]:
        """Empty while the page is navigating."""
        try:
            seen = await self.page.evaluate(_LOOK)
        except BrowserError:
            self._failed_looks += 1
            if self.page.is_closed() or self._failed_looks > _MAX_FAILED_LOOKS:
                raise
            return {}
        self._failed_looks = 0
        return seen if isinstance(seen, dict) else {}


async def send_private_headers(page: Page, private: PrivateHeaders) -> None:
    """Add them to the requests that a page makes to its own origin.

    Playwright's routes carry added headers across redirects to anywhere. Chromium's own `Fetch`
    domain pauses every hop, and what is added there holds for that hop alone.
    """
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
        resumed = {"requestId": paused["requestId"]}
        # Another origin's scripts must not act with the caller's credentials.
        is_own = private.covers(request["headers"].get("Origin", private.origin) + "/")
        if is_to_origin and is_own and foreign_frames.isdisjoint((main, frame)):
            headers = responses.with_private(request["headers"], dict(private.pairs))
            resumed["headers"] = [{"name": name, "value": value} for name, value in headers.items()]
        with suppress(BrowserError):  # the page has closed, or has dropped the request
            await session.send("Fetch.continueRequest", resumed)

    session.on("Fetch.requestPaused", resume)
    await session.send("Fetch.enable")
