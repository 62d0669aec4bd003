"""The few inline styles that hide text, change how it breaks, or make it bold."""

import re
from collections import defaultdict
from enum import Enum, auto

from turbohtml import Element, Node, Text

from plainpage.formats.html.classes import ClassIndex
from plainpage.formats.html.tree import BLOCK_TAGS, child_elements, replace

Styled = dict[str, list[Element]]
"""Elements by their style, in lower case. Most styles recur, so each is read once."""

_UNDISPLAYED = re.compile(r"(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*(?:hidden|collapse))")
_CLIPPED = re.compile(
    r"clip\s*:\s*rect\(\s*[01](?:px)?[\s,]+[01](?![\d.])|clip-path\s*:\s*inset\(\s*(?:50|100)%\s*\)"
)
_INVISIBLE_INK = re.compile(r"(?<![\w-])(?:font-size|opacity)\s*:\s*0[a-z%]*\s*(?:[;!]|$)")
_ANIMATED = re.compile(r"transform|transition|animation|filter|will-change")
_MAY_BE_FAR = re.compile(r"[:\s](?:-\d\d|\d{4})")
_LENGTH = re.compile(r"(-?\d{1,12}(?:\.\d+)?)([a-z%]*)")
_PIXELS = {"em": 16, "rem": 16, "ex": 8, "ch": 8, "pt": 4 / 3, "in": 96, "cm": 38, "mm": 4}
_PIXELS |= {"pc": 16, "vw": 5, "vh": 5}
_OFFSETS = ("left", "right", "top", "text-indent", "margin-left", "margin-top", "margin", "inset")
_OFF_SCREEN = 999
_BEYOND_ANY_SLIDE = 9000
_LINE_KEEPING = re.compile(r"white-space\s*:\s*(?:pre-wrap|pre-line|break-spaces)")
_DISPLAY = re.compile(r"display\s*:\s*(block|flex|grid)")
_WEIGHT = re.compile(r"font-weight\s*:\s*(?:(bold|[6-9]00)|normal|400)")


class Concealed(Enum):
    UNDISPLAYED = auto()
    OUT_OF_SIGHT = auto()
    """Far off the screen, or cut down to a dot."""
    FOLDED = auto()
    INVISIBLE_INK = auto()


def index(root: Element) -> Styled:
    styled: Styled = defaultdict(list)
    for element in root.select("[style]"):
        styled[(element.attr("style") or "").lower()].append(element)
    return styled


def concealment(style: str) -> Concealed | None:
    """How a style, in lower case, hides its element. Plain words spare most styles the patterns."""
    if ("none" in style or "visib" in style) and _UNDISPLAYED.search(style):
        return Concealed.UNDISPLAYED
    if "clip" in style and _CLIPPED.search(style):
        return Concealed.OUT_OF_SIGHT
    if _MAY_BE_FAR.search(style) and _is_far_away(style):
        return Concealed.OUT_OF_SIGHT
    if "overflow" in style and (cut := _cut_down(style)):
        return cut
    if ("opacity" in style or "font-size" in style) and _INVISIBLE_INK.search(style):
        return None if _ANIMATED.search(style) else Concealed.INVISIBLE_INK
    return None


def lengths(style: str) -> dict[str, float]:
    """Each property's length, roughly in pixels. Of a shorthand, the larger of top and left."""
    found = {}
    for declaration in style.split(";"):
        name, _, value = declaration.partition(":")
        if "(" not in value and (parts := _LENGTH.findall(value)):
            sides = (parts[0], parts[1] if len(parts) == 3 else parts[-1])
            pixels = [float(number) * _PIXELS.get(unit, 1) for number, unit in sides]
            found[name.strip()] = max(pixels, key=abs)
    return found


def _is_far_away(style: str) -> bool:
    sizes = lengths(style)
    if "absolute" in style and max(sizes.get("left", 0), sizes.get("right", 0)) > _BEYOND_ANY_SLIDE:
        return True
    for name in _OFFSETS:
        # A slider's track is larger than its offset, and a full-width band pads its offset back.
        size = sizes.get("height" if "top" in name else "width", 0) if name != "text-indent" else 0
        padding = sizes.get(name.replace("margin", "padding"), 0) if "margin" in name else 0
        offset = -sizes.get(name, 0) - padding
        if offset >= _OFF_SCREEN and offset >= size:
            return True
    return False


def _cut_down(style: str) -> Concealed | None:
    if "hidden" not in style or "min-" in style or "aspect" in style or _ANIMATED.search(style):
        return None
    sizes = lengths(style)
    if any(size > 0 for name, size in sizes.items() if name.startswith("padding")):
        return None
    height = min(sizes.get("height", 2), sizes.get("max-height", 2))
    width = min(sizes.get("width", 2), sizes.get("max-width", 2))
    if height == 1 or width == 1 or height == width == 0:
        return Concealed.OUT_OF_SIGHT
    return Concealed.FOLDED if 0 in (height, width) else None


def apply(styled: Styled, classes: ClassIndex) -> None:
    blocks = classes.named(("block", "d-block"))
    line_keeping = classes.named(("whitespace-pre-wrap", "whitespace-pre-line"))
    for style, elements in styled.items():
        if "display" in style and (display := _DISPLAY.search(style)):
            for element in elements:
                blocks += [element] if display[1] == "block" else child_elements(element)
        if "weight" in style and (weight := _WEIGHT.search(style)):
            for element in elements:
                if element.tag in ("span", "b"):
                    element.tag = "b" if weight[1] else "span"
        if "white-space" in style and _LINE_KEEPING.search(style):
            line_keeping += elements
    for element in blocks:
        if element.tag not in BLOCK_TAGS and element.tag != "img" and element.parent is not None:
            element.insert_before(Text(" "))
            element.insert_after(Text(" "))
    for element in line_keeping:
        for node in [node for node in element if type(node) is Text and "\n" in node.data.strip()]:
            if element.tag != "pre":
                replace(node, *_with_breaks(node.data))


def _with_breaks(text: str) -> list[Node]:
    nodes: list[Node] = [node for line in text.split("\n") for node in (Element("br"), Text(line))]
    return nodes[1:]
