"""Each formula, however it was typeset, becomes one element that holds its TeX."""

import re
from collections.abc import Iterator
from unicodedata import normalize

from turbohtml import Element, Text
from turbohtml.build import E

from plainpage.formats.html import tree
from plainpage.formats.html.normalise.rules import Found, each
from plainpage.formats.html.tree import FORMULA, MATH, ancestors, child_elements, names, replace
from plainpage.model.lazy import pattern

# What stands around the MathML and repeats it for the eye: KaTeX, MathJax 3 and MediaWiki.
_RENDERING = "mjx-container, .katex, .katex-display, .mwe-math-element"
_MATHJAX_2 = '[class*="MathJax"], [class*="mathjax_" i], .MJXc-display'
_SOURCE_NAMES = ("latex", "tex", "math", "formula", "equation", "value")
_SOURCE_ATTRIBUTES = (*[f"data-{name}" for name in _SOURCE_NAMES], "alt")
_FORMULAS = f"{MATH}, {FORMULA}"
_EQUATIONS_NAME = pattern(r"equation|eqn|numblk|disp-formula")
_NUMBER = pattern(r"[(\[](?:Eq\.? ?)?[A-Z]?[.-]?\d[\w.′'-]{0,10}[)\]]")
_DELIMITERS = (("$$", "$$", True), ("\\[", "\\]", True), ("\\(", "\\)", False), ("$", "$", False))
# A lone dollar opens maths only by Pandoc's rule, which spares "$5 or $10".
_IN_PROSE = pattern(
    r"(\$\$[^$]{1,4000}+\$\$|\\\[(?:[^\\]|\\[^\[\]]){1,4000}+\\\]|\\\((?:[^\\]|\\[^()]){1,2000}+\\\)"
    r"|(?<![\w$\\])\$(?!\s)[^$\n]{1,500}+(?<!\s)\$(?![\w$]))"
)
_COMMAND = pattern(r"\\(frac|sum|int|sqrt|alpha|beta|pi|cdot|times|math[a-z]+|begin|left)(?![a-z])")
_STYLE_WRAPPER = pattern(r"\{\\(?:display|text)style\s(.*)\}", re.S)
_COMMENT = pattern(r"(?<!\\)%.*\n")
_MAX_DEPTH = 50
_TOKENS = ("mi", "mn", "mo", "ms", "mtext")
_SILENT = ("annotation", "annotation-xml", "mphantom", "surd")
_LAYOUTS = {
    "mfrac": r"\frac{%s}{%s}",
    "mroot": r"\sqrt[%s]{%s}",
    **dict.fromkeys(("msup", "mover"), "%s^{%s}"),
    **dict.fromkeys(("msub", "munder"), "%s_{%s}"),
    **dict.fromkeys(("msubsup", "munderover"), "%s_{%s}^{%s}"),
}
_ACCENTS = {"^": "hat", "ˆ": "hat", "¯": "bar", "‾": "bar", "→": "vec", "⃗": "vec", "~": "tilde"}
_ACCENTS |= {"˙": "dot", "¨": "ddot", "˜": "tilde", "―": "overline"}
_FUNCTIONS = ("sin", "cos", "tan", "log", "ln", "exp", "lim", "max", "min", "det", "sup", "inf")
_COMMANDS = """
    α alpha β beta γ gamma δ delta ε varepsilon ϵ epsilon ζ zeta η eta θ theta ι iota κ kappa
    λ lambda μ mu ν nu ξ xi π pi ρ rho σ sigma τ tau υ upsilon φ varphi ϕ phi χ chi ψ psi ω omega
    Γ Gamma Δ Delta Θ Theta Λ Lambda Ξ Xi Π Pi Σ Sigma Φ Phi Ψ Psi Ω Omega × times ⋅ cdot · cdot
    ÷ div ± pm ∓ mp ≤ le ≥ ge ≠ ne ≈ approx ≡ equiv ∼ sim ∝ propto ∞ infty ∑ sum ∏ prod ∫ int
    ∂ partial ∇ nabla ∈ in ∉ notin ⊂ subset ⊆ subseteq ∪ cup ∩ cap ∅ emptyset ∀ forall ∃ exists
    → to ← leftarrow ⇒ Rightarrow ⇔ Leftrightarrow … ldots ⋯ cdots ∘ circ \\ backslash
""".split()  # noqa: SIM905
_SYMBOLS = str.maketrans(
    {symbol: f"\\{name} " for symbol, name in zip(_COMMANDS[::2], _COMMANDS[1::2], strict=True)}
    | {symbol: f"\\{symbol}" for symbol in "{}%#&$_"}
    | {"−": "-", "\u2061": "", "\u2062": "", "\u2063": "", "\u2064": ""}
)
_ONE_ATOM = pattern(r"\\[A-Za-z]+ ?|\d+|.?")
# Characters that no text holds stand around a fraction without a line.
_BINOMIAL = pattern("\\(\ufdd0([^\ufdd0\ufdd1]*)\ufdd1\\)")
_GLYPH = pattern(r"(?:^|mjx-c)([0-9A-F]{2,5})\b")
_FONTS = {"double-struck": "mathbb", "bold": "mathbf", "script": "mathcal", "fraktur": "mathfrak"}


