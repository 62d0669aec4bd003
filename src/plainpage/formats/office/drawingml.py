"""The runs, names and colours of DrawingML, in which slides and the shapes of sheets are written."""

from collections.abc import Callable

from plainpage.formats.office.context import Context
from plainpage.formats.office.elements import Element, name_of
from plainpage.formats.office.looks import LOWERED, RAISED, UNKNOWN, WHITE
from plainpage.formats.office.package import Package, Relation

Colours = dict[str, str]
"""RRGGBB, by a theme's name for it."""


def mark_runs(
    root: Element, context: Context, is_unseen: Callable[[Element], bool] | None = None
) -> None:
    """`is_unseen` is asked about a run's style, if that gives a colour."""
    for style in root.iter("{*}rPr"):
        height, struck = style.get("baseline", ""), style.get("strike", "").removeprefix("noStrike")
        for text in style.itersiblings("{*}t") if height or struck or len(style) else ():
            parts = {name_of(one): one.get("typeface", "") for one in style}
            look = {"font": parts.get("latin", ""), "private_font": parts.get("sym", "")}
            if height.strip("-0.%"):
                look["shift"] = LOWERED if height.startswith("-") else RAISED
            is_blank = is_unseen and "solidFill" in parts and is_unseen(style)
            look |= {"struck": struck, "color": WHITE if is_blank else ""}
            text.text = context.shown(text.text or "", look)


def paragraphs_of(element: Element) -> list[str]:
    """The plain text of a comment or a shape."""
    return ["".join(p.itertext("{*}t", with_tail=False)) for p in element.iter("{*}p")]


def name_in(part: Element | None) -> str:
    """Of a chart, an axis or a series. It is typed, or comes from a cell."""
    if part is None:
        return ""
    return " ".join(paragraphs_of(part)).strip() or str(part.findtext(".//{*}v", ""))


def theme_colours(package: Package, relations: dict[str, Relation]) -> Colours:
    schemes = (theme.iterfind("*/{*}clrScheme/*") for theme in package.trees(relations, "theme"))
    return {name_of(one): colour_in(one, {}) for scheme in schemes for one in scheme}


def colour_in(holder: Element | None, colours: Colours) -> str:
    """UNKNOWN if it is shaded, transparent or changed in any other way."""
    if holder is None or len(holder) != 1 or len(colour := holder[0]):
        return UNKNOWN
    name = colour.get("lastClr") or colour.get("val", UNKNOWN)
    return str(WHITE if name == "white" else colours.get(name, name))
