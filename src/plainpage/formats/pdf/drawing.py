"""What a page paints, in order: its text objects, filled shapes, pictures and straight lines."""

from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
from pypdfium2 import PdfMatrix, raw

from plainpage.formats.pdf.calls import Array, address, each, fill, quick

_TEXT = raw.FPDF_PAGEOBJ_TEXT
_THICKEST_RULE = 3
_MAX_SEGMENTS = 4000
"""Of a page. More make a map or a chart, and no table."""


class Box(NamedTuple):
    """From the top left corner of the page as shown."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def area(self) -> float:
        return (self.right - self.left) * (self.bottom - self.top)

    def holds(self, x: Any, y: Any) -> Any:
        """For one point, or for arrays of them."""
        return (self.left <= x) & (x <= self.right) & (self.top <= y) & (y <= self.bottom)


class View(NamedTuple):
    """A page as it is shown: cropped and turned. Points are complex, so turning is a product."""

    corner: complex
    turn: complex
    width: float
    height: float

    @classmethod
    def of(cls, page: Any) -> "View":
        left, bottom, right, top = page.get_bbox()
        quarters = page.get_rotation() // 90 % 4
        corner = [(left, top), (left, bottom), (right, bottom), (right, top)][quarters]
        return cls(complex(*corner), (-1j) ** quarters, *page.get_size())

    @property
    def matrix(self) -> PdfMatrix:
        """From the file's space to that of a Box."""
        turn, origin = self.turn, -self.corner * self.turn
        return PdfMatrix(turn.real, -turn.imag, -turn.imag, -turn.real, origin.real, -origin.imag)

    def box(self, left: float, bottom: float, right: float, top: float) -> Box:
        return Box(*self.matrix.on_rect(left, bottom, right, top))


class Shape(NamedTuple):
    order: int
    box: Box
    colour: list[float] | None
    """Red, green, blue and opacity, or None for a picture."""


class Drawing:
    def __init__(self, page: Any, view: View) -> None:
        self.texts: dict[int, int] = {}  # each text object, and its place in the order of painting
        self.clips: dict[int, Box] = {}  # of the text objects that may be cut off
        self.shapes: list[Shape] = []
        self.rules: list[Box] = []
        self.dots: list[Box] = []  # small shapes, which may be bullets
        self.paths = self._count = self._segments = 0
        indexes = range(raw.FPDFPage_CountObjects(page))
        self._add(each("FPDFPage_GetObject", repeat(address(page.raw)), indexes), view.matrix, None)

    def _add(self, objects: list[int], matrix: PdfMatrix, clip: Box | None) -> None:
        bounds = fill("FPDFPageObj_GetBounds", 4, objects)
        kinds = each("FPDFPageObj_GetType", objects)
        clips = each("FPDFPageObj_GetClipPath", objects)
        rows = zip(objects, kinds, clips, each("FPDFClipPath_CountPaths", clips), strict=True)
        boxes = iter(_moved(bounds[np.not_equal(kinds, _TEXT)], matrix).tolist())
        for at in np.flatnonzero(bounds[:, 0] == bounds[:, 2]).tolist():
            _give_width(objects[at])
        for drawn, kind, own_clip, clip_count in rows:
            self._count += 1
            inner, box = clip, () if kind == _TEXT else next(boxes)
            if clip_count > 0 and kind != raw.FPDF_PAGEOBJ_PATH:
                inner = _clipped(clip, own_clip, clip_count, matrix)
            if kind == _TEXT:
                self.texts[drawn] = self._count
                if inner:
                    self.clips[drawn] = inner
            elif kind == raw.FPDF_PAGEOBJ_FORM:
                count = quick("FPDFFormObj_CountObjects")(drawn)
                held = each("FPDFFormObj_GetObject", repeat(drawn), range(count))
                self._add(held, _matrix_of(drawn).multiply(matrix), inner)
            elif kind == raw.FPDF_PAGEOBJ_PATH:
                self.paths += 1
                self._add_path(drawn, Box(*box), matrix)
            else:
                self.shapes.append(Shape(self._count, _shared(Box(*box), inner), None))

    def _add_path(self, path: int, box: Box, matrix: PdfMatrix) -> None:
        thickness, length = sorted((box.right - box.left, box.bottom - box.top))
        if 2 < thickness <= length < min(thickness + 1, 7):
            self.dots.append(box)
        if length <= _THICKEST_RULE or self._segments > _MAX_SEGMENTS:
            return
        if thickness <= _THICKEST_RULE:
            self.rules.append(box)
            return
        is_filled, is_stroked = fill("FPDFPath_GetDrawMode", 2, [path], kind="u4")[0]
        if is_filled:
            colour = fill("FPDFPageObj_GetFillColor", 4, [path], kind="u4")[0].tolist()
            self.shapes.append(Shape(self._count, box, colour))
        count = quick("FPDFPath_CountSegments")(path)
        # One filled rectangle is a background, but several in one path may be rules.
        if length < 8 or not (is_stroked or count > 5) or count > _MAX_SEGMENTS:
            return
        self._segments += count
        segments = each("FPDFPath_GetPathSegment", repeat(path), range(count))
        kinds = each("FPDFPathSegment_GetType", segments)
        if is_stroked or raw.FPDF_SEGMENT_BEZIERTO not in kinds:
            points = fill("FPDFPathSegment_GetPoint", 2, segments)
            sides = _moved(np.hstack([points[:-1], points[1:]]), _matrix_of(path).multiply(matrix))
            for kind, side in zip(kinds[1:], sides.tolist(), strict=True):
                thickness, length = sorted((side[2] - side[0], side[3] - side[1]))
                if kind == raw.FPDF_SEGMENT_LINETO and thickness < 1 and length > _THICKEST_RULE:
                    self.rules.append(Box(*side))


