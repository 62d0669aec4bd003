"""Tables: which of them hold data, and the grid or the list that the cells of those become."""

import re
from collections.abc import Iterator
from itertools import groupby, islice, zip_longest

from turbohtml import Element, Text

from plainpage.formats.html.tree import child_elements, stated_number
from plainpage.model import building, tree
from plainpage.model.building import emboldened, flattened, joined, labelled, size_of, walk
from plainpage.model.tree import BOLD, Block, Cell, Code, Paragraph, Span, Table, table_of
from plainpage.model.words import tidy
from plainpage.model.writers.text import write_text

Row = list[Element]

_SECTION_ORDER = {"thead": -1, "tfoot": 1}
_SAMPLED_ROWS = 30
_MAX_CELL_CHARS = 1000
_MIN_ENTRIES = 3
_MAX_HEADER_ROWS = 4
_MAX_NAME_CHARS = 200
_MAX_SPAN = 1000
# Spans may add empty cells, but only in proportion to the real ones.
_PLACES_PER_CELL = 8
_EMPTY = Cell([])


def rows_of(table: Element) -> Iterator[Element]:
    for section in sorted(child_elements(table), key=lambda e: _SECTION_ORDER.get(e.tag, 0)):
        for row in (section,) if section.tag == "tr" else section:
            if type(row) is Element and row.tag == "tr":
                yield row


def cells_of(row: Element) -> Row:
    return [cell for cell in row if type(cell) is Element and cell.tag in ("td", "th")]


def is_bare(cell: Element) -> bool:
    return len(cell) == 1 and type(cell[0]) is Text


def holds_data(table: Element) -> bool:
    """Or else it is only the layout of a page."""
    rows = [cells for row in islice(rows_of(table), _SAMPLED_ROWS) if (cells := cells_of(row))]
    if not rows or table.attr("role") in ("presentation", "none"):
        return False
    cells = [cell for row in rows for cell in row]
    if len(cells) == len(rows):
        return _is_column_of_entries(table, cells)
    # A title or a pager may lie across the top of the columns' names.
    below = rows[1:] if len(rows[0]) == 1 and len(rows[1]) > 2 else rows
    if (len(rows) > 1 and _is_headed(table, rows)) or (len(below) > 2 and _is_headed(table, below)):
        return not any(map(_holds_post, cells))
    if len(rows) == 1 and rows[0][0].tag != "th" and table.select_one("p, div, a"):
        return False
    if table.select_one("table, h1, form, pre, blockquote") or any(map(_is_long, cells)):
        return False
    return all(map(_is_whole_row, table.select("h2, h3")))


def _is_headed(table: Element, rows: list[Row]) -> bool:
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
        return bool(is_series) and not table.select_one("h3") and not any(map(_holds_post, cells))
    are_simple = len(cells) >= _MIN_ENTRIES and not table.select_one("table, div, h3, img")
    return are_simple and all(len(e.select("p, pre")) > 1 and not _is_long(e) for e in cells)


def _is_whole_row(heading: Element) -> bool:
    """Such a heading divides a table's rows; one among other content is part of a layout."""
    row = heading.closest("tr")
    # Stopping at a second heading spares reading the row again for each.
    if row is None or len(cells_of(row)) > 1 or len(row.select("h2, h3")) > 1:
        return False
    return row.text.strip() == heading.text.strip()


def _is_long(cell: Element) -> bool:
    return len(cell.text.strip()) > _MAX_CELL_CHARS


def _holds_post(cell: Element) -> bool:
    """Old forums head their layout with "Author" and "Message"; data cells hold no such bulk."""
    return bool(cell.select_one("h1") or (cell.select_one("table") and len(cell.text) > 3000))


