"""The words of one page as PDFium has them: exact text, place, style and link."""

import ctypes
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from pypdfium2 import raw

from plainpage.model import tree
from plainpage.model.words import strip_invisible

# PDFium writes U+FFFE or U+0002 for a hyphen that ends a line, and joins the lines.
_WORD = re.compile(r"[^\s\ufffe\x02]*[\ufffe\x02]|[^\s\ufffe\x02]+")
_MONOSPACED = re.compile(
    r"mono(?!type)|courier|consol|menlo|cmtt|sftt|typewriter|(?<!uni)code|nimbusmon", re.I
)
_BOLD = re.compile(r"bold|black|heavy|demi|cmbx|sfbx|medi\b|-bd", re.I)
_ITALIC = re.compile(r"ital|obli|cmti|cmsl|-it\b", re.I)
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"})
# The same function, but its result is a number that can be compared and looked up.
_text_object = ctypes.CFUNCTYPE(ctypes.c_void_p, raw.FPDF_TEXTPAGE, ctypes.c_int)(
    ctypes.cast(raw.FPDFText_GetTextObject, ctypes.c_void_p).value or 0
)

_FontName = ctypes.c_char * 128

UPRIGHT = 1 + 0j
_Style = tuple[float, int, bytes, complex]


@dataclass(slots=True, eq=False)
class Word:
    """`left`, `right` and `baseline` are as a reader sees them after turning the word upright."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    x: float
    y: float
    """Its middle, from the top left corner of the page as shown."""
    marks: int = 0
    font: bytes = b""
    direction: complex = UPRIGHT
    """In which it is written on the page as shown."""
    joins: bool = False
    """No space parts it from the word before: only its style differs."""
    hyphenated: bool = False
    spaced: bool = False
    """A space follows it, even if it ends a line."""
    link: str | None = None


class View(NamedTuple):
    """A page as it is shown: cropped and turned. Points are complex, so turning is a product."""

    corner: complex
    turn: complex
    width: float
    height: float

    @classmethod
    def of(cls, page: Any) -> "View":
        left, bottom, right, top = page.get_bbox()
        quarters = page.get_rotation() // 90 % 4
        corner = [(left, top), (left, bottom), (right, bottom), (right, top)][quarters]
        return cls(complex(*corner), (-1j) ** quarters, *page.get_size())

    def box(self, left: float, bottom: float, right: float, top: float) -> "Box":
        a, b = ((complex(*p) - self.corner) * self.turn for p in ((left, bottom), (right, top)))
        return Box(
            min(a.real, b.real), -max(a.imag, b.imag), max(a.real, b.real), -min(a.imag, b.imag)
        )


class Box(NamedTuple):
    """From the top left corner of the page as shown."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def area(self) -> float:
        return (self.right - self.left) * (self.bottom - self.top)


def read_words(handle: Any, view: View) -> list[Word]:
    """In drawing order. Calls into PDFium are slow, so only a word's two ends are looked up."""
    text = _characters(handle)
    styles: dict[int | None, _Style] = {}
    box, x, y = raw.FS_RECTF(), ctypes.c_double(), ctypes.c_double()
    corner, turn, width, height = view

    def style(index: int, source: int | None) -> _Style:
        return styles.get(source) or styles.setdefault(source, _style(handle, index, turn))

    def pieces() -> Iterator[tuple[int, int, _Style, bool]]:
        """Each word, cut where its style changes."""
        for match in _WORD.finditer(text):
            first, end = match.span()
            current, joins = style(first, source := _text_object(handle, first)), False
            if end - first > 1 and source != _text_object(handle, end - 1):
                for index in range(first + 1, end):
                    if (other := style(index, _text_object(handle, index))) != current:
                        yield first, index, current, joins
                        first, current, joins = index, other, True
            yield first, end, current, joins

    words: list[Word] = []
    for first, end, (size, marks, font, direction), joins in pieces():
        raw.FPDFText_GetCharOrigin(handle, first, x, y)
        raw.FPDFText_GetLooseCharBox(handle, end - 1, box)
        upright = turn / direction
        origin = (complex(x.value, y.value) - corner) * upright
        left, _, right = sorted((
            origin.real,
            ((complex(box.left, box.bottom) - corner) * upright).real,
            ((complex(box.right, box.top) - corner) * upright).real,
        ))  # fmt: skip
        middle = complex((left + right) / 2, origin.imag + 0.3 * size) * direction
        shown = text[first:end]
        if hyphenated := shown[-1] in "\ufffe\x02":
            shown = shown[:-1] + "-"
        word = Word(
            shown if shown.isascii() and shown.isprintable() else _cleaned(shown),
            left, right, origin.imag, size, middle.real, -middle.imag,
            marks, font, direction, joins, hyphenated, text[end : end + 1] == " ",
        )  # fmt: skip
        is_shown = 0 <= word.x <= width and 0 <= word.y <= height
        # A line that runs off the page is kept whole: half a command would mislead.
        if word.text and (is_shown or (words and is_next_word(words[-1], word))):
            words.append(word)
    return words


def is_next_word(last: Word, word: Word) -> bool:
    """Whether no more than a space lies between them."""
    space = 0.62 if (last.marks | word.marks) & tree.CODE else 0.45
    gap = abs(word.left - last.right)
    return gap < space * word.size and abs(word.baseline - last.baseline) < word.size / 2


def _characters(handle: Any) -> str:
    """One for each of PDFium's indexes."""
    count = max(raw.FPDFText_CountChars(handle), 0)
    units = (ctypes.c_ushort * (2 * count + 1))()
    raw.FPDFText_GetText(handle, 0, count, units)
    text = bytes(units).decode("utf-16-le", "replace").rstrip("\0")
    if len(text) == count and "\ufffd" not in text:
        return text
    # The quick way leaves some characters out, which would shift all later places.
    points = [raw.FPDFText_GetUnicode(handle, index) for index in range(count)]
    return "".join([chr(point) if 0 < point < 0x110000 else " " for point in points])


def _cleaned(text: str) -> str:
    # PDFium may give a character beyond U+FFFF as two halves.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
    return strip_invisible(text).translate(_LIGATURES)


def _style(handle: Any, index: int, turn: complex) -> _Style:
    """Size, marks, font and direction, which are the same throughout a text object."""
    name, matrix = _FontName(), raw.FS_MATRIX()
    raw.FPDFText_GetFontInfo(handle, index, name, len(name), None)
    raw.FPDFText_GetMatrix(handle, index, matrix)
    stated = raw.FPDFText_GetFontSize(handle, index)
    size = abs(stated) * math.hypot(matrix.c, matrix.d)
    heading = complex(matrix.a, matrix.b) * turn * math.copysign(1, stated)
    # The lines of a slightly skewed scan count as level.
    if abs(heading.imag) < 0.1 * abs(heading.real) or abs(heading.real) < 0.1 * abs(heading.imag):
        heading = complex(round(heading.real / abs(heading)), round(heading.imag / abs(heading)))
    direction = heading / abs(heading) if heading else UPRIGHT
    return round(size, 1) or 10, _marks(name.value), name.value, direction


@lru_cache(256)
def _marks(font_name: bytes) -> int:
    font = font_name.decode("latin-1")
    if _MONOSPACED.search(font):
        return tree.CODE
    return tree.BOLD * bool(_BOLD.search(font)) | tree.ITALIC * bool(_ITALIC.search(font))
