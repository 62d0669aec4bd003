"""Actions, scrolling and screenshots, in one real Chromium."""

import asyncio
import json
import random
import re
import traceback
from io import BytesIO

import pytest
from PIL import Image

import plainpage
from plainpage import Settings
from plainpage.model.errors import codes_of
from plainpage.model.options import Options
from tests.browser.browsing import PASSWORD, page
from tests.helpers import fails, run_cli
from tests.origin import PROSE, article

LIMITS = {"render_max_wait": 6, "render_max_scroll": 60, "render_pages": 4, "host_rate": 10**6}


@pytest.fixture
def origin(listeners):
    for site in listeners:
        site.replies.clear()
        site.requests.clear()
    return listeners[0]


@pytest.fixture
def other(listeners):
    """Another origin that is allowed."""
    return listeners[1]


@pytest.fixture(scope="module")
def browser(listeners, chromium):
    """Runs a coroutine function on a client that the tests share."""
    allowed = [site.authority for site in listeners]
    client = plainpage.Client(Settings(allow=allowed, render="auto", **LIMITS))
    with asyncio.Runner() as runner:
        yield lambda work: runner.run(work(client))
        runner.run(client.aclose())


@pytest.fixture
def read(browser):
    return lambda url, **options: browser(lambda client: client.fetch(url, **options))


@pytest.fixture
def read_all(browser):
    """Several reads at once. Each gives its page or its error."""

    async def run(client, asked):
        reads = (client.fetch(url, **options) for url, options in asked)
        return await asyncio.gather(*reads, return_exceptions=True)

    return lambda *asked: browser(lambda client: run(client, asked))


def test_a_form_is_filled_in_and_sent(origin, read):
    page(origin, "/found", "<p>Dover has 6.1 metres.</p>")
    form = """<form action=/found><input id=q name=q><input type=password name=pw>
        <select name=unit><option>feet<option>metres</select><button hidden></button></form>"""
    actions = [
        {"type": "write", "selector": "select", "text": "metres"},
        "click #q",
        "write Dover",
        "press Tab",
        f"write {PASSWORD}",
        "press Enter",
    ]
    found = read(page(origin, "/", form), actions=actions)
    assert "/found?q=Dover&pw=correct+horse%269&unit=metres" in origin.paths
    assert "6.1 metres" in found.text and not found.warnings
    assert found.final_url == f"{origin.url}/found?q=Dover&unit=metres"


def test_clicks_open_what_is_folded_and_a_new_tab_is_followed(origin, read_all):
    page(origin, "/next", "<p>The next page.</p>")
    url = page(
        origin,
        "/",
        """<p class=more hidden>Hidden</p><a id=tab target=_blank href=/next>On</a>"""
        + "<p class=more onclick=\"setTimeout(() => this.outerHTML = '<p id=in>Opened', 300)\">More"
        * 3
        + "<p id=pop onclick=\"window.open('/next')\">Pop",
    )
    one, every, tab, popup = read_all(
        (url, {"actions": ["click .more", "wait #in"]}),
        (url, {"actions": [{"type": "click", "selector": ".more", "all": True}, "wait 0.3"]}),
        (url, {"actions": ["click #tab"]}),
        (url, {"actions": ["click #pop"]}),
    )
    assert (one.text.count("Opened"), every.text.count("Opened")) == (1, 3)
    assert "The next page." in tab.text and codes_of(popup.warnings) == ["WINDOW_CLOSED"]


def test_a_step_that_fails_says_which_and_why(origin, read_all):
    origin.add("/file", "a,b", content_type="text/csv")
    url = page(
        origin,
        "/",
        """<p id=unseen hidden>a</p><button id=off disabled>b</button><a id=gone href=/gone>c</a>
        <a id=file href=/file>d</a>""",
    )
    failures = {
        ("click #no",): ("NO_MATCH", "Action 1 (click) failed. Nothing matched"),
        ("press Tab", "click #unseen"): ("NO_MATCH", "Action 2 (click) failed. Only hidden"),
        ("click #off",): ("NO_MATCH", "Action 1 (click) failed. Its element is disabled"),
        (f"write {PASSWORD}",): ("NO_MATCH", "Action 1 (write) failed. No field has the focus"),
        ("wait #no", "press Tab"): ("NO_MATCH", "Action 1 (wait) failed. Nothing matched"),
        ("click #gone",): ("UPSTREAM_ERROR", "Action 1 (click) failed. 127.0.0.1 answered 404"),
        ("click #file",): ("CONTENT_TYPE_NOT_ALLOWED", "Action 1 (click) failed. It led to a file"),
    }
    no_field = [{"type": "write", "selector": "h1", "text": PASSWORD}]
    *errors, unwritten = read_all(*((url, {"actions": steps}) for steps in [*failures, no_field]))
    for error, (code, said) in zip(errors, failures.values(), strict=True):
        assert error.code == code and error.message.startswith(said), error
    assert "Action 1 (write) failed. Its element does not take" in unwritten.message
    while unwritten:
        assert "horse" not in "".join(traceback.format_exception_only(unwritten))
        unwritten = unwritten.__context__


