"""One page of a PDF: what PDFium reads from it, and later what the layout makes of that."""

import ctypes
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Generic, TypeVar

from pypdfium2 import PdfDocument, raw

from plainpage.formats.pdf.lines import Line, as_drawn
from plainpage.formats.pdf.words import UPRIGHT, Box, View, Word, read_words
from plainpage.model.lazy import lazy
from plainpage.model.urls import web_url

_MAX_LINKS = 2000
_FEW_WORDS = 40
_STAMP_WORDS = 5
"""A page number or a scanner's stamp does not give a scan any text."""
_OUTLINED_LETTERS = 200
_UNMAPPED = re.compile("[\ue000-\uf8ff\ufffd]")
_BANDS = 100
_MARGIN = 1
_DRAWN = (raw.FPDF_PAGEOBJ_PATH, raw.FPDF_PAGEOBJ_IMAGE)
_PUNCTUATION = frozenset(".,;:?")
_MAX_HOLES = 20
_THICKEST_RULE = 2

T = TypeVar("T")


Row = list[list[Line]]
"""The lines of each cell."""


@dataclass(eq=False)
class Grid:
    rows: list[Row]

    @property
    def lines(self) -> list[Line]:
        return [line for row in self.rows for cell in row for line in cell]

    @property
    def words(self) -> list[Word]:
        return [word for line in self.lines for word in line.words]

    @lazy
    def columns(self) -> list[tuple[float, float]]:
        """Where each begins and ends."""
        each = ([line for cell in cells for line in cell] for cells in zip(*self.rows, strict=True))
        return [(min(a.left for a in lines), max(a.right for a in lines)) for lines in each]


@dataclass(slots=True)
class Sheet:
    lines: list[Line]
    """As they were drawn, until the layout puts them in reading order and takes out the tables."""
    view: View
    links: list[tuple[str, str]]
    """Each URL and its words."""
    is_picture: bool
    """It may show text that is not stored as text."""
    has_drawn_words: bool = False
    is_laid_out: bool = False
    is_recognised: bool = False
    """Its words come from OCR."""
    grids: dict[int, list[Grid]] = field(default_factory=dict)
    """By the index of the line that follows them."""
    headings: set[Word] = field(default_factory=set)
    """The words that the layout takes for headings."""

    @property
    def words(self) -> list[Word]:
        tabled = [line for grids in self.grids.values() for grid in grids for line in grid.lines]
        return [word for line in self.lines + tabled for word in line.words]


class Places(Generic[T]):
    """Finds what lies at a word's place, without trying everything on the page."""

    def __init__(self, view: View, things: Iterable[tuple[Box, T]]) -> None:
        self._scale = _BANDS / max(view.height, 1)
        self._bands: dict[int, list[tuple[float, float, float, float, T]]] = defaultdict(list)
        for box, thing in sorted(things, key=lambda pair: pair[0].area):
            left, top, right, bottom = box
            entry = (left - _MARGIN, top - _MARGIN, right + _MARGIN, bottom + _MARGIN, thing)
            first, last = int(entry[1] * self._scale), int(entry[3] * self._scale)
            for band in range(max(first, 0), min(last, _BANDS) + 1):
                self._bands[band].append(entry)

    def at(self, word: Word, above: float = 0) -> list[T]:
        """The smallest first. `above` moves the place up by so many font sizes."""
        x, y = word.x, word.y - above * word.size
        if not (band := self._bands.get(int(y * self._scale))):
            return []
        return [it for left, top, right, low, it in band if left <= x <= right and top <= y <= low]


def read_sheet(document: PdfDocument, index: int, *, link_urls: bool) -> Sheet:
    page = document[index]
    try:
        view = View.of(page)
        text_page = page.get_textpage()  # its handle is valid only while this lives
        words = read_words(text_page.raw, view)
        links = _links(document, page, view)
        if is_garbled := _is_garbled(words):
            words = []
        is_picture = is_garbled or (
            len(words) <= _FEW_WORDS and _is_picture(page, view, words, index)
        )
        has_drawn_words = _has_drawn_words(page, view, words)
    finally:
        page.close()
    linked: dict[str, list[Word]] = {url: [] for _, url in links}
    places = Places(view, links)
    for word in words if links else []:
        for url in places.at(word)[:1]:
            linked[url].append(word)
            word.link = url if link_urls else None
    texts = [(url, Line(covered).text) for url, covered in linked.items()]
    return Sheet(as_drawn(words), view, texts, is_picture, has_drawn_words)


def has_text(sheets: list[Sheet]) -> bool:
    return any(
        len(sheet.words) > _STAMP_WORDS * (sheet.is_picture and index > 0)
        for index, sheet in enumerate(sheets)
    )


def _links(document: PdfDocument, page: Any, view: View) -> list[tuple[Box, str]]:
    found: list[tuple[Box, str]] = []
    position, link, box = ctypes.c_int(0), raw.FPDF_LINK(), raw.FS_RECTF()
    target = ctypes.create_string_buffer(8192)
    while raw.FPDFLink_Enumerate(page, position, link) and len(found) < _MAX_LINKS:
        if (action := raw.FPDFLink_GetAction(link)) and raw.FPDFLink_GetAnnotRect(link, box):
            size = raw.FPDFAction_GetURIPath(document, action, target, len(target))
            address = target.value.decode(errors="replace") if 0 < size <= len(target) else ""
            if address and (url := web_url(None, address)):
                found.append((view.box(box.left, box.bottom, box.right, box.top), url))
    return found


def _is_garbled(words: list[Word]) -> bool:
    """Whether its fonts do not say which letters they draw."""
    text = "".join([word.text for word in words])
    return len(_UNMAPPED.findall(text)) > max(len(text) / 2, _FEW_WORDS)


def _box_of(drawn: Any, view: View) -> Box:
    bounds, outer = drawn.get_bounds(), drawn.container
    while outer:  # its bounds are in the space of the form that holds it
        bounds, outer = outer.get_matrix().on_rect(*bounds), outer.container
    return view.box(*bounds)


def _has_drawn_words(page: Any, view: View, words: list[Word]) -> bool:
    """Whether a picture stands in a sentence. Punctuation that has lost its word gives that away."""
    holes = [
        Box(word.right, word.y - 1.5 * word.size, mark.left + _MARGIN, word.y + 1.5 * word.size)
        for word, mark in pairwise(words)
        if mark.text in _PUNCTUATION
        and word.text[-1:].isalpha()
        and word.direction == UPRIGHT
        and abs(mark.baseline - word.baseline) < _MARGIN
        and mark.left - word.right > 0.6 * word.size
    ][:_MAX_HOLES]
    boxes = (_box_of(drawn, view) for drawn in page.get_objects(filter=_DRAWN)) if holes else ()
    return any(
        hole.left <= box.left < box.right <= hole.right
        and hole.top <= box.top < box.bottom <= hole.bottom
        for box in boxes
        if min(box.right - box.left, box.bottom - box.top) > _THICKEST_RULE
        for hole in holes
    )


def _is_picture(page: Any, view: View, words: list[Word], index: int) -> bool:
    covered, paths = 0.0, 0
    for drawn in page.get_objects(filter=_DRAWN):
        if drawn.type == raw.FPDF_PAGEOBJ_PATH:
            paths += 1
        else:
            covered += _box_of(drawn, view).area / max(view.width * view.height, 1)
    if len(words) <= _STAMP_WORDS and paths > _OUTLINED_LETTERS:
        return True
    if not words:
        return covered > 0
    return covered > (0.1 if len(words) <= _STAMP_WORDS and index else 0.4)  # a cover has a logo
