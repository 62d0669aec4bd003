"""How many of a document's words arrive, beside markitdown: python -m benchmarks.office FOLDER

The truth is what LibreOffice shows: the PDF that it prints of a text or of slides, read with
Poppler's `pdftotext`, and the HTML that it saves of a workbook. For an EPUB, which it cannot open,
it is the text of the book's XHTML files. Neither converter has any part in it.
"""

import subprocess
import sys
import tempfile
import time
import zipfile
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import mean

import turbohtml
from markitdown import MarkItDown, MarkItDownException

import plainpage
from benchmarks.corpora import words

WORKBOOKS = {".xlsx", ".xlsm", ".xls", ".ods"}
PRINTED = {".docx", ".doc", ".odt", ".rtf", ".pptx", ".ppt", ".odp"}
WORTH_A_LOOK = 0.95


def html_text(html: str) -> str:
    (body,) = turbohtml.parse(html.replace("<br>", " ")).select("body")
    return body.text


def truth(path: Path, scratch: Path) -> str:
    if path.suffix == ".epub":
        with zipfile.ZipFile(path) as book:
            chapters = [book.read(name) for name in book.namelist() if name.endswith("html")]
        return " ".join(html_text(chapter.decode()) for chapter in chapters)
    form = "html" if path.suffix in WORKBOOKS else "pdf"
    profile = f"-env:UserInstallation={(scratch / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", form, "--outdir", scratch, path]
    subprocess.run(command, check=True, capture_output=True)
    saved = scratch / f"{path.stem}.{form}"
    if form == "pdf":
        return subprocess.check_output(["pdftotext", saved, "-"], text=True)
    # Around its tables, LibreOffice writes an index of the sheets in its own words.
    return " ".join(
        cell.text for cell in turbohtml.parse(saved.read_text().replace("<br>", " ")).select("td")
    )


def measure(convert: Callable[[Path], str], path: Path) -> tuple[str, float]:
    """The Markdown, which is empty if the file is refused, and the CPU time."""
    start = time.process_time()
    try:
        markdown = convert(path)
    except (plainpage.Error, MarkItDownException):
        markdown = ""
    return markdown, time.process_time() - start


def main() -> None:
    peer = MarkItDown()
    converters: dict[str, Callable[[Path], str]] = {
        "plainpage": lambda path: plainpage.convert(path.read_bytes()).markdown,
        "markitdown": lambda path: peer.convert(path).markdown,
    }
    kinds = WORKBOOKS | PRINTED | {".epub"}
    results = defaultdict(lambda: defaultdict(list))
    with tempfile.TemporaryDirectory() as scratch:
        for path in sorted(p for p in Path(sys.argv[1]).rglob("*") if p.suffix in kinds):
            if not (wanted := Counter(words(truth(path, Path(scratch))))):
                print(f"{path.name}: LibreOffice shows no words")
                continue
            scores = {}
            for name, convert in converters.items():
                markdown, seconds = measure(convert, path)
                missing = wanted - Counter(words(markdown))
                scores[name] = 1 - missing.total() / wanted.total(), seconds, bool(markdown)
                if name == "plainpage" and scores[name][0] < WORTH_A_LOOK:
                    print(f"{path.name}: {scores[name][0]:.2f}, without", *list(missing)[:12])
            both = ["read by both"] * all(is_read for *_, is_read in scores.values())
            for group in (path.suffix, "all", *both):
                for name, score in scores.items():
                    results[group][name].append(score)
    for group, by_name in sorted(results.items()):
        line = f"{group:14}{len(by_name['plainpage']):3} files"
        for name, rows in by_name.items():
            recalls, times, _ = zip(*rows, strict=True)
            line += f"  {name} {mean(recalls):.3f} in {sum(times):.2f} s"
        print(line)


if __name__ == "__main__":
    main()
