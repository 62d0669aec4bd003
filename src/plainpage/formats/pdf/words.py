"""Glyphs become words."""

import re
import unicodedata
from dataclasses import dataclass

import numpy as np

from plainpage.formats.pdf.calls import Array
from plainpage.formats.pdf.drawing import Box, View
from plainpage.formats.pdf.glyphs import RIGHT_TO_LEFT, Glyphs
from plainpage.formats.pdf.paint import BLACKED_OUT, HIDDEN
from plainpage.model import tree
from plainpage.model.words import UNSPACED, strip_invisible

UPRIGHT = 1 + 0j
# PDFium writes one of these for a hyphen that ends a line, and joins the lines.
_END_HYPHEN = re.compile("[\ufffe\x02\xad]")
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"})
_UNSPACED = re.compile(f"[{UNSPACED}]{{2,}}")
# groff draws the hyphens of options and names as minus signs.
_OPTION = re.compile("−−|−[A-Za-z]|[A-Za-z]−")
_CLOSES = np.array([chr(point) in ".,;:)]" for point in range(128)])
_BAR = "███"


@dataclass(slots=True, eq=False)
class Word:
    """`left`, `right` and `baseline` are as a reader sees them after turning the word upright."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    marks: int = 0
    font: bytes = b""
    direction: complex = UPRIGHT  # in which it is written on the page as shown
    joins: bool = False  # no space parts it from the word before: only its style differs
    spaced: bool = False  # a space follows it, even if it ends a line
    order: int = 0  # in which it was drawn
    link: str | None = None

    @property
    def middle(self) -> complex:
        """From the top left corner of the page as shown."""
        upright = complex((self.left + self.right) / 2, self.baseline + 0.3 * self.size)
        return (upright * self.direction).conjugate()


def read_words(glyphs: Glyphs, view: View, visibility: Array, struck: Array) -> list[Word]:
    """In drawing order. A word is cut where its style changes."""
    text, size, left, right = glyphs.text, glyphs.size, glyphs.left, glyphs.right
    styles = {font: at for at, font in enumerate(dict.fromkeys(glyphs.fonts))}
    font = np.array([styles[font] for font in glyphs.fonts])[glyphs.stretch]
    marks = np.array([marks for _, marks in styles])[font] | struck * tree.STRIKE
    rise = np.abs(np.diff(glyphs.baseline)) / np.maximum(size[1:], size[:-1])
    is_apart = np.append(True, _spaces(glyphs) | (rise > 0.7) | (np.diff(glyphs.direction) != 0))
    is_apart[1:] |= np.diff(visibility) != 0
    is_first = is_apart.copy()
    is_first[1:] |= (rise > 0.1) | np.diff([font, marks, size]).any(0)
    starts = np.flatnonzero(is_first)
    ends = np.append(starts[1:], len(text))

    text = _END_HYPHEN.sub("-", text)
    texts = [text[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]
    if not (text.isascii() and text.isprintable()):
        texts = [it if it.isascii() and it.isprintable() else _cleaned(it) for it in texts]
    names, directions = [name for name, _ in styles], glyphs.direction[starts]
    words = list(map(
        Word, texts,
        np.minimum.reduceat(left, starts).tolist(), np.maximum.reduceat(right, starts).tolist(),
        glyphs.baseline[starts].tolist(), size[starts].tolist(), marks[starts].tolist(),
        map(names.__getitem__, font[starts].tolist()),
        [UPRIGHT] * len(texts) if (directions == UPRIGHT).all() else directions.tolist(),
        (~is_apart[starts]).tolist(), glyphs.has_space[ends - 1].tolist(), range(len(texts)),
    ))  # fmt: skip
    middle = (glyphs.middle[starts] + glyphs.middle[ends - 1]) / 2
    is_on_page = Box(0, 0, view.width, view.height).holds(middle.real, -middle.imag)
    if is_on_page.all() and not visibility.any() and all(texts):
        return words
    shown: list[Word] = []
    for word, is_on, state in zip(words, is_on_page, visibility[starts], strict=True):
        is_next = bool(shown) and is_next_word(shown[-1], word)
        if state == BLACKED_OUT and is_next and shown[-1].text == _BAR:
            shown[-1].right = word.right
        # A line that runs off the page is kept whole: half a command would mislead.
        elif word.text and state != HIDDEN and (is_on or is_next):
            word.text = _BAR if state == BLACKED_OUT else word.text
            shown.append(word)
    return shown


def _spaces(glyphs: Glyphs) -> Array:
    """Whether a space stands between each glyph and the next. PDFium misses some, and adds some."""
    left, right = glyphs.left, glyphs.right
    gap = np.maximum(left[1:] - right[:-1], left[:-1] - right[1:]) / glyphs.size[1:]
    spaced = glyphs.spaced[:-1].copy()
    if not len(gap):
        return spaced
    # Letters may be spaced out, so a gap is compared with the narrowest one of its word.
    firsts = np.flatnonzero(np.append(True, spaced[1:]))
    narrowest = np.minimum.reduceat(np.where(spaced, 1, gap), firsts)
    spaced |= gap > 0.16 + narrowest.clip(0, 0.5)[np.cumsum(np.append(False, spaced[1:]))]
    # A slanted letter leaves a little room before a full stop, which PDFium takes for a space.
    following = np.frombuffer(glyphs.text[1:].encode("ascii", "replace"), "u1")
    spaced &= (gap > 0.12) | ~_CLOSES[following]
    for run in RIGHT_TO_LEFT.finditer(glyphs.text):  # its joined letters have loose boxes
        spaced[run.start() : run.end() - 1] = glyphs.spaced[run.start() : run.end() - 1]
    for run in _UNSPACED.finditer(glyphs.text):
        seams = slice(run.start(), run.end() - 1)
        spaced[seams] = gap[seams] > np.where(glyphs.spaced[seams], 0.2, 0.8)
    return spaced


def is_next_word(last: Word, word: Word) -> bool:
    """Whether no more than a space lies between them."""
    space = 0.72 if (last.marks | word.marks) & tree.CODE else 0.45
    gap = abs(word.left - last.right)
    return gap < space * word.size and abs(word.baseline - last.baseline) < word.size / 2


def _cleaned(text: str) -> str:
    # PDFium may give a character beyond U+FFFF as two halves.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
    text = text.replace("−", "-") if _OPTION.search(text) else text
    return unicodedata.normalize("NFC", strip_invisible(text).translate(_LIGATURES))
