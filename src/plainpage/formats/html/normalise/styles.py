"""The few styles that strike text out, bar or raise it, change how it breaks, or make a list of it."""

import re
from contextlib import suppress
from itertools import islice

from turbohtml import Comment, Element, Text

from plainpage.formats.html import tree
from plainpage.formats.html.normalise.hidden import read_sheets, rules_with
from plainpage.formats.html.normalise.rules import Found, each, rule
from plainpage.formats.html.tree import child_elements, first_element, names, style_of, text_nodes
from plainpage.model.lazy import pattern

_DISPLAY = pattern(r"display\s*:\s*(block|flex|grid)")
_WEIGHT = pattern(r"font-weight\s*:\s*(?:(bold|[6-9]00)|normal|400)")
_SYMBOL_FONT = pattern(r"""font-family:[\s"']*(symbol|wingdings(?: [23])?)["']?\s*(?:[,;]|$)""")
_OVERLINE = pattern(r"text-decoration(?:-line)?\s*:\s*overline\s*(?:;|$)")
_WORD_OR_SUM = pattern(r"[^\W\dA-Z_]{3}|[$€£¥%]|\d[.,]\d")
_LINES = ("line-through", "overline")
_MEANINGFUL = (*_LINES, "align:su", "align: su", "er-alpha", "er-latin", "er-roman")
_DECLARATION = pattern(r"(?:text-decoration|vertical-align|list-style)[^;]{1,60}")
_SHORT_SELECTOR = pattern(r"""\s*+(?:[\w.#\[\]="'-]++[\s>]*+){1,3}""")
_MAX_STYLE_SHEET = 30_000
_MAX_SHEET_RULES = 8
_MAX_SCRIPT_CHARS = 20
_WORD_LEVEL = pattern(r"mso-list:\s*l\d+\s+level(\d)")
_WORD_MARKER = '[style*="mso-list:ignore" i], [style*="mso-list: ignore" i]'
# Word pads its marker with no-break spaces, in place of a tab. One alone ties a sign to its number.
_PADDED_MARKER = pattern(r"^\s*(?:[^\w\s]|[oünvlØq]|\(?\w{1,4}(?:\.\d+)*[.)]) ?\xa0\s")
_COUNTER = pattern(r"(\d{1,6})[.)]?")


@rule("style", early=True)
def _apply_sheets(_: list[Element], found: Found) -> None:
    """Exported documents strike, raise and letter their text by class, in a small style sheet."""
    css = read_sheets(found, _MAX_STYLE_SHEET)[0]
    parts = [part for part in _MEANINGFUL if part in css]
    for selectors, style in islice(rules_with(parts, css), _MAX_SHEET_RULES):
        # A long chain of selectors could take very long to match.
        simple = filter(_SHORT_SELECTOR.fullmatch, selectors[:20])
        declared = _DECLARATION.findall(style)[:3]
        with suppress(ValueError):
            for element in found.root.select(",".join(simple)):
                element.attrs["style"] = ";".join([element.attr("style") or "", *declared])
                for key in ("{line-through}", "{overline}", "{vertical-align}"):
                    found.elements[key].append(element)


@each(
    "{line-through} .line-through .text-decoration-line-through .strike .strikethrough .struck"
    " .strike-through .strikeout .text-strike .a-text-strike .old-price .price-old .was-price"
    " .compare-at-price .price--compare"
)
def _strike(element: Element) -> None:
    """Its own style comes first, and overrules its class."""
    own = re.search(r"text-decoration(?:-line)?\s*:([^;]*)", style_of(element))
    if "line-through" in own[1] if own else re.search("stri|stru|line-thr|price", names(element)):
        parts = [element]
        for part in parts:
            if part.tag in ("table", "thead", "tbody", "tr", "ul", "ol"):
                parts += child_elements(part)
            else:
                part.wrap_children(Element("s"))


@each("{vertical-align} .sup .sub .superscript .subscript", "span")
def _shift(element: Element) -> None:
    shift = re.search(r"vertical-align\s*:\s*(sup|sub)", style_of(element))
    # A subtitle is called "sub" too, but is longer, or does not touch the word before it.
    before = element.previous_sibling
    if not shift and len(element.text) < 4 and type(before) is Text and before.data[-1:].strip():
        shift = re.search(r"\b(sup|sub)(?:erscript|script)?\b", names(element))
    if shift and len(element.text) < _MAX_SCRIPT_CHARS:
        element.tag = shift[1]


