"""PDFs: words with their places, then their layout, then blocks."""

import re
import subprocess
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from itertools import groupby

import pypdfium2
from pypdfium2 import raw

from plainpage import media
from plainpage.document.model import Block, Heading, PageMarker, Span
from plainpage.document.text import span_text
from plainpage.document.words import tidy
from plainpage.errors import Code, Error
from plainpage.formats.file import File
from plainpage.formats.pdf import ocr
from plainpage.formats.pdf.damage import has_broken_stream, is_truncated
from plainpage.formats.pdf.flow import flow
from plainpage.formats.pdf.headings import Bookmark
from plainpage.formats.pdf.layout import lay_out
from plainpage.formats.pdf.margins import drop_running_heads
from plainpage.formats.pdf.sheets import Sheet, has_text, read_sheet
from plainpage.locks import fork_safe_lock
from plainpage.options import Options
from plainpage.page import Anchors, Page

MAX_PAGES = 5000
MAX_PAGES_BY_DEADLINE = 1000
_MAX_RANGES = 20
_OPENING_BLOCKS = 4
# What programs write when the author gave no title.
_NO_TITLE = re.compile(
    r"^Microsoft \w+ - |\.(?:docx?|dvi|pdf|tex|od[tp]|indd|pptx?|xlsx?|rtf|qxd|cdr|ai)$"
    r"|^\(?(?:untitled|anonymous|(?:\w+ )?(?:document|presentation)|slide|book|title)[ -]?\d*\)?$"
    r"|^(?:\w+[ -]){0,2}PowerPoint(?:[ -]\w+)?$",
    re.I,
)
_PDFIUM = fork_safe_lock()  # neither our copy nor liteparse's is thread-safe


def read_pdf(data: bytes, file: File, options: Options, *, content: bool) -> Page:
    deadline = time.monotonic() + ocr.SECONDS
    with _opened(data, MAX_PAGES_BY_DEADLINE if file.has_deadline else MAX_PAGES) as document:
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
        _read_pictures(data, sheets, options, deadline) + _doubts(data, sheets) if content else []
    )
    blocks = flow(sheets, bookmarks) if content else []
    headings = [block for block in blocks[:_OPENING_BLOCKS] if isinstance(block, Heading)]
    stated = info.get("Title", "")
    title = stated if stated and not _NO_TITLE.search(stated) else None
    title = title or (span_text(headings[0].spans) if headings else None)
    return file.page(
        media.PDF,
        title=title,
        description=info.get("Subject") or None,
        author=info.get("Author") or None,
        published=_date(info.get("CreationDate", "")),
        warnings=warnings,
        _blocks=_headed(blocks, title) if content else [],
        _anchors=Anchors(None, [url for url, _ in links], [text for _, text in links]),
    )


@contextmanager
def _opened(data: bytes, max_pages: int) -> Iterator[pypdfium2.PdfDocument]:
    with _PDFIUM:
        document = _open(data, max_pages)
        try:
            yield document
        except pypdfium2.PdfiumError:
            raise _damaged(data) from None
        finally:
            document.close()


def _open(data: bytes, max_pages: int) -> pypdfium2.PdfDocument:
    try:
        document = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as failure:
        if failure.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise Error(Code.UNREADABLE_PDF, "The PDF is encrypted and needs a password.") from None
        raise _damaged(data) from None
    # PDFium would rebuild what it can of a cut file, and we would pass a part off as the whole.
    if is_truncated(data) or len(document) > max_pages:
        document.close()
        too_long = Error(Code.RESPONSE_TOO_LARGE, f"The PDF has more than {max_pages:,} pages.")
        raise _damaged(data) if is_truncated(data) else too_long
    return document


def _damaged(data: bytes) -> Error:
    problem = "truncated: its end is missing" if is_truncated(data) else "damaged"
    return Error(Code.UNREADABLE_PDF, f"The PDF is {problem}.")


