"""Focus: whole thoughts, marked gaps, definitions, stopping and stemming."""

import random
import re
import subprocess
import sys
from itertools import pairwise

import pytest

from plainpage import convert
from plainpage.model import tree
from plainpage.model.document import Document
from plainpage.model.writers.markdown import write_markdown
from plainpage.reading.focus import focus
from tests.helpers import rendered
from tests.test_reading import parts_of, placed_words, random_page

GAP = "[…]"
SENTENCE = "The harbour office keeps a record of each boat that comes in, and of its owner."
FILLER = f"<h2>Other</h2>{f'<p>{SENTENCE}' * 30}"
ABOUT = "Lanterns are lit at dusk by whoever has the evening watch on the pier."


def focused(html, query, most=1000, name="markdown"):
    page = convert(FILLER + html + FILLER, main=False, focus=query, max=most, format=name)
    assert page.warnings == []
    return getattr(page, name)


def section(body):
    """With the subject far from the heading, so that only a tie can bring it."""
    return f"<h2>Rules</h2>{f'<p>{SENTENCE}' * 8}{body}{f'<p>{SENTENCE}' * 8}"


@pytest.mark.parametrize(
    ("body", "together"),
    [
        ("<p>To ring the gong, run this:<pre>strike 1</pre>", "run this:\n\n```\nstrike 1\n```"),
        ("<p>The gong has these parts:<ul><li>disc<li>cord</ul>", "parts:\n\n- disc\n- cord"),
        (f"<p>{ABOUT}<pre>wait 1</pre><pre>wait 2</pre><pre>gong 3</pre>", ABOUT),
        (f"<p>{ABOUT}<p>For example:<pre>gong 3</pre>", f"{ABOUT}\n\nFor example:"),
        (
            f"<p>{ABOUT}<pre>light</pre><div class='admonition warning'>"
            "<p class=admonition-title>Warning<p>Never near the gong.</div>",
            ABOUT,
        ),
        (
            "<p>These are kept in the shed:<ul>" + "<li>a coil of rope" * 90 + "<li>a gong</ul>",
            f"shed:\n\n{GAP}\n\n- a",
        ),
    ],
    ids=["colon, code", "colon, list", "code", "short lead-in", "caution", "item of a long list"],
)
def test_a_passage_comes_with_its_context(body, together):
    markdown = focused(section(body), "gong")
    assert "gong" in markdown and together in markdown


@pytest.mark.parametrize(
    ("source", "opening"),
    [("text/markdown", "Ring the gong so:\n\n<!-- lint: off -->"), ("text/plain", "11. Gongs.")],
)
def test_text_documents_have_whole_thoughts_too(source, opening):
    filler = f"{SENTENCE}\n\n" * 20
    body = f"{filler}{opening}\n\n    strike twice\n\n{filler}"
    assert "strike twice" in convert(body, content_type=source, focus="gong").text


def test_a_version_note_comes_with_the_definition_that_it_is_about():
    note = "Changed in version 3.11: the gong is now rung at the same time, unless it is Sunday."
    html = f"<dl><dt><code>light()</code><dd><p>{ABOUT}{f'<p>{SENTENCE}' * 9}<p>{note}</dl>"
    assert f"`light()`\n\n{ABOUT}\n\n{GAP}" in focused(html, "gong")


def test_a_long_caution_keeps_its_title_and_is_never_empty():
    inner = f"{f'<p>{SENTENCE}' * 12}<p>Never strike the gong while boats are coming in to moor."
    html = section(f"<blockquote><p><b>Caution</b>{inner}</blockquote>")
    assert f"> **Caution**\n>\n> {GAP}" in focused(html, "gong")
    assert f"> **Caution**\n>\n> {SENTENCE}" in focused(html, "caution", 500)


