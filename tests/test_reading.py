"""Long pages: max, cursor, outline, section and focus."""

import pickle
import random
import re

import pytest

import plainpage
from plainpage import convert, fetch
from plainpage.model import tree
from plainpage.model.document import Document
from plainpage.model.options import Options
from plainpage.model.writers.markdown import write_markdown
from plainpage.reading import excerpt
from plainpage.reading.cursors import freeze, thaw
from plainpage.reading.nodes import Node, cut
from tests.helpers import GFM, fails, rendered
from tests.origin import PROSE, article, long_article


def random_page(rng):
    """Each word of the content is unique and numbered, so that loss, repeats and order show."""
    counter = iter(range(10**6))

    def words(most):
        return " ".join(
            f"w{next(counter)}x" + rng.choice(["", "", "", ".", "*"])
            for _ in range(rng.randint(1, most))
        )

    def some(most, make):
        return "".join(make() for _ in range(rng.choice([1, 2, 3, most])))

    def inline(most=8):
        forms = ["{} ", "{} ", "<b>{}</b> ", "<a href=/l>{}</a> ", "<code>{}</code> ", "{}<br>"]
        return some(most, lambda: rng.choice(forms).format(words(12)))

    def block(depth=0):
        kinds = [
            lambda: f"<p>{inline(40)}</p>",
            lambda: f"<h{(level := rng.randint(2, 4))}>{words(4)}</h{level}>",
            lambda: "<pre class=lang-c>" + some(60, lambda: f"  {words(8)}\n") + "</pre>",
            lambda: (
                "<table><tr><th>left<th>right"
                + some(40, lambda: f"<tr><td>{words(5)}<td>{inline()}")
                + "</table>"
            ),
            lambda: "<ol>" + some(6, lambda: f"<li>{inline()}{block(depth + 1)}</li>") + "</ol>",
            lambda: f"<blockquote>{some(4, lambda: block(depth + 1))}</blockquote>",
            lambda: f"<dl><dt>{words(3)}<dd>{block(depth + 1)}</dl>",
        ]
        return rng.choice(kinds[: 7 if depth < 2 else 4])()

    return "".join(block() for _ in range(rng.randint(3, 10)))


def placed_words(markdown):
    """Each word, and whether a Markdown reader finds it in a code block or a table."""
    body = rendered(markdown)
    inside = {
        tag: set(re.findall(r"w\d+x", " ".join(n.text() for n in body.css(tag))))
        for tag in ("pre", "table")
    }
    return [
        (word, word in inside["pre"], word in inside["table"])
        for word in re.findall(r"w\d+x", body.text())
    ]


@pytest.mark.parametrize("seed", range(25))
def test_cursors_yield_everything_once_in_order_while_the_page_changes(origin, settings, seed):
    rng = random.Random(seed)
    url = origin.add("/", html := random_page(rng))
    whole, found, cursor = convert(html, url, main=False), [], None
    while True:
        most = rng.choice([500, 501, 900, 3000])
        part = fetch(url, settings=settings, main=False, max=most, cursor=cursor)
        origin.add("/", "<p>Something else.")
        assert len(part.markdown) <= most and part.warnings == []
        assert (part.words, part.total_chars) == (whole.words, len(whole.markdown))
        fences = [token for token in GFM.parse(part.markdown + "\n\nEND") if token.type == "fence"]
        assert all(token.info == "c" and "END" not in token.content for token in fences)
        assert all(
            table.css_first("th").text() == "left" for table in rendered(part.markdown).css("table")
        )
        found += placed_words(part.markdown)
        cursor = part.next_cursor
        assert part.truncated == bool(cursor)
        if not cursor:
            break
    assert found == placed_words(whole.markdown)
    assert origin.paths == ["/"]


def parts_of(html, name="markdown", **options):
    parts, cursor = [], None
    while cursor or not parts:
        page = convert(
            html, "example.com", main=False, max=500, format=name, cursor=cursor, **options
        )
        parts.append(getattr(page, name))
        cursor = page.next_cursor
    assert max(map(len, parts)) <= 500
    return parts


@pytest.mark.parametrize("name", ["markdown", "text", "html"])
def test_a_cut_falls_between_blocks_and_not_after_a_heading(name):
    parts = parts_of(long_article(paragraphs=9), name)
    assert all(part.removesuffix("</p>").endswith("anyone has.") for part in parts)


@pytest.mark.parametrize("most", [500, 1999, 7000])
def test_a_part_takes_every_block_that_fits_and_is_written_about_twice(most):
    page = convert("".join(f"<p>Tide <b>{n}</b> was {'very ' * (n % 9)}high." for n in range(900)))
    written = []

    def write(blocks):
        written.extend(blocks)
        return write_markdown(blocks)

    blocks = cut(Node(page._document.blocks), 0, write, most)[0]
    assert (
        len(write_markdown(blocks))
        <= most
        < len(write_markdown(page._document.blocks[: len(blocks) + 1]))
    )
    assert len(written) < 3 * len(blocks)


