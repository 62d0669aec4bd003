"""Workbooks."""

import random
from io import BytesIO

import pytest
import xlwt

import plainpage
from tests.formats.documents import changed, odf, xlsx, xlsx_of

SHEET = "xl/worksheets/sheet1.xml"
SMALL = "## Tides\n\n| Port | Height |\n| --- | --- |\n| Dover | 6 |"


def markdown(data):
    return plainpage.convert(data).markdown


def test_a_lone_sheet_keeps_its_name():
    assert markdown(xlsx_of(["Port", "Height"], ["Dover", 6])) == SMALL


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        (0.1 + 0.2, "General", "0.3"),
        (0.256, "0.0%", "25.6%"),
        (-1234.5, '"$"#,##0.00;("$"#,##0.00)', "($1,234.50)"),
        (1234.5, "#,##0.00 €", "1,234.50 €"),
        (21.25, "0 °C", "21 °C"),
        (501, "00000", "00501"),
        (-0.2, "0", "0"),
        (12345, "0.00E+00", "1.23E+04"),
        (45123, 14, "2023-07-16"),
        (45123, "mmm-yy", "Jul-23"),
        (45123.5678, "dddd d/m/yyyy h:mm AM/PM", "Sunday 16/7/2023 1:37 PM"),
        (45123, 'ggge"年"m"月"d"日"', "2023-07-16"),
        (1, "yyyy-mm-dd", "1900-01-01"),
        (0.0012345, "mm:ss.00", "01:46.66"),
        (1.5, "[h]:mm", "36:00"),
        (3, '0" days"', "3 days"),
        (3, "[Red]General", "3"),
        (12.5, ".00", "12.50"),
        (2.5, "0.0x", "2.5x"),
        (1234.5, "R$ #,##0", "R$ 1,235"),
        (1.005, "0.00", "1.01"),
        (1234567, '[>=1000000]0.0,,"M";[>=1000]0.0,"K";0', "1.2M"),
        (-5, '[>=1000]0.0,"K";0', "-5"),
        (5551234567, "[<=9999999]###-####;(###) ###-####", "(555) 123-4567"),
        (0, '#,##0_);(#,##0);"-"??', "-"),
        (-1234, 38, "(1,234)"),
        (12.75, "#\\ ?/?", "12 3/4"),
        (0.5, "?/8", "4/8"),
        (45123, "##0.0E+0", "45.1E+3"),
        (9.999, "0.0E+0", "1.0E+1"),
        (1e-7, "General", "0.0000001"),
        (7, "[$€-407] 0.0#", "€ 7.0"),
        (7, "@", "7"),
        (0.5, "m/d/yy h:mm", "12:00:00"),
        (-0.25, "[h]:mm", "-6:00"),
        (45123, '"{0}" yyyy {}', "{0} 2023 {}"),
    ],
)
def test_values_as_shown(value, code, shown):
    data = xlsx(lambda book, sheet: sheet.write(0, 0, value, book.add_format({"num_format": code})))
    assert plainpage.convert(data).text == f"Tides\n\n{shown}"


def test_any_number_format_gives_a_text():
    chance = random.Random(1)
    signs = [*'0#?,.%;/@"\\_*[]{}eE+- ymdhs', "General", "AM/PM", "[h]", "[<5]", "[=>1]", "E+0"]

    def fill(book, sheet):
        for row in range(3000):
            code = "".join(chance.choices(signs, k=chance.randint(1, 8)))
            value = chance.choice([0, -1, 0.5, 45123.25, 1e300, -1e-300])
            sheet.write_row(row, 0, ["a", value], book.add_format({"num_format": code}))

    assert markdown(xlsx(fill)).count("| a |") == 3000


def test_dates_that_count_from_1904():
    def fill(book, sheet):
        sheet.write(0, 0, 366, book.add_format({"num_format": 14}))

    assert markdown(xlsx(fill, date_1904=True)).endswith("1905-01-01")


def test_links_comments_raised_text_merges_and_boxes():
    def fill(book, sheet):
        sheet.write("A1", "Port")
        sheet.merge_range("B1:C1", "Spring")
        sheet.merge_range("A2:A3", "Dover")
        sheet.write_rich_string("B2", "10", book.add_format({"font_script": 1}), "6")
        sheet.write_url("C2", "https://example.com/a#b", string="site")
        sheet.write("B3", True)
        sheet.write_comment("B3", "Is it?")
        sheet.write_formula("C3", '=HYPERLINK("https://example.com/c","map")', None, "map")
        sheet.insert_textbox("E1", "Boxed")

    page = plainpage.convert(xlsx(fill))
    assert page.markdown == (
        "## Tides\n\n| Port | Spring | Spring |\n| --- | --- | --- |\n"
        "| Dover | 10<sup>6</sup> | [site](https://example.com/a#b) |\n"
        "| Dover | TRUE[^1] | [map](https://example.com/c) |\n\nBoxed\n\n[^1]: Comment: Is it?"
    )
    assert [link.text for link in page.links] == ["site", "map"]


