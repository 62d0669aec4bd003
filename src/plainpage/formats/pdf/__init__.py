"""PDFs: words with their places, then their layout, then blocks."""

import time
from collections.abc import Iterator
from contextlib import closing

from pypdfium2 import PdfDocument

from plainpage.formats.file import Extent, File
from plainpage.formats.pdf import ocr
from plainpage.formats.pdf.flow import blocks_of
from plainpage.formats.pdf.headings import Bookmark, body_size, name_of
from plainpage.formats.pdf.layout import lay_out
from plainpage.formats.pdf.margins import clear_margins, fold_contents
from plainpage.formats.pdf.opening import damaged, inspect, opened
from plainpage.formats.pdf.sheets import Sheet, name_pages
from plainpage.formats.pdf.words import Reading
from plainpage.formats.properties import stated_fields
from plainpage.model.document import Anchors, Document
from plainpage.model.errors import Code, Error, Notice
from plainpage.model.options import Options, invalid
from plainpage.model.page_ranges import pick_pages
from plainpage.model.tree import Block, Heading, PageMarker, Span
from plainpage.model.words import tidy
from plainpage.model.writers.text import span_text

MAX_PAGES = 5000
MAX_PAGES_BY_DEADLINE = 1000
_SAMPLED_PAGES = 5
_FIELDS = ("Title", "Author", "Subject", "CreationDate")
_OPENING_BLOCKS = 4


def read(file: File, media_type: str, options: Options, extent: Extent) -> Document:
    if isinstance(data := file.body, str):
        raise invalid("html", "is a PDF, which must be given as bytes")
    deadline = time.monotonic() + ocr.SECONDS
    with opened(data) as document:
        count, most = len(document), MAX_PAGES_BY_DEADLINE if file.has_deadline else MAX_PAGES
        indexes = pick_pages(options.pages or "1-", count, lambda: _labels(data))
        if len(indexes) > most:
            message = f"The PDF has {count:,} pages, and at most {most:,} pages are read at once."
            raise Error(Code.RESPONSE_TOO_LARGE, f"{message} Choose some, as with pages=1-{most}.")
        fields = stated_fields(*map(document.get_metadata_value, _FIELDS))
        bookmarks = _bookmarks(document, indexes)
        is_damaged, hides_layers = inspect(document, data, pictures=options.ocr == "auto")
        how = Reading(options.link_urls, hides_layers)
        sheets = [Sheet(document, index, how) for index in indexes]
    links = [link for sheet in sheets for link in sheet.links.items()]
    anchors = Anchors(None, [url for url, _ in links], [text for _, text in links])
    if not extent:
        return file.document(media_type, **fields, blocks=[], anchors=anchors)
    if is_damaged and not any(sheet.lines or sheet.is_picture for sheet in sheets):
        raise damaged(data)
    warnings = ocr.read_pictures(data, sheets, options, file.ocr_languages, deadline)
    clear_margins(sheets, body_size(sheets))
    for sheet in sheets:
        lay_out(sheet)
    if options.main and sheets[1:]:
        fold_contents(sheets)
    warnings += _doubts(sheets, is_damaged=is_damaged)
    blocks = blocks_of(sheets, bookmarks, is_paged=count > 1)
    headings = [block for block in blocks[:_OPENING_BLOCKS] if isinstance(block, Heading)]
    if headings and indexes[0] == 0 and not fields["title"]:
        fields["title"] = span_text(headings[0].spans)
    blocks = _headed(blocks, title) if (title := fields["title"]) else blocks
    return file.document(media_type, **fields, warnings=warnings, blocks=blocks, anchors=anchors)


def _labels(data: bytes) -> list[str]:
    """As the file states them, or else counted from the numbers printed on a few middle pages."""
    with closing(PdfDocument(data)) as document:  # anew, as reading a page uses up its annotations
        count = len(document)
        stated = [document.get_page_label(index) for index in range(count)]
        if any(label not in ("", str(number)) for number, label in enumerate(stated, 1)):
            return stated
        middle = range(count)[max(count - _SAMPLED_PAGES, 0) // 2 :][:_SAMPLED_PAGES]
        sheets = [Sheet(document, index, Reading()) for index in middle]
    clear_margins(sheets, body_size(sheets))
    first = next((int(it.printed) - it.index for it in sheets if it.printed.isdecimal()), 1)
    return [str(number) if number > 0 else "" for number in range(first, first + count)]


def _bookmarks(document: PdfDocument, indexes: list[int]) -> list[Bookmark]:
    found, places = [], {index: at for at, index in enumerate(indexes)}
    for entry in document.get_toc():
        destination = entry.get_dest()
        if destination and (place := places.get(destination.get_index())) is not None:
            found.append((place, entry.level, tidy(entry.get_title())))
    return found


def _doubts(sheets: list[Sheet], *, is_damaged: bool) -> Iterator[Notice]:
    if is_damaged:
        yield Notice("PDF_DAMAGED", "A part of the PDF is damaged, so text may be missing.")
    if as_drawn := [sheet for sheet in sheets if not sheet.is_laid_out]:
        message = f"Columns and tables could not be looked for on {name_pages(as_drawn)}."
        yield Notice("PDF_LAYOUT_SKIPPED", message)
    if holed := [sheet for sheet in sheets if sheet.has_drawn_words]:
        lack = "lack formulas or symbols that are only pictures"
        yield Notice("PDF_DRAWN_SYMBOLS", f"Sentences on {name_pages(holed)} {lack}.")


def _headed(blocks: list[Block], title: str) -> list[Block]:
    """The title is the one heading of level 1: where it is printed, or else at the start."""
    for index, block in enumerate(blocks[:_OPENING_BLOCKS]):
        if isinstance(block, Heading) and name_of(span_text(block.spans)) == name_of(title):
            block.level = 1
            if index == 1 and isinstance(blocks[0], PageMarker):
                blocks[:2] = block, blocks[0]
            return blocks
    return [Heading(1, [Span(title)]), *blocks]
