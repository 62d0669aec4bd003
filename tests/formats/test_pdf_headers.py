"""Tables whose header has several rows, and rows that must stay out of it."""

import pytest
from reportlab import platypus

from plainpage import convert
from tests.formats.test_pdf import make_pdf
from tests.formats.test_pdf_layout import ALL, tabled

GRID = ("GRID", *ALL, 1, "black")
BODY = [["Dover", "6.7", "0.8", "5.3", "2.1"], ["Brest", "7.1", "1.1", "5.5", "2.7"]] * 2
GROUPS = [("SPAN", (1, 0), (2, 0)), ("SPAN", (3, 0), (4, 0))]


def below(y, start=0, end=-1):
    return "LINEBELOW", (start, y), (end, y), 1, "black"


def bold(rows):
    return "FONT", (0, 0), (-1, rows - 1), "Helvetica-Bold"


@pytest.mark.parametrize("type_", [[], [bold(2)]])
@pytest.mark.parametrize("stubs", [("Port", ""), ("", "Port")])
@pytest.mark.parametrize("align", ["LEFT", "CENTER"])
@pytest.mark.parametrize(
    "rules", [[], [GRID], [below(1), below(-1)], [("LINEBELOW", *ALL, 1, "black")]]
)
def test_a_column_is_named_after_its_group(rules, align, stubs, type_):
    head = [[stubs[0], "Spring tide", "", "Neap tide", ""], [stubs[1], *["High", "Low"] * 2]]
    found = tabled(head + BODY, *GROUPS, *rules, *type_, ("ALIGN", *ALL, align), colWidths=60)
    names = [f"{tide} tide / {water}" for tide in ("Spring", "Neap") for water in ("High", "Low")]
    assert found == [["Port", *names], *BODY]


def test_a_short_rule_shows_how_far_a_group_reaches():
    head = [["", "Tide", "", "", ""], ["Port", "High", "Mean", "Low", "Wind"]]
    style = ("SPAN", (1, 0), (3, 0)), below(0, 1, 3), below(1), below(-1), ("ALIGN", *ALL, "CENTER")
    names = ["Port", "Tide / High", "Tide / Mean", "Tide / Low", "Wind"]
    assert tabled(head + BODY, *style, colWidths=60) == [names, *BODY]


def test_names_of_several_lines_make_no_group():
    head = [["", "", "Height in", "", ""], ["Port", "High", "2020", "Mean", "Wind"]]
    found = tabled(head + BODY, below(1), below(-1), ("ALIGN", *ALL, "CENTER"), colWidths=60)
    assert found == [["Port", "High", "Height in 2020", "Mean", "Wind"], *BODY]


@pytest.mark.parametrize("stub", ["Name", ""])
def test_data_below_a_merged_name_stays_data(stub):
    rows = [["Ada", "Quay Street", "Dover"], ["Bob", "Kelp Road", "Brest"]]
    found = tabled([[stub, "Address", ""], *rows], ("SPAN", (1, 0), (2, 0)), GRID)
    assert found == [[stub, "Address", "Address"], *rows]


def test_a_bold_total_below_a_merged_name_stays_data():
    rows = [["Port", "Boats", ""], ["Total", "100", "200"], ["Dover", "40", "80"]]
    found = tabled(rows, ("SPAN", (1, 0), (2, 0)), GRID, bold(2))
    assert found == [["Port", "Boats", "Boats"], ["**Total**", "**100**", "**200**"], rows[2]]


def test_cells_that_say_the_same_name_no_columns():
    rows = [["Dover", "n/a", "n/a"], ["Brest", "12", "15"]]
    assert tabled([["", "Range", ""], *rows], ("SPAN", (1, 0), (2, 0)), GRID)[1:] == rows


def test_a_title_across_the_top_stands_before_the_table():
    rows = [["Heights", "", "", "", ""], ["Port", "A", "B", "C", "D"], *BODY]
    table = platypus.Table(rows, style=[("SPAN", (0, 0), (-1, 0)), GRID, bold(2)])
    assert "**Heights**\n\n| Port | A | B | C | D |" in convert(make_pdf(table)).markdown


def test_both_rows_of_a_header_are_given_once_over_several_pages():
    head = [["Port", "Spring", "", "Neap", ""], ["", *["High", "Low"] * 2]]
    found = tabled(head + BODY * 20, *GROUPS, GRID, repeatRows=2)
    assert found[1:] == BODY * 20


def test_a_header_in_larger_type_above_a_rule():
    rows = [["Port", "Boat"], ["Dover", "Gull"], ["Brest", "Tern"], ["Cork", "Skua"]]
    style = ("FONTSIZE", (0, 0), (-1, 0), 13), below(0), below(-1)
    assert tabled(rows, *style, colWidths=90, rowHeights=28) == rows


def test_rising_figures_are_not_printed_contents():
    rows = [["Day", "Boats"], *([str(day), str(3 * day)] for day in range(1, 6))]
    assert tabled(rows, colWidths=90) == rows


def test_rows_that_all_begin_a_cell_with_a_bracket():
    rows = [["Port", "Class"], *([f"Quay {letter}", f"({letter}) Open"] for letter in "ABCDEF")]
    assert tabled(rows, below(0), below(2), below(4), below(6), colWidths=90) == rows
