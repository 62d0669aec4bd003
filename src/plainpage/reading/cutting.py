"""The longest part that fits."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from plainpage.model.tree import Block, Heading, ItemList, PageMarker, Paragraph, Span, Table
from plainpage.model.warnings import Notice, PartNotice
from plainpage.model.writers import Writer
from plainpage.reading.gaps import GAP
from plainpage.reading.ruler import Ruler

_OPENERS = (Heading, PageMarker)
_BETWEEN_BLOCKS = len("\n\n")
FLATTENED = PartNotice(
    "MARKUP_DROPPED",
    "A link, image or table was too large for max, so this part has only its text.",
)


class Part(NamedTuple):
    blocks: list[Block]
    end: int
    warnings: list[Notice]


def cut(ruler: Ruler, start: int, write: Writer, most: int | None) -> Part:
    if most is None:
        return Part(_blocks(ruler, start, ruler.length), ruler.length, [])

    def fits(first: int, last: int) -> bool:
        return last - first <= most and len(write(_blocks(ruler, first, last))) <= most

    guess = _guess(ruler, start, write, most)
    if guess > start and fits(start, stop := _stop(ruler, start, guess, fits)):
        return Part(_blocks(ruler, start, stop), stop, [])
    end = _furthest(start, guess, lambda end: fits(start, end))
    if end > start:
        return Part(_blocks(ruler, start, end), end, [])
    return _flattened(ruler, start, write, most)


def _blocks(ruler: Ruler, start: int, end: int) -> list[Block]:
    blocks = ruler.blocks(start, end)
    is_continued = blocks and ruler.starts[ruler.child_at(start)] < start
    return _with_parents_marked(blocks) if is_continued else blocks


def _with_parents_marked(blocks: list[Block]) -> list[Block]:
    """Where a part begins in a nested list, a mark stands for the text of each item above it."""
    match blocks:
        case [ItemList([item, *items]), *rest] if item.blocks and type(item.blocks[0]) is ItemList:
            marked = replace(item, blocks=[GAP, *_with_parents_marked(item.blocks)])
            return [ItemList([marked, *items]), *rest]
    return blocks


def _guess(ruler: Ruler, start: int, write: Writer, most: int) -> int:
    """How far `most` reaches if blocks' lengths add up, so that most are written just once."""
    limit = min(start + most, ruler.length)

    def size(end: int) -> int:
        return len(write(_blocks(ruler, start, end)))

    def has_room(end: int) -> bool:
        return size(end) <= room

    room = most
    for index in range(ruler.child_at(start) + 1, len(ruler.starts)):
        boundary = ruler.starts[index]
        if boundary - start > most or (taken := size(boundary)) > most:
            return _furthest(start, min(boundary, limit), has_room)
        if taken > room:
            break
        start, room = boundary, room - taken - _BETWEEN_BLOCKS
    return start


def _furthest(start: int, limit: int, fits: Callable[[int], bool]) -> int:
    """Bisection only ever returns an end that it has tried, or `start`."""
    return start + bisect_left(range(start + 1, limit + 1), True, key=lambda end: not fits(end))


def _stop(ruler: Ruler, start: int, end: int, fits: Callable[[int, int], bool]) -> int:
    """Between blocks, unless the block at `end` is too long for any part."""
    if end == ruler.length:
        return end
    index = ruler.child_at(end)
    at = ruler.starts[index]
    if at <= start or not fits(at, ruler.starts[index + 1]):
        stop = at + ruler.children[index].pause_before(start - at, end - at)
        if not _is_bare_header(ruler.children[index], stop - at) or at <= start:
            return stop
    # A heading or a page's marker belongs with what follows it.
    while isinstance(ruler.children[index - 1].value, _OPENERS) and ruler.starts[index - 1] > start:
        index -= 1
    return ruler.starts[index]


def _is_bare_header(block: Ruler, taken: int) -> bool:
    return isinstance(block.value, Table) and block.value.has_header and taken <= block.starts[1]


def _flattened(ruler: Ruler, start: int, write: Writer, most: int) -> Part:
    """Not even one character fits with its markup. Give up the markup, and never the text."""
    # Only as far as the innermost unit reaches, so that all after it keeps its form.
    unit, at = ruler, 0
    while unit.children:
        index = unit.child_at(start - at)
        unit, at = unit.children[index], at + unit.starts[index]

    def blocks(end: int) -> list[Block]:
        text = " ".join(unit.text[start - at : end - at].split())
        return [Paragraph([Span(text)])] if text else []

    end = _furthest(
        start, min(start + most, at + unit.length), lambda e: len(write(blocks(e))) <= most
    )
    return Part(blocks(end), end, [FLATTENED])
