"""A table that only sets equations beside their numbers becomes those equations."""

import re

from turbohtml import Element

from plainpage.formats.html.tree import FORMULA, MATH, child_elements, names, replace, text_element

TAGS = (MATH, FORMULA)
_FORMULAS = ", ".join(TAGS)
_TABLE_NAME = re.compile(r"equation|eqn|numblk|disp-formula")
_NUMBER = re.compile(r"[(\[](?:Eq\.? ?)?[A-Z]?[.-]?\d[\w.′'-]{0,10}[)\]]")
_PUNCTUATION = ("", ",", ".", ";")


def normalise(tags: dict[str, list[Element]]) -> None:
    tables = dict.fromkeys([formula.closest("table") for tag in TAGS for formula in tags[tag]])
    for table in tables:
        if table is None or table.select_one("table, caption, thead"):
            continue
        rows = [row for row in table.select("tr") if row.text.strip()]
        if _TABLE_NAME.search(names(table)):
            replace(table, *[_equation(row) or _as_text(row) for row in rows])
        # Several formulas in a row, or none with a number, may well be data.
        elif any(map(_is_numbered, rows)) and all(len(r.select(_FORMULAS)) == 1 for r in rows):
            equations = [equation for row in rows if (equation := _equation(row))]
            if len(equations) == len(rows):
                replace(table, *equations)


def _is_numbered(row: Element) -> bool:
    return any(_NUMBER.fullmatch(cell.text.strip()) for cell in child_elements(row))


def _equation(row: Element) -> Element | None:
    """None if the row holds anything but parts of a formula and its number."""
    parts, numbers = [], []
    for cell in child_elements(row):
        text, formulas = cell.text.strip(), cell.select(_FORMULAS)
        tex = "".join([formula.text for formula in formulas])
        if formulas and text.startswith(tex) and text[len(tex) :].strip() in _PUNCTUATION:
            parts.append(text.removeprefix("\\displaystyle").strip())
        elif _NUMBER.fullmatch(text):
            numbers.append(f"\\qquad {text}")
        elif text:
            return None
    return text_element(FORMULA, " ".join(parts + numbers)) if parts else None


def _as_text(row: Element) -> Element:
    cells = child_elements(row)
    for cell in cells:
        cell.tag = "div"
    return Element("div", None, cells)
