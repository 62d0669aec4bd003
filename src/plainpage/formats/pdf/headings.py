"""Which lines are headings: those that the PDF's outline names, and those that stand out."""

import re
import unicodedata
from collections import Counter
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple

from plainpage.formats.pdf.lines import (
    BULLETS,
    CAPTION,
    LEADER,
    SENTENCE_END,
    Line,
    is_next_line,
    split,
)
from plainpage.formats.pdf.sheets import Sheet
from plainpage.model import tree

_LABEL = re.compile(r"(?:[^\W\d]{4,10} )?(?:\d+|[A-Z]|[IVXL]+)(?:\.\d+)*[.:]?(?: |$)")
_NUMBERED = re.compile(r"(?:\d{1,2}(?:\.\d+)*\.?|[A-H](?:\.\d+)+\.?|[A-H]\.|[IVX]+\.) +[^\W\da-z]")
_GOES_ON = re.compile(r"[a-z](?![.)])")
_NAME = re.compile(r"\b[A-Z][a-z]|@")
_WORDED = re.compile(r"[^\W\d_]{2}")
# Captions, list items and the entries of a table of contents.
_NO_HEADING = re.compile(rf"^{CAPTION.pattern}|^[{BULLETS}] |{LEADER.pattern}", re.I)
_MAX_LINES = 4
_MAX_CHARS = 150
_PARAGRAPH_WORDS = 80
Bookmark = tuple[int, int, str]
"""Its page, level and title."""


class Title(NamedTuple):
    level: int
    lines: list[Line]


class _Usual(NamedTuple):
    """Of ordinary text."""

    size: float
    font: bytes
    leading: float
    margin: float
    has_outline: bool


def name_of(heading: str) -> str:
    """Its letters, without a number or "Chapter 2"."""
    label = _LABEL.match(heading)
    return _letters(heading[label.end() if label else 0 :])


def body_size(sheets: list[Sheet]) -> float:
    """The largest of the common sizes: notes, references and tables may outnumber the text."""
    sizes: Counter[float] = Counter()
    for line in (line for sheet in sheets for line in sheet.lines):
        sizes[line.size] += 1 if line.marks & tree.CODE else round(line.width / line.size / 2.6)
    least = min(max(sizes.values(), default=0), max(sizes.total() / 5, _PARAGRAPH_WORDS))
    return max((size for size, count in sizes.items() if count >= least), default=10)


def find_titles(sheets: list[Sheet], outline: list[Bookmark], leading: float) -> dict[Line, Title]:
    """By each heading's first line. Level 1 is left for the document's title."""
    titles: dict[Line, Title] = {}
    for page, level, name in outline:
        own, *later = (sheet.lines for sheet in sheets[page : page + 2])
        if group := _locate(name, own + (later[0][:_MAX_LINES] if later else []), titles):
            titles[group[0]] = Title(min(level + 2, 6), group)
    # Unlisted headings take the level of listed ones in their size, or else their size's rank.
    listed = {line for title in titles.values() for line in title.lines}
    levels = {title.lines[-1].size: title.level for title in titles.values()}
    lines = [line for sheet in sheets for line in sheet.lines]
    prose = [line for line in lines if line.width > 12 * line.size and not line.marks & tree.CODE]
    font = max(fonts := Counter(line.font for line in prose), key=fonts.__getitem__, default=b"")
    margin = sorted(it.left for it in prose if it.width > 24 * it.size)[len(prose) // 100 :] or [0]
    usual = _Usual(body_size(sheets), font, leading, margin[0], bool(listed))
    found = [_prominent(sheet, usual, listed) for sheet in sheets]
    # A size that one inner page alone uses, as in a figure, takes no rank from the others.
    pages = Counter(size for page in found for size in {group[0].size for group in page})
    opening = {group[0].size for page in found[:1] for group in page}
    ranked = {size for size, count in pages.items() if count > 1 or len(sheets) < 4} | opening
    sizes = sorted(group[0].size for page in found for group in page)
    shift = sizes[-2:-1] == sizes[-1:]  # no title has the largest size to itself
    for group in (group for page in found for group in page):
        size = group[0].size
        larger = [level for known, level in levels.items() if known > size]
        rank = 1 + sum(other > size + 0.3 for other in ranked)
        by_rank = max(larger, default=1) + 1 if levels else max(rank + shift, 2)
        titles[group[0]] = Title(min(levels.get(size, by_rank), 6), group)
    for above, line in pairwise(lines):  # "Chapter 2" belongs to the heading below it
        is_label = line in titles and above.size > 1.1 * usual.size and _LABEL.fullmatch(above.text)
        if is_label and 0 < above.baseline - line.baseline < 4 * max(line.size, above.size):
            titles[above] = Title(titles[line].level, [above, *titles.pop(line).lines])
    return titles


@lru_cache(1024)
def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text).casefold()))


