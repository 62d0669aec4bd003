"""What PDFium knows of one page: its words, their boxes and fonts, its ruled lines and links."""

import ctypes
import math
import re
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

from pypdfium2 import PdfDocument, raw

from plainpage.document import model
from plainpage.document.words import strip_invisible
from plainpage.urls import web_url

# PDFium writes U+FFFE or U+0002 for a hyphen that ends a line, and joins the lines.
_WORD = re.compile(r"[^\s\ufffe\x02]*[\ufffe\x02]|[^\s\ufffe\x02]+")
_MONOSPACED = re.compile(r"mono|courier|consol|menlo|cmtt|sftt|typewriter|code|nimbusmon", re.I)
_BOLD = re.compile(r"bold|black|heavy|demi|cmbx|sfbx|medi\b", re.I)
_ITALIC = re.compile(r"ital|obli|cmti|cmsl", re.I)
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"})
_THIN = 2.5
_MAX_SCAN_WORDS = 5


class Bookmark(NamedTuple):
    page: int
    level: int
    title: str


@dataclass(slots=True)
class Word:
    text: str
    left: float
    right: float
    baseline: float
    size: float
    marks: int
    link: str | None
    joins: bool
    """No space parts it from the word before: only its style differs."""
    hyphenated: bool = False


@dataclass(slots=True, eq=False)
class Line:
    words: list[Word]

    @property
    def text(self) -> str:
        return "".join([w.text if w.joins else f" {w.text}" for w in self.words]).lstrip()

    @property
    def size(self) -> float:
        return max(self.words, key=lambda word: len(word.text)).size

    @property
    def baseline(self) -> float:
        return max(self.words, key=lambda word: word.size).baseline

    @property
    def left(self) -> float:
        return self.words[0].left

    @property
    def right(self) -> float:
        return self.words[-1].right

    def is_all(self, mark: int) -> bool:
        return all(word.marks & mark for word in self.words)


class Stroke(NamedTuple):
    at: float
    start: float
    end: float


@dataclass(slots=True)
class Sheet:
    lines: list[Line]
    """In the order in which they are drawn, which is reading order in nearly every PDF."""
    across: list[Stroke]
    down: list[Stroke]
    links: list[str]
    is_scan: bool


def read_sheet(document: PdfDocument, index: int) -> Sheet:
    page = document[index]
    try:
        links = _links(document, page)
        words = _Words(page.get_textpage(), links).read()
        across, down, has_image = _drawings(page)
    finally:
        page.close()
    is_scan = has_image and len(words) <= _MAX_SCAN_WORDS * (index > 0)
    return Sheet(_lines(words), across, down, [url for url, _ in links], is_scan)


