"""What choosing left out can be listed and read."""

import gc
import json
import random
import re
import tracemalloc

import numpy as np
import pytest
import turbohtml

import plainpage
from plainpage import convert
from plainpage.formats.html.choose import Choice
from plainpage.formats.html.content import divide, find_doubtful
from plainpage.formats.html.scan import scan_page
from plainpage.model.options import Options
from plainpage.reading.cursors import freeze, thaw
from tests.helpers import fails, run_cli
from tests.omitting import REMARK, links, with_comments
from tests.origin import PROSE, article

PAGE = with_comments()
IDS = ["omitted:menu", "omitted:comments", "omitted:footer"]
KEPT = f"<p>Kept. {PROSE}</p>"


def ids(page):
    return [part.id for part in page.omitted]


def keeping_marked(html):
    """The scan, and a choice of exactly the blocks that say so."""
    scan = scan_page(html, None, Options())
    return scan, np.array([run.text.startswith("Kept") for run in scan.layout.runs])


def parts(html):
    scan, kept = keeping_marked(html)
    return [(part.kind, len(part.runs)) for part in divide(scan, kept)]


def prose(name, count=2):
    return "".join(f"<p>{name} {n}. {PROSE}</p>" for n in range(count))


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        (prose("a", 5), [("text", 5)]),
        ("<p>Share this</p>", []),
        (
            f"<div><div class=bio>{prose('a')}</div><div>{links('b', 12)}</div>"
            f"<aside>{prose('c')}{links('d', 12)}</aside></div>",
            [("text", 2), ("links", 12), ("sidebar", 14)],
        ),
        (f"<h2>One</h2>{prose('a')}<h2>Two</h2>{prose('b')}", [("text", 3), ("text", 3)]),
        (
            "<h2>Replies</h2>" + "".join(f"<div class=comment>{prose(n)}</div>" for n in "ab"),
            [("comments", 5)],
        ),
        ("".join(f"<div class=card>{prose(n)}</div>" for n in "abc"), [("text", 6)]),
        ("".join(f"<div class=signature>{prose(n, 1)}</div>{KEPT}" for n in "abc"), [("text", 3)]),
        ("".join(f"<p>Added in version {n}</p>{KEPT}" for n in range(10)), [("lines", 10)]),
        (f"<div class=comments>{prose('a', 4)}<p>Kept</p>{prose('b')}</div>", [("comments", 6)]),
        (f"<aside>{prose('a')}</aside>" * 2, [("sidebar", 2)]),
    ],
)
def test_a_part_is_one_thing(html, expected):
    assert parts(KEPT + html) == expected


def test_any_page_has_few_parts_and_no_run_in_two():
    pieces = [
        KEPT,
        "<div>",
        "</div>",
        "<aside>",
        "</aside>",
        "<h2>a</h2>",
        "<ul><li>",
        "</ul>",
        "<hr>",
    ]
    chance = random.Random(1)
    for _ in range(100):
        html = "".join(
            chance.choice([*pieces, prose(n, 1), f"<p>b {n}</p>"])
            for n in range(chance.randrange(600))
        )
        scan, kept = keeping_marked(KEPT + html)
        found = divide(scan, kept)
        runs = [index for part in found for index in part.runs]
        assert len(found) <= 31 and len(runs) == len(set(runs)) and not kept[runs].any()
        long = [n for n, run in enumerate(scan.layout.runs) if len(run.text) > 150 and not kept[n]]
        assert set(long) <= set(runs)


@pytest.mark.parametrize(
    ("html", "score", "expected"),
    [
        (prose("a", 4), 0, ["omitted:text"]),
        (prose("a", 1), 0.4, []),
        (f"<footer>{prose('a', 20)}</footer>", 0.4, []),
        (f"<aside>{prose('a', 4)}</aside>", 0, []),
        (f"<aside>{prose('a', 4)}</aside>", 0.4, ["omitted:sidebar"]),
        (links("a", 90), 0.4, []),
    ],
)
def test_only_prose_or_an_uncertain_part_is_doubtful(html, score, expected):
    scan, kept = keeping_marked(KEPT + html)
    doubtful = find_doubtful(scan, Choice(np.where(kept, 1, score), kept), Options())
    assert [part.id for part in doubtful] == expected


@pytest.mark.parametrize("format", ["markdown", "text", "html"])
def test_each_part_is_read_by_its_id(format):
    page = convert(PAGE, format=format)
    assert ids(page) == IDS
    assert page.omitted[1].preview.startswith("Comments 1. Reader 0 I grew up")
    for part in page.omitted:
        read = convert(PAGE, section=part.id, format=format)
        assert len(getattr(read, format)) == read.total_chars == part.chars
        assert read.omitted == page.omitted and len(part.preview) <= 100


