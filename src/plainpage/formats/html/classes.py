"""Elements by class. One pass builds this; a CSS selector would walk the page for each name."""

from collections import defaultdict
from collections.abc import Iterable

from turbohtml import Element


class ClassIndex:
    def __init__(self, root: Element) -> None:
        self._elements: dict[str, list[Element]] = defaultdict(list)
        elements, values = self._elements, defaultdict(list)
        for element in root.select("[class]"):
            elements[element.attr("class") or ""].append(element)
        for value in elements:
            for name in value.lower().split():
                values[name].append(value)
        self._values: dict[str, list[str]] = values
        self.names = values.keys()
        self._all_names = " ".join(values)

    def named(self, names: Iterable[str]) -> list[Element]:
        """The elements that have one of these lower-case class names, once each."""
        values = {value: 0 for name in names for value in self._values.get(name, ())}
        return [element for value in values for element in self._elements[value]]

    def containing(self, *parts: str) -> list[Element]:
        """The elements with a class name that contains one of these lower-case parts."""
        present = [part for part in parts if part in self._all_names]
        return self.named([name for part in present for name in self._values if part in name])
