"""Words become lines."""

import re
from collections.abc import Callable, Iterable
from itertools import compress, count, pairwise
from typing import TypeVar

from plainpage.formats.pdf.words import RIGHT_TO_LEFT, Word
from plainpage.model import tree
from plainpage.model.lazy import lazy

T = TypeVar("T")
BULLETS = "-•◦▪▫■□●○‣⁃·∙–*∗▶►➢\uf0a7\uf0d8"
LABEL = re.compile(rf"[{BULLETS}]|\(?(?:\d+|[a-z]|[ivx]+)[.)]|\d+(?:\.\d+)+\.|\[\d+\]")
"""A bullet, or the number of an item."""
LEADER = re.compile(r"(?:[.·] ?){5,}|…{2,}\.*")
CAPTION = re.compile(r"(?:fig(?:ure)?|table|chart|source|photo)\b\W*(?:\d|:|[IVX]+\b)", re.I)
SENTENCE_END = re.compile(r"""[.!?:。！？][”’"')\]\d」]*$""")


class Line:
    def __init__(self, words: list[Word]) -> None:
        self.words = words
        main = last = words[0]
        marks, longest, gap = -1, 0.0, 0.0
        for word in words:
            marks &= word.marks
            if (length := word.right - word.left) > longest:
                main, longest = word, length
            if word.left - last.right > gap:
                gap = word.left - last.right
            last = word
        self.marks = marks  # those that all its words have
        self.widest_gap = gap
        self.size, self.baseline, self.direction = main.size, main.baseline, main.direction
        self.font, self.order = main.font, words[0].order
        self.left, self.right = min(words[0].left, last.left), max(words[0].right, last.right)
        self.width = self.right - self.left

    @lazy
    def text(self) -> str:
        return "".join([w.text if w.joins else f" {w.text}" for w in self.words]).lstrip()

    @property
    def centre(self) -> float:
        return (self.left + self.right) / 2

    @property
    def phrases(self) -> list["Line"]:
        """Its parts between gaps that are wider than a space, as those between cells are."""
        return [self] if self.widest_gap < 0.65 * self.size else self._phrases

    @lazy
    def _phrases(self) -> list["Line"]:
        gaps = sorted(b.left - a.right for a, b in pairwise(self.words) if not b.joins)
        # All the spaces of a stretched line are wide.
        space = min(gaps[len(gaps) // 4] / self.size, 2) if gaps[2:] else 0
        is_stretched = gaps[2:] and gaps[len(gaps) * 3 // 4] < 1.1 * space * self.size
        is_stretched = is_stretched and any(word.text.islower() for word in self.words)

        def is_cut(last: Word, word: Word) -> bool:
            gap, end = (word.left - last.right) / self.size, last.text[-1]
            least = 1.2 if end in ".,:;" else 1 if (last.marks | word.marks) & tree.CODE else 0.72
            if end.isdigit() and word.text[-1].isdigit():
                return gap > 0.65
            is_space = gap < 1.4 * space and (is_stretched or (word.text.islower() and space < 1))
            return gap > least and not is_space and last.text not in "$€£¥"

        return self.split(is_cut)

    def split(self, is_cut: Callable[[Word, Word], bool]) -> list["Line"]:
        runs = split(self.words, is_cut)
        return list(map(Line, runs)) if runs[1:] else [self]


def split(items: list[T], is_cut: Callable[[T, T], object]) -> list[list[T]]:
    cuts = compress(count(1), map(is_cut, items, items[1:]))
    return [items[a:b] for a, b in pairwise([0, *cuts, len(items)]) if items]


def is_next_line(above: Line, below: Line, leading: float = 1.7) -> bool:
    overlaps = below.left < above.right and above.left < below.right
    is_below = 0 < above.baseline - below.baseline < leading * below.size
    return overlaps and is_below and above.direction == below.direction


def without(lines: list[Line], taken: set[Word]) -> list[Line]:
    pieces = (it for line in lines for it in line.split(lambda a, b: (a in taken) != (b in taken)))
    return [piece for piece in pieces if piece.words[0] not in taken]


def as_drawn(words: list[Word]) -> list[Line]:
    """Each stretch of words that was drawn along one baseline."""
    rows = [words[:1]] if words else []
    for last, word in pairwise(words):
        if word.baseline == last.baseline and word.left > last.left:
            rows[-1].append(word)
        elif _is_drop_cap(last, word) and not rows[-1][1:]:
            word.joins = last.text not in "AI" or sum(it.text == word.text for it in words) == 1
            last.baseline, last.size, last.marks = word.baseline, word.size, word.marks
            last.left = word.left - word.size
            rows[-1].append(word)
        elif _goes_on(last, word) or (_goes_on(rows[-1][0], word) and word.right > last.left):
            rows[-1].append(word)
        else:
            rows.append([word])
    for row in rows:
        if row[0].direction == -1:
            row.sort(key=lambda word: word.left)
        if len({word.baseline for word in row}) > 1:
            _mark_scripts(row)
        elif row[3:] and all(len(word.text) == 1 and word.text.isupper() for word in row[:4]):
            gaps = [word.left - last.right for last, word in pairwise(row)]  # it is spaced out
            for word, gap in zip(row[1:], gaps, strict=True):
                word.joins = gap < min(min(gaps) + 0.15 * word.size, 0.45 * word.size)
    return [Line(row) for row in rows]


def _goes_on(last: Word, word: Word) -> bool:
    small, large = sorted((word.size, last.size))
    reach = min((0.62 if small > 0.85 * large else 0.72) * large, 1.1 * small)
    if word.direction != last.direction or abs(word.baseline - last.baseline) >= reach:
        return False
    # PDFium lists the words of upside-down text from the end.
    slack = word.size if word.direction == -1 else 0
    return word.right + slack > last.left or bool(RIGHT_TO_LEFT.search(last.text + word.text))


def _is_drop_cap(letter: Word, word: Word) -> bool:
    is_capital = letter.size > 2 * word.size and len(letter.text) == 1 and letter.text.isupper()
    is_next = abs(word.left - letter.right) < word.size
    return is_capital and is_next and 0 < word.baseline - letter.baseline < letter.size


def _mark_scripts(words: list[Word]) -> None:
    """Mark what is raised or lowered beside a word, however it was drawn."""
    base = max(words[:4], key=lambda word: word.size * min(len(word.text), 3))
    for last, word in zip([None, *words], words, strict=False):
        gap = (word.left - last.right) / base.size if last else 0
        rise, scale = (word.baseline - base.baseline) / base.size, word.size / base.size
        if last and abs(word.baseline - last.baseline) > 0.1 * base.size:
            word.joins = -0.6 < gap < 0.12 or (word.joins and gap > 0)
        is_script = gap < 0.6 and 0.4 < scale < (1.05 if word.joins and abs(rise) > 0.24 else 0.92)
        if is_script and rise > 0.15 and (gap > -0.2 or not word.text.isupper()):  # not LaTeX's A
            word.marks = word.marks & ~tree.ITALIC | tree.SUPERSCRIPT
        elif is_script and rise < -0.08:
            word.marks = word.marks & ~tree.ITALIC | tree.SUBSCRIPT
        else:
            base = word


def in_rows(lines: Iterable[Line]) -> list[list[Line]]:
    """Those on each baseline, from the top down and from the left."""
    rows: list[list[Line]] = []
    for line in sorted(lines, key=lambda line: -line.baseline):
        if rows and rows[-1][0].baseline - line.baseline < 0.45 * min(line.size, rows[-1][0].size):
            rows[-1].append(line)
        else:
            rows.append([line])
    return [sorted(row, key=lambda line: line.left) if row[1:] else row for row in rows]


def joined(pieces: list[Line]) -> Line:
    if not pieces[1:]:
        return pieces[0]
    words = [word for piece in pieces for word in piece.words]
    is_backwards = any(RIGHT_TO_LEFT.search(piece.text) for piece in pieces)
    words.sort(key=lambda word: word.left, reverse=is_backwards)
    for before, word in pairwise(words):
        if word.order != before.order + 1:
            word.joins = not is_backwards and abs(word.left - before.right) < 0.1 * word.size
    _mark_scripts(words)
    return Line(words)
