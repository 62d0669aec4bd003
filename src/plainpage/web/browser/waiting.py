"""When a page in the browser is ready to be read."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Any

from playwright.async_api import Error as BrowserError
from playwright.async_api import Page

from plainpage.model.options import Options, invalid

_POLL_SECONDS = 0.1
_QUIET_SECONDS = 0.5
_QUIET_SECONDS_WHILE_UNFINISHED = 2.5
# A navigation fails one look at the page. A crash fails them all.
_MAX_FAILED_LOOKS = 10
_IS_SELECTOR = "css => { try { document.querySelector(css); return true } catch { return false } }"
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


async def check_selector(blank: Page, selector: str) -> None:
    """Our own parser knows some selectors that Chromium does not."""
    if not await blank.evaluate(_IS_SELECTOR, selector):
        raise invalid("wait_for", "is not a selector that the browser knows")


def most_seconds(options: Options, max_wait: float) -> float:
    """The longest that a caller's waiting can take."""
    return max_wait if options.wait_for else options.wait or 0


class Watch:
    def __init__(self, page: Page, is_loading: Callable[[], bool], is_over: asyncio.Event) -> None:
        self._page = page
        self._is_loading = is_loading
        self._is_over = is_over
        self._failed_looks = 0

    async def until_ready(self, options: Options, max_wait: float, seconds: float) -> bool:
        """Takes at most `seconds` beyond the caller's wait. False if `wait_for` never matched."""
        give_up_at = time.monotonic() + seconds
        has_matched = not options.wait_for
        if options.waits:
            while await self._may_go_on(give_up_at) and not (await self._look()).get("isParsed"):
                pass
            start = time.monotonic()
            while not has_matched and await self._may_go_on(start + max_wait):
                has_matched = await self._matches(options.wait_for)
            await asyncio.sleep(start + (options.wait or 0) - time.monotonic())
            give_up_at += time.monotonic() - start
        await self._settle(give_up_at, is_patient=not options.wait_for)
        return has_matched or await self._matches(options.wait_for)

    async def _settle(self, give_up_at: float, is_patient: bool) -> None:
        """Until the text stops changing and no request is open. Some pages poll for ever."""
        length, changed_at = None, time.monotonic()
        while await self._may_go_on(give_up_at):
            seen = await self._look()
            if not seen or seen.get("length") != length or self._is_loading():
                length, changed_at = seen.get("length"), time.monotonic()
            is_unfinished = is_patient and seen.get("isUnfinished")
            quiet = _QUIET_SECONDS_WHILE_UNFINISHED if is_unfinished else _QUIET_SECONDS
            if time.monotonic() - changed_at > quiet:
                return

    async def _may_go_on(self, give_up_at: float) -> bool:
        await asyncio.sleep(_POLL_SECONDS)
        return time.monotonic() < give_up_at and not self._is_over.is_set()

    async def _look(self) -> dict[str, Any]:
        seen = await self._ask(self._page.evaluate(_LOOK))
        return seen if isinstance(seen, dict) else {}

    async def _matches(self, selector: str | None) -> bool:
        return bool(await self._ask(self._page.locator(f"css={selector}").count()))

    async def _ask(self, question: Awaitable[object]) -> object:
        """None while the page is navigating."""
        try:
            answer = await question
        except BrowserError:
            self._failed_looks += 1
            if self._page.is_closed() or self._failed_looks > _MAX_FAILED_LOOKS:
                raise
            return None
        self._failed_looks = 0
        return answer
