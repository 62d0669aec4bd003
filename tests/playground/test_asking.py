"""The playground asks a site a question."""

import re
import threading

import pytest
from playwright.sync_api import expect
from reportlab.platypus import PageBreak

from tests.formats.test_pdf import make_pdf
from tests.formats.test_pdf import text as pdf_text
from tests.origin import PROSE, article, linking
from tests.playground.using import (
    LEAST_CONTRAST,
    PHONE,
    button,
    by_curl,
    copied,
    frame,
    ink,
    open_tab,
    posts,
    read,
    shows,
    upload,
)
from tests.server import wait_for

BAIT = "<img src=x onerror=alert(1)>"
ANSWER = "Visitors pay a mooring fee of twelve crowns a night."


def site(origin, name):
    """The URL of the first of three pages."""
    fees = f"<p>{PROSE * 4}</p><h2 id=fees>Mooring fees {BAIT.replace('<', '&lt;')}</h2><p>{ANSWER} {PROSE}</p>"
    origin.add(f"/{name}/moorings", article("Moorings", fees))
    origin.add(f"/{name}/birds", article("Birds", f"<p>Puffins nest on the cliff. {PROSE}</p>"))
    links = "<a href=birds>Birds</a> and <a href=moorings>Moorings</a>"
    return origin.add(f"/{name}/", article("Harbour", f"<p>{PROSE} {links}</p>"))


def large_site(origin, name):
    """Its URL, and the event that lets all but its first page answer."""
    may_answer, paths = (
        threading.Event(),
        [f"/{name}/{letter}" for letter in "abcdefghijklmnopqrst"],
    )
    for path in paths:
        origin.handle(path, lambda h: may_answer.wait(60) and h.send(linking(h.path)))
    return origin.add(f"/{name}/", linking(name, *paths)), may_answer


def pages_asked_for(origin, name):
    return sum(path.startswith(f"/{name}/") and "." not in path for path in origin.paths)


def ask(page, url, question):
    page.get_by_role("radio", name="Ask a site").check()
    page.get_by_role("textbox", name="Site").fill(url)
    page.get_by_role("textbox", name="Question").fill(question)
    page.keyboard.press("Enter")
    return page.get_by_role("list", name="Passages").get_by_role("listitem")


def test_an_answer_cites_its_source_and_is_paid_for_once(tab, account, origin):
    best = ask(tab, url := site(origin, "paid"), "What is the mooring fee?").first
    expect(best).to_contain_text(ANSWER)
    source = best.get_by_role("link", name=f"Moorings › Mooring fees {BAIT}")
    expect(source).to_have_attribute("href", f"{url}moorings#fees")
    expect(tab.get_by_text("3 pages searched, which is all of them")).to_be_visible()
    expect(tab.get_by_text("7 credits left")).to_be_visible()
    sent = posts(tab)
    tab.reload()
    expect(best).to_contain_text(ANSWER)
    button(tab, "Ask").click()
    assert ANSWER in copied(tab, "Copy Markdown")
    assert (sent, account.used) == ([], 3)

    button(best, "Read the page").click()
    shows(tab, "Moorings")
    expect(tab.get_by_label("Paste a URL")).to_have_value(f"{url}moorings")
    tab.get_by_role("radio", name="Read a page").press("ArrowRight")
    assert by_curl(tab, key=account.key)["passages"][0]["url"] == f"{url}moorings#fees"


def test_no_more_pages_are_paid_for_than_the_form_allows(tab, account, origin):
    tab.get_by_role("radio", name="Ask a site").check()
    tab.get_by_label("Read at most").fill("2")
    ask(tab, site(origin, "limited"), "zeppelin hangar")
    expect(tab.get_by_text("Nothing relevant was found.")).to_be_visible()
    expect(tab.get_by_text("2 pages searched, and the site has more")).to_be_visible()
    assert account.used == 2


