"""Rewrite the many ways in which sites mark something up into one way each."""

import re
from collections.abc import Iterable

from turbohtml import Element

from plainpage.formats.html.tree import ClassIndex, by_tag

from . import code, controls, embeds, hidden, icons, manuals, maths, notes, styles, tasks
from .rules import Found, Rule, index_styles

# The rules apply in this order, and those of one module in the order in which they are written.
# Icons go before notes, which would take an icon's name for words. Tasks come last, since their
# marks go before the first words that stay.
_MODULES = (code, maths, embeds, icons, notes, controls, manuals, styles, tasks)
_RULES = [rule for module in _MODULES for rule in vars(module).values() if type(rule) is Rule]
_KEYS = sorted({*hidden.KEYS}.union(*[rule.keys for rule in _RULES]))
_TAGS = [key for key in _KEYS if re.fullmatch(r"[\w-]+", key)]
_CLASSES = {key[1:] for key in _KEYS if key[0] == "."}
_CLASS_PARTS = [key[1:] for key in _KEYS if key[0] == "~"]
_STYLE_PARTS = [key[1:-1] for key in _KEYS if key[0] == "{"]
_SELECTORS = [key for key in _KEYS if "[" in key]
# The query takes time for each test in it, but little for those in an `:is` behind another.
_QUERY = ",".join(_SELECTORS)


def survey(root: Element) -> Found:
    classes, elements, styled = ClassIndex(root), by_tag(root, _TAGS), index_styles(root)
    selected = root.select(_QUERY)
    for key in _SELECTORS:
        if matching := [element for element in selected if element.matches(key)]:
            elements[key] = matching
    for name in sorted(_CLASSES & classes.names):
        elements[f".{name}"] = classes.named([name])
    for part in filter(classes.has_part, _CLASS_PARTS):
        elements[f"~{part}"] = classes.containing(part)
    for part in filter(" ".join(styled).__contains__, _STYLE_PARTS):
        elements[f"{{{part}}}"] = [e for style in styled if part in style for e in styled[style]]
    return Found(root, classes, elements, styled)


def normalise(found: Found, unseen: Iterable[Element] | None = None) -> None:
    """`unseen` is what to take out, if not all that is hidden."""
    keep_visible(found, hidden.find_hidden(found).parents if unseen is None else unseen)
    _apply(found, early=False)
    maths.find_in_prose(found)


def keep_visible(found: Found, unseen: Iterable[Element]) -> None:
    _apply(found, early=True)
    found.root.remove("script, style, svg, title")
    for element in found.classes.named(hidden.SPOKEN):
        hidden.remove_spoken(element)
    for element in unseen:
        element.extract()


def _apply(found: Found, *, early: bool) -> None:
    for keys, rewrite, is_early in _RULES:
        if is_early is early and not keys.isdisjoint(found.elements):
            due = [e for key, elements in found.elements.items() if key in keys for e in elements]
            rewrite(list(dict.fromkeys(due)), found)
