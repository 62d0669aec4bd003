"""A page as chunks for retrieval."""

import json
import random
import re
from dataclasses import asdict, replace

import pytest

from plainpage import Page, convert
from tests.formats.test_pdf import make_pdf, text
from tests.helpers import GFM, fails, run_cli
from tests.origin import PROSE, linking, long_article
from tests.test_reading import random_page

URL = "https://example.com/guide"


def chunks(html, size=2000, url=URL, **keywords):
    return convert(html, url, main=False).chunks(size, **keywords)


def count_words(text):
    return len(text.split())


def paragraphs(name, count):
    return "".join(f"<p>{name} {n}. {PROSE}</p>" for n in range(count))


@pytest.mark.parametrize("seed", range(40))
def test_chunks_fit_and_hold_every_word_in_order(seed):
    rng = random.Random(seed)
    page = convert(random_page(rng), URL, main=False)
    length, size = rng.choice([(len, 80), (len, 300), (len, 1500), (count_words, 40)])
    found = page.chunks(size, length)
    assert max(length(chunk.text) for chunk in found) <= size
    assert len({chunk.id for chunk in found}) == len(found)
    # A table's header comes again, so each word counts where it first stands.
    words = [re.findall(r"w\d+x", t) for t in ("\n".join(c.text for c in found), page.markdown)]
    assert list(dict.fromkeys(words[0])) == list(dict.fromkeys(words[1]))
    for chunk in found:
        assert GFM.parse(f"{chunk.text}\n\nEnd")[-2].content == "End"  # no fence is left open


def test_chunks_follow_sections_and_name_their_place():
    html = (
        f"<h1>Guide</h1>{paragraphs('Intro', 5)}<h2 id=install>Install <code>it</code></h2>"
        f"{paragraphs('Install', 16)}<section id='größe x'><h3>On *Linux*</h3>{paragraphs('Linux', 8)}"
        f"</section><h3>Elsewhere</h3>{paragraphs('Elsewhere', 8)}"
    )
    found = chunks(html, url=f"{URL}#old")
    assert [(c.text[:10], c.headings, c.url.removeprefix(URL)) for c in found] == [
        ("# Guide\n\nI", ["Guide"], ""),
        ("## Install", ["Guide", "Install it"], "#install"),
        ("Install 8.", ["Guide", "Install it"], "#install"),
        ("### On \\*L", ["Guide", "Install it", "On *Linux*"], "#gr%C3%B6%C3%9Fe%20x"),
        ("### Elsewh", ["Guide", "Install it", "Elsewhere"], "#install"),
    ]
    assert [chunk.url for chunk in chunks(html, url=None)[:2]] == [None, "#install"]


def test_small_sections_are_merged():
    found = chunks("".join(f"<h2>Part {n}</h2><p>One short line.</p>" for n in range(300)))
    assert min(len(chunk.text) for chunk in found) > 500
    assert all(chunk.text.startswith("## Part") for chunk in found)


ENTRIES = [
    "<dl><dt id=f{n}>sig{n}()</dt><dd>{body}</dd></dl>",
    "<h3>sig{n}()</h3>{body}",
    "<pre id=f{n}>sig{n}()</pre>{body}",
    "<div id=f{n}><p>sig{n}() gives a number.</p>{body}</div>",
]


@pytest.mark.parametrize("form", ENTRIES)
@pytest.mark.parametrize("size", range(590, 640, 7))
def test_a_signature_stays_with_its_description(form, size):
    entries = [form.format(n=n, body=paragraphs(f"about{n}", 3 - n % 3)) for n in range(30)]
    html = "<h2>All the functions of this module, with what they do</h2>" + "".join(entries)
    texts = [chunk.text for chunk in chunks(html, size)]
    for n in range(30):
        (holder,) = [text for text in texts if f"sig{n}(" in text]
        assert holder.count(f"about{n} ") == 3 - n % 3


def test_long_code_is_fenced_again_and_a_table_repeats_its_header():
    code = "\n".join(f"    line({n})" for n in range(200))
    found = chunks(f"<pre><code class=language-python>{code}</code></pre>", 400)
    assert (
        "\n".join(c.text.removeprefix("```python\n").removesuffix("\n```") for c in found) == code
    )
    rows = "".join(f"<tr><td>Port {n}<td>{n} m" for n in range(100))
    found = chunks(f"<h2>Tides</h2><table><tr><th>Port<th>Height{rows}</table>", 300)
    assert all("| Port | Height |\n| --- | --- |\n| Port " in chunk.text for chunk in found)
    assert found[0].text.startswith("## Tides") and len(found) > 5