@each("script", "[type^='math/tex']", early=True)
def _read_script(script: Element) -> None:
    """MathJax 2 draws each formula before its source."""
    while (drawn := tree.first_element(script.previous_siblings)) and drawn.matches(_MATHJAX_2):
        drawn.extract()
    replace(script, _formula(script.text, script.matches("[type*=display]")))


@each("math", ":not(pre *)", early=True)
def _read_mathml(math: Element) -> None:
    source = math.select_one('annotation[encoding*="tex" i]:not([encoding^="text/"])')
    tex = (source and source.text) or math.attr("alttext") or _to_tex(math)
    outermost = [math, *[e for e in ancestors(math, 4) if e.matches(_RENDERING)]][-1]
    is_display = math.attr("display") == "block" or outermost.has_class("katex-display")
    replace(outermost, _formula(tex, is_display))


@each(
    "[data-formula] span:is([data-latex],[data-tex]) div:is([data-latex],[data-tex]) math-renderer"
    " .math .arithmatex .math-container .math-tex .latex .tex .math-inline .math-display .ql-formula"
    " .ql-img-inline-formula .ql-img-displayed-equation",
    ":not(td, th, tr, input, mjx-container *)",  # a spreadsheet's formula is no TeX
    early=True,
)
def _read_source(element: Element) -> None:
    """An element that a script, or a server, has drawn from TeX that it still holds."""
    is_display = element.tag in ("div", "section") or "display" in names(element)
    if tex := next(filter(None, map(element.attr, _SOURCE_ATTRIBUTES)), None):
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
        tex = math.attr("data-latex") or _to_tex(math)
        replace(outer, _formula(tex, outer.attr("display") in ("true", "block")))


def find_in_prose(found: Found) -> None:
    """TeX that a script would typeset. With no such script in sight, it must have a command."""
    sources = " ".join([e.attr("src") or "" for e in found.elements["script"]]).lower()
    is_expected = "mathjax" in sources or "katex" in sources
    if is_expected or ("\\" in (text := found.root.text) and _COMMAND.search(text)):
        for node in [n for n in tree.text_nodes(found.root) if "$" in n.data or "\\" in n.data]:
            if not node.closest(f"pre, code, {_FORMULAS}"):
                parts = _IN_PROSE.split(node.data)
                is_tex = {part: is_expected or _COMMAND.search(part) for part in parts[1::2]}
                replace(node, *[(is_tex.get(p) and _delimited(p)) or Text(p) for p in parts])
    for table in found.elements["table"]:
        if table.select_one("table, caption, thead") is None and table.select_one(_FORMULAS):
            _unwrap_equations(table)


def _formula(tex: str, is_display: bool) -> Element:
    tex = " ".join(_COMMENT.sub(" ", tex).split())
    wrapped = _STYLE_WRAPPER.fullmatch(tex)
    return E(FORMULA if is_display else MATH, wrapped[1] if wrapped else tex)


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
            replace(row, equation or E.div(*child_elements(row)))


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
    return E(FORMULA, " ".join(parts + numbers)) if parts else None


