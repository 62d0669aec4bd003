"""What lies on a page but is stored apart from it: links, a form's answers, typed text and stamps."""

import ctypes
from typing import Any, NamedTuple

from pypdfium2 import PdfDocument, raw

from plainpage.formats.pdf.calls import wide_text
from plainpage.formats.pdf.drawing import Box, View
from plainpage.formats.pdf.words import Word
from plainpage.model.urls import web_url
from plainpage.model.words import tidy

_MAX_ANNOTATIONS = 2000
_UNSEEN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_TICKED = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
# These say nothing on the page itself.
_SILENT = (raw.FPDF_ANNOT_POPUP, raw.FPDF_ANNOT_TEXT, raw.FPDF_ANNOT_HIGHLIGHT)
_SIZE = 10


class Annotations(NamedTuple):
    links: list[tuple[Box, str]]
    answers: list[Word]
    strikes: list[Box]
    is_flattened: bool = False  # others were painted into the page, which must be loaded again


def read_annotations(document: PdfDocument, page: Any, view: View) -> Annotations:
    found, painted = Annotations([], [], []), set()
    rect, count = raw.FS_RECTF(), min(raw.FPDFPage_GetAnnotCount(page), _MAX_ANNOTATIONS)
    for index in range(count):
        if not (annotation := raw.FPDFPage_GetAnnot(page, index)):
            continue
        kind, text, url = raw.FPDFAnnot_GetSubtype(annotation), None, None
        if kind == raw.FPDF_ANNOT_LINK:
            url = _url(document, annotation)
        elif kind in _SILENT or raw.FPDFAnnot_GetFlags(annotation) & _UNSEEN:
            pass
        elif kind == raw.FPDF_ANNOT_STRIKEOUT:
            found.strikes.extend(_strikes(annotation, view))
        elif (text := _typed(document.formenv, annotation, kind)) is None:
            painted.add(index)
        if (url or text) and raw.FPDFAnnot_GetRect(annotation, rect):
            box = view.box(rect.left, rect.bottom, rect.right, rect.top)
            if url:
                found.links.append((box, url))
            elif text:
                right = min(box.right, box.left + len(text) * _SIZE / 2)
                y = min((box.top + box.bottom) / 2, box.top + 1.2 * _SIZE) + 0.3 * _SIZE
                found.answers.append(Word(text, box.left, right, -y, _SIZE))
        raw.FPDFPage_CloseAnnot(annotation)
    if not painted:
        return found
    for index in sorted(set(range(count)) - painted, reverse=True):
        raw.FPDFPage_RemoveAnnot(page, index)
    page.render(0.01).close()  # which gives an appearance to those that have none
    outcome = raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY)
    return found._replace(is_flattened=outcome == raw.FLATTEN_SUCCESS)


def _url(document: PdfDocument, annotation: Any) -> str | None:
    action = raw.FPDFLink_GetAction(raw.FPDFAnnot_GetLink(annotation))
    if not action or not (size := raw.FPDFAction_GetURIPath(document, action, None, 0)):
        return None
    raw.FPDFAction_GetURIPath(document, action, target := ctypes.create_string_buffer(size), size)
    return web_url(None, target.value.decode(errors="replace"))


def _strikes(annotation: Any, view: View) -> list[Box]:
    """The line through the middle of each stretch of text that it marks."""
    quad, lines = raw.FS_QUADPOINTSF(), []
    for index in range(raw.FPDFAnnot_CountAttachmentPoints(annotation)):
        raw.FPDFAnnot_GetAttachmentPoints(annotation, index, quad)
        xs, y = (quad.x1, quad.x2, quad.x3, quad.x4), (quad.y1 + quad.y2 + quad.y3 + quad.y4) / 4
        lines.append(view.box(min(xs), y, max(xs), y))
    return lines


def _typed(form: Any, annotation: Any, kind: int) -> str | None:
    """What was entered, or None if only its appearance can tell."""
    if kind == raw.FPDF_ANNOT_FREETEXT:
        return tidy(wide_text(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")) or None
    if kind != raw.FPDF_ANNOT_WIDGET:
        return None
    field = raw.FPDFAnnot_GetFormFieldType(form, annotation) if form else -1
    state = wide_text(raw.FPDFAnnot_GetStringValue, annotation, b"AS")
    if field in _TICKED or (field < 0 and state):
        is_ticked = state != "Off" if state else raw.FPDFAnnot_IsChecked(form, annotation)
        return "☒" if is_ticked else "☐"
    if field < 0 or field == raw.FPDF_FORMFIELD_SIGNATURE:
        return None
    if raw.FPDFAnnot_GetFormFieldFlags(form, annotation) & raw.FPDF_FORMFLAG_TEXT_PASSWORD:
        return ""
    chosen = [
        wide_text(raw.FPDFAnnot_GetOptionLabel, form, annotation, index)
        for index in range(raw.FPDFAnnot_GetOptionCount(form, annotation))
        if raw.FPDFAnnot_IsOptionSelected(form, annotation, index)
    ]
    return tidy(", ".join(chosen) or wide_text(raw.FPDFAnnot_GetFormFieldValue, form, annotation))
