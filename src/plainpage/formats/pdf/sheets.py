"""One page of a PDF: what PDFium reads from it, and later what the layout makes of that."""

import ctypes
import re
from itertools import pairwise
from typing import Any

import numpy as np
from pypdfium2 import PdfDocument, raw

from plainpage.formats.pdf.drawing import Box, Drawing, View
from plainpage.formats.pdf.lines import Line, as_drawn, joined, split
from plainpage.formats.pdf.tables import Grid
from plainpage.formats.pdf.words import UPRIGHT, Reading, Word, read_words
from plainpage.model.urls import web_url
from plainpage.model.words import tidy

STAMP_WORDS = 5
"""A page number or a scanner's stamp does not give a scan any text."""
_FEW_WORDS = 40
_OUTLINED_LETTERS = 200
_UNMAPPED = re.compile("[\ue000-\uf8ff\ufffd]")
_PUNCTUATION = frozenset(".,;:?")
_MAX_HOLES = 20
_MAX_RANGES = 20
_MAX_BULLETS = 100
_MAX_UNDERSCORES = 500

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
        _add_underscores(words, drawing.dashes)

        self.index, self.height, self.rules = index, max(-view.box.bottom, 1), drawing.rules
        self.label: str = document.get_page_label(index)  # its number, if the file states one
        self.printed = ""  # the number that was found in its margin
        self.links = _link(words, annotations.links, how.link_urls)
        self.is_picture = is_garbled or _is_picture(drawing, words, index)
        # As they were drawn, until the layout puts them in reading order and takes out the tables.
        self.lines = as_drawn(words)
        _add_answers(self.lines, annotations.answers)
        _add_bullets(self.lines, drawing.dots)
        self.grids: dict[Line | None, list[Grid]] = {}  # by the line that they follow
        self.notes: list[list[str]] = []  # the phrases of each running header, footer and watermark
        self.has_drawn_words = _has_drawn_words(drawing, words)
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


def _add_underscores(words: list[Word], dashes: list[Box]) -> None:
    """TeX draws them as short rules on the baseline."""
    baselines = np.array([word.baseline for word in words] if dashes else [])
    for left, bottom, right, top in sorted(dashes) if len(dashes) < _MAX_UNDERSCORES else ():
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


def _add_bullets(lines: list[Line], dots: list[Box]) -> None:
    """Browsers draw them as shapes."""
    for left, bottom, right, top in dots if len(dots) < _MAX_BULLETS else ():
        for at, line in enumerate(lines):
            is_level = abs((top + bottom) / 2 - line.baseline - 0.3 * line.size) < 0.2 * line.size
            if is_level and 0.3 < (line.left - right) / line.size < 1.5:
                bullet = Word("•", left, right, line.baseline, line.size, order=line.order)
                lines[at] = Line([bullet, *line.words])


def _has_drawn_words(drawing: Drawing, words: list[Word]) -> bool:
    """Whether a picture stands in a sentence. Punctuation that has lost its word gives that away."""
    holes = [
        Box(a.right, a.baseline - 1.2 * a.size, b.left + 1, a.baseline + 1.8 * a.size)
        for a, b in pairwise(words if drawing.shapes else ())
        if b.text in _PUNCTUATION and a.text[-1].isalpha() and a.direction == UPRIGHT
        if abs(b.baseline - a.baseline) < 1 and b.left - a.right > 0.6 * a.size
    ][:_MAX_HOLES]
    corners = ((complex(*box[:2]), complex(*box[2:])) for box, _ in drawing.shapes if holes)
    return any(hole.holds(a) and hole.holds(b) for a, b in corners for hole in holes)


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
        raw.FPDFAnnot_GetRect(annotation, rect := raw.FS_RECTF())
        box = Box(*view.matrix.on_rect(rect.left, rect.bottom, rect.right, rect.top))
        if kind == raw.FPDF_ANNOT_LINK:
            action = raw.FPDFLink_GetAction(raw.FPDFAnnot_GetLink(annotation))
            target = action and _text(raw.FPDFAction_GetURIPath, document, action, codec="utf-8")
            if target and (url := web_url(None, target)):
                self.links.append((box, url))
        elif kind in _SILENT or raw.FPDFAnnot_GetFlags(annotation) & _UNSEEN:
            pass
        elif kind == raw.FPDF_ANNOT_STRIKEOUT:  # a line through each stretch of text that it marks
            for index in range(raw.FPDFAnnot_CountAttachmentPoints(annotation)):
                raw.FPDFAnnot_GetAttachmentPoints(annotation, index, quad := raw.FS_QUADPOINTSF())
                x, y = np.frombuffer(quad, "f4").reshape(4, 2).T.astype(float)
                self.strikes.append(Box(*view.matrix.on_rect(x.min(), y.mean(), x.max(), y.mean())))
        elif text := _typed(document.formenv, annotation, kind):
            right = min(box.right, box.left + len(text) * _TYPED_SIZE / 2)
            waist = max((box.top + box.bottom) / 2, box.top - 1.2 * _TYPED_SIZE)
            self.answers.append(Word(text, box.left, right, waist - 0.3 * _TYPED_SIZE, _TYPED_SIZE))
        else:
            return text is not None
        return True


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
