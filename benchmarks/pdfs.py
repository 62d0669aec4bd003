"""How well PDFs are read.

python -m benchmarks.pdfs --corpus CORPORA/pdfs   the score on labelled pages, beside liteparse
python -m benchmarks.pdfs [FILE...]               the words that arrive, against `pdftotext`
python -m benchmarks.pdfs --growth                time and memory as the pages multiply
"""

import argparse
import gzip
import io
import re
import resource
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from statistics import fmean

import liteparse
import pypdfium2

import plainpage
from benchmarks.corpora import words
from benchmarks.pdf_scores import scores

DEBIAN_REFERENCE = Path("/usr/share/debian-reference/debian-reference.en.pdf")
WORDS_TARGET = 0.995
LEAD_TARGET = 0.025
CPU_TARGET = 1.8
TEN_PAGES_TARGET = 0.1


def with_plainpage(data: bytes) -> str:
    try:
        return plainpage.convert(data).markdown
    except plainpage.Error:
        return ""


def with_liteparse(data: bytes) -> str:
    parser = liteparse.LiteParse(ocr_enabled=False, quiet=True, output_format="markdown")
    return parser.parse(data).text


def mean_of(scores) -> float:
    """Of those that apply: not every page has a table or a heading."""
    return fmean(score for score in scores if score is not None)


def timed(work, *arguments, **keywords):
    start = time.process_time()
    return work(*arguments, **keywords), time.process_time() - start


def score_corpus(folder: Path) -> bool:
    paths = sorted((folder / "pdfs").glob("*.pdf"))
    readers = {"plainpage": with_plainpage, "liteparse": with_liteparse}
    for read in readers.values():
        read(paths[0].read_bytes())  # imports are not timed
    # File by file, so that a change in the machine's load falls on both.
    runs = [[timed(read, path.read_bytes()) for read in readers.values()] for path in paths]
    truths = [(folder / "markdown" / f"{path.stem}.md").read_text() for path in paths]
    print(f"{'':10} score order table heading   CPU")
    results = []
    for name, run in zip(readers, zip(*runs, strict=True), strict=True):
        rows = [scores(truth, output) for truth, (output, _) in zip(truths, run, strict=True)]
        figures = [fmean(map(mean_of, rows)), *map(mean_of, zip(*rows, strict=True))]
        results.append((figures[0], figures[2], sum(seconds for _, seconds in run)))
        print(f"{name:10}", *(f"{figure:.3f}" for figure in figures), f"  {results[-1][2]:.2f} s")
    (score, tables, seconds), (peer, peer_tables, peer_seconds) = results
    print(f"lead {score - peer:+.4f}, CPU ratio {seconds / peer_seconds:.2f}")
    is_ahead = score - peer >= LEAD_TARGET and tables > peer_tables
    return is_ahead and seconds / peer_seconds <= CPU_TARGET


def show_growth(path: Path) -> bool:
    source = pypdfium2.PdfDocument(path)
    for pages in (20, 200, 2000):
        document, out = pypdfium2.PdfDocument.new(), io.BytesIO()
        document.import_pages(source, [len(source) // 4 + index % 20 for index in range(pages)])
        document.save(out)
        document.close()
        _, whole = timed(plainpage.convert, out.getvalue())
        _, ten = timed(plainpage.convert, out.getvalue(), pages=f"{pages - 9}-")
        megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"{pages:5} pages {whole:6.2f} s  the last ten {ten:.2f} s  {megabytes:.0f} MB")
    return ten < TEN_PAGES_TARGET * whole


def words_in(text: str) -> Counter[str]:
    """An underscore parts words, since pdftotext gives a space for one that is drawn as a rule."""
    return Counter(words(text.replace("_", " ")))


def printed_words(data: bytes) -> Counter[str]:
    """Those of pdftotext, less the lines at the ends of a page that recur but for their numbers."""
    text = subprocess.check_output(["pdftotext", "-", "-"], input=data).decode()
    pages = [list(filter(None, page.split("\n"))) for page in text.split("\f")]
    ends = [{re.sub(r"\d+", "", line): line for line in page[:3] + page[-3:]} for page in pages]
    counts = Counter(form for lines in ends for form in lines)
    running = [line for lines in ends for form, line in lines.items() if counts[form] > 2]
    return words_in(text) - words_in(" ".join(running))


def count_words(paths: list[Path]) -> bool:
    shares = []
    for path in paths:
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        truth, found = printed_words(data), words_in(plainpage.convert(data, main=False).text)
        shares.append((truth & found).total() / truth.total())
        ratio = timed(with_plainpage, data)[1] / timed(with_liteparse, data)[1]
        lost = " ".join(f"{word}:{count}" for word, count in (truth - found).most_common(8))
        print(f"{path.name:28} words {shares[-1]:.2%}  CPU ratio {ratio:.2f}  lost {lost}")
    return min(shares) >= WORDS_TARGET


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("files", nargs="*", type=Path, default=[DEBIAN_REFERENCE])
    parser.add_argument("--corpus", type=Path)
    parser.add_argument("--growth", action="store_true")
    given = parser.parse_args()
    if given.growth:
        sys.exit(not show_growth(given.files[0]))
    sys.exit(not (score_corpus(given.corpus) if given.corpus else count_words(given.files)))


if __name__ == "__main__":
    main()
