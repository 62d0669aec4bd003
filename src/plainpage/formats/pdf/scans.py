"""Pages that are pictures of text. OCR reads them, or a warning says why it did not."""

import subprocess
import time
from collections import defaultdict
from itertools import groupby

from plainpage.formats.pdf import ocr
from plainpage.formats.pdf.damage import has_broken_stream
from plainpage.formats.pdf.layout import lay_out
from plainpage.formats.pdf.opening import MAX_PAGES, damaged, opened
from plainpage.formats.pdf.sheets import Sheet, has_text, read_sheet
from plainpage.model.errors import Code, Error
from plainpage.model.options import Options

_MAX_RANGES = 20


def read_pictures(data: bytes, sheets: list[Sheet], options: Options, deadline: float) -> list[str]:
    """Replace pictures of text by what OCR reads in them, if it may. Returns the warnings."""
    pictures = [index for index, sheet in enumerate(sheets) if sheet.is_picture]
    unread: dict[str, list[int]] = defaultdict(list)
    for count, index in enumerate(pictures):
        if options.ocr == "never":
            problem = "OCR was declined with ocr=never."
        elif options.ocr != "auto":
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
            raise damaged(data)
        scan = f"is a scan: it has pictures but no text. {next(iter(unread), '')}"
        raise Error(Code.UNREADABLE_PDF, f"The PDF {scan if unread else 'has no text.'}")
    warnings = [
        f"Text in pictures was not read: {name_pages(at)}. {why}" for why, at in unread.items()
    ]
    if read := [index for index in pictures if sheets[index].is_recognised]:
        warnings.insert(0, f"OCR read {name_pages(read)} as English, and may have made mistakes.")
    return warnings


def _recognised(tesseract: str, data: bytes, index: int, deadline: float) -> Sheet | None:
    if time.monotonic() >= deadline:
        raise TimeoutError
    with opened(data, MAX_PAGES) as document:
        picture, dots = ocr.picture_of(document[index])
    # Other threads may read their PDFs meanwhile.
    if not (text := ocr.recognise(tesseract, picture, dots, deadline - time.monotonic())):
        return None
    with opened(text, MAX_PAGES) as document:
        sheet = read_sheet(document, 0, link_urls=False)
        lay_out(text, [sheet])
    sheet.is_recognised = True
    return sheet


def name_pages(indexes: list[int]) -> str:
    """Such as "pages 2, 5-9"."""
    runs = [
        [at + 1 for _, at in run] for _, run in groupby(enumerate(indexes), lambda p: p[1] - p[0])
    ]
    ranges = [f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs]
    more = f" and {sum(map(len, runs[_MAX_RANGES:]))} more" if runs[_MAX_RANGES:] else ""
    return f"page{'s' if indexes[1:] else ''} {', '.join(ranges[:_MAX_RANGES])}{more}"