@pytest.mark.parametrize(
    ("action", "said"),
    [
        ("run alert(1)", "must be one of click"),
        ({"type": "executeJavascript", "script": "1"}, "must be one of click"),
        ({"type": "click", "selector": "a", "script": "1"}, "unknown field"),
        ({"type": "write", "text": 5}, "wrong type"),
        ("click", "needs a selector"),
        ("click a >> internal:control=enter-frame", "Action 1"),
        ("write", "needs its text"),
        ("write " + "x" * 2001, "at most 2,000"),
        ("wait 11", "at most 10 seconds"),
        ({"type": "wait", "seconds": float("nan")}, "must wait from"),
        ("scroll sideways", "up or down"),
        *((f"press {key}", "clipboard") for key in ("Control+V", "Meta+c", "Shift+Insert", "KeyV")),
    ],
)
def test_a_bad_action_is_refused_before_any_request(origin, settings, action, said):
    with fails("INVALID_PARAM", said):
        plainpage.fetch(
            origin.url, settings.model_copy(update={"render": "auto"}), actions=[action]
        )
    assert not origin.requests


def test_no_form_of_the_options_but_the_action_itself_has_what_is_typed():
    chance = random.Random(27)
    steps = ["click a", "press Enter", "wait 1", "wait p", "scroll up", f"write {PASSWORD}"]
    for _ in range(200):
        actions = chance.choices(steps, k=chance.randint(0, 6))
        options = Options.checked(actions=actions, screenshot=chance.choice([None, True, "page"]))
        stored = json.dumps(options.stored())
        assert "horse" not in stored + repr(options) + repr(options.steps)
        typed = [action.text for action in options.actions]
        assert Options.restore(json.loads(stored), typed) == options


NAVIGATIONS = [
    "<a id=go href={there}/link>Go</a>",
    "<a id=go target=_blank href=/hop>Go</a>",
    "<form method=post action={there}/form><button id=go>Go</button></form>",
]
ASIDES = """<a id=a target=other href={there}/named>Go</a><a id=b href=#top ping={there}/ping>Go</a>
    <p id=c onclick="window.open('{there}/window')">Go</p><a id=go download href=/file>Go</a>"""


def ways_to(origin, there):
    """Reads whose clicks lead there."""
    origin.redirect("/hop", f"{there}/tab")
    origin.redirect("/file", f"{there}/download")
    headers = {"X-Secret": "mine", "Cookie": "own=1"}
    for number, html in enumerate([*NAVIGATIONS, ASIDES]):
        actions = [f"click #{name}" for name in re.findall(r"id=(\w+)", html)]
        url = page(origin, f"/from{number}", html.format(there=there))
        yield url, {"actions": actions, "headers": headers}


def test_no_click_passes_the_guard_or_takes_the_headers_along(origin, other, forbidden, read_all):
    refused = read_all(*ways_to(origin, forbidden.url))
    assert forbidden.connections == 0 and {"/hop", "/file"} <= set(origin.paths)
    assert [error.code for error in refused[:3]] == ["INVALID_URL"] * 3
    assert all(
        r.headers["X-Secret"] for r in origin.requests if r.path.startswith(("/from", "/hop"))
    )

    other.fallback = lambda handler: handler.send(article())
    read_all(*ways_to(origin, other.url))
    assert {"/link", "/tab", "/form", "/named", "/ping", "/window", "/download"} <= set(other.paths)
    assert not any(r.headers["X-Secret"] or r.headers["Cookie"] for r in other.requests)


