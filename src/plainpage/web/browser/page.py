"""Load one page in the browser, wait until it has settled, and take its HTML."""

from contextlib import suppress

from playwright.async_api import Error as BrowserError
from playwright.async_api import Page, Response
from playwright.async_api import Request as PageRequest

from plainpage.model import media
from plainpage.model.download import Download
from plainpage.model.errors import Code, Error
from plainpage.model.limits import too_large
from plainpage.model.request import Request
from plainpage.model.settings import Settings
from plainpage.model.urls import Target, parse_target
from plainpage.web import header_fields, refusals
from plainpage.web.browser.headers import send_private_headers
from plainpage.web.browser.proxy import BrowserProxy
from plainpage.web.browser.waiting import Watch, check_selector

_SHARE_FOR_SETTLING = 0.6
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
        self.pending: set[PageRequest] = set()
        self.last_navigation: PageRequest | None = None
        self.last_response: Response | None = None
        page.on("request", self._started)
        page.on("response", self._answered)
        page.on("requestfinished", lambda request: self.pending.discard(request))
        page.on("requestfailed", lambda request: self.pending.discard(request))
        page.on("popup", lambda popup: popup.close())

    def _is_main(self, request: PageRequest) -> bool:
        with suppress(BrowserError):  # a popup's first request has no frame yet
            return request.is_navigation_request() and request.frame is self.page.main_frame
        return False

    def _started(self, request: PageRequest) -> None:
        if request.resource_type in _CONTENT_REQUESTS:
            self.pending.add(request)
        if self._is_main(request):
            self.last_navigation = request

    def _answered(self, response: Response) -> None:
        if self._is_main(response.request):
            self.last_response = response


async def load(
    page: Page, target: Target, request: Request, proxy: BrowserProxy, settings: Settings
) -> Download | None:
    options, max_bytes = request.options, settings.max_bytes
    if request.headers:
        await send_private_headers(page, request.headers)
    if options.wait_for:
        await check_selector(page, options.wait_for)
    traffic, has_matched = _Traffic(page), True
    try:
        await page.goto(target.url, wait_until="commit", timeout=0)
        if _is_html(traffic):
            watch = Watch(page, lambda: bool(traffic.pending), proxy.overflowed)
            seconds = settings.render_timeout * _SHARE_FOR_SETTLING
            has_matched = await watch.until_ready(options, settings.render_max_wait, seconds)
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
        target.url,
        final.url,
        response.status,
        content_type,
        body,
        rendered=True,
        headers=kept,
        is_unmatched=not has_matched,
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