def test_markup_that_leaves_no_room_goes_and_its_text_stays():
    link = f"https://example.com/{'x' * 400}"
    found = chunks(f"<p>Before. <a href={link}>The words</a> after.", 200)
    assert link in "".join(chunk.text for chunk in found) and "The words" in found[1].text
    header = "".join(f"<th>Column {n}" for n in range(40))
    found = chunks(f"<table><tr>{header}<tr>{'<td>cell' * 40}</table>", 200)
    joined = " ".join(chunk.text for chunk in found)
    assert joined.count("cell") == joined.count("Column") == 40 and len(found) < 15


@pytest.mark.parametrize("seed", range(10))
def test_an_edit_changes_at_most_two_ids(seed):
    rng = random.Random(seed)
    html = "".join(f"<h2>Part {n}</h2>{paragraphs(f'P{n}', rng.randint(1, 40))}" for n in range(8))
    before = {chunk.id for chunk in chunks(html)}
    for at in rng.sample([found.start() for found in re.finditer("</p>", html)], 10):
        after = {chunk.id for chunk in chunks(f"{html[:at]} {PROSE}{html[at:]}")}
        assert 1 <= len(before - after) <= 2 and 1 <= len(after - before) <= 2


def test_an_insertion_in_a_long_text_leaves_most_ids():
    lines = [f"Paragraph {n}. {PROSE}" for n in range(2000)]
    texts = "\n\n".join(lines), "\n\n".join([*lines[:700], "A new one.", *lines[700:]])
    before, after = ({c.id for c in convert(t, content_type="text/plain").chunks()} for t in texts)
    assert len(before) > 200 and len(before - after) < 10


def test_ids_differ_between_pages_and_between_twins():
    html = f"<h2>Same</h2>{paragraphs('Same', 8)}" * 2
    ids = [chunk.id for url in (URL, f"{URL}2") for chunk in chunks(html, url=url)]
    assert len(set(ids)) == 4 and all(re.fullmatch("[0-9a-f]{32}", name) for name in ids)


def test_a_pdf_is_cited_by_page():
    pdf = make_pdf(*(text(f"Entry {n}. {PROSE}") for n in range(70)))
    page = convert(pdf, f"{URL}.pdf")
    for chunk in page.chunks(600):
        number = re.fullmatch(rf"{URL}\.pdf#page=(\d)", chunk.url)[1]
        entry = re.search(r"Entry \d+\.", chunk.text)[0]
        assert entry in convert(pdf, section=f"#page={number}").markdown
    assert number == "4"


def test_markdown_is_chunked_as_written_without_its_front_matter():
    items = "".join(f"- Step {n}\n\n  ```sh\n  run {n}\n\n  stop {n}\n  ```\n" for n in range(30))
    source = f"---\ntitle: Steps\n---\n\nSteps\n=====\n\n_Read_ this.\n\n{items}"
    found = convert(source, content_type="text/markdown").chunks(200)
    assert found[0].text.startswith("Steps\n=====\n\n_Read_ this.")
    assert all(c.text.count("```") % 2 == 0 and c.headings == ["Steps"] for c in found)


def test_bad_arguments_and_an_empty_page():
    assert chunks("<p> </p>") == []
    for size in (0, "9", 2.5):
        with fails("INVALID_PARAM", "size"):
            chunks("<p>a", size)
    with fails("INVALID_PARAM", "length"):
        chunks("<p>a", length=str.split)
    with fails("INVALID_PARAM", "too small"):
        chunks("<p>a*b", 1)


def lines_of(text):
    return [json.loads(line) for line in text.splitlines()]


def test_the_command_line_gives_the_same_chunks_everywhere(origin, tmp_path):
    html = long_article()
    url = origin.add("/guide", html)
    (tmp_path / "guide.html").write_text(html)
    (tmp_path / "list.txt").write_text(f"{url}\n{origin.url}/missing\n")
    expected = [asdict(chunk) for chunk in convert(html, url).chunks(900)]
    for command in (
        ["fetch", url],
        ["crawl", url],
        ["convert", tmp_path / "guide.html", "--url", url],
        ["fetch", "--from", tmp_path / "list.txt"],
    ):
        asked = *command, "--format", "chunks", "--chunk-size", 900
        found = lines_of(run_cli(*asked, PLAINPAGE_ALLOW=origin.authority).stdout)
        assert [{name: line[name] for name in expected[0]} for line in found] == expected
    assert "only for the format chunks" in run_cli("fetch", url, "--chunk-size", 900).stderr


def test_a_refresh_of_chunks_changes_one_file_and_one_id(origin, tmp_path):
    start, html = origin.add("/", linking("Home", "/guide")), long_article()
    origin.add("/guide", html)
    out = tmp_path / "out"

    def crawl(*flags):
        return run_cli("crawl", start, "--out", out, *flags, PLAINPAGE_ALLOW=origin.authority)

    def ids():
        return {line["id"] for file in out.glob("[!.]*") for line in lines_of(file.read_text())}

    crawl("--format", "chunks")
    before = ids()
    origin.add("/guide", html.replace("number 17 says", "number 17 now says"))
    report = json.loads(crawl("--format", "chunks", "--refresh").stdout)
    assert [page["file"] for page in report["changed"]] == ["guide.jsonl"]
    assert (len(before - ids()), len(ids() - before), report["unchanged"]) == (1, 1, 1)
    assert json.loads(crawl("--refresh").stdout)["unchanged"] == 2  # the folder knows its format