def test_rows_share_one_table_and_its_header():
    rows = "".join(f"<tr><td>berth {n}<td>{'gong' if n % 40 == 20 else 'rope'}" for n in range(80))
    tables = rendered(focused(f"<table><tr><th>Place<th>Gear{rows}</table>", "gong")).css("table")
    [lines] = [[row.text().split() for row in table.css("tr")] for table in tables]
    assert lines[:2] == [["Place", "Gear"], [GAP]]
    assert ["berth", "20", "gong"] in lines and ["berth", "60", "gong"] in lines


def test_a_row_has_the_cell_that_spans_it():
    rows = "".join(f"<tr><td>{'gong' if n == 60 else 'a coil of rope'}<td>{n}" for n in range(80))
    html = f"<table><tr><th>Place<th>Gear<th>Shelf<tr><td rowspan=81>Shed<td>oar<td>0{rows}</table>"
    assert "Shed\tgong\t60" in focused(html, "gong", name="text")


def test_an_example_under_its_own_title_comes_with_the_text_above():
    html = f"<h2>Lights</h2><p>{ABOUT}<h3>Example</h3><pre>gong 3</pre>"
    assert f"{ABOUT}\n\n### Example\n\n```\ngong 3" in focused(html, "gong")


def test_a_nested_item_comes_under_its_parent():
    items = "<li>a coil of rope" * 90
    html = f"<ul><li>Shed<ul>{items}<li>a gong</ul><li>Loft<ul>{items}</ul></ul>"
    assert f"- Shed\n\n  {GAP}\n\n  - a" in focused(html, "gong")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("markdown", "[…]\n\n## Gong\n\nRing it.\n\n[…]"),
        ("text", "[…]\n\nGong\n\nRing it.\n\n[…]"),
        ("html", "<p>[…]</p>\n<h2>Gong</h2>\n<p>Ring it.</p>\n<p>[…]</p>"),
    ],
)
def test_every_format_marks_gaps(name, expected):
    assert focused("<h2>Gong</h2><p>Ring it.", "gong", name=name) == expected


def test_a_page_that_is_given_whole_has_no_mark():
    page = convert("<h1>Gong</h1><p>Ring the gong.<hr><p>One gong.", main=False, focus="gong")
    assert GAP not in page.markdown and not page.truncated


@pytest.mark.parametrize("source", ["text/html", "text/markdown", "text/plain"])
@pytest.mark.parametrize("seed", range(12))
def test_a_mark_stands_exactly_where_words_are_missing(seed, source):
    rng = random.Random(seed)
    body = random_page(rng)
    if source != "text/html":
        page = convert(body, "https://a.test/", main=False)
        body = page.markdown if source == "text/markdown" else page.text
    options = {"url": "https://a.test/", "content_type": source, "main": False}
    whole = convert(body, **options)
    words = re.findall(r"w\d+x", whole.text)
    for name in ("markdown", "text", "html"):
        asked, most = rng.sample(words, 3), rng.choice([500, 900, 3000])
        page = convert(body, **options, focus=" ".join(asked), max=most, format=name)
        written = getattr(page, name)
        assert len(written) <= most and any(word in written for word in asked)
        marked = re.findall(r"w(\d+)x|\[…\]", written)
        numbers = [int(number) for number in marked if number]
        assert numbers == sorted(set(numbers))
        for one, other in pairwise(["-1", *marked, str(len(words))]):
            assert not (one and other) or int(other) == int(one) + 1
        if source == "text/html" and name == "markdown" and not page.warnings:
            assert set(placed_words(written)) <= set(placed_words(whole.markdown))
            assert not re.search(r"^[ >]*(?:\d+[.)] +){2}", written, re.M)


