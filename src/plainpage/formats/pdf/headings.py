"""Which lines are headings: those that the PDF's outline names, and those that stand out."""

import re
import unicodedata
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from plainpage.formats.pdf.lines import Line
from plainpage.formats.pdf.order import is_next_line
from plainpage.formats.pdf.prose import BULLETS, LEADER
from plainpage.formats.pdf.sheets import Sheet
from plainpage.model import tree

_LABEL = re.compile(r"(?:[^\W\d]{4,10} )?(?:\d+|[A-Z]|[IVXL]+)(?:\.\d+)*[.:]?(?: |$)")
_NUMBERED = re.compile(r"\d{1,2}(?:\.\d+)*\.? +[^\W\da-z]")
_GOES_ON = re.compile(r"[a-z](?![.)])")
_WORDED = re.compile(r"[^\W\d_]{2}")
# Captions, list items and the entries of a table of contents.
_NO_HEADING = re.compile(
    rf"^(?:fig(?:ure)?|table|chart|source|photo)\b\W*(?:\d|:)|^[{BULLETS}] |{LEADER.pattern}", re.I
)
_MAX_LINES = 4
_MAX_CHARS = 150
_PARAGRAPH_WORDS = 80


class Bookmark(NamedTuple):
    page: int
    level: int
    title: str


class Title(NamedTuple):
    level: int
    lines: list[Line]


def body_size(sheets: list[Sheet]) -> float:
    """The largest of the common sizes: notes, references and tables may outnumber the text."""
    sizes: Counter[float] = Counter()
    for line in (line for sheet in sheets for line in sheet.lines):
        sizes[line.size] += 1 if line.is_all(tree.CODE) else len(line.words)
    least = min(max(sizes.values(), default=0), max(sizes.total() / 5, _PARAGRAPH_WORDS))
    return max((size for size, count in sizes.items() if count >= least), default=10)


def find_titles(sheets: list[Sheet], bookmarks: list[Bookmark]) -> dict[Line, Title]:
    """By each heading's first line. Level 1 is left for the document's title."""
    body = body_size(sheets)
    titles: dict[Line, Title] = {}
    for bookmark in bookmarks:
        lines = [
            line for sheet in sheets[bookmark.page : bookmark.page + 2] for line in sheet.lines
        ]
        own = len(sheets[bookmark.page].lines) if bookmark.page < len(sheets) else 0
        if group := _locate(bookmark.title, lines[: own + _MAX_LINES], titles):
            titles[group[0]] = Title(min(bookmark.level + 2, 6), group)
    # Unlisted headings take the level of listed ones in their size, or else their size's rank.
    listed = {line for title in titles.values() for line in title.lines}
    levels = {title.lines[-1].size: title.level for title in titles.values()}
    fonts = Counter(
        line.words[-1].font for sheet in sheets for line in sheet.lines if len(line.words) > 5
    )
    font = max(fonts, key=fonts.__getitem__, default=b"")
    found = [_prominent(sheet, body, font, listed) for sheet in sheets]
    # A size that one inner page alone uses, as in a figure, takes no rank from the others.
    pages = Counter(size for page in found for size in {group[0].size for group in page})
    opening = {group[0].size for page in found[:1] for group in page}
    ranked = {size for size, count in pages.items() if count > 1 or len(sheets) < 4} | opening
    for group in (group for page in found for group in page):
        size = group[0].size
        larger = [level for known, level in levels.items() if known > size]
        rank = 1 + sum(other > size + 0.3 for other in ranked)
        by_rank = max(larger, default=1) + 1 if levels else max(rank, 2)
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
    return max(matches, key=lambda group: (group[-1].size, group[-1].is_all(tree.BOLD)), default=[])


def _prominent(sheet: Sheet, body: float, font: bytes, listed: set[Line]) -> list[list[Line]]:
    """`body` and `font` are those of ordinary text."""
    groups = _alike(sheet.lines, font)
    found = []
    for index, group in enumerate(groups):
        first, last = group[0], group[-1]
        if len(group) > _MAX_LINES or not listed.isdisjoint(group):
            continue
        text = " ".join(line.text for line in group)
        if len(text) > _MAX_CHARS or not _WORDED.search(text) or _NO_HEADING.search(text):
            continue
        before = groups[index - 1][-1] if index else None
        after = groups[index + 1][0] if groups[index + 1 :] else None
        is_hinted = first.words[0] in sheet.headings
        is_bold = first.is_all(tree.BOLD) and first.size > 0.95 * body
        is_cut_off = after and is_next_line(last, after) and _GOES_ON.match(after.text)
        if after and is_cut_off and abs(after.size - last.size) < 1:
            is_heading = False
        elif first.size > (1.4 if sheet.is_recognised else 1.15) * body:  # OCR's sizes are rough
            is_heading = is_hinted or is_bold or first.size > 1.3 * body
        elif listed or sheet.is_recognised or text[0].islower() or first.is_all(tree.CODE):
            is_heading = False
        elif before and is_next_line(before, first) and not is_hinted:
            is_heading = False  # it is part of a paragraph
        elif is_bold:
            opens_text = after and not after.is_all(tree.BOLD) and len(after.words) > 5
            is_heading = is_hinted or bool(
                _NUMBERED.match(text) or (opens_text and text[-1] != ".")
            )
        else:
            is_plain = any(word.font == font for word in first.words) and first.size < body + 0.5
            stands_out = text.isupper() or (not is_plain and first.size > 0.95 * body)
            is_heading = is_hinted and stands_out and text[-1] not in ".,;"
        if is_heading:
            found.append(group)
    return _without_lists(found, sheet.lines)


def _without_lists(groups: list[list[Line]], lines: list[Line]) -> list[list[Line]]:
    """Many in one size with nothing between them are a list in a large type."""
    following = dict(pairwise(lines))
    runs: list[list[list[Line]]] = []
    for group in groups:
        last = runs[-1][-1][-1] if runs else None
        if last and following.get(last) is group[0] and last.size == group[0].size:
            runs[-1].append(group)
        else:
            runs.append([group])
    return [group for run in runs if len(run) <= 3 for group in run]


def _alike(lines: list[Line], font: bytes) -> list[list[Line]]:
    """Runs of lines that stand close together in one type."""
    groups: list[list[Line]] = []
    last = None
    for line in lines:
        style = line.is_all(tree.BOLD), any(word.font == font for word in line.words)
        if (
            style == last
            and abs((above := groups[-1][-1]).size - line.size) < 0.3
            and is_next_line(above, line, 2.1 if above.text[-1] == "-" else 1.7)
            and not _NUMBERED.match(line.text)
        ):
            groups[-1].append(line)
        else:
            groups.append([line])
        last = style
    return groups
