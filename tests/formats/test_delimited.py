"""CSV and TSV."""

import csv
import io
import random

import pytest

from plainpage import convert
from plainpage.formats import delimited as records
from tests.helpers import rendered

ROWS = [["name", "price"], ["Café", "1,50"], ["Tea", "007"]]
SOURCE = 'name,price\nCafé,"1,50"\nTea,007'


def read(body, label="text/csv", **options):
    return convert(body, content_type=label, **options)


def cells(page):
    html = rendered(page.markdown.replace("<br>", "&#10;"))
    return [[cell.text() for cell in row.css("th, td")] for row in html.css("tr")]


@pytest.mark.parametrize(
    "body",
    [
        SOURCE,
        SOURCE.replace("\n", "\r"),
        SOURCE.replace("\n", "\r\n").encode("utf-8-sig"),
        SOURCE.encode("cp1252"),
        SOURCE.encode("utf-16"),
        "name;price\nCafé;1,50\nTea;007\n",
        "name|price\nCafé|1,50\nTea|007\n",
        "name\tprice\nCafé\t1,50\nTea\t007\n",
        "sep=:\nname:price\nCafé:1,50\nTea:007",
        '\nname, price,,\n\nCafé, "1,50",,\n,,,\nTea, 007,,\n\x1a',
        '"name","price"\n"Café","1,50"\n"Tea","007"',
    ],
    ids=range(11),
)
def test_the_ways_to_save_a_table(body):
    page = read(body)
    assert (cells(page), page.warnings) == (ROWS, [])


@pytest.mark.parametrize(
    "above", ["Prices\n", "Prices,\n,\n", "Prices\nby Ann\n\n", "# Prices\n# in euros\n"]
)
def test_titles_stand_above_the_table(above):
    page = read(above + SOURCE)
    assert (cells(page), page.warnings) == (ROWS, [])
    assert "Prices" in page.text.partition("\n")[0]


@pytest.mark.parametrize(
    ("body", "rows"),
    [
        ("price\n1,5\n2,5", [["price"], ["1,5"], ["2,5"]]),
        ("name\nDoe, Jane\nRoe, Al", [["name"], ["Doe, Jane"], ["Roe, Al"]]),
        (",total\na,1", [["", "total"], ["a", "1"]]),
        ("a\tb\tc\n\t\t3", [["a", "b", "c"], ["", "", "3"]]),
        ('a\tb\n"Al" Roe\t1', [["a", "b"], ['"Al" Roe', "1"]]),
        ('a\tb\n"\t1\n"\t2', [["a", "b"], ['"', "1"], ['"', "2"]]),
        ('a,b\n"say \\"hi\\"",1', [["a", "b"], ['say "hi"', "1"]]),
        ("名前,住所\n佐藤太郎,東京\n".encode("sjis"), [["名前", "住所"], ["佐藤太郎", "東京"]]),
    ],
    ids=range(8),
)
def test_awkward_tables(body, rows):
    assert cells(read(body)) == rows


@pytest.mark.parametrize("delimiter", ",;\t|")
def test_cells_stay_text(delimiter):
    chance = random.Random(1)
    pieces = [*',;|"\\*_`', "<b>", "[a](b)", "&amp;", "a\nb", "1", "x y"]
    for _ in range(100):
        rows = [["a", "b", "c"]]
        rows += [["".join(chance.choices(pieces, k=3)) for _ in range(3)] for _ in range(3)]
        csv.writer(saved := io.StringIO(), delimiter=delimiter).writerows(rows)
        assert cells(read(saved.getvalue())) == rows


def test_an_unlabelled_table_is_recognised():
    assert cells(convert(SOURCE.encode())) == ROWS


def test_a_label_may_say_that_there_is_no_header():
    assert cells(read("1,2", "text/csv; header=absent")) == [["", ""], ["1", "2"]]


def test_uneven_rows_are_kept_and_named():
    page = read("a,b\n1,2\n3,4,5\n6")
    assert cells(page) == [["a", "b", ""], ["1", "2", ""], ["3", "4", "5"], ["6", "", ""]]
    assert "line 3 has 3, and 1 more" in page.warnings[0]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ('a,b\n1,2\n3,"cut', "line 3 has a quote that is never closed"),
        ('a,b\n1,2\n"3" x,4', "line 3 has text after a closing quote"),
        (f"a,b\n1,2\n3,{'x' * 200_000}", "a cell of more than 131,072"),
        ("a,b\n" * 501, "more than 1,000 cells"),
    ],
    ids=range(4),
)
def test_what_is_no_table_arrives_whole_with_the_cause(body, cause, monkeypatch):
    monkeypatch.setattr(records, "MAX_CELLS", 1000)
    page = read(body)
    assert page.markdown == body.strip() and cause in page.warnings[0]


def test_reading_options():
    body = "n,site\n" + "\n".join(f"{n},https://a.test/{n}" for n in range(100))
    second = read(body, max=500, cursor=read(body, max=500).next_cursor)
    assert cells(second)[0] == ["n", "site"] and len(second.links) == 100
    assert ["77", "https://a.test/77"] in cells(read(body, focus="77", max=500))
    whole = read(body, main=False)
    assert (whole.markdown, whole.content_type) == (body, "text/plain")
