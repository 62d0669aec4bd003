"""Metadata, JSON-LD, warnings and encodings."""

import json

import pytest

from plainpage import convert
from tests.helpers import fails
from tests.origin import PROSE, article


def ld(source):
    return f'<script type="application/ld+json">{source}</script>'


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ('<!-- {"name": "a"} -->', "a"),
        ('//<![CDATA[\n{"name": "http://a"}\n//]]>', "http://a"),
        ('/* c */ {"name": "a, }", "b": [1,],};', "a, }"),
        ("{&quot;name&quot;: &quot;a&quot;}", "a"),
        (r'{"name": "it\'s C:\x"}', "it's C:\\x"),
        (r'{"name": "a\ud83d", "b": NaN, "c": 1e999}}', "a"),
    ],
)
def test_slips_in_jsonld(source, name):
    page = convert(article(head=ld(source)))
    assert [thing["name"] for thing in page.jsonld] == [name]
    assert json.dumps(page.to_dict(), allow_nan=False, ensure_ascii=False).encode()


@pytest.mark.parametrize("broken", ['{"name": ', "[" * 5000, "[" * 99 + "]" * 99])
def test_a_broken_block_hides_no_other(broken):
    page = convert(article(head=ld('{"a": 1}') + ld(broken) + ld('{"b": 2}{"c": 3}')))
    assert page.jsonld == [{"a": 1}, {"b": 2}, {"c": 3}]
    assert page.warnings == ["1 JSON-LD block was unreadable."]


@pytest.mark.parametrize(
    ("byline", "lang", "author", "published"),
    [
        ("By Ann Example | March 3rd, 2024", "en", "Ann Example", "2024-03-03"),
        ("Von Jörg Beispiel am 3. März 2024", "de", "Jörg Beispiel", "2024-03-03"),
        ("<a href=/author/x>山田</a> 2024年3月4日", "ja", "山田", "2024-03-04"),
        ("03/04/2024", "en-US", None, "2024-03-04"),
        ("03/04/2024", "fr", None, "2024-04-03"),
        ("03/04/2024", "en", None, None),
        ("<time datetime='2024-03-04T05:06Z'>then</time>", "en", None, "2024-03-04T05:06:00+00:00"),
    ],
)
def test_bylines(byline, lang, author, published):
    page = convert(
        article(body=f"<p>{byline}</p><p>{PROSE}</p>").replace("lang=en", f"lang={lang}")
    )
    assert (page.author, page.published) == (author, published)


@pytest.mark.parametrize(
    "html",
    [
        "<title>Spring tides | Coast</title><h1><a href=/>Coast</a></h1><h2>Spring tides</h2>",
        "<title>Spring tides - Coast</title><meta property=og:site_name content=Coast>",
        "<title>Spring tides</title><p>Spring tides</p><h1>Spring tides</h1>",
        "<h1>Spring tides</h1>",
    ],
)
def test_the_headline_comes_first_and_once(html):
    page = convert(f"{html}<p>{PROSE}</p>")
    assert (page.title, page.markdown) == ("Spring tides", f"# Spring tides\n\n{PROSE}")


def test_a_javascript_shell_gives_metadata_and_a_warning():
    page = convert(
        "<title>App</title><noscript>Enable JavaScript</noscript><div id=root></div><script src=a></script>"
    )
    assert page.title == "App" and "JavaScript shell" in page.warnings[0]
    assert convert(article(body="<p>Closed.</p><script src=a></script>")).warnings == []


@pytest.mark.parametrize(
    ("text", "encoding", "label"),
    [
        ("Привет", "cp1251", "windows-1251"),
        ("안녕", "cp949", "euc-kr"),
        ("臺灣", "big5", "big5"),
        ("שלום", "utf-16", "x"),
    ],
)
def test_encodings(text, encoding, label):
    assert convert(f"<meta charset={label}><p>{text}".encode(encoding)).text == text


def test_words_are_counted_without_spaces_too():
    assert convert("<p>图书馆开门了 at nine").words == 5


def test_lone_signs_are_not_words():
    assert convert("<p>— (High) tide & *low* tide ... 6:30 !").words == 5


def test_bad_arguments():
    with fails("INVALID_PARAM", "no option 'mian'"):
        convert("<p>a", mian=False)
    with fails("INVALID_PARAM", "str or bytes"):
        convert(None)
    with fails("RESPONSE_TOO_LARGE", "elements"):
        convert("<p>" * 2_000_000)
