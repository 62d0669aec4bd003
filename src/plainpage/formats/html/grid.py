"""A data table's cells become a grid with one header row, or a list where a grid would garble."""

import re
from collections.abc import Mapping
from itertools import groupby, islice, zip_longest

from turbohtml import Element

from plainpage.formats.html.patterns import pattern
from plainpage.formats.html.tables import cells_of, rows_of
from plainpage.model import tree
from plainpage.model.building import emboldened, joined, labelled, repeat_of, size_of, walk
from plainpage.model.tree import BOLD, Block, Cell, Code, Paragraph, Span, Table

Row = list[Element]
Content = Mapping[Element, Cell]
Grid = list[list[Cell]]

_MAX_HEADER_ROWS = 4
_MAX_NAME_CHARS = 200
_MAX_SPAN = 1000
# Spans may add empty cells, but only in proportion to the real ones.
_PLACES_PER_CELL = 8
_EMPTY = Cell([])
_DIGITS = pattern(r"\s*(\d{1,9})", re.A)


def build_table(
    table: Element, content: Content, blocks_of: Mapping[int, list[Block]]
) -> list[Block]:
    """`content` has each filled cell as lines, and `blocks_of` its blocks by the id of those."""
    rows = [cells_of(row) for row in rows_of(table)]
    title = _take_title(rows, content)
    heads = _header_rows(rows, content)
    has_spans = table.select_one("[colspan], [rowspan]") is not None
    grid = _grid(rows, content, has_spans, heads[-1] + 1 if len(heads) > 1 else 0)
    if len(heads) > 1:
        grid[: len(heads)] = [list(map(_full_name, zip_longest(*grid[: len(heads)])))]
    blocks = _blocks(title, blocks_of) if title else []
    if heads and len(grid) > 1 and not _opens_section(grid[0], blocks_of):
        return blocks + _shaped(grid, True, blocks_of)
    # Headings between the rows divide a table that has no header to hold it together.
    for are_headings, part in groupby(grid, lambda row: _opens_section(row, blocks_of)):
        if are_headings:
            blocks += [block for row in part for block in _blocks(row[0], blocks_of)]
        else:
            blocks += _shaped(list(part), bool(heads) and len(grid) == 1, blocks_of)
    return blocks


def _opens_section(row: list[Cell], blocks_of: Mapping[int, list[Block]]) -> bool:
    blocks = blocks_of.get(id(row[0].spans), ()) if len(row) == 1 else ()
    return len(blocks) == 1 and type(blocks[0]) is tree.Heading and not row[0].repeated


def _blocks(cell: Cell, blocks_of: Mapping[int, list[Block]]) -> list[Block]:
    own = None if cell.repeated else blocks_of.get(id(cell.spans))
    return own or [Paragraph(cell.spans, anchors=cell.anchors)]


def _shaped(grid: Grid, has_header: bool, blocks_of: Mapping[int, list[Block]]) -> list[Block]:
    """A cell holds only lines. So rows with listings, or a column of paragraphs, become items."""
    is_column = all(len(row) == 1 for row in grid)
    if is_column and len(grid) == 1:
        return _blocks(grid[0][0], blocks_of)
    body = grid[has_header:]
    inner = [blocks_of.get(id(cell.spans), []) for row in body for cell in row] if blocks_of else []
    listings = (b for blocks in inner for b in walk(blocks) if type(b) is Code and "\n" in b.text)
    if not any(inner if is_column else listings):
        return [Table(grid, has_header)]
    names = [cell.spans for cell in grid[0]] if has_header else []
    # One or two cells are told apart by their order. More need their columns' names.
    labelling = names if len(names) > 2 else []
    labels = {at: _label(name) for at, name in enumerate(labelling) if _is_name(name)}
    items, said = [], set[int]()
    for row in body:
        blocks: list[Block] = []
        for column, cell in enumerate(row):
            if cell.spans and column in labels:
                blocks += labelled(labels[column], _blocks(cell, blocks_of))
                said.add(column)
            elif cell.spans:
                blocks += _blocks(cell, blocks_of)
        items.append(tree.Item(None, blocks))
    above = [
        Paragraph(emboldened(name)) for at, name in enumerate(names) if name and at not in said
    ]
    return [*above, tree.ItemList(items)]


def _label(name: list[Span]) -> list[Span]:
    return emboldened(name if name[-1].text.endswith((":", "：")) else [*name, Span(":")])


def _is_name(spans: list[Span]) -> bool:
    return 0 < size_of(spans) <= _MAX_NAME_CHARS


def _filled(rows: list[Row], content: Content, most: int) -> list[int]:
    """Where the first rows that hold anything are."""
    return list(islice((at for at, row in enumerate(rows) if any(map(content.get, row))), most))


