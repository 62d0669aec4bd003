"""PPTX. What anydoc would lose or wrongly show of a slide is first put in a form that it reads."""

from collections.abc import Iterable
from copy import copy
from functools import cache, partial
from itertools import islice
from math import inf

from lxml import etree

from plainpage.formats.office import deck, ooxml
from plainpage.formats.office.blocks import translated
from plainpage.formats.office.context import Context
from plainpage.formats.office.looks import UNKNOWN, WHITE, blends_in
from plainpage.formats.office.package import Element, Package, attribute, name_of, text_of
from plainpage.formats.office.problems import damaged
from plainpage.model.lazy import lazy
from plainpage.model.tree import Block

_Role = tuple[str, str]
"""A placeholder's kind, and its index in a layout. That is empty in a master."""

# Any other placeholder inherits from the master's body.
_KINDS = {"title": "title", "ctrTitle": "title", "dt": "dt", "sldNum": "sldNum", "ftr": "ftr"}
_SHAPES = ("{*}sp", "{*}pic", "{*}graphicFrame")
_FILLS = ("noFill", "solidFill", "gradFill", "blipFill", "pattFill", "grpFill", "Ref")
_MAX_SHAPES, _LEVELS = 300, 9
# The styles of tables that fill no cell and colour no text.
_CLEAR_STYLES = "{2D5ABB26-0587-4C30-8999-92F81FD0307C} {5940675A-B579-460E-94D1-54222C63F5DA}"
_END = etree.fromstring(
    '<sp xmlns="http://schemas.openxmlformats.org/presentationml/2006/main" '
    'xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main">'
    "<txBody><a:p><a:pPr><a:buNone/></a:pPr><a:r><a:t/></a:r></a:p></txBody></sp>"
)
_HIDDEN = etree.XPath(".//*/@hidden[.='1' or .='true']/parent::*[local-name()='cNvPr']/../..")
_TURNED = etree.XPath("(.|ancestor::*[local-name()='grpSp'])/*/*[@rot!=0 or @flipH=1 or @flipV=1]")
_WIDE_LINE = etree.XPath(f"*/*[local-name()='ln'][@w>{deck.WIDEST_LINE * deck.EMU_PER_POINT}]")
# A shadow or a relief. That of a shape with no fill, or of its group, belongs to its letters.
_EFFECT = etree.XPath(
    "(.|ancestor::*[local-name()='grpSp']|*[local-name()='txBody'])/*/*"
    "[starts-with(local-name(), 'effect') or local-name()='sp3d'][@idx!=0 or not(@idx) and *]"
)
_SPREAD = etree.XPath(
    f".//*[@vert!='horz' or local-name()='spcPct' and not(@val<={deck.WIDEST_SPACING}000)]"
)
_SIZES = etree.XPath(".//@sz[.>0] | .//*[local-name()='spcPts']/@val")  # in hundredths of a point
_MARGINS = etree.XPath(".//@tIns[.>0] | .//@bIns[.>0]")
_ALIASES = etree.XPath("(.|*[local-name()='clrMapOvr'])/*[@bg1]")  # of the theme's colours
_BACKGROUND = etree.XPath("*/*[local-name()='bg']/*[@idx] | */*[local-name()='bg']/*[not(@idx)]/*")
# An outline, a shadow or a highlight shows letters of any colour, and a link has its theme's.
_STANDS_OUT = etree.XPath(
    "*[local-name()='highlight' or local-name()='hlinkClick'"
    " or (local-name()='ln' or local-name()='effectLst') and */*]"
)


def read(data: bytes, context: Context) -> list[Block]:
    main = ooxml.main_part(package := Package(data), context)
    layouts = cache(partial(_Layout, main))
    slides = package.shared(main.name).findall("{*}sldIdLst/{*}sldId")
    if any(attribute(slide, "id") not in main.targets for slide in slides):
        raise damaged("one of its slides is missing")
    for part, root in ooxml.text_parts(main, context):
        if name_of(root) == "notes":
            ooxml.mark_runs(root, context)
        elif name_of(root) == "sld":
            # Older comments hold plain text, and newer ones paragraphs.
            said = part.shared("comments", ".//{*}cm")
            texts = [it.findtext("{*}text") or " ".join(ooxml.paragraphs_of(it)) for it in said]
            _Slide(part, root, layouts(*part.related("slideLayout")[:1])).mark(texts, context)
    return translated(package.repacked(), "pptx", context) if slides else []