def _locate(title: str, lines: list[Line], taken: dict[Line, Title]) -> list[Line]:
    """The most prominent lines that spell the title, perhaps after a number or "Chapter 2"."""
    wanted, matches = _letters(title), []
    smallest = min([line.size for line in lines], default=0)
    for start, first in enumerate(lines):
        for spelt in {_letters(first.text), name_of(first.text)} if first not in taken else ():
            group = [first]
            for line in lines[start + 1 : start + _MAX_LINES] if wanted.startswith(spelt) else ():
                if spelt != wanted:
                    spelt += _letters(line.text)
                    group.append(line)
            # Small type above a heading, such as the "}" that ends some code, is no part of it.
            is_one = first.size > 1.3 * smallest or all(it.size == first.size for it in group)
            matches += [group] if spelt == wanted and is_one else []
    return max(matches, key=lambda group: (group[-1].size, group[-1].marks & tree.BOLD), default=[])


def _prominent(sheet: Sheet, usual: _Usual, listed: set[Line]) -> list[list[Line]]:
    groups, found = _alike(sheet.lines, usual.font), []
    for index, group in enumerate(groups):
        if len(group) <= _MAX_LINES and listed.isdisjoint(group):
            before = groups[index - 1][-1] if index else None
            after = [line for later in groups[index + 1 : index + 3] for line in later[:2]]
            found += [group] if _is_heading(group, before, after, usual, sheet) else []
    # Many in one size with nothing between them are a list in a large type.
    following = dict(pairwise(sheet.lines))
    runs = split(found, lambda a, b: following.get(a[-1]) is not b[0] or a[-1].size != b[0].size)
    return [group for run in runs if len(run) <= 3 for group in run]


def _is_close(above: Line, below: Line, usual: _Usual) -> bool:
    step = (above.baseline - below.baseline) / min(above.size, below.size)
    return 0 < step < usual.leading + 0.15


def _may_be_heading(first: Line, text: str) -> bool:
    if len(text) > _MAX_CHARS * (2 if _NUMBERED.match(text) else 1) or _NO_HEADING.search(text):
        return False
    # Wide gaps make a row, or a running header.
    gaps = [(b.left - a.right) / a.size for a, b in pairwise(first.words)]
    inner = gaps[len(label[0].split()) if (label := _LABEL.match(text)) else 0 :]
    return max(gaps, default=0) < 6 and max(inner, default=0) < 2 and bool(_WORDED.search(text))


