"""Printed contents, which only repeat the headings."""

import re
from itertools import pairwise

from plainpage.formats.pdf.lines import LEADER, Line, split
from plainpage.formats.pdf.sheets import Sheet, name_pages
from plainpage.formats.pdf.words import Word

_PAGE = re.compile(r"(?:^|(?<=[.…\s-]))(\d{1,4}|[ivxl]+)$")
_WORD = re.compile(r"[^\W\d_]+")
_LEAST_ENTRIES = 10
_MOST_BETWEEN = 3
"""The lines of a long title, or the name of a part."""


def fold_contents(sheets: list[Sheet]) -> None:
    """Replace them by a note. Their numbers rise, unlike an index's, and their titles recur."""
    lines = [line for sheet in sheets for line in sheet.lines]
    led = (at for at, it in enumerate(lines) if it.phrases[1:] or LEADER.search(it.text[-30:]))
    entries = [(at, page[0]) for at in led if (page := _PAGE.search(lines[at].words[-1].text[-8:]))]
    for run in map(dict, split(entries, lambda a, b: b[0] - a[0] > _MOST_BETWEEN + 1)):
        pages = [int(page) for page in run.values() if page.isdecimal()]
        if len(pages) < _LEAST_ENTRIES or sum(a > b for a, b in pairwise(pages)) > len(pages) / 10:
            continue
        folded, first = set(lines[min(run) : max(run) + 1]), lines[min(run)]
        endings = {_ending(it.text) for it in lines if len(it.words) < 12 and it not in folded}
        titles = [_ending(lines[at].text.removesuffix(page)) for at, page in run.items()]
        if sum(title in endings for title in titles) > 0.6 * len(run):
            own = [sheet for sheet in sheets if not folded.isdisjoint(sheet.lines)]
            note = f"(The printed contents, on {name_pages(own)}, are left out. See the outline.)"
            stand_in = Line([Word(note, first.left, first.left, first.baseline, 1)])
            for sheet in own:
                kept = [stand_in if line is first else line for line in sheet.lines]
                sheet.lines = [line for line in kept if line not in folded or line in sheet.grids]


def _ending(text: str) -> str:
    return " ".join(_WORD.findall(text.casefold())[-2:]) or text