class _Layout:
    """What slides inherit from a layout, its master and the presentation."""

    def __init__(self, main: ooxml.Part, name: str = "") -> None:
        package = main.package
        layout = ooxml.Part(package, name)
        master = ooxml.Part(package, "".join(layout.related("slideMaster")[:1]))
        self.pages = [package.shared(name), package.shared(master.name)]
        self.theme = {} if layout.related("themeOverride") else ooxml.theme_colours(master)
        # A page may ask for the theme's first background, which mostly is just the page's colour.
        themed = master.shared("theme", "*/*/{*}bgFillStyleLst/*")[:1]
        self.shades_background = any(ooxml.colour_in(fill, {}) != "phClr" for fill in themed)
        self.aliases = [one for page in self.pages for one in _ALIASES(page)]
        self.backgrounds = [one for page in self.pages for one in _BACKGROUND(page)]
        self._placeholders: dict[_Role, Element] = {}
        for page, is_master in zip(self.pages, (False, True), strict=True):
            for shape, (kind, index) in _roles(page).items():
                self._placeholders.setdefault((kind, "" if is_master else index), shape)
        defaults = self.pages[1].findall("{*}txStyles/*")
        defaults += package.shared(main.name).iterchildren("{*}defaultTextStyle")
        self._defaults = {name_of(styles): [styles] for styles in defaults}
        self._stated, self.size = cache(_text_styles), cache(_size)

    def placeholders(self, role: _Role | None) -> list[Element]:
        """Those from which a shape in this role inherits: the layout's, and then the master's."""
        keys = (role, (role[0], "")) if role else ()
        return [self._placeholders[key] for key in keys if key in self._placeholders]

    def is_ambiguous(self, role: _Role | None) -> bool:
        """Whether the layout lacks this placeholder, but has one that a program may take for it."""
        if role is None or role in self._placeholders:
            return False
        return any(kind == role[0] and index for kind, index in self._placeholders)

    def sources(self, role: _Role | None) -> list[Element]:
        """All from which its text inherits."""
        name = f"{role[0]}Style" if role else "defaultTextStyle"
        return self.placeholders(role) + self._defaults.get(name, [])

    def text_styles(self, role: _Role | None, level: int) -> list[Element]:
        return [style for holder in self.sources(role) for style in self._stated(holder, level)]


