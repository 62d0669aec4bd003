"""From the glyphs of a page to the words that a person sees there.

The glyphs are read into arrays. Then it is decided which are hidden or struck out, and where the
spaces are.
"""

import ctypes
import math
import re
from dataclasses import dataclass
from itertools import compress, pairwise, repeat
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np

from plainpage.formats.pdf.drawing import Array, Box, Drawing, View, each, fill, quick, turned
from plainpage.formats.pdf.fonts import font_of, is_fixed_pitch, spell, symbols_of, without_dingbats
from plainpage.model import tree
from plainpage.model.words import UNSPACED

_BACKWARDS = "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"
RIGHT_TO_LEFT = re.compile(f"{_BACKWARDS}{_BACKWARDS}*")  # found quicker than with a +
_UNSPACED = re.compile(f"[{UNSPACED}][{UNSPACED}]*")
_BLANKS = np.array([chr(point).isspace() or not point for point in range(0x3002)])
# Each accent that is drawn on its own, and the mark that combines with a letter.
_ACCENTS = {accent: normalize("NFKD", accent)[1] for accent in "´¨¯˘˙˚˜˝¸˛"}
_ACCENTS |= {"`": "\u0300", "^": "\u0302", "ˆ": "\u0302", "~": "\u0303", "ˇ": "\u030c"}
_ACCENT = re.compile(f"[{''.join(_ACCENTS)}]")
_IN_ORDER = re.compile("ل[اأإآ]|الله")
"""Ligatures that are one character, which PDFium spells out the right way round."""

_SHOWN, _HIDDEN, _BLACKED_OUT = range(3)
_LINE_FONTS = (b"LCIRCLE", b"LINE10", b"LINEW10")
"""With which TeX draws corners and arrows."""
_FAINTEST = 12
"""The least difference in a colour, of 255, that a person can read."""
_MAX_SHAPES = 500
_MAX_PIXELS = 4_000_000

UPRIGHT = 1 + 0j
# PDFium writes one of these for a hyphen that ends a line, and joins the lines.
_END_HYPHEN = re.compile("[\ufffe\x02\xad]")
_CLOSES = np.array([chr(point) in ".,;:)]" for point in range(128)])
_BAR = "███"


@dataclass(slots=True, eq=False)
class Word:
    """`left`, `right` and `baseline` are as a reader sees them after turning the word upright."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    marks: int = 0
    font: bytes = b""
    direction: complex = UPRIGHT  # in which it is written on the page as shown
    joins: bool = False  # no space parts it from the word before: only its style differs
    spaced: bool = False  # a space follows it, even if it ends a line
    order: int = 0  # in which it was drawn
    link: str | None = None

    @property
    def middle(self) -> complex:
        """A point of the View."""
        upright = complex((self.left + self.right) / 2, self.baseline + 0.3 * self.size)
        return upright * self.direction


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
    """A point of the View."""
    direction: Array
    size: Array
    left: Array
    right: Array
    baseline: Array
    """These three are as a reader sees them after turning the glyph upright."""


class Reading(NamedTuple):
    link_urls: bool = False
    hides_layers: bool = False
    is_ocr: bool = False
    """The file is tesseract's, in which no word is painted."""


def read_words(page: Any, drawing: Drawing, strikes: list[Box], how: Reading) -> list[Word]:
    """In drawing order, and with those that a rule or one of `strikes` runs through marked."""
    text_page = page.get_textpage()  # its handle is valid only while this lives
    points = _code_points(handle := ctypes.cast(text_page.raw, ctypes.c_void_p))
    is_drawn = ~_BLANKS.take(points, mode="clip")
    # The code of a glyph whose meaning is not stated may happen to be that of white space.
    codes = np.flatnonzero((points > 10) & (points < 32) & (np.roll(points, -1) != 10)).tolist()
    is_drawn[codes] |= np.equal(each("FPDFText_HasUnicodeMapError", repeat(handle), codes), 1)
    if not len(indexes := np.flatnonzero(is_drawn)):
        return []
    glyphs = _read_glyphs(handle, points, indexes, drawing.view)
    states = np.full(len(glyphs.text), _SHOWN)
    if not how.is_ocr:
        states = _visibility(page, glyphs, drawing, how.hides_layers)
    return _words(glyphs, drawing.view, states, _struck_out(glyphs, drawing.rules + strikes))


