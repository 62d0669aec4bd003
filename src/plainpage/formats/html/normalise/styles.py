"""The few styles that hide text, strike it out, raise it, or change how it breaks."""

import re
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum, auto
from itertools import islice

from turbohtml import Element, Text

from plainpage.formats.html.normalise.rules import Found, each, rule
from plainpage.formats.html.patterns import pattern
from plainpage.formats.html.tree import BLOCK_TAGS, child_elements, names, replace, text_nodes

_UNDISPLAYED = pattern(r"(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*(?:hidden|collapse))")
_CLIPPED = pattern(
    r"clip\s*:\s*rect\(\s*[01](?:px)?[\s,]+[01](?![\d.])|clip-path\s*:\s*inset\(\s*(?:50|100)%\s*\)"
)
_INVISIBLE_INK = pattern(r"(?<![\w-])(?:font-size|opacity)\s*:\s*0[a-z%]*\s*(?:[;!]|$)")
_ANIMATED = pattern(r"transform|transition|animation|filter|will-change")
_MAY_BE_FAR = pattern(r"[:\s](?:-\d\d|\d{4})")
_LENGTH = pattern(r"(-?\d{1,12}(?:\.\d+)?)([a-z%]*)")
_PIXELS = {"em": 16, "rem": 16, "ex": 8, "ch": 8, "pt": 4 / 3, "in": 96, "cm": 38, "mm": 4}
_PIXELS |= {"pc": 16, "vw": 5, "vh": 5}
_OFFSETS = ("left", "right", "top", "text-indent", "margin-left", "margin-top", "margin", "inset")
_OFF_SCREEN = 999
_BEYOND_ANY_SLIDE = 9000
_DISPLAY = pattern(r"display\s*:\s*(block|flex|grid)")
_WEIGHT = pattern(r"font-weight\s*:\s*(?:(bold|[6-9]00)|normal|400)")
_SYMBOL_FONT = pattern(r"""font-family:[\s"']*(symbol|wingdings(?: [23])?)["']?\s*(?:[,;]|$)""")
_COMMENT_OR_AT_RULE = pattern(
    r"/\*(?s:.*?)(?:\*/|\Z)|@[^{};]{1,200}\{(?:[^{}@]*+\{[^{}]*+\})*+\s*\}"
)
_MEANINGFUL = ("line-through", "align:su", "align: su", "er-alpha", "er-latin", "er-roman")
_DECLARATION = pattern(r"(?:text-decoration|vertical-align|list-style)[^;]{1,60}")
_SHORT_SELECTOR = pattern(r"""\s*+(?:[\w.#\[\]="'-]++[\s>]*+){1,3}""")
_MAX_STYLE_SHEET = 30_000
_MAX_SHEET_RULES = 8
_MAX_SCRIPT_CHARS = 20


class Concealed(Enum):
    UNDISPLAYED = auto()
    OUT_OF_SIGHT = auto()
    """Far off the screen, or cut down to a dot."""
    FOLDED = auto()
    INVISIBLE_INK = auto()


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


def rules_with(words: list[str], css: str) -> Iterator[tuple[list[str], str]]:
    """The selectors and the style of each rule that always applies and has one of the words."""
    for text in _COMMENT_OR_AT_RULE.sub("", css).split("}") if words else ():
        selectors, _, style = text.partition("{")
        if any(map(style.__contains__, words)):
            yield [part.strip() for part in selectors.split(",")], style


@rule("style", early=True)
def _apply_sheets(sheets: list[Element], found: Found) -> None:
    """Exported documents strike, raise and letter their text by class, in a small style sheet."""
    css = ""
    for sheet in sheets:
        if len(css) + len(text := "" if sheet.attr("media") else sheet.text) > _MAX_STYLE_SHEET:
            break
        css += text
    parts = [part for part in _MEANINGFUL if part in css]
    for selectors, style in islice(rules_with(parts, css), _MAX_SHEET_RULES):
        # A long chain of selectors could take very long to match.
        simple = filter(_SHORT_SELECTOR.fullmatch, selectors[:20])
        declared = _DECLARATION.findall(style)[:3]
        with suppress(ValueError):
            for element in found.root.select(",".join(simple)):
                element.attrs["style"] = ";".join([element.attr("style") or "", *declared])
                for key in ("{line-through}", "{vertical-align}"):
                    found.elements[key].append(element)


@each(
    "{line-through} .line-through .text-decoration-line-through .strike .strikethrough .struck"
    " .strike-through .strikeout .text-strike .a-text-strike .old-price .price-old .was-price"
    " .compare-at-price .price--compare"
)
def _strike(element: Element) -> None:
    """Its own style comes first, and overrules its class."""
    own = re.search(r"text-decoration(?:-line)?\s*:([^;]*)", _style(element))
    if "line-through" in own[1] if own else re.search("stri|stru|line-thr|price", names(element)):
        parts = [element]
        for part in parts:
            if part.tag in ("table", "thead", "tbody", "tr", "ul", "ol"):
                parts += child_elements(part)
            else:
                part.wrap_children(Element("s"))


@each("{vertical-align} .sup .sub .superscript .subscript")
def _shift(element: Element) -> None:
    shift = re.search(r"vertical-align\s*:\s*(sup|sub)", _style(element))
    # A subtitle is called "sub" too, but is longer, or does not touch the word before it.
    before = element.previous_sibling
    if not shift and len(element.text) < 4 and type(before) is Text and before.data[-1:].strip():
        shift = re.search(r"\b(sup|sub)(?:erscript|script)?\b", names(element))
    if shift and element.tag == "span" and len(element.text) < _MAX_SCRIPT_CHARS:
        element.tag = shift[1]


@each("font {symbol} {wingdings}")
def _draw_symbols(element: Element) -> None:
    """Word writes μ as an "m" in the font Symbol, and a tick as a "ü" in Wingdings."""
    font = _SYMBOL_FONT.search(f"{_style(element)};font-family:{element.attr('face')}".lower())
    if font and re.fullmatch(r"\s*[!-~ûüýþ¨]{1,3}\s*", element.text):
        from plainpage.formats.symbol_fonts import symbols

        for node in text_nodes(element):
            node.data = node.data.replace(
                sign := node.data.strip(), sign.translate(symbols(font[1]))
            )


@each("{font-weight}")
def _embolden(element: Element) -> None:
    if element.tag in ("span", "b") and (weight := _WEIGHT.search(_style(element))):
        element.tag = "b" if weight[1] else "span"


@each("{block} {flex} {grid} .block .d-block")
def _set_apart(element: Element) -> None:
    display = _DISPLAY.search(_style(element))
    is_block = display[1] == "block" if display else element.matches(".block, .d-block")
    for part in [element] if is_block else child_elements(element) if display else ():
        if part.tag not in BLOCK_TAGS and part.tag != "img" and part.parent is not None:
            part.insert_before(Text(" "))
            part.insert_after(Text(" "))


@each("{pre-wrap} {pre-line} {break-spaces} .whitespace-pre-wrap .whitespace-pre-line")
def _keep_lines(element: Element) -> None:
    for node in [node for node in element if type(node) is Text and "\n" in node.data.strip()]:
        if element.tag != "pre":
            lines = [new for line in node.data.split("\n") for new in (Element("br"), Text(line))]
            replace(node, *lines[1:])


def _style(element: Element) -> str:
    return (element.attr("style") or "").lower()