def _bookmarks(document: pypdfium2.PdfDocument) -> list[Bookmark]:
    found = []
    for entry in document.get_toc():
        destination = entry.get_dest()
        if destination and (index := destination.get_index()) is not None:
            found.append(Bookmark(index, entry.level, tidy(entry.get_title())))
    return found


def _read_pictures(
    data: bytes, sheets: list[Sheet], options: Options, deadline: float
) -> list[str]:
    """Replace pictures of text by what OCR reads in them, if it may. Returns the warnings."""
    pictures = [index for index, sheet in enumerate(sheets) if sheet.is_picture]
    unread: dict[str, list[int]] = defaultdict(list)
    for count, index in enumerate(pictures):
        if options.ocr != "auto":
            problem = (
                "To read them with OCR, install tesseract, and set PLAINPAGE_OCR=auto "
                "or, for a file, pass ocr=auto (--ocr auto)."
            )
        elif not (tesseract := ocr.program()):
            problem = "OCR needs the tesseract program, which is not on PATH."
        elif count >= ocr.MAX_PAGES:
            problem = f"OCR reads at most {ocr.MAX_PAGES} pages."
        else:
            try:
                sheet = _recognised(tesseract, data, index, deadline)
            except (TimeoutError, subprocess.TimeoutExpired):
                problem = f"OCR stops after {ocr.SECONDS} seconds."
            except (subprocess.CalledProcessError, OSError):
                problem = "OCR failed. Check that tesseract runs and has its English data."
            else:
                # Stored text is exact, so it gives way only to much more text.
                if sheet and len(sheet.words) > 1.5 * len(sheets[index].words):
                    sheets[index] = sheet
                    continue
                problem = "OCR found no legible English text in them."
        unread[problem].append(index)
    if not has_text(sheets):
        if has_broken_stream(data):
            raise _damaged(data)
        scan = f"is a scan: it has pictures but no text. {next(iter(unread), '')}"
        raise Error(Code.UNREADABLE_PDF, f"The PDF {scan if unread else 'has no text.'}")
    warnings = [f"Text in pictures was not read: {_pages(at)}. {why}" for why, at in unread.items()]
    if read := [index for index in pictures if sheets[index].is_recognised]:
        warnings.insert(0, f"OCR read {_pages(read)} as English, and may have made mistakes.")
    return warnings


def _doubts(data: bytes, sheets: list[Sheet]) -> list[str]:
    doubts = []
    if has_broken_stream(data):
        doubts.append("A part of the PDF is damaged, so text may be missing.")
    if as_drawn := [at for at, sheet in enumerate(sheets) if sheet.lines and not sheet.is_laid_out]:
        doubts.append(f"Columns and tables could not be looked for on {_pages(as_drawn)}.")
    return doubts


def _recognised(tesseract: str, data: bytes, index: int, deadline: float) -> Sheet | None:
    if time.monotonic() >= deadline:
        raise TimeoutError
    with _opened(data, MAX_PAGES) as document:
        picture, dots = ocr.picture_of(document[index])
    # Other threads may read their PDFs meanwhile.
    if not (text := ocr.recognise(tesseract, picture, dots, deadline - time.monotonic())):
        return None
    with _opened(text, MAX_PAGES) as document:
        sheet = read_sheet(document, 0, link_urls=False)
        lay_out(text, [sheet])
    sheet.is_recognised = True
    return sheet


def _pages(indexes: list[int]) -> str:
    """Such as "pages 2, 5-9"."""
    runs = [
        [at + 1 for _, at in run] for _, run in groupby(enumerate(indexes), lambda p: p[1] - p[0])
    ]
    ranges = [f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs]
    more = f" and {sum(map(len, runs[_MAX_RANGES:]))} more" if runs[_MAX_RANGES:] else ""
    return f"page{'s' if indexes[1:] else ''} {', '.join(ranges[:_MAX_RANGES])}{more}"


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
