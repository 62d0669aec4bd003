"""The playground, in a real Chromium."""

import json
import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.origin import PROSE, article
from tests.server import Server

# The browser itself is kept on loopback too.
FLAGS = [
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--disable-background-networking",
]


@pytest.fixture
def server(origin):
    with Server(allow=origin.authority) as running:
        yield running


@pytest.fixture
def page(chromium):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=FLAGS)
        phone = {"width": 360, "height": 740}
        yield browser.new_page(viewport=phone, permissions=["clipboard-read", "clipboard-write"])


def copied(page, label):
    page.get_by_role("button", name=label).click()
    return page.evaluate("navigator.clipboard.readText()")


def test_by_keyboard_on_a_phone(server, origin, page):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(server.url)
    page.get_by_label("Paste a URL").focus()
    page.keyboard.type(origin.add("/it's") + "\n")
    expect(page.frame_locator("iframe").get_by_role("heading")).to_have_text("Tides")
    expect(page.get_by_role("status")).to_contain_text("% saved · 34 words")
    page.get_by_role("tab", name="Page").press("ArrowLeft")
    expect(page.get_by_role("tabpanel")).to_contain_text("status_code200")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert copied(page, "Copy Markdown") == f"# Tides\n\n{PROSE}"
    by_curl = subprocess.check_output(copied(page, "Copy curl") + " -s", shell=True)
    assert json.loads(by_curl)["title"] == "Tides"
    assert all(url.startswith(server.url) for url in requested)


def test_a_hostile_page_runs_nothing_and_loads_nothing_unasked(server, origin, forbidden, page):
    bait = f"<img src={forbidden.url}/ran onerror=alert(1)><script>alert(1)</script>"
    shown = bait.replace("<", "&lt;")
    body = (
        f"<p>{PROSE} {shown}</p><img src={forbidden.url}/picture alt='\"{bait}'><p>{PROSE}</p>"
        f"<iframe src={forbidden.url}></iframe><link rel=stylesheet href={forbidden.url}><script>alert(1)</script>"
    )
    dialogs = []
    page.on("dialog", dialogs.append)
    page.goto(server.url)
    page.get_by_label("Paste a URL").fill(origin.add("/", article(shown, body)))
    page.get_by_role("button", name="Read", exact=True).click()
    expect(page.frame_locator("iframe").get_by_role("heading")).to_have_text(bait)
    for name in ("Markdown", "Metadata", "Page"):
        page.get_by_role("tab", name=name).click()
    assert (dialogs, forbidden.connections) == ([], 0)
    with page.expect_response(f"{forbidden.url}/picture"):
        page.get_by_role("button", name="Load images").click()
    assert (dialogs, forbidden.paths) == ([], ["/picture"])


def test_a_dropped_file_and_a_key(server, page):
    key = server.new_account().key
    page.goto(server.url)
    drop = """html => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([html], "a.html", {type: "text/html"}));
        document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
    }"""
    page.evaluate(drop, article())
    expect(page.get_by_role("alert")).to_contain_text("needs an API key")
    page.get_by_label("API key").fill(key)
    page.evaluate(drop, article())
    expect(page.frame_locator("iframe").get_by_role("heading")).to_have_text("Tides")
    line = copied(page, "Copy curl")
    assert "file=@a.html" in line and "$PLAINPAGE_KEY" in line and key not in line
