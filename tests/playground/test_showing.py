"""The playground shows a page: painted, legible, by keyboard, and with no script run."""

import re
import threading

import pytest
from playwright.sync_api import expect

from tests.origin import PROSE, article, long_article
from tests.playground.using import (
    LEAST_CONTRAST,
    PHONE,
    button,
    by_curl,
    cluttered,
    copied,
    frame,
    has_read,
    ink,
    open_tab,
    read,
    shows,
    upload,
)
from tests.server import wait_for


def test_by_keyboard_on_a_phone(tab, server, origin):
    requested = []
    tab.on("request", lambda request: requested.append(request.url))
    tab.set_viewport_size(PHONE)
    tab.goto(server.url)
    expect(tab.get_by_label("Paste a URL")).to_be_focused()
    tab.keyboard.type(origin.add("/it's") + "\n")
    shows(tab, "Tides")
    expect(tab.get_by_text("% saved · 34 words")).to_be_visible()
    tab.get_by_role("tab", name="Page").press("ArrowLeft")
    expect(tab.get_by_role("tabpanel")).to_contain_text("status_code200")
    assert tab.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    assert copied(tab, "Copy Markdown") == f"# Tides\n\n{PROSE}"
    assert by_curl(tab)["title"] == "Tides"
    assert all(url.startswith(server.url) for url in requested)


def test_every_page_is_painted_and_not_only_the_first(page, origin):
    for title in ("First", "Second", "Third"):
        read(page, origin.add(f"/{title}", article(title)))
        expect(frame(page).locator("h1")).to_have_text(title)
        wait_for(lambda: ink(page) > 1000, 10)
    open_tab(page, "Markdown")
    read(page, origin.add("/behind", article("Behind")))
    has_read(page, "Behind")
    open_tab(page, "Page")
    shows(page, "Behind")
    wait_for(lambda: ink(page) > 1000, 10)


def test_a_hostile_page_runs_nothing_and_loads_nothing_unasked(page, origin, forbidden):
    bait = f"<img src={forbidden.url}/ran onerror=alert(1)><script>alert(1)</script>"
    shown = bait.replace("<", "&lt;")
    body = (
        f"<p>{PROSE} {shown}</p><img src={forbidden.url}/picture alt='\"{bait}'><p>{PROSE}</p>"
        f"<iframe src={forbidden.url}></iframe><link rel=stylesheet href={forbidden.url}><script>alert(1)</script>"
    )
    footer = f"</main><footer>{shown} All rights are reserved by {'the harbour and ' * 9}</footer>"
    dialogs = []
    page.on("dialog", lambda dialog: dialogs.append(dialog))
    read(page, origin.add("/hostile", article(shown, body).replace("</main>", footer)))
    shows(page, bait)
    expect(page.get_by_label("Left out")).to_contain_text("<img src=")
    button(page, "Show the outline").click()
    page.get_by_label("Outline").get_by_text(bait).click()
    expect(page.get_by_text(f"Section: {bait}")).to_be_visible()
    open_tab(page, "Chunks")
    button(page, "Split").click()
    expect(page.get_by_role("tabpanel")).to_contain_text(f"1. {bait}")
    for name in ("Markdown", "Metadata", "Page"):
        open_tab(page, name)
    shows(page, bait)
    assert (dialogs, forbidden.connections) == ([], 0)
    button(page, "Load images").click()
    wait_for(lambda: page.title() and forbidden.paths)  # a call lets Playwright start the frame
    expect(page.get_by_text("Loading images…")).to_be_hidden()
    assert (dialogs, forbidden.paths) == ([], ["/picture"])


def test_a_page_cannot_call_a_keyless_server_from_the_frame(page, server, origin):
    call = f"{server.url}/fetch?url={origin.add('/never')}"
    upload(page, "a.html", article(body=f"<p>{PROSE} <a href='{call}'>More</a></p>"))
    with page.context.expect_page() as opened:
        frame(page).get_by_role("link", name="More").click()
    expect(opened.value.locator("body")).to_contain_text("FORBIDDEN")
    assert "/never" not in origin.paths


