"""The numbers of a list's items, and lists that are only the layout of sections."""

import re
from itertools import groupby

from turbohtml import Element

from plainpage.formats.html.tree import child_elements
from plainpage.model.tree import IMAGE, Block, Heading, Item, ItemList, Paragraph, Span, merge

_NUMBER = re.compile(r"\s*([-+]?\d{1,10})(?!\d)", re.A)
_MARKDOWN_NUMBERS = range(10**9)


def item_numbers(ordered: Element) -> dict[Element, int]:
    items = [child for child in child_elements(ordered) if child.tag == "li"]
    step = 1 if ordered.attr("reversed") is None else -1
    number = _stated_number(ordered, "start", 1 if step == 1 else len(items))
    numbers = {}
    for item in items:
        number = numbers[item] = _stated_number(item, "value", number)
        number += step
    return numbers


def _stated_number(element: Element, name: str, default: int) -> int:
    stated = _NUMBER.match(element.attr(name) or "")
    return int(stated[1]) if stated else default


def build_list(items: list[Item]) -> list[Block]:
    """One list, unless most items are sections: those stand free, where an outline finds them."""
    if not items:
        return []
    sections = [item for item in items if len(item.blocks) > 1 and _is_headed(item.blocks)]
    if 2 * len(sections) <= len(items):
        return [_item_list(items)]
    blocks: list[Block] = []
    for is_section, alike in groupby(items, lambda item: _is_headed(item.blocks)):
        if is_section:
            blocks += [block for item in alike for block in _section(item)]
        else:
            blocks.append(_item_list(list(alike)))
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
    if item.number is not None:
        first = next(block for block in item.blocks if type(block) is Heading)
        words = "".join([span.text for span in first.spans])
        if not re.match(rf"\W*(?:\w+ )?0*{item.number}\b", words):
            first.spans = merge([Span(f"{item.number}. "), *first.spans])
    return item.blocks


def _item_list(items: list[Item]) -> ItemList:
    """Markdown has no marker for a negative or a ten-digit number, so those become text."""
    if all(item.number is None or item.number in _MARKDOWN_NUMBERS for item in items):
        return ItemList(items)
    return ItemList([Item(None, labelled([Span(f"{i.number}.")], i.blocks)) for i in items])


def labelled(label: list[Span], blocks: list[Block]) -> list[Block]:
    """The label opens the first paragraph, or stands above a block of another kind."""
    if type(blocks[0]) is Paragraph:
        return [Paragraph(merge([*label, Span(" "), *blocks[0].spans])), *blocks[1:]]
    return [Paragraph(label), *blocks]
