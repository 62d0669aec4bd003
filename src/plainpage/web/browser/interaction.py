"""Click, write, press and scroll as a person does, and say why it could not be done."""

from playwright.async_api import Error as BrowserError
from playwright.async_api import Locator, Page

from plainpage.model.actions import Action
from plainpage.model.errors import Code, Error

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


async def interact(page: Page, step: Action, seconds: float) -> bool:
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
