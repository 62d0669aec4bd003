"""How well PDFs are read.

python -m benchmarks.pdfs --corpus CORPORA/pdfs   the score on labelled pages, beside liteparse
python -m benchmarks.pdfs [FILE...]               the words that arrive, against `pdftotext`
python -m benchmarks.pdfs --growth                time and memory as the pages multiply
"""

import argparse
import gzip
import importlib
import io
import resource
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from statistics import fmean

import liteparse
import pypdfium2
import turbohtml

import plainpage
from benchmarks.corpora import words

DEBIAN_REFERENCE = Path("/usr/share/debian-reference/debian-reference.en.pdf")
WORDS_TARGET = 0.99
SCORE_TARGET = 0.89
EVALUATORS = ("reading_order", "table", "heading_level")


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


def score_corpus(folder: Path) -> bool:
    """Half A is the first file, the third and so on. Most tuning was done on it."""
    sys.path.insert(0, str(folder / "evaluators"))
    evaluators = [
        getattr(importlib.import_module(f"evaluator_{name}"), f"evaluate_{name}")
        for name in EVALUATORS
    ]
    paths = sorted((folder / "pdfs").glob("*.pdf"))
    truths = [(folder / "markdown" / f"{path.stem}.md").read_text() for path in paths]
    files = [path.read_bytes() for path in paths]
    print(f"{'':10} {'all':>6} {'half A':>6} {'half B':>6}  order  table  heading  CPU")
    overall = {}
    for name, read in (("plainpage", with_plainpage), ("liteparse", with_liteparse)):
        read(files[0])  # imports are not timed
        start = time.process_time()
        outputs = [read(data) for data in files]
        seconds = time.process_time() - start
        rows = [
            [each(*pair)[0] for each in evaluators] for pair in zip(truths, outputs, strict=True)
        ]
        means = [mean_of(row) for row in rows]
        overall[name] = fmean(means)
        figures = [
            *map(fmean, (means, means[::2], means[1::2])),
            *map(mean_of, zip(*rows, strict=True)),
        ]
        print(f"{name:10}", *(f"{figure:6.3f}" for figure in figures), f"  {seconds:.1f} s")
    return overall["plainpage"] >= max(SCORE_TARGET, overall["liteparse"])


def show_growth() -> None:
    source = pypdfium2.PdfDocument(DEBIAN_REFERENCE)
    for pages in (10, 100, 1000):
        document, out = pypdfium2.PdfDocument.new(), io.BytesIO()
        document.import_pages(source, [60 + index % 10 for index in range(pages)])
        document.save(out)
        document.close()
        start = time.process_time()
        plainpage.convert(out.getvalue())
        seconds = time.process_time() - start
        megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"{pages:5} pages  {seconds:5.2f} s  {megabytes:.0f} MB")


def measure(data: bytes, page: plainpage.Page) -> tuple[float, int, int]:
    """The share of the words, and how many of how many outline entries are headings.

    Headings are taken from the outline, so that count shows losses, not skill.
    """
    truth = Counter(words(subprocess.check_output(["pdftotext", "-", "-"], input=data).decode()))
    share = (truth & Counter(words(page.text))).total() / truth.total()
    listed = ["".join(words(entry.get_title())) for entry in pypdfium2.PdfDocument(data).get_toc()]
    shown = [
        "".join(words(h.text)) for h in turbohtml.parse(page.html).select("h1, h2, h3, h4, h5, h6")
    ]
    return share, sum(any(text.endswith(title) for text in shown) for title in listed), len(listed)


def count_words(paths: list[Path]) -> bool:
    shares = []
    for path in paths:
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        start = time.process_time()
        page = plainpage.convert(data)
        seconds = time.process_time() - start
        share, found, listed = measure(data, page)
        shares.append(share)
        print(f"{path.name:32} words {share:.2%}  headings {found} of {listed}  {seconds:.1f} s")
    return min(shares) >= WORDS_TARGET


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("files", nargs="*", type=Path, default=[DEBIAN_REFERENCE])
    parser.add_argument("--corpus", type=Path)
    parser.add_argument("--growth", action="store_true")
    given = parser.parse_args()
    if given.growth:
        show_growth()
    else:
        sys.exit(not (score_corpus(given.corpus) if given.corpus else count_words(given.files)))


if __name__ == "__main__":
    main()
