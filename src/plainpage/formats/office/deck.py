"""Each slide is a page marker, its title or number as a heading, its content and its notes.

A format gives each slide's content, then a PageMarker, and then any notes as a quotation.
"""

from collections.abc import Collection, Iterator, Sequence
from math import inf
from typing import TypeVar

from plainpage.formats.office.context import Context
from plainpage.model.page_ranges import pick_pages
from plainpage.model.tree import BOLD, Block, Heading, PageMarker, Paragraph, Quote, Span

Box = Sequence[float]
"""Left, top, width and height."""
Shape = TypeVar("Shape")
MAX_ORDERED = 100
WIDEST_LINE = 6
"""In points. A wider line or outline can be the ground of text outside its shape's box."""
WIDEST_SPACING = 150
"""In percent. With more between its lines or paragraphs, text may reach anywhere."""
EMU_PER_POINT, DEFAULT_FONT_SIZE = 12_700, 18


def slide_end(comments: str, context: Context) -> str:
    """The text of a slide's last paragraph, given the marks of its comments."""
    return context.inset(lambda: [*context.paragraphs([comments]), PageMarker(0)])


def deck_blocks(blocks: list[Block], pages: str | None) -> Iterator[Block]:
    """Nothing, if no slide has any text."""
    slides, start = [], 0
    for end in (at for at, block in enumerate(blocks) if isinstance(block, PageMarker)):
        notes = [one for one in blocks[end + 1 : end + 2] if isinstance(one, Quote)]
        slides.append((blocks[start:end], notes))
        start = end + 1 + len(notes)
    if not any(map(any, slides)):
        return
    for index in pick_pages(pages or "1-", len(slides)):
        content, notes = slides[index]
        title = next((block for block in content if isinstance(block, Heading)), None)
        yield PageMarker(index + 1)
        yield title or Heading(2, [Span(f"Slide {index + 1}")])
        yield from (block for block in content if block is not title)
        yield from (Quote([Paragraph([Span("Speaker notes:", BOLD)]), *it.blocks]) for it in notes)


def in_reading_order(shapes: Sequence[tuple[Box | None, Shape]]) -> list[Shape]:
    """Shapes come in the order of their layers, which stays if the place of one is unknown."""
    boxes = {at: box for at, (box, _) in enumerate(shapes) if box}
    is_known = len(boxes) == len(shapes) <= MAX_ORDERED
    return [shapes[at][1] for at in (_ordered(boxes) if is_known else range(len(shapes)))]


def may_reach(text: str, size: float, box: Box | None, areas: Collection[Box | None]) -> bool:
    """Whether some of the text may stand on any of the areas. Any place may be unknown.

    `size` is the largest of its fonts, spacings and margins, and may be infinite. Text can
    overflow its box sideways without limit, so only heights are compared.
    """
    if len(areas) > MAX_ORDERED or size == inf or not (box and all(areas)):
        return bool(areas)
    _, top, width, height = box
    # A letter is taken to be as wide as it is high, a line twice as high, with gaps between paragraphs.
    breaks = (len(line) * size // max(width, size) for line in text.split("\n"))
    excess = max(0, size * sum(3 + 2 * count for count in breaks) - height)
    return any(-it[3] - excess <= it[1] - top <= height + excess for it in filter(None, areas))


def _ordered(boxes: dict[int, Box]) -> list[int]:
    """Column by column where shapes stand side by side, and otherwise from the top."""
    if len(rows := _split(boxes, 1)) == len(boxes):
        return [at for row in rows for at in row]
    if len(parts := _split(boxes, 0)) > 1:
        # Labels with their values, or cards, are best as they were made, if that was downwards.
        tops = [[part[at][1] for at in sorted(part)] for part in parts]
        if len(rows) > 2 and all(column == sorted(column) for column in tops):
            return sorted(boxes)
    else:
        parts = rows[:1]
        for row in rows[1:]:  # those that go on in the same columns stay together
            if len(_split(parts[-1], 0)) > 1 and len(_split(parts[-1] | row, 0)) > 1:
                row = parts.pop() | row
            parts.append(row)
    if len(parts) < 2:
        return sorted(boxes, key=lambda at: (boxes[at][1], at))
    return [at for part in parts for at in _ordered(part)]


def _split(boxes: dict[int, Box], axis: int) -> list[dict[int, Box]]:
    """At each gap along the axis. Boxes are larger than their text, so their rims may overlap."""
    parts: list[dict[int, Box]] = []
    end = float("-inf")
    for at, box in sorted(boxes.items(), key=lambda item: item[1][axis]):
        rim = box[axis + 2] / 10
        if box[axis] + rim >= end:
            parts.append({})
        parts[-1][at], end = box, max(end, box[axis] + box[axis + 2] - rim)
    return parts
