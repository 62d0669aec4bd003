"""API references: a signature becomes one piece of code, and a grid of members a table."""

import re

from turbohtml import Element, Text

from plainpage.formats.html.classes import ClassIndex
from plainpage.formats.html.tree import (
    child_elements,
    first_element,
    text_element,
    text_nodes,
)
from plainpage.model.words import collapse

_JAVA_SIGNATURES = ("member-signature", "type-signature", "package-signature", "module-signature")
# Javadoc holds its sections in lists that it draws without bullets.
_SECTION_LISTS = ("member-list", "details-list", "summary-list", "blocklist", "blocklistlast")
_LOOSE_SPACE = re.compile(r" (?=[,)])|(?<=\() ")


def normalise(classes: ClassIndex) -> None:
    for signature in classes.named(_JAVA_SIGNATURES):
        if signature.tag == "div":
            lines = [collapse(line) for line in signature.text.strip().split("\n")]
            signature.tag, signature.text = "pre", "\n".join(lines).replace(",\n", ", ")
            signature.attrs["data-language"] = "java"
    for prototype in classes.named(["memproto"]):
        _join_prototype(prototype)
    for left in classes.named(("memitemleft", "memtemplitemleft")):
        # Doxygen's summaries put a member's type in one cell and its name in the next.
        if right := first_element(left.next_siblings):
            left.tag = "span"
            right.insert(0, Text(" "))
            right.insert(0, left.extract())
    for sections in classes.named(_SECTION_LISTS):
        if sections.tag == "ul" and sections.select_one("section, h3, h4"):
            for element in (sections, *child_elements(sections)):
                element.tag = "div"
    for filters in classes.named(["table-tabs"]):
        if (panel := first_element(filters.next_siblings)) and panel.select_one(".summary-table"):
            filters.extract()
    for grid in classes.named(["summary-table"]):
        _grid_to_table(grid)


def join_sphinx_signatures(classes: ClassIndex) -> None:
    for signature in classes.named(["sig"]):
        if signature.tag == "dt":
            code = text_element("code", signature.text)
            signature.clear()
            signature.attrs.clear()
            signature.append(code)


def _join_prototype(prototype: Element) -> None:
    """Doxygen lays a prototype out as a table, with a row for each parameter."""
    table = prototype.select_one("table.memname")
    if table is None:
        return
    lines = [collapse(template.text) for template in prototype.select(".memtemplate")]
    cells = collapse(" ".join([cell.text for cell in table.select("td")]))
    lines.append(_LOOSE_SPACE.sub("", cells.replace(" (", "(", 1)))
    labels = ", ".join([label.text for label in prototype.select(".mlabel")])
    prototype.clear()
    prototype.append(text_element("pre", "\n".join(lines)))
    if labels:
        prototype.append(Element("p", None, [text_element("i", labels)]))


def _grid_to_table(grid: Element) -> None:
    """Javadoc's cells follow one another with no rows. The headers say how many make a row."""
    cells = child_elements(grid)
    width = sum(cell.has_class("table-header") for cell in cells)
    if grid.tag != "div" or width < 2 or len(cells) % width:
        return
    grid.tag = "table"
    for node in [node for code in grid.select("code:not(pre *)") for node in text_nodes(code)]:
        node.data = node.data.replace("\n", " ")
    for index, cell in enumerate(cells):
        cell.tag = "th" if index < width else "td"
    for start in range(0, len(cells), width):
        grid.append(Element("tr", None, [cell.extract() for cell in cells[start : start + width]]))
