"""Finding and moving elements in the parsed tree."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import cast

from turbohtml import Element, Node, Text

from plainpage.model.lazy import pattern

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
LISTS = ("ul", "ol", "menu", "dir")
ARIA_TABLE = "[role]:is([role=table],[role=grid])"
_OPENING_NODES = 20
_NUMBER = pattern(r"(?a)\s*([-+]?\d{1,10})(?!\d)")
_PLAIN_NAME = pattern(r"[a-z_][a-z0-9_-]*")
# Each selector costs a fifth of what it costs to look at every element.
_MAX_SELECTORS = 5

# Tags that normalising introduces.
MATH = "plainpage-math"
FORMULA = "plainpage-formula"
NOTE = "plainpage-note"
NOTE_REFERENCE = "plainpage-note-reference"
STATE = "plainpage-state"
# Marks the place of a large menu, which is laid out only if somebody asks for it.
MENU = "plainpage-menu"
# The class of what stands in for a video, a frame or a diagram. It goes with the text around it.
EMBED = "plainpage-embed"

# fmt: off
BLOCK_TAGS = frozenset((
    *HEADINGS, NOTE, "address", "article", "aside", "blockquote", "body", "caption", "center", "dd",
    "details", "dialog", "dir", "div", "dl", "dt", "fieldset", "figcaption", "figure", "footer",
    "form", "header", "hgroup", "legend", "li", "main", "menu", "nav", "ol", "p", "search",
    "section", "summary", "table", "td", "th", "tr", "ul",
))
# fmt: on


class ClassIndex:
    """Elements by class. The page is searched only for names that it is known to have."""

    def __init__(self, root: Element) -> None:
        attributes = cast("list[str]", root.xpath("descendant::*/@class"))
        self._root, self._all_names = root, " ".join(set(attributes)).lower()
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


def by_tag(root: Element, tags: Iterable[str]) -> dict[str, list[Element]]:
    """The elements with each of these tags, from one walk."""
    found: dict[str, list[Element]] = defaultdict(list)
    for element in root.iter_elements(tags):
        found[element.tag].append(element)
    return found


def child_elements(node: Node) -> list[Element]:
    return [child for child in node if type(child) is Element]


def ancestors(node: Node, most: int) -> Iterator[Element]:
    return (parent for parent in islice(node.ancestors, most) if type(parent) is Element)


def first_element(nodes: Iterator[Node]) -> Element | None:
    """The first of the nodes, if it is an element; white space and comments do not count."""
    for node in nodes:
        if type(node) is Element:
            return node
        if type(node) is Text and node.data.strip():
            break
    return None


def opens(holder: Element, element: Element, ignored: str | None = None) -> bool:
    """Whether no words precede `element` in `holder`. White space, or else `ignored`, is none."""
    nodes = islice(holder.descendants, _OPENING_NODES)
    words = (n for n in nodes if n == element or (type(n) is Text and n.data.strip(ignored)))
    return next(words, None) == element


def replace(old: Node, *new: Node) -> None:
    """Does nothing if an earlier step has taken `old` out."""
    if old.parent is not None:
        old.replace_with(*new)


def names(element: Element) -> str:
    """What the author called the element: its class and id, in lower case."""
    return f"{element.attr('class') or ''} {element.attr('id') or ''}".lower()


def style_of(element: Element) -> str:
    return (element.attr("style") or "").lower()


def stated_number(element: Element, name: str, default: int) -> int:
    stated = _NUMBER.match(element.attr(name) or "")
    return int(stated[1]) if stated else default


def text_nodes(node: Node) -> Iterator[Text]:
    return (inner for inner in node.descendants if type(inner) is Text)
