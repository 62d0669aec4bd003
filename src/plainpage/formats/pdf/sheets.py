"""One page of a PDF: what PDFium reads from it, and later what the layout makes of that."""

import ctypes
import re
from typing import Any

import numpy as np
from pypdfium2 import PdfDocument, raw

from plainpage.formats.pdf.drawing import Box, Drawing, View
from plainpage.formats.pdf.lines import Line, as_drawn, joined, split
from plainpage.formats.pdf.signs import (
    add_bullets,
    add_underscores,
    has_drawn_words,
    level_fractions,
)
from plainpage.formats.pdf.tables import Grid
from plainpage.formats.pdf.words import Reading, Word, read_words
from plainpage.model.urls import web_url
from plainpage.model.words import tidy

STAMP_WORDS = 5
"""A page number or a scanner's stamp does not give a scan any text."""
_FEW_WORDS = 40
_OUTLINED_LETTERS = 200
_UNMAPPED = re.compile("[\ue000-\uf8ff\ufffd]")
_MAX_RANGES = 20

_MAX_ANNOTATIONS = 2000
_UNSEEN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_TICKED = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
# These say nothing on the page itself.
_SILENT = (raw.FPDF_ANNOT_POPUP, raw.FPDF_ANNOT_TEXT, raw.FPDF_ANNOT_HIGHLIGHT)
_TYPED_SIZE = 10


class Sheet:
    def __init__(self, document: PdfDocument, index: int, how: Reading) -> None:
        view = View(page := document[index])
        annotations = _Annotations(document, page, view)
        if annotations.is_flattened:
            page.close()
            page = document[index]
        drawing = Drawing(page, view)
        words = read_words(page, drawing, annotations.strikes, how)
        page.close()
        # Its fonts may not say which letters they draw.
        text = "".join([word.text for word in words])
        is_garbled = len(_UNMAPPED.findall(text)) > max(len(text) / 2, _FEW_WORDS)
        words = [] if is_garbled else words
        add_underscores(words, drawing.dashes)
        level_fractions(words, drawing.rules)

        self.index, self.height, self.rules = index, max(-view.box.bottom, 1), drawing.rules
        self.label: str = document.get_page_label(index)  # its number, if the file states one
        self.printed = ""  # the number that was found in its margin
        self.links = _link(words, annotations.links, how.link_urls)
        self.is_picture = is_garbled or _is_picture(drawing, words, index)
        # As they were drawn, until the layout puts them in reading order and takes out the tables.
        self.lines = as_drawn(words)
        _add_answers(self.lines, annotations.answers)
        add_bullets(self.lines, drawing.dots)
        self.grids: dict[Line | None, list[Grid]] = {}  # by the line that they follow
        self.notes: list[list[str]] = []  # the phrases of each running header, footer and watermark
        self.has_drawn_words = has_drawn_words(drawing, words)
        self.is_recognised, self.is_laid_out = how.is_ocr, False

    @property
    def word_count(self) -> int:
        return sum([len(line.words) for line in self.lines])


def _link(words: list[Word], links: list[tuple[Box, str]], link_urls: bool) -> dict[str, str]:
    """The words that each URL covers."""
    linked: dict[str, list[Word]] = {url: [] for _, url in links}
    middles = np.array([word.middle for word in words] if links else [], complex)
    for box, url in links:
        for at in np.flatnonzero(box.holds(middles)):
            linked[url].append(words[at])
            words[at].link = url if link_urls else None
    return {url: Line(covered).text if covered else "" for url, covered in linked.items()}


def _add_answers(lines: list[Line], answers: list[Word]) -> None:
    """Each joins the nearest line at its height, which is likely its label."""
    for word in answers:
        if level := [it for it in lines if abs(it.baseline - word.baseline) < 0.8 * word.size]:
            label = min(level, key=lambda it: max(it.left - word.right, word.left - it.right))
            word.baseline, word.size = label.baseline, label.size
            lines[lines.index(label)] = joined([label, Line([word])])
        else:
            lines.append(Line([word]))


def _is_picture(drawing: Drawing, words: list[Word], index: int) -> bool:
    """Whether it may show text that is not stored as text."""
    if len(words) <= STAMP_WORDS and drawing.paths > _OUTLINED_LETTERS:
        return True
    covered = sum(shape.box.area for shape in drawing.shapes if not shape.colour)
    least = 0.1 if len(words) <= STAMP_WORDS and index else 0.4  # a cover has a logo
    return len(words) <= _FEW_WORDS and covered > least * drawing.view.box.area * bool(words)


def name_pages(sheets: list[Sheet]) -> str:
    """Such as "pages 2, 5-9"."""
    runs = split([sheet.index + 1 for sheet in sheets], lambda a, b: b > a + 1)
    ranges = [f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs]
    more = f" and {sum(map(len, runs[_MAX_RANGES:]))} more" if runs[_MAX_RANGES:] else ""
    return f"page{'s' if sheets[1:] else ''} {', '.join(ranges[:_MAX_RANGES])}{more}"