class _Slide:
    def __init__(self, part: ooxml.Part, root: Element, layout: _Layout) -> None:
        self._root, self._layout, self._roles = root, layout, _roles(root)
        theme = {} if part.related("themeOverride") else layout.theme
        self._colours = dict(theme)
        # Programs disagree on whose aliases hold for what a page inherits, so all must agree.
        for aliases in _ALIASES(root) + layout.aliases:
            for name, target in aliases.items():
                colour = theme.get(target, UNKNOWN)
                if self._colours.setdefault(name, colour) != colour:
                    self._colours[name] = UNKNOWN
        self._ground = self._background()

    def mark(self, comments: list[str], context: Context) -> None:
        if (shapes := next(self._root.iter("{*}spTree"), None)) is None:
            raise damaged("one of its slides has no shapes")
        for hidden in _HIDDEN(shapes):
            context.leave_out("".join(ooxml.paragraphs_of(hidden)))
            hidden.clear()
        for body in shapes.iter("{*}txBody") if self._ground != UNKNOWN else ():
            self._blank_unseen(body.getparent(), context)
        ooxml.mark_runs(shapes, context)
        placed = []
        for shape in shapes.iter(*_SHAPES):
            kind, _ = self._roles.get(shape, ("body", ""))
            if kind == "ftr":
                context.running[1].extend(ooxml.paragraphs_of(shape))
            elif kind == "body" and _has_content(shape):
                placed.append(shape)
        if 1 < len(placed) <= deck.MAX_ORDERED:
            ordered = deck.in_reading_order([(self._box(one), one) for one in placed])
            for one in ordered if ordered != placed else ():
                # Of a shape in two forms for different programs, anydoc picks one.
                shapes.append([one, *one.iterancestors("{*}AlternateContent")][-1])
        etree.strip_elements(shapes, "{*}xfrm")
        shapes.append(end := copy(_END))
        cited = "".join(map(context.comment, comments))
        next(end.iter("{*}t")).text = deck.slide_end(cited, context)

    def _lineage(self, shape: Element) -> list[Element]:
        return [shape, *self._layout.placeholders(self._roles.get(shape))]

    def _box(self, shape: Element) -> deck.Box | None:
        """A placeholder may inherit its place. A group moves and scales its own coordinates."""
        box = next((frame for frame in map(_frame, self._lineage(shape)) if len(frame) == 4), [])
        for frame in map(_frame, shape.iterancestors("{*}grpSp") if box else ()):
            for axis in (0, 1) if len(frame) == 8 else ():
                start, size, inner_start, inner_size = frame[axis::2]
                scale = size / inner_size if inner_size else 1
                box[axis::2] = start + (box[axis] - inner_start) * scale, box[axis + 2] * scale
        return box or None

    def _area(self, shape: Element) -> deck.Box | None:
        """Where it paints, if that is its box."""
        leaves_box = any(_TURNED(one) or _WIDE_LINE(one) for one in self._lineage(shape))
        return None if leaves_box else self._box(shape)

    def _background(self) -> str:
        if not (fills := _BACKGROUND(self._root) + self._layout.backgrounds):
            # Some programs then paint it white, and others in the theme's colour.
            return WHITE if blends_in(self._colours.get("bg1", WHITE), WHITE) else UNKNOWN
        is_shaded = name_of(fills[0]) == "bgRef" and self._layout.shades_background
        return UNKNOWN if is_shaded else self._colour(fills, UNKNOWN)

    def _colour(self, fills: list[Element], default: str) -> str:
        return ooxml.colour_in(fills[0], self._colours) if fills else default

    def _blank_unseen(self, holder: Element, context: Context) -> None:
        """The text of a shape or a cell that has the slide's colour, its own or by inheritance."""
        inherited: dict[int, list[Element]] = {}
        alike = []
        for paragraph in holder.iter("{*}p"):
            level = int(paragraph[0].get("lvl", 0)) % _LEVELS if len(paragraph) else 0
            if level not in inherited:
                inherited[level] = self._inherited(holder, level)
            styles = [*paragraph.iter("{*}defRPr"), *inherited[level]]
            for text in paragraph.iter("{*}t"):
                own = [it for it in text.getparent() if len(it) and str(it.tag).endswith("}rPr")]
                if self._blends_in(*own, *styles):
                    alike.append(text)
        if alike and self._is_bare(holder):
            for text in alike:
                text.text = context.shown(text.text or "", {"color": WHITE})

    def _inherited(self, holder: Element, level: int) -> list[Element]:
        if name_of(holder) == "tc":  # which has its colour from the table's style
            return []
        above = self._layout.text_styles(self._roles.get(holder), level)
        return _text_styles(holder, level) + above

    def _blends_in(self, *styles: Element) -> bool:
        """Where no colour is stated, a program may choose one that shows."""
        colour = self._colour(_fills(styles), UNKNOWN)
        return blends_in(colour, self._ground) and not any(map(_STANDS_OUT, styles))

    def _is_bare(self, holder: Element) -> bool:
        """Whether only the slide lies behind the text of a shape or a cell."""
        if self._painted is None or self._layout.is_ambiguous(role := self._roles.get(holder)):
            return False
        if name_of(holder) != "tc":
            size = max(map(self._layout.size, [holder, *self._layout.sources(role)]))
            text = "\n".join(ooxml.paragraphs_of(holder)) + "\n" * len(holder.findall(".//{*}br"))
            return not deck.may_reach(text, size, self._area(holder), self._painted.values())
        table, frame = holder.getparent().getparent(), next(holder.iterancestors(*_SHAPES), holder)
        # A table's style may paint behind any cell that has no colour of its own.
        is_styled = text_of(table.find("{*}tblPr")).strip() not in _CLEAR_STYLES
        if is_styled and not self._colour(_fills(holder.findall("{*}tcPr")), ""):
            return False
        is_painted = self._is_painted(holder) or self._is_painted(table)
        return not is_painted and list(self._painted) == [frame]

    def _is_painted(self, shape: Element) -> bool:
        """In another colour than the slide's. It may also be a table or a cell."""
        if name_of(shape) in ("pic", "graphicFrame"):
            return True
        styles = []
        for one in self._lineage(shape):
            if _WIDE_LINE(one) or _EFFECT(one):
                return True
            styles += one.iterchildren("{*}spPr", "{*}tblPr", "{*}tcPr")
            styles += [it for it in one.iterfind("{*}style/{*}fillRef") if it.get("idx") != "0"]
        colour = self._colour(_fills(styles), "")
        return bool(colour) and not blends_in(colour, self._ground)

    @lazy
    def _painted(self) -> dict[Element, deck.Box | None] | None:
        """The shapes that may be a text's ground, with their areas, if that can be known."""
        pages = self._root, *self._layout.pages
        found = (shape for page in pages for shape in page.iter(*_SHAPES, "{*}cxnSp"))
        shapes = list(islice(found, _MAX_SHAPES))
        is_animated = any(page.find(".//{*}cBhvr") is not None for page in pages)
        if len(shapes) == _MAX_SHAPES or is_animated:
            return None
        # The placeholders of a layout or a master are not drawn.
        drawn = [it for it in shapes if it in self._roles or not _roles(it)]
        return {it: self._area(it) for it in drawn if self._is_painted(it)}


