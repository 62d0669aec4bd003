"""Each rule names the markup that it rewrites, and runs only on a page that has some.

Its keys are separated by spaces: `tag`, `.class`, `~part-of-a-class`, `{part-of-a-style}`, or a CSS
selector with one attribute. Three queries find the elements of all rules, however many there are.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from types import ModuleType
from typing import NamedTuple

from turbohtml import Element

from plainpage.formats.html.classes import ClassIndex

Styled = dict[str, list[Element]]
"""Elements by their style, in lower case. Most styles recur, so each is read once."""


class Found(NamedTuple):
    root: Element
    classes: ClassIndex
    elements: dict[str, list[Element]]
    """By tag or selector. A rule that makes an element adds it here for the later ones."""
    styled: Styled


Rewrite = Callable[[list[Element], Found], None]


class Rule(NamedTuple):
    keys: frozenset[str]
    rewrite: Rewrite
    is_early: bool
    """It runs before hidden elements go, since what it reads may be among them."""


def rule(keys: str, *, early: bool = False) -> Callable[[Rewrite], Rule]:
    """For a function that takes all the elements at once."""
    return lambda rewrite: Rule(frozenset(keys.split()), rewrite, early)


def each(keys: str, *, early: bool = False) -> Callable[[Callable[[Element], object]], Rule]:
    def for_all(rewrite: Callable[[Element], object]) -> Rule:
        def rewrite_all(elements: list[Element], _: Found) -> None:
            for element in elements:
                rewrite(element)

        return Rule(frozenset(keys.split()), rewrite_all, early)

    return for_all


def index_styles(root: Element) -> Styled:
    styled: Styled = defaultdict(list)
    for element in root.select("[style]"):
        styled[(element.attr("style") or "").lower()].append(element)
    return styled


class Rules:
    """The rules of these modules, in the order in which they are written."""

    def __init__(self, modules: Iterable[ModuleType], also: Iterable[str]) -> None:
        self._rules = [r for module in modules for r in vars(module).values() if type(r) is Rule]
        self._places: dict[str, list[int]] = defaultdict(list)
        for place, (its_keys, _, _) in enumerate(self._rules):
            for key in its_keys:
                self._places[key].append(place)
        keys = sorted({*also, *self._places})
        self._tags = [key for key in keys if re.fullmatch(r"[\w-]+", key)]
        self._classes = {key[1:] for key in keys if key[0] == "."}
        self._class_parts = [key[1:] for key in keys if key[0] == "~"]
        self._style_parts = [key[1:-1] for key in keys if key[0] == "{"]
        # The query takes time for each test in it, but little for those behind a tag or an attribute.
        self._selectors: dict[str, list[str]] = defaultdict(list)
        tests: dict[str, list[str]] = defaultdict(list)
        for key in keys:
            if found := re.fullmatch(r"(\w*)(\[([\w-]+).*)", key):
                self._selectors[found[3]].append(key)
                tests[found[1] or f"[{found[3]}]"].append(found[2])
        self._query = ",".join([f"{guard}:is({','.join(its)})" for guard, its in tests.items()])

    def find(self, root: Element) -> Found:
        classes = ClassIndex(root)
        elements: dict[str, list[Element]] = defaultdict(list)
        for element in root.iter_elements(self._tags):
            elements[element.tag].append(element)
        for element in root.select(self._query):
            for attribute in element.attrs:
                for key in self._selectors.get(attribute, ()):
                    if element.matches(key):
                        elements[key].append(element)
        for name in sorted(self._classes & classes.names):
            elements[f".{name}"] = classes.named([name])
        styled = index_styles(root)
        names, styles = " ".join(classes.names), " ".join(styled)
        for part in filter(names.__contains__, self._class_parts):
            elements[f"~{part}"] = classes.containing(part)
        for part in filter(styles.__contains__, self._style_parts if styled else ()):
            elements[f"{{{part}}}"] = [
                e for style in styled if part in style for e in styled[style]
            ]
        return Found(root, classes, elements, styled)

    def apply(self, found: Found, *, early: bool) -> None:
        elements, known = found.elements, 0
        due: dict[int, list[str]] = defaultdict(list)
        for place, (_, rewrite, is_early) in enumerate(self._rules):
            if known < len(elements):  # a rule may make a new kind of element
                for key in list(elements)[known:]:
                    for its_place in self._places.get(key, ()):
                        due[its_place].append(key)
                known = len(elements)
            if is_early is early and place in due:
                rewrite(
                    list(dict.fromkeys([e for key in due[place] for e in elements[key]])), found
                )
