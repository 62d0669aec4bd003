"""Components that styles and scripts give their meaning: tabs, admonitions, signatures."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from turbohtml import Element, Node, Text

from plainpage.extract.classes import ClassIndex
from plainpage.extract.tree import (
    BLOCK_TAGS,
    HEADINGS,
    ancestors,
    child_elements,
    first_element,
    names,
    replace,
    text_element,
)

# fmt: off
_ADMONITION_CLASSES = (
    "admonition", "admonitionblock", "callout", "markdown-alert", "custom-block", "notecard",
    "starlight-aside", "alert-info", "alert-warning", "alert-danger", "alert-note", "alert-tip",
)
_ADMONITION_TITLES = (
    "admonition-title", "markdown-alert-title", "custom-block-title", "callout-title",
    "starlight-aside__title", "admonition-heading",
)
# fmt: on
_LINE_KEEPING = re.compile(r"white-space\s*:\s*(?:pre-wrap|pre-line|break-spaces)")
_DISPLAY = re.compile(r"display\s*:\s*(block|flex|grid)")
_WEIGHT = re.compile(r"font-weight\s*:\s*(?:(bold|[6-9]00)|normal|400)")
_TABLE_ROLES = {
    "table": "table",
    "rowgroup": "tbody",
    "row": "tr",
    "columnheader": "th",
    "rowheader": "th",
    "cell": "td",
}


def normalise(root: Element, classes: ClassIndex) -> None:
    by_role: dict[str, list[Element]] = defaultdict(list)
    for element in root.select("[role]"):
        by_role[element.attr("role") or ""].append(element)
    _label_tab_panels(by_role["tablist"], classes)
    for role, tag in _TABLE_ROLES.items() if by_role["table"] else ():
        for element in by_role[role]:
            element.tag = tag
    for image in root.select("amp-img"):
        image.tag = "img"
    for note in classes.named(("sidenote", "marginnote")):
        if note.tag == "span":
            note.insert(0, Text(" ("))
            note.append(Text(")"))
    for control in root.select("[aria-controls]"):
        _pair_with_answer(control)
    for box in classes.named(_ADMONITION_CLASSES):
        if box.tag in ("div", "aside", "section"):
            box.tag = "blockquote"
    for title in classes.named(_ADMONITION_TITLES) + classes.containing("admonitionheading"):
        title.wrap_children(Element("b"))
    for signature in classes.named(["sig"]):
        if signature.tag == "dt":
            replace(signature, Element("dt", None, [text_element("code", signature.text)]))
    for button in root.select("button"):
        if not _carries_content(button):
            button.extract()
    _apply_styles(root, classes)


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
        or (opens and not button.attr("aria-haspopup"))
        or button.select_one("img, h2, h3, h4")
    ):
        button.tag = "div"
        return True
    return False


def _apply_styles(root: Element, classes: ClassIndex) -> None:
    """The few inline styles that change how text breaks, or make it bold."""
    blocks = classes.named(("block", "d-block"))
    line_keeping = classes.named(("whitespace-pre-wrap", "whitespace-pre-line"))
    for element in root.select("[style]"):
        style = element.attr("style") or ""
        if "display" in style and (display := _DISPLAY.search(style)):
            blocks += [element] if display[1] == "block" else child_elements(element)
        if "weight" in style and element.tag in ("span", "b") and (weight := _WEIGHT.search(style)):
            element.tag = "b" if weight[1] else "span"
        if "white-space" in style and _LINE_KEEPING.search(style):
            line_keeping.append(element)
    for element in blocks:
        if element.tag not in BLOCK_TAGS and element.tag != "img" and element.parent is not None:
            element.insert_before(Text(" "))
            element.insert_after(Text(" "))
    for element in line_keeping:
        for node in [node for node in element if type(node) is Text and "\n" in node.data.strip()]:
            if element.tag != "pre":
                replace(node, *_with_breaks(node.data))


def _with_breaks(text: str) -> list[Node]:
    nodes: list[Node] = [node for line in text.split("\n") for node in (Element("br"), Text(line))]
    return nodes[1:]
