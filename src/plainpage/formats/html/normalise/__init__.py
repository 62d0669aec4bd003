"""Rewrite the many ways in which sites mark something up into one way each."""

from collections.abc import Iterable

from turbohtml import Element

from plainpage.formats.html.classes import ClassIndex
from plainpage.formats.html.normalise import (
    code,
    controls,
    diagrams,
    embeds,
    hidden,
    icons,
    lists,
    manuals,
    maths,
    notes,
    styles,
)
from plainpage.formats.html.normalise.rules import Found, Rules

_RULES = Rules(
    (code, maths, diagrams, embeds, icons, notes, controls, manuals, styles, lists), hidden.KEYS
)


def normalise(root: Element, classes: ClassIndex, also_hidden: Iterable[Element] = ()) -> None:
    found = _RULES.find(root, classes)
    _keep_visible(found)
    for element in also_hidden:
        element.extract()
    _RULES.apply(found, early=False)
    maths.find_in_prose(found)


def remove_hidden(root: Element, classes: ClassIndex) -> set[Element]:
    """Only the first steps of `normalise`. Returns the elements that were hidden."""
    return _keep_visible(_RULES.find(root, classes))


def _keep_visible(found: Found) -> set[Element]:
    _RULES.apply(found, early=True)
    return hidden.remove(*found)
