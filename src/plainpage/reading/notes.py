"""The footnotes and link definitions that a part of a page cites."""

import re
from itertools import pairwise

from plainpage.model import tree
from plainpage.reading.nodes import Node, Stretch

_CITATION = re.compile(r"(?<!\\)\[([^\[\]]+)\]")
_DEFINITION = re.compile(r"^ {0,3}\[([^\[\]]+)\]:", re.M)


class Notes:
    def __init__(self, root: Node, *, links: bool) -> None:
        self._by_label: dict[str, Stretch] = {}
        for node in root.children:
            match node.value:
                case tree.Footnote(label=label):
                    self._by_label.setdefault(_key(f"^{label}"), (node.start, node.end))
                # One block of a Markdown document may hold hundreds of definitions.
                case tree.Authored(text, opening="") if _DEFINITION.match(text):
                    found = list(_DEFINITION.finditer(text))
                    bounds = [*(node.start + one.start() for one in found), node.end]
                    for one, stretch in zip(found, pairwise(bounds), strict=True):
                        if links or one[1].startswith("^"):
                            self._by_label.setdefault(_key(one[1]), stretch)

    def cited_in(self, markdown: str, start: int = 0, end: int = 0) -> list[Stretch]:
        """In the order of citing, and without those that stand between `start` and `end`."""
        labels = _CITATION.findall(markdown) if self._by_label else []
        notes = dict.fromkeys(self._by_label.get(_key(label)) for label in labels)
        return [note for note in notes if note and (note[1] <= start or note[0] >= end)]


def _key(label: str) -> str:
    """Labels match whatever their case and spacing."""
    return " ".join(label.casefold().split())
