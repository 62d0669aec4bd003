"""What anydoc would lose or wrongly show of a PPTX's slide, put in a form that it reads."""

from copy import copy
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from lxml import etree

from plainpage.formats.office import drawingml
from plainpage.formats.office.context import Context
from plainpage.formats.office.deck import MAX_ORDERED, Box, in_reading_order, may_overlap, slide_end
from plainpage.formats.office.drawingml import Colours, colour_in, paragraphs_of
from plainpage.formats.office.elements import Element, name_of, text_of
from plainpage.formats.office.looks import HIDDEN, UNKNOWN, WHITE, blends_in
from plainpage.formats.office.package import Package, targets
from plainpage.formats.office.problems import damaged

_UNPLACED = ("title", "ctrTitle", "dt", "sldNum")
_SHAPES = ("{*}sp", "{*}pic", "{*}graphicFrame")
_MAX_SHAPES = 300
# The styles of tables that fill no cell.
_CLEAR_STYLES = "{2D5ABB26-0587-4C30-8999-92F81FD0307C} {5940675A-B579-460E-94D1-54222C63F5DA}"
_HIDDEN = etree.XPath(
    "descendant::*/@hidden[.='1' or .='true']/parent::*[local-name()='cNvPr']/../.."
)
_END = etree.fromstring(
    '<sp xmlns="http://schemas.openxmlformats.org/presentationml/2006/main" '
    'xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main">'
    "<txBody><a:p><a:pPr><a:buNone/></a:pPr><a:r><a:t/></a:r></a:p></txBody></sp>"
)
_IS_TURNED = etree.XPath(
    "(.|ancestor::*[local-name()='grpSp'])/*/*[@rot!=0 or @flipH=1 or @flipV=1]"
)
# An outline, a shadow or a highlight shows letters of any colour, and a link has its theme's.
_STANDS_OUT = etree.XPath(
    "*[local-name()='highlight' or local-name()='hlinkClick'"
    " or (local-name()='ln' or local-name()='effectLst') and */*]"
)


class _Page:
    """A slide, a layout or a master, with the places and roles of its shapes."""

    def __init__(self, root: Element) -> None:
        self.root = root
        self.roles: dict[Element, dict[str, str]] = {}
        self._frames: dict[Element, list[float]] = {}
        for one in root.iter("{*}ph", "{*}xfrm"):
            if (holder := one.getparent()).tag.endswith("Pr"):
                holder = holder.getparent()
            if one.tag.endswith("ph"):
                self.roles[holder.getparent()] = dict([("type", "body"), *one.items()])
            elif not holder.tag.endswith("spTree"):
                self._frames[holder] = [float(n) for pair in one for _, n in sorted(pair.items())]

    def box(self, shape: Element, layout: "Layout") -> Box | None:
        """A group moves and scales its own coordinates. A placeholder may inherit its place."""
        if len(box := self._frames.get(shape, [])[:]) != 4:
            role = self.roles.get(shape, {})
            pages = zip(layout.pages if role else (), ("idx", "type"), strict=False)
            alike = (
                page.box(one, Layout([], {}))
                for page, key in pages
                for one, other in islice(page.roles.items(), MAX_ORDERED)
                if other.get(key) == role.get(key)
            )
            return next(filter(None, alike), None)
        for frame in filter(None, map(self._frames.get, shape.iterancestors())):
            for axis in (0, 1) if len(frame) == 8 else ():
                start, size, inner_start, inner_size = frame[axis::2]
                scale = size / inner_size if inner_size else 1
                box[axis::2] = start + (box[axis] - inner_start) * scale, box[axis + 2] * scale
        return box


class Layout(NamedTuple):
    pages: list[_Page]
    """A slide's layout and master, from which it takes places, colours and its background."""
    theme: Colours


def layout_of(package: Package, name: str = "") -> Layout:
    above = package.relations(name) if name else {}
    master = next(map(package.relations, targets(above, "slideMaster")), {})
    roots = [package.tree(name)] if package.has(name) else []
    roots += package.trees(above, "slideMaster")
    return Layout(list(map(_Page, roots)), drawingml.theme_colours(package, master))


