"""Lines in reading order become blocks."""

import re
from itertools import pairwise
from statistics import median_low

from plainpage.formats.pdf.headings import Bookmark, Title, find_titles
from plainpage.formats.pdf.lines import Line
from plainpage.formats.pdf.prose import BULLETS, LEADER, bare, code_of, spans_of
from plainpage.formats.pdf.sheets import Grid, Sheet
from plainpage.formats.pdf.tables import is_bold
from plainpage.model import tree
from plainpage.model.building import heading
from plainpage.model.tree import Block, Cell, Span
from plainpage.model.writers.text import span_text

_NUMBER = re.compile(r"(\d{1,2})[.)]")
_SENTENCE_END = re.compile(r"""[.!?:。！？][”’"')\]\d]*$""")
_MAX_LIST_DEPTH = 8
_FULL_PAGE = 0.7
"""A table that ends above this share of the height was not cut by the end of the page."""


def flow(sheets: list[Sheet], bookmarks: list[Bookmark]) -> list[Block]:
    # The words at a line's ends may be halves.
    texts = {word.text for sheet in sheets for line in sheet.lines for word in line.words[1:-1]}
    stream = _Flow(find_titles(sheets, bookmarks), set(map(bare, texts)), _usual_leading(sheets))
    for number, sheet in enumerate(sheets, 1):
        if len(sheets) > 1:
            stream.blocks.append(tree.PageMarker(number))
        stream.add_sheet(sheet)
    return stream.blocks


def _usual_leading(sheets: list[Sheet]) -> float:
    """The distance between the lines of a paragraph, in font sizes."""
    steps = [
        step
        for sheet in sheets
        for above, below in pairwise(sheet.lines)
        if len(above.words) > 8 and above.words[-1].text[-1].isalpha()
        and 0.9 < (step := (above.baseline - below.baseline) / below.size) < 2.6
    ]  # fmt: skip
    return median_low(steps) if steps else 1.2


def _marker(line: Line) -> str | None:
    first = line.words[0].text
    is_marker = (len(first) == 1 and first in BULLETS) or _NUMBER.fullmatch(first)
    return first if is_marker and len(line.words) > 1 and not line.is_all(tree.CODE) else None


def _runs_on(last: Line, line: Line) -> bool:
    """Whether a sentence goes on in the next column or on the next page."""
    if abs(line.size - last.size) > 0.5 or _marker(line) or line.is_all(tree.CODE):
        return False
    if _SENTENCE_END.search(last.text) or LEADER.search(last.text):
        return False
    is_full = min(last.right - last.left, line.right - line.left) > 15 * line.size
    is_prose = is_full and abs(last.right - last.left - (line.right - line.left)) < line.size
    return is_prose or (line.text[0].islower() and last.right - last.left > 8 * last.size)


def _without_bold(spans: list[Span]) -> list[Span]:
    return tree.merge(span._replace(marks=span.marks & ~tree.BOLD) for span in spans)


def _lines_up(above: Grid, below: Grid) -> bool:
    """Whether two tables have the same columns."""
    upper, lower = above.columns, below.columns
    return len(upper) == len(lower) and all(
        a[0] < b[1] and b[0] < a[1] for a, b in zip(upper, lower, strict=True)
    )


