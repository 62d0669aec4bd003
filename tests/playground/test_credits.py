"""The playground's key, and what each action costs."""

import re
import threading

import pytest
from playwright.sync_api import expect

from tests.origin import PROSE, article
from tests.playground.using import (
    button,
    by_curl,
    cluttered,
    frame,
    has_read,
    open_tab,
    posts,
    read,
    shows,
    upload,
)
from tests.server import Server, wait_for


def forget_key(tab):
    with tab.expect_event("load"):
        button(tab, "Forget key").click()


def test_a_double_click_costs_one_credit(tab, account, origin):
    tab.get_by_label("Paste a URL").fill(origin.add("/twice"))
    for name, used in [("Read", 1), ("Refresh", 2), ("Show the outline", 3)]:
        with tab.expect_request_finished(lambda request: request.method == "POST"):
            button(tab, name).click()
        shows(tab, "Tides")
        sent = posts(tab)
        # The reply came between the clicks, and the pointer is on whatever is there now.
        if name == "Read":
            button(tab, name).hover()
        tab.mouse.down(click_count=2)
        tab.mouse.up(click_count=2)
        expect(open_tab(tab, "Page")).to_be_visible()
        assert (len(sent), account.used) == (0, used)


def test_asking_again_while_a_page_is_read_costs_nothing(tab, account, origin):
    may_answer, sent = threading.Event(), posts(tab)
    read(tab, origin.handle("/again", lambda h: may_answer.wait(60) and h.send(article())))
    tab.get_by_label("Paste a URL").press("Enter")
    may_answer.set()
    shows(tab, "Tides")
    assert (len(sent), account.used) == (1, 1)


def test_the_balance_is_shown_after_a_read_and_after_a_billed_failure(tab, account, origin):
    read(tab, origin.add("/balance"))
    expect(tab.get_by_text("9 credits")).to_be_visible()
    read(tab, f"{origin.url}/missing")
    expect(tab.get_by_role("alert")).to_contain_text("UPSTREAM_ERROR")
    expect(tab.get_by_text("8 credits")).to_be_visible()
    expect(tab.get_by_role("tabpanel")).to_be_hidden()


def test_a_cached_page_can_be_refreshed(page, server, origin):
    server.account(None).fetch(origin.add("/changing", article("Stale")))
    read(page, origin.add("/changing", article("Fresh")))
    shows(page, "Stale")
    expect(page.get_by_text(re.compile(r"ms\b.*cache"))).to_be_visible()
    button(page, "Refresh").click()
    shows(page, "Fresh")
    origin.add("/changing", status=500)
    button(page, "Refresh").click()
    expect(page.get_by_role("alert")).to_contain_text("500")
    expect(frame(page).get_by_role("heading", name="Fresh")).to_be_visible()


def test_a_change_of_main_content_is_pending_until_the_next_reading(page, origin):
    read(page, origin.add("/menu", article(body=f"<p>{PROSE}</p>") + "<footer>Imprint</footer>"))
    shows(page, "Tides")
    page.get_by_label("Main content only").uncheck()
    expect(page.get_by_text("Press Read to apply this.")).to_be_visible()
    button(page, "Refresh").click()
    expect(frame(page).get_by_text("Imprint")).to_be_visible()
    expect(page.get_by_text("Press Read to apply this.")).to_be_hidden()


def test_entering_a_key_checks_it_and_reads_nothing(tab, keyed, origin):
    account = keyed.new_account(10)
    tab.goto(keyed.url)
    read(tab, origin.add("/locked"))
    expect(tab.get_by_role("alert")).to_contain_text("needs an API key")
    key, sent = tab.get_by_label("API key"), posts(tab)
    expect(key).to_be_focused()
    tab.keyboard.type("wrong\n")
    expect(tab.get_by_role("alert")).to_contain_text("not recognised")
    key.fill(account.key)
    key.press("Enter")
    assert sent == []
    expect(tab.get_by_text("10 credits")).to_be_visible()
    expect(button(tab, "Read")).to_be_focused()
    tab.keyboard.press("Enter")
    shows(tab, "Tides")


def test_the_curl_line_says_how_to_give_it_the_key(tab, account, origin):
    read(tab, origin.add("/curl"))
    shows(tab, "Tides")
    expect(tab.get_by_text("export PLAINPAGE_KEY=")).to_be_visible()
    assert account.key not in tab.locator("#curl").text_content()
    assert by_curl(tab, key=account.key)["title"] == "Tides"


def test_a_reload_keeps_the_key_and_the_url_for_this_tab_only(tab, account, keyed, origin):
    read(tab, url := origin.add("/kept"))
    shows(tab, "Tides")
    tab.reload()
    expect(tab.get_by_label("Paste a URL")).to_have_value(url)
    expect(tab.get_by_text("9 credits")).to_be_visible()
    assert (account.used, tab.url) == (1, f"{keyed.url}/")
    assert tab.context.storage_state() == {"cookies": [], "origins": []}
    forget_key(tab)
    assert account.key not in tab.evaluate("JSON.stringify(sessionStorage)")
    tab.reload()
    expect(tab.get_by_label("API key")).to_be_empty()