def _read_glyphs(handle: Any, points: Array, indexes: Array, view: View) -> Glyphs:
    """Those at some of a text page's indexes."""
    text = without_dingbats(points[indexes].tobytes().decode("utf-32-le", "surrogatepass"))
    spaced = np.append(np.diff(indexes) > 1, indexes[-1] + 1 < len(points))
    left, top, right, bottom = fill("FPDFText_GetLooseCharBox", 4, indexes.tolist(), handle).T
    middle = view.points((left + right) / 2, (top + bottom) / 2)
    owners = _owners(handle, indexes)
    is_first = np.append(True, owners[1:] != owners[:-1])
    stretch, objects, firsts = np.cumsum(is_first) - 1, owners[is_first], indexes[is_first].tolist()

    a, b, c, d, e, f = fill("FPDFText_GetMatrix", 6, firsts, handle).T
    stated = np.array(each("FPDFText_GetFontSize", repeat(handle), firsts)).clip(-1e6, 1e6)
    font_handles = each("FPDFTextObj_GetFont", objects.tolist())
    known = {font: font_of(font) for font in set(font_handles)}
    size = (np.abs(stated) * np.hypot(c, d)).round(1)[stretch]
    angle = np.angle((a + 1j * b) * view.turn * np.sign(stated)) / (np.pi / 2)
    # The lines of a slightly skewed scan count as level.
    angle = np.where(np.abs(angle - angle.round()) < 0.064, angle.round(), angle.round(2))
    direction = np.exp(0.5j * np.pi * angle).round(9)[stretch]
    for font in (font for font, (name, _) in known.items() if not name):
        # A bitmap font has no name to tell its pitch, and its size may be in any unit.
        own = np.equal(font_handles, font)[stretch]
        if (seen := np.quantile((top - bottom)[own], 0.9)) > 2 * size[own].max():
            size[own] = round(seen * 1.3)
        level = own & (direction == view.turn)
        if is_fixed_pitch("".join(compress(text, level)), (right - left)[level].tolist()):
            known[font] = b"", tree.CODE
    size[size == 0] = 10

    origin, corner = view.points(e, f)[stretch], view.points(right, top)
    for column in _vertical_runs(text, corner, size) if _UNSPACED.search(text) else ():
        direction[column], origin[column] = -1j, corner[column.start] - 0.8 * size[column.start]
    heading = direction / view.turn
    half = (np.abs((right - left) * heading.real) + np.abs((top - bottom) * heading.imag)) / 2
    along = (middle / direction).real
    has_space, fonts = (
        np.append(points == 32, False)[indexes + 1],
        [known[it] for it in font_handles],
    )
    place = middle, direction, size, along - half, along + half, (origin / direction).imag
    glyphs = Glyphs(text, objects, fonts, stretch, spaced, has_space, *place)
    return _mended(glyphs) if _ACCENT.search(text) or RIGHT_TO_LEFT.search(text) else glyphs


def _code_points(handle: Any) -> Array:
    """One for each of PDFium's indexes."""
    count = max(quick("FPDFText_CountChars")(handle), 0)
    units = np.zeros(2 * count + 1, "u2")
    if quick("FPDFText_GetText")(handle, 0, count, units.ctypes.data) == count + 1:
        return units[:count].astype("<u4")
    # The quick way leaves some characters out, which would shift all later places.
    points = np.array(each("FPDFText_GetUnicode", repeat(handle), range(count)), "<u4")
    return np.where(points < 0x110000, points, 0)


def _owners(handle: Any, indexes: Array) -> Array:
    """The text object of each glyph. Those between two glyphs of one object need no asking."""

    def ask(asked: Array) -> list[int]:
        return [it or 0 for it in each("FPDFText_GetTextObject", repeat(handle), asked.tolist())]

    samples = np.array([*ask(indexes[::6]), 0], np.uint64)
    owners = np.repeat(samples[:-1], 6)[: len(indexes)]
    is_open = np.repeat(samples[:-1] != samples[1:], 6)[: len(indexes)]
    is_open[::6] = False
    owners[is_open] = ask(indexes[is_open])
    return owners


def _vertical_runs(text: str, corner: Array, size: Array) -> list[slice]:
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


def _struck_out(glyphs: Glyphs, rules: list[Box]) -> Array:
    """A line strikes text if it runs through it, and not far beyond it as a chart's grid does."""
    struck, waist = np.zeros(len(glyphs.text), bool), glyphs.baseline + 0.3 * glyphs.size
    size, left, right = glyphs.size, glyphs.left, glyphs.right
    turns = np.append(True, np.diff(glyphs.direction) != 0)
    for direction in set(glyphs.direction[turns].tolist()) if rules else ():
        own = np.flatnonzero(glyphs.direction == direction)
        own, (across, _) = own[np.argsort(waist[own], kind="stable")], turned(rules, direction)
        lows, highs = np.searchsorted(waist[own], [across[:, 0] - 3, across[:, 0] + 3])
        for at in np.flatnonzero(lows < highs):
            near, (height, start, end) = own[lows[at] : highs[at]], across[at]
            middle = (left[near] + right[near]) / 2
            is_through = np.abs(waist[near] - height) < 0.18 * size[near]
            if len(hit := near[is_through & (start < middle) & (middle < end)]):
                beyond = end - start - (right[hit].max() - left[hit].min())
                is_dense = (right[hit] - left[hit]).sum() > 0.5 * (end - start)
                struck[hit] |= is_dense and beyond < 3 * size[hit[0]]
    return struck


