"""Links between a folder's pages, pointed at their files."""

import html
import posixpath
import random

import pytest

from plainpage.engine.folder.links import LocalLinks
from tests.crawling import Mirror, command
from tests.helpers import fails, markdown, rendered

SITE = "https://a.test"
LINKS = LocalLinks(
    {f"{SITE}/b": "b.md", f"{SITE}/d/c_(1)?x=1&y=2": "d/c.md", f"{SITE}/d/a": "d/a.md"}
)


def local(text):
    return LINKS.apply(text, f"{SITE}/d/a", "d/a.md")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (f"[x]({SITE}/b#top)", "[x](../b.md#top)"),
        (f"[x]({SITE}/d/a#top)", "[x](a.md#top)"),
        ('[x](http://a.test/d/c_(1)?y=2&x=1&utm_source=n "T")', '[x](c.md "T")'),
        (
            "[^1]: a\n\n    [x](/b)\n\n        [y](/b)",
            "[^1]: a\n\n    [x](../b.md)\n\n        [y](/b)",
        ),
        (f"<{SITE}/b>", f"[{SITE}/b](<../b.md>)"),
        ("[x][r]\n\n[r]: <../b#top>", "[x][r]\n\n[r]: ../b.md#top"),
        (f"[![x]({SITE}/b)](/b)", f"[![x]({SITE}/b)](../b.md)"),
        (
            "| [`x`](/b) |\n| --- |\n| \\` [y](/b) \\` |",
            "| [`x`](../b.md) |\n| --- |\n| \\` [y](../b.md) \\` |",
        ),
    ],
)
def test_links_that_change(before, after):
    assert local(before) == after


@pytest.mark.parametrize(
    "text",
    [
        f"[x]({SITE}/other) [y](https://b.test/b) [z](#top) [m](mailto:a@a.test) {SITE}/b",
        "`[x](/b)` ``a ` [x](/b)\nb`` \\[x\\](/b)",
        "````\n```\n[x](/b)\n````",
        "> - ~~~\n>   [x](/b)\n>   ~~~",
        "Code:\n\n    [x](/b)",
    ],
)
def test_text_that_stays(text):
    assert local(text) == text


def test_only_the_targets_of_links_change():
    rng = random.Random(0)
    words = ["`", "``", "\\", "!", "[", "]", "(", "[x](/b)", f"<{SITE}/b>", "\n", " ", "|", "a"]

    def piece(depth):
        text = html.escape("".join(rng.choices(words, k=3)))
        tag = rng.choice(
            ["a", "a", "code", "pre", "span", *["blockquote", "li", "h2"] * (depth < 2)]
        )
        if tag == "a":
            return f"<a href='{rng.choice(['/b#f', '/other'])}'>w{text}</a>"
        return f"<{tag}>{text}{pieces(depth + 1) if tag in ('blockquote', 'li') else ''}</{tag}>"

    def pieces(depth):
        return "".join(piece(depth) for _ in range(4))

    for _ in range(300):
        text = markdown(pieces(0), f"{SITE}/d/a")
        expected = rendered(text).html.replace(f'href="{SITE}/b#f"', 'href="../b.md#f"')
        assert rendered(local(text)).html == expected, text


@pytest.fixture
def site(origin, tmp_path):
    mirror = Mirror(origin, tmp_path / "site")
    links = " ".join(f'See <a href="{to}#x">this page</a>.' for to in ("/", "/b", "/new", "/old"))
    mirror.page("/", "/docs/a", "/b")
    mirror.page("/docs/a", saying=links)
    mirror.page("/b")
    origin.redirect("/old", "/b", 301)
    return mirror


def targets(site):
    links = rendered(site.text("docs/a.md").partition("\n---\n")[2]).css("a")
    found = [link.attributes["href"].removeprefix(site.origin.url) for link in links]
    for target in found:
        assert target[0] == "/" or posixpath.normpath(f"docs/{target[:-2]}") in site.files()
    return " ".join(found)


def test_links_follow_the_pages_that_come_and_go(site):
    site.crawl("--local-links")
    assert targets(site) == "../index.md#x ../b.md#x /new#x ../b.md#x"
    before = site.files()
    assert site.refresh() == {} and site.files() == before
    site.page("/new")
    site.page("/", "/docs/a", "/b")
    site.origin.add("/b", "", 404)
    report = site.refresh()
    assert (report["added"], report["removed"]) == ("new.md", "b.md") and "changed" not in report
    assert "docs/a.md" in report["relinked"]
    assert targets(site) == "../index.md#x /b#x ../new.md#x /old#x"


def test_the_choice_can_be_changed_without_downloading(site):
    site.page("/new")
    site.crawl()
    before = site.text("docs/a.md")
    site.crawl("--local-links")
    assert targets(site) == "../index.md#x ../b.md#x ../new.md#x ../b.md#x"
    site.crawl("--no-local-links")
    assert site.text("docs/a.md") == before and site.origin.paths == []
    assert site.refresh() == {}


def test_an_edited_file_keeps_its_links(site):
    site.crawl()
    (site.root / "docs/a.md").write_text(edited := site.text("docs/a.md") + "Mine.")
    site.crawl("--local-links")
    assert site.text("docs/a.md") == edited


def test_source_code_is_not_rewritten(site):
    site.origin.add("/b", code := f"x = '[a]({site.origin.url}/)'", content_type="text/x-python")
    site.crawl("--local-links")
    assert code in site.text("b.md")


def test_it_needs_a_folder(site):
    with fails("INVALID_PARAM", "--out"):
        command(site.origin, "crawl", site.origin.url, "--local-links")
