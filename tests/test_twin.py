"""A publisher's own Markdown, in place of an empty shell."""

import pytest

import plainpage
from tests.origin import article

SHELL = '<title>App</title>{}<script src="/app.js"></script><body><div id="root"></div></body>'
TWIN = '<link rel="alternate" type="text/markdown" href="/fees.md">'
FEES = "# Fees\n\nA berth costs twelve pounds a night."


def codes(page):
    return [warning.code for warning in page.warnings]


def test_a_shell_gives_the_file_that_it_names(origin, settings):
    origin.add("/fees", SHELL.format(TWIN))
    origin.add("/fees.md", FEES, content_type="text/plain")
    page = plainpage.fetch(origin.url + "/fees", settings)
    assert (page.markdown, codes(page)) == (FEES, ["PUBLISHER_MARKDOWN"])


def test_a_shell_is_asked_for_markdown_with_the_callers_headers(origin, settings):
    def negotiate(handler):
        is_asked = (handler.headers["Accept"], handler.headers["Cookie"]) == (
            "text/markdown",
            "a=1",
        )
        handler.send(*((FEES, 200, "text/markdown") if is_asked else (SHELL.format(""),)))

    origin.handle("/fees", negotiate)
    assert (
        plainpage.fetch(origin.url + "/fees", settings, headers={"Cookie": "a=1"}).markdown == FEES
    )


@pytest.mark.parametrize(
    "reply",
    [("", 406), ("<!doctype html>" + SHELL, 200, "text/plain"), (" ", 200, "text/markdown")],
)
def test_a_shell_without_markdown_is_still_a_shell(origin, settings, reply):
    origin.add("/fees", SHELL.format(TWIN))
    origin.add("/fees.md", *reply)
    page = plainpage.fetch(origin.url + "/fees", settings)
    assert page.warnings
    assert "PUBLISHER_MARKDOWN" not in codes(page)


def test_a_page_with_content_is_asked_once(origin, settings):
    origin.add("/fees", article(head=TWIN))
    plainpage.fetch(origin.url + "/fees", settings)
    assert origin.paths == ["/fees"]