def _take_title(rows: list[Row], content: Content) -> Cell | None:
    """One cell across the top of the columns' names is the table's title, and leaves the rows."""
    filled = _filled(rows, content, 3)
    top, below = [rows[at] for at in filled[:2]] if len(filled) == 3 else ([], [])
    if len(top) != 1 or _span(top[0], "colspan") < len(below) or _span(top[0], "rowspan") != 1:
        return None
    if sum(cell in content for cell in below) < 2 or not _is_header(below, content):
        return None
    return content[rows.pop(filled[0])[0]]


def _header_rows(rows: list[Row], content: Content) -> list[int]:
    filled = _filled(rows, content, _MAX_HEADER_ROWS + 1)
    if not filled or not _is_header(rows[filled[0]], content, may_be_bold=len(filled) > 1):
        return []
    for count in range(1, len(filled)):
        if not _continues_header(rows[filled[count - 1]], rows[filled[count]], content):
            return filled[:count]
    # Some pages write their data as headers too.
    return filled[:1]


def _is_header(row: Row, content: Content, *, may_be_bold: bool = True) -> bool:
    if all(c.tag == "th" or c not in content for c in row) or row[0].matches("thead > tr > *"):
        return True
    spans = [s for cell in row for s in content.get(cell, _EMPTY).spans if s.text.strip()]
    if not spans:
        return all(cell.tag == "th" or not cell.text.strip() for cell in row)
    return may_be_bold and all(span.marks & BOLD for span in spans)


def _continues_header(above: Row, row: Row, content: Content) -> bool:
    is_grouped = len(above) > 1 and any(_span(cell, "colspan") > 1 for cell in above)
    if is_grouped and any(_span(cell, "rowspan") > 1 for cell in above):
        return True
    # A lone name heads the rows below it, not a column.
    if not any(map(content.get, row[1:])):
        return False
    return _is_header(row, content, may_be_bold=is_grouped)


def _full_name(column: tuple[Cell | None, ...]) -> Cell:
    """A column's headers from the top down: "Spring / Sunday"."""
    names = [name for name, _ in groupby(cell.spans for cell in column if cell and cell.spans)]
    return Cell(tree.merge(joined(names, " / ")))


def _grid(rows: list[Row], content: Content, has_spans: bool, header_rows: int) -> Grid:
    """Without the rows and columns that hold nothing."""
    placed = (has_spans and _place(rows, content, header_rows)) or (
        {column: content[cell] for column, cell in enumerate(row) if cell in content}
        for row in rows
    )
    grid, used = [], set[int]()
    for cells in placed:
        if own := [column for column, cell in cells.items() if not cell.repeated]:
            grid.append([cells.get(column, _EMPTY) for column in range(max(cells) + 1)])
            used.update(own)
    if grid and len(used) < max(map(len, grid)):
        grid = [[cell for column, cell in enumerate(row) if column in used] for row in grid]
    return grid


def _place(rows: list[Row], content: Content, header_rows: int) -> list[dict[int, Cell]] | None:
    """Each row's cells by column; None if the spans are absurd."""
    budget = _PLACES_PER_CELL * sum(map(len, rows)) + _MAX_SPAN
    widest = sum(sorted(map(len, rows))[-2:]) + _PLACES_PER_CELL
    hanging: dict[int, tuple[int, Cell | None]] = {}  # column: last row covered, and what it shows
    placed = []
    for index, row in enumerate(rows):
        hanging = {column: held for column, held in hanging.items() if held[0] >= index}
        cells = {column: cell for column, (_, cell) in hanging.items() if cell}
        is_alone = sum(element in content for element in row) + len(cells) == 1
        column = 0
        for element in row:
            while column in hanging:
                column += 1
            across, down = min(_span(element, "colspan") or 1, widest), _span(element, "rowspan")
            down = min(down or len(rows), len(rows) - index)
            covered = range(column, column + across)
            cell = content.get(element)
            copies = across * down - 1
            repeat = repeat_of(cell.spans, copies) if cell and copies else None
            # A title or a row's label says nothing of the columns that it lies across.
            is_label = not column and (is_alone or element.tag == "th" or _is_total(cell))
            filled = covered[:1] if is_label and index >= header_rows else covered
            for at in covered if copies else ():
                if down > 1:
                    hanging[at] = index + down - 1, repeat if at in filled else None
                if repeat and at in filled:
                    cells[at] = repeat
            if cell:
                cells[column] = cell
            column += across
            if column > budget:
                return None
        budget -= max(column, len(hanging))
        if budget < 0:
            return None
        placed.append(cells)
    return placed


def _is_total(cell: Cell | None) -> bool:
    return bool(cell and re.search(r"(?i)total|\bsum(?:me)?\b|:$", cell.spans[0].text[:40]))


def _span(cell: Element, name: str) -> int:
    value = cell.attr(name)
    digits = value and _DIGITS.match(value)
    return min(int(digits[1]), _MAX_SPAN) if digits else 1
