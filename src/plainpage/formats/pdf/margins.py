"""What stands around the text: page and line numbers, running headers and watermarks."""

import re
from collections import Counter, defaultdict
from itertools import pairwise

from plainpage.formats.pdf.lines import Line, in_rows, without
from plainpage.formats.pdf.sheets import Sheet
from plainpage.formats.pdf.words import UPRIGHT, Word

_NUMBER = r"(\d{1,5}|(?=[ivxl])(?:xl|l?x{0,3})(?:ix|iv|v?i{0,3}))"
_OF = r"(?: ?/ ?\d+| [^\W\d]{1,3} \d+)"
# A number that only rises from page to page may be an invoice's. A page's is set off as one.
_PAGE_NUMBER = re.compile(
    rf"^[-–—(\[ ]*{_NUMBER}{_OF}?[-–—)\] ]*$|^{_NUMBER} [|•·–—-] | [|•·–—-] {_NUMBER}$"
    rf"|(?:\b(?i:p[aá]g\w*|p\.|seite|side|sida|sivu|str\w*|стр\w*)|第)[.:]? ?{_NUMBER}\b{_OF}?(?: ?页)?"
)
_ASKS_FOR_VALUE = (":", "#", "no.", "nr.", "number")
_MAX_STAMPS = 50
_MAX_ROWS = 3
_MARGIN = 0.15
_LEAST_PAGES = 3
_Forms = dict[tuple[object, ...], re.Match[str] | None]


def clear_margins(sheets: list[Sheet], body: float) -> None:
    """Page numbers become labels, and what recurs is moved to the pages' `notes`."""
    found = []
    for sheet in sheets:
        stamps = _stamps(sheet.lines, body)
        sheet.notes = [[line.text for line in stamps]] if stamps else []
        sheet.lines = _without_line_numbers([line for line in sheet.lines if line not in stamps])
        rows = _outer_rows(sheet, body) if sheets[1:] else []
        found += [(sheet, row, _forms(row, sheet.index)) for row in rows]
    counts = Counter(form for _, _, forms in found for form in forms)
    heights = Counter(next(iter(forms))[0] for _, _, forms in found)
    for sheet, row, forms in found:
        texts, is_running, least = _texts(row), False, min(_LEAST_PAGES, len(sheets))
        for form, match in forms.items():
            if not match:
                is_running |= counts[form] >= least and heights[form[0]] >= len(sheets) / 3
            elif counts[form] >= least or _number(match) == sheet.label:
                rest = match.string.replace(match[0], " ").strip(" ,|•·–—-")
                texts = [rest if text == match.string else text for text in texts]
                sheet.printed, is_running = _number(match), True
        if is_running:
            sheet.notes.append(list(filter(None, texts)))
            sheet.lines = [line for line in sheet.lines if line not in row]


def _number(match: re.Match[str]) -> str:
    return match[match.lastindex or 0]


def _texts(row: list[Line]) -> list[str]:
    return [phrase.text for line in row for phrase in line.phrases]


def _forms(row: list[Line], index: int) -> _Forms:
    """What would be the same on other pages: its words, or how far a number is from the page's."""
    texts, height = _texts(row), round(row[0].baseline / 3)
    forms: _Forms = {(height, *texts): None}
    if -row[0].baseline < 100 and not texts[0].endswith(":"):  # the section's name may change
        forms |= {(height, text): None for text in texts if len(text) > 12}
    for before, text in pairwise(["", *texts]):
        if (match := _PAGE_NUMBER.search(text)) and not before.lower().endswith(_ASKS_FOR_VALUE):
            forms[height, int(it) - index if (it := _number(match)).isdecimal() else None] = match
    return forms


def _outer_rows(sheet: Sheet, body: float) -> list[list[Line]]:
    """Those that are set apart at the top or the bottom."""
    rows = in_rows([line for line in sheet.lines if line.direction == UPRIGHT])
    outer: list[list[Line]] = []
    for inward in (rows, rows[::-1]):
        for count, (row, inner) in enumerate(pairwise([*inward, []][: _MAX_ROWS + 1]), 1):
            if _MARGIN < -row[0].baseline / max(sheet.view.height, 1) < 1 - _MARGIN:
                break
            step = abs(row[0].baseline - inner[0].baseline) / row[0].size if inner else 9
            is_row = step < 3 and len(_texts(row)) == len(_texts(inner)) > 1
            is_row &= not _PAGE_NUMBER.search(row[-1].words[-1].text)
            if step > 1.8 and (inner or count == 1):
                outer += [it for it in inward[:count] if it not in outer and not is_row]
                break
    # More phrases than a left, a middle and a right one are a row of a table.
    return [row for row in outer if row[0].size <= 1.4 * body and len(_texts(row)) < 4]


def _stamps(lines: list[Line], body: float) -> list[Line]:
    """Large words that lie aslant, or across the text."""

    def crosses(line: Line) -> bool:
        origin = complex(line.left, line.baseline)
        small = (word for other in lines if other.size < line.size / 2 for word in other.words)
        places = (it.middle.conjugate() / line.direction - origin for it in small)
        under = [p for p in places if 0 < p.real < line.width and 0 < p.imag < 0.7 * line.size]
        return len(under) > 2

    large = [line for line in lines if line.size > 1.4 * body][:_MAX_STAMPS]
    aslant = [line for line in large if line.direction.real * line.direction.imag]
    return aslant or [line for line in large if line.size > 2.2 * body and crosses(line)]


def _without_line_numbers(lines: list[Line]) -> list[Line]:
    """They count the lines of running text, in a strip of the page that is theirs alone."""
    strips: dict[float, dict[Word, int]] = defaultdict(dict)
    for word in [word for line in lines for word in (line.words[0], line.words[-1])]:
        if word.text.isdecimal() and len(word.text) < 6:
            near = (key for key in strips if abs(key - word.right) < 1.3 * word.size)
            strips[next(near, word.right)][word] = int(word.text)
    for strip in (strip for strip in strips.values() if len(strip) > 2):
        numbers = sorted(strip, key=lambda word: -word.baseline)
        [(step, count)] = Counter(strip[b] - strip[a] for a, b in pairwise(numbers)).most_common(1)
        if step not in (1, 5, 10) or count < max(0.8 * (len(strip) - 1), 4 / step):
            continue
        left, right = min(word.left for word in strip), max(word.right for word in strip)
        rest, top, bottom = without(lines, set(strip)), numbers[0].baseline, numbers[-1].baseline
        beside = [line for line in rest if bottom - 1 < line.baseline < top + 1]
        prose = [line for line in beside if line.width > 14 * line.size and not line.phrases[1:]]
        runs_on = sum(not line.text[0].isupper() for line in prose) > len(beside) / 6
        is_alone = sum(it.left < right and left < it.right for it in rest) <= len(rest) / 15
        if is_alone and runs_on and len(beside) > step * count / 2:
            lines = rest
    return lines