class _Words:
    """Each call into PDFium is slow, so only a word's first and last characters are looked up."""

    def __init__(self, text_page: Any, links: list[tuple[str, Any]]) -> None:
        self._text_page = text_page
        self._handle = text_page.raw
        self._links = links
        self._styles: dict[int | None, tuple[float, int]] = {}

    def read(self) -> list[Word]:
        handle = self._handle
        points = [
            raw.FPDFText_GetUnicode(handle, i) for i in range(raw.FPDFText_CountChars(handle))
        ]
        text = "".join([chr(point) if 0 < point < 0x110000 else " " for point in points])
        words = []
        for match in _WORD.finditer(text):
            start, end = match.span()
            cuts = [start, end]
            if self._style(start) != self._style(end - 1) or not match[0].isalnum():
                cuts[1:1] = [
                    i for i in range(start + 1, end) if self._style(i) != self._style(i - 1)
                ]
            for first, last in pairwise(cuts):
                word = self._word(text[first:last], first, last - 1, joins=first > start)
                if word.text:
                    words.append(word)
        return words

    def _word(self, text: str, first: int, last: int, *, joins: bool) -> Word:
        box, x, y = raw.FS_RECTF(), ctypes.c_double(), ctypes.c_double()
        raw.FPDFText_GetCharOrigin(self._handle, first, x, y)
        raw.FPDFText_GetLooseCharBox(self._handle, last, box)
        size, marks = self._style(first)
        middle = (x.value + box.right) / 2
        covering = (
            url
            for url, r in self._links
            if r.left <= middle <= r.right and r.bottom <= y.value + 2 <= r.top
        )
        hyphenated = text[-1] in "\ufffe\x02"
        # On Windows, PDFium gives a character beyond U+FFFF as two halves.
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
        shown = strip_invisible(text[:-1] + "-" if hyphenated else text).translate(_LIGATURES)
        return Word(
            shown, x.value, box.right, y.value, size, marks, next(covering, None), joins, hyphenated
        )

    def _style(self, index: int) -> tuple[float, int]:
        """Size and marks, which are the same throughout one of the PDF's text objects."""
        pointer = raw.FPDFText_GetTextObject(self._handle, index)
        key = ctypes.addressof(pointer.contents) if pointer else None
        if key not in self._styles:
            name, flags, matrix = ctypes.create_string_buffer(128), ctypes.c_int(), raw.FS_MATRIX()
            raw.FPDFText_GetFontInfo(self._handle, index, name, len(name), flags)
            raw.FPDFText_GetMatrix(self._handle, index, matrix)
            font = name.value.decode("latin-1")
            size = abs(raw.FPDFText_GetFontSize(self._handle, index)) * math.hypot(
                matrix.c, matrix.d
            )
            marks = model.BOLD * bool(_BOLD.search(font)) | model.ITALIC * bool(
                _ITALIC.search(font)
            )
            self._styles[key] = (
                round(size, 1) or 10,
                model.CODE if _MONOSPACED.search(font) else marks,
            )
        return self._styles[key]


def _lines(words: list[Word]) -> list[Line]:
    lines: list[Line] = []
    for word in words:
        last = lines[-1].words[-1] if lines else None
        if last and abs(word.baseline - last.baseline) < 0.6 * max(word.size, last.size):
            is_raised = word.baseline - last.baseline > 0.2 * last.size and word.size < last.size
            if is_raised and word.text.isdigit():
                word.marks |= model.SUPERSCRIPT
            lines[-1].words.append(word)
        else:
            word.joins = False
            lines.append(Line([word]))
    return lines


def _links(document: PdfDocument, page: Any) -> list[tuple[str, Any]]:
    found: list[tuple[str, Any]] = []
    position, link = ctypes.c_int(0), raw.FPDF_LINK()
    while raw.FPDFLink_Enumerate(page, position, link) and len(found) < 500:
        action, target, box = (
            raw.FPDFLink_GetAction(link),
            ctypes.create_string_buffer(2048),
            raw.FS_RECTF(),
        )
        if action and raw.FPDFLink_GetAnnotRect(link, box):
            raw.FPDFAction_GetURIPath(document, action, target, len(target))
            if url := web_url(None, target.value.decode(errors="replace")):
                box.bottom, box.top = sorted((box.bottom, box.top))
                found.append((url, box))
    return found


def _drawings(page: Any) -> tuple[list[Stroke], list[Stroke], bool]:
    """The horizontal and vertical rules, and whether there is an image."""
    across, down, has_image = [], [], False
    for drawn in page.get_objects(filter=(raw.FPDF_PAGEOBJ_PATH, raw.FPDF_PAGEOBJ_IMAGE)):
        if drawn.type == raw.FPDF_PAGEOBJ_IMAGE:
            has_image = True
            continue
        left, bottom, right, top = drawn.get_bounds()
        if top - bottom < _THIN < right - left:
            across.append(Stroke((top + bottom) / 2, left, right))
        elif right - left < _THIN < top - bottom:
            down.append(Stroke((left + right) / 2, bottom, top))
    return across, down, has_image
