"""The playground explains failures that never reach the server."""

import re

from playwright.sync_api import expect

from tests.origin import article
from tests.playground.using import button, read, shows, upload


def test_a_key_may_come_in_quotation_marks(tab, account, origin):
    tab.get_by_label("API key").fill(f"{account.key[:8]}…")
    read(tab, origin.add("/quoted"))
    expect(tab.get_by_role("alert")).to_contain_text("has a character that no key has")
    tab.get_by_label("API key").fill(f" “{account.key}” ")
    button(tab, "Read").click()
    shows(tab, "Tides")


def test_a_server_that_cannot_be_reached_is_explained(page, origin):
    page.wait_for_load_state("networkidle")
    page.context.set_offline(True)
    read(page, origin.add("/down"))
    expect(page.get_by_role("alert")).to_contain_text("The server did not answer")
    page.context.set_offline(False)
    button(page, "Read").click()
    shows(page, "Tides")


def test_the_refusal_of_a_proxy_is_explained(page):
    refusal = {"status": 413, "content_type": "text/html", "body": "<h1>413 Too Large</h1>"}
    page.route(re.compile("/convert/"), lambda route: route.fulfill(**refusal))
    upload(page, "a.html", article())
    expect(page.get_by_role("alert")).to_contain_text("too large for a proxy")


def test_a_url_may_come_in_quotation_marks(page, origin):
    for title, marks in (("Straight", '""'), ("Curly", "“”"), ("Angled", "<>")):
        read(page, origin.add(f"/{title}", article(title)).join(marks))
        shows(page, title)


def test_a_refused_port_is_named_with_the_way_to_allow_it(page, forbidden):
    read(page, forbidden.url)
    alert = page.get_by_role("alert")
    expect(alert).to_contain_text(f"not allowed port {forbidden.server_port} of 127.0.0.1")
    expect(alert).to_contain_text(f"PLAINPAGE_ALLOW={forbidden.authority} permits it")
    assert forbidden.connections == 0


def test_a_picture_is_called_a_picture(page):
    upload(page, "screen.png", page.screenshot())
    expect(page.get_by_role("alert")).to_contain_text("The content is a picture")
