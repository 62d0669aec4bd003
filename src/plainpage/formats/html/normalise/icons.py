"""An icon that says yes or no becomes ✓ or ✗, and one that is all that a cell holds, its name."""

import re
from itertools import islice

from turbohtml import Element, Text

from plainpage.formats.html.normalise.hidden import SPOKEN
from plainpage.formats.html.normalise.rules import Found, each, rule
from plainpage.formats.html.patterns import pattern
from plainpage.formats.html.tree import ancestors, child_elements, replace, text_element

# These draw a word such as "expand_more" as a picture.
_FONTS = "~material-icons ~material-symbols .google-symbols .mat-icon"
_FONT = '[class*="material-icons"], [class*="material-symbols"], .google-symbols, .mat-icon'
_ICON = f'svg, i, span:empty, div:empty, [icon], ion-icon, img, [role="img"], {_FONT}'
_CELL = "td, [role=cell]"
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
_WORDS = pattern(r"[A-Z]?[a-z]+")
# Classes for size and layout, such as "space-x-2" and "no-wrap", name no icon.
_UTILITY = pattern(r"\S*(?:\dx|x-\d|x-auto|\bno-\w)\S*")
_NAMING = pattern(r"class|name|(?:xlink:)?href|(?:data-)?(?:icon|lucide|testid)")
_MAX_NAME_CHARS = 40


@rule("table [role=table]", early=True)
def _name_cells(tables: list[Element], found: Found) -> None:
    outer = [table for table in tables if not (table.parent and table.parent.closest("table"))]
    icons = [icon for table in outer for icon in table.select(f"{_ICON}, td[class]:empty")]
    icons = [e for e in icons if not e.matches('[hidden], .hidden, .d-none, [style*="none"]')]
    labels = found.classes.named(SPOKEN) if icons else []
    spoken = {label.closest(_CELL): label for label in labels}
    for cell, icon in {icon.closest(_CELL): icon for icon in reversed(icons)}.items():
        if cell is None or icon.closest("a, button"):
            continue
        label = spoken.get(cell, icon)
        if _words(cell) == _words(label) and (name := _name(icon, label)):
            # Whatever hides the icon's wrapper hides its name too.
            if icon == cell:
                cell.text = name
            else:
                replace(icon, Text(name))


@rule(f"{_CROSSES} .cross {_FONTS}", early=True)
def _mark_features(crosses: list[Element], _: Found) -> None:
    """Among ticks alone, a tick is a bullet. Beside crosses, each says what is included."""
    items = [_item_of(icon) for icon in crosses if not icon.closest("a, button, nav")]
    for features in dict.fromkeys([item.parent for item in items if item and item.parent]):
        pairs = [(item, item.select_one(_ICON)) for item in child_elements(features)]
        marks = {icon: _meaning(icon) for item, icon in pairs if icon and _item_of(icon) == item}
        if "✗" in marks.values() and ("✓" in marks.values() or features.matches("ul, ol, tr")):
            for icon, mark in marks.items():
                if mark:
                    replace(icon, text_element("span", f" {mark} "))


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
        words = [word.lower() for word in _WORDS.findall(icon.attr("alt") or file)]
        words = [word for word in words if word not in ("icon", "mark", "green", "red")]
        called = f" {words[0]} " if len(words) == 1 and not re.search(r"\d{3}", file) else ""
        return next((mark for sign, mark in _MEANINGS[:2] if re.search(sign, called)), "")
    parts = (icon, *icon.select("use")[:1])
    values = [e.attr(name) or "" for e in parts for name in e.attrs if _NAMING.fullmatch(name)]
    stated = " ".join([value.rpartition(".svg")[2] for value in values])
    words = _WORDS.findall(f"{_UTILITY.sub('', stated)} {icon.text[:_MAX_NAME_CHARS]}")
    path = icon.select_one("path")
    called = f"{((path and path.attr('d')) or '')[:14]} {' '.join(words)} ".lower()
    return next((mark for sign, mark in _MEANINGS if re.search(sign, called)), "")
