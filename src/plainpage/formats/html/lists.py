"""The numbers of a list's items, and lists that are only the layout of sections."""

import re
from itertools import groupby

from turbohtml import Element

from plainpage.formats.html.patterns import pattern
from plainpage.model.building import spelt
from plainpage.model.tree import IMAGE, Block, Heading, Item, ItemList, Paragraph, Span, merge

_NUMBER = pattern(r"\s*([-+]?\d{1,10})(?!\d)", re.A)
_STYLE = pattern(r"(lower|upper)-?(?:alpha|latin|(roman))|list-(?:alpha|(roman))")
_OWN_LABEL = pattern(r"\s*\(?(?:\d{1,3}(?:\.\d+)*|[a-zA-Z]|[ivx]{1,5})[.)]\s")


def markers(listing: Element) -> dict[Element, tuple[int | None, str]]:
    """The number or else the label of each item of a list that counts, as a browser shows it."""
    is_ordered = listing.tag == "ol"
    style = (is_ordered or listing.attr("style")) and (_style(listing) or (is_ordered and "1"))
    if not style:
        return {}
    items = [item for item in listing.iter_elements("li") if item.closest("ol, ul") == listing]
    step = 1 if listing.attr("reversed") is None else -1
    number = _stated_number(listing, "start", 1 if step == 1 else len(items))
    found: dict[Element, tuple[int | None, str]] = {}
    for item in items:
        own = (len(item.attrs) and _style(item)) or style
        number = _stated_number(item, "value", number)
        if own == "none" and _OWN_LABEL.match(item.text):
            found[item] = None, ""
        # Markdown has no marker for a negative or a ten-digit number either.
        elif own in ("1", "none") and 0 <= number < 10**9:
            found[item] = number, ""
        else:
            found[item] = None, f"{spelt(number, own.replace('none', '1'))}."
        number += step
    return found


def _style(element: Element) -> str:
    """As the `type` attribute spells it."""
    stated = f"{element.attr('style', '')} {element.attr('class', '')}".lower()
    if found := _STYLE.search(stated):
        style = "i" if found[2] or found[3] else "a"
        return style.upper() if found[1] == "upper" else style
    if re.search(r"list-(?:style(?:-type)?: ?)?decimal", stated):
        return "1"
    if element.tag != "ul" and re.search(r"list-(?:style(?:-type)?: ?none|none|unstyled)", stated):
        return "none"
    return style if (style := element.attr("type") or "") in ("a", "A", "i", "I") else ""


def _stated_number(element: Element, name: str, default: int) -> int:
    stated = _NUMBER.match(element.attr(name) or "")
    return int(stated[1]) if stated else default


def build_list(items: list[Item]) -> list[Block]:
    """One list, unless most items are sections: those stand free, where an outline finds them."""
    sections = [item for item in items if len(item.blocks) > 1 and _is_headed(item.blocks)]
    if 2 * len(sections) <= len(items):
        return _lists(items)
    blocks: list[Block] = []
    for is_section, alike in groupby(items, lambda item: _is_headed(item.blocks)):
        if is_section:
            blocks += [block for item in alike for block in _section(item)]
        else:
            blocks += _lists(list(alike))
    return blocks


def _is_headed(blocks: list[Block]) -> bool:
    """Words before an item's one heading would seem to belong to the section above."""
    for block in blocks:
        if type(block) is Heading:
            return True
        if type(block) is not Paragraph or not all(span.marks & IMAGE for span in block.spans):
            break
    return len(blocks) > 2 and sum(type(block) is Heading for block in blocks) > 1


def _section(item: Item) -> list[Block]:
    """The item's number goes into its heading, unless the page has put it there."""
    if item.marker:
        first = next(block for block in item.blocks if type(block) is Heading)
        words = "".join([span.text for span in first.spans])
        if not re.match(rf"\W*(?:\w+ )?0*{item.number}\b", words):
            first.spans = merge([Span(f"{item.marker} "), *first.spans])
    return item.blocks


def _lists(items: list[Item]) -> list[Block]:
    """A list has numbers throughout, or none."""
    return [ItemList(list(alike)) for _, alike in groupby(items, lambda item: item.number is None)]
