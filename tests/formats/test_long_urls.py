"""A long URL that the page states once is not written out without limit."""

import pytest

import plainpage

SITE = "https://example.com/"
BASES = [
    '<base href="{}">',
    '<link rel=canonical href="{}">',
    '<meta property=og:url content="{}">',
]
USES = ["<p><a href={}>a</a>", "<p><a href=#{}>a</a>", "<p><a href=?{}>a</a>", "<p><img src={}>"]


def written(page):
    return len(page.markdown) + len(page.html) + sum(len(link.url) for link in page.links)


@pytest.mark.parametrize("stated", BASES)
@pytest.mark.parametrize("path", ["a" * 2000 + "/", "a" * 50_000 + "/", "?" + "a" * 8000], ids=len)
def test_a_long_base_does_not_multiply_the_page(stated, path):
    for use in USES:
        page = plainpage.convert(
            stated.format(SITE + path) + "".join(map(use.format, range(3000))), main=False
        )
        assert written(page) < 5_000_000


def test_a_link_around_many_blocks_does_not_multiply_the_page():
    page = plainpage.convert(f"<a href=/{'a' * 8000}>{'<p>word' * 3000}", SITE, main=False)
    assert written(page) < 5_000_000
    assert page.words == 3000
    assert len(page.warnings) == 1 and "lost their targets" in page.warnings[0]


def test_links_under_a_refused_base_are_not_resolved_against_another():
    html = f"<base href=/{'a' * 3000}/><a href=b>b</a> <a href=https://x.test/>x</a>"
    page = plainpage.convert(html, SITE, main=False)
    assert page.markdown == "[b](b) [x](https://x.test/)"
    assert [link.url for link in page.links] == ["https://x.test/"]
    assert len(page.warnings) == 1 and "base URL is too long" in page.warnings[0]


@pytest.mark.parametrize(
    ("base", "url", "warnings"),
    [
        ("file:///c/", SITE, 1),
        ("http://[", SITE, 1),
        ("", SITE, 0),
        ("/a/", SITE, 0),
        ("/", None, 0),
    ],
)
def test_a_base_that_is_no_web_address_is_named(base, url, warnings):
    page = plainpage.convert(f"<base href='{base}'><a href=b>b</a>", url)
    assert ["was ignored" in warning for warning in page.warnings] == [True] * warnings


@pytest.mark.parametrize(
    "address", [f"{SITE}{'a' * 1500}/", f"{SITE}?signed={'a' * 6000}"], ids=len
)
def test_a_long_address_still_resolves_an_ordinary_page(address):
    page = plainpage.convert("<p><a href=b>b</a> <a href=#c>c</a>" * 100, address, main=False)
    assert page.markdown.count(f"[c]({address}#c)") == 100
    assert [link.url for link in page.links] == [address.partition("?")[0] + "b"]
    assert page.warnings == []


def test_long_links_that_the_page_spells_out_are_all_kept():
    html = "".join(f"<p><a href=/{number}/{'a' * 3000}>a</a>" for number in range(1000))
    assert plainpage.convert(html, SITE, main=False).markdown.count(SITE) == 1000