def test_advertisements_and_spots_in_a_sentence_are_not_cited():
    def page(slot):
        body = "".join(f"<p>{n}. {PROSE}<a id=ref-{slot}{n}></a></p>" for n in range(9))
        return f"<div id=wrap-{slot}><p>Top.<h1>Tides</h1><div id=ad-{slot}></div>{body}</div>"

    assert chunks(page(1), 250) == chunks(page(2), 250)
    assert {chunk.url for chunk in chunks(page(1), 250)} == {URL}
    assert convert(page(1), main=False, section="#ad-1").text.startswith("0. The tide")


def test_an_answer_that_goes_on_cites_its_question():
    answers = [f"<a name=q{n}></a><p><b>Why {n}?</b></p>{paragraphs(f'A{n}', 6)}" for n in (1, 2)]
    found = chunks("<h1 id=faq>Questions</h1>" + "".join(answers), 700)
    assert [chunk.url.removeprefix(URL) for chunk in found] == ["#faq", "#q1", "#q2", "#q2"]


def test_chunks_of_a_part_know_where_it_stands():
    parts = [f"<h2 id=p{n}>Part {n}</h2>{paragraphs(f'Word{n}', 9)}" for n in range(3)]
    html = f"<h1 id=top>Guide</h1>{paragraphs('Intro', 1)}{''.join(parts)}"

    def place(**options):
        first = convert(html, URL, main=False, **options).chunks()[0]
        return first.headings, first.url.removeprefix(URL)

    cursor = convert(html, URL, main=False, max=800).next_cursor
    assert place(cursor=cursor, max=800) == (["Guide", "Part 0"], "#p0")
    assert place(section="#p1") == place(focus="word1") == (["Guide", "Part 1"], "#p1")
    pdf = make_pdf(*(text(f"Entry{n}. {PROSE}") for n in range(70)))
    assert convert(pdf, URL, focus="entry69").chunks()[0].url == f"{URL}#page=4"


def test_a_chunk_cites_no_place_that_lies_beyond_its_start():
    entry = "<dl><dt id=error>Error<dd>It has:<dl><dt id=error.msg>msg<dd>The message.</dl></dl>"
    errors = f"<h2 id=errors>Errors</h2>{entry}"
    more = "<h2 id=more>More</h2><p>That is all.</p>"
    assert [chunk.url for chunk in chunks(errors + more)] == [f"{URL}#errors"]
    assert [chunk.url for chunk in chunks(f"<h1>Guide</h1><p>Welcome.</p>{errors}")] == [URL]


def _noted(note):
    claims = "".join(f"Claim {n} is this.[^{n}] {PROSE}\n\n" for n in range(12))
    return claims + "".join(f"[^{n}]: Source {n}. {note}\n\n" for n in range(12))


@pytest.mark.parametrize("size", [300, 500, 2000])
def test_a_chunk_has_the_notes_that_it_cites(size):
    html = "".join(
        f"<p>{PROSE}<sup><a href=#fn{n} role=doc-noteref>{n}</a></sup>" for n in range(12)
    )
    notes = "".join(f"<li id=fn{n}>The book of year {n}, at its end." for n in range(12))
    pages = [
        convert(_noted("It is in the book."), content_type="text/markdown"),
        convert(f"{html}<section class=footnotes><ol>{notes}</ol></section>", main=False),
    ]
    for page in pages:
        cited = []
        for chunk in page.chunks(size):
            cited += (labels := re.findall(r"\[\^\d+\](?!:)", chunk.text))
            assert len(chunk.text) <= size
            assert [chunk.text.count(f"{label}:") for label in labels] == [1] * len(labels)
        assert len(cited) == 12


def test_a_note_of_over_half_the_size_stays_only_in_its_place():
    page = convert(_noted(PROSE * 2), content_type="text/markdown")
    assert "\n\n".join(chunk.text for chunk in page.chunks(500)) == page.markdown.strip()


def test_equal_chunks_of_two_files_have_different_ids():
    def ids(name, url=None):
        document = replace(convert(f"<h1>Notes</h1><p>{PROSE}", url)._document, name=name)
        return [chunk.id for chunk in Page._of(document).chunks()]

    assert ids("a/notes.html") == ids("a/notes.html") != ids("b/notes.html")
    assert ids("a/notes.html", "https://a.example/") == ids(None, "https://a.example/")
