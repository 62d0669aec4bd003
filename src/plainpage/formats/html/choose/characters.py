"""Characters classed and words hashed for many texts at once, in any script."""

import re
import unicodedata
from functools import cache

import numpy as np
from numpy.typing import NDArray

from plainpage.formats.html.choose.arrays import Integers, indices, integers
from plainpage.model.words import UNSPACED

CLASSES = 16
(
    LOWER, UPPER, IDEOGRAPH, DIGIT, SPACE, STOP, COMMA, COLON,
    QUESTION, QUOTE, BRACKET, CURRENCY, DIVIDER, ONWARD, COPYRIGHT, OTHER,
) = range(CLASSES)  # fmt: skip
HASH_BITS = 20
_STEM = 5
_MEMBERS = {
    STOP: ".!。！।۔։።",
    COMMA: ",;，、；،؛",
    COLON: ":：",
    QUESTION: "?？؟",
    QUOTE: "\"'“”„‘’«「」『』",
    BRACKET: "()[]{}（）【】",
    DIVIDER: "|/·•-–—｜",
    ONWARD: "…»›→>",
    COPYRIGHT: "©@",
}
_CATEGORIES = {"Lu": UPPER, "Nd": DIGIT, "Zs": SPACE, "Sc": CURRENCY}
# Above the alphabets, only punctuation and symbols differ from their block's default.
_LOOKED_UP = (range(0x600), range(0x1E00, 0x2100), range(0xFF00, 0xFF66))


@cache
def _tables() -> tuple[NDArray[np.uint8], NDArray[np.uint32]]:
    """For each code point up to U+FFFF: its class, and a random number that ignores case."""
    classes = np.full(0x10000, LOWER, np.uint8)
    folded = np.arange(0x10000, dtype=np.uint32)
    classes[0x2100:0x3040] = classes[0xD800:0xF900] = classes[0xFE00:0xFE70] = OTHER
    for first, last in re.findall("(.)-(.)", UNSPACED):
        classes[max(ord(first), 0x3040) : ord(last) + 1] = IDEOGRAPH
    for point in (point for block in _LOOKED_UP for point in block):
        category = unicodedata.category(chr(point))
        classes[point] = _CATEGORIES.get(category, LOWER if category[0] in "LM" else OTHER)
        if category == "Lu":
            folded[point] = ord(chr(point).lower()[0])
    for kind, members in _MEMBERS.items():
        classes[[ord(member) for member in members]] = kind
    classes[0xFFFF] = OTHER
    folded[classes == DIGIT] = ord("0")
    mixed = folded * np.uint32(0x9E3779B1)
    return classes, (mixed ^ (mixed >> 15)) * np.uint32(0x85EBCA6B)


def classes_of(text: str) -> NDArray[np.uint8]:
    return _tables()[0].take(_code_points(text), mode="clip")


def _code_points(text: str) -> Integers:
    """Looked up with clipping: all past the tables, emoji mostly, share their last entry."""
    points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
    return points.astype(np.intp)


class Texts:
    """A list of texts as arrays. Each ideograph is a word; so is each hump of a camelCase name."""

    def __init__(self, texts: list[str]) -> None:
        self.count = len(texts)
        self.lengths = integers(map(len, texts))
        self._offsets = (self.lengths + 1).cumsum() - self.lengths
        points = _code_points(f" {' '.join(texts)} ")
        class_table, number_table = _tables()
        classes: NDArray[np.uint8] = class_table.take(points, mode="clip")
        self._classes = classes

        in_word = classes <= DIGIT
        here, before = classes[1:], classes[:-1]
        splits = ((here == UPPER) & (before == LOWER)) | (here == IDEOGRAPH) | (before == IDEOGRAPH)
        joined = in_word[1:] & in_word[:-1] & ~splits
        self._starts = indices(in_word[1:] & ~joined) + 1
        self._ends = indices(in_word[:-1] & ~joined) + 1
        self.first_words: Integers = self._starts.searchsorted(self._offsets)
        self.word_counts: Integers = (
            np.concatenate([self.first_words[1:], [len(self._starts)]]) - self.first_words
        )
        self.owners: Integers = np.arange(self.count).repeat(self.word_counts)

        # A word's hash sums its pairs of neighbours, so any part of it is one subtraction.
        self._numbers = number_table.take(points, mode="clip")
        pairs = self._numbers[:-1] >> 7
        pairs |= 1
        pairs *= self._numbers[1:]
        self._sums = np.zeros(len(points), np.uint32)
        pairs.cumsum(dtype=np.uint32, out=self._sums[1:])
        self.words = self._hashes(self._starts, self._ends)

    def _hashes(self, starts: Integers, ends: Integers) -> Integers:
        hashes = self._sums.take(ends - 1) - self._sums.take(starts) + self._numbers.take(starts)
        return (hashes >> (32 - HASH_BITS)).astype(np.intp)

    def with_stems(self) -> tuple[Integers, Integers]:
        """The words and their owners, plus how the long ones begin and end.

        That finds "relat" and "posts" in "relatedposts".
        """
        starts, ends = self._starts, self._ends
        openings = self._hashes(starts, np.minimum(starts + _STEM, ends))
        endings = self._hashes(np.maximum(ends - _STEM, starts), ends)
        wanted = ((ends - starts)[:, None] > (0, _STEM, _STEM + 2)).ravel()
        hashes = np.array([self.words, openings, endings]).T.ravel()
        return hashes[wanted], self.owners.repeat(3)[wanted]

    def class_counts(self) -> Integers:
        owners = np.arange(0, self.count * CLASSES, CLASSES).repeat(self.lengths + 1)
        counts = np.bincount(owners + self._classes[1:], minlength=self.count * CLASSES)
        return counts.reshape(self.count, CLASSES)

    def first_classes(self) -> NDArray[np.uint8]:
        first: NDArray[np.uint8] = self._classes[self._offsets]
        return first