def _is_heading(
    group: list[Line], before: Line | None, after: list[Line], usual: _Usual, sheet: Sheet
) -> bool:
    first, last, text = group[0], group[-1], " ".join([line.text for line in group])
    # Small capitals count by their capitals.
    scale = (max(it.size for it in first.words[:3]) if text.isupper() else first.size) / usual.size
    is_bold, is_numbered = bool(first.marks & tree.BOLD), bool(_NUMBERED.match(text))
    is_plain = scale < 1.05 and any(word.font == usual.font for word in first.words)
    if (is_plain and not is_bold and not text.isupper()) or not _may_be_heading(first, text):
        return False
    close = after[0] if after and _is_close(last, after[0], usual) else None
    is_cut_off = close and _GOES_ON.match(close.text) and abs(close.size - last.size) < 1
    is_cut_off = is_cut_off and after[0].left < last.left + 2 * last.size
    if is_cut_off or first.direction != sheet.lines[0].direction:
        return False
    prose = [it for it in after[:3] if it.width > 12 * it.size and it.widest_gap < 5 * it.size]
    prose = [it for it in prose if len(_NAME.findall(it.text)) < 0.7 * len(it.words)]
    opens_text = any(not it.marks & tree.BOLD or it.width > 2 * last.width for it in prose)
    opens_text |= any(it.marks & tree.CODE or it.text[0] in BULLETS for it in after[:1])
    is_loud = is_bold and not (group[1:] and text.endswith("."))
    if scale > (1.4 if sheet.is_recognised else 1.15 if is_loud else 1.3):  # OCR's sizes are rough
        # An author's name or a date stands below a title, and has no text of its own.
        return is_bold or is_numbered or opens_text or not before or before.size < first.size
    least = 0.85 if is_numbered or (is_bold and text.isupper()) else 0.95
    if scale < (1.15 if usual.has_outline and not is_numbered else least) or sheet.is_recognised:
        return False
    is_apart = not before or not _is_close(before, first, usual)
    # A term stands at the margin of the text, and all its description further in.
    below = after[:1] + [it for it in after[1:2] if is_next_line(after[0], it) and not it.marks]
    is_hung = close and all(1.5 < (it.left - first.left) / first.size < 8 for it in below)
    is_term = is_hung and first.left > usual.margin - 2
    is_phrase = text[0].isalnum() and not text[0].islower() and not first.marks & tree.CODE
    is_inline = before and not is_apart and before.marks == first.marks
    if is_inline or is_term or not is_phrase:
        return False
    if is_bold:
        is_short = is_apart and len(first.words) < 8 and scale > 0.99 and bool(after)
        opens_text |= is_short and not after[0].marks & tree.BOLD
        return is_numbered or (opens_text and text[-1] not in ".,;")
    stands_out = text.isupper() or is_numbered or scale > 1.15 or not first.marks & tree.ITALIC
    is_title = text[-1] not in ".,;:" and (is_numbered or set("=,@").isdisjoint(text))
    is_header = -first.baseline < 0.08 * sheet.height
    return is_apart and opens_text and stands_out and is_title and not (is_header or group[2:])


def _alike(lines: list[Line], font: bytes) -> list[list[Line]]:
    """Runs of lines that stand close together in one type."""

    def style(line: Line) -> tuple[int, bool]:
        return line.marks & tree.BOLD, line.font == font or font in [it.font for it in line.words]

    @cache
    def margin(left: int) -> float:
        return max(it.right for it in lines if abs(it.left - left) < 50)

    def wraps(above: Line, line: Line) -> bool:
        """Whether a number only happens to begin a line, as the one above had no room for it."""
        is_open = not _NUMBERED.match(above.text) and not SENTENCE_END.search(above.text)
        end = above.right + line.words[0].right - line.left + 3 * line.size
        is_prose = above.width > 12 * above.size and abs(above.left - line.left) < 3 * line.size
        return is_open and is_prose and end > margin(round(above.left))

    def is_cut(above: Line, line: Line) -> bool:
        left, right = line.left - above.left, line.right - above.right
        is_indented = min(left, abs(right), abs(left + right)) > line.size
        if not is_next_line(above, line, 2.1 if above.text[-1] == "-" else 1.7):
            return True
        is_new = _NUMBERED.match(line.text) and not wraps(above, line)
        is_new = is_new or (is_indented and not _LABEL.match(above.text))
        is_new = is_new or (above.text.isupper() and not line.text.isupper() and style(line)[1])
        return bool(is_new) or abs(above.size - line.size) >= 0.3 or style(above) != style(line)

    return split(lines, is_cut)