def test_what_is_hidden_is_left_out_and_named():
    def fill(book, sheet):
        for at, row in enumerate([["Port", "x", "Height"], ["y", "y", 1], ["Dover", "x", 6]]):
            sheet.write_row(at, 0, row)
        sheet.set_row(1, options={"hidden": True})
        sheet.set_column("B:B", options={"hidden": True})
        book.add_worksheet("Drafts").hide()

    page = plainpage.convert(xlsx(fill))
    assert page.markdown == SMALL
    assert page.warnings == [
        'Hidden sheets were left out: "Drafts".',
        'Hidden rows or columns were left out of these sheets: "Tides".',
    ]


def test_a_formula_without_its_result_is_not_an_empty_cell():
    data = changed(xlsx_of(["=1+2"]), SHEET, lambda xml: xml.replace(b"<v>0</v>", b"<v/>"))
    page = plainpage.convert(data)
    assert page.markdown.endswith("=1+2")
    assert "without their results" in page.warnings[0]


def test_titles_and_empty_rows_do_not_become_headers():
    rows = [["Heights"], [], ["Port", "Height"], [], ["Dover", 6], [], ["Hull", 7], ["Ayr", 3]]
    second = [[], ["Ranges"], [], ["Sea", "Range"], ["North", 4]]
    assert markdown(xlsx_of(*rows, *second)) == (
        "## Tides\n\nHeights\n\n| Port | Height |\n| --- | --- |\n| Dover | 6 |\n| Hull | 7 |\n"
        "| Ayr | 3 |\n\nRanges\n\n| Sea | Range |\n| --- | --- |\n| North | 4 |"
    )


def test_an_empty_column_divides_only_separate_tables():
    assert markdown(xlsx_of(["a", "b", None, "c", "d"], [1, 2, None, 3, 4])).count("\n\n") == 1
    apart = xlsx_of(["a", "b"], [1, 2, None, "c", "d"], [None, None, None, 3, 4])
    assert markdown(apart).endswith("| 1 | 2 |\n\n| c | d |\n| --- | --- |\n| 3 | 4 |")


def test_a_stray_cell_in_the_far_corner():
    def fill(_, sheet):
        sheet.write_row(0, 0, ["a", "b"])
        sheet.write("XFD1048576", "c")

    assert plainpage.convert(xlsx(fill)).text == "Tides\n\na\tb\n\t\tc"


def test_xls():
    book, saved = xlwt.Workbook(), BytesIO()
    sheet = book.add_sheet("Tides")
    sheet.write(0, 0, "Day")
    sheet.write_rich_text(0, 1, ["m", ("2", xlwt.easyfont("escapement superscript"))])
    sheet.write(1, 0, 45123, xlwt.easyxf(num_format_str="d mmm yyyy"))
    sheet.write(1, 1, 0.5, xlwt.easyxf(num_format_str="0%"))
    book.add_sheet("Drafts").visibility = 1
    book.save(saved)
    page = plainpage.convert(saved.getvalue())
    assert page.markdown == (
        "## Tides\n\n| Day | m<sup>2</sup> |\n| --- | --- |\n| 16 Jul 2023 | 50% |"
    )
    assert page.warnings == ['Hidden sheets were left out: "Drafts".']


def test_ods_with_a_million_empty_rows():
    def row(*texts, more=""):
        cells = "".join(f"<table:table-cell><text:p>{t}</text:p></table:table-cell>" for t in texts)
        filler = '<table:table-cell table:number-columns-repeated="16000"/>'
        return f"<table:table-row {more}>{cells}{filler}</table:table-row>"

    rows = row("Port", "Height") + row(more='table:number-rows-repeated="1000000"')
    rows += row("x", more='table:visibility="collapse"')
    rows += row('<text:a xlink:href="https://example.com/">Dover</text:a>', 6)
    data = odf("spreadsheet", f'<table:table table:name="Tides">{rows}</table:table>')
    assert plainpage.convert(data, link_urls=False).markdown == SMALL
    assert plainpage.convert(data).links == [plainpage.Link("https://example.com/", "Dover")]
