"""Load one page in the browser, take the caller's steps on it, and give its HTML."""

import asyncio
import time
from base64 import b64encode
from dataclasses import replace
from importlib.resources import files
from urllib.parse import unquote_plus

from playwright.async_api import Error as BrowserError
from playwright.async_api import JSHandle, Locator, Page

from plainpage.model import media
from plainpage.model.actions import Action
from plainpage.model.download import UNMATCHED, Capture, Download
from plainpage.model.errors import Code, Error, too_large
from plainpage.model.options import STEP_OPTIONS, invalid
from plainpage.model.request import Request
from plainpage.model.settings import Settings
from plainpage.model.urls import Target, parse_target
from plainpage.web import responses
from plainpage.web.browser.proxy import BrowserProxy
from plainpage.web.browser.traffic import Watch, send_private_headers

_SHARE_FOR_SETTLING = 0.6
# How long a step's requests may hold up the next step, and how long the page must then be quiet.
_REACTING_SECONDS, _PAUSE_SECONDS = 5, 0.2
_STILL_STEPS = 9  # at the end of a page, which is about 1.5 seconds
# Scrolling stops with this share of a limit on bytes left, so that the page can still be read.
_SPARE_SHARE = 0.25
_HOSTS_NAMED = 10
_UTF8_HTML = f"{media.HTML}; charset=utf-8"
_SCROLLING = (files(__package__) / "scrolling.js").read_text("utf-8")
_IS_SELECTOR = "css => { try { document.querySelector(css); return true } catch { return false } }"
_LOAD_IMAGES = "() => { for (const image of document.images) image.loading = 'eager' }"
# Open shadow roots become templates, and what style sheets hide is marked, since the extractor
# sees neither. Past `most` characters nothing is sent back.
_SERIALISE = """([most, scrolling]) => {
    scrolling?.restore();
    const roots = [], hidden = new Map();
    const visit = root => {
        for (const element of root.querySelectorAll("*")) {
            if (element.shadowRoot) { roots.push(element.shadowRoot); visit(element.shadowRoot); }
            if (element.type == "password") element.removeAttribute("value");
            if (element.style && getComputedStyle(element).display == "none"
                    && !element.closest("head")) hidden.set(element, element.style.display);
        }
    };
    visit(document);
    for (const element of hidden.keys()) element.style.display = "none";
    const page = document.documentElement ?? document.createElement("html");
    const html = page.cloneNode().outerHTML.replace(/<\\/html>$/, "") + page.getHTML({shadowRoots: roots});
    for (const [element, display] of hidden) element.style.display = display;
    return html.length > most ? null : "<!doctype html>" + html;
}"""
_MAX_CLICKS = 100
# A link or a form that would open a window leads on in this one, which is the one that is read.
_STAY = "() => document.querySelectorAll('[target=_blank i]').forEach(e => e.target = '_self')"
_FOCUSED = """() => {
    let field = document.activeElement;
    while (field?.shadowRoot?.activeElement) field = field.shadowRoot.activeElement;
    return field?.matches(":read-write, select, iframe") ? field.type ?? "text" : null;
}"""
_SCROLL = """(box, way) => {
    const scrolls = box => box.scrollHeight > box.clientHeight + 1;
    if (box == document.documentElement && !scrolls(box = document.scrollingElement))
        box = [...document.querySelectorAll("*")].filter(scrolls)
            .sort((a, b) => b.clientWidth * b.clientHeight - a.clientWidth * a.clientHeight)[0];
    box?.scrollBy({top: way * Math.min(box.clientHeight, innerHeight), behavior: "instant"});
}"""
_OBSTACLES = {
    "click": "Its element is disabled, moving, or covered by another.",
    "write": "Its element does not take this text.",
}


def _number(answer: object) -> int:
    """A page can make our scripts answer anything."""
    return answer if isinstance(answer, int) else 0