def _visibility(page: Any, glyphs: Glyphs, drawing: Drawing, layered: bool) -> Array:
    """The objects tell which glyphs may be hidden. Whether they are, only a rendering can tell."""
    objects, stretch, view = glyphs.objects.tolist(), glyphs.stretch, drawing.view
    colour = fill("FPDFPageObj_GetFillColor", 4, objects, kind="u4")
    mode = np.array(each("FPDFTextObj_GetTextRenderMode", objects))
    # Modes 3 and 7 paint nothing, and 0 only fills.
    is_art = [name.upper().startswith(_LINE_FONTS) for name, _ in glyphs.fonts]
    unpainted = ((mode % 4 == 3) | (colour[:, 3] + mode == 0) | is_art)[stretch]
    order = np.array([drawing.texts.get(drawn, 0) for drawn in objects])[stretch]
    behind = np.full((count := len(glyphs.text), 3), 255.0)
    doubted, is_layer, is_barred = np.full(count, layered), *np.zeros((2, count), bool)
    by_size = sorted(enumerate(drawing.shapes), key=lambda pair: -pair[1].box.area)
    for at, shape in sorted(by_size[:_MAX_SHAPES]):
        if not (within := shape.box.holds(glyphs.middle)).any():
            continue
        covered = within & (order <= at)
        behind[within & ~covered] = shape.colour[:3] if shape.colour else np.nan
        if not shape.colour:
            # The text layer of a scan lies unpainted on its picture, or under it.
            layer = unpainted | (covered & (shape.box.area > view.box.area / 2))
            if layer[within].mean() > 0.5:
                is_layer |= within & layer
        elif max(shape.colour[:3]) < 64:
            is_barred |= within & (shape.box.top - shape.box.bottom < 3 * glyphs.size)
        doubted |= covered & (not shape.colour or shape.colour[3] > 200)
    contrast = np.abs(colour[stretch, :3] - behind).max(1) * colour[stretch, 3] / 255
    doubted |= (contrast < _FAINTEST) | (glyphs.size < 1)
    if drawing.clips:
        clips = np.array([drawing.clips.get(drawn, view.box) for drawn in objects])
        doubted |= ~Box(*clips[stretch].T).holds(glyphs.middle)
    if unpainted.mean() > 0.9 and drawing.paths + len(drawing.shapes) > count / 100:
        is_layer |= unpainted  # over letters that are drawn as shapes, or a scan in strips
    hidden = unpainted & ~is_layer
    doubted &= ~unpainted & ~is_layer & view.box.holds(glyphs.middle)
    if doubted.any():
        hidden |= _leave_no_trace(page, view, glyphs, doubted)
    return np.where(hidden, np.where(is_barred & ~unpainted, _BLACKED_OUT, _HIDDEN), _SHOWN)


def _leave_no_trace(page: Any, view: View, glyphs: Glyphs, doubted: Array) -> Array:
    """Which of the doubted glyphs are in words without which the page looks the same."""
    scale = min(1.5, math.sqrt(_MAX_PIXELS / max(view.box.area, 1)))
    x, y = glyphs.middle.real[doubted], -glyphs.middle.imag[doubted]
    room = np.array([x.min(), -view.box.bottom - y.max(), view.box.right - x.max(), y.min()])
    crop, pictures = np.maximum(room - glyphs.size[doubted].max() - 2, 0), []
    for is_active in (False, True):
        for drawn in set(glyphs.objects[glyphs.stretch[doubted]].tolist()):
            quick("FPDFPageObj_SetIsActive")(drawn, is_active)
        bitmap = page.render(scale, crop=crop, draw_annots=False, may_draw_forms=False)
        pictures.append(bitmap.to_numpy()[..., :3].astype("i2"))
        bitmap.close()
    changed = np.abs(pictures[0] - pictures[1]) >= _FAINTEST
    places = np.array([y - crop[3], x - crop[0]]).T * scale
    unseen, indexes = np.zeros(len(doubted), bool), np.flatnonzero(doubted)
    ends = glyphs.spaced[indexes[:-1]] | (np.diff(indexes + glyphs.stretch[indexes]) > 1)
    for word in np.split(np.arange(len(indexes)), np.flatnonzero(ends) + 1):
        size, direction = glyphs.size[first := indexes[word[0]]], glyphs.direction[first]
        # Narrowed along the line, so that no neighbour reaches in.
        reach = np.array([0.15, 0.5] if direction.imag else [0.5, 0.15]) * size * scale
        top, left = np.maximum(places[word].min(0) - reach, 0).astype(int)
        bottom, right = (places[word].max(0) + reach + 1).astype(int)
        unseen[indexes[word]] = size < 1 or not changed[top:bottom, left:right].any()
    return unseen


