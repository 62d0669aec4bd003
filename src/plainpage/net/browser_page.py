"""Load one page in the browser, wait until it has settled, and take its HTML."""

import asyncio
import time
from contextlib import suppress

from playwright.async_api import Error as BrowserError
from playwright.async_api import Page, Request, Response

from plainpage import media
from plainpage.errors import Code, Error
from plainpage.limits import too_large
from plainpage.net import header_fields, refusals
from plainpage.net.browser_proxy import BrowserProxy
from plainpage.page import Download
from plainpage.settings import Settings
from plainpage.urls import Target, parse_target

_POLL_SECONDS = 0.1
_QUIET_SECONDS = 0.5
_QUIET_SECONDS_WHILE_BARE = 2.5
_BARE_CHARS = 200
_CONTENT_REQUESTS = ("document", "script", "xhr", "fetch")
# Open shadow roots become templates, and what style sheets hide is marked, since the extractor
# sees neither. Past `most` characters nothing is sent back.
_SERIALISE = """most => {
    const roots = [];
    const visit = root => {
        for (const element of root.querySelectorAll("*")) {
            if (element.shadowRoot) { roots.push(element.shadowRoot); visit(element.shadowRoot); }
            if (element.style && getComputedStyle(element).display == "none"
                    && !element.closest("head")) hidden.push(element);
        }
    };
    const hidden = [];
    visit(document);
    for (const element of hidden) element.style.display = "none";
    const page = document.documentElement;
    const html = page.cloneNode().outerHTML.replace(/<\\/html>$/, "") + page.getHTML({shadowRoots: roots});
    return html.length > most ? null : "<!doctype html>" + html;
}"""


class _Traffic:
    def __init__(self, page: Page) -> None:
        self.page = page
        self.pending: set[Request] = set()
        self.last_navigation: Request | None = None
        self.last_response: Response | None = None
        page.on("request", self._started)
        page.on("response", self._answered)
        page.on("requestfinished", lambda request: self.pending.discard(request))
        page.on("requestfailed", lambda request: self.pending.discard(request))
        page.on("popup", lambda popup: popup.close())

    def _is_main(self, request: Request) -> bool:
        with suppress(BrowserError):  # a popup's first request has no frame yet
            return request.is_navigation_request() and request.frame is self.page.main_frame
        return False

    def _started(self, request: Request) -> None:
        if request.resource_type in _CONTENT_REQUESTS:
            self.pending.add(request)
        if self._is_main(request):
            self.last_navigation = request

    def _answered(self, response: Response) -> None:
        if self._is_main(response.request):
            self.last_response = response


async def load(
    page: Page, target: Target, proxy: BrowserProxy, settings: Settings, max_bytes: int
) -> Download | None:
    traffic = _Traffic(page)
    try:
        await page.goto(target.url, wait_until="commit", timeout=0)
        if _is_html(traffic):
            await _settle(traffic, proxy, time.monotonic() + settings.render_timeout * 0.6)
    except BrowserError:
        _explain(traffic, proxy, settings)
        if traffic.last_response is None or _is_html(traffic):
            raise
    _explain(traffic, proxy, settings)
    response = traffic.last_response
    if response is None or not _is_html(traffic):
        return None
    final = parse_target(page.url)
    html = await page.evaluate(_SERIALISE, max_bytes)
    body = html.encode(errors="replace") if isinstance(html, str) else None
    if body is None or len(body) > max_bytes:
        raise too_large("The rendered page", max_bytes)
    content_type = f"{media.HTML}; charset=utf-8"
    kept = header_fields.kept(response.headers.items())
    return Download(
        target.url, final.url, response.status, content_type, body, rendered=True, headers=kept
    )


def _is_html(traffic: _Traffic) -> bool:
    if traffic.last_response is None:
        return False
    declared = header_fields.content_type([traffic.last_response.headers.get("content-type", "")])
    return not declared or "html" in media.essence(declared)


def _explain(traffic: _Traffic, proxy: BrowserProxy, settings: Settings) -> None:
    """Raise what a plain fetch would have, if the page itself did not arrive."""
    if proxy.overflowed.is_set():
        message = f"The page loaded more than {settings.render_max_bytes:,} bytes in the browser."
        raise Error(Code.RESPONSE_TOO_LARGE, message, hint="PLAINPAGE_RENDER_MAX_BYTES raises it.")
    if traffic.last_navigation:
        last = parse_target(traffic.last_navigation.url)
        if last.authority in proxy.failures:
            raise proxy.failures[last.authority]
        if (response := traffic.last_response) and response.request is traffic.last_navigation:
            refusals.check_status(last.host, response.status, response.headers)


async def _settle(traffic: _Traffic, proxy: BrowserProxy, give_up_at: float) -> None:
    """Until the text stops changing and no request is open. Some pages poll for ever."""
    length, changed_at = -1, time.monotonic()
    while time.monotonic() < give_up_at and not proxy.overflowed.is_set():
        await asyncio.sleep(_POLL_SECONDS)
        try:
            now = await traffic.page.evaluate("document.body ? document.body.innerText.length : 0")
        except BrowserError:
            if traffic.page.is_closed():
                raise
            now = -1  # it is navigating
        if now != length or traffic.pending or type(now) is not int:
            length, changed_at = now, time.monotonic()
        elif time.monotonic() - changed_at > (
            _QUIET_SECONDS if now > _BARE_CHARS else _QUIET_SECONDS_WHILE_BARE
        ):
            return
