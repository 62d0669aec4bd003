"""One page of a PDF: what PDFium reads from it, and later what the layout makes of that."""

import re
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from pypdfium2 import PdfDocument

from plainpage.formats.pdf.annotations import read_annotations
from plainpage.formats.pdf.calls import address
from plainpage.formats.pdf.drawing import Box, Drawing, View
from plainpage.formats.pdf.glyphs import read_glyphs
from plainpage.formats.pdf.lines import Line, as_drawn, joined, split
from plainpage.formats.pdf.paint import struck_out, visibility
from plainpage.formats.pdf.tables import Grid
from plainpage.formats.pdf.words import UPRIGHT, Word, read_words

_FEW_WORDS = 40
STAMP_WORDS = 5
"""A page number or a scanner's stamp does not give a scan any text."""
_OUTLINED_LETTERS = 200
_UNMAPPED = re.compile("[\ue000-\uf8ff\ufffd]")
_PUNCTUATION = frozenset(".,;:?")
_MAX_HOLES = 20
_MAX_RANGES = 20
_MAX_BULLETS = 100


@dataclass(slots=True)
class Sheet:
    index: int
    view: View
    lines: list[Line]
    """As they were drawn, until the layout puts them in reading order and takes out the tables."""
    rules: list[Box]
    links: list[tuple[str, str]]
    """Each URL and its words."""
    is_picture: bool
    """It may show text that is not stored as text."""
    has_drawn_words: bool
    label: str
    """Its number according to the file, if that says."""
    printed: str = ""
    """The number that was found in its margin."""
    notes: list[list[str]] = field(default_factory=list)
    """The phrases of each running header, footer and watermark."""
    is_laid_out: bool = False
    is_recognised: bool = False
    """Its words come from OCR."""
    grids: dict[Line | None, list[Grid]] = field(default_factory=dict)
    """By the line that they follow."""

    @property
    def word_count(self) -> int:
        return sum([len(line.words) for line in self.lines])


class Reading(NamedTuple):
    link_urls: bool = False
    hides_layers: bool = False
    is_ocr: bool = False
    """The file is tesseract's, in which no word is painted."""


def read_sheet(document: PdfDocument, index: int, how: Reading) -> Sheet:
    page = document[index]
    try:
        view = View.of(page)
        annotations = read_annotations(document, page, view)
        if annotations.is_flattened:
            page.close()
            page = document[index]
        drawing, words = Drawing(page, view), []
        text_page = page.get_textpage()  # its handle is valid only while this lives
        if glyphs := read_glyphs(address(text_page.raw), view):
            unseen = np.zeros(len(glyphs.text))
            if not how.is_ocr:
                unseen = visibility(page, view, glyphs, drawing, layered=how.hides_layers)
            struck = struck_out(glyphs, drawing.rules + annotations.strikes)
            words = read_words(glyphs, view, unseen, struck)
    finally:
        page.close()
    # Its fonts may not say which letters they draw.
    text = glyphs.text if glyphs else ""
    is_garbled = len(_UNMAPPED.findall(text)) > max(len(text) / 2, _FEW_WORDS)
    words = [] if is_garbled else words
    links = _link(words, annotations.links, how)
    is_picture = is_garbled or _is_picture(drawing, view, words, index)
    lines = _with_bullets(_with_answers(as_drawn(words), annotations.answers), drawing.dots)
    label, has_holes = document.get_page_label(index), _has_drawn_words(drawing, words)
    return Sheet(index, view, lines, drawing.rules, links, is_picture, has_holes, label)


def _link(words: list[Word], links: list[tuple[Box, str]], how: Reading) -> list[tuple[str, str]]:
    linked: dict[str, list[Word]] = {url: [] for _, url in links}
    middles = np.array([word.middle for word in words] if links else [], complex)
    for box, url in links:
        for at in np.flatnonzero(box.holds(middles.real, middles.imag)):
            linked[url].append(words[at])
            words[at].link = url if how.link_urls else None
    return [(url, Line(covered).text if covered else "") for url, covered in linked.items()]


def _with_answers(lines: list[Line], answers: list[Word]) -> list[Line]:
    """Each joins the nearest line at its height, which is likely its label."""
    for word in answers:
        distances = [
            (max(line.left - word.right, word.left - line.right), index)
            for index, line in enumerate(lines)
            if abs(line.baseline - word.baseline) < 0.8 * word.size
        ]
        if distances:
            label = lines[index := min(distances)[1]]
            word.baseline, word.size = label.baseline, label.size
            lines[index] = joined([label, Line([word])])
        else:
            lines.append(Line([word]))
    return lines


def _with_bullets(lines: list[Line], dots: list[Box]) -> list[Line]:
    """Browsers draw them as shapes."""
    for left, top, right, bottom in dots if len(dots) < _MAX_BULLETS else ():
        for at, line in enumerate(lines):
            is_level = abs((top + bottom) / 2 + line.baseline + 0.3 * line.size) < 0.2 * line.size
            if is_level and 0.3 < (line.left - right) / line.size < 1.5:
                bullet = Word("•", left, right, line.baseline, line.size, order=line.order)
                lines[at] = Line([bullet, *line.words])
    return lines


def _has_drawn_words(drawing: Drawing, words: list[Word]) -> bool:
    """Whether a picture stands in a sentence. Punctuation that has lost its word gives that away."""
    holes = [
        Box(a.right, -a.baseline - 1.8 * a.size, b.left + 1, 1.2 * a.size - a.baseline)
        for a, b in pairwise(words if drawing.shapes else ())
        if b.text in _PUNCTUATION and a.text[-1].isalpha() and a.direction == UPRIGHT
        if abs(b.baseline - a.baseline) < 1 and b.left - a.right > 0.6 * a.size
    ][:_MAX_HOLES]
    boxes = [shape.box for shape in drawing.shapes]
    return any(hole.holds(*box[:2]) and hole.holds(*box[2:]) for hole in holes for box in boxes)


def _is_picture(drawing: Drawing, view: View, words: list[Word], index: int) -> bool:
    if len(words) <= STAMP_WORDS and drawing.paths > _OUTLINED_LETTERS:
        return True
    covered = sum(shape.box.area for shape in drawing.shapes if not shape.colour)
    least = 0.1 if len(words) <= STAMP_WORDS and index else 0.4  # a cover has a logo
    return len(words) <= _FEW_WORDS and covered > least * view.width * view.height * bool(words)


def name_pages(sheets: list[Sheet]) -> str:
    """Such as "pages 2, 5-9"."""
    runs = split([sheet.index + 1 for sheet in sheets], lambda a, b: b > a + 1)
    ranges = [f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs]
    more = f" and {sum(map(len, runs[_MAX_RANGES:]))} more" if runs[_MAX_RANGES:] else ""
    return f"page{'s' if sheets[1:] else ''} {', '.join(ranges[:_MAX_RANGES])}{more}"