class Grid:
    """A data table's cells become a grid with one header row, or a list where a grid would garble."""

    def __init__(self, table: Element) -> None:
        self._rows = [cells_of(row) for row in rows_of(table)]
        self._has_spans = table.select_one("[colspan], [rowspan]") is not None
        self.content: dict[Element, Cell] = {}
        """Each filled cell, as lines."""
        self._structured: dict[int, list[Block]] = {}
        """The blocks of those that are more than a paragraph, by the id of their lines."""

    def fill(self, element: Element, blocks: list[Block]) -> None:
        if spans := flattened(blocks):
            tables: tuple[Table, ...] = ()
            if len(blocks) > 1 or type(blocks[0]) is not Paragraph:
                self._structured[id(spans)] = blocks
                tables = tuple(it for it in map(table_of, walk(blocks)) if it and it.has_header)
            self.content[element] = Cell(spans, False, tuple(_anchors_in(blocks)), tables)

    def blocks(self, caption: list[Block]) -> list[Block]:
        blocks, heads = self._take_title(), self._header_rows()
        grid = self._grid(heads[-1] + 1 if len(heads) > 1 else 0)
        if len(heads) > 1:
            grid[: len(heads)] = [list(map(_full_name, zip_longest(*grid[: len(heads)])))]
        if heads and len(grid) > 1 and not self._opens_section(grid[0]):
            return caption + blocks + self._shaped(grid, True, caption or blocks[:1])
        # Headings between the rows divide a table that has no header to hold it together.
        for are_headings, part in groupby(grid, self._opens_section):
            if are_headings:
                blocks += [block for row in part for block in self._blocks_of(row[0])]
            else:
                has_header = bool(heads) and len(grid) == 1
                blocks += self._shaped(list(part), has_header, caption or blocks[:1])
        return caption + blocks

    def _opens_section(self, row: list[Cell]) -> bool:
        return len(row) == 1 and [*map(type, self._blocks_of(row[0]))] == [tree.Heading]

    def _blocks_of(self, cell: Cell) -> list[Block]:
        own = None if cell.repeated else self._structured.get(id(cell.spans))
        return own or [Paragraph(cell.spans, anchors=cell.anchors)]

    def _shaped(self, grid: list[list[Cell]], has_header: bool, title: list[Block]) -> list[Block]:
        """A cell holds only lines. So rows with listings, or a column of paragraphs, become items."""
        is_column = all(len(row) == 1 for row in grid)
        if is_column and len(grid) == 1:
            return self._blocks_of(grid[0][0])
        body, caption = grid[has_header:], tidy(write_text(title))
        cells = [cell for row in body for cell in row] if self._structured else []
        inner = [block for cell in cells for block in self._structured.get(id(cell.spans), ())]
        listings = (block for block in walk(inner) if type(block) is Code and "\n" in block.text)
        if not any(inner if is_column else listings):
            return [Table(grid, has_header, caption=caption)]
        names = dict(enumerate([cell.spans for cell in grid[0]] if has_header else []))
        # One or two cells are told apart by their order. More need their columns' names.
        labels = {at: _label(name) for at, name in names.items() if len(names) > 2}
        items = [tree.Item(None, [], row=row) for row in body]
        for item, row in zip(items, body, strict=True):
            for column, cell in enumerate(row):
                if cell.spans and (label := labels.get(column)):
                    item.blocks += labelled(label, self._blocks_of(cell))
                    names.pop(column, None)
                elif cell.spans:
                    item.blocks += self._blocks_of(cell)
        shown = tree.ItemList(items, head=Table(grid[:has_header], has_header, caption=caption))
        # A name that no item has said stands above them all.
        return [*[Paragraph(emboldened(n)) for n in names.values() if n], shown]

    def _filled(self) -> list[int]:
        """Where the first rows that hold anything are."""
        filled = (at for at, row in enumerate(self._rows) if any(map(self.content.get, row)))
        return list(islice(filled, _MAX_HEADER_ROWS + 1))

    def _take_title(self) -> list[Block]:
        """One cell across the top of the columns' names is the table's title, and leaves the rows."""
        filled = self._filled()
        top, below = [self._rows[at] for at in filled[:2]] if len(filled) > 2 else ([], [])
        if len(top) != 1 or _span(top[0], "colspan") < len(below) or _span(top[0], "rowspan") != 1:
            return []
        if sum(cell in self.content for cell in below) < 2 or not self._is_header(below):
            return []
        return list(self._blocks_of(self.content[self._rows.pop(filled[0])[0]]))

    def _header_rows(self) -> list[int]:
        rows, filled = self._rows, self._filled()
        if not filled or not self._is_header(rows[filled[0]], may_be_bold=len(filled) > 1):
            return []
        for count in range(1, len(filled)):
            if not self._continues_header(rows[filled[count - 1]], rows[filled[count]]):
                return filled[:count]
        # Some pages write their data as headers too.
        return filled[:1]

    def _is_header(self, row: Row, *, may_be_bold: bool = True) -> bool:
        cells = [cell for cell in row if cell in self.content]
        if all(cell.tag == "th" for cell in cells) or row[0].matches("thead > tr > *"):
            return True
        if spans := [s for cell in cells for s in self.content[cell].spans if s.text.strip()]:
            return may_be_bold and all(span.marks & BOLD for span in spans)
        return all(cell.tag == "th" or not cell.text.strip() for cell in row)

    def _continues_header(self, above: Row, row: Row) -> bool:
        is_grouped = len(above) > 1 and any(_span(cell, "colspan") > 1 for cell in above)
        if is_grouped and any(_span(cell, "rowspan") > 1 for cell in above):
            return True
        # A lone name heads the rows below it, not a column.
        return any(map(self.content.get, row[1:])) and self._is_header(row, may_be_bold=is_grouped)

    def _grid(self, header_rows: int) -> list[list[Cell]]:
        """Without the rows and columns that hold nothing."""
        content = self.content
        placed = (self._has_spans and self._place(header_rows)) or (
            {column: content[cell] for column, cell in enumerate(row) if cell in content}
            for row in self._rows
        )
        grid, used = [], set[int]()
        for cells in placed:
            if own := [column for column, cell in cells.items() if not cell.repeated]:
                grid.append([cells.get(column, _EMPTY) for column in range(max(cells) + 1)])
                used.update(own)
        if grid and len(used) < max(map(len, grid)):
            grid = [[cell for column, cell in enumerate(row) if column in used] for row in grid]
        return grid

    def _place(self, header_rows: int) -> list[dict[int, Cell]] | None:
        """Each row's cells by column; None if the spans are absurd."""
        rows, content = self._rows, self.content
        budget = _PLACES_PER_CELL * sum(map(len, rows)) + _MAX_SPAN
        widest = sum(sorted(map(len, rows))[-2:]) + _PLACES_PER_CELL
        hanging: dict[int, tuple[int, Cell | None]] = {}  # column: last row covered, what it shows
        placed = []
        for index, row in enumerate(rows):
            hanging = {column: held for column, held in hanging.items() if held[0] >= index}
            cells = {column: cell for column, (_, cell) in hanging.items() if cell}
            is_alone = sum(element in content for element in row) + len(cells) == 1
            column = 0
            for element in row:
                while column in hanging:
                    column += 1
                across, cell = min(_span(element, "colspan") or 1, widest), content.get(element)
                down = min(_span(element, "rowspan") or len(rows), len(rows) - index)
                if copies := across * down - 1:
                    repeat = cell and building.repeat_of(cell.spans, copies)
                    # A title or a row's label says nothing of the columns that it lies across.
                    is_label = not column and (is_alone or element.tag == "th" or _is_total(cell))
                    for at in range(column, column + across):
                        shown = None if at and is_label and index >= header_rows else repeat
                        if down > 1:
                            hanging[at] = index + down - 1, shown
                        if shown:
                            cells[at] = shown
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


def _anchors_in(blocks: list[Block]) -> Iterator[str]:
    for block in walk(blocks):
        if isinstance(block, tree.Anchored):
            yield from block.anchors
        if isinstance(block, Table):
            yield from (name for row in block.rows for cell in row for name in cell.anchors)


def _label(name: list[Span]) -> list[Span]:
    if not 0 < size_of(name) <= _MAX_NAME_CHARS:
        return []
    return emboldened(name if name[-1].text.endswith((":", "：")) else [*name, Span(":")])


def _full_name(column: tuple[Cell | None, ...]) -> Cell:
    """A column's headers from the top down: "Spring / Sunday"."""
    names = [name for name, _ in groupby(cell.spans for cell in column if cell and cell.spans)]
    return Cell(tree.merge(joined(names, " / ")))


def _is_total(cell: Cell | None) -> bool:
    return bool(cell and re.search(r"(?i)total|\bsum(?:me)?\b|:$", cell.spans[0].text[:40]))


def _span(cell: Element, name: str) -> int:
    return min(span, _MAX_SPAN) if (span := stated_number(cell, name, 1)) >= 0 else 1
