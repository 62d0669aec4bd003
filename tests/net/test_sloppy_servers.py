"""If Chromium shows the whole page, so do we. A page that is cut short is an error."""

import asyncio
import gzip
import random
import zlib

import brotli
import pytest

from plainpage.model.zstandard import zstd
from plainpage.web.browser.process import FLAGS
from plainpage.web.compression import decompress
from tests.helpers import fails
from tests.net.downloading import download
from tests.origin import PROSE, article, raw

PAGE = article(body=f"<p>{PROSE}</p><p>The end.</p>").encode()
LENGTH = b"Content-Length: %d" % len(PAGE)
CHUNKED = b"Transfer-Encoding: chunked"
CHUNKS = b"%x\r\n%s\r\n0\r\n\r\n" % (len(PAGE), PAGE)


def reply(*lines, body=PAGE, status=b"200 OK"):
    head = [b"HTTP/1.1 " + status, b"Connection: close", b"Content-Type: text/html", *lines]
    return b"\r\n".join([*head, b"", body])


def packed(name, body):
    return reply(b"Content-Encoding: " + name, b"Content-Length: %d" % len(body), body=body)


WHOLE = {
    "gzip and a newline": packed(b"gzip", gzip.compress(PAGE) + b"\n"),
    "gzip and a comment": packed(b"gzip", gzip.compress(PAGE) + b"<!-- cached -->"),
    "gzip without its footer": packed(b"gzip", gzip.compress(PAGE)[:-8]),
    "gzip with half a footer": packed(b"gzip", gzip.compress(PAGE)[:-3]),
    "deflate without its checksum": packed(b"deflate", zlib.compress(PAGE)[:-4]),
    "brotli and a newline": packed(b"br", brotli.compress(PAGE) + b"\n"),
    "brotli and a comment": packed(b"br", brotli.compress(PAGE) + b"<!-- cached -->"),
    "one length twice": reply(LENGTH, LENGTH),
    "one length in a list": reply(LENGTH + b", %d" % len(PAGE)),
    "a length that is no number": reply(b"Content-Length: many"),
    "a length and chunks": reply(b"Content-Length: 5", CHUNKED, body=CHUNKS),
    "chunked twice": reply(CHUNKED, CHUNKED, body=CHUNKS),
    "bytes past the length": reply(LENGTH, body=PAGE + b"\n<!-- 3 ms -->"),
    "bytes past the chunks": reply(CHUNKED, body=CHUNKS + b"<!-- 3 ms -->"),
    "a line with no colon": reply(b"Oops", LENGTH),
    "a name with a space": reply(b"Made By: us", b": nameless", LENGTH),
    "a space before the colon": reply(b"Transfer-Encoding : chunked", body=CHUNKS),
    "a folded line": reply(b"Link: <a>,", b"\t<b>", LENGTH),
    "bare line feeds": reply(LENGTH, LENGTH).replace(b"\r\n", b"\n"),
    "150 headers": reply(*(b"X-%d: a" % n for n in range(150))),
    "early hints": b"HTTP/1.1 103 Early Hints\r\nLink: <a>\r\n\r\n" + reply(LENGTH, LENGTH),
    "a blank line first": b"\r\n" + reply(LENGTH),
    "a range of everything": reply(
        b"Content-Range: bytes 0-%d/%d" % (len(PAGE) - 1, len(PAGE)), status=b"206 Partial"
    ),
}
BROKEN = {
    "cut gzip": (packed(b"gzip", gzip.compress(PAGE)[:-30]), "cut short"),
    "cut brotli": (packed(b"br", brotli.compress(PAGE)[:-30]), "cut short"),
    "zstd and a comment": (packed(b"zstd", zstd.compress(PAGE) + b"<!-- cached -->"), "damaged"),
    "cut chunks": (reply(LENGTH, CHUNKED, body=CHUNKS[:-70]), "before the page"),
    "a bad chunk": (reply(CHUNKED, body=b"3\r\n<p>\r\nzz\r\n" + PAGE), "malformed chunk"),
    "a cut body": (reply(LENGTH, LENGTH, body=PAGE[:-70]), "before the page"),
    "two lengths": (reply(LENGTH, b"Content-Length: 5"), "no valid HTTP"),
    "too small a length": (reply(b"Content-Length: %d" % (len(PAGE) - 70)), "cuts its page short"),
    "an endless head": (reply(*[b"X: " + b"a" * 1000] * 300), "no valid HTTP"),
    "a part": (
        reply(b"Content-Range: bytes 0-99/400", body=PAGE[:100], status=b"206 Partial"),
        "only a part",
    ),
    "http/2": (b"\0\0\0\4\0\0\0\0\0", "only HTTP/2"),
}


