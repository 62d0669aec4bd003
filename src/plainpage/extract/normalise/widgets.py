"""Components that styles and scripts give their meaning: tabs, admonitions, signatures."""

import re
from collections.abc import Iterator
from itertools import islice

from turbohtml import Element, Node, Text

from plainpage.extract.classes import ClassIndex
from plainpage.extract.tree import (
    BLOCK_TAGS,
    HEADINGS,
    ancestors,
    child_elements,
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
_BLOCK_DISPLAY = re.compile(r"display\s*:\s*block")


def normalise(root: Element, classes: ClassIndex) -> None:
    _label_tab_panels(root, classes)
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


def _label_tab_panels(root: Element, classes: ClassIndex) -> None:
    """On a flat page each panel must stand under its own label."""
    groups = []
    for tab_list in root.select('[role="tablist"]'):
        tabs = tab_list.select('[role="tab"]')
        for holder in ancestors(tab_list, 2):
            found = islice(_panels_after(tab_list, holder), len(tabs) + 1)
            if len(panels := list(found)) == len(tabs):
                groups.append((tabs, panels))
                break
    for tab_set in classes.named(["tabbed-set"]):
        panels = tab_set.select(":scope > .tabbed-content > .tabbed-block")
        groups.append((tab_set.select(":scope > .tabbed-labels > label"), panels))
    for tabs, panels in groups:
        for tab, panel in zip(tabs, panels, strict=False):
            panel.insert(0, Element("p", None, [text_element("b", " ".join(tab.strings))]))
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
    """The two styles that change how text breaks."""
    blocks = classes.named(("block", "d-block"))
    line_keeping = classes.named(("whitespace-pre-wrap", "whitespace-pre-line"))
    for element in root.select('[style*="block"], [style*="white-space"]'):
        style = element.attr("style") or ""
        if _BLOCK_DISPLAY.search(style):
            blocks.append(element)
        if _LINE_KEEPING.search(style):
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
