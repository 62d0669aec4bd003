"""Lines become blocks, page by page."""

import re
from collections import Counter
from itertools import pairwise
from statistics import median_low

from plainpage.document import model
from plainpage.document.model import Block, Span
from plainpage.formats.html.compose import heading
from plainpage.formats.pdf.headings import Title, find_titles
from plainpage.formats.pdf.prose import bare, code_of, spans_of
from plainpage.formats.pdf.sheets import Bookmark, Line, Sheet
from plainpage.formats.pdf.tables import find_tables

_BULLETS = "•◦▪▫■□●○‣⁃·∙–-*∗\uf0b7\uf0a7\x7f"
_NUMBER = re.compile(r"(\d{1,2})[.)]")
_LEADER = re.compile(r"(?: ?\.){5,} ?")
_MAX_LIST_DEPTH = 8


def flow(sheets: list[Sheet], bookmarks: list[Bookmark]) -> list[Block]:
    _drop_running_heads(sheets)
    titles = find_titles(sheets, bookmarks)
    words = (word for sheet in sheets for line in sheet.lines for word in line.words)
    known = {bare(word.text) for before, word in pairwise(words) if not before.hyphenated}
    leading = _usual_leading(sheets)
    blocks: list[Block] = []
    for number, sheet in enumerate(sheets, 1):
        if len(sheets) > 1:
            blocks.append(model.PageMarker(number))
        blocks += _SheetFlow(sheet, titles, known, leading).blocks()
    return blocks


def _drop_running_heads(sheets: list[Sheet]) -> None:
    """A page's top or bottom line that, numbers aside, stands at that height on many pages."""

    def edges(sheet: Sheet) -> dict[Line, tuple[str, int]]:
        heights = [line.baseline for line in sheet.lines]
        return {
            line: (re.sub(r"\d+|\b[ivxl]+\b", "#", line.text), round(height / 3))
            for line, height in zip(sheet.lines, heights, strict=True)
            if len(heights) > 2 and (height > max(heights) - 2 or height < min(heights) + 2)
        }

    found = [edges(sheet) for sheet in sheets]
    counts = Counter(form for edge in found for form in set(edge.values()))
    least = max(3, len(sheets) // 3)
    for sheet, edge in zip(sheets, found, strict=True):
        sheet.lines = [
            line for line in sheet.lines if line not in edge or counts[edge[line]] < least
        ]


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
    is_marker = (len(first) == 1 and first in _BULLETS) or _NUMBER.fullmatch(first)
    return first if is_marker and len(line.words) > 1 and not line.is_all(model.CODE) else None


class _SheetFlow:
    def __init__(
        self, sheet: Sheet, titles: dict[Line, Title], known: set[str], leading: float
    ) -> None:
        self._known = known
        self._leading = leading
        self._lines = sheet.lines
        self._out: list[Block] = []
        self._lists: list[tuple[float, model.ItemList]] = []
        # Headings and tables, by their first line; their other lines stand for nothing.
        self._placed: dict[Line, Block | None] = {}
        for table, lines in find_tables(sheet, known):
            self._placed |= dict.fromkeys(lines) | {lines[0]: table}
        for title in [titles[line] for line in sheet.lines if line in titles]:
            if self._placed.keys().isdisjoint(title.lines) and set(title.lines) <= set(sheet.lines):
                self._placed |= dict.fromkeys(title.lines) | {
                    title.lines[0]: heading(title.level, self._spans(title.lines))
                }

    def blocks(self) -> list[Block]:
        group: list[Line] = []
        for line in self._lines:
            if group and (line in self._placed or not self._continues(group, line)):
                self._add(group)
                group = []
            if line not in self._placed:
                group.append(line)
            elif block := self._placed[line]:
                self._lists.clear()
                self._out.append(block)
        if group:
            self._add(group)
        return self._out

    def _continues(self, group: list[Line], line: Line) -> bool:
        first, last = group[0], group[-1]
        step = (last.baseline - line.baseline) / line.size
        if first.is_all(model.CODE):
            return line.is_all(model.CODE) and 0 < step < 3.2
        if _marker(line) or abs(line.size - last.size) > 1.5 or _LEADER.search(last.text):
            return False
        if step < 0:  # the next column: a sentence may run on into it
            return last.words[-1].hyphenated or line.text[0].islower()
        if step > self._leading * 1.2 + 0.05:
            return False
        # The line before ended although the next word would have fitted: a paragraph's last.
        margin = max(line.right, *(above.right for above in group[-3:]))
        had_room = last.right + line.words[0].right - line.left + 3 * line.size < margin
        is_indented = len(group) > 1 and line.left - last.left > line.size
        return line.text[0].islower() or not (had_room or is_indented)

    def _spans(self, lines: list[Line], skip: int = 0) -> list[Span]:
        spans = spans_of([word for line in lines for word in line.words][skip:], self._known)
        return [span._replace(text=_LEADER.sub(" … ", span.text)) for span in spans]

    def _add(self, lines: list[Line]) -> None:
        first, marker = lines[0], _marker(lines[0])
        while self._lists and first.left < self._lists[-1][0] + (-2 if marker else 4):
            self._lists.pop()
        inner = self._lists[-1][1].items[-1].blocks if self._lists else self._out
        if not marker:
            is_code = first.is_all(model.CODE)
            inner.append(
                model.Code(code_of(lines)) if is_code else model.Paragraph(self._spans(lines))
            )
            return
        number = int(marker[:-1]) if marker[0].isdigit() else None
        item = model.Item(number, [model.Paragraph(self._spans(lines, skip=1))])
        is_sibling = self._lists and (
            first.left < self._lists[-1][0] + 4 or len(self._lists) == _MAX_LIST_DEPTH
        )
        if is_sibling and (self._lists[-1][1].items[0].number is None) == (number is None):
            self._lists[-1][1].items.append(item)
            return
        if is_sibling:
            self._lists.pop()
            inner = self._lists[-1][1].items[-1].blocks if self._lists else self._out
        inner.append(opened := model.ItemList([item]))
        self._lists.append((first.left, opened))
