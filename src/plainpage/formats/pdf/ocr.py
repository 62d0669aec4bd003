"""Pages that are pictures of text. The `tesseract` program reads them, or a warning says why it did not."""

import math
import os
import re
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import fmean
from subprocess import DEVNULL, CalledProcessError, SubprocessError, TimeoutExpired, check_output

from plainpage.formats.pdf.opening import opened
from plainpage.formats.pdf.sheets import STAMP_WORDS, Sheet, name_pages
from plainpage.formats.pdf.words import Reading
from plainpage.model.errors import Code, Error, Notice
from plainpage.model.options import Options

MAX_PAGES = 10
SECONDS = 20
"""From the start of the conversion, which the service stops after 30."""
_DOTS_AN_INCH = 250
_MAX_PIXELS = 12_000_000
_LEAST_CONFIDENCE = 60
"""Of 100. Photographs, handwriting and other scripts give nonsense, which scores less."""


def read_pictures(
    data: bytes, sheets: list[Sheet], options: Options, languages: str | None, deadline: float
) -> list[Notice]:
    """Replace pictures of text by what OCR reads in them, if it may."""
    pictures = [at for at, sheet in enumerate(sheets) if sheet.is_picture]
    setting = languages or os.environ.get("PLAINPAGE_OCR_LANGUAGES", "")
    named = re.findall(r"[^+,\s]+", setting) or ["eng"]
    language = "English" if named == ["eng"] else "+".join(named)
    obstacle = _obstacle(options, named) if pictures else None
    unread: dict[str, list[Sheet]] = defaultdict(list)
    for count, at in enumerate(pictures):
        if obstacle or count >= MAX_PAGES:
            problem = obstacle or f"OCR reads at most {MAX_PAGES} pages at once."
        else:
            try:
                sheet = _recognised(data, sheets[at], named, deadline)
            except (TimeoutError, TimeoutExpired):
                problem = f"OCR stops after {SECONDS} seconds."
            except (CalledProcessError, OSError):
                problem = "OCR failed. Check that tesseract runs."
            else:
                # Stored text is exact, so it gives way only to much more text.
                if sheet and sheet.word_count > 1.5 * sheets[at].word_count:
                    sheets[at] = sheet
                    continue
                problem = f"OCR found no legible {language} text in them."
        unread[problem].append(sheets[at])
    if all(it.word_count <= STAMP_WORDS * (it.is_picture and it.index > 0) for it in sheets):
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
        listed = check_output(["tesseract", "--list-langs"], timeout=10)
    except (SubprocessError, OSError):
        return "OCR needs the tesseract program, which is not on PATH or does not run."
    installed = listed.decode(errors="replace").splitlines()[1:]
    if missing := [name for name in languages if name not in installed]:
        has = ", ".join(installed) or "none"
        return f"OCR needs tesseract's language data for {', '.join(missing)}. It has {has}."
    return None


def _recognised(data: bytes, scan: Sheet, languages: list[str], deadline: float) -> Sheet | None:
    if time.monotonic() >= deadline:
        raise TimeoutError
    with opened(data) as document:
        page = document[scan.index]
        dots = min(_DOTS_AN_INCH, 72 * math.sqrt(_MAX_PIXELS / max(math.prod(page.get_size()), 1)))
        bitmap = page.render(dots / 72, grayscale=True)
        picture = b"P5 %d %d 255\n" % (bitmap.width, bitmap.height) + bitmap.to_numpy().tobytes()
        bitmap.close()
    # Other threads may read their PDFs meanwhile.
    if not (text := _run_tesseract(picture, round(dots), languages, deadline - time.monotonic())):
        return None
    with opened(text) as document:
        sheet = Sheet(document, 0, Reading(is_ocr=True))
    sheet.index, sheet.label, sheet.links = scan.index, scan.label, scan.links
    return sheet


def _run_tesseract(picture: bytes, dots: int, languages: list[str], seconds: float) -> bytes | None:
    """A PDF that holds only the picture's text, or None if there is no legible text."""
    with tempfile.TemporaryDirectory(prefix="plainpage-") as folder:
        result = Path(folder, "page")
        # Mode 1 also turns a page that was scanned sideways or upside down.
        command = ["tesseract", "stdin", str(result), "--dpi", str(dots), "--psm", "1"]
        # As variables, since the files that name these outputs may not be beside the languages.
        command += ["-c", "tessedit_create_pdf=1", "-c", "tessedit_create_tsv=1"]
        command += ["-c", "textonly_pdf=1", "-l", "+".join(languages)]
        env = os.environ | {"OMP_THREAD_LIMIT": "1"}  # its threads only slow it down
        check_output(command, input=picture, stderr=DEVNULL, timeout=seconds, env=env)
        table = result.with_suffix(".tsv").read_text("utf-8", "replace")
        text = result.with_suffix(".pdf").read_bytes()
    rows = [row.split("\t") for row in table.split("\n")[1:]]
    confidences = [float(row[10]) for row in rows if row[11:] and row[11].strip()]
    return text if confidences and fmean(confidences) >= _LEAST_CONFIDENCE else None
