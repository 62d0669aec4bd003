"""Components that styles and scripts give their meaning: tabs, accordions, buttons."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from turbohtml import Element, Text

from plainpage.formats.html.classes import ClassIndex
from plainpage.formats.html.tree import (
    HEADINGS,
    ancestors,
    child_elements,
    first_element,
    names,
    text_element,
)

TAGS = ("amp-img", "button")
_MAX_COMMAND_CHARS = 20
_TABLE_ROLES = {
    "table": "table",
    "rowgroup": "tbody",
    "row": "tr",
    "columnheader": "th",
    "rowheader": "th",
    "cell": "td",
}


def normalise(
    root: Element, classes: ClassIndex, tags: dict[str, list[Element]], controls: list[Element]
) -> None:
    by_role: dict[str, list[Element]] = defaultdict(list)
    for element in root.select("[role]"):
        by_role[element.attr("role") or ""].append(element)
    _label_tab_panels(by_role["tablist"], classes)
    for role, tag in _TABLE_ROLES.items() if by_role["table"] else ():
        for element in by_role[role]:
            element.tag = tag
    for image in tags["amp-img"]:
        image.tag = "img"
    for note in classes.named(("sidenote", "marginnote")):
        if note.tag == "span":
            note.insert(0, Text(" ("))
            note.append(Text(")"))
    for control in controls:
        _pair_with_answer(control)
    for button in tags["button"]:
        # A tab or an accordion's question has become something else by now.
        if button.tag == "button" and not _carries_content(button):
            button.extract()


def _label_tab_panels(tab_lists: list[Element], classes: ClassIndex) -> None:
    """On a flat page each panel must stand under its own label."""
    groups = []
    for tab_list in tab_lists:
        tabs = tab_list.select('[role="tab"]')
        for holder in ancestors(tab_list, 2):
            found = islice(_panels_after(tab_list, holder), len(tabs) + 1)
            if len(panels := list(found)) == len(tabs):
                groups.append((tabs, panels))
                break
    # Without scripts, tabs are radio buttons with labels, followed by a box of panels.
    for bar in classes.named(("tabs", "tabbed-labels")):
        labels = [child for child in child_elements(bar) if child.tag == "label"]
        box = first_element(bar.next_siblings)
        if labels and box and len(panels := child_elements(box)) == len(labels):
            groups.append((labels, panels))
    for tabs, panels in groups:
        for tab, panel in zip(tabs, panels, strict=False):
            label = Element("p", None, [text_element("b", " ".join(tab.strings))])
            if panel.tag == "pre":
                panel.insert_before(label)
            else:
                panel.insert(0, label)
            tab.extract()


def _panels_after(tab_list: Element, holder: Element) -> Iterator[Element]:
    """The panels among the siblings that follow a tab list, or among their children."""
    start = tab_list if tab_list.parent == holder else tab_list.parent
    for sibling in start.next_siblings if start else ():
        if type(sibling) is not Element:
            continue
        inside = [sibling] if sibling.attr("role") == "tabpanel" else child_elements(sibling)
        panels = [element for element in inside if element.attr("role") == "tabpanel"]
        if not panels:
            return
        yield from panels


def _pair_with_answer(control: Element) -> None:
    """An accordion's question and its panel are a term and its definition."""
    panel = first_element(control.next_siblings)
    if panel is None or panel.attr("id") != control.attr("aria-controls") or panel.tag != "div":
        return
    if control.tag in ("button", "div") and control.text.rstrip().endswith(("?", "？")):
        control.tag, panel.tag = "dt", "dd"
        control.wrap(Element("dl")).append(panel)


def _carries_content(button: Element) -> bool:
    """Most buttons are controls, but an accordion's question is often one."""
    text = button.text.strip()
    if not text and button.select_one("img") is None:
        return False
    parent = next(ancestors(button, 1), None)
    if parent and parent.tag in (*HEADINGS, "dt", "summary"):
        return True
    before = button.previous_sibling
    if type(before) is Text and before.data.strip():
        return parent is not None and parent.tag == "p"
    opens = button.attr("aria-expanded") or button.attr("aria-controls")
    named = "accordion" in names(button) or "faq" in names(button) or button.attr("role") == "tab"
    if (
        named
        or (len(text) > _MAX_COMMAND_CHARS and text.rstrip(" \n+").endswith(("?", "？")))
        or (opens and not button.attr("aria-haspopup"))
        or button.select_one("img, h2, h3, h4")
    ):
        button.tag = "div"
        return True
    return False
