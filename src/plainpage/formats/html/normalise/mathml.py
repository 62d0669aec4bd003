"""MathML as TeX, for formulas that do not carry their source."""

import re

from turbohtml import Element

from plainpage.formats.html.tree import child_elements

_MAX_DEPTH = 50
_TOKENS = ("mi", "mn", "mo", "ms", "mtext")
_SILENT = ("annotation", "annotation-xml", "mphantom", "none", "mprescripts")
_LAYOUTS = {
    "mfrac": r"\frac{%s}{%s}",
    "msup": "%s^{%s}",
    "msub": "%s_{%s}",
    "msubsup": "%s_{%s}^{%s}",
    "munder": "%s_{%s}",
    "mover": "%s^{%s}",
    "munderover": "%s_{%s}^{%s}",
}
_ACCENTS = {"^": "hat", "ˆ": "hat", "¯": "bar", "‾": "bar", "→": "vec", "⃗": "vec", "~": "tilde"}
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
_ONE_ATOM = re.compile(r"\\[A-Za-z]+ ?|\d+|.?")


def to_tex(element: Element, depth: int = 0) -> str:
    tag = element.tag
    if tag in _SILENT:
        return ""
    children = child_elements(element)
    if tag in _TOKENS or depth > _MAX_DEPTH or not children:
        return _token(tag, element.text.strip())
    parts = [to_tex(child, depth + 1) for child in children]
    if tag == "mover" and (accent := _ACCENTS.get(children[-1].text.strip())):
        return f"\\{accent}{{{parts[0]}}}"
    if tag in _LAYOUTS and len(parts) == _LAYOUTS[tag].count("%s"):
        if tag != "mfrac" and not _ONE_ATOM.fullmatch(parts[0]):
            parts[0] = f"{{{parts[0]}}}"
        return _LAYOUTS[tag] % tuple(parts)
    match tag:
        case "msqrt":
            return f"\\sqrt{{{''.join(parts)}}}"
        case "mroot":
            return f"\\sqrt[{parts[-1]}]{{{parts[0]}}}"
        case "mfenced":
            return f"{element.attr('open', '(')}{','.join(parts)}{element.attr('close', ')')}"
        case "mtable":
            return r"\begin{matrix}" + r" \\ ".join(parts) + r"\end{matrix}"
        case "mtr" | "mlabeledtr":
            return " & ".join(parts)
    return "".join(parts)


def _token(tag: str, text: str) -> str:
    if text in _FUNCTIONS:
        return f"\\{text} "
    tex = text.translate(_SYMBOLS)
    return f"\\text{{{tex}}}" if tag == "mtext" and text else tex
