"""The markup of manuals: signatures become code, and boxes for notes become quotations."""

from turbohtml import Element, Text
from turbohtml.build import E

from plainpage.formats.html.normalise.rules import each
from plainpage.formats.html.tree import child_elements, first_element
from plainpage.model.lazy import pattern
from plainpage.model.words import collapse

_LOOSE_SPACE = pattern(r" (?=[,)])|(?<=\() ")
_TITLE = "h3, h4, h5, h6, .title"
_MAX_BOX_CHARS = 4000
_MAX_TITLE_CHARS = 120


@each(".member-signature .type-signature .package-signature .module-signature", "div")
def _join_java_signature(signature: Element) -> None:
    lines = [collapse(line) for line in signature.text.strip().split("\n")]
    signature.tag, signature.text = "pre", "\n".join(lines).replace(",\n", ", ")
    signature.attrs["data-language"] = "java"


@each(".sig", "dt")
def _join_sphinx_signature(signature: Element) -> None:
    code = E.code(signature.text)
    signature.clear()
    signature.append(code)
    signature.attrs.clear()


@each(".memitemleft .memtemplitemleft")
def _join_summary(left: Element) -> None:
    """Doxygen puts a member's type in one cell and its name in the next."""
    if right := first_element(left.next_siblings):
        left.tag = "span"
        right.insert(0, Text(" "))
        right.insert(0, left.extract())


@each(".member-list .details-list .summary-list .blocklist .blocklistlast", "ul")
def _unwrap_sections(sections: Element) -> None:
    """Javadoc holds its sections in lists that it draws without bullets."""
    if sections.select_one("section, h3, h4"):
        for element in (sections, *child_elements(sections)):
            element.tag = "div"


@each(".table-tabs", ":has(+ * .summary-table)")
def _remove_filters(filters: Element) -> None:
    filters.extract()


@each(".memproto", ":has(table.memname)")
def _join_prototype(prototype: Element) -> None:
    """Doxygen lays a prototype out as a table, with a row for each parameter."""
    lines = [collapse(template.text) for template in prototype.select(".memtemplate")]
    cells = collapse(" ".join([cell.text for cell in prototype.select(".memname td")]))
    lines.append(_LOOSE_SPACE.sub("", cells.replace(" (", "(", 1)))
    labels = ", ".join([label.text for label in prototype.select(".mlabel")])
    prototype.clear()
    prototype.append(E.pre("\n".join(lines)))
    if labels:
        prototype.append(E.p(E.i(labels)))


@each(".summary-table", "div")
def _grid_to_table(grid: Element) -> None:
    """Javadoc's cells follow one another with no rows. The headers say how many make a row."""
    cells = child_elements(grid)
    width = sum(cell.has_class("table-header") for cell in cells)
    if width > 1 and len(cells) % width == 0:
        grid.tag = "table"
        for index, cell in enumerate(cells):
            if index % width == 0:
                grid.append(row := Element("tr"))
            cell.tag = "th" if index < width else "td"
            row.append(cell.extract())


@each(
    ".admonition .admonitionblock .callout .markdown-alert .custom-block .notecard .starlight-aside"
    " .alert-info .alert-warning .alert-danger .alert-note .alert-tip .deprecation-block"
    " .theme-admonition",
    "div, aside, section",
)
def _quote_box(box: Element) -> None:
    _quote(box)


@each(".note .warning .caution .important .tip .danger .attention", "div, aside, dl")
def _quote_small_box(box: Element) -> None:
    """Other things have these names too, so the box must also be small."""
    is_more = box.closest("blockquote") or box.select_one("h1, h2, article, form, blockquote")
    if is_more or box.parent is None or len(box.text) >= _MAX_BOX_CHARS:
        return
    if box.tag == "dl":
        box.wrap(Element("blockquote"))
        return
    _quote(box)
    # As a heading, its title would claim the text after the box for its section.
    title = first_element(iter(box))
    if title and title.matches(_TITLE) and len(title.text.strip()) < _MAX_TITLE_CHARS:
        title.tag = "p"
        title.wrap_children(Element("b"))


@each(
    ".admonition-title .markdown-alert-title .custom-block-title .callout-title"
    " .starlight-aside__title .admonition-heading .deprecated-label ~admonitionheading"
)
def _embolden(title: Element) -> None:
    title.wrap_children(Element("b"))


def _quote(box: Element) -> None:
    """AsciiDoc and DocBook set the box's kind, as a word or an icon, in a cell beside its text."""
    box.tag = "blockquote"
    table = first_element(iter(box))
    icon = table.select_one("td") if table and table.tag == "table" else None
    if not (table and icon and icon.matches(".icon, [rowspan]:has(img, i)")):
        return
    picture = icon.select_one("img, i")
    table.attrs["role"] = "presentation"
    title = table.select_one("th") or icon
    name = title.text.strip() or (picture and (picture.attr("alt") or picture.attr("title")))
    icon.clear()
    title.clear()
    title.append(E.b(name or ""))