def test_a_read_is_tried_again_only_before_it_has_acted(origin, browser):
    def busy_once(handler):
        if origin.paths.count("/") == 1:
            return handler.send("", 429, retry_after="0")
        return handler.send(article(body="<form method=post action=/buy><button>Buy</form>"))

    async def crawl(client):
        return [visit.error async for visit in client.crawl(url, limit=1, actions=["click button"])]

    url = origin.handle("/", busy_once)
    origin.add("/buy", "", 429, retry_after="0")
    assert browser(crawl)[0].message.startswith("Action 1 (click) failed. 127.0.0.1 answered 429")
    assert (origin.paths.count("/"), origin.paths.count("/buy")) == (2, 1)


# Each has rows 0 to 149, of 30 pixels. Every tenth row is the same as the one before it.
ROWS = """<style>.row, td { height: 30px; padding: 0 } table { border-spacing: 0 }</style><script>
    const N = 150, text = n => `Row ${n - (n % 10 == 9)} of the tides`;
    const span = (from, count) => Array.from({length: Math.min(count, N - from)}, (_, n) => from + n);
    const row = n => `<p class=row style="margin: 0">${text(n)}</p>`;
    const ticking = setInterval(() => clock.textContent = `Time ${Date.now()}`, 700);
</script><p id=clock></p>"""
BOX = """<div id=box style='height: 450px; overflow: auto'>
    <div id=list style='height: 4500px; position: relative'></div></div>"""
FEED = """<div id=list></div><p id=end>Loading more</p><script>let had = 0;
    const more = async () => {
        await fetch('/rows');
        list.insertAdjacentHTML('beforeend', span(had, 40).map(row).join(''));
        while (list.children.length > 90) list.firstChild.remove();
        if ((had += 40) >= N) end.remove();
    };
    new IntersectionObserver(([seen]) => seen.isIntersecting && more()).observe(end)</script>"""
LISTS = {
    "begins far down, and is drawn only at rest": """<div style='height: 6000px'></div>
    <div id=list style='height: 4500px'></div><script>let timer; const draw = () => {
        const first = Math.min(120, Math.max(0, Math.floor(-list.getBoundingClientRect().top / 30)));
        const html = `<div style="height: ${first * 30}px"></div>` + span(first, 30).map(row).join('');
        if (first !== window.drawn) list.innerHTML = html;
        window.drawn = first;
    };
    onscroll = () => { clearTimeout(timer); timer = setTimeout(draw, 100) }; draw();
    clearInterval(ticking); clock.textContent = 'Time'</script>""",
    "grows below a long text": "<div style='height: 9000px'></div>"
    + FEED
    + "<script>clearInterval(ticking); clock.textContent = 'Time'</script>",
    "grows, and then drops its oldest": FEED,
    "is written anew": BOX
    + """<script>(box.onscroll = () => {
        const first = Math.floor(box.scrollTop / 30);
        list.innerHTML = `<table style="position: absolute; top: ${first * 30}px">`
            + span(first, 17).map(n => `<tr><td>${text(n)}<td>${n % 2 ? 'Yes' : 'No'}<td>Yes`).join('');
    })()</script>""",
    "adds rows above when it rests": BOX
    + """<script>let timer; const draw = spare => {
        const first = Math.max(0, Math.floor(box.scrollTop / 30) - spare);
        list.innerHTML = `<div style="height: ${first * 30}px"></div>` + span(first, 17 + spare).map(row).join('');
    };
    (box.onscroll = () => { draw(0); clearTimeout(timer); timer = setTimeout(draw, 500, 3) })()</script>""",
    "reuses its elements": BOX
    + """<script>list.innerHTML = span(0, 18).map(row).join(''); (box.onscroll = () => {
        for (const n of span(Math.floor(box.scrollTop / 30), 18)) {
            list.children[n % 18].textContent = text(n);
            list.children[n % 18].style = `margin: 0; position: absolute; top: ${n * 30}px`;
        }
    })()</script>""",
}


def test_scrolling_keeps_every_row_once_and_in_order(origin, read_all):
    origin.add("/rows", "")
    urls = [page(origin, f"/{n}", ROWS + html) for n, html in enumerate(LISTS.values())]
    asked = [(url, {"scroll": True, "main": False}) for url in urls]
    asked[3][1]["screenshot"] = True  # for which it goes back to the top
    expected = [n - (n % 10 == 9) for n in range(150)]
    for name, scrolled in zip(LISTS, read_all(*asked), strict=True):
        assert [int(n) for n in re.findall(r"Row (\d+)", scrolled.text)] == expected, name
        assert scrolled.text.count("Time") == 1 and "Loading" not in scrolled.text, name
        assert not scrolled.warnings, name


