"""What a font tells: the style of its text, and the letters that its glyphs stand for."""

import ctypes
import re
from functools import lru_cache
from unicodedata import normalize

from plainpage.formats.pdf.drawing import quick
from plainpage.model import tree
from plainpage.model.words import strip_invisible

_MONOSPACED = re.compile(
    r"(?i)mono(?!type)|courier|consol|menlo|(?:cm|sf|t1?x)[sli]*tt|typewriter|(?<!uni)code|nimbusmon"
)
_BOLD = re.compile(r"(?i:bold|black|heavy|demi|(?:cm|sf)s*(?:bx|b\d)|medi(?!um)|-bd)|[a-z][TO]BI?$")
_ITALIC = re.compile(r"(?i:ital|-ita|obli|cm(?:bx)?(?:ti|sl)|sfti|-it\b)|[a-z][TO]B?I$")

_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"})
# groff draws the hyphens of options and names as minus signs.
_OPTION = re.compile("−−|−[A-Za-z]|[A-Za-z]−")

# Where a file does not say what a glyph means, PDFium gives its code. These are TeX's codes.
_NOT = "\u0338"
_TEX_SYMBOLS = {
    re.compile(rb"(?i)cmb?sy|lmmathsym|txb?sys?$"): str.maketrans(
        "\x0c\x1c\x1d'06bcdehik", f"⊙≪≫≃′{_NOT}⌊⌋⌈⌉⟨⟩‖", "7"
    ),
    # Tall brackets stand on no line, and PDFium gives only some of them.
    re.compile(rb"(?i)cmex|lmmathext|txexs?$"): str.maketrans(
        "PXQYRZSTpqrsbcdefg", "∑∑∏∏∫∫⋃⋂√√√√ˆˆˆ˜˜˜", '!"#DEhino'
    ),
    re.compile(rb"(?i)cmmi|lmmathital|txb?mi\d*$"): str.maketrans("\x0f`?", "ϵℓ⋆"),
    re.compile(rb"MSAM"): str.maketrans("\x03\x04.&6>IX", "□■≲≳⩽⩾▶✓"),
}
_TEX_TEXT = str.maketrans(
    "\x0b\x0c\r\x0e\x0f\x1b\x1c\x1d\x1e\x1f\x10\x11\x15\x16", "ﬀﬁﬂﬃﬄﬀﬁﬂﬃﬄ“”–—"
)
_IS_WORD = re.compile(r"[a-z]\W?[a-z]|\x1ct|o\x1b|\d\x15\d")
"""Formulas use the same codes for other things."""
# Ghostscript takes the glyphs of a bitmap font, named "a16" to "a126", for the dingbats so named.
_DINGBATS = (
    "✏✑✒✓✔✕✖✗✘✙✚✛✜✢✣✤✥✦✧★✩✪✫✬✭✮✯✰✱✲✳✴✵✶✷✸✹✺✻✼✽✾✿❀❁❂❃❄❅❆❇❈❉❊❋●❍■❏❑▲▼◆❖P◗❘❙❚❯❱❲❳❨❩❬❭❪❫❴❵"
    "❛❜❝❞❡❢❣❤✐❥❦❧♠♥♦♣qrst✉✈✇①②③④⑤⑥⑦"
)
_FROM_DINGBATS = {ord(dingbat): code for code, dingbat in enumerate(_DINGBATS, 16)}
_UNKNOWN_LETTER = re.compile(r"[\x03-\x1f](?=[a-z]{2})|(?<=[a-z]{2})[\x03-\x1f](?=[a-z])")


def font_of(font: int) -> tuple[bytes, int]:
    """Its name and marks."""
    name = ctypes.create_string_buffer(128)
    quick("FPDFFont_GetBaseFontName")(font, name, len(name))
    plain = name.value.rpartition(b"+")[2]  # each subset of a font has its own prefix
    text = plain.decode("latin-1")
    marks = tree.BOLD * bool(_BOLD.search(text)) | tree.ITALIC * bool(_ITALIC.search(text))
    return plain, tree.CODE if _MONOSPACED.search(text) else marks


def without_dingbats(text: str) -> str:
    """A page's letters, if the dingbats for "e" and "i" are as common on it as only letters are."""
    return text.translate(_FROM_DINGBATS) if min(text.count("❡"), text.count("✐")) > 2 else text


def is_fixed_pitch(text: str, widths: list[float]) -> bool:
    """For a font without a name."""
    letters = {char: width for char, width in zip(text, widths, strict=True) if char.isalpha()}
    return len(letters) > 4 and max(letters.values()) < 1.02 * min(letters.values())


@lru_cache(256)
def symbols_of(font: bytes) -> dict[int, int] | dict[int, int | None] | None:
    return next((table for name, table in _TEX_SYMBOLS.items() if name.search(font)), None)


def spell(texts: list[str], fonts: list[bytes]) -> None:
    """Rewrite each word of those fonts in the characters that it shows."""
    tables = {font: symbols_of(font) for font in set(fonts)}
    for at, (text, font) in enumerate(zip(texts, fonts, strict=True)):
        if table := tables[font]:
            text, slash, negated = text.translate(table).partition(_NOT)
            if negated:  # the slash is drawn before the sign that it crosses
                text += negated[0] + slash + negated[1:]
            elif slash and at + 1 < len(texts):
                texts[at + 1] = texts[at + 1][0] + slash + texts[at + 1][1:]
        elif text.isascii() and text.isprintable():
            continue
        elif not font and _IS_WORD.search(text):  # a bitmap font has no name
            text = text.translate(_TEX_TEXT)
        texts[at] = _cleaned(_UNKNOWN_LETTER.sub("\ufffd", text))


def _cleaned(text: str) -> str:
    # PDFium may give a character beyond U+FFFF as two halves.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
    text = text.replace("−", "-") if _OPTION.search(text) else text
    return normalize("NFC", "".join(strip_invisible(text).split()).translate(_LIGATURES))
