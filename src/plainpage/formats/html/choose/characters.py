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
WORD_LETTERS = 8
"""A word is known by this many letters, which fit into one integer."""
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
_MASKS = np.array([256**size - 1 for size in range(WORD_LETTERS + 1)], np.uint64)
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@cache
def _tables() -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """For each code point up to U+FFFF: its class, and a byte that ignores case."""
    classes = np.full(0x10000, LOWER, np.uint8)
    folded = np.arange(0x10000)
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
    return classes, folded.astype(np.uint8)


class Texts:
    """A list of texts as arrays. Each ideograph is a word; so is each hump of a camelCase name."""

    def __init__(self, texts: list[str]) -> None:
        self.lengths = integers(map(len, texts))
        self.offsets = np.ones(len(texts) + 1, np.intp)
        """Where each text begins, and where one more would."""
        self.offsets[1:] += (self.lengths + 1).cumsum()
        joined = " ".join(["", *texts, " " * WORD_LETTERS]).encode("utf-32-le", "surrogatepass")
        self._points = np.frombuffer(joined, np.uint32).astype(np.intp)
        # Past the tables stand emoji, mostly. They all share the last entry.
        classes, letters = (table.take(self._points, mode="clip") for table in _tables())
        self.classes: NDArray[np.uint8] = classes
        self._windows = np.ndarray(len(letters) - WORD_LETTERS, "<u8", letters.data, strides=1)

        in_word, is_ideograph = classes <= DIGIT, classes == IDEOGRAPH
        splits = (classes[1:] == UPPER) & (classes[:-1] == LOWER)
        carries_on = in_word[1:] & in_word[:-1] & ~(splits | is_ideograph[1:] | is_ideograph[:-1])
        self.starts = indices(in_word[1:] > carries_on) + 1
        self.sizes = indices(in_word[:-1] > carries_on) + 1 - self.starts
        self.first_words: Integers = self.starts.searchsorted(self.offsets)
        self.word_counts: Integers = self.first_words[1:] - self.first_words[:-1]
        self.words = self.hashes(self.starts, self.sizes)

    def hashes(self, starts: Integers, sizes: Integers | int) -> Integers:
        """Of the letters at these places. A letter is one byte, so the first one's script is added."""
        letters = self._windows[starts] & _MASKS.take(sizes, mode="clip")
        letters += (self._points.take(starts) & ~0xFF).astype(np.uint64)
        letters *= _MIXER
        hashes: Integers = (letters >> np.uint64(64 - HASH_BITS)).view(np.int64)
        return hashes

    def class_counts(self, count: int) -> Integers:
        """A row for each class, and a column for each of the first `count` texts."""
        owners = np.arange(0, count * CLASSES, CLASSES).repeat(self.lengths[:count] + 1)
        owners += self.classes[1 : self.offsets[count]]
        return np.bincount(owners, minlength=count * CLASSES).reshape(count, CLASSES).T
