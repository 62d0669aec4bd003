"""The longest part that fits, and the places at which it may end."""

import re
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace

from plainpage.model import tree
from plainpage.model.tree import Block, ItemList, Span
from plainpage.model.warnings import Notice, PartNotice
from plainpage.model.writers import Writer
from plainpage.reading.nodes import GAP, Node, is_term

MARKUP_DROPPED = PartNotice(
    "MARKUP_DROPPED",
    "A link, image or table was too large for max, so this part has only its text.",
)
_PAUSES = [re.compile(pause) for pause in (r"\n\n", r"\n", r"[.!?][\"”’)]? |[。！？]", r"[ ，、]")]
_BETWEEN_BLOCKS = len("\n\n")


def cut(
    root: Node, start: int, write: Writer, most: int | None
) -> tuple[list[Block], int, list[Notice]]:
    """The blocks from `start` on that fit within `most`, the offset of their end, and warnings."""
    if most is None:
        return _blocks(root, start, root.end), root.end, []

    def fits(first: int, last: int) -> bool:
        return last - first <= most and len(write(_blocks(root, first, last))) <= most

    guess = _guess(root, start, write, most)
    if guess == start or not fits(start, end := _stop(root, start, guess, fits)):
        end = _furthest(start, guess, lambda end: fits(start, end))
    if end > start:
        return _blocks(root, start, end), end, []
    # Not even one character fits with its markup. Give up the markup, and never the text, but
    # only as far as the innermost node reaches, so that all after it keeps its form.
    while root.children:
        root = root.children[root.index_at(start)]
    text = root.text.ljust(root.length)[start - root.start :]
    blocks, taken = bare_text(text, lambda blocks: len(write(blocks)) <= most, most)
    return blocks, start + taken, [MARKUP_DROPPED]


def bare_text(text: str, fits: Callable[[list[Block]], bool], most: int) -> tuple[list[Block], int]:
    """A paragraph of as much of the text as fits, and how many characters that is."""

    def blocks(end: int) -> list[Block]:
        words = " ".join(text[:end].split())
        return [tree.Paragraph([Span(words)])] if words else []

    end = _furthest(0, min(most, len(text)), lambda end: fits(blocks(end)))
    return blocks(end), end


def _blocks(root: Node, start: int, end: int) -> list[Block]:
    blocks = root.take(start, end)
    is_continued = blocks and root.children[root.index_at(start)].start < start
    return _with_parents_marked(blocks) if is_continued else blocks


def _with_parents_marked(blocks: list[Block]) -> list[Block]:
    """Where a part begins in a nested list, a mark stands for the text of each item above it."""
    match blocks:
        case [ItemList([item, *items]), *rest] if item.blocks and type(item.blocks[0]) is ItemList:
            marked = replace(item, blocks=[GAP, *_with_parents_marked(item.blocks)])
            return [ItemList([marked, *items]), *rest]
    return blocks


def _guess(root: Node, start: int, write: Writer, most: int) -> int:
    """How far `most` reaches if blocks' lengths add up, so that most are written just once."""
    limit, room = start + most, most

    def size(end: int) -> int:
        return len(write(_blocks(root, start, end)))

    for block in root.children_in(start, limit + 1):
        if block.end - start > most or (taken := size(block.end)) > most:
            return _furthest(start, min(block.end, limit), lambda end: size(end) <= room)  # noqa: B023
        if taken > room:
            break
        start, room = block.end, room - taken - _BETWEEN_BLOCKS
    return start


def _furthest(start: int, limit: int, fits: Callable[[int], bool]) -> int:
    """Bisection only ever returns an end that it has tried, or `start`."""
    return start + bisect_left(range(start + 1, limit + 1), True, key=lambda end: not fits(end))


def _stop(root: Node, start: int, end: int, fits: Callable[[int, int], bool]) -> int:
    """Between blocks, unless the block at `end` is too long for any part."""
    if end == root.end:
        return end
    block = root.children[index := root.index_at(end)]
    if block.start <= start or not fits(block.start, block.end):
        stop = pause_before(block, start, end)
        is_bare_header = getattr(block.value, "has_header", 0) and stop <= block.children[0].end
        if not is_bare_header or block.start <= start:
            return stop
    return _before_titles(root, index, start)


def pause_before(node: Node, start: int, end: int) -> int:
    """The best place to stop in (start, end]: between the largest nodes that wastes little."""
    if end >= node.end:
        return end
    if node.children:
        child = node.children[index := node.index_at(end)]
        fits_next = start < child.start and child.length <= end - start
        if child.start == end or (fits_next and type(child.value) is not Span):
            return _before_titles(node, index, start)
        return pause_before(child, start, end)
    is_atomic = type(node.value) is Span and node.value.marks & tree.ATOMIC
    halfway = max((start + end) // 2 - node.start, 0)
    for pause in () if is_atomic and start < node.start else _PAUSES:
        if found := list(pause.finditer(node.text, halfway, end - node.start)):
            return node.start + found[-1].end()
    return node.start if start < node.start else end


def _before_titles(parent: Node, index: int, start: int) -> int:
    """A heading, a page's marker or a term belongs with the child that follows it."""
    while index and (before := parent.children[index - 1]).start > start:
        if not (is_term(before.value) or isinstance(before.value, tree.Heading | tree.PageMarker)):
            break
        index -= 1
    return parent.children[index].start
