"""What a URL's fragment points to."""

import re
from urllib.parse import quote, unquote

from plainpage.model import tree
from plainpage.reading.ruler import Ruler

_PAGE = re.compile(r"(?:.*&)?page=(\d{1,9})(?:&.*)?", re.A)
# GitHub and GitLab put this before the ids that authors write, and a script takes it off again.
_USER_CONTENT = "user-content-"


def anchors_of(value: object) -> tuple[str, ...]:
    """Those of a table's cells count for their row."""
    if type(value) is list:
        return tuple([name for cell in value for name in getattr(cell, "anchors", ())])
    return value.anchors if isinstance(value, tree.Anchored) else ()


def anchor_to_cite(value: object) -> str | None:
    return next((a for a in anchors_of(value) if not isinstance(a, tree.LooseAnchor)), None)


def fragment_for(anchor: str) -> str:
    return "#" + quote(anchor, safe="!$&'*+,;=:@/?", errors="replace")


def is_term(value: object) -> bool:
    return isinstance(value, tree.Entry) and value.is_term


def find_fragment(ruler: Ruler, fragment: str) -> tuple[int, int] | None:
    """The stretch of a heading's section, an entry, a list, a table's row, or a PDF's page."""
    fragment = fragment.partition(":~:")[0]
    for name in dict.fromkeys((fragment, unquote(fragment), _USER_CONTENT + unquote(fragment))):
        if path := _path_to(ruler, name):
            return _extent(path)
    return _page(ruler, int(number[1])) if (number := _PAGE.fullmatch(fragment)) else None


def _path_to(parent: Ruler, name: str) -> list[tuple[Ruler, int]]:
    """Each ruler on the way down, with the index of the next."""
    for index, child in enumerate(parent.children):
        if name in anchors_of(child.value):
            return [(parent, index)]
        if not child.is_unit and (path := _path_to(child, name)):
            return [(parent, index), *path]
    return []


def _extent(path: list[tuple[Ruler, int]]) -> tuple[int, int]:
    # A term is nothing without its definition.
    if len(path) > 1 and is_term(path[-1][0].value):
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
            offset = sum(ruler.starts[at] for ruler, at in path[:-1])
            return offset + parent.starts[start], _extent(path[:-1])[1]
    elif type(values[index]) is list and not (index == 0 and parent.value.has_header):
        while end < len(values) and values[end][0].repeated:
            end += 1
    elif type(values[index]) is not tree.Footnote:
        # Where another element ends is not known here, and too much is better than too little.
        level = getattr(values[index], "level", 6)
        while end < len(values) and getattr(values[end], "level", 7) > level:
            end += 1
    offset = sum(ruler.starts[at] for ruler, at in path[:-1])
    return offset + parent.starts[start], offset + parent.starts[end]


def page_starts(ruler: Ruler) -> dict[int, int]:
    """Where each page of a PDF begins, by its number."""
    return {
        child.value.number: start
        for child, start in zip(ruler.children, ruler.starts, strict=False)
        if isinstance(child.value, tree.PageMarker)
    }


def _page(ruler: Ruler, number: int) -> tuple[int, int] | None:
    starts = page_starts(ruler)
    later = [start for page, start in starts.items() if page > number]
    return (starts[number], min(later, default=ruler.length)) if number in starts else None
