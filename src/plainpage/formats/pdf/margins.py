"""Running headers and footers."""

import re
from collections import Counter
from itertools import pairwise

from plainpage.formats.pdf.headings import body_size
from plainpage.formats.pdf.lines import Line
from plainpage.formats.pdf.sheets import Sheet
from plainpage.formats.pdf.words import UPRIGHT

_PAGE_NUMBER = re.compile(r"(?<![\d.,])\d{1,5}(?![.,]?\d)")
_ROMAN = re.compile(r"(?:^| )[ivxl]+$|^[ivxl]+ ")
_MAX_ROWS = 3
_MARGIN = 0.15
_LEAST_PAGES = 3


def drop_running_heads(sheets: list[Sheet]) -> None:
    """Lines set apart at the top or bottom, which many pages repeat or which count the pages."""
    largest = 1.25 * body_size(sheets)
    found = [
        {line: _forms(line, index) for line in _outer_lines(sheet) if line.size <= largest}
        for index, sheet in enumerate(sheets)
    ]
    counts = Counter(form for lines in found for form in set().union(*lines.values()))
    many = max(_LEAST_PAGES, len(sheets) // 3)
    for sheet, lines in zip(sheets, found, strict=True):
        running = {line for line in lines if any(counts[form] >= many for form in lines[line])}
        sheet.lines = [line for line in sheet.lines if line not in running]


def _forms(line: Line, index: int) -> set[tuple[str | int, int]]:
    """What would be the same on other pages: its words, or how far a number is from the page's."""
    offsets = [int(number) - index for number in _PAGE_NUMBER.findall(line.text)]
    words = _ROMAN.sub(" ", line.text).strip()
    forms: list[str | int] = [words, *offsets]
    return {(form, round(line.baseline / 3)) for form in forms}


def _outer_lines(sheet: Sheet) -> list[Line]:
    lines = [line for line in sheet.lines if line.words[0].direction == UPRIGHT]
    lines.sort(key=lambda line: -line.baseline)
    outer = []
    for inward in (lines, lines[::-1]):
        rows = 1
        for count, (line, inner) in enumerate(pairwise(inward), 1):
            depth = -line.baseline / max(sheet.view.height, 1)
            step = abs(line.baseline - inner.baseline) / line.size
            if _MARGIN < depth < 1 - _MARGIN or rows > _MAX_ROWS:
                break
            if step > 2:
                outer += inward[:count]
                break
            rows += step > 0.5
    return outer
