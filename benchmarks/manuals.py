"""Manuals from Debian's packages, and their scores: python -m benchmarks.manuals CORPORA MANUALS

The command unpacks the packages into MANUALS. A page's truth is read with another parser than
ours, and the Markdown with a CommonMark reader.
"""

import argparse
import json
import random
import re
import subprocess
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser, LexborNode

from benchmarks.corpora import FOLDS, CorpusPage
from plainpage.model import media

PAGES_A_MANUAL = 40
_MAX_PAGE_BYTES = 1_000_000
_MIN_LETTERS = 300
_READER = MarkdownIt("commonmark", {"html": True}).enable(["table", "strikethrough"])
_NOT_LETTERS = re.compile(r"[\W_]+")


@dataclass(frozen=True)
class ManualPage(CorpusPage):
    package: str
    generator: int
    """Its number. All manuals of one generator are held out together."""
    root: str
    """The selector of the content."""
    free: str
    """The selector of what may be kept or dropped."""
    chrome: str | None
    """The selector of what stands in the root, but is not content."""

    @property
    def site(self) -> str:
        return self.package

    @property
    def fold(self) -> int:
        return self.generator % FOLDS

    def content(self, tree: LexborHTMLParser) -> set[int]:
        """The keys of the content's text nodes."""
        chrome = text_nodes(tree, self.chrome) if self.chrome else {}
        return text_nodes(tree, self.root).keys() - chrome.keys()


class Counts(NamedTuple):
    """Letters and digits."""

    text: int
    text_kept: int
    code: int
    code_kept: int
    leaked: int


def listed_manuals(corpora: Path) -> dict[str, dict]:
    """Those of the corpora, then ours."""
    lists = (corpora / "manuals.json", Path(__file__).with_name("more_manuals.json"))
    return {
        name: manual for path in lists for name, manual in json.loads(path.read_bytes()).items()
    }


def load_manuals(corpora: Path, unpacked: Path) -> list[ManualPage]:
    """A seeded sample of each manual's pages."""
    pages, generators = [], {}
    for package, manual in listed_manuals(corpora).items():
        generator = package if "own" in manual["generator"] else manual["generator"]
        number = generators.setdefault(generator, len(generators))
        selectors = manual["root"], ", ".join(["h1", *manual.get("free", ())]), manual.get("chrome")
        paths = sorted((unpacked / package).glob(manual["files"]))
        random.Random(package).shuffle(paths)
        sample = []
        for path in paths:
            if path.is_file() and path.stat().st_size < _MAX_PAGE_BYTES:
                html = media.decode(path.read_bytes(), None)
                if LexborHTMLParser(html).css_first(manual["root"]):
                    sample.append(ManualPage(path.name, "", html, package, number, *selectors))
            if len(sample) == PAGES_A_MANUAL:
                break
        if not sample:
            raise SystemExit(f"No pages of {package} in {unpacked}: run benchmarks.manuals first.")
        pages += sample
    return pages


def letters(text: str) -> str:
    return _NOT_LETTERS.sub("", text).lower()


def rendered(markdown: str) -> str:
    return LexborHTMLParser(_READER.render(markdown)).body.text()


def text_nodes(tree: LexborHTMLParser, selector: str) -> dict[int, LexborNode]:
    return {key: node for part in tree.css(selector) for key, node in _nodes_in(part).items()}


def _nodes_in(element: LexborNode) -> dict[int, LexborNode]:
    return {n.mem_id: n for n in element.traverse(include_text=True) if n.tag == "-text"}


def _found(texts: Counter[str], output: str) -> int:
    return sum(len(text) * min(count, output.count(text)) for text, count in texts.items() if text)


def count_letters(page: ManualPage, output: str) -> Counts:
    """How much of the content the output's text has, and how much of the rest."""
    tree, output = LexborHTMLParser(page.html), letters(output)
    tree.strip_tags(["script", "style", "noscript", "template"])
    everything = {key: letters(node.text_content) for key, node in _nodes_in(tree.body).items()}
    inside, free = page.content(tree), text_nodes(tree, page.free).keys()
    wanted, allowed = inside - free, inside | free
    harmless = "".join(text for key, text in everything.items() if key in allowed)
    text = Counter(everything[key] for key in wanted)
    rest = Counter(text for text in everything.values() if text not in harmless)
    code: Counter[str] = Counter()
    for block in tree.css("pre:not(pre pre)"):
        own = [key for key in _nodes_in(block) if key in inside]
        whole = "".join(everything[key] for key in own)
        needed = "".join(everything[key] for key in own if key in wanted)
        # Line numbers and the like may be kept or dropped.
        code[whole if needed and whole in output else needed] += 1
    sizes = [sum(len(part) * count for part, count in parts.items()) for parts in (text, code)]
    return Counts(
        sizes[0], _found(text, output), sizes[1], _found(code, output), _found(rest, output)
    )


def manual_scores(counts: list[Counts]) -> dict[str, float]:
    """Of one manual's pages. A manual without code has no score for it."""
    total = Counts(*map(sum, zip(*counts, strict=True)))
    long = [page for page in counts if page.text >= _MIN_LETTERS]
    return {
        "text kept": total.text_kept / total.text,
        **({"code kept": total.code_kept / total.code} if total.code else {}),
        "pages that lose over 5%": sum(p.text_kept < 0.95 * p.text for p in long) / len(long),
        "leak": total.leaked / total.text,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("manuals", type=Path)
    arguments = parser.parse_args()
    arguments.manuals.mkdir(parents=True, exist_ok=True)
    for package in listed_manuals(arguments.corpora):
        if not (arguments.manuals / package).exists():
            with tempfile.TemporaryDirectory() as folder:
                subprocess.run(["apt-get", "download", package], cwd=folder, check=True)
                archive = next(Path(folder).glob("*.deb"))
                subprocess.run(["dpkg", "-x", archive, arguments.manuals / package], check=True)


if __name__ == "__main__":
    main()
