"""What a page paints, in order: its text objects, filled shapes, pictures and straight lines.

PDFium is called in bulk. One by one, through its bindings, the calls cost three times as much.
"""

import ctypes
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pypdfium2 import PdfMatrix, raw

Array = NDArray[Any]

_TEXT = raw.FPDF_PAGEOBJ_TEXT
_THICKEST_RULE = 3
_MAX_SEGMENTS = 4000
"""Of a page. More make a map or a chart, and no table."""


@cache
def quick(name: str) -> Any:
    """PDFium's function with numbers for pointers, so that they can be compared and looked up."""
    function = getattr(raw, name)
    kinds = function.restype, *function.argtypes
    plain = [ctypes.c_void_p if hasattr(kind, "contents") else kind for kind in kinds]
    return ctypes.cast(function, ctypes.PYFUNCTYPE(*plain))


@cache
def _unchecked(name: str) -> Any:
    """It takes a third less time without converting its arguments, but a pointer must be one."""
    function = ctypes.cast(getattr(raw, name), ctypes.PYFUNCTYPE(ctypes.c_int))
    function.argtypes = None  # type: ignore[assignment]
    return function


def each(name: str, *arguments: Iterable[object]) -> list[Any]:
    return list(map(quick(name), *arguments))


def fill(name: str, width: int, items: Sequence[int], owner: Any = None, kind: str = "f4") -> Array:
    """A row for each item, of the numbers that a function writes to its last arguments."""
    rows = np.zeros((len(items), width), kind)
    start = ctypes.c_char.from_address(rows.ctypes.data)
    given: list[Iterable[object]] = (
        [repeat(owner), items] if owner else [map(ctypes.c_void_p, items)]
    )
    outputs = range(len(quick(name).argtypes) - len(given))
    offsets = (range(4 * at, rows.nbytes, 4 * width) for at in outputs)
    list(map(_unchecked(name), *given, *(map(ctypes.byref, repeat(start), it) for it in offsets)))
    return np.fmin(np.fmax(rows, -1e6, dtype=float), 1e6)  # a file may state any number


def _numbers(name: str, count: int, item: int) -> list[int]:
    """The whole numbers that a function writes for one item, which is not worth an array."""
    numbers = [ctypes.c_uint() for _ in range(count)]
    quick(name)(item, *map(ctypes.byref, numbers))
    return [number.value for number in numbers]


class Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float

    @property
    def area(self) -> float:
        return (self.right - self.left) * (self.top - self.bottom)

    def holds(self, point: Any) -> Any:
        """For one point, or for an array of them."""
        x, y = point.real, point.imag
        return (self.left <= x) & (x <= self.right) & (self.bottom <= y) & (y <= self.top)

    def cut_to(self, other: "Box") -> "Box":
        left, bottom = max(self.left, other.left), max(self.bottom, other.bottom)
        right, top = min(self.right, other.right), min(self.top, other.top)
        return Box(left, bottom, max(left, right), max(bottom, top))


_UNCLIPPED = Box(-np.inf, -np.inf, np.inf, np.inf)


