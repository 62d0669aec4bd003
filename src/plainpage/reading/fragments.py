"""The places in a page that a URL's fragment, a footnote's mark or a link's label points to."""

import re
from itertools import pairwise
from urllib.parse import unquote

from plainpage.model import tree
from plainpage.reading.nodes import Node, Stretch, is_term

_PAGE = re.compile(r"(?:.*&)?page=(\d{1,9})(?:&.*)?", re.A)
# GitHub and GitLab put this before the ids that authors write, and a script takes it off again.
_USER_CONTENT = "user-content-"
_CITATION = re.compile(r"(?<!\\)\[([^\[\]]+)\]")
_DEFINITION = re.compile(r"^ {0,3}\[([^\[\]]+)\]:", re.M)

Path = list[tuple[Node, int]]
"""Each node on the way down, with the index of the next."""


def anchors_of(value: object) -> tuple[str, ...]:
    """Those of a table's cells count for their row."""
    if type(value) is list:
        return tuple([name for cell in value for name in cell.anchors])
    return value.anchors if isinstance(value, tree.Anchored) else ()


def anchor_to_cite(value: object) -> str | None:
    return next((a for a in anchors_of(value) if not isinstance(a, tree.LooseAnchor)), None)


def find_fragment(root: Node, fragment: str) -> Stretch | None:
    """The stretch of a heading's section, an entry, a list, a table's row, or a PDF's page."""
    fragment = fragment.partition(":~:")[0]
    for name in dict.fromkeys((fragment, unquote(fragment), _USER_CONTENT + unquote(fragment))):
        if path := _path_to(root, name):
            return _extent(path)
    pages = {n.value.number: n.start for n in root.children if type(n.value) is tree.PageMarker}
    if not (found := _PAGE.fullmatch(fragment)) or (number := int(found[1])) not in pages:
        return None
    return pages[number], min((at for n, at in pages.items() if n > number), default=root.end)


def _path_to(parent: Node, name: str) -> Path:
    for index, child in enumerate(parent.children):
        if name in anchors_of(child.value):
            return [(parent, index)]
        if not child.is_unit and (path := _path_to(child, name)):
            return [(parent, index), *path]
    return []


def _extent(path: Path) -> Stretch:
    # A term is nothing without its definition.
    if is_term(path[-1][0].value):
        path = path[:-1]
    parent, index = path[-1]
    values = [child.value for child in parent.children]
    start, end = index, index + 1
    if isinstance(values[index], tree.Entry):
        while start and is_term(values[start - 1]):
            start -= 1
        while end < len(values) and (is_term(values[end - 1]) or not is_term(values[end])):
            end += 1
        if is_term(values[end - 1]):  # its description stands after the list
            return parent.children[start].start, _extent(path[:-1])[1]
    elif type(values[index]) is list and not (index == 0 and parent.value.has_header):
        while end < len(values) and values[end][0].repeated:
            end += 1
    elif type(values[index]) is not tree.Footnote:
        # Where another element ends is not known here, and too much is better than too little.
        level = getattr(values[index], "level", 6)
        while end < len(values) and getattr(values[end], "level", 7) > level:
            end += 1
    return parent.children[start].start, parent.children[end - 1].end


class Notes:
    """A page's footnotes and link definitions."""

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