def test_each_view_keeps_its_own_result_and_problem(page, origin):
    read(page, url := site(origin, "views"))
    shows(page, "Harbour")
    page.get_by_role("radio", name="Ask a site").check()
    expect(page.get_by_role("textbox", name="Site")).to_have_value(url)
    expect(ask(page, url, "puffins").first).to_contain_text("Puffins nest")
    expect(ask(page, f"{origin.url}/nowhere", "puffins")).to_have_count(0)
    expect(page.get_by_role("alert")).to_contain_text("404")
    page.reload()
    page.get_by_role("radio", name="Read a page").check()
    shows(page, "Harbour")
    wait_for(lambda: ink(page) > 1000, 10)
    expect(button(page, "Try a sample page")).to_be_hidden()
    page.get_by_role("radio", name="Ask a site").check()
    upload(page, "a.html", article("Dropped"))
    shows(page, "Dropped")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_an_answer_is_legible_on_a_phone(page, origin, scheme):
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size(PHONE)
    expect(ask(page, site(origin, "phone"), "mooring fee").first).to_contain_text(ANSWER)
    assert page.evaluate(LEAST_CONTRAST) >= 4.5
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


@pytest.mark.parametrize("ending", ["corrected", "repeated", "stopped"])
def test_a_question_that_is_given_up_spends_no_more(tab, account, origin, ending):
    small = site(origin, f"small-{ending}")
    expect(ask(tab, small, "mooring fee").first).to_contain_text(ANSWER)
    expect(button(tab, "Stop")).to_be_hidden()
    url, may_answer = large_site(origin, ending)
    ask(tab, url, "zeppelin hangar")
    wait_for(lambda: pages_asked_for(origin, ending) > 1)
    with tab.expect_response("**/usage"), tab.expect_event("requestfailed"):
        if ending == "stopped":
            button(tab, "Stop").click()
            expect(tab.get_by_text("Stopped.")).to_be_visible()
        else:
            ask(tab, small, "puffins" if ending == "corrected" else "mooring fee")
    begun, balance = pages_asked_for(origin, ending), account.balance
    may_answer.set()
    expect(tab.locator("#answer-title")).to_have_text(
        "puffins" if ending == "corrected" else "mooring fee"
    )
    expect(tab.get_by_text("Searching the site…")).to_be_hidden()
    expect(tab.get_by_role("alert")).to_be_hidden()
    expect(tab.locator("#balance")).to_have_text(re.compile(f"^{balance} credit"))
    tab.wait_for_timeout(500)
    assert (pages_asked_for(origin, ending), account.balance) == (begun, balance)


def test_a_question_that_is_asked_twice_goes_on_and_a_stopped_one_begins_anew(page, origin):
    (url, may_answer), sent = large_site(origin, "twice"), posts(page)
    ask(page, url, "harbour master")
    page.keyboard.press("Enter")
    button(page, "Stop").click()
    assert len(sent) == 1
    page.keyboard.press("Enter")
    may_answer.set()
    expect(page.get_by_label("Passages")).to_contain_text("harbour master")
    expect(page.get_by_text("Stopped.")).to_be_hidden()
    assert len(sent) == 2


@pytest.mark.parametrize("screen", [PHONE, {"width": 1100, "height": 800}])
def test_a_page_opens_at_the_passage_and_the_way_back_is_free(tab, account, origin, screen):
    def filler(name):
        return "".join(f"<p>{name} {number} is calm. {PROSE}</p>" for number in range(220))

    # It has no anchor, is far below its heading, and begins as an earlier paragraph does.
    passage = (
        "<p>Visitors <em>pay</em> a <a href=./>mooring fee</a> of twelve crowns:</p>"
        "<pre><code class=language-python>fee = 12 * nights</code></pre>"
    )
    body = f"{filler('Day')}<h2>Harbour</h2><p>Visitors pay a call.</p>{filler('Night')}{passage}"
    tab.set_viewport_size(screen)
    read(tab, origin.add("/before"))
    open_tab(tab, "Markdown")
    url = origin.add(f"/long-{screen['width']}/", article("Log", body + f"<p>{PROSE}</p>" * 20))
    opener = button(ask(tab, url, "mooring fee crowns").first, "Read the page")
    opener.click()
    for _ in ("at once", "after a reload"):
        expect(frame(tab).get_by_text("of twelve crowns")).to_be_in_viewport()
        expect(frame(tab).locator("pre.passage")).to_have_text("fee = 12 * nights")
        expect(button(tab, "Back to the answer")).to_be_in_viewport()
        button(tab, "Back to the answer").click()
        expect(tab.get_by_label("Passages")).to_contain_text("of twelve crowns")
        tab.reload()
        opener.click()
    button(tab, "Back to the answer").click()
    expect(opener).to_be_focused()
    assert account.used == 3