class _Annotations:
    """What lies on a page but is stored apart from it: links, answers, typed text and stamps."""

    def __init__(self, document: PdfDocument, page: Any, view: View) -> None:
        self.links: list[tuple[Box, str]] = []
        self.answers: list[Word] = []
        self.strikes: list[Box] = []
        done, count = [], min(raw.FPDFPage_GetAnnotCount(page), _MAX_ANNOTATIONS)
        for index in range(count):
            annotation = raw.FPDFPage_GetAnnot(page, index)
            if not annotation or self._read(document, annotation, view):
                done.append(index)
            raw.FPDFPage_CloseAnnot(annotation)
        self.is_flattened = False  # the others were painted into the page, which must be reloaded
        if len(done) < count:
            for index in reversed(done):
                raw.FPDFPage_RemoveAnnot(page, index)
            page.render(0.01).close()  # which gives an appearance to those that have none
            outcome = raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY)
            self.is_flattened = outcome == raw.FLATTEN_SUCCESS

    def _read(self, document: PdfDocument, annotation: Any, view: View) -> bool:
        """False if only its appearance can tell what it says."""
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        if kind == raw.FPDF_ANNOT_LINK:
            action = raw.FPDFLink_GetAction(raw.FPDFAnnot_GetLink(annotation))
            target = action and _text(raw.FPDFAction_GetURIPath, document, action, codec="utf-8")
            if target and (url := web_url(None, target)):
                self.links.append((_box_of(annotation, view), url))
        elif kind in _SILENT or raw.FPDFAnnot_GetFlags(annotation) & _UNSEEN:
            pass
        elif kind == raw.FPDF_ANNOT_STRIKEOUT:  # a line through each stretch of text that it marks
            for index in range(raw.FPDFAnnot_CountAttachmentPoints(annotation)):
                raw.FPDFAnnot_GetAttachmentPoints(annotation, index, quad := raw.FS_QUADPOINTSF())
                x, y = np.frombuffer(quad, "f4").reshape(4, 2).T.astype(float)
                self.strikes.append(Box(*view.matrix.on_rect(x.min(), y.mean(), x.max(), y.mean())))
        elif text := _typed(document.formenv, annotation, kind):
            box = _box_of(annotation, view)
            right = min(box.right, box.left + len(text) * _TYPED_SIZE / 2)
            waist = max((box.top + box.bottom) / 2, box.top - 1.2 * _TYPED_SIZE)
            self.answers.append(Word(text, box.left, right, waist - 0.3 * _TYPED_SIZE, _TYPED_SIZE))
        else:
            return text is not None
        return True


def _box_of(annotation: Any, view: View) -> Box:
    raw.FPDFAnnot_GetRect(annotation, rect := raw.FS_RECTF())
    return Box(*view.matrix.on_rect(rect.left, rect.bottom, rect.right, rect.top))


def _typed(form: Any, annotation: Any, kind: int) -> str | None:
    """What was entered, or None if only its appearance can tell."""
    if kind == raw.FPDF_ANNOT_FREETEXT:
        return tidy(_text(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")) or None
    if kind != raw.FPDF_ANNOT_WIDGET:
        return None
    field = raw.FPDFAnnot_GetFormFieldType(form, annotation) if form else -1
    state = _text(raw.FPDFAnnot_GetStringValue, annotation, b"AS")
    if field in _TICKED or (field < 0 and state):
        is_ticked = state != "Off" if state else raw.FPDFAnnot_IsChecked(form, annotation)
        return "☒" if is_ticked else "☐"
    if field < 0 or field == raw.FPDF_FORMFIELD_SIGNATURE:
        return None
    if raw.FPDFAnnot_GetFormFieldFlags(form, annotation) & raw.FPDF_FORMFLAG_TEXT_PASSWORD:
        return ""
    chosen = [
        _text(raw.FPDFAnnot_GetOptionLabel, form, annotation, index)
        for index in range(raw.FPDFAnnot_GetOptionCount(form, annotation))
        if raw.FPDFAnnot_IsOptionSelected(form, annotation, index)
    ]
    return tidy(", ".join(chosen) or _text(raw.FPDFAnnot_GetFormFieldValue, form, annotation))


def _text(function: Any, *arguments: Any, codec: str = "utf-16-le") -> str:
    """The result of a function that writes to a buffer."""
    buffer = ctypes.create_string_buffer(size := function(*arguments, None, 0))
    function(*arguments, ctypes.cast(buffer, function.argtypes[-2]), size)
    return buffer.raw.decode(codec, "replace").rstrip("\0")
