"""Fit an entry's own headings and footnotes into a document of many entries."""

from collections.abc import Iterator

from plainpage.model import tree
from plainpage.model.building import walk
from plainpage.model.tree import Block, Span

_DEEPEST = 6


def demote_headings(blocks: list[Block], below: int) -> None:
    headings = [block for block in walk(blocks) if isinstance(block, tree.Heading)]
    shift = below + 1 - min((heading.level for heading in headings), default=0)
    for heading in headings:
        heading.level = min(heading.level + shift, _DEEPEST)


def prefix_notes(blocks: list[Block], prefix: str) -> bool:
    """Every entry counts its notes from 1. Returns whether it has any."""
    notes = [block for block in walk(blocks) if isinstance(block, tree.Footnote)]
    if not notes:
        return False
    for note in notes:
        note.label = prefix + note.label
    # A cell that spans rows shares its spans with its repeats.
    for spans in {id(spans): spans for spans in _span_lists(blocks)}.values():
        for index, span in enumerate(spans):
            if span.marks & tree.NOTE:
                spans[index] = span._replace(text=prefix + span.text)
    return True


def _span_lists(blocks: list[Block]) -> Iterator[list[Span]]:
    for block in walk(blocks):
        if isinstance(block, tree.Paragraph | tree.Heading):
            yield block.spans
        elif isinstance(block, tree.Table):
            yield from (cell.spans for row in block.rows for cell in row)