def test_the_balance_is_right_when_replies_pass_each_other(tab, account, origin):
    may_answer = threading.Event()
    read(tab, origin.handle("/passed", lambda h: may_answer.wait(60) and h.send(article())))
    wait_for(lambda: "/passed" in origin.paths)
    read(tab, origin.add("/passing", article("Passing")))
    shows(tab, "Passing")
    with tab.expect_response(re.compile("/usage")):
        may_answer.set()
    expect(tab.get_by_text("8 credits left")).to_be_visible()


def test_the_curl_line_gains_a_key_that_is_made_later(tab, origin, tmp_path):
    with Server(allow=origin.authority, data_dir=tmp_path) as server:
        tab.goto(server.url)
        read(tab, origin.add("/later"))
        shows(tab, "Tides")
        key = server.new_account(10).key
        button(tab, "Show the outline").click()
        tab.get_by_label("API key").fill(key)
        button(tab, "Use key").click()
        expect(tab.get_by_text("export PLAINPAGE_KEY=")).to_be_visible()
        assert by_curl(tab, key=key)["title"] == "Tides"


def test_what_was_paid_for_is_there_after_a_reload_and_a_visit_to_the_reference(tab, account):
    upload(tab, "kept.html", cluttered())
    button(tab, "Show the outline").click()
    entries = tab.get_by_label("Outline").get_by_role("button")
    entries.last.click()
    shows(tab, "Notes (draft)")
    for come_back in (None, tab.go_back, tab.get_by_role("link", name="Playground").click):
        if come_back:
            tab.get_by_role("link", name="API reference").click()
            expect(tab).to_have_title("plainpage API reference")
        (come_back or tab.reload)()
        shows(tab, "Notes (draft)")
        expect(entries.last).to_have_attribute("aria-current", "true")
    button(tab, "Read").click()
    shows(tab, "Tides")
    assert account.used == 3
    button(tab, "Footer").click()  # for which the file is sent again
    expect(frame(tab).get_by_text("Legal link").first).to_be_visible()
    tab.get_by_role("link", name="plainpage").click()
    tab.reload()
    expect(button(tab, "Try a sample page")).to_be_visible()


def test_a_result_too_large_for_storage_survives_a_reload(page):
    upload(page, "large.html", f"{article()}<!--{'tide ' * 1_000_000}-->")
    has_read(page, "Tides")
    sent = posts(page)
    page.reload()
    shows(page, "Tides")
    assert (sent, page.evaluate("sessionStorage.page")) == ([], None)
    button(page, "Show the outline").click()
    expect(page.get_by_label("Outline")).to_contain_text("Tides")


@pytest.mark.parametrize("is_too_large_for_storage", [False, True])
def test_forgetting_the_key_forgets_what_was_read(tab, account, origin, is_too_large_for_storage):
    if is_too_large_for_storage:
        tab.evaluate("sessionStorage.filler = 'x'.repeat(5 * 1024 * 1024 - 1000)")
    upload(tab, "secret.html", article("Secret"))
    shows(tab, "Secret")
    assert bool(tab.evaluate("history.state?.page")) == is_too_large_for_storage
    tab.get_by_role("link", name="API reference").click()
    tab.get_by_role("link", name="Playground").click()
    expect(tab.get_by_text("9 credits left")).to_be_visible()
    tab.get_by_role("radio", name="Ask a site").check()
    tab.get_by_role("textbox", name="Site").fill(origin.add("/secret/", article("Secret")))
    tab.get_by_role("textbox", name="Question").fill("secret tide")
    button(tab, "Ask").click()
    expect(tab.get_by_label("Passages")).to_contain_text("Secret")
    forget_key(tab)
    everything = """() => JSON.stringify([
        document.body.innerHTML, [...document.querySelectorAll("input")].map(input => input.value),
        sessionStorage, history.state,
    ])"""
    for move in (tab.title, tab.reload, lambda: (tab.go_back(), tab.go_back())):
        move()
        expect(tab.get_by_label("API key")).to_be_visible()
        expect(button(tab, "Try a sample page")).to_be_visible()
        assert not re.search(f"(?i)secret|{account.key}", tab.evaluate(everything))


def test_only_what_was_free_is_said_to_be_shown_again(page, origin):
    read(page, origin.add("/timing", cluttered()))
    shows(page, "Tides")
    facts = page.locator("#facts")
    page.get_by_label("Words to focus on").fill("puffins")
    open_tab(page, "Chunks")
    for billed in ("Find", "Split", "Show the outline"):
        button(page, "Read").click()
        expect(facts).to_contain_text("shown again, with no new request")
        button(page, billed).click()
        expect(facts).to_contain_text(re.compile(r"words · \d+ ms"))