@pytest.mark.parametrize("name", WHOLE)
def test_a_whole_page_is_read_however_it_arrives(origin, settings, name):
    assert download(origin.handle("/", raw(WHOLE[name])), settings).body == PAGE
    bytewise = raw(*(bytes([byte]) for byte in WHOLE[name]))
    assert download(origin.handle("/", bytewise), settings).body == PAGE


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_page_is_an_error(origin, settings, name):
    sent, cause = BROKEN[name]
    with fails("UPSTREAM_ERROR", cause):
        download(origin.handle("/", raw(sent)), settings)


def test_chromium_draws_the_same_line(origin, chromium):
    from playwright.async_api import Error, async_playwright

    async def is_shown(page, sent, seconds):
        try:
            await page.goto(origin.handle(f"/{id(sent)}", raw(sent)), wait_until="commit")
            await page.wait_for_function("document.readyState != 'loading'", timeout=seconds * 1000)
            return "The end." in await page.content()
        except Error:
            return False

    async def run():
        async with async_playwright() as playwright:
            browser = await playwright.chromium.launch(executable_path=chromium, args=FLAGS)
            context = await browser.new_context()
            page = await context.new_page()
            assert [
                name for name, sent in WHOLE.items() if not await is_shown(page, sent, 20)
            ] == []
            # Some of these never finish loading, so they are all waited for at once.
            tabs = [(await context.new_page(), sent) for sent, _ in BROKEN.values()]
            shown = await asyncio.gather(*(is_shown(tab, sent, 3) for tab, sent in tabs))
            assert dict(zip(BROKEN, shown, strict=True)) == dict.fromkeys(BROKEN, False)

    asyncio.run(run())


def test_stray_bytes_do_not_reach_the_next_reply(origin, settings):
    moved = b"HTTP/1.1 200 OK\r\nRefresh: 0;url=/end\r\nContent-Length: 0\r\n\r\n"
    origin.add("/end", PAGE)
    url = origin.handle("/", lambda handler: handler.wfile.write(moved + reply(body=b"Wrong")))
    assert download(url, settings).body == PAGE


@pytest.mark.parametrize(
    ("name", "compress", "footer"),
    [("gzip", gzip.compress, 8), ("deflate", zlib.compress, 4), ("br", brotli.compress, 0)],
)
def test_no_cut_passes_and_no_tail_matters(name, compress, footer):
    body = compress(PAGE)
    for length in range(1, len(body) - footer):
        with fails("UPSTREAM_ERROR", "cut short"):
            decompress(body[:length], name, 10**6)
    large = random.Random(1).randbytes(5000) * 60
    assert decompress(compress(large) + b"\n" * 3000, name, 10**6) == large
    with fails("RESPONSE_TOO_LARGE"):
        decompress(compress(large) + b"\n", name, 1000)


def test_gzip_members_are_joined():
    assert decompress(gzip.compress(b"a") + gzip.compress(b"b") * 2, "gzip", 9) == b"abb"


@pytest.mark.parametrize(
    ("types", "expected"),
    [
        (["image/png", "text/html"], "text/html"),
        (["text/html, text/plain", "*/*"], "text/plain"),
        (["text/html; charset=koi8-r", "text/html"], "text/html; charset=koi8-r"),
    ],
)
def test_the_last_content_type_counts(origin, settings, types, expected):
    head = "".join(f"Content-Type: {value}\r\n" for value in types)
    url = origin.handle("/", raw(f"HTTP/1.1 200 OK\r\n{head}\r\n".encode(), PAGE))
    assert download(url, settings).content_type == expected