@pytest.mark.parametrize(
    ("query", "definition", "rival"),
    [
        (
            "removeprefix",
            "<dl><dt>str.removeprefix(prefix, /)<dd>{}</dl>",
            "str.strip(removeprefix)",
        ),
        ("gc.auto", "<dl><dt>gc.auto<dd>{}</dl>", "gc.autoDetach"),
        ("gc.auto", "<dl><dt>gc.auto<dd>{}</dl>", "maintenance.auto"),
        ("--force-with-lease", "<dl><dt>--[no-]force-with-lease<dd>{}</dl>", "--force"),
        ("-j", "<dl><dt>-j njobs, --jobs=njobs<dd>{}</dl>", "-J"),
        ("pg_dump", "<h2>pg_dump</h2><p>{}", "pg_dumpall"),
        ("pg_dump", "<h2>A</h2><table><tr><th>Name<th>Use<tr><td>pg_dump<td>{}</table>", "pg_ctl"),
        ("Vec::pop", "<h2>pub fn pop&lt;'a, T&gt;(&amp;mut self)</h2><p>{}", "pub fn push(pop)"),
        ("QString", "<h2>QString::QString(int size)</h2><p>{}", "QString QString::left(int n)"),
    ],
)
def test_an_identifier_finds_its_definition_and_not_its_mentions(query, definition, rival):
    mentions = f"<h2>{rival}</h2>" + f"<p>See {query}, and then {query} again." * 20
    text = focused(mentions + definition.format(ABOUT) + mentions, query, 20_000, "text")
    assert ABOUT in text and "again" not in text


def test_an_identifier_finds_its_row_in_a_markdown_document():
    rows = "".join(f"| `tide_{n}` | Like `tide_40`, or `tide_40` twice |\n" for n in range(40))
    source = f"| Name | Use |\n| --- | --- |\n{rows}| `tide_40` | {ABOUT} |\n"
    markdown = convert(source, content_type="text/markdown", focus="tide_40").markdown
    assert markdown == f"{GAP}\n\n| Name | Use |\n| --- | --- |\n| `tide_40` | {ABOUT} |"


def test_an_identifier_that_the_page_lacks_is_named():
    page = convert(f"<dl><dt>gc.auto<dd>{ABOUT}</dl>", main=False, focus="gc.auto or gc.manual")
    assert ABOUT in page.text
    assert [warning.code for warning in page.warnings] == ["IDENTIFIER_ABSENT"]
    assert "mention gc.manual." in page.warnings[0]


MACROS = "".join(f"<p>Rule {n}: no R code may remap a name. {ABOUT}" for n in range(40))


@pytest.mark.parametrize("html", [MACROS, f"<p>{ABOUT}" * 40], ids=["similar words", "none"])
def test_a_lone_identifier_that_the_page_lacks_gives_next_to_nothing(html):
    page = convert(html, main=False, focus="R_NO_REMAP", max=6000)
    assert len(page.markdown) < 500 and page.truncated and not page.next_cursor
    assert [warning.code for warning in page.warnings] == ["IDENTIFIER_ABSENT"]


def test_an_identifier_without_a_definition_gives_the_passages_that_mention_it():
    mention = "If you want the long names, define R_NO_REMAP before you include the header."
    page = convert(f"{MACROS}<p>{mention}{MACROS}", main=False, focus="R_NO_REMAP")
    assert (page.text, page.warnings) == (f"{GAP}\n\n{mention}\n\n{GAP}", [])


@pytest.mark.parametrize(
    ("form", "content_type"),
    [
        ("<p>{}", "text/html"),
        ("<li>{}", "text/html"),
        ("<tr><td>a<td>{}", "text/html"),
        ("{}\n\n", "text/plain"),
        ("- {}\n", "text/markdown"),
    ],
)
def test_a_best_passage_far_down_in_the_reply_is_marked(form, content_type):
    best = "A green lamp hangs at the north pier, and another green lamp hangs beside it."
    others = [
        f"Lamp {n} is green and hangs high, as the list of the harbour says that it should."
        for n in range(30)
    ]
    opening = {"<li": "<ul>", "<tr": "<table><tr><th>kind<th>note"}.get(form[:3], "")

    def reply(texts):
        body = opening + "".join(map(form.format, texts))
        options = {"content_type": content_type, "main": False, "max": 20_000}
        return convert(body, focus="green lamp hangs", **options).text

    before, after = reply([*others, best, *others]).split("[best match]")
    assert len(before) > 2000 and after.index(best) < 10
    assert "[best match]" not in reply([best, *others])


