"""Each rule names the markup that it rewrites, and runs only on a page that has some.

Its keys are separated by spaces: `tag`, `.class`, `~part-of-a-class`, `{part-of-a-style}`, or a CSS
selector that tests attributes. A few queries find the elements of all the rules at once.
"""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from turbohtml import Element

from plainpage.formats.html.tree import ClassIndex, style_of


class Found(NamedTuple):
    root: Element
    classes: ClassIndex
    elements: dict[str, list[Element]]
    """By key. A rule that makes an element adds it here for the later ones."""
    styled: dict[str, list[Element]]


OfAll = Callable[[list[Element], Found], None]
OfOne = Callable[[Element], None]


class Rule(NamedTuple):
    keys: frozenset[str]
    rewrite: OfAll
    is_early: bool
    """It runs before hidden elements go, since what it reads may be among them."""


def rule(keys: str, *, early: bool = False) -> Callable[[OfAll], Rule]:
    """For a function that takes all the elements at once."""
    return lambda rewrite: Rule(frozenset(keys.split()), rewrite, early)


def each(keys: str, where: str = "*", *, early: bool = False) -> Callable[[OfOne], Rule]:
    """For a function that takes one element, if that also matches the CSS selector `where`."""

    def rewrite_each(rewrite: OfOne, elements: list[Element], _: Found) -> None:
        for element in elements:
            if element.matches(where):
                rewrite(element)

    return lambda rewrite: rule(keys, early=early)(partial(rewrite_each, rewrite))


def index_styles(root: Element) -> dict[str, list[Element]]:
    """Elements by their style, in lower case. Most styles recur, so each is read once."""
    styled = defaultdict(list)
    for element in root.select("[style]"):
        styled[style_of(element)].append(element)
    return styled


def keys_of(element: Element) -> list[str]:
    """Its tag and its classes, as keys."""
    return [element.tag, *[f".{name}" for name in (element.attr("class") or "").lower().split()]]
