"""Small moves on the parsed tree."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice

from turbohtml import Element, Node, Text

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_OPENING_NODES = 20

# Tags that normalising introduces.
MATH = "plainpage-math"
FORMULA = "plainpage-formula"
NOTE = "plainpage-note"
NOTE_REFERENCE = "plainpage-note-reference"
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


def text_element(tag: str, text: str, attributes: dict[str, str] | None = None) -> Element:
    return Element(tag, attributes, [Text(text)])


def names(element: Element) -> str:
    """What the author called the element: its class and id, in lower case."""
    return f"{element.attr('class') or ''} {element.attr('id') or ''}".lower()


def text_nodes(node: Node) -> Iterator[Text]:
    return (inner for inner in node.descendants if type(inner) is Text)