def test_a_reply_cites_the_page_of_its_best_passage():
    texts = ["A lamp is lit.", "Nothing here.", "A green lamp is lit."]
    blocks = [
        block
        for number, text in enumerate(texts, 1)
        for block in (tree.PageMarker(number), tree.Paragraph([tree.Span(text)]))
    ]
    whole = Document(content_type="application/pdf", blocks=blocks)
    found = focus(whole, "green lamp lit", write_markdown, 500)
    assert "<!-- page 1 -->" in found.markdown and found.first_page == 3


def test_an_operator_is_found():
    assert ABOUT in focused(f"<h2>A</h2><p>a @> b. {ABOUT}", "@>")


def test_the_reply_stops_where_relevance_does():
    markdown = focused(f"<h2>Lights</h2><p>{ABOUT}", "who lights the harbour lanterns", 20_000)
    assert ABOUT in markdown and SENTENCE not in markdown


def test_equally_relevant_passages_fill_the_limit():
    html = "".join(f"<h2>Day {n}</h2><p>{ABOUT}" for n in range(300))
    assert len(focused(html, "lanterns", 20_000)) > 19_000


def test_the_best_passage_loses_its_links_if_they_cannot_fit():
    html = f"{FILLER}<p>Ring the <a href=https://a.test/{'a' * 600}>gong</a> at noon."
    page = convert(html, main=False, focus="gong", max=500)
    assert page.markdown == f"{GAP}\n\nRing the gong at noon.\n\n{GAP}"
    assert "only its text" in page.warnings[0]


GERMAN = "Der Hafen ist mit dem Boot und auf der Straße zu erreichen."


@pytest.mark.parametrize(
    ("lang", "filler", "answer", "query"),
    [
        ("en", SENTENCE, "Ferries are tied up.", "tying ferry"),
        ("en", SENTENCE, "The configuration is kept.", "config"),
        ("en", SENTENCE, "Call ringGong first.", "gong"),
        ("de-AT", SENTENCE, "Die Häuser sind alt.", "Haus"),
        ("", GERMAN, "Die Männer sind alt.", "Mannes"),
        ("en", GERMAN, "Die Männer sind alt.", "Mannes"),
        ("fr", SENTENCE, "Ferries are tied up.", "tying"),
        ("x-klingon", SENTENCE, "Ferries are tied up.", "tying"),
        ("日本語", SENTENCE, "Ferries are tied up.", "tying"),
        ("fr", SENTENCE, "Les chevaux sont là.", "cheval"),
        ("fr", SENTENCE, "Il est fermé en été.", "ete"),
        ("", SENTENCE, "Мы говорили о лодках.", "лодки"),
        ("", SENTENCE, "यहाँ किताबें रखी हैं।", "किताबों"),
        ("th", "วันนี้อากาศดี", "ห้องสมุดปิดวันจันทร์", "สมุด"),
        ("ko", "오늘은 날씨가 좋다.", "도서관은 월요일에 쉽니다.", "도서관이"),
    ],
)
def test_other_forms_of_a_word_match(lang, filler, answer, query):
    html = f"<html lang='{lang}'><h2>A</h2>{f'<p>{filler}' * 40}<h2>B</h2><p>{answer}"
    assert convert(html, main=False, focus=query, max=500).text == f"{GAP}\n\nB\n\n{answer}"