@pytest.mark.parametrize(
    "html",
    [
        "<p>" + "字" * 2000,
        "<pre>" + "字" * 2000,
        f"<p><a href=/{'a' * 900}>{'字' * 2000}</a><img src=/{'b' * 900}>",
        f"<table><tr><th>{'a ' * 400}<th>b<tr><td>{'字' * 1000}<td>{'字' * 1000}",
        "<ul><li>" * 40 + "<math><mi>" + "字" * 2000,
    ],
    ids=["no spaces", "one line", "long address", "long header", "deep maths"],
)
def test_what_cannot_be_cut_well_is_still_not_lost(html):
    assert "".join(parts_of(html)).count("字") == 2000


def test_a_markdown_document_keeps_its_fences_when_cut():
    source = "# Title\n\n```sh\n" + "# not a heading\n" * 60 + "```\n\n## End\n\nBye."
    assert all(
        part.count("```") == 2 for part in parts_of(source, content_type="text/markdown")[:2]
    )
    assert convert(source, content_type="text/markdown", section="end").markdown == "## End\n\nBye."


def test_bad_cursors(origin, settings):
    url = origin.add("/", long_article())
    cursor = fetch(url, settings=settings, max=500).next_cursor
    for other_url, other_cursor in [(url + "x", cursor), (url, "0" * 20 + "-1-2"), (url, "junk")]:
        with fails("INVALID_CURSOR"):
            fetch(other_url, settings=settings, cursor=other_cursor)
    with fails("INVALID_CURSOR"):
        convert(long_article("second"), url, cursor=cursor)
    assert origin.paths == ["/"]


class Shouting:
    def __reduce__(self):
        return print, ("It ran.",)


def test_a_stored_page_that_cannot_be_loaded_is_a_miss(capsys):
    frozen = freeze(convert(long_article())._document)
    assert thaw(frozen).markdown == convert(long_article()).markdown
    moved = frozen.replace(b"model.tree", b"model.eert")
    for damaged in (b"", frozen[:-50], moved, pickle.dumps([1]), pickle.dumps(Shouting())):
        assert thaw(damaged) is None
    assert not capsys.readouterr().out


SECTIONS = (
    "<h1>Guide</h1><h2>Set up</h2><p>a<h3>Notes</h3><p>b<h2>使い方</h2><p>c<h3>Notes</h3><p>d"
)


def test_outline():
    assert convert(SECTIONS, main=False, outline=True).markdown.split("\n") == [
        "- Guide (`guide`, 60 chars)",
        "  - Set up (`set-up`, 26 chars)",
        "    - Notes (`notes`, 12 chars)",
        "  - 使い方 (`使い方`, 23 chars)",
        "    - Notes (`notes--2`, 12 chars)",
    ]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("SET UP", "## Set up\n\na\n\n### Notes\n\nb"),
        ("notes--2", "### Notes\n\nd"),
        ("up", "## Set up\n\na\n\n### Notes\n\nb"),
    ],
)
def test_section(name, expected):
    assert convert(SECTIONS, main=False, section=name).markdown == expected


def test_a_missing_section_lists_the_ids():
    with fails("NO_MATCH", "guide, set-up"):
        convert(SECTIONS, main=False, section="other")


@pytest.mark.parametrize(
    ("filler", "answer", "question"),
    [
        (PROSE, "Moorings are rented by the month.", "how to rent a mooring"),
        ("今天的天气很好，我们去公园散步。" * 6, "图书馆星期一不开门。", "图书馆什么时候开门"),
        (
            "今日は天気がよいので公園を歩きました。" * 6,
            "図書館は月曜日が休みです。",
            "図書館の休みはいつ",
        ),
    ],
)
def test_focus(filler, answer, question):
    body = f"<h2>A</h2>{f'<p>{filler}</p>' * 30}<h2>B</h2><h3>C</h3><p>{answer}</p>"
    page = convert(article(body=body), main=False, focus=question, max=500)
    assert page.markdown.startswith("# Tides") and page.markdown.endswith(
        f"## B\n\n### C\n\n{answer}"
    )
    assert page.truncated and len(page.markdown) <= 500


def test_focus_gives_whole_sentences_of_a_long_paragraph():
    answer = (
        "Moorings are <b>rented</b> by the <code>month</code>, and paid for at the <i>office</i>."
    )
    html = "<p>" + "A tide is <b>high</b> twice a day, as the <i>tables</i> on the wall say. " * 20
    text = convert(html + answer + html[3:], main=False, focus="rented", max=500).text
    assert "Moorings are rented by the month, and paid for at the office." in text
    lines = set(text.split("\n\n")) - {"[…]"}
    assert all(line[0] in "AM" and line[-1] == "." for line in lines)