@each("{overline}", "span, font, i, var, td")
def _overline(element: Element) -> None:
    """The bar negates a signal, repeats a decimal, or says how far a root reaches."""
    if len(element.text) >= _MAX_SCRIPT_CHARS or _WORD_OR_SUM.search(element.text):
        return  # above these, it is an ornament or the rule of a total
    if _OVERLINE.search(style_of(element)):
        for node in text_nodes(element):
            node.data = re.sub(r"([^\s\u0305])(?!\u0305)", "\\1\u0305", node.data)


@each("font {symbol} {wingdings}")
def _draw_symbols(element: Element) -> None:
    """Word writes μ as an "m" in the font Symbol, and a tick as a "ü" in Wingdings."""
    font = _SYMBOL_FONT.search(f"{style_of(element)};font-family:{element.attr('face')}".lower())
    if font and re.fullmatch(r"\s*[!-~ûüýþ¨]{1,3}\s*", element.text):
        from plainpage.formats.symbol_fonts import symbols

        for node in text_nodes(element):
            sign = node.data.strip()
            node.data = node.data.replace(sign, sign.translate(symbols(font[1])))


@each("{font-weight}", "span, b")
def _embolden(element: Element) -> None:
    if weight := _WEIGHT.search(style_of(element)):
        element.tag = "b" if weight[1] else "span"


@each("{block} {flex} {grid} .block .d-block")
def _set_apart(element: Element) -> None:
    display = _DISPLAY.search(style_of(element))
    is_block = display[1] == "block" if display else element.matches(".block, .d-block")
    items = child_elements(element) if display and not is_block else []
    for part in [element] if is_block else items:
        if part.tag not in tree.BLOCK_TAGS and part.tag != "img" and part.parent is not None:
            part.insert_before(Text(" "))
            part.insert_after(Text(" "))


@each("{pre-wrap} {pre-line} {break-spaces} .whitespace-pre-wrap .whitespace-pre-line")
def _keep_lines(element: Element) -> None:
    for node in list(element) if element.tag != "pre" else ():
        if type(node) is Text and "\n" in node.data.strip():
            lines = [new for line in node.data.split("\n") for new in (Element("br"), Text(line))]
            node.replace_with(*lines[1:])


@rule("{mso-list} ~msolist")
def _make_lists(paragraphs: list[Element], _: Found) -> None:
    """Word writes a list as paragraphs, each with its level and a marker."""
    levels = {e: level for e in paragraphs if e.matches("p, div") and (level := _take_marker(e))}
    firsts = [e for e in levels if e.parent and first_element(e.previous_siblings) not in levels]
    for first in firsts:
        items = [first]
        while (following := first_element(items[-1].next_siblings)) and following in levels:
            items.append(following)
        first.insert_before(outside := Element("div"))
        latest: list[Element] = []  # the last item at each depth
        for item in items:
            before = None
            while latest and levels[latest[-1]] >= levels[item]:
                before = latest.pop()
            tag, holder = "ol" if item.attr("value") else "ul", before and before.closest("ol, ul")
            if holder is None or holder.tag != tag:
                (latest[-1] if latest else outside).append(holder := Element(tag))
            item.tag = "li"
            holder.append(item.extract())
            latest.append(item)
        outside.unwrap()


def _take_marker(paragraph: Element) -> int:
    """Returns the item's level, or 0 for a paragraph that has none and no marker either."""
    nodes = _marker_nodes(paragraph)
    marker = "".join([node.data for node in nodes] or _PADDED_MARKER.findall(paragraph.text))
    if counter := _COUNTER.fullmatch(marker.strip()):
        paragraph.attrs["value"] = counter[1]
    # A label such as "(b)", "2.1" or "Article 4" is cited by that name, so it stays in the text.
    chars = len(marker) if counter or len(marker.strip()) <= 1 else 0
    for node in nodes or text_nodes(paragraph):
        node.data, chars = node.data[chars:], max(0, chars - len(node.data))
    level = _WORD_LEVEL.search(style_of(paragraph))
    return int(level[1]) if level else int(bool(marker))


def _marker_nodes(paragraph: Element) -> list[Text]:
    """Word sets the marker apart by a style and by conditional comments. Editors may strip either."""
    if marker := paragraph.select_one(_WORD_MARKER):
        return list(text_nodes(marker))
    nodes: list[Text] | None = None
    for node in paragraph.descendants:
        if type(node) is Comment and "supportLists" in node.data:
            nodes = []
        elif type(node) is Comment and "endif" in node.data and nodes is not None:
            return nodes
        elif type(node) is Text and nodes is not None:
            nodes.append(node)
    return []
