"""Recipes, of which only what must stay is labelled."""

from dataclasses import dataclass
from pathlib import Path

from benchmarks.corpora import CorpusPage, overlap, read_labelled, tokens


@dataclass(frozen=True)
class RecipePage(CorpusPage):
    content: str
    """The ingredients and the steps, one to a line."""


def load_recipes(folder: Path) -> list[RecipePage]:
    return [
        RecipePage(name, label["url"], html, "\n".join(label["ingredients"] + label["steps"]))
        for name, html, label in read_labelled(folder)
    ]


def keeps_recipe(page: RecipePage, output: str) -> bool:
    return overlap(output, page.content, tokens)[1] >= 0.9
