"""MathML, or what MathJax drew from it, as TeX: for formulas that do not carry their source."""

import re
from collections.abc import Iterator
from unicodedata import normalize

from turbohtml import Element

from plainpage.formats.html.patterns import pattern
from plainpage.formats.html.tree import child_elements

_MAX_DEPTH = 50
_TOKENS = ("mi", "mn", "mo", "ms", "mtext")
_SILENT = ("annotation", "annotation-xml", "mphantom", "surd")
_LAYOUTS = {
    "mfrac": r"\frac{%s}{%s}",
    "msup": "%s^{%s}",
    "msub": "%s_{%s}",
    "msubsup": "%s_{%s}^{%s}",
    "munder": "%s_{%s}",
    "mover": "%s^{%s}",
    "mroot": r"\sqrt[%s]{%s}",
    "munderover": "%s_{%s}^{%s}",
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


def to_tex(math: Element) -> str:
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
