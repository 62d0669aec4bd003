"""How much of real PDFs arrives: python -m benchmarks.pdfs [FILE...]

Words are compared with Poppler's `pdftotext`, and headings with the PDF's own outline.
"""

import gzip
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import pypdfium2
import turbohtml

import plainpage
from benchmarks.corpora import words

DEBIAN_REFERENCE = Path("/usr/share/debian-reference/debian-reference.en.pdf")
TARGET = 0.97


def measure(data: bytes, page: plainpage.Page) -> tuple[float, int, int]:
    """The share of the words, and how many of how many outline entries are headings."""
    truth = Counter(words(subprocess.check_output(["pdftotext", "-", "-"], input=data).decode()))
    share = (truth & Counter(words(page.text))).total() / truth.total()
    listed = ["".join(words(entry.get_title())) for entry in pypdfium2.PdfDocument(data).get_toc()]
    shown = [
        "".join(words(h.text)) for h in turbohtml.parse(page.html).select("h1, h2, h3, h4, h5, h6")
    ]
    return share, sum(any(text.endswith(title) for text in shown) for title in listed), len(listed)


def main() -> None:
    shares = []
    for path in map(Path, sys.argv[1:] or [DEBIAN_REFERENCE]):
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        start = time.process_time()
        page = plainpage.convert(data)
        seconds = time.process_time() - start
        share, found, listed = measure(data, page)
        shares.append(share)
        print(f"{path.name:32} words {share:.2%}  headings {found} of {listed}  {seconds:.1f} s")
    sys.exit(min(shares) < TARGET)


if __name__ == "__main__":
    main()
