"""What anydoc would lose or wrongly show of a PPTX's slide, put in a form that it reads."""

from collections.abc import Callable
from itertools import islice

from lxml import etree

from plainpage.formats.office import marks
from plainpage.formats.office.deck import MAX_ORDERED, Box, in_reading_order
from plainpage.formats.office.findings import Findings
from plainpage.formats.office.looks import shown, styled
from plainpage.formats.office.package import Element, beside, name_of, paragraphs_of
from plainpage.formats.office.problems import damaged

Layouts = Callable[[], list[Element]]
"""Gives a slide's layout and master, from which its placeholders may take their places."""
_DRAWING = "{http://schemas.openxmlformats.org/drawingml/2006/main}"
_UNPLACED = ("title", "ctrTitle", "dt", "ftr", "sldNum")


def mark_runs(root: Element) -> None:
    """In DrawingML, which the shapes of sheets use too."""
    for style in root.iterfind(".//{*}r/{*}rPr"):
        height, text = style.get("baseline", ""), style.getparent().find("{*}t")
        fonts = {name_of(one): one.get("typeface", "") for one in style}
        look = {"font": fonts.get("latin", ""), "private_font": fonts.get("sym", "")}
        look["struck"] = style.get("strike", "").removeprefix("noStrike")
        if height.strip("-0.%"):
            look["shift"] = marks.LOWERED if height.startswith("-") else marks.RAISED
        if text is not None:
            text.text = styled(text.text or "", look)


def mark_slide(slide: Element, layouts: Layouts, comments: str, findings: Findings) -> None:
    shapes = slide.find("{*}cSld/{*}spTree")
    if shapes is None:
        raise damaged("one of its slides has no shapes")
    mark_runs(slide)
    for about in [one for one in shapes.iter("{*}cNvPr") if one.get("hidden") in ("1", "true")]:
        for hidden in islice(about.iterancestors(), 1, 2):
            shown("".join(paragraphs_of(hidden)), {"hidden": "on"}, findings)
            hidden.clear()
    placed = []
    for shape in shapes.iter("{*}sp", "{*}pic", "{*}graphicFrame"):
        if (kind := _role(shape).get("type")) in _UNPLACED:
            findings.running[1].extend(paragraphs_of(shape) if kind == "ftr" else [])
        elif name_of(shape) != "sp" or next(shape.iter("{*}t"), None) is not None:
            placed += [shape] if name_of(shape) != "pic" or shape.xpath("*/*/@descr") else []
    if 1 < len(placed) <= MAX_ORDERED:
        # Of a shape in two forms for different programs, anydoc picks one.
        wholes = ((one, [one, *one.iterancestors("{*}AlternateContent")][-1]) for one in placed)
        shapes.extend(in_reading_order([(_place(one, layouts), whole) for one, whole in wholes]))
    body = etree.SubElement(etree.SubElement(shapes, beside(slide, "sp")), beside(slide, "txBody"))
    for text in (comments, marks.SLIDE_END):
        paragraph = etree.SubElement(body, f"{_DRAWING}p")
        etree.SubElement(etree.SubElement(paragraph, f"{_DRAWING}pPr"), f"{_DRAWING}buNone")
        etree.SubElement(etree.SubElement(paragraph, f"{_DRAWING}r"), f"{_DRAWING}t").text = text


def _role(shape: Element) -> dict[str, str]:
    return next(({"type": "body", **one.attrib} for one in shape.iter("{*}ph")), {})


def _place(own: Element, layouts: Layouts) -> Box | None:
    if (box := _box(own)) or not (role := _role(own)):
        return box
    for layout, key in zip(layouts(), ("idx", "type"), strict=False):
        for shape in islice(layout.iter("{*}sp"), MAX_ORDERED):
            if _role(shape).get(key) == role.get(key) and (box := _box(shape)):
                return box
    return None


def _box(shape: Element) -> Box | None:
    """On the slide. A group has its own coordinates, which it moves and scales."""
    box = _frame(shape)
    for frame in map(_frame, shape.iterancestors("{*}grpSp")):
        for axis in (0, 1) if len(box) == 4 and len(frame) == 8 else ():
            start, size, inner_start, inner_size = frame[axis::2]
            scale = size / inner_size if inner_size else 1
            box[axis::2] = start + (box[axis] - inner_start) * scale, box[axis + 2] * scale
    return box if len(box) == 4 else None


def _frame(shape: Element) -> list[float]:
    parts = [part for part in islice(shape, 3) if name_of(part) in ("spPr", "grpSpPr", "xfrm")]
    pairs = [one for part in parts for frame in part.iter("{*}xfrm") for one in frame]
    return [float(value) for one in pairs for _, value in sorted(one.items())]