def test_a_long_table_opens_at_the_passage(page, origin):
    rows = "".join(f"<tr><td>Berth {number}<td>It is free all year." for number in range(300))
    table = f"<table><tr><th>Name of the berth<th>Remarks{rows}<tr><td>Quay<td>{ANSWER}</table>"
    url = origin.add("/berths/", article("Berths", f"<p>{PROSE}</p>{table}"))
    button(ask(page, url, "mooring fee").first, "Read the page").click()
    expect(frame(page).locator(".passage").first).to_be_in_viewport()
    expect(frame(page).locator(".passage").last).to_contain_text(ANSWER)


def test_a_pdf_opens_at_the_passage(page, origin):
    earlier = [part for n in range(30) for part in (pdf_text(f"{PROSE} {'x' * n}"), PageBreak())]
    url = origin.add("/fees.pdf", make_pdf(*earlier, pdf_text(ANSWER)), 200, "application/pdf")
    button(ask(page, url, "mooring fee").first, "Read the page").click()
    expect(frame(page).get_by_text(ANSWER)).to_be_in_viewport()
    expect(page.get_by_label("Paste a URL")).to_have_value(url)


def test_a_passage_is_formatted_and_its_text_stays_text(page, origin):
    body = (
        f"<p>{ANSWER} Call <code>pay()</code> or {BAIT.replace('<', '&lt;')}:</p><pre>pay(12)</pre>"
    )
    best = ask(page, origin.add("/formatted/", article(body=body)), "mooring fee").first
    expect(best.locator("p code")).to_have_text("pay()")
    expect(best.locator("pre")).to_have_text("pay(12)")
    expect(best).to_contain_text(BAIT)
    expect(best.locator("img")).to_have_count(0)


def test_a_passage_has_the_type_and_measure_of_a_page(page, origin):
    page.set_viewport_size({"width": 1600, "height": 900})
    text = ask(page, site(origin, "measure"), "mooring fee").first.get_by_text(ANSWER)
    font = "node => [getComputedStyle(node).fontFamily, getComputedStyle(node).fontSize]"
    passage = text.evaluate(font)
    assert text.bounding_box()["width"] <= 48 * 16
    button(page, "Read the page").first.click()
    assert frame(page).get_by_text(ANSWER).evaluate(font) == passage


@pytest.mark.parametrize("has_more", [False, True])
def test_pages_that_could_not_be_read_are_not_called_searched(page, origin, has_more):
    def answer(route):
        route.fulfill(json=route.fetch().json() | {"has_more": has_more})

    url = site(origin, name := f"unread-{has_more}")
    moorings = origin.replies[f"/{name}/moorings"]
    origin.add(f"/{name}/moorings", status=500)
    page.route("**/find?*", answer)
    passages = ask(page, url, "fee in crowns")
    expect(page.get_by_text("2 pages searched, and others could not be read")).to_be_visible()
    expect(page.locator("#no-answer")).to_have_text(
        "Nothing relevant was found. "
        "The answer may be on a page that could not be read, so ask again later."
    )
    origin.handle(f"/{name}/moorings", moorings)
    button(page, "Ask").click()
    expect(passages.first).to_contain_text(ANSWER)
