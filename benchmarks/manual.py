"""How much of the Python manual arrives: python -m benchmarks.manual [--cli]

The truth is read with another parser than ours, and the Markdown with a CommonMark reader.
"""

import argparse
import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser, LexborNode

import plainpage
from benchmarks.corpora import words
from benchmarks.servers import PYTHON_MANUAL, serve_folder

TARGETS = {"words": 0.99, "code blocks": 0.995, "table cells": 0.98}
_READER = MarkdownIt("commonmark", {"html": True}).enable(["table", "strikethrough"])
_INDEX_PAGE = re.compile(r"(?:genindex.*|py-modindex|search|contents|index)\.html")
_BLOCK_START = re.compile(r"(?=<(?:br|p|div|li|d[dt]|t[dh]|h[1-6]|pre)[\s/>])")


def content_pages(folder: Path) -> list[Path]:
    return [path for path in sorted(folder.rglob("*.html")) if not _INDEX_PAGE.fullmatch(path.name)]


def _parts(root: LexborNode) -> dict[str, Counter[object]]:
    cells = [" ".join(words(cell.text())) for cell in root.css("td, th")]
    return {
        "words": Counter(words(root.text())),
        "code blocks": Counter(block.text().strip("\n").rstrip() for block in root.css("pre")),
        "table cells": Counter(filter(None, cells)),
    }


def _read(url: str, authority: str, use_cli: bool) -> str:
    if not use_cli:
        return plainpage.fetch(url, settings=plainpage.Settings(allow=[authority])).markdown
    command = [sys.executable, "-m", "plainpage", "fetch", url]
    return subprocess.check_output(
        command, env=os.environ | {"PLAINPAGE_ALLOW": authority}
    ).decode()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=PYTHON_MANUAL)
    parser.add_argument("--cli", action="store_true", help="start the command for each page")
    arguments = parser.parse_args()
    wanted: Counter[str] = Counter()
    lost: dict[str, Counter[str]] = {measure: Counter() for measure in TARGETS}
    pages = content_pages(arguments.folder)
    with serve_folder(arguments.folder) as authority:
        for path in pages:
            name = path.relative_to(arguments.folder).as_posix()
            markdown = _read(f"http://{authority}/{name}", authority, arguments.cli)
            got = _parts(LexborHTMLParser(_BLOCK_START.sub("\n", _READER.render(markdown))).body)
            source = re.sub(r"(?=<(?:br|p|li|d[dt]|t[dh])[\s/>])", "\n", path.read_text("utf-8"))
            for measure, truth in _parts(LexborHTMLParser(source).css_first("div.body")).items():
                wanted[measure] += truth.total()
                lost[measure][name] = (truth - got[measure]).total()
    print(f"{len(pages)} pages")
    shares = {measure: 1 - lost[measure].total() / wanted[measure] for measure in TARGETS}
    for measure, share in shares.items():
        worst = ", ".join(f"{name} ({n})" for name, n in lost[measure].most_common(3) if n)
        print(f"{measure:12} {share:8.3%} of {wanted[measure]:9,}  most lost: {worst or 'none'}")
    sys.exit(any(shares[measure] < TARGETS[measure] for measure in TARGETS))


if __name__ == "__main__":
    main()
