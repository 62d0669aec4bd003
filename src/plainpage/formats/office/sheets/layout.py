"""Sheets become headings, tables, and paragraphs for the titles that stand above tables."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby

from plainpage.formats.office.findings import Findings, running_lines
from plainpage.formats.office.grid import Row, Rows, repeat_merged, table_of
from plainpage.formats.office.looks import styled
from plainpage.formats.office.marks import LEVEL
from plainpage.formats.office.problems import MAX_CELLS, Budget
from plainpage.formats.office.sheets.numbers import show_numbers
from plainpage.formats.office.sheets.sheet import Number, Sheet, Workbook
from plainpage.formats.office.spans import SpanMaker
from plainpage.model.tree import NOTE, Block, Cell, Heading, Paragraph, Span

_PLACES_PER_CELL = 5
_FIGURE = re.compile(r"\W{0,4}\d[\d\W]*")
_YEAR = re.compile(r"(?:19|20)\d\d(?:\W\d\d){0,2}")


def lay_out(workbook: Workbook, findings: Findings, maker: SpanMaker) -> list[Block]:
    sheets = [sheet for sheet in workbook.sheets if not sheet.is_hidden]
    hidden = [sheet.name for sheet in workbook.sheets if sheet.is_hidden]
    findings.warn_of_sheets("HIDDEN_SHEETS", "Hidden sheets were left out", hidden)
    trimmed = [sheet.name for sheet in sheets if _remove_hidden(sheet)]
    findings.warn_of_sheets(
        "HIDDEN_CELLS", "Hidden rows or columns were left out of these sheets", trimmed
    )
    findings.warn_of_sheets(
        "FORMULAS_NOT_CALCULATED",
        "Formulas that were saved without their results are shown as formulas in these sheets",
        [sheet.name for sheet in sheets if sheet.lacks_results],
    )
    values = (value for sheet in sheets for row in sheet.rows.values() for value in row.values())
    numbers = {value for value in values if isinstance(value, Number)}
    shown = show_numbers(numbers, workbook.counts_from_1904)
    places = Budget(_PLACES_PER_CELL * MAX_CELLS, "places in its tables, filled or empty")
    blocks: list[Block] = []
    for sheet in sheets:
        rows = _rows(sheet, shown, maker)
        repeat_merged(rows, sheet.merged, [], places)
        parts = [
            part
            for stacked in _stacked(rows, sorted(sheet.hidden_rows))
            for part in _side_by_side(stacked)
        ]
        content = [block for part in parts for block in _blocks(part, sheet, places)]
        content += maker.paragraphs(sheet.text_boxes)
        if content:
            blocks += [Heading(2, maker.plain(" ".join(sheet.name.split())) or [Span("Sheet")])]
            headers, footers = map(maker.paragraphs, map(running_lines, sheet.running))
            blocks += [*headers, *content, *footers]
    return blocks


def _remove_hidden(sheet: Sheet) -> bool:
    """Whether anything was in them. A comment on an empty cell gets a cell to stand in."""
    for down, across in sheet.comments:
        sheet.rows[down].setdefault(across, "")
    removed = [sheet.rows.pop(down, None) for down in sheet.hidden_rows]
    has_lost = any(removed)
    for row in sheet.rows.values() if sheet.hidden_columns else ():
        for across in [across for across in row if across in sheet.hidden_columns]:
            has_lost |= bool(row.pop(across))
    return has_lost


def _rows(sheet: Sheet, shown: dict[Number, str], maker: SpanMaker) -> Rows:
    rows = {}
    for down in sorted(sheet.rows):
        row = {}
        for across, value in sorted(sheet.rows.pop(down).items()):
            text = value if isinstance(value, str) else shown[value]
            if sheet.looks and (look := sheet.looks.get((down, across))):
                own, mark, runs = text.partition(LEVEL)
                text = styled(own, look) + mark + runs
            spans = maker.plain(text + sheet.comments.get((down, across), ""))
            if address := sheet.links.get((down, across)):
                url = maker.link(address, text)
                spans = [s if s.marks & NOTE else s._replace(link=url) for s in spans]
            if spans:
                row[across] = Cell(spans)
        if row:
            rows[down] = row
    return rows


def _stacked(rows: Rows, hidden: list[int]) -> Iterator[Rows]:
    """Empty rows divide two tables only if the second has a header of its own."""
    part: Rows = {}
    columns: set[int] = set()
    last: Row = {}
    stood_apart = False
    gaps_above = {down: down - rank - bisect_right(hidden, down) for rank, down in enumerate(rows)}
    for _, neighbours in groupby(rows, gaps_above.get):
        band = {down: rows[down] for down in neighbours}
        wide = [row for row in band.values() if len(row) > 1]
        if last and len(wide) > 1 and _opens_table(wide[0], last, columns):
            # A lone cell that stands apart, just above it, is the new table's title.
            title = dict([part.popitem()] if stood_apart else [])
            yield part
            part, columns = title, set()
        part |= band
        columns.update(*wide)
        last, stood_apart = wide[-1] if wide else last, len(band) == 1 and not wide
    yield part


def _side_by_side(rows: Rows) -> list[Rows]:
    """Empty columns divide tables only if each has its own header, on a row of its own."""
    used = sorted({across for row in rows.values() for across in row})
    # Neighbouring columns share the difference between their number and their rank.
    group_of = {across: across - rank for rank, across in enumerate(used)}
    if len(set(group_of.values())) < 2:
        return [rows]
    groups: defaultdict[int, Rows] = defaultdict(dict)
    for down, row in rows.items():
        for across, cell in row.items():
            groups[group_of[across]].setdefault(down, {})[across] = cell
    tops = set()
    for group in groups.values():
        top = _first_wide(group)
        if top is None or top in tops or top == max(group) or not _is_header(group[top]):
            return [rows]
        tops.add(top)
    # Under two rows of headers, the columns of one table start apart too, but end together.
    return list(groups.values()) if len(set(map(max, groups.values()))) > 1 else [rows]


def _first_wide(rows: Rows) -> int | None:
    return next((down for down, row in rows.items() if len(row) > 1), None)


def _opens_table(row: Row, above: Row, columns: set[int]) -> bool:
    """Whether the row is all labels, and does not fit the table above."""
    return not any(map(_is_figure, row.values())) and any(
        across not in columns or (across in above and _is_figure(above[across])) for across in row
    )


def _is_figure(cell: Cell) -> bool:
    return bool(_FIGURE.fullmatch(cell.spans[0].text))


def _is_header(row: Row) -> bool:
    return all(not _is_figure(cell) or _YEAR.fullmatch(cell.spans[0].text) for cell in row.values())


def _blocks(rows: Rows, sheet: Sheet, places: Budget) -> Iterator[Block]:
    top = _first_wide(rows)
    if top is None and len(rows) > 1:
        top = min(rows)
    for down, row in rows.items():
        if top is None or down < top:
            yield from (Paragraph(cell.spans) for cell in row.values() if not cell.repeated)
    if top is None:
        return
    table = {down: row for down, row in rows.items() if down >= top}
    yield table_of(table, sheet.merged, _is_header(rows[top]), places)