def _give_width(drawn: int) -> None:
    """PDFium skips text without a width, as is a glyph that no font here has. A stroke has one."""
    font = quick("FPDFTextObj_GetFont")(drawn)
    is_filled = font and not quick("FPDFTextObj_GetTextRenderMode")(drawn)
    if is_filled and not quick("FPDFFont_GetIsEmbedded")(font):
        quick("FPDFTextObj_SetTextRenderMode")(drawn, raw.FPDF_TEXTRENDERMODE_FILL_STROKE)
        quick("FPDFPageObj_SetStrokeWidth")(drawn, 0.1)
        quick("FPDFPageObj_Transform")(drawn, 1, 0, 0, 1, 0, 0)  # which measures it again


def _matrix_of(drawn: int) -> PdfMatrix:
    return PdfMatrix(*fill("FPDFPageObj_GetMatrix", 6, [drawn])[0].tolist())


def _moved(bounds: Array, matrix: PdfMatrix) -> Array:
    """Rows of two opposite corners, as the sides of Boxes."""
    a, b, c, d, e, f = matrix.get()
    x, y = bounds[:, [0, 2, 0, 2]], bounds[:, [1, 3, 3, 1]]
    points = np.array([a * x + c * y + e, b * x + d * y + f])
    return np.concatenate([points.min(2), points.max(2)]).T


def _shared(box: Box, other: Box | None) -> Box:
    if not other:
        return box
    left, top = max(box.left, other.left), max(box.top, other.top)
    right, bottom = min(box.right, other.right), min(box.bottom, other.bottom)
    return Box(left, top, max(left, right), max(top, bottom))


def _clipped(box: Box | None, clip: int, paths: int, matrix: PdfMatrix) -> Box | None:
    for path in range(paths):
        if 0 < (count := quick("FPDFClipPath_CountPathSegments")(clip, path)) <= 5:  # a rectangle
            segments = each("FPDFClipPath_GetPathSegment", repeat(clip), repeat(path), range(count))
            x, y = fill("FPDFPathSegment_GetPoint", 2, segments).T.tolist()
            box = _shared(Box(*matrix.on_rect(min(x), min(y), max(x), max(y))), box)
    return box
