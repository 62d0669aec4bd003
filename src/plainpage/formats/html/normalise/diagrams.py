"""A diagram that is drawn in SVG leaves its labels. Icons, logos and a chart's axes do not."""

from turbohtml import Element, Text

from plainpage.formats.html.normalise.rules import Found, index_styles, rule
from plainpage.formats.html.normalise.styles import Concealed, concealment
from plainpage.formats.html.patterns import pattern
from plainpage.formats.html.tree import EMBED, ancestors, child_elements, names, text_element
from plainpage.model.words import collapse

_NOT_LABELS = (
    'style, script, title, desc, defs, symbol, [hidden], [display="none"], [visibility="hidden"],'
    ' [opacity="0"], .tick, [class*="axis" i], [id*="axis" i], [class*="tooltip" i], .xtick, .ytick'
)
_DIAGRAM_NAME = pattern(r"mermaid|graphviz|pikchr|diagram|flowchart|plantuml|drawio|mxgraph")
_DECORATION_NAME = pattern(r"logo|icon|brand|badge|avatar|mathjax")
_WORD = pattern(r"[^\W\d_]{2}")
_ENOUGH_TO_BE_SURE = 4


@rule("text foreignobject foreignObject", early=True)
def _leave_labels(texts: list[Element], _: Found) -> None:
    nearest = dict.fromkeys([text.closest("svg") for text in texts])
    for drawing in dict.fromkeys([svg.closest("svg:not(svg svg)") for svg in nearest if svg]):
        if drawing and (labels := _labels_of_diagram(drawing)):
            # The element itself stays, so that whatever hides it hides its labels too.
            drawing.clear()
            if holder := drawing.closest("pre"):
                holder.tag = "div"
            drawing.tag = "div"
            drawing.append(text_element("span", f"Diagram: {'; '.join(labels)}", {"class": EMBED}))


def _labels_of_diagram(drawing: Element) -> list[str]:
    if drawing.closest("pre:not(.mermaid), button, h1, h2, h3, h4, h5, h6, mjx-container"):
        return []
    called = " ".join([names(element) for element in (drawing, *ancestors(drawing, 2))])
    if _DIAGRAM_NAME.search(called) or drawing.select_one("g.node"):
        return _labels(drawing)
    labels = _labels(drawing)
    words = [label for label in labels if _WORD.search(label)]
    is_doubtful = (
        _DECORATION_NAME.search(f"{called} {drawing.attr('aria-label')}".lower())
        or drawing.attr("aria-hidden") == "true"
        or drawing.closest("a, header, nav, footer")
    )
    # Where numbers prevail it is a chart, whose numbers say nothing apart from their places.
    is_chart = 2 * len(words) < len(labels)
    return [] if is_chart or len(words) < (_ENOUGH_TO_BE_SURE if is_doubtful else 2) else words


def _labels(drawing: Element) -> list[str]:
    """In the order drawn, and once each: a shadow or an outline repeats its label."""
    drawing.remove(_NOT_LABELS)
    for style, elements in index_styles(drawing).items():
        if concealment(style) not in (None, Concealed.FOLDED):
            for element in elements:
                element.extract()
    # Of a <switch> only one child is drawn. The others are for viewers that cannot draw it.
    for switch in drawing.select("switch"):
        for fallback in child_elements(switch)[1:]:
            fallback.extract()
    for line in drawing.select("tspan[x], tspan[dy], br, div, p, td, li"):
        line.insert_before(Text(" "))
    labels = drawing.select(":is(text, foreignObject):not(text *, foreignObject *)")
    texts = dict.fromkeys([collapse(label.text) for label in labels])
    return [text for text in texts if any(map(str.isalnum, text))]
