"""The characters of a page as PDFium has them, in arrays: their text, place and style."""

import ctypes
import re
from itertools import pairwise, repeat
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from plainpage.formats.pdf.calls import Array, each, fill, quick
from plainpage.formats.pdf.drawing import View
from plainpage.model import tree
from plainpage.model.words import UNSPACED

RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]+")
_UNSPACED = re.compile(f"[{UNSPACED}]+")
_BLANKS = np.array([chr(point).isspace() or not point for point in range(0x3002)])
# Each accent that is drawn on its own, and the mark that combines with a letter.
_ACCENTS = {accent: normalize("NFKD", accent)[1] for accent in "´¨¯˘˙˚˜˝¸˛"}
_ACCENTS |= {"`": "\u0300", "^": "\u0302", "ˆ": "\u0302", "~": "\u0303", "ˇ": "\u030c"}
_ACCENT = re.compile(f"[{''.join(_ACCENTS)}]")
_IN_ORDER = re.compile("ل[اأإآ]|الله")
"""Ligatures that are one character, which PDFium spells out the right way round."""
_MONOSPACED = re.compile(
    r"(?i)mono(?!type)|courier|consol|menlo|(?:cm|sf|tx)[sli]*tt|typewriter|(?<!uni)code|nimbusmon"
)
_BOLD = re.compile(r"(?i:bold|black|heavy|demi|(?:cm|sf)s*(?:bx|b\d)|medi(?!um)|-bd)|[a-z][TO]BI?$")
_ITALIC = re.compile(r"(?i:ital|-ita|obli|cm(?:bx)?(?:ti|sl)|sfti|-it\b)|[a-z][TO]B?I$")


class Glyphs(NamedTuple):
    """All but white space, in drawing order."""

    text: str
    objects: Array
    fonts: list[tuple[bytes, int]]
    """The text object, and the font's name and marks, of each stretch that one object draws."""
    stretch: Array
    """Of each glyph, as are all that follow."""
    spaced: Array
    has_space: Array
    """White space follows it, and whether that is a space, not only the end of a line."""
    middle: Array
    """As the real and imaginary parts of a point on the page as shown, whose y rises."""
    direction: Array
    size: Array
    left: Array
    right: Array
    baseline: Array
    """These three are as a reader sees them after turning the glyph upright."""


def read_glyphs(handle: int, view: View) -> Glyphs | None:
    """Of a text page."""
    points = _code_points(handle)
    indexes = np.flatnonzero(~_BLANKS.take(points, mode="clip"))
    if not len(indexes):
        return None
    text = points[indexes].tobytes().decode("utf-32-le", "surrogatepass")
    spaced = np.append(np.diff(indexes) > 1, indexes[-1] + 1 < len(points))
    left, top, right, bottom = fill("FPDFText_GetLooseCharBox", 4, indexes.tolist(), handle).T
    middle = ((left + right) / 2 + 0.5j * (top + bottom) - view.corner) * view.turn
    owners = _owners(handle, indexes)
    is_first = np.append(True, owners[1:] != owners[:-1])
    stretch, objects, firsts = np.cumsum(is_first) - 1, owners[is_first], indexes[is_first].tolist()

    a, b, c, d, e, f = fill("FPDFText_GetMatrix", 6, firsts, handle).T
    stated = np.array(each("FPDFText_GetFontSize", repeat(handle), firsts)).clip(-1e6, 1e6)
    font_handles = each("FPDFTextObj_GetFont", objects.tolist())
    known = {font: _font(font) for font in set(font_handles)}
    size = (np.abs(stated) * np.hypot(c, d)).round(1)[stretch]
    angle = np.angle((a + 1j * b) * view.turn * np.sign(stated)) / (np.pi / 2)
    # The lines of a slightly skewed scan count as level.
    angle = np.where(np.abs(angle - angle.round()) < 0.064, angle.round(), angle.round(2))
    direction = np.exp(0.5j * np.pi * angle).round(9)[stretch]
    for font in (font for font, (name, _) in known.items() if not name):
        # A bitmap font has no name, and its size may be in any unit.
        own = np.equal(font_handles, font)[stretch]
        if (seen := np.quantile((top - bottom)[own], 0.9)) > 2 * size[own].max():
            size[own] = round(seen * 1.3)
    size[size == 0] = 10

    origin = ((e + 1j * f - view.corner) * view.turn)[stretch]
    corner = (right + 1j * top - view.corner) * view.turn
    for column in _columns(text, corner, size) if _UNSPACED.search(text) else ():
        direction[column], origin[column] = -1j, corner[column.start] - 0.8 * size[column.start]
    heading = direction / view.turn
    half = (np.abs((right - left) * heading.real) + np.abs((top - bottom) * heading.imag)) / 2
    along = (middle / direction).real
    has_space, fonts = np.pad(points, (0, 1))[indexes + 1] == 32, [known[it] for it in font_handles]
    place = middle, direction, size, along - half, along + half, (origin / direction).imag
    glyphs = Glyphs(text, objects, fonts, stretch, spaced, has_space, *place)
    return _mended(glyphs) if _ACCENT.search(text) or RIGHT_TO_LEFT.search(text) else glyphs


