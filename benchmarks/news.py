"""News articles from many countries, and their score."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from benchmarks.corpora import CorpusPage, read_labelled
from benchmarks.manuals import letters

_SHINGLE = 8


@dataclass(frozen=True)
class NewsPage(CorpusPage):
    title: str
    body: list[str]
    free: list[str]
    """Standfirsts, captions and quotations, which may be kept or dropped."""

    @property
    def site(self) -> str:
        """The publisher."""
        return self.name.partition("_")[0]


def load_news(folder: Path) -> list[NewsPage]:
    return [
        NewsPage(name, label["url"], html, label["title"] or "", label["body"], label["free"])
        for name, html, label in read_labelled(folder)
    ]


def shingles(texts: Iterable[str]) -> set[str]:
    lines = [letters(line) for text in texts for line in text.splitlines()]
    return {line[at : at + _SHINGLE] for line in lines for at in range(len(line) - _SHINGLE + 1)}


def news_f1(page: NewsPage, output: str) -> float:
    wanted = shingles(page.body)
    got = shingles([output]) - (shingles([page.title, *page.free]) - wanted)
    return 2 * len(got & wanted) / (len(got) + len(wanted))
