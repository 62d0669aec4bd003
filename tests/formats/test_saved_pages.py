"""XHTML and MHTML."""

import base64

import pytest

from plainpage import convert
from tests.helpers import fails

XHTML = "application/xhtml+xml"
ROOT = '<html xmlns="http://www.w3.org/1999/xhtml">'
PAGE = '<h1>Mühle</h1><p>See the <a href="map">map</a>.</p>'
READ = "# Mühle\n\nSee the [map](https://a.test/mill/map)."


@pytest.mark.parametrize(
    ("body", "read"),
    [
        ('<script src="a.js"/><title/><textarea/><iframe/><p>a</p>', "a"),
        ("<p>a <![CDATA[<b> & c]]> d</p>", "a <b> & c d"),
        ('<div hidden="hidden"/><p>a<br/>b&nbsp;c</p>', "a\nb c"),
        ("<!-- <![CDATA[ --><script>//<![CDATA[\n'<b/>'//]]></script><p>a</p>", "a"),
        ('<h:p xmlns:h="http://www.w3.org/1999/xhtml">a</h:p>b', "a\n\nb"),
    ],
)
def test_xhtml(body, read):
    page = f"{ROOT}<body>{body}</body></html>"
    for label in (XHTML, "text/xml"):
        assert convert(page, content_type=label, main=False).text == read
    assert convert(f'<?xml version="1.0"?>{page}'.encode(), main=False).text == read


def test_xhtml_declares_no_entities():
    page = f'<!DOCTYPE html [<!ENTITY a "inner">]>{ROOT}<p>&a;</p></html>'
    assert convert(page, content_type=XHTML, main=False).text == "&a;"


def test_xhtml_served_as_html():
    def read(body):
        return convert(ROOT + body, content_type="text/html", main=False).markdown

    assert read('<script src="a.js"/><p>a</p>') == "a"
    assert read("<p>a</p><iframe/><p>b</p>") == "a\n\nb"
    doctype = '<!DOCTYPE html PUBLIC "-//W3C//DTD XHTML 1.0 Strict//EN" "strict.dtd">'
    assert convert(f"{doctype}<html><iframe/><p>b</p>", main=False).markdown == "b"
    assert read('<a href="https://a.test/"/>a</a>') == "[a](https://a.test/)"


def archive(encoding="8bit", charset="utf-8"):
    body = PAGE.encode(charset)
    return (
        b'MIME-Version: 1.0\r\nContent-Type: multipart/related;\r\n\tboundary="B"\r\n\r\n'
        b"--B\r\nContent-Type: text/html; charset=%b\r\nContent-Transfer-Encoding: %b\r\n"
        b"Content-Location: https://a.test/mill/\r\n\r\n%b\r\n"
        b"--B\r\nContent-Type: text/css\r\n\r\np { color: red }\r\n--B--\r\n"
    ) % (
        charset.encode(),
        encoding.encode(),
        base64.encodebytes(body) if encoding == "base64" else body,
    )


@pytest.mark.parametrize("label", [None, "message/rfc822", "multipart/related", "text/plain"])
@pytest.mark.parametrize(
    "saved",
    [archive(), archive().decode(), archive("base64", "cp1252"), archive()[:-20]],
    ids=["bytes", "text", "base64", "cut after the page"],
)
def test_mhtml(saved, label):
    page = convert(saved, content_type=label, main=False)
    assert (page.markdown, page.content_type, page.final_url) == (READ, "text/html", None)
    assert convert(saved, content_type=label, select="a").text == "map"


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (archive()[:230], "cut short"),
        (archive().replace(b"text/html", b"image/png"), "no HTML page"),
        (archive("base64").replace(b"PGgx", b"P!gx"), "damaged"),
    ],
    ids=range(3),
)
def test_broken_mhtml(saved, cause):
    with fails("UNREADABLE_DOCUMENT", cause):
        convert(saved)


def test_mhtml_as_chromium_saves_it():
    page = (
        b'<link rel="stylesheet" type="text/css" href="cid:css-1" /><p>Seen</p><p class=q>Hidden</p>'
        b'<div><template shadowmode="open"><p>In a shadow</p></template></div>'
    )
    sheet = b'Content-Location: cid:css-1\r\n\r\n@charset "utf-8";\r\n.q { display: none; }'
    saved = archive().replace(PAGE.encode(), page).replace(b"\r\np { color: red }", sheet)
    assert convert(saved, main=False).text == "Seen\n\nIn a shadow"
