"""Signs that belong to the text but are drawn as shapes: underscores, fraction bars and bullets."""

import re
from dataclasses import replace
from itertools import pairwise, takewhile

import numpy as np

from plainpage.formats.pdf.drawing import Box, Drawing
from plainpage.formats.pdf.lines import Line
from plainpage.formats.pdf.words import UPRIGHT, Word

_MATH_FONT = re.compile(rb"(?i)math|cmmi|cmsy|txmi|txsy|symbol")
_ONE_TERM = re.compile(r"[\d.,]+|[^\W\d]+")
_PUNCTUATION = frozenset(".,;:?")
_MAX_HOLES = 20
_MAX_BULLETS = 100
_MAX_BARS = 500


def add_underscores(words: list[Word], dashes: list[Box]) -> None:
    """TeX draws them as short rules on the baseline."""
    baselines = np.array([word.baseline for word in words] if dashes else [])
    for left, bottom, right, top in sorted(dashes) if len(dashes) < _MAX_BARS else ():
        level = [words[at] for at in np.flatnonzero(abs(baselines - (top + bottom) / 2) < 0.6)]
        before = next((it for it in level if -0.1 < (left - it.right) / it.size < 0.15), None)
        after = next((it for it in level if -0.1 < (it.left - right) / it.size < 0.15), None)
        word = before or after
        if not word or word.direction != UPRIGHT or not 0.25 < (right - left) / word.size < 0.7:
            continue
        if not after and len(word.text) == 1:  # the bar of a square root
            continue
        word.text = f"{word.text}_" if before else f"_{word.text}"
        word.left, word.right = min(word.left, left), max(word.right, right)
        if before and after:
            after.joins = True


def level_fractions(words: list[Word], rules: list[Box]) -> None:
    """Write each fraction on the line of its formula, as (a + b)/2."""
    fonts = {word.font for word in words} if 0 < len(rules) < _MAX_BARS else ()
    if not any(map(_MATH_FONT.search, fonts)):
        return
    for root, word in pairwise(words):  # its sign hangs from its baseline
        if root.text == "√" and abs(word.left - root.right) < word.size / 2:
            root.baseline, root.size, root.marks = word.baseline, word.size, 0
    drops = [(a, b) for a, b in pairwise(words) if 0.6 < (a.baseline - b.baseline) / b.size < 3]
    for bar in sorted(rules, key=lambda it: it.right - it.left):  # an inner one first
        for a, b in drops:
            if (
                b.baseline < bar.top < a.baseline
                and bar.left - 1 < b.left < a.right < bar.right + 1
            ):
                _level_fraction(words, words.index(b), bar)
                break


def _level_fraction(words: list[Word], at: int, bar: Box) -> None:
    """`at` is where the words below the bar begin."""

    def is_within(word: Word) -> bool:
        is_near = abs(word.baseline - bar.top) < 2.5 * words[at].size
        return is_near and bar.left - 1 < word.left and word.right < bar.right + 1

    upper = [*takewhile(lambda it: is_within(it) and it.baseline > bar.top, words[at - 1 :: -1])]
    lower = [*takewhile(lambda it: is_within(it) and it.baseline < bar.top, words[at:])]
    start, end, width = at - len(upper), at + len(lower), bar.right - bar.left
    # Unlike an underline or a table's rule, it is as wide as its words and stands within a line.
    beside = [
        it
        for it in words[max(start - 1, 0) : start] + words[end : end + 1]
        if 0.1 < (bar.top - it.baseline) / it.size < 0.5
        if max(it.left - bar.right, bar.left - it.right) < it.size
    ]
    if not (beside and upper and lower) or min(it.left for it in upper + lower) > bar.left + 2:
        return
    if _is_stacked(upper) or _is_stacked(lower):
        return
    line = beside[0]
    pieces = [*_term(upper[::-1], line), replace(line, text="/", marks=0, joins=True)]
    pieces += _term(lower, line)
    pieces[0].joins = False
    for index, piece in enumerate(pieces):  # they share the bar's width, with gaps for the spaces
        piece.left = bar.left + width * index / len(pieces) + (0 if piece.joins else line.size / 5)
        piece.right = max(bar.left + width * (index + 1) / len(pieces), piece.left)
    if end < len(words) and words[end].text[0].isalnum():
        words[end].joins = False
    words[start:end] = pieces


def _is_stacked(words: list[Word]) -> bool:
    """Whether they hold a fraction that was not levelled, and so make no line."""
    size = max(word.size for word in words)
    heights = [it.baseline for it in words if it.size > 0.9 * size and it.text[0].isalnum()]
    return bool(heights) and max(heights) - min(heights) > 0.7 * size


def _term(words: list[Word], line: Word) -> list[Word]:
    """The words above or below a bar, in the size and on the baseline of `line`."""
    main = max(words, key=lambda it: (it.size, it.text[0].isalnum()))
    scale, baseline = line.size / main.size, main.baseline
    for last, word in pairwise(words):  # an exponent touches its base
        word.joins |= word.left - last.right < 0.12 * main.size
    for word in words:
        word.size *= scale
        word.baseline = line.baseline + (word.baseline - baseline) * scale
    words[0].joins = True
    if all(it.size < line.size * 0.9 for it in words[1:]) and _ONE_TERM.fullmatch(words[0].text):
        return words
    opening, closing = (replace(line, text=it, marks=0, joins=True) for it in "()")
    return [opening, *words, closing]


def add_bullets(lines: list[Line], dots: list[Box]) -> None:
    """Browsers draw them as shapes."""
    for left, bottom, right, top in dots if len(dots) < _MAX_BULLETS else ():
        for at, line in enumerate(lines):
            is_level = abs((top + bottom) / 2 - line.baseline - 0.3 * line.size) < 0.2 * line.size
            if is_level and 0.3 < (line.left - right) / line.size < 1.5:
                bullet = Word("•", left, right, line.baseline, line.size, order=line.order)
                lines[at] = Line([bullet, *line.words])


def has_drawn_words(drawing: Drawing, words: list[Word]) -> bool:
    """Whether a picture stands in a sentence. Punctuation that has lost its word gives that away."""
    holes = [
        Box(a.right, a.baseline - 1.2 * a.size, b.left + 1, a.baseline + 1.8 * a.size)
        for a, b in pairwise(words if drawing.shapes else ())
        if b.text in _PUNCTUATION and a.text[-1].isalpha() and a.direction == UPRIGHT
        if abs(b.baseline - a.baseline) < 1 and b.left - a.right > 0.6 * a.size
    ][:_MAX_HOLES]
    corners = ((complex(*box[:2]), complex(*box[2:])) for box, _ in drawing.shapes if holes)
    return any(hole.holds(a) and hole.holds(b) for a, b in corners for hole in holes)
