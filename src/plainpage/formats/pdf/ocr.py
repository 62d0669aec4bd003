"""Pictures of text, read by the `tesseract` program."""

import math
import os
import re
import subprocess
import tempfile
from pathlib import Path
from statistics import fmean
from typing import Any

MAX_PAGES = 10
SECONDS = 20
"""From the start of the conversion, which the service stops after 30."""
_DOTS_AN_INCH = 250
_MAX_PIXELS = 12_000_000
_LEAST_CONFIDENCE = 60
"""Of 100. Photographs, handwriting and other scripts give nonsense, which scores less."""


def languages(setting: str | None) -> list[str]:
    """Of "deu+eng" or "deu, eng"."""
    return re.findall(r"[^+,\s]+", setting or "") or ["eng"]


def installed_languages() -> list[str]:
    command = ["tesseract", "--list-langs"]
    listed = subprocess.run(command, capture_output=True, check=True, timeout=10).stdout
    return listed.decode(errors="replace").splitlines()[1:]


def picture_of(page: Any) -> tuple[bytes, int]:
    """A page in grey as a PGM file, and its dots an inch."""
    scale = min(_DOTS_AN_INCH / 72, math.sqrt(_MAX_PIXELS / max(math.prod(page.get_size()), 1)))
    bitmap = page.render(scale, grayscale=True)
    try:
        header = b"P5 %d %d 255\n" % (bitmap.width, bitmap.height)
        return header + bitmap.to_numpy().tobytes(), round(scale * 72)
    finally:
        bitmap.close()
        page.close()


def recognise(picture: bytes, dots: int, languages: list[str], seconds: float) -> bytes | None:
    """A PDF that holds only the picture's text, or None if there is no legible text."""
    with tempfile.TemporaryDirectory(prefix="plainpage-") as folder:
        result = Path(folder, "page")
        # Mode 1 also turns a page that was scanned sideways or upside down.
        command = ["tesseract", "stdin", str(result), "--dpi", str(dots), "--psm", "1"]
        # As variables, since the files that name these outputs may not be beside the languages.
        outputs = ("tessedit_create_pdf", "tessedit_create_tsv", "textonly_pdf")
        command += [part for name in outputs for part in ("-c", f"{name}=1")]
        subprocess.run(
            [*command, "-l", "+".join(languages)],
            input=picture,
            capture_output=True,
            check=True,
            timeout=seconds,
            env=os.environ | {"OMP_THREAD_LIMIT": "1"},  # its threads only slow it down
        )
        table = result.with_suffix(".tsv").read_text("utf-8", "replace")
        text = result.with_suffix(".pdf").read_bytes()
    rows = [row.split("\t") for row in table.split("\n")[1:]]
    confidences = [float(row[10]) for row in rows if row[11:] and row[11].strip()]
    return text if confidences and fmean(confidences) >= _LEAST_CONFIDENCE else None
