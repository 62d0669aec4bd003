"""Rewrite the many ways in which sites mark something up into one way each."""

from collections.abc import Iterable

from turbohtml import Element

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
survey = _RULES.find


def normalise(found: Found, unseen: Iterable[Element] | None = None) -> None:
    """`unseen` is what to take out, if not all that is hidden."""
    keep_visible(found, hidden.find_hidden(found).parents if unseen is None else unseen)
    _RULES.apply(found, early=False)
    maths.find_in_prose(found)


def keep_visible(found: Found, unseen: Iterable[Element]) -> None:
    _RULES.apply(found, early=True)
    hidden.remove(found, unseen)