def test_focus_without_a_match_says_so():
    page = convert(long_article(), focus="zebra", max=500)
    assert page.markdown.startswith("# Tides") and "Nothing on the page" in page.warnings[0]


def test_a_section_has_the_notes_that_it_cites():
    html = (
        "<h2>A</h2><p>One<sup><a href=#m>1</a></sup><h2>B</h2><p>Two<sup><a href=#n>2</a></sup>"
        "<h2>C</h2><ol><li id=m>First note<li id=n>Second note</ol>"
    )
    part = plainpage.convert(html, main=False, section="a").markdown
    assert part == "## A\n\nOne[^1]\n\n[^1]: First note"


@pytest.mark.parametrize("options", [{"section": "neap"}, {"focus": "neap"}])
def test_a_part_names_the_page_that_it_is_on(options):
    blocks = []
    for number, word in enumerate(["Spring", "Neap", "Ebb"], 1):
        spans = [tree.Span(word)]
        blocks += [tree.PageMarker(number), tree.Heading(2, spans), tree.Paragraph(spans)]
    page = Document(content_type="application/pdf", blocks=blocks)
    markdown = excerpt(page, Options(**options)).markdown
    assert "<!-- page 2 -->\n\n## Neap\n\nNeap" in markdown and not markdown.endswith("-->")


def test_exclude_says_that_it_does_nothing_to_a_document():
    page = plainpage.convert("High water", content_type="text/plain", exclude="p")
    assert "exclude was ignored" in page.warnings[0]


NUMBERED = ["1.5.4 Knots", "5 Boats", "5.4 Sails", "5.4.1 Jibs", "6.1.2 Top 5 oars", "A.1 Maps"]


@pytest.mark.parametrize(
    ("wanted", "title"),
    [("5.4", 2), ("5.4.", 2), ("5", 1), ("1.5.4", 0), ("5.4.1", 3), ("A.1", 5), ("5 oars", 4)],
)
def test_a_number_names_only_its_own_section(wanted, title):
    html = "".join(f"<h2>{title}</h2><p>{PROSE}" for title in NUMBERED)
    assert convert(html, main=False, section=wanted).text == f"{NUMBERED[title]}\n\n{PROSE}"


def test_a_heading_is_told_from_those_that_share_its_id():
    titles = ["C", "C++", "C# notes", "Install", "Install"]
    page = convert("".join(f"<h2>{title}</h2><p>{PROSE}" for title in titles), main=False)
    for wanted, title in {"C": "C", "c++": "C++", "C#": "C# notes", "install": "Install"}.items():
        assert page.read(section=wanted).text == f"{title}\n\n{PROSE}"
    assert page.read(section="c+notes").text == f"C# notes\n\n{PROSE}"
    with fails("NO_MATCH", "several headings match 'Install'. Ids include install, install--2"):
        page.read(section="Install")
    with fails("NO_MATCH", "no heading"):
        page.read(section="Install++")


def test_a_part_of_a_number_names_no_section():
    with fails("NO_MATCH", "6-1-2-top-5-oars"):
        convert("".join(f"<h2>{title}</h2><p>a" for title in NUMBERED), main=False, section="6.1")


def test_a_section_has_only_the_link_definitions_that_it_uses():
    source = "# A\n\nSee [one].\n\n# B\n\nSee [two].\n\n[one]: /1\n[two]: /2\n"
    page = convert(source, content_type="text/markdown", section="A")
    assert page.markdown == "# A\n\nSee [one].\n\n[one]: /1"


def test_a_part_does_not_end_with_a_heading_inside_a_list():
    html = "<ul><li>" + f"<h3>Day</h3><p>{PROSE}</p>" * 20
    assert not any(part.endswith("Day") for part in parts_of(html))


@pytest.mark.parametrize("room", range(0, 24, 4))
def test_a_heading_does_not_end_a_part_before_a_block_that_is_too_long(room):
    html = f"<p>{'a' * (490 - room)}<h2>Usage</h2><pre>" + "run --all --quietly\n" * 99
    assert not convert(html, main=False, max=500).markdown.endswith("Usage")


@pytest.mark.parametrize("name", ["markdown", "text", "html"])
@pytest.mark.parametrize("source", ["# {}", "{}"], ids=["heading", "paragraphs"])
def test_words_of_a_markdown_document_are_neither_split_nor_repeated(name, source):
    words = [f"w{n}x" for n in range(300)]
    linked = "".join(f"{word} [a](/b) " + "\n\n" * (word[-2] == "0") for word in words)
    source = source.format(" ".join(words) if "#" in source else linked)
    parts = parts_of(source, name, content_type="text/markdown")
    assert re.findall(r"w\d+x", " ".join(parts)) == words