class View:
    """A page as it is shown, cropped and turned. Its top left corner is 0, and y rises.

    Points are complex numbers, so that turning them is a product.
    """

    def __init__(self, page: Any) -> None:
        self.turn = turn = (-1j) ** (page.get_rotation() // 90 % 4)
        turning = PdfMatrix(turn.real, turn.imag, -turn.imag, turn.real)
        left, _, _, top = turning.on_rect(*page.get_bbox())
        self.matrix = turning.translate(-left, -top)  # from the file's own space
        self.box = Box(0, -page.get_height(), page.get_width(), 0)

    def points(self, x: Array, y: Array) -> Any:
        return (x + 1j * y) * self.turn + complex(self.matrix.e, self.matrix.f)


class Shape(NamedTuple):
    box: Box
    colour: list[int] | None
    """Red, green, blue and opacity, or None for a picture."""


class Drawing:
    def __init__(self, page: Any, view: View) -> None:
        self.view = view
        self.texts: dict[int, int] = {}  # each text object, and how many shapes precede it
        self.clips: dict[int, Box] = {}  # of the text objects that may be cut off
        self.shapes: list[Shape] = []
        self.rules: list[Box] = []
        self.dots: list[Box] = []  # small shapes, which may be bullets
        self.dashes: list[Box] = []  # short lines, which may be underscores
        self.paths = self._segments = 0
        handle, count = ctypes.cast(page.raw, ctypes.c_void_p), raw.FPDFPage_CountObjects(page)
        self._add(each("FPDFPage_GetObject", repeat(handle), range(count)), view.matrix, _UNCLIPPED)

    def _add(self, objects: list[int], matrix: PdfMatrix, clip: Box) -> None:
        bounds = fill("FPDFPageObj_GetBounds", 4, objects)
        kinds = each("FPDFPageObj_GetType", objects)
        clips = each("FPDFPageObj_GetClipPath", objects)
        rows = zip(objects, kinds, clips, each("FPDFClipPath_CountPaths", clips), strict=True)
        boxes = iter(_moved(bounds[np.not_equal(kinds, _TEXT)], matrix).tolist())
        for at in np.flatnonzero(bounds[:, 0] == bounds[:, 2]).tolist():
            _give_width(objects[at])
        for drawn, kind, own_clip, clip_count in rows:
            inner, box = clip, () if kind == _TEXT else next(boxes)
            if clip_count > 0 and kind != raw.FPDF_PAGEOBJ_PATH:
                inner = _clipped(clip, own_clip, clip_count, matrix)
            if kind == _TEXT:
                self.texts[drawn] = len(self.shapes)
                if inner is not _UNCLIPPED:
                    self.clips[drawn] = inner
            elif kind == raw.FPDF_PAGEOBJ_FORM:
                count = quick("FPDFFormObj_CountObjects")(drawn)
                held = each("FPDFFormObj_GetObject", repeat(drawn), range(count))
                self._add(held, _matrix_of(drawn).multiply(matrix), inner)
            elif kind == raw.FPDF_PAGEOBJ_PATH:
                self.paths += 1
                self._add_path(drawn, Box(*box), matrix)
            else:
                self.shapes.append(Shape(picture := Box(*box).cut_to(inner), None))
                # dvips draws a rule as a picture of one pixel. A strip of a photograph has more.
                is_thin = min(picture.right - picture.left, picture.top - picture.bottom) < 1.5
                if is_thin and _numbers("FPDFImageObj_GetImagePixelSize", 2, drawn) == [1, 1]:
                    self._add_path(drawn, picture, matrix)

    def _add_path(self, path: int, box: Box, matrix: PdfMatrix) -> None:
        thickness, length = sorted((box.right - box.left, box.top - box.bottom))
        if 2 < thickness <= length < min(thickness + 1, 7):
            self.dots.append(box)
        elif thickness < 1.5 < length < 9:
            self.dashes.append(box)
        if length <= _THICKEST_RULE or self._segments > _MAX_SEGMENTS:
            return
        if thickness <= _THICKEST_RULE:
            self.rules.append(box)
            return
        is_filled, is_stroked = _numbers("FPDFPath_GetDrawMode", 2, path)
        if is_filled:
            self.shapes.append(Shape(box, _numbers("FPDFPageObj_GetFillColor", 4, path)))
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


def _clipped(box: Box, clip: int, paths: int, matrix: PdfMatrix) -> Box:
    for path in range(paths):
        if 0 < (count := quick("FPDFClipPath_CountPathSegments")(clip, path)) <= 5:  # a rectangle
            segments = each("FPDFClipPath_GetPathSegment", repeat(clip), repeat(path), range(count))
            x, y = fill("FPDFPathSegment_GetPoint", 2, segments).T.tolist()
            box = box.cut_to(Box(*matrix.on_rect(min(x), min(y), max(x), max(y))))
    return box


def turned(rules: list[Box], direction: complex) -> tuple[Array, Array]:
    """Those across text of that direction, and those down it: each one's place, start and end."""
    ends = np.fromiter(chain(*rules), float).reshape(-1, 4).view(complex) / direction
    (left, right), (bottom, top) = np.sort(ends.real).T, np.sort(ends.imag).T
    across, down = [(bottom + top) / 2, left, right], [(left + right) / 2, bottom, top]
    is_across = right - left > top - bottom
    return np.array(across).T[is_across], np.array(down).T[~is_across]
