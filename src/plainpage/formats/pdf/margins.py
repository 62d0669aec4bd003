"""What only finds the way through a printed document.

In the margins stand page and line numbers, running headers and watermarks. Printed contents and
indexes say on which page something else stands.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import pairwise

from plainpage.formats.pdf.lines import LEADER, Line, in_rows, split, without
from plainpage.formats.pdf.sheets import Sheet, name_pages
from plainpage.formats.pdf.words import UPRIGHT, Word

_NUMBER = r"(\d{1,5}|(?=[ivxl])(?:xl|l?x{0,3})(?:ix|iv|v?i{0,3}))"
_OF = r"(?: ?/ ?\d+| [^\W\d]{1,3} \d+)"
# A number that only rises from page to page may be an invoice's. A page's is set off as one.
_PAGE_NUMBER = re.compile(
    rf"^[-–—(\[ ]*{_NUMBER}{_OF}?[-–—)\] ]*$|^{_NUMBER} [|•·–—/-] | [|•·–—/-] {_NUMBER}$"
    rf"|(?:\b(?i:p[aá]g\w*|p\.|seite|side|sida|sivu|str\w*|стр\w*)|第)[.:]? ?{_NUMBER}\b{_OF}?(?: ?页)?"
)
_ASKS_FOR_VALUE = (":", "#", "no.", "nr.", "number")
_MAX_STAMPS = 50
_MAX_ROWS = 3
_MARGIN = 0.15
_LEAST_PAGES = 3
_Forms = dict[tuple[object, ...], re.Match[str] | None]

_PAGE = re.compile(r"(?:^|(?<=[.…\s-]))(\d{1,4}|[ivxl]+)$")
_LISTED_PAGE = re.compile(r", (\d{1,4})(?:[-–]\d+)?$")
_WORD = re.compile(r"[^\W\d_]+")
_LEAST_ENTRIES = 10
_MOST_BETWEEN = 3
"""The lines of a long title, or the name of a part."""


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
            if _MARGIN < -row[0].baseline / sheet.height < 1 - _MARGIN:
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
        places = (it.middle / line.direction - origin for it in small)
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


def fold_contents(sheets: list[Sheet]) -> None:
    """Replace them by a note, so that they neither fill a reply nor answer a question."""
    lines = [line for sheet in sheets for line in sheet.lines]
    led = (at for at, it in enumerate(lines) if it.phrases[1:] or LEADER.search(it.text[-30:]))
    entries = {at: page[0] for at in led if (page := _PAGE.search(lines[at].words[-1].text[-8:]))}
    for run in _runs(entries, is_rising=True):  # the titles of contents recur as headings
        folded = set(lines[min(run) : max(run) + 1])
        endings = {_ending(it.text) for it in lines if len(it.words) < 12 and it not in folded}
        titles = [_ending(lines[at].text.removesuffix(page)) for at, page in run.items()]
        if sum(title in endings for title in titles) > 0.6 * len(run):
            note = "(The printed contents, on {}, are left out. See the outline.)"
            _fold(sheets, lines[min(run) : max(run) + 1], note)
    listed = (_LISTED_PAGE.search(line.text[-12:]) for line in lines)
    entries |= {at: page[1] for at, page in enumerate(listed) if page}
    pages = {it.printed or it.label or str(it.index + 1): it.lines for it in sheets}
    words = cache(lambda page: {word for line in pages.get(page, ()) for word in _words(line.text)})
    # The terms of an index stand on the pages that it names for them, and seldom on its others.
    for run in _runs(entries, is_rising=False):
        terms = {at: max(_words(lines[at].text), key=len, default="") for at in run}
        others = ([*run.values()] * 2)[len(run) // 2 :]
        found = [at for at, page in run.items() if terms[at] in words(page)]
        by_chance = sum(terms[at] in words(page) for at, page in zip(run, others, strict=False))
        if len(found) - by_chance > len(run) / 2:
            note = "(The printed index, on {}, is left out.)"
            _fold(sheets, lines[found[0] : found[-1] + 1], note)


def _runs(entries: dict[int, str], *, is_rising: bool) -> Iterator[dict[int, str]]:
    """Of lines that end in the number of a page, by their place."""
    for run in split(sorted(entries.items()), lambda a, b: b[0] - a[0] > _MOST_BETWEEN + 1):
        pages = [int(page) for _, page in run if page.isdecimal()]
        falls = sum(a > b for a, b in pairwise(pages))
        if len(pages) >= _LEAST_ENTRIES and (falls <= len(pages) / 10) == is_rising:
            yield dict(run)


def _fold(sheets: list[Sheet], lines: list[Line], note: str) -> None:
    folded, first = set(lines), lines[0]
    own = [sheet for sheet in sheets if not folded.isdisjoint(sheet.lines)]
    word = Word(note.format(name_pages(own)), first.left, first.left, first.baseline, 1)
    for sheet in own:
        kept = [Line([word]) if line is first else line for line in sheet.lines]
        sheet.lines = [line for line in kept if line not in folded or line in sheet.grids]


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def _ending(text: str) -> str:
    return " ".join(_words(text)[-2:]) or text
