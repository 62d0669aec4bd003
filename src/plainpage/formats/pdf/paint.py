"""What a person sees of the text: which glyphs are struck out, and which cannot be seen at all."""

import math
from typing import Any

import numpy as np

from plainpage.formats.pdf.calls import Array, each, fill, quick
from plainpage.formats.pdf.drawing import Box, Drawing, View
from plainpage.formats.pdf.glyphs import Glyphs

SHOWN, HIDDEN, BLACKED_OUT = range(3)
_LINE_FONTS = (b"LCIRCLE", b"LINE10", b"LINEW10")
"""With which TeX draws corners and arrows."""
_FAINTEST = 12
"""The least difference in a colour, of 255, that a person can read."""
_MAX_SHAPES = 500
_MAX_PIXELS = 4_000_000


def struck_out(glyphs: Glyphs, rules: list[Box]) -> Array:
    """A line strikes text if it runs through it, and not far beyond it as a chart's grid does."""
    struck = np.zeros(len(glyphs.text), bool)
    for direction in np.unique(glyphs.direction).tolist() if rules else []:
        own = np.flatnonzero(glyphs.direction == direction)
        own = own[np.argsort(glyphs.baseline[own] + 0.3 * glyphs.size[own], kind="stable")]
        size, left, right = glyphs.size[own], glyphs.left[own], glyphs.right[own]
        waist = glyphs.baseline[own] + 0.3 * size
        sides = np.array(rules)
        ends = (sides[:, ::2] - 1j * sides[:, 1::2]) / direction
        height, start, end = ends.imag.mean(1), ends.real.min(1), ends.real.max(1)
        low, high = np.searchsorted(waist, [height - 3, height + 3])
        for at in np.flatnonzero((low < high) & (np.ptp(ends.imag, axis=1) < end - start)):
            near = np.arange(low[at], high[at])
            middle = (left[near] + right[near]) / 2
            is_through = np.abs(waist[near] - height[at]) < 0.18 * size[near]
            if len(hit := near[is_through & (start[at] < middle) & (middle < end[at])]):
                beyond = end[at] - start[at] - (right[hit].max() - left[hit].min())
                is_dense = (right[hit] - left[hit]).sum() > 0.5 * (end[at] - start[at])
                struck[own[hit]] |= is_dense and beyond < 3 * size[hit[0]]
    return struck


def visibility(page: Any, view: View, glyphs: Glyphs, drawing: Drawing, *, layered: bool) -> Array:
    """The objects tell which glyphs may be hidden. Whether they are, only a rendering can tell."""
    objects, stretch = glyphs.objects.tolist(), glyphs.stretch
    colour = fill("FPDFPageObj_GetFillColor", 4, objects, kind="u4")
    mode = np.array(each("FPDFTextObj_GetTextRenderMode", objects))
    # Modes 3 and 7 paint nothing, and 0 only fills.
    is_art = [name.upper().startswith(_LINE_FONTS) for name, _ in glyphs.fonts]
    unpainted = ((mode % 4 == 3) | (colour[:, 3] + mode == 0) | is_art)[stretch]
    order = np.array([drawing.texts.get(drawn, 0) for drawn in objects])[stretch]
    x, y = glyphs.middle.real, -glyphs.middle.imag
    behind = np.full((len(x), 3), 255.0)
    doubted, is_layer, is_barred = np.full(len(x), layered), *np.zeros((2, len(x)), bool)
    for shape in sorted(sorted(drawing.shapes, key=lambda shape: -shape.box.area)[:_MAX_SHAPES]):
        if not (within := shape.box.holds(x, y)).any():
            continue
        covered = within & (order < shape.order)
        behind[within & ~covered] = shape.colour[:3] if shape.colour else np.nan
        if not shape.colour:
            # The text layer of a scan lies unpainted on its picture, or under it.
            layer = unpainted | (covered & (shape.box.area > view.width * view.height / 2))
            if layer[within].mean() > 0.5:
                is_layer |= within & layer
        elif max(shape.colour[:3]) < 64:
            is_barred |= within & (shape.box.bottom - shape.box.top < 3 * glyphs.size)
        doubted |= covered & (not shape.colour or shape.colour[3] > 200)
    contrast = np.abs(colour[stretch, :3] - behind).max(1) * colour[stretch, 3] / 255
    doubted |= (contrast < _FAINTEST) | (glyphs.size < 1)
    if drawing.clips:
        whole = Box(-math.inf, -math.inf, math.inf, math.inf)
        clips = np.array([drawing.clips.get(drawn, whole) for drawn in objects])
        doubted |= ~Box(*clips[stretch].T).holds(x, y)
    if unpainted.mean() > 0.9 and drawing.paths + len(drawing.shapes) > len(x) / 100:
        is_layer |= unpainted  # over letters that are drawn as shapes, or a scan in strips
    hidden = unpainted & ~is_layer
    doubted &= ~unpainted & ~is_layer & Box(0, 0, view.width, view.height).holds(x, y)
    if doubted.any():
        hidden |= _leave_no_trace(page, view, glyphs, doubted)
    return np.where(hidden, np.where(is_barred & ~unpainted, BLACKED_OUT, HIDDEN), SHOWN)


def _leave_no_trace(page: Any, view: View, glyphs: Glyphs, doubted: Array) -> Array:
    """Which of the doubted glyphs are in words without which the page looks the same."""
    scale = min(1.5, math.sqrt(_MAX_PIXELS / max(view.width * view.height, 1)))
    x, y = glyphs.middle.real[doubted], -glyphs.middle.imag[doubted]
    room = np.array([x.min(), view.height - y.max(), view.width - x.max(), y.min()])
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
