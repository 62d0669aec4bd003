"""Headers of several rows, and tables that a pipe table would garble."""

import random

import pytest

import plainpage
from tests.helpers import markdown, rendered

BODY = "<tr><td>1<td>2<td>3"
HEADERS = [
    (f"<tr><th rowspan=2>a<th colspan=2>b<tr><th>c<th>d{BODY}", ["a", "b / c", "b / d"]),
    (f"<tr><td><th colspan=2>b<tr><th>a<th>c<th>d{BODY}", ["a", "b / c", "b / d"]),
    (f"<tr><th rowspan=2>a<th colspan=2>b<tr><td>c<td>d{BODY}", ["a", "b / c", "b / d"]),
    (
        f"<tr><td><b>a</b><td colspan=2><b>b</b><tr><td><td><b>c</b><td><b>d</b>{BODY}",
        ["a", "b / c", "b / d"],
    ),
    (f"<thead><tr><td>a<td>b<td>c<tr><td><td>kg<td>m<tbody>{BODY}", ["a", "b / kg", "c / m"]),
    (
        f"<tr><th rowspan=3>a<th colspan=2>b<tr><th colspan=2>c<tr><th>d<th>e{BODY}",
        ["a", "b / c / d", "b / c / e"],
    ),
]


@pytest.mark.parametrize(("rows", "names"), HEADERS)
def test_header_rows_merge_into_full_names(rows, names):
    table = rendered(markdown(f"<table>{rows}</table>"))
    assert [cell.text() for cell in table.css("th")] == names
    assert [cell.text() for cell in table.css("td")] == ["1", "2", "3"]


SHAPES = [
    ("<tr><th>a<tr><td><h3>b</h3><tr><td>c", "**a**\n\n- ### b\n- c"),
    # A title above the header, and rows that only look like more header.
    (
        "<tr><td colspan=2>Tides<tr><th>a<th>b<tr><td>1<td>2",
        "Tides\n\n| a | b |\n| --- | --- |\n| 1 | 2 |",
    ),
    (
        "<tr><th>a<th>b<tr><th colspan=2>Group<tr><td>1<td>2",
        "| a | b |\n| --- | --- |\n| Group |  |\n| 1 | 2 |",
    ),
    (
        "<tr><th>a<th>b<tr><td><b>c</b><td><b>d</b><tr><td>1<td>2",
        "| a | b |\n| --- | --- |\n| **c** | **d** |\n| 1 | 2 |",
    ),
    ("<tr><th>a<th>b<tr><th>1<th>2", "| a | b |\n| --- | --- |\n| 1 | 2 |"),
    # One column.
    ("<tr><th>a<tr><td>1<tr><td>2", "| a |\n| --- |\n| 1 |\n| 2 |"),
    (
        "<tr><th><p>Name<p>Use<tr><td><p>f()<p>Adds.<tr><td><p>g()<p>Halves.",
        "**Name  \nUse**\n\n- f()\n\n  Adds.\n\n- g()\n\n  Halves.",
    ),
    ("<tr><td><p>a<p>b" * 3, "\n\n".join(["- a\n\n  b"] * 3)),
    ("<tr><td><div>a</div><p>b<p>c" * 3, "\n\n".join("abc" * 3)),
    ("<tr><th>Box<tr><td><p>a<p>b", "Box\n\na\n\nb"),
    ("<tr><td><td>alone<tr><td><td>", "alone"),
    # Listings.
    (
        "<tr><th>Name<th>Use<tr><td>f<td><pre>a\n  b</pre>",
        "**Name**\n\n**Use**\n\n- f\n\n  ```\n  a\n    b\n  ```",
    ),
    (
        "<tr><th>Name<th>Since:<th>Use<tr><td>f<td>2<td><pre>a\nb</pre><tr><td>g<td><td>None",
        "- **Name:** f\n\n  **Since:** 2\n\n  **Use:**\n\n  ```\n  a\n  b\n  ```\n\n"
        "- **Name:** g\n\n  **Use:** None",
    ),
    ("<tr><th>a<td><pre>b</pre><tr><th>c<td>d", "|  |  |\n| --- | --- |\n| a | `b` |\n| c | d |"),
    # Headings between rows.
    (
        "<tr><td colspan=2><h2>A</h2><tr><td>int<td>f()<tr><td colspan=2><h2>B</h2><tr><td>1<td>2",
        "## A\n\n|  |  |\n| --- | --- |\n| int | f() |\n\n## B\n\n|  |  |\n| --- | --- |\n| 1 | 2 |",
    ),
    ("<tr><td colspan=2><h2>A</h2>a<tr><td>b<td>c", "## A\n\na\n\nb\n\nc"),
]


@pytest.mark.parametrize(("rows", "expected"), SHAPES)
def test_shape(rows, expected):
    assert markdown(f"<table>{rows}</table>") == expected


CELLS = [
    "{}",
    "{}",
    "{}",
    "",
    "<b>{}</b>",
    "<p>{}<p>x",
    "<h3>{}</h3>",
    "<ul><li><div><pre>{}\nx</pre></div></ul>",
]
SPANS = ["", "", "", "", " colspan=2", " colspan=3", " rowspan=2", " rowspan=0"]


@pytest.mark.parametrize("seed", range(2))
def test_no_cell_is_lost_whatever_the_shape(seed):
    rng = random.Random(seed)
    for _ in range(400):
        html, words = "<table>" + rng.choice(["", "<thead>"]), []
        for row in range(rng.randint(1, 6)):
            html += rng.choice(["<tr>", "<tr>", "<tbody><tr>"])
            tag = rng.choice(["td", "th"])
            for column in range(rng.randint(1, 4)):
                cell, word = rng.choice(CELLS), f"r{row}c{column}"
                html += f"<{tag}{rng.choice(SPANS)}>{cell.format(word)}"
                words += [word] if cell else []
        page = plainpage.convert(html, main=False)
        for text in (rendered(page.markdown).text(), page.text, page.html):
            assert [word for word in words if word not in text] == [], html
