"""An icon that says yes or no becomes ✓ or ✗. One alone in a cell, or a checkbox, is its value."""

import re
from itertools import islice

from turbohtml import Element, Text
from turbohtml.build import E

from plainpage.formats.html.normalise.hidden import SPOKEN
from plainpage.formats.html.normalise.rules import Found, each, rule
from plainpage.formats.html.normalise.tasks import INPUT, is_ticked, state_of
from plainpage.formats.html.tables import holds_data
from plainpage.formats.html.tree import ARIA_TABLE, ancestors, child_elements, replace, text_nodes
from plainpage.model.lazy import pattern

_BOX = f"{INPUT}:not([aria-hidden=true]), [aria-checked=true], [aria-checked=false]"
# These draw a word such as "expand_more" as a picture.
_FONTS = "~material-icons ~material-symbols .google-symbols .mat-icon"
_FONT = '[class*="material-icons"], [class*="material-symbols"], .google-symbols, .mat-icon'
_ICON = f'svg, i, span:empty, div:empty, [icon], ion-icon, img, [role="img"], {_FONT}'
_CELL = "td, [role=cell], [role=gridcell]"
_FORM = "form table, table:not(:has(th))"
_UNSEEN = "[hidden], .hidden, .d-none, [style*=none], [style*=visibility][style*=hidden]"
_NO_WORDS = ", ".join(["svg", _FONT, *[f".{name}" for name in SPOKEN]])
_SETS = "fa bi icon lucide feather mdi glyphicon octicon icon-tabler ti"
_NO = ("x", "xmark", "times", "close", "cross", "cancel", "ban", "no")
_CROSSES = " ".join(
    f".{kit}-{no} .{kit}-{no}-circle .{kit}-circle-{no}" for kit in _SETS.split() for no in _NO
)
# The first that fits counts: a name, the outline of a nameless icon, and last its colour.
_MEANINGS = (
    (rf" (?:{'|'.join(_NO)}|not|false|unchecked|unavailable|unsupported|excluded|clear) ", "✗"),
    (" (?:check(?:mark|ed)?|tick|yes|done|ok|true|included|available|supported) ", "✓"),
    (" (?:minus|dash|remove) ", "–"),
    (" (?:arrow|caret|chevron|trend|trending|star|flag|info|trash|heart) ", ""),
    ("^m(?:6 18 ?l?18 6|18 6 ?l?6 18|6.28 5.22|4.293 4.293)", "✗"),
    ("^m(?:5 13l4 4|4.5 12.75|20 6 ?l?9 17|16.70[47] [45]|9 12l2 2)", "✓"),
    (" (?:red|danger) ", "✗"),
    (" (?:green|emerald|success) ", "✓"),
)
_NAME_PART = pattern(r"[A-Z]?[a-z]+")
# Classes for size and layout, such as "space-x-2" and "no-wrap", name no icon.
_UTILITY = pattern(r"\S*(?:\dx|x-\d|x-auto|\bno-\w)\S*")
_NAMING = pattern(r"class|name|(?:xlink:)?href|(?:data-)?(?:icon|lucide|testid)")
_MAX_NAME_CHARS = 40


@rule("input [aria-checked]", early=True)
def _state_cells(elements: list[Element], _: Found) -> None:
    """A checkbox or a radio button that is all that a cell holds is the cell's value."""
    tables: dict[Element | None, dict[Element, Element]] = {}
    for box in elements:
        if box.matches(_BOX) and (cell := box.closest(_CELL)):
            tables.setdefault(cell.closest(f"table, {ARIA_TABLE}"), {})[box] = cell
    for table, boxes in tables.items():
        # A form that nobody has filled in has no values.
        is_blank = table and table.matches(_FORM) and not any(map(is_ticked, boxes))
        if table and not is_blank and (table.tag != "table" or holds_data(table)):
            wordless = set(filter(_is_wordless, set(boxes.values())))
            for box, cell in boxes.items():
                # A style sheet may hide the box, and draw its label in its place.
                if cell in wordless and box.matches(f":not({_UNSEEN}), label *, :has(+ label)"):
                    _write(state_of(box), box, cell)


def _write(value: str, sign: Element, cell: Element) -> None:
    """In the sign's place, so that whatever hides its wrapper hides the value too."""
    if sign == cell:
        cell.text = value
    else:
        replace(sign, Text(value))