def _to_tex(math: Element) -> str:
    """MathML, or what MathJax drew from it: for formulas that do not carry their source."""
    tex = _BINOMIAL.sub(r"\\binom\1", _tex(math, 0))
    return tex.replace("\ufdd0", r"\genfrac{}{}{0pt}{}").replace("\ufdd1", "")


def _tex(element: Element, depth: int) -> str:
    kind = _kind(element)
    children = [] if kind in _TOKENS or depth > _MAX_DEPTH else list(_operands(element, depth))
    if not children:
        return _token(element, kind)
    parts = [_tex(child, depth + 1) for child in children]
    is_drawn = kind != element.tag
    if kind == "mover" and (accent := _ACCENTS.get(_characters(children[-1]))):
        return f"\\{accent}{{{parts[0]}}}"
    if is_drawn and kind in ("msqrt", "mroot"):
        parts = [part for part in parts if part != "√"]
    # What stands on top is drawn first.
    if is_drawn and kind == "msubsup":
        parts[1:] = parts[:0:-1]
    elif element.tag in ("mjx-munderover", "mjx-mover") and len(parts) > 1:
        parts = [*parts[1:], parts[0]]
    elif kind == "mroot" and element.tag != "mjx-mroot":
        parts.reverse()
    if kind in _LAYOUTS and len(parts) == _LAYOUTS[kind].count("%s"):
        if re.fullmatch(r"0[.0]*[a-z]*", element.attr("linethickness") or ""):
            return f"\ufdd0{{{parts[0]}}}{{{parts[1]}}}\ufdd1"
        if kind not in ("mfrac", "mroot") and not _ONE_ATOM.fullmatch(parts[0]):
            parts[0] = f"{{{parts[0]}}}"
        return _LAYOUTS[kind] % tuple(parts)
    match kind:
        case "msqrt":
            return f"\\sqrt{{{''.join(parts)}}}"
        case "menclose" if "strike" in (element.attr("notation") or ""):
            return f"\\cancel{{{''.join(parts)}}}"
        case "mmultiscripts":
            base, *scripts = parts
            at = next((at for at, e in enumerate(children) if e.tag == "mprescripts"), len(parts))
            return _scripts(scripts[at:], "{}") + base + _scripts(scripts[: at - 1], "")
        case "mfenced":
            opening, closing = element.attr("open", "(") or "", element.attr("close", ")") or ""
            return opening.translate(_SYMBOLS) + ",".join(parts) + closing.translate(_SYMBOLS)
        case "mtable":
            return r"\begin{matrix}" + r" \\ ".join(parts) + r"\end{matrix}"
    return (" & " if kind in ("mtr", "mlabeledtr") else "").join(parts)


def _kind(element: Element) -> str:
    return (element.attr("data-mml-node") or element.tag.removeprefix("mjx-")).lower()


def _operands(element: Element, depth: int) -> Iterator[Element]:
    """Its children, looking through the boxes that MathJax puts around them."""
    for child in child_elements(element):
        kind = _kind(child)
        if kind not in _SILENT and (kind.startswith("m") or kind in ("texatom", "none")):
            yield child
        elif kind not in _SILENT and depth < _MAX_DEPTH:
            yield from _operands(child, depth + 1)


def _scripts(parts: list[str], base: str) -> str:
    return "".join([f"{base}{'_^'[at % 2]}{{{tex}}}" for at, tex in enumerate(parts) if tex])


def _characters(token: Element) -> str:
    """MathJax draws each one by its code, in an italic alphabet."""
    codes = [e.attr("data-c") or e.attr("class") or "" for e in token.select("mjx-c, [data-c]")]
    drawn = [chr(int(code[1], 16)) for code in map(_GLYPH.search, codes) if code]
    text = token.text.strip() or "".join(drawn)
    return "".join([normalize("NFKC", c) if c >= "\U0001d400" else c for c in text])


def _token(token: Element, kind: str) -> str:
    if (text := _characters(token)) in _FUNCTIONS:
        return f"\\{text} "
    font = "text" if kind == "mtext" else _FONTS.get(token.attr("mathvariant") or "")
    tex = text.translate(_SYMBOLS)
    return f"\\{font}{{{tex}}}" if font and text else tex
