"""News articles from many countries, and their score."""

import gzip
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from benchmarks.manuals import letters

_SHINGLE = 8


@dataclass(frozen=True)
class NewsPage:
    name: str
    url: str
    html: str
    title: str
    body: list[str]
    free: list[str]
    """Standfirsts, captions and quotations, which may be kept or dropped."""

    @property
    def publisher(self) -> str:
        return self.name.partition("_")[0]


def load_news(folder: Path) -> list[NewsPage]:
    return [
        NewsPage(
            name,
            label["url"],
            gzip.decompress((folder / "html" / f"{name}.html.gz").read_bytes()).decode(),
            label["title"] or "",
            label["body"],
            label["free"],
        )
        for name, label in json.loads((folder / "labels.json").read_bytes()).items()
    ]


def shingles(texts: Iterable[str]) -> set[str]:
    lines = [letters(line) for text in texts for line in text.splitlines()]
    return {line[at : at + _SHINGLE] for line in lines for at in range(len(line) - _SHINGLE + 1)}


def news_f1(page: NewsPage, output: str) -> float:
    wanted = shingles(page.body)
    got = shingles([output]) - (shingles([page.title, *page.free]) - wanted)
    return 2 * len(got & wanted) / (len(got) + len(wanted))