def test_the_stemmer_is_loaded_only_for_focus():
    code = (
        "import sys, plainpage; plainpage.convert('<p>a', max=500); print('Stemmer' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_a_long_reply_is_written_only_a_few_times():
    page = convert("".join(f"<h2>Day {n}</h2><p>{ABOUT}" for n in range(2000)), main=False)
    sizes = []

    def write(blocks):
        sizes.append(len(written := write_markdown(blocks)))
        return written

    focus(page._document, "lanterns", write, 100_000)
    assert sum(sizes) < 40 * 100_000


@pytest.mark.parametrize("name", ["markdown", "text"])
def test_a_continued_outline_keeps_its_depth(name):
    html = "<h1>Guide</h1><h2>Tides</h2>" + "".join(f"<h3>Day {n}</h3>" for n in range(60))
    first, *others = parts_of(html, name, outline=True)
    assert GAP not in first and others
    assert all(part.startswith(f"- {GAP}\n  - {GAP}\n    - Day") for part in others)
    assert re.findall(r"Day (\d+)", "".join([first, *others])) == [str(n) for n in range(60)]


def test_a_passage_brings_the_footnotes_that_it_cites():
    filler = f"{SENTENCE}\n\n" * 30
    notes = "".join(f"[^{n}]: Rule {n} of the port.\n\n" for n in range(3))
    source = f"Pay first.[^0] Moor.[^2]\n\n{filler}# Noon\n\nRing the gong.[^1]\n\n# End\n\n{notes}"
    markdown = convert(source, content_type="text/markdown", focus="gong").markdown
    assert re.findall(r"\[\^\d\]: .*", markdown) == ["[^1]: Rule 1 of the port."]


@pytest.mark.parametrize(("repeats", "fits"), [(1, True), (20, False)])
def test_a_footnote_comes_only_if_it_fits(repeats, fits):
    note = " ".join([ABOUT] * repeats)
    html = (
        "<h2>Noon</h2><p>Ring the gong.<sup><a href=#fn1 id=ref1 role=doc-noteref>1</a></sup>"
        f"{FILLER}<section class=footnotes role=doc-endnotes><ol><li id=fn1>{note}</ol></section>"
    )
    markdown = focused(html, "gong")
    assert "gong.[^1]" in markdown and (f"[^1]: {ABOUT}" in markdown) == fits


def test_a_passage_brings_only_its_own_link_definitions():
    definitions = "".join(f"[Berth {n}]: https://a.test/{n}\n" for n in range(200))
    source = f"Ring the gong at [berth\n7] or [there][berth 90].\n\n# End\n\n{definitions}"
    options = {"content_type": "text/markdown", "focus": "gong", "max": 500}
    links = rendered(convert(source, **options).markdown).css("a")
    assert [link.attributes["href"] for link in links] == ["https://a.test/7", "https://a.test/90"]
    assert convert(source, **options, format="text").text.count(GAP) == 1


def test_many_better_matches_do_not_end_a_reply_that_has_room():
    html = "".join(f"<h2>Day {n}</h2><p>{ABOUT}" for n in range(100))
    html += "<h2>Winter</h2><p>Lanterns are lit at four by whoever has the watch on the pier."
    assert "at four" in focused(html + FILLER * 9, "lanterns dusk", 20_000)


def test_words_that_stand_together_beat_the_same_words_apart():
    apart = f"<h2>A</h2><p>Gong: {SENTENCE} {SENTENCE} Noon."
    together = f"<h2>B</h2><p>{SENTENCE} {SENTENCE} Gong: noon."
    assert "Gong: noon." in focused(apart * 9 + together + apart * 9, "gong at noon", 500)


def test_a_numbered_step_in_markdown_brings_its_code():
    step, filler = "1. Ring the gong\n\n```\nstrike 1\n```", f"{SENTENCE}\n\n" * 30
    source = f"{filler}{step}\n\n{filler}"
    assert step in convert(source, content_type="text/markdown", focus="gong", max=500).markdown


def test_two_words_match_the_start_of_one():
    assert "maxlength" in focused("<h2>Forms</h2><p>Set maxlength to limit it.", "max len")


@pytest.mark.parametrize("entries", [80, 180])
def test_the_language_is_known_where_headings_and_paragraphs_alternate(entries):
    entry = "## Eintrag\n\nDas ist der Text, und die Boote sind mit dem Hafen zu sehen.\n\n"
    source = entry * entries + "## Ende\n\nAn manchen Tagen regnet es."
    assert "Tagen" in convert(source, content_type="text/markdown", focus="Tag", max=500).markdown
