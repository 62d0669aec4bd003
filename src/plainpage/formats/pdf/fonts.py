"""What a font tells: the style of its text, and the letters that its glyphs stand for."""

import ctypes
import re
from collections.abc import Mapping
from functools import lru_cache
from string import ascii_letters
from unicodedata import normalize

from plainpage.formats.pdf.drawing import quick
from plainpage.formats.symbol_fonts import symbols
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
_BRACKET_PIECES = "".join(map(chr, range(0xF8E6, 0xF8FF)))
_TEX_SYMBOLS: dict[re.Pattern[bytes], Mapping[int, int | None]] = {
    re.compile(rb"(?i)cmb?sy|lmmathsym|txb?sys?$"): str.maketrans(
        "\x0c\x1c\x1d'06bcdehik", f"⊙≪≫≃′{_NOT}⌊⌋⌈⌉⟨⟩‖", "7"
    ),
    # Tall brackets stand on no line, and PDFium gives only some of them.
    re.compile(rb"(?i)cmex|lmmathext|txexs?$"): str.maketrans(
        "PXQYRZSTpqrsbcdefg", "∑∑∏∏∫∫⋃⋂√√√√ˆˆˆ˜˜˜", '!"#DEhino' + _BRACKET_PIECES
    ),
    re.compile(rb"(?i)cmmi|lmmathital|r?n?txb?mi\d*$"): str.maketrans("\x0f`?", "ϵℓ⋆"),
    re.compile(rb"MSAM"): str.maketrans("\x03\x04.&6>IX", "□■≲≳⩽⩾▶✓"),
}
_TEX_TEXT = str.maketrans(
    "\x0b\x0c\r\x0e\x0f\x1b\x1c\x1d\x1e\x1f\x10\x11\x15\x16", "ﬀﬁﬂﬃﬄﬀﬁﬂﬃﬄ“”–—"
)
_IS_WORD = re.compile(r"[a-z]\W?[a-z]|\x1ct|o\x1b|\d\x15\d")
"""A bitmap font has no name, and those of formulas use the codes of ligatures for other things."""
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
    """For a font without a name. Chinese characters have one width in any font."""
    letters = {it: width for it, width in zip(text, widths, strict=True) if it in ascii_letters}
    return len(letters) > 4 and max(letters.values()) < 1.02 * min(letters.values())


@lru_cache(256)
def symbols_of(font: bytes) -> Mapping[int, int | str | None]:
    """Word gives the signs of Symbol and Wingdings as private characters."""
    private = symbols(font.decode("latin-1").removesuffix("-Regular"), 0xF000)
    return next((table for name, table in _TEX_SYMBOLS.items() if name.match(font)), private)


def spell(texts: list[str], fonts: list[bytes]) -> None:
    """Rewrite each word, whose font is given, in the characters that it shows."""
    tables = {font: table for font in set(fonts) if (table := symbols_of(font))}
    for at in [at for at, font in enumerate(fonts) if font in tables] if tables else ():
        texts[at], slash, negated = texts[at].translate(tables[fonts[at]]).strip().partition(_NOT)
        if negated:  # the slash is drawn before the sign that it crosses
            texts[at] += negated[0] + slash + negated[1:]
        elif slash and at + 1 < len(texts):
            texts[at + 1] = texts[at + 1][0] + slash + texts[at + 1][1:]
    for at in [at for at, it in enumerate(texts) if not (it.isascii() and it.isprintable())]:
        texts[at] = _cleaned(texts[at], is_bitmap=not fonts[at])


def _cleaned(text: str, *, is_bitmap: bool) -> str:
    text = text.translate(_TEX_TEXT) if is_bitmap and _IS_WORD.search(text) else text
    text = _UNKNOWN_LETTER.sub("\ufffd", text)
    # PDFium may give a character beyond U+FFFF as two halves.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
    text = text.replace("\uf0b7", "•")  # Symbol's bullet, whichever font stands in for it
    text = text.replace("−", "-") if _OPTION.search(text) else text
    return normalize("NFC", "".join(strip_invisible(text).split()).translate(_LIGATURES))