def _code_points(handle: int) -> Array:
    """One for each of PDFium's indexes."""
    count = max(quick("FPDFText_CountChars")(handle), 0)
    units = np.zeros(2 * count + 1, "u2")
    if quick("FPDFText_GetText")(handle, 0, count, units.ctypes.data) == count + 1:
        return units[:count].astype("<u4")
    # The quick way leaves some characters out, which would shift all later places.
    points = np.array(each("FPDFText_GetUnicode", repeat(handle), range(count)), "<u4")
    return np.where(points < 0x110000, points, 0)


def _owners(handle: int, indexes: Array) -> Array:
    """The text object of each glyph. Those between two glyphs of one object need no asking."""

    def ask(asked: Array) -> list[int]:
        return [it or 0 for it in each("FPDFText_GetTextObject", repeat(handle), asked.tolist())]

    samples = np.array([*ask(indexes[::6]), 0], np.uint64)
    owners = np.repeat(samples[:-1], 6)[: len(indexes)]
    is_open = np.repeat(samples[:-1] != samples[1:], 6)[: len(indexes)]
    is_open[::6] = False
    owners[is_open] = ask(indexes[is_open])
    return owners


def _font(font: int) -> tuple[bytes, int]:
    name = ctypes.create_string_buffer(128)
    quick("FPDFFont_GetBaseFontName")(font, name, len(name))
    plain = name.value.rpartition(b"+")[2]  # each subset of a font has its own prefix
    text = plain.decode("latin-1")
    marks = tree.BOLD * bool(_BOLD.search(text)) | tree.ITALIC * bool(_ITALIC.search(text))
    return plain, tree.CODE if _MONOSPACED.search(text) else marks


def _columns(text: str, corner: Array, size: Array) -> list[slice]:
    """The runs of Chinese or Japanese that go down the page."""
    step = np.diff(corner) / size[1:]
    is_below = (np.abs(step.real) < 0.7) & (step.imag < -0.3) & (step.imag > -1.7)
    # A short last column counts if the page is mostly columns.
    least = 1 if is_below.sum() > (np.abs(step.imag) < 0.3).sum() else 3
    runs = re.finditer(b"\1{%d,}" % least, is_below.tobytes())
    return [slice(a, b + 1) for a, b in (it.span() for it in runs) if _UNSPACED.search(text, a, b)]


def _mended(glyphs: Glyphs) -> Glyphs:
    """With accents on their letters, and the letters of a right-to-left ligature in order."""
    letters, left, right, accents = list(glyphs.text), glyphs.left, glyphs.right, []
    for run in RIGHT_TO_LEFT.finditer(glyphs.text):
        is_shared = np.diff(glyphs.middle[run.start() : run.end()]) == 0
        for ligature in re.finditer(b"\1+", is_shared.tobytes()):
            part = slice(run.start() + ligature.start(), run.start() + ligature.end() + 1)
            letters[part] = letters[part][:: 1 if _IN_ORDER.fullmatch(glyphs.text[part]) else -1]
        ends = run.start() + 1 + np.flatnonzero(glyphs.spaced[run.start() : run.end() - 1])
        for start, end in pairwise([run.start(), *ends, run.end()]):
            if left[start] + glyphs.size[start] / 5 < left[end - 1]:  # PDFium left it as drawn
                letters[start:end] = letters[start:end][::-1]
    for at in (match.start() for match in _ACCENT.finditer(glyphs.text)):
        near, x = slice(max(at - 100, 0), at + 100), (left[at] + right[at]) / 2
        is_level = np.abs(glyphs.baseline[near] - glyphs.baseline[at]) < 0.6 * glyphs.size[at]
        for base in near.start + np.flatnonzero(is_level & (left[near] < x) & (x < right[near])):
            letter = normalize("NFC", letters[base].replace("ı", "i") + _ACCENTS[glyphs.text[at]])
            if letters[at] and base != at and len(letter) == 1 and letter.isalpha():
                letters[base], letters[at] = letter, ""
                accents.append(at)
                gap = abs(left[(at + 1) % len(left)] - right[at - 1])
                glyphs.spaced[at - 1] = gap > 0.15 * glyphs.size[at]
    kept = (np.delete(values, accents) for values in glyphs[3:])
    return Glyphs("".join(letters), glyphs.objects, glyphs.fonts, *kept)
