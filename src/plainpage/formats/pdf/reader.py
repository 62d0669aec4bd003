"""PDFs: words with their places, then their layout, then blocks."""

import re
import time
from datetime import date

import pypdfium2
from pypdfium2 import raw

from plainpage.formats.file import File
from plainpage.formats.pdf import ocr
from plainpage.formats.pdf.damage import has_broken_stream
from plainpage.formats.pdf.flow import flow
from plainpage.formats.pdf.headings import Bookmark
from plainpage.formats.pdf.layout import lay_out
from plainpage.formats.pdf.margins import drop_running_heads
from plainpage.formats.pdf.opening import MAX_PAGES, opened
from plainpage.formats.pdf.scans import name_pages, read_pictures
from plainpage.formats.pdf.sheets import Sheet, read_sheet
from plainpage.model import media
from plainpage.model.document import Anchors, Document
from plainpage.model.options import Options
from plainpage.model.tree import Block, Heading, PageMarker, Span
from plainpage.model.words import tidy
from plainpage.model.writers.text import span_text

MAX_PAGES_BY_DEADLINE = 1000
_OPENING_BLOCKS = 4
# What programs write when the author gave no title.
_NO_TITLE = re.compile(
    r"^Microsoft \w+ - |\.(?:docx?|dvi|pdf|tex|od[tp]|indd|pptx?|xlsx?|rtf|qxd|cdr|ai)$"
    r"|^\(?(?:untitled|anonymous|(?:\w+ )?(?:document|presentation)|slide|book|title)[ -]?\d*\)?$"
    r"|^(?:\w+[ -]){0,2}PowerPoint(?:[ -]\w+)?$",
    re.I,
)


def read_pdf(data: bytes, file: File, options: Options, *, content: bool) -> Document:
    deadline = time.monotonic() + ocr.SECONDS
    with opened(data, MAX_PAGES_BY_DEADLINE if file.has_deadline else MAX_PAGES) as document:
        info = {name: tidy(value) for name, value in document.get_metadata_dict().items()}
        bookmarks = _bookmarks(document)
        has_form = document.get_formtype() != raw.FORMTYPE_NONE
        sheets = [
            read_sheet(document, i, link_urls=options.link_urls) for i in range(len(document))
        ]
        links = [link for sheet in sheets for link in sheet.links]
        if content:
            drop_running_heads(sheets)
            lay_out(data, sheets, has_form=has_form)
    warnings = (
        read_pictures(data, sheets, options, deadline) + _doubts(data, sheets) if content else []
    )
    blocks = flow(sheets, bookmarks) if content else []
    headings = [block for block in blocks[:_OPENING_BLOCKS] if isinstance(block, Heading)]
    stated = info.get("Title", "")
    title = stated if stated and not _NO_TITLE.search(stated) else None
    title = title or (span_text(headings[0].spans) if headings else None)
    return file.document(
        media.PDF,
        title=title,
        description=info.get("Subject") or None,
        author=info.get("Author") or None,
        published=_date(info.get("CreationDate", "")),
        warnings=warnings,
        blocks=_headed(blocks, title) if content else [],
        anchors=Anchors(None, [url for url, _ in links], [text for _, text in links]),
    )


def _bookmarks(document: pypdfium2.PdfDocument) -> list[Bookmark]:
    found = []
    for entry in document.get_toc():
        destination = entry.get_dest()
        if destination and (index := destination.get_index()) is not None:
            found.append(Bookmark(index, entry.level, tidy(entry.get_title())))
    return found


def _doubts(data: bytes, sheets: list[Sheet]) -> list[str]:
    doubts = []
    if has_broken_stream(data):
        doubts.append("A part of the PDF is damaged, so text may be missing.")
    if as_drawn := [at for at, sheet in enumerate(sheets) if sheet.lines and not sheet.is_laid_out]:
        doubts.append(f"Columns and tables could not be looked for on {name_pages(as_drawn)}.")
    if holed := [at for at, sheet in enumerate(sheets) if sheet.has_drawn_words]:
        doubts.append(
            f"Sentences on {name_pages(holed)} lack formulas or symbols that are only pictures."
        )
    return doubts


def _headed(blocks: list[Block], title: str | None) -> list[Block]:
    """The title is the one heading of level 1: where it is printed, or else at the start."""
    if not title:
        return blocks
    for index, block in enumerate(blocks[:_OPENING_BLOCKS]):
        if isinstance(block, Heading) and span_text(block.spans).casefold() == title.casefold():
            block.level = 1
            if index == 1 and isinstance(blocks[0], PageMarker):
                blocks[:2] = block, blocks[0]
            return blocks
    return [Heading(1, [Span(title)]), *blocks]


def _date(stamp: str) -> str | None:
    try:
        return date.fromisoformat(stamp.removeprefix("D:")[:8]).isoformat()
    except ValueError:
        return None
