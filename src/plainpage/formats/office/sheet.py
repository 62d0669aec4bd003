"""Sheets become headings, tables, and paragraphs for the titles that stand above tables.

Their cells are read by us, since anydoc gives neither their places nor their links.
"""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby

from plainpage.formats.office.context import Context, Merged, Place, Rows, Running
from plainpage.formats.office.looks import STANDS_OUT, Look
from plainpage.formats.office.numbers import show_number
from plainpage.formats.office.problems import MAX_CELLS, Budget
from plainpage.model.tree import NOTE, Block, Cell, Heading, Paragraph, Span
from plainpage.model.words import tidy

MAX_COLUMNS = 16_384
_PLACES_PER_CELL = 5
_RUN_COST = 10  # in characters, since many cells may share one text of many runs
_LISTED = 20
_HEADER_CODE = re.compile(r'&(?:"[^"]*"|K[\w+-]{6}|\d+|.)')
_HEADER_CODES = {"&&": "&", "&L": "\n", "&C": "\n", "&R": "\n", "&P": "1", "&N": "1"}
_FIGURE = re.compile(r"\W{0,4}\d[\d\W]*")
_YEAR = re.compile(r"(?:19|20)\d\d(?:\W\d\d){0,2}")
Row = dict[int, Cell]
Value = str | float | list[tuple[str, Look]]
"""It may be runs of text, whose looks overrule that of their cell."""
Style = tuple[str | int, Look]
"""A cell's number format and its look."""
_RED_FORMATS = (6, 8, 38, 40)  # of those that are built in


@dataclass(slots=True)
class Sheet:
    """As any of the three formats describes it. Rows and columns count from zero."""

    name: str
    context: Context
    is_hidden: bool = False
    counts_from_1904: bool = False
    has_backdrop: bool = False
    """A picture, a table's style or a condition may colour any cell."""
    lacks_results: bool = False
    """Some formulas were saved without their values."""
    rows: defaultdict[int, dict[int, str]] = field(default_factory=lambda: defaultdict(dict))
    """The marked text of the cells that hold something."""
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    merged: Merged = field(default_factory=dict)
    links: dict[Place, str] = field(default_factory=dict)
    text_boxes: list[str] = field(default_factory=list)
    running: Running = field(default_factory=lambda: ([], []))

    def add_row(self, down: int, cells: dict[int, tuple[Value, Style]], is_painted: bool) -> None:
        """It `is_painted` if any of its empty cells may have a colour."""
        self.context.cells.spend(len(cells))
        for across, (value, (code, look)) in cells.items():
            if look or isinstance(value, list):
                # Text runs on over the empty cells beside it.
                is_last = across + 1 not in cells
                has_room = is_last or (across > 0 and across - 1 not in cells)
                leaves_fill = (is_painted and has_room) or (look.get("fill") and is_last)
                runs_on = leaves_fill and not isinstance(value, float)
                # A number format may have colours of its own, such as [Red].
                if self.has_backdrop or runs_on or "[" in str(code) or code in _RED_FORMATS:
                    look = look | STANDS_OUT
            self.rows[down][across] = self._shown(value, code, look)

    def _shown(self, value: Value, code: str | int, look: Look) -> str:
        if isinstance(value, list):
            self.context.chars.spend(sum(_RUN_COST + len(text) for text, _ in value))
            return "".join(self._shown(text, code, look | own) for text, own in value)
        text = value if isinstance(value, str) else show_number(value, code, self.counts_from_1904)
        return self.context.shown(text, look) if look else text

    def comment(self, down: int, across: int, text: str) -> None:
        self.rows[down][across] = self.rows[down].get(across, "") + self.context.comment(text)


def header_text(coded: str) -> str:
    """Excel writes fonts, alignment and fields in a header as codes after "&"."""
    return _HEADER_CODE.sub(lambda code: _HEADER_CODES.get(code[0], ""), coded)


def lay_out(workbook: list[Sheet], context: Context) -> list[Block]:
    def warn(code: str, problem: str, named: list[Sheet]) -> None:
        if listed := ", ".join(f'"{tidy(sheet.name)[:40]}"' for sheet in named[:_LISTED]):
            context.warn(code, f"{problem}: {listed}{' and more' if named[_LISTED:] else ''}.")

    sheets = [sheet for sheet in workbook if not sheet.is_hidden]
    warn("HIDDEN_SHEETS", "Hidden sheets were left out", [it for it in workbook if it.is_hidden])
    trimmed = [sheet for sheet in sheets if _remove_hidden(sheet)]
    warn("HIDDEN_CELLS", "Hidden rows or columns were left out of these sheets", trimmed)
    stale = "Formulas that were saved without their results are shown as formulas in these sheets"
    warn("FORMULAS_NOT_CALCULATED", stale, [sheet for sheet in sheets if sheet.lacks_results])
    context.places = Budget(_PLACES_PER_CELL * MAX_CELLS, "places in its tables, filled or empty")
    blocks: list[Block] = []
    for sheet in sheets:
        rows = {down: row for down in sorted(sheet.rows) if (row := dict(_cells(sheet, down)))}
        context.repeat_merged(rows, sheet.merged, [])
        stacked = _stacked(rows, sorted(sheet.hidden_rows))
        parts = [part for band in stacked for part in _side_by_side(band)]
        content = [block for part in parts for block in _blocks(part, sheet)]
        if content := content + context.paragraphs(sheet.text_boxes):
            name = context.plain(" ".join(sheet.name.split())) or [Span("Sheet")]
            blocks += [Heading(2, name), *context.with_running(sheet.running, content)]
    return blocks


def _remove_hidden(sheet: Sheet) -> bool:
    """Whether anything was in them."""
    removed: list[object] = [sheet.rows.pop(down, None) for down in sheet.hidden_rows]
    for row in sheet.rows.values() if sheet.hidden_columns else ():
        removed += map(row.pop, sheet.hidden_columns.intersection(row))
    return any(removed)


def _cells(sheet: Sheet, down: int) -> Iterator[tuple[int, Cell]]:
    for across, text in sorted(sheet.rows.pop(down).items()):
        spans = sheet.context.plain(text)
        if address := sheet.links.get((down, across)):
            url = sheet.context.link(address, text)
            spans = [span if span.marks & NOTE else span._replace(link=url) for span in spans]
        if spans:
            yield across, Cell(spans)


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


def _blocks(rows: Rows, sheet: Sheet) -> Iterator[Block]:
    top = _first_wide(rows)
    if top is None and len(rows) > 1:
        top = min(rows)
    for down, row in rows.items():
        if top is None or down < top:
            yield from (Paragraph(cell.spans) for cell in row.values() if not cell.repeated)
    if top is not None:
        table = {down: row for down, row in rows.items() if down >= top}
        yield sheet.context.table(table, sheet.merged, _is_header(rows[top]))
