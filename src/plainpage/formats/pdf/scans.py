"""Pages that are pictures of text. OCR reads them, or a warning says why it did not."""

import os
import subprocess
import time
from collections import defaultdict
from itertools import groupby

from plainpage.formats.pdf import ocr
from plainpage.formats.pdf.opening import opened
from plainpage.formats.pdf.sheets import Reading, Sheet, has_text, read_sheet
from plainpage.model.errors import Code, Error
from plainpage.model.options import Options
from plainpage.model.warnings import Notice

_MAX_RANGES = 20


def read_pictures(
    data: bytes, sheets: list[Sheet], options: Options, languages: str | None, deadline: float
) -> list[Notice]:
    """Replace pictures of text by what OCR reads in them, if it may."""
    pictures = [at for at, sheet in enumerate(sheets) if sheet.is_picture]
    named = ocr.languages(languages or os.environ.get("PLAINPAGE_OCR_LANGUAGES"))
    language = "English" if named == ["eng"] else "+".join(named)
    obstacle = _obstacle(options, named) if pictures else None
    unread: dict[str, list[Sheet]] = defaultdict(list)
    for count, at in enumerate(pictures):
        if obstacle or count >= ocr.MAX_PAGES:
            problem = obstacle or f"OCR reads at most {ocr.MAX_PAGES} pages at once."
        else:
            try:
                sheet = _recognised(data, sheets[at], named, deadline)
            except (TimeoutError, subprocess.TimeoutExpired):
                problem = f"OCR stops after {ocr.SECONDS} seconds."
            except (subprocess.CalledProcessError, OSError):
                problem = "OCR failed. Check that tesseract runs."
            else:
                # Stored text is exact, so it gives way only to much more text.
                if sheet and sheet.word_count > 1.5 * sheets[at].word_count:
                    sheets[at] = sheet
                    continue
                problem = f"OCR found no legible {language} text in them."
        unread[problem].append(sheets[at])
    if not has_text(sheets):
        subject = f"The PDF, on {name_pages(sheets)}," if options.pages else "The PDF"
        scan = f"is a scan: it has pictures but no text. {next(iter(unread), '')}"
        raise Error(Code.UNREADABLE_PDF, f"{subject} {scan if unread else 'has no text.'}")
    warnings = [
        Notice("PDF_PICTURES_UNREAD", f"Text in pictures was not read: {name_pages(left)}. {why}")
        for why, left in unread.items()
    ]
    if read := [sheet for sheet in sheets if sheet.is_recognised]:
        message = f"OCR read {name_pages(read)} as {language}, and may have made mistakes."
        warnings.insert(0, Notice("PDF_OCR_USED", message))
    return warnings


def _obstacle(options: Options, languages: list[str]) -> str | None:
    if options.ocr == "never":
        return "OCR was declined with ocr=never."
    if options.ocr != "auto":
        return (
            "To read them with OCR, install tesseract, and set PLAINPAGE_OCR=auto "
            "or, for a file, pass ocr=auto (--ocr auto)."
        )
    try:
        installed = ocr.installed_languages()
    except (subprocess.SubprocessError, OSError):
        return "OCR needs the tesseract program, which is not on PATH or does not run."
    if missing := [name for name in languages if name not in installed]:
        has = ", ".join(installed) or "none"
        return f"OCR needs tesseract's language data for {', '.join(missing)}. It has {has}."
    return None


def _recognised(data: bytes, scan: Sheet, languages: list[str], deadline: float) -> Sheet | None:
    if time.monotonic() >= deadline:
        raise TimeoutError
    with opened(data) as document:
        picture, dots = ocr.picture_of(document[scan.index])
    # Other threads may read their PDFs meanwhile.
    if not (text := ocr.recognise(picture, dots, languages, deadline - time.monotonic())):
        return None
    with opened(text) as document:
        sheet = read_sheet(document, 0, Reading(is_ocr=True))
    sheet.index, sheet.label, sheet.links = scan.index, scan.label, scan.links
    sheet.is_recognised = True
    return sheet


def name_pages(sheets: list[Sheet]) -> str:
    """Such as "pages 2, 5-9"."""
    numbers = enumerate(sheet.index + 1 for sheet in sheets)
    runs = [[number for _, number in run] for _, run in groupby(numbers, lambda p: p[1] - p[0])]
    ranges = [f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs]
    more = f" and {sum(map(len, runs[_MAX_RANGES:]))} more" if runs[_MAX_RANGES:] else ""
    return f"page{'s' if sheets[1:] else ''} {', '.join(ranges[:_MAX_RANGES])}{more}"