def test_a_footnote_mark_goes_to_its_note(page):
    mark = "<p>High water.<sup><a href=#fn1 role=doc-noteref>1</a></sup></p>"
    notes = "<section role=doc-endnotes><ol><li id=fn1>At noon.</li></ol></section>"
    page.get_by_label("Main content only").uncheck()
    upload(page, "a.html", article(body=mark + f"<p>{PROSE}</p>" * 250 + notes))
    note = frame(page).get_by_text("At noon.")
    expect(note).to_be_visible()
    expect(note).not_to_be_in_viewport()
    frame(page).get_by_role("link", name="1").click()
    expect(note).to_be_in_viewport()
    assert len(page.context.pages) == 1


def test_a_relative_link_in_a_file_does_not_lead_to_the_server(page, origin):
    both = f"<a href=next.html>Near</a> and <a href={origin.add('/far')}>Far</a>"
    upload(page, "a.html", article(body=f"<p>{PROSE} {both}</p>"))
    expect(frame(page).get_by_text("Near")).to_be_visible()
    expect(frame(page).get_by_role("link")).to_have_text(["Far"])
    with page.context.expect_page() as opened:
        frame(page).get_by_role("link").click()
    expect(opened.value).to_have_url(f"{origin.url}/far")


def test_the_markdown_of_a_new_page_starts_at_its_top(page, origin):
    read(page, origin.add("/old", long_article("old", 80)))
    open_tab(page, "Markdown")
    text = page.locator("#markdown")
    scrolled = "pre => pre.scrollTop + pre.parentElement.scrollTop"
    text.evaluate("pre => pre.scrollTop = pre.parentElement.scrollTop = 900")
    assert text.evaluate(scrolled) == 900
    read(page, origin.add("/new", long_article("new", 80)))
    expect(text).to_contain_text("new edition")
    assert text.evaluate(scrolled) == 0
    assert text.text_content() == copied(page, "Copy Markdown")


def test_reading_adds_nothing_to_the_history(page, origin):
    before = page.evaluate("history.length")
    for title in ("Ebb", "Flood"):
        read(page, origin.add(f"/{title}", article(title)))
        expect(frame(page).locator("h1")).to_have_text(title)
    assert page.evaluate("history.length") == before


def test_the_frame_shows_that_it_has_the_focus_and_scrolls(page, origin):
    read(page, origin.add("/ring", long_article()))
    shows(page, "Tides")
    wait_for(lambda: ink(page) > 1000)
    button(page, "Copy curl").focus()
    assert ink(page, height=6) < 50
    page.keyboard.press("Tab")
    wait_for(lambda: ink(page, height=6) > 500, 10)
    page.keyboard.press("End")
    expect(frame(page).get_by_text("Part 39")).to_be_in_viewport()
    page.get_by_role("tabpanel").hover()
    wait_for(
        lambda: page.mouse.wheel(0, -9000) or frame(page).locator("h1").bounding_box()["y"] > 0
    )


def test_there_is_a_sign_of_progress_until_the_page_is_drawn(page, origin):
    may_answer = threading.Event()
    url = origin.handle("/slow", lambda h: may_answer.wait(60) and h.send(long_article()))
    page.evaluate("""() => {
        const statuses = () => [...document.querySelectorAll("[role=status]")];
        const note = () => window.said = statuses().map(status => status.textContent).join("");
        document.addEventListener("load", note, {capture: true});
    }""")
    read(page, url)
    expect(page.get_by_text("Reading…")).to_be_visible()
    may_answer.set()
    assert wait_for(lambda: page.evaluate("window.said")) == "Drawing the page…"
    expect(page.get_by_text("Drawing the page…")).to_be_hidden()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_warnings_stand_above_the_content_and_all_text_is_legible(page, origin, scheme):
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size(PHONE)
    assert page.evaluate(LEAST_CONTRAST) >= 4.5
    read(page, origin.add("/legible", cluttered()))
    for name in ("Focus", "Left out"):
        page.locator("summary", has_text=name).click()
    page.get_by_label("Words to focus on").fill("zeppelin")
    button(page, "Find").click()
    warning = page.get_by_label("Warnings").get_by_text("Nothing on the page matches focus")
    expect(warning).to_be_in_viewport(ratio=1)
    assert warning.bounding_box()["y"] < page.get_by_role("tablist").bounding_box()["y"]
    shows(page, "Tides")
    assert page.evaluate(LEAST_CONTRAST) >= 4.5
    button(page, "Back to the whole page").click()
    expect(warning).to_be_hidden()


