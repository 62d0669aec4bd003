"""Boxes for notes and warnings become quotations with a bold title."""

from turbohtml import Element

from plainpage.formats.html.classes import ClassIndex
from plainpage.formats.html.tree import HEADINGS, first_element, text_element

# fmt: off
_BOX_CLASSES = (
    "admonition", "admonitionblock", "callout", "markdown-alert", "custom-block", "notecard",
    "starlight-aside", "alert-info", "alert-warning", "alert-danger", "alert-note", "alert-tip",
    "deprecation-block", "theme-admonition",
)
# Other things have these names too, so the box must also be small.
_KIND_CLASSES = ("note", "warning", "caution", "important", "tip", "danger", "attention")
_TITLE_CLASSES = (
    "admonition-title", "markdown-alert-title", "custom-block-title", "callout-title",
    "starlight-aside__title", "admonition-heading", "deprecated-label",
)
# fmt: on
_MAX_BOX_CHARS = 4000
_MAX_TITLE_CHARS = 120


def normalise(classes: ClassIndex) -> None:
    boxes = classes.named(_BOX_CLASSES)
    for box in boxes:
        if box.tag in ("div", "aside", "section"):
            box.tag = "blockquote"
            _unwrap_icon_table(box)
    for box in classes.named(_KIND_CLASSES):
        if box.tag not in ("div", "aside", "dl") or not _is_small_box(box):
            continue
        if box.tag == "dl":
            box.wrap(Element("blockquote"))
        else:
            box.tag = "blockquote"
            _unwrap_icon_table(box)
            _embolden_title(box)
    titles = classes.named(_TITLE_CLASSES)
    for title in titles + (classes.containing("admonitionheading") if boxes else []):
        title.wrap_children(Element("b"))


def _is_small_box(box: Element) -> bool:
    return (
        box.parent is not None
        and box.closest("blockquote") is None
        and box.select_one("h1, h2, article, form, blockquote") is None
        and len(box.text) < _MAX_BOX_CHARS
    )


def _embolden_title(box: Element) -> None:
    """As a heading, it would claim the text after the box for its section."""
    title = first_element(iter(box))
    is_title = title and (title.tag in HEADINGS or title.has_class("title"))
    if title and is_title and len(title.text.strip()) < _MAX_TITLE_CHARS:
        title.tag = "p"
        title.wrap_children(Element("b"))


def _unwrap_icon_table(box: Element) -> None:
    """AsciiDoc and DocBook set the box's kind, as a word or an icon, in a cell beside its text."""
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
