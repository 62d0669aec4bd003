"""The playground asks a site a question."""

import pytest
from playwright.sync_api import expect

from tests.origin import PROSE, article
from tests.playground.using import (
    LEAST_CONTRAST,
    PHONE,
    button,
    by_curl,
    copied,
    ink,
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