def test_a_wide_table_says_so_and_keeps_its_scrollbar_in_reach(page):
    rows = [",".join(f"Cell_{row}_{column}" for column in range(19)) for row in range(200)]
    upload(page, "wide.csv", "\n".join(rows))
    expect(frame(page).get_by_text("19 columns. Scroll sideways")).to_be_in_viewport()
    table = frame(page).get_by_role("group", name="Table of 19 columns")
    expect(table).to_be_in_viewport(ratio=1)
    last = frame(page).get_by_text("Cell_0_18")
    expect(last).not_to_be_in_viewport()
    table.hover()
    wait_for(lambda: page.mouse.wheel(9000, 900) or last.bounding_box()["x"] < 1100)
    expect(last).to_be_in_viewport()
    upload(page, "narrow.csv", "Ebb,Flood\n1,2")
    expect(frame(page).get_by_text("Flood")).to_be_visible()
    expect(frame(page).get_by_text("Scroll sideways")).to_be_hidden()


def test_a_long_list_number_is_not_cut_on_a_phone(page):
    page.set_viewport_size(PHONE)
    upload(page, "a.md", "999999. Ebb\n1000000. Flood")
    expect(frame(page).get_by_text("Flood")).to_be_visible()
    page.locator("iframe").scroll_into_view_if_needed()
    wait_for(lambda: ink(page) > 300, 10)
    assert ink(page, width=14) == 0


def test_an_empty_page_saves_nothing(page):
    upload(page, "a.html", f"<!doctype html><body><script>{'tide();' * 99}</script>")
    expect(frame(page).get_by_text("There is no content to show.")).to_be_visible()
    expect(page.get_by_text("→ no content · 0 words")).to_be_visible()


@pytest.mark.parametrize("body", ["", f"<div id=root></div><script>{'tide();' * 99}</script>"])
def test_a_title_alone_saves_nothing(page, body):
    upload(page, "a.html", f"<!doctype html><title>Ebb</title><body>{body}")
    expect(page.get_by_label("Warnings").get_by_role("listitem")).to_be_visible()
    expect(page.locator("#facts")).to_have_text(re.compile(r"B → 5 B of Markdown · \d+ ms$"))


def test_on_a_phone_the_content_starts_on_the_first_screen(tab, account, origin):
    tab.set_viewport_size(PHONE)
    pager = "<nav class=pagination>1 <a rel=next href=?page=2>Next page</a></nav>"
    title = "The tides of the northern harbours, and how to read them"
    read(tab, origin.add("/first-screen", article(title, f"<p>{PROSE}</p>{pager}")))
    shows(tab, title)
    top = tab.locator("#viewer").evaluate("node => node.getBoundingClientRect().top + scrollY")
    assert top < PHONE["height"] / 2
    assert tab.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_another_site_may_link_to_the_pages_of_a_keyless_server(tab, server, origin):
    links = f"<a href={server.url}/docs>Reference</a> <a href={server.url}>Playground</a>"
    for name, heading in (("Reference", "API reference"), ("Playground", "plainpage")):
        tab.goto(origin.add("/links", links))
        tab.get_by_role("link", name=name).click()
        expect(tab.get_by_role("heading", level=1)).to_have_text(heading)
