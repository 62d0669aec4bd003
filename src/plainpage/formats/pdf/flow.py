"""Lines in reading order become blocks."""

import re
from collections import Counter
from itertools import chain, pairwise, zip_longest
from statistics import median_low

from plainpage.formats.pdf.headings import Bookmark, Title, find_titles, name_of
from plainpage.formats.pdf.lines import BULLETS, CAPTION, LEADER, SENTENCE_END, Line
from plainpage.formats.pdf.prose import bare, code_of, spans_of
from plainpage.formats.pdf.sheets import Sheet
from plainpage.formats.pdf.tables import Grid, is_bold
from plainpage.model import tree
from plainpage.model.building import heading, repeat_of
from plainpage.model.tree import Block, Cell, Span
from plainpage.model.writers.text import span_text

_NUMBER = re.compile(r"(\d{1,2})[.)]")
_PLAIN_LABEL = re.compile(r"[^\W_]{1,12}(?:[-. ][^\W_]{1,12}){0,3}")
_MAX_LIST_DEPTH = 8
_FULL_PAGE = 0.7
"""A table that ends above this share of the height was not cut by the end of the page."""


def flow(sheets: list[Sheet], bookmarks: list[Bookmark], *, is_paged: bool) -> list[Block]:
    # The words at a line's ends may be halves.
    texts = {word.text for sheet in sheets for line in sheet.lines for word in line.words[1:-1]}
    leading = _usual_leading(sheets)
    titles = find_titles(sheets, bookmarks, leading)
    stream = _Flow(titles, set(map(bare, texts)), leading)
    # A running header is given once, or not at all if it only names the section.
    names = {name_of(" ".join(line.text for line in title.lines)) for title in titles.values()}
    said = {""}
    for sheet in sheets:
        if is_paged:
            label = sheet.printed or sheet.label
            label = label if _PLAIN_LABEL.fullmatch(label) and label != str(sheet.index + 1) else ""
            stream.blocks.append(tree.PageMarker(sheet.index + 1, label=label))
        parts = ([it for it in note if (name_of(it) or it) not in names] for note in sheet.notes)
        notes = [note for note in dict.fromkeys(map(" ".join, parts)) if note not in said]
        said.update(notes)
        stream.add_sheet(sheet, notes)
    return stream.blocks


def _usual_leading(sheets: list[Sheet]) -> float:
    """The distance between the lines of a paragraph, in font sizes."""
    steps = [
        step
        for above, below in chain(*(pairwise(sheet.lines) for sheet in sheets))
        if above.width > max(12 * above.size, 0.8 * below.width) and above.size == below.size
        if above.words[-1].text[-1].isalpha() and above.widest_gap < 1.5 * above.size
        if 0.9 < (step := (above.baseline - below.baseline) / below.size) < 2.6
    ]
    return median_low(steps) if steps else 1.2


def _marker(line: Line) -> str | None:
    first = line.words[0].text
    is_marker = (len(first) == 1 and first in BULLETS) or _NUMBER.fullmatch(first)
    is_apart = line.words[1:] and not line.words[1].joins and not line.marks & tree.CODE
    return first if is_marker and is_apart else None


def _runs_on(last: Line, line: Line) -> bool:
    """Whether a sentence goes on in the next column or on the next page."""
    if abs(line.size - last.size) > 0.5 or _marker(line) or line.marks & tree.CODE:
        return False
    if SENTENCE_END.search(last.text[-8:]) or LEADER.search(last.text):
        return False
    is_prose = line.width > 15 * line.size and abs(last.width - line.width) < line.size
    is_prose = is_prose and not (last.phrases[1:] or line.phrases[1:] or CAPTION.match(line.text))
    return is_prose or (line.text[0].islower() and last.width > 8 * last.size)


def _is_aside(line: Line, last: Line) -> bool:
    """Footnotes, figures and their captions stand between a paragraph and its rest."""
    is_label = line.font != last.font and line.width < 8 * last.size
    is_other = line.size < last.size - 0.7 or is_label or bool(CAPTION.match(line.text))
    return is_other and not SENTENCE_END.search(last.text)


def _continues(group: list[Line], line: Line, near: list[Line], leading: float) -> bool:
    first, last, size = group[0], group[-1], line.size
    step, shift = (last.baseline - line.baseline) / size, line.left - last.left
    if first.marks & tree.CODE:
        return bool(line.marks & tree.CODE) and 0 < step < 3.2 and line.left > first.left - 6 * size
    margin = max([above.right for above in group[-3:]])
    if -1.5 < step * size / last.size < 0.85 and first.left - size < line.left < margin + 2 * size:
        return True  # the parts of a formula
    is_below = step > 0 and line.left < last.right and last.left < line.right
    if not is_below or abs(size - last.size) > 1.5 or line.direction != last.direction:
        return False
    # The line before ended although the next word would have fitted: a paragraph's last.
    end = last.right + min(line.words[0].right - line.left, 12 * size) + 3 * size
    had_room, is_open = end < max(margin, line.right), not SENTENCE_END.search(last.text[-8:])
    if not had_room and not group[1:]:
        margin = max([it.right for it in near if abs(it.left - last.left) < 5 * size])
        had_room = end + 8 * size * is_open < margin
    is_full = is_open and not had_room and last.width > 12 * size
    # A number or a dash may only happen to begin a line.
    is_flush = is_full and abs(shift) < 1 and line.text[0] in "23456789–" and not _marker(first)
    if _marker(line) and not (is_flush and line.words[1].text.islower()):
        return False
    is_entry = line.widest_gap > 1.5 * size and (first.widest_gap > 1.5 * size or not is_open)
    if is_entry or (last.text[-1].isdigit() and LEADER.search(last.text)):
        return False
    runs_on = is_open and line.text[0].islower()
    if step > leading * 1.2 + 0.05:
        return runs_on and is_full and step < 2.3 and not line.marks & tree.CODE
    is_shifted = abs(shift) > 0.8 * size and abs(shift + line.right - last.right) > 2
    return runs_on or not (had_room or (is_shifted and (len(group) > 1 or shift < -2.5 * size)))


