"""Documents that are Markdown already."""

import random

import pytest

from plainpage import convert
from plainpage.formats import markdown as reader
from plainpage.reading.cursors import freeze, thaw

URL = "https://a.test/docs/"
SOURCE = """---
title: "Tides: a guide"
# a comment

date: 2024-03-03
---
# The *tides*
See the [table][t], ![a chart](chart.png) and https://b.test/x.\x20\x20
Use List<T>.[^1]


Heights
-------
~~~sh title="a"
# no heading, [no](link)
~~~
* one
* <a href="two">two</a><script>x()</script> [three](javascript:x())

[t]: table.csv
[^1]: Ibid."""


def read(text=SOURCE, **options):
    return convert(text, URL, content_type="text/markdown", **options)


def test_it_is_unchanged_and_described():
    page = read()
    assert (page.markdown, page.title, page.published) == (SOURCE, "Tides: a guide", "2024-03-03")
    links = [URL + "table.csv", "https://b.test/x", URL + "two"]
    assert [link.url for link in page.links] == links
    assert thaw(freeze(page._document)).html == page.html


@pytest.mark.parametrize("steps", [1, reader.MAX_STEPS])
def test_any_lines_are_unchanged(steps, monkeypatch):
    monkeypatch.setattr(reader, "MAX_STEPS", steps)
    chance = random.Random(1)
    lines = [
        *SOURCE.split("\n"),
        "```",
        "",
        " ",
        "    a",
        "#",
        "> b",
        "a|b",
        "-|-",
        "<!--",
        "\t-",
        "\xa0",
    ]
    for _ in range(1000):
        text = "\n".join(["a", *chance.choices(lines, k=8), "z"][chance.randrange(2) :]).lstrip()
        page = read(text)
        assert page.markdown == text
        assert "<script" not in page.html and '<a href="javascript' not in page.html


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("![badge](b.svg)\n\n# The `tide` [log](x) #", "The tide log"),
        ("Tides\n=====", "Tides"),
        ('<h1 align="center">Tides</h1>\n\n## Use', "Tides"),
        ("+++\ntitle = 'Tides'\n+++\ntext", "Tides"),
        ("---\ntitle: >\n  High\n  tides\n---", "High tides"),
        ('---\nname: &n "Caf\\u00e9"\ntitle: *n\n---', "Café"),
        ("---\ntitle: No\n---", "No"),
        ("---\ntitle: Tides: a guide # draft\n---", "Tides: a guide"),
        ("---\ntags: [a]\ntitle: C#: a guide\nlang: 'en'\n---", "C#: a guide"),
        ("---\ntitle: High\n  tides\n---", "High tides"),
        ("---\ntitle: [a, b]\n---\n# Tides", "Tides"),
        ("---\ntitle: 'open\n---\n# Tides", "Tides"),
        ("---\ntitle: " + "[" * 5000 + "\n---\n# Tides", "Tides"),
        ("+++\ntitle = 'Tides'\n[extra]\ntitle = 'Other'\n+++", "Tides"),
        ("```\n# code\n```", None),
    ],
)
def test_title(text, title):
    assert read(text).title == title


@pytest.mark.parametrize("encoding", ["utf-32-le", "utf-32-be"])
def test_utf_32_with_its_byte_order_mark(encoding):
    data = "\ufeff# Café 🌊".encode(encoding)
    assert convert(data, content_type="text/markdown").title == "Café 🌊"


def test_aliases_in_front_matter_are_not_expanded():
    laughs = "".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(100))
    page = read(f"---\na0: &a0 {{a: b}}\n{laughs}author: *a100\ntitle: Tides\n---")
    assert (page.title, page.author) == ("Tides", None)


def test_sections():
    assert [line.split(" (")[0] for line in read(outline=True).text.split("\n")] == [
        "- The tides",
        "  - Heights",
    ]
    assert read(section="heights").markdown == SOURCE[SOURCE.index("Heights") :]


def test_other_formats_show_what_it_means():
    assert read().text.startswith("The tides\n\nSee the table, and https://b.test/x.\nUse List<T>.")
    assert read().text.endswith("- two [three](javascript:x())\n\n[^1]: Ibid.")
    assert f'<a href="{URL}table.csv">table</a>' in read().html


def test_images_and_link_urls_can_be_dropped():
    markdown = read(images=False).markdown
    assert "chart" not in markdown and "table.csv" in markdown and "* one" in markdown
    markdown = read(link_urls=False).markdown
    assert "table.csv" not in markdown and "chart.png" in markdown and "~~~sh" in markdown


def test_a_cut_table_repeats_its_header():
    header, rows = "a|b\n-|-\n", [f"{n}|x" for n in range(300)]
    found, cursor = [], None
    while cursor or not found:
        part = read(header + "\n".join(rows), max=500, cursor=cursor)
        assert part.markdown.startswith(header)
        found, cursor = found + part.markdown.split("\n")[2:], part.next_cursor
    assert found == rows


def test_deep_nesting_loses_nothing():
    assert "bottom" in read(">" * 500 + " bottom").text


def test_past_the_limit_it_keeps_its_sections(monkeypatch):
    monkeypatch.setattr(reader, "MAX_STEPS", 30)
    assert read().markdown == SOURCE and "too large" in read().warnings[0]
    assert read(section="the-tides").markdown == SOURCE[SOURCE.index("# The") :]
    assert "no heading" not in read(outline=True).text


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("Use [a](http://x.org) too.[^1]\n\n[^1]: A note.", "Use a too.[^1]\n\n[^1]: A note."),
        ("End.\n\n[r]: http://x.org\nNext.", "End.\n\nNext."),
        ("> [!NOTE]\n> See [a](http://x.org).", "> [!NOTE]\n> See a."),
        ("`[a](b)` and [c](http://x.org)", "`[a](b)` and c"),
    ],
)
def test_dropping_targets_changes_nothing_else(typed, expected):
    assert convert(typed, content_type="text/markdown", link_urls=False).markdown == expected
