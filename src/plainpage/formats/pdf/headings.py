"""Which lines are headings: those that the PDF's outline names, else those in a larger type."""

import re
import unicodedata
from collections import Counter
from typing import NamedTuple

from plainpage.document import model
from plainpage.formats.pdf.sheets import Bookmark, Line, Sheet

_LABEL = re.compile(r"(?:[^\W\d]{4,10} )?(?:\d+|[A-Z]|[IVXL]+)(?:\.\d+)*[.:]?(?: |$)")
_NUMBERED = re.compile(r"\d+(?:\.\d+)*\.? +[^\W\da-z]")
_MAX_LINES = 4
_MAX_CHARS = 150


class Title(NamedTuple):
    level: int
    lines: list[Line]


def body_size(sheets: list[Sheet]) -> float:
    sizes: Counter[float] = Counter()
    for line in (line for sheet in sheets for line in sheet.lines):
        sizes[line.size] += len(line.words) * (0.1 if line.is_all(model.CODE) else 1)  # type: ignore[assignment]
    return sizes.most_common(1)[0][0] if sizes else 10


def find_titles(sheets: list[Sheet], bookmarks: list[Bookmark]) -> dict[Line, Title]:
    """By each heading's first line. Level 1 is left for the document's title."""
    body = body_size(sheets)
    titles: dict[Line, Title] = {}
    for bookmark in bookmarks:
        lines = [
            line for sheet in sheets[bookmark.page : bookmark.page + 2] for line in sheet.lines
        ]
        own = len(sheets[bookmark.page].lines) if bookmark.page < len(sheets) else 0
        if found := _locate(bookmark.title, lines[: own + _MAX_LINES], titles):
            titles[found[0]] = Title(min(bookmark.level + 2, 6), found)
    # Unlisted headings take the level of listed ones in their size, or else their size's rank.
    listed = {line for title in titles.values() for line in title.lines}
    levels = {title.lines[-1].size: title.level for title in titles.values()}
    groups = [group for sheet in sheets for group in _prominent(sheet.lines, body, listed)]
    ranked = sorted({group[0].size for group in groups} | set(levels), reverse=True)
    for group in groups:
        size = group[0].size
        larger = [level for known, level in levels.items() if known > size]
        by_rank = max(larger, default=1) + 1 if levels else max(ranked.index(size) + 1, 2)
        titles[group[0]] = Title(min(levels.get(size, by_rank), 6), group)
    return titles


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text).casefold())


def _locate(title: str, lines: list[Line], taken: dict[Line, Title]) -> list[Line]:
    """The most prominent lines that spell the title, perhaps after a number or "Chapter 2"."""
    wanted = _letters(title)
    texts = [line.text for line in lines]
    matches = []
    for start, first in enumerate(texts):
        label = _LABEL.match(first)
        for opening in {first, first[label.end() :] if label else first}:
            if lines[start] in taken or not wanted.startswith(_letters(opening)):
                continue
            for end in range(start + 1, min(start + _MAX_LINES, len(lines)) + 1):
                if _letters(opening + "".join(texts[start + 1 : end])) == wanted:
                    group = lines[start:end]
                    if len({line.size for line in group}) == 1 or lines[start].size > 1.3 * min(
                        line.size for line in lines
                    ):
                        matches.append(group)
                    break
    return max(
        matches, key=lambda group: (group[-1].size, group[-1].is_all(model.BOLD)), default=[]
    )


def _prominent(lines: list[Line], body: float, listed: set[Line]) -> list[list[Line]]:
    groups: list[list[Line]] = []
    previous = None
    for line in lines:
        text = line.text
        is_numbered = (
            not listed and line.is_all(model.BOLD) and line.size >= body and _NUMBERED.match(text)
        )
        is_large = (
            line.size > 1.15 * body and min(word.size for word in line.words) > 0.7 * line.size
        )
        if (
            (is_large or is_numbered)
            and line not in listed
            and ". . ." not in text
            and any(map(str.isalpha, text))
        ):
            follows = groups and previous is groups[-1][-1] and previous.size == line.size
            if (
                follows
                and previous
                and previous.baseline - line.baseline < 1.6 * line.size
                and not is_numbered
            ):
                groups[-1].append(line)
            else:
                groups.append([line])
        previous = line
    return [group for group in groups if sum(len(line.text) for line in group) < _MAX_CHARS]