def _cells(grid: Grid, known: set[str]) -> list[list[Cell]]:
    copies = Counter(id(lines) for row in grid.rows for lines in row)
    made: dict[int, list[Span]] = {}

    def cell(lines: list[Line], is_label: bool) -> Cell:
        if id(lines) not in made:
            return Cell(made.setdefault(id(lines), spans_of(lines, known)))
        # A row's label is no value of the columns that it covers.
        return (not is_label and repeat_of(made[id(lines)], copies[id(lines)] - 1)) or Cell([])

    return [[cell(it, at > 0 and it is row[0]) for at, it in enumerate(row)] for row in grid.rows]


def _lines_up(above: Grid, below: Grid) -> bool:
    pairs = zip_longest(above.columns, below.columns, fillvalue=(0, -1e9))
    return all(a < d and c < b for (a, b), (c, d) in pairs)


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
        self._index = -1
        self._marker: Block | None = None  # of this page, if those two are from the page before

    def add_sheet(self, sheet: Sheet, notes: list[str]) -> None:
        if sheet.index != self._index + 1:
            self._paragraph = self._table = None
        self._lists.clear()
        self._is_page_top, self._index = True, sheet.index
        self._marker = self.blocks[-1] if self.blocks else None
        self.blocks += [tree.Paragraph([Span(note)]) for note in notes]
        group: list[Line] = []
        for index, (last, line) in enumerate(pairwise([None, *sheet.lines, None])):
            grids, title = sheet.grids.get(last, []), line and self._titles.get(line)
            near = sheet.lines[max(index - 6, 0) : index + 5]
            goes_on = group and line and _continues(group, line, near, self._leading)
            if group and (grids or title or not goes_on):
                self._add(group)
                group = []
            for grid in grids:
                self._add_table(grid, -grid.lines[-1].baseline / max(sheet.view.height, 1))
            if title and self._titled.isdisjoint(title.lines):
                self._titled.update(title.lines)
                self._add_block(heading(title.level, spans_of(title.lines, self._known)))
                self._paragraph = None
            elif line and line not in self._titled:
                group.append(line)
        if self._is_page_top or sheet.is_picture:  # what it shows comes between
            self._paragraph = self._table = None

    def _add_block(self, block: Block) -> None:
        self._lists.clear()
        self._table, self._is_page_top = None, False
        self.blocks.append(block)

    def _mark_carried(self, block: tree.Paragraph | tree.Table, before: int) -> None:
        if isinstance(marker := self._marker, tree.PageMarker):
            marker.carries_on, self._marker = (block, before), None

    def _add_table(self, grid: Grid, depth: float) -> None:
        rows, is_cut = _cells(grid, self._known), depth > _FULL_PAGE
        if self._is_page_top and self._table and _lines_up(self._table[1], grid):
            table = self._table[0]
            header, first = ([span_text(c.spans) for c in row] for row in (table.rows[0], rows[0]))
            if first == header or not is_bold(grid.rows[0]):  # another header means another table
                self._mark_carried(table, len(table.rows))
                table.rows += rows[first == header :]
                self._table, self._is_page_top = (table, grid) if is_cut else None, False
                return
        for spans in (cell.spans for cell in rows[0]):  # a header is shown in bold anyway
            spans[:] = tree.merge([it._replace(marks=it.marks & ~tree.BOLD) for it in spans])
        self._add_block(table := tree.Table(rows, has_header=True))
        self._table = (table, grid) if is_cut else None

    def _prose(self, lines: list[Line]) -> tree.Paragraph:
        paragraph = tree.Paragraph(spans_of(lines, self._known))
        if not self._paragraph or not _is_aside(lines[0], self._paragraph[1]):
            self._paragraph, self._marker = (paragraph, lines[-1]), None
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
        if self._paragraph and _runs_on(last := self._paragraph[1], first):
            is_beside = first.baseline > last.baseline and first.left > last.right
            if self._marker or is_beside:
                self._carry_on(*self._paragraph, lines)
                return
        # What begins far to the right of an item is in another column.
        least, most = -2 if marker else 4, 7 * first.size
        while self._lists and not least <= first.left - self._lists[-1][0] < most:
            self._lists.pop()
        inner = self._lists[-1][1].items[-1].blocks if self._lists else self.blocks
        if first.marks & tree.CODE:
            inner.append(tree.Code(code_of(lines)))
            self._paragraph, self._is_page_top = None, False
            return
        if not marker:
            inner.append(self._prose(lines))
            return
        number = int(marker[:-1]) if marker[0].isdigit() else None
        item = tree.Item(number, [self._prose([Line(first.words[1:]), *lines[1:]])])
        is_deepest = len(self._lists) == _MAX_LIST_DEPTH
        is_sibling = self._lists and (first.left < self._lists[-1][0] + 4 or is_deepest)
        if is_sibling and (self._lists[-1][1].items[0].number is None) == (number is None):
            self._lists[-1][1].items.append(item)
            return
        if is_sibling:
            self._lists.pop()
            inner = self._lists[-1][1].items[-1].blocks if self._lists else self.blocks
        inner.append(opened := tree.ItemList([item]))
        self._lists.append((first.left, opened))
