"""Tell data tables from layout tables."""

from collections.abc import Iterator
from itertools import islice

from turbohtml import Element

from plainpage.formats.html.tree import child_elements

_SAMPLED_ROWS = 30
_MAX_CELL_CHARS = 1000
_MIN_ENTRIES = 3


def holds_data(table: Element) -> bool:
    if table.attr("role") in ("presentation", "none"):
        return False
    rows = [cells for row in islice(rows_of(table), _SAMPLED_ROWS) if (cells := cells_of(row))]
    if not rows:
        return False
    if max(map(len, rows)) == 1:
        return _is_column_of_entries(table, [row[0] for row in rows])
    # A title or a pager may lie across the top of the columns' names.
    below = rows[1:] if len(rows[0]) == 1 and len(rows[1]) > 2 else rows
    if (len(rows) > 1 and _is_headed(table, rows)) or (len(below) > 2 and _is_headed(table, below)):
        return not _holds_posts(rows)
    if len(rows) == 1 and rows[0][0].tag != "th" and table.select_one("p, div, a"):
        return False
    if table.select_one("table, h1, form, pre, blockquote"):
        return False
    if not _are_short([cell for row in rows for cell in row]):
        return False
    return all(map(_is_whole_row, table.select("h2, h3")))


def _is_headed(table: Element, rows: list[list[Element]]) -> bool:
    """Whether headers name its columns, or all of its rows."""
    if len(rows[0]) > 1 and all(cell.tag == "th" for cell in rows[0][1:]):
        return True
    is_titled = len(rows[0]) == 1 and rows[0][0].tag == "th"
    names_rows = all(len(row) > 1 and row[0].tag == "th" for row in rows)
    return (is_titled or names_rows) and not table.select_one("h1, h2, form")


def _is_column_of_entries(table: Element, cells: list[Element]) -> bool:
    """One column is mostly layout. A header, or paragraphs alike in each row, make it data."""
    if len(cells) == 1 or table.select_one("h1, h2, form"):
        return False
    if cells[0].tag == "th":
        if not table.select_one("p, div, table"):
            return True
        is_series = len(cells) >= _MIN_ENTRIES or table.select_one("thead")
        return bool(is_series) and not table.select_one("h3") and not _holds_posts([cells])
    return (
        len(cells) >= _MIN_ENTRIES
        and not table.select_one("table, div, h3, img")
        and all(len(cell.select("p, pre")) > 1 for cell in cells)
        and _are_short(cells)
    )


def _is_whole_row(heading: Element) -> bool:
    """Such a heading divides a table's rows; one among other content is part of a layout."""
    row = heading.closest("tr")
    if row is None or len(cells_of(row)) > 1 or len(row.select("h2, h3")) > 1:
        return False
    return row.text.strip() == heading.text.strip()


def _are_short(cells: list[Element]) -> bool:
    return not any(len(cell.text.strip()) > _MAX_CELL_CHARS for cell in cells)


def _holds_posts(rows: list[list[Element]]) -> bool:
    """Old forums head their layout with "Author" and "Message"; data cells hold no such bulk."""
    return any(
        cell.select_one("h1") or (cell.select_one("table") and len(cell.text) > 3000)
        for row in rows
        for cell in row
    )


def rows_of(table: Element) -> Iterator[Element]:
    sections: dict[str, list[Element]] = {"thead": [], "tbody": [], "tfoot": []}
    for section in child_elements(table):
        sections.get(section.tag, sections["tbody"]).append(section)
    for section in (*sections["thead"], *sections["tbody"], *sections["tfoot"]):
        for row in (section,) if section.tag == "tr" else section:
            if type(row) is Element and row.tag == "tr":
                yield row


def cells_of(row: Element) -> list[Element]:
    return [cell for cell in row if type(cell) is Element and cell.tag in ("td", "th")]