def _words(glyphs: Glyphs, view: View, states: Array, struck: Array) -> list[Word]:
    """A word is cut where its style changes."""
    text, size, left, right = glyphs.text, glyphs.size, glyphs.left, glyphs.right
    styles = {font: at for at, font in enumerate(dict.fromkeys(glyphs.fonts))}
    font = np.array([styles[font] for font in glyphs.fonts])[glyphs.stretch]
    marks = np.array([marks for _, marks in styles])[font] | struck * tree.STRIKE
    rise = np.abs(np.diff(glyphs.baseline)) / np.maximum(size[1:], size[:-1])
    is_apart = np.append(True, _spaces(glyphs) | (rise > 0.7) | (np.diff(glyphs.direction) != 0))
    is_apart[1:] |= np.diff(states) != 0
    is_first = is_apart.copy()
    is_first[1:] |= (rise > 0.1) | np.diff([font, marks, size]).any(0)
    starts = np.flatnonzero(is_first)
    ends = np.append(starts[1:], len(text))

    text = _END_HYPHEN.sub("-", text)
    texts = [text[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]
    names, directions = [name for name, _ in styles], glyphs.direction[starts]
    fonts = list(map(names.__getitem__, font[starts].tolist()))
    if not (text.isascii() and text.isprintable()) or any(map(symbols_of, names)):
        spell(texts, fonts)
    words = list(map(
        Word, texts,
        np.minimum.reduceat(left, starts).tolist(), np.maximum.reduceat(right, starts).tolist(),
        glyphs.baseline[starts].tolist(), size[starts].tolist(), marks[starts].tolist(), fonts,
        [UPRIGHT] * len(texts) if (directions == UPRIGHT).all() else directions.tolist(),
        (~is_apart[starts]).tolist(), glyphs.has_space[ends - 1].tolist(), range(len(texts)),
    ))  # fmt: skip
    is_on_page = view.box.holds((glyphs.middle[starts] + glyphs.middle[ends - 1]) / 2)
    if is_on_page.all() and not states.any() and all(texts):
        return words
    shown: list[Word] = []
    for word, is_on, state in zip(words, is_on_page, states[starts], strict=True):
        is_next = bool(shown) and _is_next_word(shown[-1], word)
        if state == _BLACKED_OUT and is_next and shown[-1].text == _BAR:
            shown[-1].right = word.right
        # A line that runs off the page is kept whole: half a command would mislead.
        elif word.text and state != _HIDDEN and (is_on or is_next):
            word.text = _BAR if state == _BLACKED_OUT else word.text
            shown.append(word)
    return shown


def _spaces(glyphs: Glyphs) -> Array:
    """Whether a space stands between each glyph and the next. PDFium misses some, and adds some."""
    left, right = glyphs.left, glyphs.right
    gap = np.maximum(left[1:] - right[:-1], left[:-1] - right[1:]) / glyphs.size[1:]
    spaced = glyphs.spaced[:-1].copy()
    if not len(gap):
        return spaced
    # Letters may be spaced out, so a gap is compared with the narrowest one of its word.
    firsts = np.flatnonzero(np.append(True, spaced[1:]))
    narrowest = np.minimum.reduceat(np.where(spaced, 1, gap), firsts)
    spaced |= gap > 0.16 + narrowest.clip(0, 0.5)[np.cumsum(np.append(False, spaced[1:]))]
    # A slanted letter leaves a little room before a full stop, which PDFium takes for a space.
    following = np.frombuffer(glyphs.text[1:].encode("ascii", "replace"), "u1")
    spaced &= (gap > 0.12) | ~_CLOSES[following]
    for run in RIGHT_TO_LEFT.finditer(glyphs.text):  # its joined letters have loose boxes
        spaced[run.start() : run.end() - 1] = glyphs.spaced[run.start() : run.end() - 1]
    for run in _UNSPACED.finditer(glyphs.text):
        seams = slice(run.start(), run.end() - 1)
        spaced[seams] = gap[seams] > np.where(glyphs.spaced[seams], 0.2, 0.8)
    return spaced


def _is_next_word(last: Word, word: Word) -> bool:
    """Whether no more than a space lies between them."""
    space = 0.72 if (last.marks | word.marks) & tree.CODE else 0.45
    gap = abs(word.left - last.right)
    return gap < space * word.size and abs(word.baseline - last.baseline) < word.size / 2
