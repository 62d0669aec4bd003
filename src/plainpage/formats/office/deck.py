"""Each slide is a page marker, its title or number as a heading, its content and its notes."""

from collections.abc import Iterator
from typing import NamedTuple

from plainpage.model.tree import BOLD, Block, Heading, PageMarker, Paragraph, Quote, Span


class Slide(NamedTuple):
    content: list[Block]
    notes: list[Block]


def deck_blocks(slides: list[Slide]) -> Iterator[Block]:
    """Nothing, if no slide has any text."""
    for number, (content, notes) in enumerate(slides if any(map(any, slides)) else (), 1):
        title = next((block for block in content if isinstance(block, Heading)), None)
        yield PageMarker(number)
        yield title or Heading(2, [Span(f"Slide {number}")])
        yield from (block for block in content if block is not title)
        if notes:
            yield Quote([Paragraph([Span("Speaker notes:", BOLD)]), *notes])
