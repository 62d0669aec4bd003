"""Each formula, however it was typeset, becomes one element that holds its TeX."""

import re

from turbohtml import Element, Text

from plainpage.formats.html.normalise.mathml import to_tex
from plainpage.formats.html.normalise.rules import Found, each
from plainpage.formats.html.patterns import pattern
from plainpage.formats.html.tree import (
    FORMULA,
    MATH,
    ancestors,
    child_elements,
    first_element,
    names,
    replace,
    text_element,
    text_nodes,
)

# What stands around the MathML and repeats it for the eye: KaTeX, MathJax 3 and MediaWiki.
_RENDERING = "mjx-container, .katex, .katex-display, .mwe-math-element"
_MATHJAX_2 = '[class*="MathJax"], [class*="mathjax_" i], .MJXc-display'
_SOURCE_ATTRIBUTES = ("data-latex", "data-tex", "data-math", "data-formula", "data-equation")
_FORMULAS = f"{MATH}, {FORMULA}"
_EQUATIONS_NAME = pattern(r"equation|eqn|numblk|disp-formula")
_NUMBER = pattern(r"[(\[](?:Eq\.? ?)?[A-Z]?[.-]?\d[\w.′'-]{0,10}[)\]]")
_DELIMITERS = (("$$", "$$", True), ("\\[", "\\]", True), ("\\(", "\\)", False), ("$", "$", False))
# A lone dollar opens maths only by Pandoc's rule, which spares "$5 or $10".
_IN_PROSE = pattern(
    r"(\$\$[^$]{1,4000}+\$\$|\\\[(?:[^\\]|\\[^\[\]]){1,4000}+\\\]|\\\((?:[^\\]|\\[^()]){1,2000}+\\\)"
    r"|(?<![\w$\\])\$(?!\s)[^$\n]{1,500}+(?<!\s)\$(?![\w$]))"
)
_COMMAND = pattern(
    r"\\(?:frac|sum|int|sqrt|alpha|beta|pi|cdot|times|math[a-z]+|begin|left)(?![a-z])"
)
_STYLE_WRAPPER = pattern(r"\{\\(?:display|text)style\s(.*)\}", re.S)
_COMMENT = pattern(r"(?<!\\)%.*\n")


@each("script", early=True)
def _read_script(script: Element) -> None:
    """MathJax 2 draws each formula before its source."""
    if not (kind := script.attr("type") or "").startswith("math/tex"):
        return
    while (drawn := first_element(script.previous_siblings)) and drawn.matches(_MATHJAX_2):
        drawn.extract()
    replace(script, _formula(script.text, "display" in kind))


@each("math", early=True)
def _read_mathml(math: Element) -> None:
    if not math.closest("pre"):
        source = math.select_one('annotation[encoding*="tex" i]:not([encoding^="text/"])')
        tex = (source and source.text) or math.attr("alttext") or to_tex(math)
        outermost = [math, *[e for e in ancestors(math, 4) if e.matches(_RENDERING)]][-1]
        is_display = math.attr("display") == "block" or outermost.has_class("katex-display")
        replace(outermost, _formula(tex, is_display))


@each(
    "[data-formula] span[data-latex] div[data-latex] span[data-tex] div[data-tex]"
    " .math .arithmatex .math-container .math-tex .latex"
    " .tex .math-inline .math-display .ql-img-inline-formula .ql-img-displayed-equation"
    " .ql-formula math-renderer",
    early=True,
)
def _read_source(element: Element) -> None:
    """An element that a script, or a server, has drawn from TeX that it still holds."""
    is_display = element.tag in ("div", "section") or "display" in names(element)
    attributes = (*_SOURCE_ATTRIBUTES, "data-value", "alt")
    if element.matches("td, th, tr, input, mjx-container *"):  # a spreadsheet's formula is no TeX
        return
    if tex := next(filter(None, map(element.attr, attributes)), None):
        replace(element, _delimited(tex) or _formula(tex, is_display))
    elif element.select_one(f"p, code, {_FORMULAS}") is None:
        # Sphinx puts an equation's number beside its TeX.
        for node in [node for node in element if type(node) is Text]:
            tex = node.data.strip()
            if formula := _delimited(tex) or (tex.startswith("\\begin{") and _formula(tex, True)):
                replace(node, formula)


@each("mjx-container g[data-mml-node=math]", early=True)
def _read_drawing(drawing: Element) -> None:
    """What MathJax drew, where it left neither its source nor MathML."""
    if math := drawing if drawing.tag == "g" else drawing.select_one("mjx-math"):
        outer = drawing.closest("mjx-container") or drawing.closest("svg") or drawing
        tex = math.attr("data-latex") or to_tex(math)
        replace(outer, _formula(tex, outer.attr("display") in ("true", "block")))


def find_in_prose(found: Found) -> None:
    """TeX that a script would typeset. With no such script in sight, it must have a command."""
    sources = " ".join([e.attr("src") or "" for e in found.elements["script"]]).lower()
    is_expected = "mathjax" in sources or "katex" in sources
    if is_expected or ("\\" in (text := found.root.text) and _COMMAND.search(text)):
        for node in [n for n in text_nodes(found.root) if "$" in n.data or "\\" in n.data]:
            if node.parent and not node.parent.closest(f"pre, code, {_FORMULAS}"):
                parts = _IN_PROSE.split(node.data)
                is_tex = {part: is_expected or _COMMAND.search(part) for part in parts[1::2]}
                replace(node, *[(is_tex.get(p) and _delimited(p)) or Text(p) for p in parts])
    for table in found.elements["table"]:
        if table.select_one("table, caption, thead") is None and table.select_one(_FORMULAS):
            _unwrap_equations(table)


def _formula(tex: str, is_display: bool) -> Element:
    tex = " ".join(_COMMENT.sub(" ", tex).split())
    if wrapped := _STYLE_WRAPPER.fullmatch(tex):
        tex = wrapped[1]
    return text_element(FORMULA if is_display else MATH, tex)


def _delimited(source: str) -> Element | None:
    for opening, closing, is_display in _DELIMITERS:
        tex = source[len(opening) : -len(closing)]
        if tex and source == opening + tex + closing and opening not in tex:
            return _formula(tex, is_display)
    return None


def _unwrap_equations(table: Element) -> None:
    """A table that only sets equations beside their numbers becomes those equations."""
    rows = {row: _equation(row) for row in table.select("tr") if row.text.strip()}
    # Several formulas in a row, or none with a number, may well be data.
    is_numbered = any(_NUMBER.fullmatch(cell.text.strip()) for cell in table.select("td"))
    are_single = all(rows.values()) and len(table.select(_FORMULAS)) == len(rows)
    if _EQUATIONS_NAME.search(names(table)) or (is_numbered and are_single):
        table.attrs["role"] = "presentation"
        for row, equation in rows.items():
            replace(row, equation or Element("div", None, child_elements(row)))


def _equation(row: Element) -> Element | None:
    """None if the row holds anything but parts of a formula and its number."""
    parts, numbers = [], []
    for cell in child_elements(row):
        text, formulas = cell.text.strip(), cell.select(_FORMULAS)
        tex = "".join([formula.text for formula in formulas])
        if formulas and text.startswith(tex) and text[len(tex) :].strip() in ("", ",", ".", ";"):
            parts.append(text.removeprefix("\\displaystyle").strip())
        elif _NUMBER.fullmatch(text):
            numbers.append(f"\\qquad {text}")
        elif text:
            return None
    return text_element(FORMULA, " ".join(parts + numbers)) if parts else None
