"""The steps that several formats share when they build blocks and spans."""

from collections.abc import Iterator

from plainpage.model import tree
from plainpage.model.tree import Block, Span, merge

_MAX_REPEATED_CHARS = 80


def walk(blocks: list[Block]) -> Iterator[Block]:
    """Each block, followed by those inside it."""
    for block in blocks:
        yield block
        match block:
            case tree.Quote(inner) | tree.Footnote(_, inner):
                yield from walk(inner)
            case tree.ItemList(parts) | tree.DefinitionList(parts):
                yield from walk([inner for part in parts for inner in part.blocks])


def heading(level: int, spans: list[Span]) -> tree.Heading:
    """Bold adds nothing to a heading, and nor does a link to itself."""
    if len(spans) == 1 and spans[0] == Span(spans[0].text) and "\n" not in spans[0].text:
        return tree.Heading(level, spans)
    links = {span.link for span in spans}
    is_self_link = len(links) == 1 and "#" in (spans[0].link or "")
    return tree.Heading(
        level,
        merge(
            Span(
                text.replace("\n", " "), marks & ~tree.BOLD, None if is_self_link else link, source
            )
            for text, marks, link, source in spans
        ),
    )


def emboldened(spans: list[Span]) -> list[Span]:
    return merge(span._replace(marks=span.marks | tree.BOLD) for span in spans)


def joined(parts: list[list[Span]], gap: str) -> list[Span]:
    if len(parts) == 1:
        return parts[0]
    return merge([span for part in parts for span in (Span(gap), *part)][1:])


def size_of(spans: list[Span]) -> int:
    """The characters of their text and their URLs."""
    return sum(len(span.text) + len(span.link or "") + len(span.source) for span in spans)


def repeat_of(spans: list[Span]) -> tree.Cell | None:
    """What a merged cell shows in its lower rows: itself again, if it is short."""
    return tree.Cell(spans, repeated=True) if 0 < size_of(spans) <= _MAX_REPEATED_CHARS else None


def flattened(blocks: list[Block], *, with_repeats: bool = False) -> list[Span]:
    """A table's cell holds only spans, so its blocks become lines.

    With `with_repeats`, a merged cell of a table among them is written in each of its rows.
    """
    if len(blocks) == 1 and type(blocks[0]) is tree.Paragraph:
        return blocks[0].spans
    return merge(joined(list(_lines(blocks, with_repeats)), "\n"))


def _lines(blocks: list[Block], with_repeats: bool) -> Iterator[list[Span]]:
    for block in blocks:
        match block:
            case tree.Paragraph(spans) | tree.Heading(_, spans):
                yield spans
            case tree.Code(text):
                yield from ([Span(line, tree.CODE)] for line in text.split("\n") if line.strip())
            case tree.Formula(tex):
                yield [Span(tex, tree.MATH)]
            case tree.Quote(inner) | tree.Footnote(_, inner):
                yield from _lines(inner, with_repeats)
            case tree.DefinitionList(entries):
                yield from _lines([part for e in entries for part in e.blocks], with_repeats)
            case tree.ItemList(items):
                for item in items:
                    marker = "• " if item.number is None else f"{item.number}. "
                    yield [Span(marker), *flattened(item.blocks, with_repeats=with_repeats)]
            case tree.Table(rows):
                for row in rows:
                    cells = [cell for cell in row if with_repeats or not cell.repeated]
                    yield joined([cell.spans for cell in cells if cell.spans], "; ")