def mark_slide(slide: Element, layout: Layout, comments: str, context: Context) -> None:
    if (shapes := next(slide.iter("{*}spTree"), None)) is None:
        raise damaged("one of its slides has no shapes")
    for hidden in _HIDDEN(shapes):
        context.shown("".join(paragraphs_of(hidden)), HIDDEN)
        hidden.clear()
    page = _Page(slide)
    drawingml.mark_runs(slide, context, _Ground(page, layout).hides)
    placed = []
    for shape in shapes.iter(*_SHAPES):
        if (kind := page.roles.get(shape, {}).get("type")) == "ftr":
            context.running[1].extend(paragraphs_of(shape))
        elif kind not in _UNPLACED and _has_content(shape):
            placed.append(shape)
    if 1 < len(placed) <= MAX_ORDERED:
        ordered = in_reading_order([(page.box(one, layout), one) for one in placed])
        for one in ordered if ordered != placed else ():
            # Of a shape in two forms for different programs, anydoc picks one.
            shapes.append([one, *one.iterancestors("{*}AlternateContent")][-1])
    etree.strip_elements(shapes, "{*}xfrm")
    shapes.append(end := copy(_END))
    end[0][0][1][0].text = slide_end(comments, context)


def _has_content(shape: Element) -> bool:
    if shape.tag.endswith("}sp"):
        return bool(etree.tostring(shape, method="text", encoding=str).strip())
    return name_of(shape) != "pic" or bool(shape.xpath("*/*/@descr"))


class _Ground:
    """What lies behind the text of a slide."""

    def __init__(self, slide: _Page, layout: Layout) -> None:
        self._layout, self._pages = layout, [slide, *layout.pages]

    def hides(self, style: Element) -> bool:
        colour = colour_in(style.find("{*}solidFill"), self._colours)
        if not blends_in(colour, self._fill) or _STANDS_OUT(style):
            return False
        shape, cell = (next(style.iterancestors(*tags), None) for tags in (_SHAPES, ["{*}tc"]))
        if cell is not None:  # whose own fill decides, or else that of its table
            table = cell.getparent().getparent()
            name = text_of(next(table.iterchildren("{*}tblPr"), None)).strip()
            if self._is_filled(cell, name not in _CLEAR_STYLES or self._is_filled(table)):
                return False
        others = [box for one, box in self._painted.items() if cell is None or one is not shape]
        return shape is not None and not may_overlap(self._area(self._pages[0], shape), others)

    @cached_property
    def _colours(self) -> Colours:
        names = self._first("{*}clrMapOvr/{*}overrideClrMapping", "{*}clrMap")
        theme, aliases = self._layout.theme, () if names is None else names.items()
        return theme | {key: theme.get(to, UNKNOWN) for key, to in aliases}

    @cached_property
    def _fill(self) -> str:
        if (fill := self._first("{*}cSld/{*}bg/*")) is None:
            return self._colours.get("bg1", WHITE)
        is_plain = fill.get("idx") == "1001"  # a theme's first background
        return colour_in(fill if is_plain else fill.find("{*}solidFill"), self._colours)

    @cached_property
    def _painted(self) -> dict[Element, Box | None]:
        """A layout's placeholder passes its fill on to shapes that may stand anywhere."""
        found = ((page, shape) for page in self._pages for shape in page.root.iter(*_SHAPES))
        if len(shapes := list(islice(found, _MAX_SHAPES))) == _MAX_SHAPES:
            return {None: None}
        return {
            shape: None
            if shape in page.roles and page is not self._pages[0]
            else self._area(page, shape)
            for page, shape in shapes
            if name_of(shape) != "sp" or self._is_filled(shape)
        }

    def _first(self, *paths: str) -> Element | None:
        found = (one for path in paths for page in self._pages for one in page.root.iterfind(path))
        return next(found, None)

    def _area(self, page: _Page, shape: Element) -> Box | None:
        return None if _IS_TURNED(shape) else page.box(shape, self._layout)

    def _is_filled(self, shape: Element, by_style: bool = False) -> bool:
        """In another colour than the slide's. It may also be a table or a cell."""
        parts = shape.iterchildren("{*}spPr", "{*}tblPr", "{*}tcPr")
        for fill in (one for part in parts for one in part if one.tag.endswith("Fill")):
            is_same = blends_in(colour_in(fill, self._colours), self._fill)
            return not is_same and name_of(fill) != "noFill"
        styles = shape.iterfind("{*}style/{*}fillRef")
        return by_style or any(style.get("idx") != "0" for style in styles)