def _is_wordless(cell: Element) -> bool:
    return all(node.closest(_NO_WORDS) for node in text_nodes(cell) if node.data.strip())


@rule(f"table {ARIA_TABLE}", early=True)
def _name_cells(tables: list[Element], found: Found) -> None:
    outer = [table for table in tables if not table.matches(f"table *, {ARIA_TABLE} *")]
    icons = [icon for table in outer for icon in table.select(f"{_ICON}, td[class]:empty")]
    icons = [e for e in icons if not e.matches(_UNSEEN)]
    labels = found.classes.named(SPOKEN) if icons else []
    spoken = {label.closest(_CELL): label for label in labels}
    for cell, icon in {icon.closest(_CELL): icon for icon in reversed(icons)}.items():
        label = spoken.get(cell, icon)
        is_alone = cell and not icon.closest("a, button") and _words(cell) == _words(label)
        if cell and is_alone and (name := _name(icon, label)):
            _write(name, icon, cell)


@rule(f"{_CROSSES} .cross {_FONTS}", early=True)
def _mark_features(crosses: list[Element], _: Found) -> None:
    """Among ticks alone, a tick is a bullet. Beside crosses, each says what is included."""
    items = [_item_of(icon) for icon in crosses if not icon.closest("a, button, nav")]
    for features in dict.fromkeys([item.parent for item in items if item and item.parent]):
        pairs = [(item, item.select_one(_ICON)) for item in child_elements(features)]
        marks = {icon: _meaning(icon) for item, icon in pairs if icon and _item_of(icon) == item}
        if "✗" in marks.values() and ("✓" in marks.values() or features.matches("ul, ol, tr")):
            for icon in filter(marks.get, marks):
                replace(icon, E.span(f" {marks[icon]} "))


@each("svg[aria-label] [role=img]", early=True)
def _name_in_sentence(icon: Element) -> None:
    sides, name = (icon.previous_sibling, icon.next_sibling), icon.attr("aria-label")
    is_drawn = icon.tag == "svg" or not (icon.tag == "img" or icon.text.strip())
    if name and is_drawn and all(type(side) is Text and side.data.strip() for side in sides):
        icon.tag, icon.text = "span", name


@each(_FONTS, early=True)
def _remove_ligature(icon: Element) -> None:
    if re.fullmatch(r"\s*[a-z0-9_]+\s*", icon.text):
        icon.extract()


def _item_of(icon: Element) -> Element | None:
    """The nearest element around the icon that has words."""
    return next((e for e in ancestors(icon, 3) if _words(e) != _words(icon)), None)


def _words(element: Element) -> list[str]:
    """Its first pieces of text, which are enough to tell whether it has more than its icon."""
    return [text for text in map(str.strip, islice(element.strings, 24)) if text]


def _name(icon: Element, label: Element) -> str:
    # Most of these are pictures, or words in italics, and stay.
    if icon.tag == "img" or (icon.tag == "i" and _words(icon) and not icon.matches(_FONT)):
        return _meaning(icon) if icon.tag == "img" else ""
    said = icon.attr("aria-label") or icon.attr("title") or label.text.strip()
    if label.matches(_FONT):
        return icon.attr("aria-label") or _meaning(icon) or said
    return said if 0 < len(said) < _MAX_NAME_CHARS else _meaning(icon)


def _meaning(icon: Element) -> str:
    if icon.tag == "img":
        file = (icon.attr("src") or "").rpartition("/")[2].partition(".")[0]
        words = [word.lower() for word in _NAME_PART.findall(icon.attr("alt") or file)]
        words = [word for word in words if word not in ("icon", "mark", "green", "red")]
        called = f" {words[0]} " if len(words) == 1 and not re.search(r"\d{3}", file) else ""
        return next((mark for sign, mark in _MEANINGS[:2] if re.search(sign, called)), "")
    parts = (icon, *icon.select("use")[:1])
    values = [e.attr(name) or "" for e in parts for name in e.attrs if _NAMING.fullmatch(name)]
    stated = " ".join([value.rpartition(".svg")[2] for value in values])
    words = _NAME_PART.findall(f"{_UTILITY.sub('', stated)} {icon.text[:_MAX_NAME_CHARS]}")
    path = icon.select_one("path")
    called = f"{((path and path.attr('d')) or '')[:14]} {' '.join(words)} ".lower()
    return next((mark for sign, mark in _MEANINGS if re.search(sign, called)), "")
