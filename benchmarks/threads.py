"""Forum threads, with the text, author and date of each post."""

from collections import Counter
from dataclasses import dataclass
from html import unescape
from pathlib import Path
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser

from benchmarks.corpora import CorpusPage, read_labelled


class Post(NamedTuple):
    text: str
    author: str
    """Mostly the link to a profile, as the page wrote it."""
    date: str
    """As the page shows it."""


@dataclass(frozen=True)
class ThreadPage(CorpusPage):
    posts: list[Post]

    @property
    def content(self) -> str:
        return "\n".join(post.text for post in self.posts)


def load_threads(folder: Path) -> list[ThreadPage]:
    return [
        ThreadPage(name, label["url"], html, [_post(post) for post in label["posts"]])
        for name, html, label in read_labelled(folder)
    ]


def _post(label: dict) -> Post:
    text = label["text"] or ""
    if "</" in text:
        text = LexborHTMLParser(text).body.text(separator=" ")
    return Post(text, unescape(label["author"] or "").lstrip("./"), label["date"] or "")


def share_stated(values: list[str], output: str, whole: str) -> float | None:
    """Of the authors or dates that the `whole` page has, the share in the output, repeats counted."""
    wanted = {value: min(n, whole.count(value)) for value, n in Counter(values).items() if value}
    total = sum(wanted.values())
    return (
        sum(min(n, output.count(value)) for value, n in wanted.items()) / total if total else None
    )
