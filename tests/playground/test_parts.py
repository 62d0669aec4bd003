"""The playground asks for parts of a page, and shows the latest that was asked for."""

import threading

import pytest
from playwright.sync_api import expect

from tests.origin import PROSE, article
from tests.playground.using import button, by_curl, cluttered, frame, open_tab, posts, read, shows


@pytest.mark.parametrize("source", ["url", "file"])
def test_each_part_is_one_click_and_one_credit_away(tab, account, origin, tmp_path, source):
    (file := tmp_path / "a.html").write_text(cluttered())
    if source == "url":
        read(tab, origin.add("/parts", cluttered()))
    else:
        tab.locator("[type=file]").set_input_files(file)
    shows(tab, "Tides")
    open_tab(tab, "Chunks")
    text = open_tab(tab, "Markdown")
    expect(text).not_to_contain_text("Legal link")
    assert account.used == 1

    button(tab, "Footer").click()
    expect(text).to_contain_text("Legal link")
    button(tab, "Show the outline").click()
    entries = tab.get_by_label("Outline").get_by_role("button")
    titles = ["Tides", "Notes (draft)", "Tides <b>", "Notes (draft)"]
    expect(entries.locator("span")).to_have_text(titles)
    entries.last.click()
    expect(text).to_have_text(f"## Notes (draft) Seals sleep on the sand. {PROSE}")
    expect(entries.last).to_have_attribute("aria-current", "true")
    tab.get_by_label("Words to focus on").fill("puffins")
    tab.keyboard.press("Enter")
    expect(text).to_contain_text("Puffins")
    expect(text).not_to_contain_text("Seals")
    assert account.used == 5

    button(tab, "Footer").click()
    expect(text).to_contain_text("Legal link")
    button(tab, "Back to the whole page").click()
    expect(text).to_contain_text("Seals")
    assert account.used == 5

    open_tab(tab, "Chunks")
    tab.get_by_label("Chunk size").fill("300")
    button(tab, "Split").click()
    expect(tab.get_by_text("4 credits left")).to_be_visible()
    chunks = by_curl(tab, tmp_path, account.key)["chunks"]
    assert len(chunks) == 4
    expect(text.locator("pre")).to_have_text([chunk["text"] for chunk in chunks])
    expect(text.get_by_role("listitem").last).to_contain_text("#S.2")


def test_a_late_reply_does_not_replace_a_newer_one(page, origin):
    may_answer = threading.Event()
    read(page, origin.handle("/late", lambda h: may_answer.wait(60) and h.send(article("Late"))))
    read(page, origin.add("/prompt", article("Prompt")))
    shows(page, "Prompt")
    with page.expect_request_finished():
        may_answer.set()
    expect(open_tab(page, "Markdown")).to_contain_text("# Prompt")


def test_a_part_of_the_old_page_does_not_replace_one_that_is_being_read(tab, account, origin):
    read(tab, origin.add("/old-parts", cluttered()))
    button(tab, "Show the outline").click()
    entry, may_answer = tab.get_by_label("Outline").get_by_role("button").last, threading.Event()
    expect(entry).to_be_visible()
    sent = posts(tab)
    read(tab, origin.handle("/next", lambda h: may_answer.wait(60) and h.send(article("Next"))))
    entry.click()
    button(tab, "Footer").click()
    may_answer.set()
    shows(tab, "Next")
    expect(tab.get_by_text("7 credits left")).to_be_visible()
    assert (len(sent), account.balance) == (1, 7)


def test_a_long_outline_is_one_stop_and_an_entry_takes_the_focus_to_its_section(page, origin):
    body = "".join(f"<h2>Port {number}</h2><p>{number} {PROSE}</p>" for number in range(300))
    read(page, origin.add("/ports", article(body=body)))
    button(page, "Show the outline").press("Enter")
    expect(page.get_by_label("Outline")).to_be_focused()
    for key in ("Tab", "ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    shows(page, "Port 1")
    expect(frame(page).get_by_role("article")).to_be_focused()
    expect(page.locator("iframe")).to_be_focused()
    open_tab(page, "Markdown")
    for key in ("Shift+Tab", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("tabpanel")).to_contain_text("## Port 2")
    expect(page.get_by_role("tabpanel")).to_be_focused()


def test_the_next_page_is_read_only_when_asked_for(tab, account, origin):
    second = origin.add("/log?page=2", article("Second"))
    pager = f"<p>{PROSE}</p><nav class=pagination>1 <a rel=next href=?page=2>Next page</a></nav>"
    read(tab, origin.add("/log", article("First", pager)))
    shows(tab, "First")
    assert "/log?page=2" not in origin.paths
    button(tab, "Next page").click()
    shows(tab, "Second")
    expect(tab.get_by_label("Paste a URL")).to_have_value(second)
    expect(button(tab, "Next page")).to_be_hidden()
    assert account.used == 2
