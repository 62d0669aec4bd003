"""Words become lines."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import pairwise

from plainpage.formats.pdf.words import UPRIGHT, Word
from plainpage.model import tree
from plainpage.model.lazy import lazy

_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_COLUMN_WIDTH = 8
"""The least, in font sizes. What is narrower is a bullet, a number or a label."""


@dataclass(eq=False)
class Line:
    words: list[Word]

    @lazy
    def text(self) -> str:
        return "".join([w.text if w.joins else f" {w.text}" for w in self.words]).lstrip()

    @lazy
    def size(self) -> float:
        return self._longest.size

    @lazy
    def baseline(self) -> float:
        return self._longest.baseline

    @lazy
    def left(self) -> float:
        return min(self.words[0].left, self.words[-1].left)

    @lazy
    def right(self) -> float:
        return max(self.words[0].right, self.words[-1].right)

    @lazy
    def _longest(self) -> Word:
        return max(self.words, key=lambda word: len(word.text) * word.size)

    @lazy
    def space(self) -> float:
        """A narrow one of its spaces, which are all wide in stretched text. 0 in a short line."""
        gaps = sorted(b.left - a.right for a, b in pairwise(self.words) if not b.joins)
        return gaps[len(gaps) // 4] if gaps[4:] else 0

    @property
    def direction(self) -> complex:
        return self.words[0].direction

    def split(self, is_cut: Callable[[Word, Word], bool]) -> list["Line"]:
        cuts = [at for at, pair in enumerate(pairwise(self.words), 1) if is_cut(*pair)]
        if not cuts:
            return [self]
        return [Line(self.words[a:b]) for a, b in pairwise([0, *cuts, len(self.words)])]

    def is_all(self, mark: int) -> bool:
        return all(word.marks & mark for word in self.words)


def as_drawn(words: Iterable[Word]) -> list[Line]:
    """Each stretch of words that was drawn along one baseline."""
    lines: list[Line] = []
    last = None
    for word in words:
        if (
            last
            and word.direction == last.direction
            and abs(rise := word.baseline - last.baseline) < 0.6 * max(word.size, last.size)
            and (word.right > last.left - word.size or _RIGHT_TO_LEFT.search(last.text + word.text))
        ):
            is_mark = word.text.isdigit() or (len(word.text) == 1 and word.text.isalpha())
            if rise > 0.2 * last.size and word.size < last.size and is_mark:
                word.marks |= tree.SUPERSCRIPT
            lines[-1].words.append(word)
        else:
            lines.append(Line([word]))
        last = word
    for words in (line.words for line in lines):
        # PDFium lists the words of upside-down text from the end.
        if words[0].left > words[-1].right and words[0].direction != UPRIGHT:
            words.sort(key=lambda word: word.left)
    return lines


def as_read(lines: list[Line]) -> list[Line]:
    """The lines of one region: column by column, from the top down."""
    return [line for column in _columns(lines) for line in _rows(column)] if lines[1:] else lines


def _columns(lines: list[Line]) -> list[list[Line]]:
    columns: list[list[Line]] = []
    for direction in dict.fromkeys(line.direction for line in lines):
        alike = [line for line in lines if line.direction == direction]
        alike.sort(key=lambda line: line.left)
        columns.append([])
        reach = alike[0].right
        for line in alike:
            is_apart = columns[-1] and line.left > reach + line.size / 2
            if is_apart and reach - columns[-1][0].left > _COLUMN_WIDTH * line.size:
                columns.append([])
            columns[-1].append(line)
            reach = max(reach, line.right)
    return columns[::-1] if _RIGHT_TO_LEFT.search(lines[0].text) else columns


def _rows(pieces: list[Line]) -> list[Line]:
    rows: list[list[Line]] = []
    for piece in sorted(pieces, key=lambda line: -line.baseline):
        if rows and rows[-1][0].baseline - piece.baseline < 0.5 * piece.size:
            rows[-1].append(piece)
        else:
            rows.append([piece])
    return [_joined(row) if row[1:] else row[0] for row in rows]


def _joined(pieces: list[Line]) -> Line:
    words = [word for piece in pieces for word in piece.words]
    is_backwards = any(_RIGHT_TO_LEFT.search(piece.text) for piece in pieces)
    words.sort(key=lambda word: word.left, reverse=is_backwards)
    for before, word in pairwise(words):
        word.joins = not is_backwards and abs(word.left - before.right) < 0.1 * word.size
    return Line(words)
