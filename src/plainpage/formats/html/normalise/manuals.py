"""The markup of manuals: signatures become code, and boxes for notes become quotations."""

from turbohtml import Element, Text

from plainpage.formats.html.normalise.rules import each
from plainpage.formats.html.patterns import pattern
from plainpage.formats.html.tree import HEADINGS, child_elements, first_element, text_element
from plainpage.model.words import collapse

_LOOSE_SPACE = pattern(r" (?=[,)])|(?<=\() ")
_MAX_BOX_CHARS = 4000
_MAX_TITLE_CHARS = 120


@each(".member-signature .type-signature .package-signature .module-signature")
def _join_java_signature(signature: Element) -> None:
    if signature.tag == "div":
        lines = [collapse(line) for line in signature.text.strip().split("\n")]
        signature.tag, signature.text = "pre", "\n".join(lines).replace(",\n", ", ")
        signature.attrs["data-language"] = "java"


@each(".sig")
def _join_sphinx_signature(signature: Element) -> None:
    if signature.tag == "dt":
        code = text_element("code", signature.text)
        signature.clear()
        signature.attrs.clear()
        signature.append(code)


@each(".memitemleft .memtemplitemleft")
def _join_summary(left: Element) -> None:
    """Doxygen puts a member's type in one cell and its name in the next."""
    if right := first_element(left.next_siblings):
        left.tag = "span"
        right.insert(0, Text(" "))
        right.insert(0, left.extract())


@each(".member-list .details-list .summary-list .blocklist .blocklistlast")
def _unwrap_sections(sections: Element) -> None:
    """Javadoc holds its sections in lists that it draws without bullets."""
    if sections.tag == "ul" and sections.select_one("section, h3, h4"):
        for element in (sections, *child_elements(sections)):
            element.tag = "div"


@each(".table-tabs")
def _remove_filters(filters: Element) -> None:
    if (panel := first_element(filters.next_siblings)) and panel.select_one(".summary-table"):
        filters.extract()


@each(".memproto")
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


@each(".summary-table")
def _grid_to_table(grid: Element) -> None:
    """Javadoc's cells follow one another with no rows. The headers say how many make a row."""
    cells = child_elements(grid)
    width = sum(cell.has_class("table-header") for cell in cells)
    if grid.tag != "div" or width < 2 or len(cells) % width:
        return
    grid.tag = "table"
    for index, cell in enumerate(cells):
        cell.tag = "th" if index < width else "td"
    for start in range(0, len(cells), width):
        grid.append(Element("tr", None, [cell.extract() for cell in cells[start : start + width]]))


@each(
    ".admonition .admonitionblock .callout .markdown-alert .custom-block .notecard .starlight-aside"
    " .alert-info .alert-warning .alert-danger .alert-note .alert-tip .deprecation-block"
    " .theme-admonition"
)
def _quote_box(box: Element) -> None:
    if box.tag in ("div", "aside", "section"):
        _quote(box)
        if title := box.select_one('[class*="admonitionHeading"]'):
            title.wrap_children(Element("b"))


@each(".note .warning .caution .important .tip .danger .attention")
def _quote_small_box(box: Element) -> None:
    """Other things have these names too, so the box must also be small."""
    if box.tag not in ("div", "aside", "dl") or box.parent is None or box.closest("blockquote"):
        return
    if box.select_one("h1, h2, article, form, blockquote") or len(box.text) >= _MAX_BOX_CHARS:
        return
    if box.tag == "dl":
        box.wrap(Element("blockquote"))
        return
    _quote(box)
    # As a heading, its title would claim the text after the box for its section.
    title = first_element(iter(box))
    is_title = title and (title.tag in HEADINGS or title.has_class("title"))
    if title and is_title and len(title.text.strip()) < _MAX_TITLE_CHARS:
        title.tag = "p"
        title.wrap_children(Element("b"))


@each(
    ".admonition-title .markdown-alert-title .custom-block-title .callout-title"
    " .starlight-aside__title .admonition-heading .deprecated-label"
)
def _embolden(title: Element) -> None:
    title.wrap_children(Element("b"))


def _quote(box: Element) -> None:
    """AsciiDoc and DocBook set the box's kind, as a word or an icon, in a cell beside its text."""
    box.tag = "blockquote"
    table = first_element(iter(box))
    icon = table.select_one("td") if table and table.tag == "table" else None
    if not (table and icon and (icon.has_class("icon") or icon.attr("rowspan"))):
        return
    picture = icon.select_one("img, i")
    if picture is None and not icon.has_class("icon"):
        return
    table.attrs["role"] = "presentation"
    title = table.select_one("th") or icon
    name = title.text.strip() or (picture and (picture.attr("alt") or picture.attr("title")))
    icon.clear()
    title.clear()
    title.append(text_element("b", name or ""))