class Tab:
    def __init__(self, page: Page, proxy: BrowserProxy, settings: Settings, request: Request):
        self._page, self._settings, self._request = page, settings, request
        self._watch = Watch(page, proxy)
        self._warnings: dict[str, str] = {}
        self._captures: list[Capture] = []
        self._passwords: set[str] = set()
        self._scrolling: JSHandle | None = None
        self._settling = settings.render_timeout * _SHARE_FOR_SETTLING
        """The most seconds to wait before the page is next read. 0 if it has settled."""
        self._is_patient = True
        self._has_acted = self._has_download = self._has_popup = False
        page.on("popup", self._close_popup)
        page.on("download", lambda _: setattr(self, "_has_download", True))

    @property
    def seconds(self) -> float:
        """The most for the page and all of its steps."""
        options, settings = self._request.options, self._settings
        seconds = settings.render_timeout * (1 + bool(options.actions) + bool(options.screenshot))
        seconds += settings.render_max_wait if options.wait_for else options.wait or 0
        seconds += settings.render_action_timeout if options.actions else 0
        return seconds + options.scroll * settings.render_max_scroll

    def explain(self, target: Target, failure: Exception) -> Exception:
        """For a failure that is the page's own."""
        if isinstance(failure, TimeoutError):
            message = f"Timed out: {target.host} did not render in {self.seconds:g} seconds."
            return Error(Code.UPSTREAM_ERROR, message)
        if not isinstance(failure, BrowserError):
            return failure
        cause = failure.message.partition("\n")[0].rstrip(". ")
        if self._request.options.interacts:  # the rest may quote what was typed
            cause = f"{cause.partition(':')[0]} failed"
        return Error(Code.UPSTREAM_ERROR, f"The browser could not render the page: {cause}.")

    async def load(self, target: Target) -> Download | None:
        """None if the URL is not a web page."""
        steps, private = self._request.options.steps, self._request.headers
        if private:
            await send_private_headers(self._page, private)
        for name, step in steps.items():  # our own parser knows selectors that Chromium does not
            if step.selector and not await self._page.evaluate(_IS_SELECTOR, step.selector):
                raise invalid(name, "has a selector that the browser does not know")
        try:
            await self._page.goto(target.url, wait_until="commit", timeout=0)
            if not self._watch.is_file:
                began = time.monotonic()
                await self._watch.until_parsed(self._settling)
                self._settling -= time.monotonic() - began
                await self._take_steps(steps)
                await self._settle()
        except BrowserError:
            self._check()
            if not self._watch.is_file:
                raise
        self._check()
        if self._watch.is_file or not (response := self._watch.response):
            return None
        url, body = self._url, await self._html()
        failures = self._watch.proxy.failures
        refused = {parse_target(at).host for at in failures if failures[at].code == Code.FORBIDDEN}
        if hosts := ", ".join(sorted(refused)[:_HOSTS_NAMED]):
            problem = f"the browser loaded nothing from {hosts}, which this key may not read"
            self._warnings["HOSTS_REFUSED"] = f"The page may be incomplete: {problem}."
        download = Download(target.url, url, response.status, _UTF8_HTML, body, rendered=True)
        kept, captures = responses.kept(response.headers.items()), tuple(self._captures)
        return replace(download, headers=kept, warnings=self._warnings, captures=captures)

    async def _take_steps(self, steps: dict[str, Action]) -> None:
        left, ahead = self._settings.render_action_timeout, list(steps.values())
        for name in steps:
            if self._watch.is_file:
                return
            began, is_action = time.monotonic(), name not in STEP_OPTIONS
            try:
                async with asyncio.timeout(left if is_action else None):
                    await self._take(name, ahead.pop(0), ahead)
            except TimeoutError:
                limit = f"{self._settings.render_action_timeout:g} seconds"
                message = f"{name} failed. Timed out: the actions took over {limit} in all."
                hint = "PLAINPAGE_RENDER_ACTION_TIMEOUT raises the limit."
                raise Error(Code.UPSTREAM_ERROR, message, hint=hint) from None
            except Error as error:
                if is_action:
                    error.message = f"{name} failed. {error.message}"
                raise
            left -= is_action * (time.monotonic() - began)

    async def _take(self, name: str, step: Action, ahead: list[Action]) -> None:
        match step.type:
            case "wait":
                await self._wait(name, step, is_needed=any(later.interacts for later in ahead))
            case "scroll_through":
                await self._scroll_through(goes_back=bool(ahead))
            case "screenshot":
                self._captures.append({"step": name, "url": await self._screenshot(step)})
            case "scrape":
                await self._settle()
                html = (await self._html()).decode()
                self._captures.append({"step": name, "url": self._url, "html": html})
            case _:
                await self._interact(name, step)

    async def _wait(self, name: str, step: Action, is_needed: bool) -> None:
        """For the selector and the time at once."""
        until, most = time.monotonic() + step.seconds, self._settings.render_max_wait
        self._is_patient = not step.selector
        self._settling = self._settling or _REACTING_SECONDS
        if step.selector and not await self._watch.until_matched(step.selector, most):
            self._check()
            if is_needed:
                raise Error(Code.NO_MATCH, f"Nothing matched its selector in {most:g} seconds.")
            self._warnings[UNMATCHED] = (
                f"Nothing matched {name} within the time allowed, so the page was read as it stood. "
                "It is not cached."
            )
        await asyncio.sleep(until - time.monotonic())

    async def _interact(self, name: str, step: Action) -> None:
        if not self._has_acted:  # a click is lost on a page whose scripts have not started
            await self._watch.until_settled(min(self._settling, _REACTING_SECONDS))
            self._check()
        self._watch.pending.clear()
        self._has_acted |= step.interacts
        self._has_popup, self._is_patient = False, True
        if await _act(self._page, step, self._settings.render_max_wait):
            self._passwords.add(step.text or "")
        await self._watch.until_settled(_REACTING_SECONDS, _PAUSE_SECONDS)
        self._check()
        self._settling = self._settings.render_timeout * _SHARE_FOR_SETTLING
        if self._has_popup:
            unread = f"A script opened a window after {name}, and it was not read."
            self._warnings["WINDOW_CLOSED"] = unread

    async def _close_popup(self, popup: Page) -> None:
        self._has_popup = True
        await popup.close()

    async def _scroll_through(self, goes_back: bool) -> None:
        await self._settle()
        self._scrolling = scrolling = await self._page.evaluate_handle(_SCROLLING)
        give_up_at, still = time.monotonic() + self._settings.render_max_scroll, 0
        while still < _STILL_STEPS:
            self._watch.pending.clear()
            size = _number(await scrolling.evaluate("scrolling => scrolling.step()"))
            still, left = 0 if size else still + 1, give_up_at - time.monotonic()
            async for _ in self._watch.ticks(min(left, _REACTING_SECONDS)):
                if not self._watch.pending:
                    break
            room = min(1 - size / self._settings.max_bytes, self._watch.proxy.share_left)
            if left <= 0 or room < _SPARE_SHARE:
                limit = "time" if left <= 0 else "size"
                stopped = f"Scrolling stopped at its limit of {limit}, so the page may have more."
                self._warnings["SCROLL_STOPPED"] = stopped
                break
        await scrolling.evaluate("(scrolling, goesBack) => scrolling.finish(goesBack)", goes_back)
        self._settling = goes_back * _REACTING_SECONDS

    async def _screenshot(self, step: Action) -> str:
        """As a data URL. The image of a whole page is halved until it fits."""
        page = self._page
        if step.width and step.height:
            await page.set_viewport_size({"width": step.width, "height": step.height})
        if step.max_height:
            await page.evaluate(_LOAD_IMAGES)
        self._settling = self._settling or _REACTING_SECONDS
        await self._settle()
        assert page.viewport_size
        width, window = page.viewport_size["width"], page.viewport_size["height"]
        whole = max(window, _number(await page.evaluate("document.scrollingElement?.scrollHeight")))
        height = min(whole, max(window, step.max_height))
        while True:
            image = await page.screenshot(
                type="jpeg" if step.quality else "png",
                quality=step.quality,
                full_page=bool(step.max_height),
                clip={"x": 0, "y": 0, "width": width, "height": height},
                timeout=0,
            )
            if len(image) * 4 / 3 <= self._room:
                break
            if height <= window:
                raise too_large("What was captured of the page", self._settings.max_bytes)
            height = max(window, height // 2)
        if step.max_height and height < whole:
            cut = f"The screenshot has the first {height:,} of {whole:,} pixels."
            self._warnings["SCREENSHOT_CUT"] = cut
        return f"data:image/{'jpeg' if step.quality else 'png'};base64,{b64encode(image).decode()}"

    async def _settle(self) -> None:
        await self._watch.until_settled(self._settling, is_patient=self._is_patient)
        self._settling = 0

    def _check(self) -> None:
        try:
            self._watch.check()
        except Error as error:
            if not self._has_acted:
                raise
            # Whoever would take this for a passing failure, and try again, would act twice.
            code = Code.UPSTREAM_ERROR if error.code == Code.RATE_LIMITED else error.code
            raise Error(code, error.message, hint=error.hint) from None
        if self._has_acted and (self._watch.is_file or self._has_download):
            message = "It led to a file, which the browser does not read. Fetch the file's URL."
            raise Error(Code.CONTENT_TYPE_NOT_ALLOWED, message)

    @property
    def _url(self) -> str:
        """Without a password that a form has put in its query."""
        address, _, query = (url := parse_target(self._page.url).url).partition("?")
        parts = query.split("&")
        kept = [p for p in parts if unquote_plus(p.partition("=")[2]) not in self._passwords]
        return url if kept == parts else f"{address}?{'&'.join(kept)}".removesuffix("?")

    @property
    def _room(self) -> int:
        """One limit holds for all that is captured of a page."""
        taken = sum(len(value) for capture in self._captures for value in capture.values())
        return self._settings.max_bytes - taken

    async def _html(self) -> bytes:
        most = self._settings.max_bytes
        html = await self._page.evaluate(_SERIALISE, [most, self._scrolling])
        body = html.encode(errors="replace") if isinstance(html, str) else None
        if body is None or len(body) > most or self._room < 0:
            raise too_large("The rendered page", most)
        return body


async def _act(page: Page, step: Action, seconds: float) -> bool:
    """Waits that long for the step's element. True if it wrote into a field for a password."""
    page.set_default_timeout(max(seconds, 1) * 1000)
    matches = page.locator(f"css={step.selector or 'html'}")
    shown = matches.filter(visible=True) if step.selector else matches
    try:
        await shown.first.wait_for(state="attached")
        await page.evaluate(_STAY)
        if step.type == "write":
            return await _write(page, shown.first if step.selector else None, step.text or "")
        if step.type == "press":
            await page.keyboard.press(step.key)
        elif step.type == "scroll":
            await shown.first.evaluate(_SCROLL, -1 if step.direction == "up" else 1)
        elif step.all:
            for element in (await shown.element_handles())[:_MAX_CLICKS]:
                if await element.is_visible():  # an earlier click may have taken it away
                    await element.click(no_wait_after=True)
        else:
            await shown.first.click(no_wait_after=True)
        return False
    except BrowserError:
        pass  # its message would quote what was typed
    if await shown.count():
        raise Error(Code.NO_MATCH, _OBSTACLES.get(step.type, "The page changed meanwhile."))
    found = "Only hidden elements" if await matches.count() else "Nothing"
    raise Error(Code.NO_MATCH, f"{found} matched its selector in {seconds:g} seconds.")


async def _write(page: Page, field: Locator | None, text: str) -> bool:
    if field is None:
        if not (kind := await page.evaluate(_FOCUSED)):
            raise Error(Code.NO_MATCH, "No field has the focus: click one first.")
        await page.keyboard.type(text)
    elif (kind := await field.evaluate("field => field.type")) == "select-one":
        await field.select_option(text)
    else:
        await field.fill(text)
    return bool(kind == "password")