def test_a_part_takes_the_reading_options():
    asked = {"section": "omitted:comments"}
    assert convert(PAGE, **asked, outline=True).text.startswith("- Comments (comments, ")
    assert "1957" in convert(PAGE, **asked, focus="1957", max=500).text
    first = convert(PAGE, **asked, max=500)
    rest = convert(PAGE, **asked, cursor=first.next_cursor)
    assert (first.text + rest.text).count(REMARK) == 20
    assert "](" not in convert(PAGE, section="omitted:menu", link_urls=False).markdown


def test_fetch_and_its_cursors(origin, settings):
    url = origin.add("/", PAGE)
    first = plainpage.fetch(url, settings=settings, section="omitted:comments", max=500)
    rest = plainpage.fetch(url, settings=settings, cursor=first.next_cursor)
    assert "1969" in rest.text and ids(rest) == IDS and origin.paths == ["/"]


def test_a_cursor_does_not_bring_back_what_was_excluded(origin, settings):
    url = origin.add("/", PAGE)
    first = plainpage.fetch(url, settings=settings, exclude="#comments", max=500)
    plainpage.fetch(url, settings=settings, max=500)
    assert "omitted:comments" not in ids(
        plainpage.fetch(url, settings=settings, cursor=first.next_cursor)
    )


def test_an_unknown_id():
    with fails("NO_MATCH", ", ".join(IDS)):
        convert(PAGE, section="omitted:sidebar")
    with fails("NO_MATCH", "Nothing sizeable"):
        convert(article(), section="omitted:menu")
    with fails("NO_MATCH", "main on"):
        convert(PAGE, section="omitted:menu", main=False)


def test_a_heading_cannot_take_an_id():
    html = PAGE.replace("Part 3", "omitted:menu")
    assert "Menu link" in convert(html, section="omitted:menu").text
    assert "entry number 3" in convert(html, section="omitted-menu").text


@pytest.mark.parametrize(
    "options", [{"main": False}, {"select": "article"}, {"content_type": "text/markdown"}]
)
def test_nothing_is_omitted_where_nothing_is_chosen(options):
    assert convert(f"Tides\n{PAGE}", **options).omitted == []


def test_what_was_excluded_is_in_no_part():
    assert ids(convert(PAGE, exclude="nav, #comments")) == ["omitted:footer"]


@pytest.mark.parametrize(
    "hiding",
    [
        "<div hidden>{}</div>",
        "<style>.z{{display:none}}</style><div class=z>{}</div>",
        "<template>{}</template>",
    ],
)
def test_hidden_text_is_in_no_part(hiding):
    hidden = hiding.format(f"<nav>{links('Secret', 20)}</nav>{prose('Secret')}")
    html = PAGE.replace("<body>", f"<body>{hidden}").replace("<li>", "<li><b hidden>Secret</b>")
    assert ids(convert(html)) == IDS
    assert not any("Secret" in convert(html, section=name).text for name in IDS)


def test_pages_freeze_with_and_without_their_html():
    page = convert(PAGE + "\ud800")
    assert thaw(freeze(page._document)).omitted == page.omitted


def test_pages_that_are_held_do_not_hold_their_html_unpacked():
    convert(PAGE)
    tracemalloc.start()
    pages = [convert(f"{PAGE}<script>{'let a = 1;' * 50_000}</script>") for _ in range(30)]
    gc.collect()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 5 * 500_000 and ids(pages[0]) == IDS


def test_the_command_line():
    listed = run_cli("convert", "-", "--omitted", stdin=PAGE)
    assert re.findall(r"--section (\S+)", listed.stderr) == IDS and REMARK not in listed.stdout
    assert REMARK in run_cli("convert", "-", "--section", IDS[1], stdin=PAGE).stdout
    fields = json.loads(run_cli("convert", "-", "--format", "json", stdin=PAGE).stdout)
    assert [part["id"] for part in fields["omitted"]] == IDS


def test_a_page_is_parsed_once_however_much_is_asked_of_it(monkeypatch):
    parsed, parse = [], turbohtml.parse
    monkeypatch.setattr(turbohtml, "parse", lambda *a, **k: parsed.append(a) or parse(*a, **k))
    page = convert(PAGE)
    assert [part["id"] for part in page.to_dict()["omitted"]] == IDS
    assert page.find_quote("Menu link").match == "exact" and len(parsed) == 1
    older, *_ = [convert(PAGE) for _ in range(3)]
    assert ids(older) == IDS and older.find_quote("Menu link").match == "exact"
    assert len(parsed) == 5
