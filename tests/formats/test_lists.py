"""Lists keep their numbers and their code, and do not bury sections."""

import random
import re
from html import escape

import pytest

import plainpage
from tests.helpers import markdown, rendered

SECTIONS = [
    ("<ul><li><h2>A</h2>a<li><h2>B</h2>b</ul>", "## A\n\na\n\n## B\n\nb"),
    ("<ul><li><h2>A</h2><ul><li><h3>B</h3>b</ul></ul>", "## A\n\n### B\n\nb"),
    ("<ul><li><p>a<h2>B</h2>b<h2>C</h2>c</ul>", "a\n\n## B\n\nb\n\n## C\n\nc"),
    ("<ul><li><img src=/i><h2>A</h2>a</ul>", "![](https://example.com/i)\n\n## A\n\na"),
    ("<ul><li><h2>A</h2>a<li><h2>B</h2>b<li>c</ul>", "## A\n\na\n\n## B\n\nb\n\n- c"),
    ("<ol reversed><li><h2>A</h2>a<li><h2>Step 1</h2>b</ol>", "## 2. A\n\na\n\n## Step 1\n\nb"),
    # Titles alone, a date above its title, and one heading among items are still lists.
    ("<ul><li><h3>A</h3><li><h3>B</h3></ul>", "- ### A\n- ### B"),
    ("<ul><li><p>May<h3>A</h3>a</ul>", "- May\n\n  ### A\n\n  a"),
    ("<ul><li>a<li><h3>B</h3>b</ul>", "- a\n\n- ### B\n\n  b"),
]
NUMBERS = [
    ("<ol><li>a<li>b<li value=7>c<li>d</ol>", "1. a\n2. b\n\n7) c\n8) d"),
    ("<ol><li>a<li><li>c</ol>", "1. a\n\n3) c"),
    ("<ol start=123456789><li>a</ol>", "123456789. a"),
    ("<ol start=-1><li>a<li>b</ol>", "- -1. a\n\n0) b"),
    ("<ol start=999999999><li>a<li>b</ol>", "999999999. a\n\n+ 1000000000. b"),
    ("<dl><dd><ol><li>a</ol></dl><ol><li>b</ol>", "1. a\n\n1) b"),
]


@pytest.mark.parametrize(("html", "expected"), SECTIONS + NUMBERS)
def test_list(html, expected):
    assert markdown(html) == expected


def numbered(rng, depth=0):
    """Random ordered lists, in which each item's text is the number that a browser shows."""
    html = ""
    for _ in range(rng.randint(1, 2)):
        number, step = rng.choice([1, 5, 9, 100]), rng.choice([1, 1, -1])
        html += f"<ol start={number}{' reversed' * (step < 0)}>"
        for _ in range(rng.randint(1, 2 if number == 1 else 4)):
            jumps = rng.random() < 0.25
            number = rng.randint(4, 12) if jumps else number
            inner = numbered(rng, depth + 1) if depth < 2 and rng.random() < 0.3 else ""
            html += f"<li{f' value={number}' * jumps}>n{number} {inner}</li>"
            number += step
        html += "</ol>"
    return html


@pytest.mark.parametrize("seed", range(2))
def test_every_format_shows_the_numbers_of_the_page(seed):
    rng = random.Random(seed)
    for _ in range(150):
        html = numbered(rng)
        page = plainpage.convert(html, main=False)
        seen = [
            (str(number), re.search(r"n(\d+)", item.text())[1])
            for ordered in rendered(page.markdown).css("ol")
            for number, item in enumerate(ordered.iter(), int(ordered.attributes.get("start", 1)))
        ]
        in_text = re.findall(r"(\d+)\. n(\d+)", page.text)
        in_html = re.findall(r'value="(\d+)">(?:<p>)?n(\d+)', page.html)
        for pairs in (seen, in_text, in_html):
            assert len(pairs) == html.count("<li"), html
            assert all(shown == wanted for shown, wanted in pairs), (html, page.markdown)


CODE_ATOMS = ["a", " ", "  ", "\t", "\n", "\n\n", "```", "~~~", "|", "> ", "- ", "<b>", "\\", "#"]
CODE_PLACES = [
    "{}",
    "<ul><li>{}</ul>",
    "<ol reversed start=10><li>a<li>b{}</ol>",
    "<blockquote><ul><li>a{}</ul></blockquote>",
    "<dl><dt>a<dd>{}</dl>",
    "<table><tr><th>a<th>b<tr><td>c<td>{}</table>",
    "<table><tr><th>a<th>b<th>c<tr><td><ul><li>{}</ul></table>",
    "<table><tr><th>a<td>b<tr><th>c<td>{}</table>",
]


@pytest.mark.parametrize("place", CODE_PLACES)
def test_a_listing_is_verbatim_wherever_it_stands(place):
    rng = random.Random(place)
    for _ in range(100):
        middle = "".join(rng.choices(CODE_ATOMS, k=rng.randint(0, 12)))
        code = f"{rng.choice(['', ' ', chr(9)])}a{middle}\nz{rng.choice(['', '  '])}"
        written = markdown(place.format(f"<pre>{escape(code)}\n</pre>"))
        assert [pre.text() for pre in rendered(written).css("pre")] == [f"{code}\n"], written
