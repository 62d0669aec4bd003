"""The labelled corpora, and their scores."""

import gzip
import json
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import turbohtml

FOLDS = 5
KINDS = ("article", "documentation", "service", "forum", "listing", "collection", "product")
WORD = re.compile(r"\w+")
_UNSPACED = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff"
_TOKEN = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+")


@dataclass(frozen=True)
class CorpusPage:
    name: str
    url: str
    html: str

    @property
    def site(self) -> str:
        """Pages of one site are held out together."""
        return (urlsplit(self.url).hostname or self.name).removeprefix("www.")

    @property
    def fold(self) -> int:
        return fold_of(self.site)


@dataclass(frozen=True)
class LabelledPage(CorpusPage):
    kind: str
    content: str
    title: str | None = None
    author: str | None = None
    date: str | None = None


@dataclass(frozen=True)
class SnippetPage:
    url: str
    body: bytes
    wanted: list[str]
    unwanted: list[str]


def fold_of(site: str) -> int:
    return zlib.crc32(site.encode()) % FOLDS


def read_labelled(folder: Path) -> Iterator[tuple[str, str, dict]]:
    """The name, HTML and label of each page of a corpus that has a `labels.json`."""
    for name, label in json.loads((folder / "labels.json").read_bytes()).items():
        packed = (folder / "html" / f"{name}.html.gz").read_bytes()
        yield name, gzip.decompress(packed).decode(errors="replace"), label


def load_mixed(folder: Path) -> list[LabelledPage]:
    return [
        LabelledPage(name, label["url"], html, label["type"], label["main_content"])
        for name, html, label in read_labelled(folder)
    ]


def load_listings(folder: Path) -> list[CorpusPage]:
    return [CorpusPage(name, label["url"], html) for name, html, label in read_labelled(folder)]


def load_wcxb(folder: Path) -> list[LabelledPage]:
    pages = []
    for path in sorted((folder / "dev" / "ground-truth").glob("*.json")):
        record = json.loads(path.read_bytes())
        truth = record["ground_truth"]
        html = gzip.decompress((folder / "dev" / "html" / f"{path.stem}.html.gz").read_bytes())
        kind = record["_internal"]["page_type"]["primary"]
        pages.append(
            LabelledPage(
                name=path.stem,
                url=record.get("url") or "",
                kind="collection" if kind == "category" else kind,
                html=html.decode(errors="replace"),
                content=truth.get("main_content") or "",
                title=truth.get("title"),
                author=truth.get("author"),
                date=truth.get("publish_date"),
            )
        )
    if not pages:
        raise SystemExit(f"No pages in {folder / 'dev' / 'ground-truth'}.")
    return pages


def load_snippets(folder: Path) -> list[SnippetPage]:
    records = json.loads((folder / "evaldata.json").read_bytes())
    return [
        SnippetPage(
            url,
            gzip.decompress((folder / "html" / f"{record['file']}.gz").read_bytes()),
            record["with"],
            record["without"],
        )
        for url, record in records.items()
    ]


def words(text: str) -> list[str]:
    return WORD.findall(text.lower())


def tokens(text: str) -> list[str]:
    """Words, but each Chinese or Japanese character counts as one."""
    return (WORD if text.isascii() else _TOKEN).findall(text.lower())


def without_headline(output: str, html: str) -> str:
    """The labels keep the headline apart, so no system's first line is scored if it is one."""
    first, _, rest = output.strip().partition("\n")
    line = words(first)
    page = turbohtml.parse(html)
    title = page.select_one("title")
    opens_title = title is not None and words(title.text)[: len(line)] == line
    is_h1 = any(line in (words(h1.text), words(" ".join(h1.strings))) for h1 in page.select("h1"))
    return rest if opens_title or is_h1 else output


def overlap(
    output: str, truth: str, split: Callable[[str], list[str]] = words
) -> tuple[float, float, float]:
    """Precision, recall and F1 of the two bags of words."""
    got, wanted = Counter(split(output)), Counter(split(truth))
    if not got and not wanted:
        return 1.0, 1.0, 1.0
    shared = (got & wanted).total()
    if not shared:
        return 0.0, 0.0, 0.0
    return (
        shared / got.total(),
        shared / wanted.total(),
        2 * shared / (got.total() + wanted.total()),
    )


def snippet_scores(pages: list[SnippetPage], outputs: list[str]) -> tuple[float, float, float]:
    """Precision, recall and F1 over all passages."""
    found = leaked = 0
    for page, output in zip(pages, outputs, strict=True):
        text = " ".join(output.split())
        found += sum(" ".join(passage.split()) in text for passage in page.wanted)
        leaked += sum(" ".join(passage.split()) in text for passage in page.unwanted)
    wanted = sum(len(page.wanted) for page in pages)
    return found / (found + leaked), found / wanted, 2 * found / (found + leaked + wanted)
