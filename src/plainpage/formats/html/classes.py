"""Elements by class. The page is searched only for names that it is known to have."""

from collections.abc import Iterable
from typing import cast

from turbohtml import Element

from plainpage.formats.html.patterns import pattern

_PLAIN_NAME = pattern(r"[a-z_][a-z0-9_-]*")
# Each selector costs a fifth of what it costs to look at every element.
_MAX_SELECTORS = 5


class ClassIndex:
    def __init__(self, root: Element) -> None:
        self._root = root
        self._all_names = " ".join(
            set(cast("list[str]", root.xpath("descendant::*/@class")))
        ).lower()
        self.names = set(self._all_names.split())
        """In lower case."""

    def named(self, names: Iterable[str]) -> list[Element]:
        """The elements that have one of these lower-case class names, in page order."""
        present = self.names.intersection(names)
        if len(present) <= _MAX_SELECTORS and all(map(_PLAIN_NAME.fullmatch, present)):
            return self._select([f'[class~="{name}" i]' for name in present])
        classed = self._root.select("[class]")
        return [e for e in classed if present.intersection((e.attr("class") or "").lower().split())]

    def containing(self, *parts: str) -> list[Element]:
        """The elements with a class name that contains one of these lower-case parts."""
        return self._select([f'[class*="{part}" i]' for part in parts if self.has_part(part)])

    def has_part(self, part: str) -> bool:
        return part in self._all_names

    def _select(self, selectors: list[str]) -> list[Element]:
        return self._root.select(",".join(selectors)) if selectors else []
