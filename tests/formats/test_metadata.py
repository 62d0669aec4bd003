"""Metadata, JSON-LD, warnings and encodings."""

import json

import pytest

from plainpage import convert
from plainpage.formats.html.scan import scan_page
from plainpage.formats.html.titles import shipped_weights
from plainpage.model.options import Options
from tests.helpers import fails
from tests.origin import PROSE, article
from training.titles import cross_validate, election_of, fit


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


TEXT = f"<p>{PROSE}</p>"


@pytest.mark.parametrize(
    ("title", "top"),
    [
        ("Kettle | Gadget v3 Documentation", "<h1>Gadget v3 documentation</h1><h2>Kettle</h2>"),
        ("Kettle | Gadget v3 Manual", "<h1>Gadget Manual v3.1</h1><h3>Kettle</h3>"),
        ("Kettle | Gadget v3", "<h1>Gadget v3</h1><h2>Kettle<a href=k.c>[src]</a></h2>"),
        ("Gadget manual - Kettle", "<header><h1>Gadget manual</h1></header><h2>Kettle</h2>"),
        ("Gadget manual - Kettle", "<main><h1>Kettle</h1></main>"),
        ("Gadget manual", "<h1><a href=../index.html>Gadget manual</a></h1><h2>Kettle</h2>"),
        ("Kettle (Gadget (version 3))", "<h4>Kettle</h4>"),
        ("Gadget: Kettle", "<div class=title>Kettle</div>"),
        ("Kettle | Gadget", "<h1>Kettle</h1><h2>Gadget</h2>"),
        ("Kettle | Gadget", "<h1>Teapot</h1><h1>Kettle</h1><h1>Urn</h1>"),
        ("Gadget", "<aside><h1>Gadget</h1></aside><article><h1>Kettle</h1>"),
        ("", "<aside><h1>Teapot</h1></aside><h1>Kettle</h1>"),
    ],
)
def test_the_title_of_a_manual_is_the_page_s_own(title, top):
    page = convert(f"<title>{title}</title>{top}{TEXT}")
    assert page.title == "Kettle" and page.markdown.startswith("# Kettle")


@pytest.mark.parametrize(
    ("title", "top", "expected"),
    [
        ("pot — Boil the water slowly — Gadget 3", "<h1>{}</h1>", "pot — Boil the water slowly"),
        ("Pot< T > Class Reference", "", "Pot< T > Class Reference"),
        ("Pots (Gadget 3)", "<h3>{}</h3>", "18.1 Pots"),
        ("8.3. Pots", "<h2>{}</h2>", "8.3. Pots"),
    ],
)
def test_a_title_keeps_its_parts(title, top, expected):
    page = convert(f"<title>{title}</title>{top.format(expected)}{TEXT}")
    assert page.title == expected and page.text.count(expected) == 1


def headline_of(html):
    source = scan_page(html, None, Options())
    return [source.layout.runs.index(run) for run in source.headline]


def test_the_headline_is_where_the_content_starts():
    sticky = "<title>Tides</title><header><h1>Tides</h1></header><p>Menu</p>"
    assert headline_of(f"{sticky}<article><header><h1>Tides</h1></header>{TEXT}</article>") == [2]
    assert headline_of(f"<title>Tides</title>{TEXT * 20}<h1>Support our work</h1><p>Give.") == []
    assert headline_of(f"<title>Tides</title><h1>When the sea rises</h1>{TEXT * 20}") == [0]


def test_title_weights_are_fitted_and_match_the_features():
    def election(number):
        html = f"<title>Buy cheap {number}</title><h1>Story {number}</h1>{TEXT}"
        return election_of("tiny", f"{number}.example", html, None, f"Story {number}")

    elections = [election(number) for number in range(20)]
    assert fit(elections).keys() == shipped_weights().keys()
    assert cross_validate(elections) == {"tiny": 1}
    contrary = [e._replace(label=list(e.candidates)[1]) for e in elections]
    assert fit(elections)["headline: is an h1"] > 0 > fit(contrary)["headline: is an h1"]


def test_a_query_is_written_in_the_page_s_encoding():
    html = '<meta charset=windows-1251><p><a href="/s?q=я">a</a>'.encode("cp1251")
    page = convert(html, "https://example.com/")
    assert "?q=%FF" in page.markdown and page.links[0].url.endswith("?q=%FF")


def test_a_heading_that_ends_in_a_link_is_the_headline():
    html = (
        "<title>Kettle - Wiki</title><header><h1>Wiki</h1></header>"
        f"<h2>Kettle <a href=/talk>(2 comments)</a></h2><p>{PROSE}</p>"
    )
    assert [run.tag for run in scan_page(html, None, Options()).headline] == ["h2"]


SECTIONS = "".join(f"<h1>{name}</h1><p>{PROSE}</p>" for name in ("Aims", "Tide gauges", "Tests"))


def test_a_headline_may_open_with_a_link_to_the_home_page():
    headline = "<h1 class=title><a href=https://tides.example/>Tides</a> Packager's Guide</h1>"
    page = convert(f"<title>Tides Packager's Guide</title>{headline}{SECTIONS}")
    assert page.markdown.startswith("# Tides Packager's Guide\n\n# Aims\n")


def test_a_section_that_shares_a_word_with_the_title_is_not_the_headline():
    page = convert(f"<title>Tide Prediction Framework</title>{SECTIONS}")
    headings = [line for line in page.markdown.splitlines() if line.startswith("#")]
    assert headings == ["# Tide Prediction Framework", "# Aims", "# Tide gauges", "# Tests"]


def test_a_table_keeps_the_value_that_repeats_the_title():
    rows = "<tr><th>Number<td>256<tr><th>Title<td>Tide Prediction"
    page = convert(f"<title>Tide Prediction</title><table>{rows}</table><p>{PROSE}</p>")
    assert "| Title | Tide Prediction |" in page.markdown
