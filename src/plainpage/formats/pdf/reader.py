"""PDFs: words with their places, then lines, then headings, lists, tables and paragraphs."""

import os
import re
import threading
from datetime import date

import pypdfium2
from pypdfium2 import raw

from plainpage import media
from plainpage.document.model import Block, Heading, Span
from plainpage.document.text import span_text
from plainpage.document.words import tidy
from plainpage.errors import Code, Error
from plainpage.formats.file import File
from plainpage.formats.pdf.flow import flow
from plainpage.formats.pdf.sheets import Bookmark, Sheet, read_sheet
from plainpage.page import Anchors, Page

MAX_PAGES = 5000
_FILE_NAME = re.compile(
    r"^Microsoft Word - |\.(?:docx?|dvi|pdf|tex|odt|indd|pptx?)$|^untitled$", re.I
)
_PDFIUM = threading.Lock()  # it is not thread-safe, even across documents
if hasattr(os, "register_at_fork"):
    # A child must not inherit PDFium in the middle of another thread's document.
    os.register_at_fork(
        before=_PDFIUM.acquire, after_in_parent=_PDFIUM.release, after_in_child=_PDFIUM.release
    )


def read_pdf(data: bytes, file: File, *, content: bool) -> Page:
    with _PDFIUM:
        document = _open(data)
        try:
            info = {name: tidy(value) for name, value in document.get_metadata_dict().items()}
            bookmarks = _bookmarks(document)
            sheets = [read_sheet(document, index) for index in range(len(document))]
        except pypdfium2.PdfiumError:
            raise _damaged(data) from None
        finally:
            document.close()
    blocks, warnings = (flow(sheets, bookmarks), _warnings(sheets)) if content else ([], [])
    headings = [block for block in blocks[:4] if isinstance(block, Heading)]
    stated = info.get("Title", "")
    title = stated if stated and not _FILE_NAME.search(stated) else None
    title = title or (span_text(headings[0].spans) if headings else None)
    links = [link for sheet in sheets for link in sheet.links]
    return file.page(
        media.PDF,
        title=title,
        description=info.get("Subject") or None,
        author=info.get("Author") or None,
        published=_date(info.get("CreationDate", "")),
        warnings=warnings,
        _blocks=_headed(blocks, title) if content else [],
        _anchors=Anchors(None, links, [""] * len(links)),
    )


def _open(data: bytes) -> pypdfium2.PdfDocument:
    try:
        document = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as failure:
        if failure.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise Error(Code.UNREADABLE_PDF, "The PDF is encrypted and needs a password.") from None
        raise _damaged(data) from None
    # PDFium would rebuild what it can of a cut file, and we would pass a part off as the whole.
    if _is_truncated(data) or len(document) > MAX_PAGES:
        document.close()
        too_long = Error(Code.RESPONSE_TOO_LARGE, f"The PDF has more than {MAX_PAGES:,} pages.")
        raise _damaged(data) if _is_truncated(data) else too_long
    return document


def _is_truncated(data: bytes) -> bool:
    end = data.rfind(b"%%EOF")
    return end < 0 or b" obj" in data[end:]


def _damaged(data: bytes) -> Error:
    problem = "truncated: its end is missing" if _is_truncated(data) else "damaged"
    return Error(Code.UNREADABLE_PDF, f"The PDF is {problem}.")


def _bookmarks(document: pypdfium2.PdfDocument) -> list[Bookmark]:
    found = []
    for entry in document.get_toc():
        destination = entry.get_dest()
        if destination and (index := destination.get_index()) is not None:
            found.append(Bookmark(index, entry.level, tidy(entry.get_title())))
    return found


def _warnings(sheets: list[Sheet]) -> list[str]:
    scans = [number for number, sheet in enumerate(sheets, 1) if sheet.is_scan]
    if all(sheet.is_scan or not sheet.lines for sheet in sheets):
        problem = "is a scan: it has images but no text, and needs OCR" if scans else "has no text"
        raise Error(Code.UNREADABLE_PDF, f"The PDF {problem}.")
    listed = ", ".join(map(str, scans[:20])) + (" and more" if scans[20:] else "")
    pages = "pages" if scans[1:] else "page"
    return [f"Images without text were not read: {pages} {listed}."] if scans else []


def _headed(blocks: list[Block], title: str | None) -> list[Block]:
    """The title opens the content, once."""
    if not title:
        return blocks
    opening = [
        b for b in blocks[:4] if not (isinstance(b, Heading) and span_text(b.spans) == title)
    ]
    return [Heading(1, [Span(title)]), *opening, *blocks[4:]]


def _date(stamp: str) -> str | None:
    try:
        return date.fromisoformat(stamp.removeprefix("D:")[:8]).isoformat()
    except ValueError:
        return None
