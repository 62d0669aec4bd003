"""One page of a PDF: what PDFium reads from it, and later what the layout makes of that."""

import re
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np
from pypdfium2 import PdfDocument

from plainpage.formats.pdf.annotations import read_annotations
from plainpage.formats.pdf.drawing import Box, Drawing, View
from plainpage.formats.pdf.glyphs import read_glyphs
from plainpage.formats.pdf.lines import Line, as_drawn, joined
from plainpage.formats.pdf.paint import struck_out, visibility
from plainpage.formats.pdf.tables import Grid
from plainpage.formats.pdf.words import UPRIGHT, Word, read_words

_FEW_WORDS = 40
_STAMP_WORDS = 5
"""A page number or a scanner's stamp does not give a scan any text."""
_OUTLINED_LETTERS = 200
_UNMAPPED = re.compile("[\ue000-\uf8ff\ufffd]")
_PUNCTUATION = frozenset(".,;:?")
_MAX_HOLES = 20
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
    notes: list[str] = field(default_factory=list)
    """Its running headers, footers and watermarks."""
    is_laid_out: bool = False
    is_recognised: bool = False
    """Its words come from OCR."""
    grids: dict[Line | None, list[Grid]] = field(default_factory=dict)
    """By the line that they follow."""

    @property
    def word_count(self) -> int:
        tabled = [line for grids in self.grids.values() for grid in grids for line in grid.lines]
        return sum([len(line.words) for line in self.lines + tabled]) + len(self.notes)


def read_sheet(
    document: PdfDocument,
    index: int,
    *,
    link_urls: bool = False,
    layered: bool = False,
    is_ocr: bool = False,
) -> Sheet:
    page = document[index]
    try:
        view = View.of(page)
        annotations = read_annotations(document, page, view)
        if annotations.is_flattened:
            page.close()
            page = document[index]
        drawing, words = Drawing.of(page, view), []
        text_page = page.get_textpage()  # its handle is valid only while this lives
        glyphs = read_glyphs(text_page.raw, view)
        # Its fonts may not say which letters they draw.
        is_garbled = glyphs and len(_UNMAPPED.findall(glyphs.text)) > max(
            len(glyphs.text) / 2, _FEW_WORDS
        )
        if glyphs and not is_garbled:
            struck = struck_out(glyphs, drawing.rules + annotations.strikes)
            unseen = (
                np.zeros(len(struck))
                if is_ocr
                else visibility(page, view, glyphs, drawing, layered=layered)
            )
            words = read_words(glyphs, view, unseen, struck)
    finally:
        page.close()
    links = _link(words, annotations.links, link_urls=link_urls)
    is_picture = bool(is_garbled) or (
        len(words) <= _FEW_WORDS and _is_picture(drawing, view, words, index)
    )
    lines = _with_answers(as_drawn(words), annotations.answers)
    lines = _with_bullets(lines, drawing.dots) if 0 < len(drawing.dots) < _MAX_BULLETS else lines
    label = document.get_page_label(index)
    return Sheet(
        index,
        view,
        lines,
        drawing.rules,
        links,
        is_picture,
        _has_drawn_words(drawing, words),
        label,
    )


def has_text(sheets: list[Sheet]) -> bool:
    return any(it.word_count > _STAMP_WORDS * (it.is_picture and it.index > 0) for it in sheets)


def _link(
    words: list[Word], links: list[tuple[Box, str]], *, link_urls: bool
) -> list[tuple[str, str]]:
    linked: dict[str, list[Word]] = {url: [] for _, url in links}
    middles = np.array([word.middle for word in words] if links else [], complex)
    x, y = middles.real, middles.imag
    for (left, top, right, bottom), url in links:
        for at in np.flatnonzero(
            (left - 1 <= x) & (x <= right + 1) & (top - 1 <= y) & (y <= bottom + 1)
        ):
            linked[url].append(words[at])
            words[at].link = url if link_urls else None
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
    for at, line in enumerate(lines):
        for left, top, right, bottom in dots:
            is_level = abs((top + bottom) / 2 + line.baseline + 0.3 * line.size) < 0.2 * line.size
            if (
                is_level
                and 0.3 < (line.left - right) / line.size < 1.5
                and right - left < line.size / 2
            ):
                bullet = replace(
                    line.words[0], text="•", left=left, right=right, marks=0, link=None
                )
                lines[at] = Line([bullet, *line.words])
    return lines


def _has_drawn_words(drawing: Drawing, words: list[Word]) -> bool:
    """Whether a picture stands in a sentence. Punctuation that has lost its word gives that away."""
    holes = [
        Box(
            word.right,
            -word.baseline - 1.8 * word.size,
            mark.left + 1,
            1.2 * word.size - word.baseline,
        )
        for word, mark in pairwise(words if drawing.shapes else ())
        if mark.text in _PUNCTUATION
        and word.text[-1:].isalpha()
        and word.direction == UPRIGHT
        and abs(mark.baseline - word.baseline) < 1
        and mark.left - word.right > 0.6 * word.size
    ][:_MAX_HOLES]
    return any(
        hole.left <= box.left < box.right <= hole.right
        and hole.top <= box.top < box.bottom <= hole.bottom
        for hole in holes
        for _, box, _ in drawing.shapes
    )


def _is_picture(drawing: Drawing, view: View, words: list[Word], index: int) -> bool:
    if len(words) <= _STAMP_WORDS and drawing.paths > _OUTLINED_LETTERS:
        return True
    covered = sum(it.box.area for it in drawing.shapes if not it.colour) / max(
        view.width * view.height, 1
    )
    if not words:
        return covered > 0
    return covered > (0.1 if len(words) <= _STAMP_WORDS and index else 0.4)  # a cover has a logo