def test_a_long_page_that_does_not_react_is_passed_in_a_few_steps(origin, read):
    # Each step writes the page out once, to learn its size.
    counting = """<div style='height: 90000px'></div><a id=end>End</a><script>let steps = 0;
        Object.defineProperty(document.documentElement, 'outerHTML', {get: () => `${++steps}`});
        new IntersectionObserver(([seen]) => seen.isIntersecting
            && end.setAttribute('href', `/after/${steps}`)).observe(end)</script>"""
    scrolled = read(page(origin, "/", counting), scroll=True, main=False)
    assert int(re.search(r"/after/(\d+)", scrolled.markdown)[1]) < 15 and not scrolled.warnings


def test_a_page_that_a_click_empties_is_read_as_empty(origin, read):
    url = page(origin, "/", "<p id=go onclick='document.open()'>Go</p>")
    emptied = read(url, actions=["click #go"])
    assert not emptied.text and emptied.warnings


def test_an_endless_page_is_read_as_far_as_the_limit(origin, rendering):
    more = (
        "(onscroll = () => list.insertAdjacentHTML('beforeend', '<p>More tides</p>'.repeat(30)))()"
    )
    url = page(origin, "/", f"<div id=list></div><script>{more}</script>")
    endless = plainpage.fetch(
        url, Settings(**rendering, render_max_scroll=1), scroll=True, main=False
    )
    assert endless.text.count("More tides") > 30 and codes_of(endless.warnings) == [
        "SCROLL_STOPPED"
    ]


def test_a_screenshot_is_of_the_window_or_the_page(origin, read_all):
    tall = """<div style='height: {}px'></div>
        <div style='position: absolute; inset: 2000px 0 auto; height: 99px; background: red'></div>"""
    url, endless = (page(origin, f"/{n}", tall.format(n)) for n in (3000, 10**6))
    file = origin.add("/file", "a,b", content_type="text/csv")
    window, whole, cut, none = read_all(
        (url, {"screenshot": True, "actions": ["scroll down"] * 2}),
        *((one, {"screenshot": "page"}) for one in (url, endless, file)),
    )
    small, large, top = (Image.open(BytesIO(one.screenshot)) for one in (window, whole, cut))
    assert (small.size, small.format, top.size) == ((1280, 720), "PNG", (1280, 16_000))
    assert small.getpixel((600, 2050 - 2 * 720))[:3] == (255, 0, 0)
    assert large.height > 3000 and large.getpixel((600, 2050))[:3] == (255, 0, 0)
    assert PROSE in whole.text and not whole.warnings and "16,000 of" in cut.warnings[0]
    assert (none.screenshot, codes_of(none.warnings)) == (None, ["STEPS_SKIPPED"])


def test_the_command_line_acts_and_saves_a_screenshot(origin, chromium, tmp_path):
    url = page(origin, "/", "<p id=go onclick=\"this.textContent = 'It was clicked.'\">Go</p>")
    flags = "--action", "click #go", "--screenshot", tmp_path / "a.jpg", "--full-page"
    shown = run_cli("fetch", url, *flags, "--allow", origin.authority)
    assert "It was clicked." in shown.stdout and shown.stderr == ""
    assert Image.open(tmp_path / "a.jpg").format == "JPEG"


def test_a_folder_keeps_the_actions_but_not_what_they_type(origin, rendering, tmp_path):
    form = "<form action=/in><input type=password name=pw oninput=\"this.setAttribute('value', value)\"></form>"
    url, folder = page(origin, "/", form), tmp_path / "site"
    page(origin, "/in", "<p>Welcome.</p><a href=#top>Top</a>")
    actions = ["click input", f"write {PASSWORD}", "press Enter"]
    plainpage.mirror(url, folder, settings=Settings(**rendering), actions=actions, limit=1)
    kept = b"".join(file.read_bytes() for file in folder.rglob("*") if file.is_file())
    assert b"Welcome." in kept and b"horse" not in kept
    with fails("INVALID_PARAM", "Action 2 (write) needs its text"):
        plainpage.mirror(url, folder, settings=Settings(**rendering), refresh=True)