def _size(source: Element) -> float:
    """The largest font, spacing or margin that it states for text."""
    if _SPREAD(source):
        return inf
    points = max([deck.DEFAULT_FONT_SIZE, *(float(size) / 100 for size in _SIZES(source))])
    return max([points * deck.EMU_PER_POINT, *map(float, _MARGINS(source))])


def _roles(root: Element) -> dict[Element, _Role]:
    return {
        shape: (_KINDS.get(one.get("type"), "body"), one.get("idx", "0"))
        for one in root.iter("{*}ph")
        for shape in islice(one.iterancestors(*_SHAPES), 1)
    }


def _frame(shape: Element) -> list[float]:
    """Its place and size. A group's are followed by those in its own coordinates."""
    pairs = next(shape.iter("{*}xfrm"), ())
    return [float(number) for pair in pairs for _, number in sorted(pair.items())]


def _text_styles(holder: Element, level: int) -> list[Element]:
    """What a shape or a list of styles states about the text at this level, the strongest first."""
    levels = holder.iter("{*}defPPr", f"{{*}}lvl{level + 1}pPr")  # which stand in this order
    listed = [style for one in islice(levels, 2) for style in one.iterchildren("{*}defRPr")]
    return listed[::-1] + list(filter(len, holder.iter("{*}fontRef")))[:1]


def _fills(styles: Iterable[Element]) -> list[Element]:
    """Of the first style that has any. A reference to the theme holds a colour itself."""
    for style in styles:
        parts = [style] if style.tag.endswith("Ref") else style
        if fills := [part for part in parts if str(part.tag).endswith(_FILLS)]:
            return fills
    return []


def _has_content(shape: Element) -> bool:
    if shape.tag.endswith("}sp"):
        return bool(etree.tostring(shape, method="text", encoding=str).strip())
    return name_of(shape) != "pic" or bool(shape.xpath("*/*/@descr"))
