"""Which kind of text a document is taken for."""

import pytest

from plainpage import convert, fetch
from plainpage.formats.file import File
from tests.helpers import fails, run_cli

C_FILE = '#include <stdio.h>\n\nint main(void) {\n    puts("<b>hi</b>");\n}'
OPML = '<?xml version="1.0"?>\n<opml><head><title>A</title></head><body><outline/></body></opml>'
WARC = "WARC/1.0\r\nWARC-Type: response\r\n\r\nHTTP/1.1 200 OK\r\n\r\n<html><p>Hi</p></html>"
UNLABELLED = [None, "application/octet-stream", "application/x-www-form-urlencoded"]


@pytest.mark.parametrize("label", UNLABELLED)
@pytest.mark.parametrize(
    "text",
    [
        C_FILE,
        "#include <stdio.h>",
        "#!/bin/sh\necho '<html><body>' > a\ncat <a",
        '{"a": "<p>x</p>"}\n{"a": "<p>y</p>"}',
        'import os\nPAGE = """\n<html><body></body></html>\n"""',
        "From: Ann <ann@example.org>\nSubject: Hi\n\nSee you.",
        "Dear Ann, hello\nThe tide, it seems\nIs high, again",
        "<ann> hello\n<bob> hi",
        "Usage: run <input>\n  or run <a> <b>",
        "?a=1&copy=2",
    ],
)
def test_text_is_not_parsed_as_html(text, label):
    page = convert(text.encode(), content_type=label)
    assert (page.content_type, page.markdown) == ("text/plain", text)


@pytest.mark.parametrize("label", UNLABELLED)
@pytest.mark.parametrize(
    ("html", "words"),
    [
        ("<p>fragment</p>", "fragment"),
        ("bare words", "bare words"),
        ("Tom &amp; Jerry", "Tom & Jerry"),
        ("Some <b>bold", "Some bold"),
        ("Some <b>bold</b>\nwords", "Some bold words"),
        ("\ufeff\n<!-- saved -->\n<!DOCTYPE html><title>T</title>Hi", "Hi"),
        (f"<!--{'licence ' * 5000}--><p>Hi", "Hi"),
        ("Notice: oops\n<html><body><p>Hi", "Notice: oops\n\nHi"),
        ("<my-card>Hi</my-card>", "Hi"),
        ("<story><p>Hi</p></story>", "Hi"),
        ('<?xml encoding="UTF-8"><h2>Hi</h2>', "Hi"),
    ],
    ids=range(11),
)
def test_html_needs_no_label(html, words, label):
    for body in (html, html.encode(), html.removeprefix("\ufeff").encode("utf-16")):
        page = convert(body, content_type=label, main=False)
        assert (page.content_type, page.text) == ("text/html", words)


@pytest.mark.parametrize(
    ("path", "label", "body", "kind"),
    [
        ("/a", "application/x-sh", "echo '<p>a</p>'", "text/plain"),
        ("/a", "application/x-ndjson", '{"a": "<p>"}', "text/plain"),
        ("/a", "text/xml", OPML, "application/xml"),
        ("/a", "application/octet-stream", OPML, "application/xml"),
        ("/a", "text/html", '{"a": "<p>b</p>"}', "application/json"),
        ("/a", "text/html", "[1] A note, [2]", "text/html"),
        ("/a", "text/plain", "<html><p>Source", "text/plain"),
        ("/a.md", "text/plain", '<p align="center">A</p>\n\n# B', "text/markdown"),
        ("/a.md", "text/html", "<p>A page about a file", "text/html"),
        ("/a.md", "application/octet-stream", "<!doctype html><p>A", "text/html"),
        ("/a.csv?b=c", "text/plain", "a,b\n1,2", "text/csv"),
        ("/a.csv", "application/vnd.ms-excel", "a,b\n1,2", "text/csv"),
        ("/a.csv", "text/csv", "<!doctype html><p>Sign in", "text/html"),
        ("/a.jsx", "application/octet-stream", "<div>{a}</div>", "text/plain"),
    ],
)
def test_label_name_and_content(origin, settings, path, label, body, kind):
    url = origin.add(path, body, content_type=label)
    assert fetch(url, settings=settings).content_type == kind


def test_a_base_url_does_not_make_html_something_else():
    assert convert("<p>a *b*</p>", "https://example.com/README.md").content_type == "text/html"


def test_a_saved_file_is_read_by_its_name(tmp_path):
    for name, text in [("a.c", C_FILE), ("a.md", "<div>\n\n*a*\n\n</div>"), ("a.txt", "<html>a")]:
        (tmp_path / name).write_text(text + "\n")
        assert run_cli("convert", tmp_path / name).stdout == text + "\n"


@pytest.mark.parametrize("label", [None, "application/warc", "text/plain", "text/html"])
def test_a_web_archive_is_refused(label):
    with fails("CONTENT_TYPE_NOT_ALLOWED", "WARC"):
        convert(WARC.encode(), content_type=label)


def test_terminal_codes_go_whole():
    log = "\x1b[1;32mok\x1b[0m\x1b(B \x1b]8;;https://a.test\x1b\\link\x1b]8;;\x07 [32m\x1b[2K"
    assert convert(log, content_type="text/plain").text == "ok link [32m"
    assert convert(f"<pre>{log}</pre>", main=False).text == "ok link [32m"


def test_a_page_knows_its_encoding():
    file = File('<meta charset="windows-1251"><p>Да'.encode("cp1251"), None)
    assert (file.encoding, file.text[-2:]) == ("cp1251", "Да")


def test_a_quoted_charset_declares_nothing():
    text = 'Write <meta charset="koi8-r"> in the café.'
    assert convert(text.encode(), content_type="text/plain").text == text
