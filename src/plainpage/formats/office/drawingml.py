"""The runs and colours of DrawingML, in which slides and the shapes of sheets are written."""

from collections.abc import Callable

from plainpage.formats.office import marks
from plainpage.formats.office.findings import Findings
from plainpage.formats.office.looks import UNKNOWN, WHITE, shown
from plainpage.formats.office.package import Element, Package, Relation, name_of

Colours = dict[str, str]
"""RRGGBB, by a theme's name for it."""


def mark_runs(
    root: Element, findings: Findings, is_unseen: Callable[[Element], bool] | None = None
) -> None:
    """`is_unseen` is asked about a run's style, if that gives a colour."""
    for style in root.iter("{*}rPr"):
        height, struck = style.get("baseline", ""), style.get("strike", "").removeprefix("noStrike")
        if (height or struck or len(style)) and (
            text := style.getparent().find("{*}t")
        ) is not None:
            parts = {name_of(one): one.get("typeface", "") for one in style}
            look = {"font": parts.get("latin", ""), "private_font": parts.get("sym", "")}
            if height.strip("-0.%"):
                look["shift"] = marks.LOWERED if height.startswith("-") else marks.RAISED
            is_blank = is_unseen and "solidFill" in parts and is_unseen(style)
            look |= {"struck": struck, "color": WHITE if is_blank else ""}
            text.text = shown(text.text or "", look, findings)


def theme_colours(package: Package, relations: dict[str, Relation]) -> Colours:
    schemes = (theme.iterfind("*/{*}clrScheme/*") for theme in package.trees(relations, "theme"))
    return {name_of(one): colour_in(one, {}) for scheme in schemes for one in scheme}


def colour_in(holder: Element | None, colours: Colours) -> str:
    """UNKNOWN if it is shaded, transparent or changed in any other way."""
    if holder is None or len(holder) != 1 or len(colour := holder[0]):
        return UNKNOWN
    name = colour.get("lastClr") or colour.get("val", UNKNOWN)
    return str(WHITE if name == "white" else colours.get(name, name))
