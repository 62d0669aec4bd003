"""The labelled corpora, and their scores."""

import gzip
import json
import re
import zlib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import turbohtml

FOLDS = 5
KINDS = ("article", "documentation", "service", "forum", "listing", "collection", "product")
WORD = re.compile(r"\w+")


@dataclass(frozen=True)
class LabelledPage:
    name: str
    url: str
    kind: str
    html: str
    content: str
    title: str | None
    author: str | None
    date: str | None

    @property
    def host(self) -> str:
        return (urlsplit(self.url).hostname or self.name).removeprefix("www.")


@dataclass(frozen=True)
class SnippetPage:
    url: str
    body: bytes
    wanted: list[str]
    unwanted: list[str]


def fold_of(host: str) -> int:
    return zlib.crc32(host.encode()) % FOLDS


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


def without_headline(output: str, html: str) -> str:
    """The labels keep the headline apart, so no system's first line is scored if it is one."""
    first, _, rest = output.strip().partition("\n")
    line = words(first)
    page = turbohtml.parse(html)
    title = page.select_one("title")
    opens_title = title is not None and words(title.text)[: len(line)] == line
    is_h1 = any(line in (words(h1.text), words(" ".join(h1.strings))) for h1 in page.select("h1"))
    return rest if opens_title or is_h1 else output


def overlap(output: str, truth: str) -> tuple[float, float, float]:
    """Precision, recall and F1 of the two bags of words."""
    got, wanted = Counter(words(output)), Counter(words(truth))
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
