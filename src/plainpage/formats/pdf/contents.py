"""Printed contents and indexes, which only say on which page something else stands."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise

from plainpage.formats.pdf.lines import LEADER, Line, split
from plainpage.formats.pdf.sheets import Sheet, name_pages
from plainpage.formats.pdf.words import Word

_PAGE = re.compile(r"(?:^|(?<=[.…\s-]))(\d{1,4}|[ivxl]+)$")
_LISTED_PAGE = re.compile(r", (\d{1,4})(?:[-–]\d+)?$")
_WORD = re.compile(r"[^\W\d_]+")
_LEAST_ENTRIES = 10
_MOST_BETWEEN = 3
"""The lines of a long title, or the name of a part."""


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