class _Flow:
    def __init__(self, titles: dict[Line, Title], known: set[str], leading: float) -> None:
        self.blocks: list[Block] = []
        self._titles = titles
        self._titled: set[Line] = set()
        self._known = known
        self._leading = leading
        self._lists: list[tuple[float, tree.ItemList]] = []
        # What the next page may carry on.
        self._paragraph: tuple[tree.Paragraph, Line] | None = None
        self._table: tuple[tree.Table, Grid] | None = None
        self._is_page_top = True

    def add_sheet(self, sheet: Sheet) -> None:
        self._lists.clear()
        self._is_page_top = True
        group: list[Line] = []
        for index, line in enumerate([*sheet.lines, None]):
            grids, title = sheet.grids.get(index, []), line and self._titles.get(line)
            if group and (not line or grids or title or not self._continues(group, line)):
                self._add(group)
                group = []
            for grid in grids:
                self._add_table(
                    grid, is_cut=-grid.lines[-1].baseline > _FULL_PAGE * sheet.view.height
                )
            if title and self._titled.isdisjoint(title.lines):
                self._titled.update(title.lines)
                self._add_block(heading(title.level, spans_of(title.lines, self._known)))
            elif line and line not in self._titled:
                group.append(line)
        if self._is_page_top or sheet.is_picture:  # what it shows comes between
            self._paragraph = self._table = None

    def _add_block(self, block: Block) -> None:
        self._lists.clear()
        self._paragraph, self._table, self._is_page_top = None, None, False
        self.blocks.append(block)

    def _mark_carried(self, block: tree.Paragraph | tree.Table, before: int) -> None:
        if isinstance(marker := self.blocks[-1], tree.PageMarker):
            marker.carries_on = block, before

    def _add_table(self, grid: Grid, *, is_cut: bool) -> None:
        rows = [[Cell(spans_of(cell, self._known)) for cell in row] for row in grid.rows]
        if self._is_page_top and self._table and _lines_up(self._table[1], grid):
            table = self._table[0]
            header, first = ([span_text(c.spans) for c in row] for row in (table.rows[0], rows[0]))
            if first == header or not is_bold(grid.rows[0]):  # another header means another table
                self._mark_carried(table, len(table.rows))
                table.rows += rows[first == header :]
                self._table, self._is_page_top = (table, grid) if is_cut else None, False
                return
        rows[0] = [Cell(_without_bold(cell.spans)) for cell in rows[0]]
        self._add_block(table := tree.Table(rows, has_header=True))
        self._table = (table, grid) if is_cut else None

    def _continues(self, group: list[Line], line: Line) -> bool:
        first, last = group[0], group[-1]
        step = (last.baseline - line.baseline) / line.size
        if first.is_all(tree.CODE):
            return line.is_all(tree.CODE) and 0 < step < 3.2
        if _marker(line) or abs(line.size - last.size) > 1.5 or LEADER.search(last.text):
            return False
        if line.direction != last.direction:
            return False
        if step < 0 or line.left > last.right or line.right < last.left:
            return _runs_on(last, line)
        if step > self._leading * 1.2 + 0.05:
            return False
        # The line before ended although the next word would have fitted: a paragraph's last.
        margin = max(line.right, *(above.right for above in group[-3:]))
        had_room = last.right + line.words[0].right - line.left + 3 * line.size < margin
        is_indented = len(group) > 1 and line.left - last.left > line.size
        return line.text[0].islower() or not (had_room or is_indented)

    def _prose(self, lines: list[Line]) -> tree.Paragraph:
        paragraph = tree.Paragraph(spans_of(lines, self._known))
        # Footnotes stand between a paragraph and its rest.
        if (
            not self._paragraph
            or lines[-1].size > self._paragraph[1].size - 0.7
            or self._is_page_top
        ):
            self._paragraph = paragraph, lines[-1]
        self._is_page_top = False
        return paragraph

    def _carry_on(self, paragraph: tree.Paragraph, last: Line, lines: list[Line]) -> None:
        """Its last word is written again with the new lines, since it may be half a word."""
        self._mark_carried(paragraph, sum([len(span.text) for span in paragraph.spans]))
        tail, word = paragraph.spans.pop(), last.words[-1]
        kept = tail._replace(text=tail.text.removesuffix(word.text))
        rest: list[Span] = spans_of([Line([word]), *lines], self._known)
        paragraph.spans += tree.merge([kept, *rest] if kept.text else rest)
        self._paragraph, self._is_page_top = (paragraph, lines[-1]), False

    def _add(self, lines: list[Line]) -> None:
        first, marker = lines[0], _marker(lines[0])
        self._table = None
        if self._is_page_top and self._paragraph and _runs_on(self._paragraph[1], first):
            self._carry_on(*self._paragraph, lines)
            return
        while self._lists and first.left < self._lists[-1][0] + (-2 if marker else 4):
            self._lists.pop()
        inner = self._lists[-1][1].items[-1].blocks if self._lists else self.blocks
        if first.is_all(tree.CODE):
            inner.append(tree.Code(code_of(lines)))
            self._paragraph, self._is_page_top = None, False
            return
        if not marker:
            inner.append(self._prose(lines))
            return
        number = int(marker[:-1]) if marker[0].isdigit() else None
        item = tree.Item(number, [self._prose([Line(first.words[1:]), *lines[1:]])])
        is_sibling = self._lists and (
            first.left < self._lists[-1][0] + 4 or len(self._lists) == _MAX_LIST_DEPTH
        )
        if is_sibling and (self._lists[-1][1].items[0].number is None) == (number is None):
            self._lists[-1][1].items.append(item)
            return
        if is_sibling:
            self._lists.pop()
            inner = self._lists[-1][1].items[-1].blocks if self._lists else self.blocks
        inner.append(opened := tree.ItemList([item]))
        self._lists.append((first.left, opened))
