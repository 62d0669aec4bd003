"""Blocks as GitHub Flavored Markdown."""

import re
from collections.abc import Iterator
from itertools import groupby

from plainpage.model.building import emboldened, item_blocks
from plainpage.model.tree import (
    CODE,
    Authored,
    AuthoredHeading,
    Block,
    Cell,
    Code,
    DefinitionList,
    Entry,
    Footnote,
    Formula,
    Heading,
    Item,
    ItemList,
    PageMarker,
    Paragraph,
    Quote,
    Rule,
    Table,
    Verbatim,
)
from plainpage.model.writers.escaping import escape_line_starts, fence, inert_tex
from plainpage.model.writers.inline import write_inline

_MAX_PADDED_COLUMNS = 24
_LINE_START = re.compile(r"\n(?!\n)")
_AUTHORED = frozenset((Authored, AuthoredHeading))
_RESHAPED = frozenset((DefinitionList, ItemList))
# A reader without footnotes would take such a note for a link definition, and hide it.
_LIKE_A_LINK_TARGET = re.compile(r"""(?:<[^>\n]*>|[^ \n]+)(?: +["'(].*["')])? *$""", re.M)


def write_markdown(blocks: list[Block]) -> str:
    if _AUTHORED.isdisjoint(map(type, blocks)):
        return "\n\n".join(write_each(blocks))
    return "".join(_with_authors_gaps(blocks))


def _with_authors_gaps(blocks: list[Block]) -> Iterator[str]:
    before = None
    for block in blocks:
        if before is not None:
            follows = isinstance(block, Authored | AuthoredHeading) and type(before) in _AUTHORED
            yield block.gap if follows else "\n\n"  # type: ignore[union-attr]
        yield "\n\n".join(write_each([block]))
        before = block


def write_each(blocks: list[Block]) -> list[str]:
    written = []
    # Two lists in a row stay two lists only if their markers differ.
    other_marker = False
    for block in blocks if _RESHAPED.isdisjoint(map(type, blocks)) else _reshaped(blocks):
        if type(block) is ItemList:
            written.append(_list(block, other_marker))
            other_marker = not other_marker
        else:
            written.append(_paragraph(block) if type(block) is Paragraph else _block(block))
            other_marker = False
    return written


def _paragraph(paragraph: Paragraph) -> str:
    text = write_inline(paragraph.spans)
    if text[:1].isalpha() and "\n" not in text:
        return text
    return escape_line_starts(text).replace("\n", "  \n")


def _reshaped(blocks: list[Block]) -> Iterator[Block]:
    """As Markdown has them."""
    for block in blocks:
        if type(block) is DefinitionList:
            for entry in block.entries:
                yield from _reshaped(entry_blocks(entry))
        elif type(block) is ItemList and block.items[0].number is not None:
            yield from _counting_up(block.items)
        else:
            yield block


def _counting_up(items: list[Item]) -> Iterator[ItemList]:
    """A reader counts on from a list's first number, so any other number must start a list."""
    for _, stretch in groupby(enumerate(items), lambda pair: (pair[1].number or 0) - pair[0]):
        yield ItemList([item for _, item in stretch])


def _block(block: Block) -> str:
    match block:
        case AuthoredHeading():
            return block.text
        case Heading():
            text = write_inline(block.spans)
            if text.endswith("#"):
                text = re.sub(r"(?<![^ ])#+$", r"\\\g<0>", text)
            return f"{'#' * block.level} {text}"
        case Code(text, language):
            ticks = fence(text, 3)
            return f"{ticks}{language}\n{text}\n{ticks}"
        case Table():
            return _table(block)
        case Quote(blocks):
            lines = write_markdown(blocks).split("\n")
            return "\n".join([f"> {line}" if line else ">" for line in lines])
        case Footnote(label, blocks):
            note = write_markdown(blocks)
            if _LIKE_A_LINK_TARGET.match(note):
                note = f"<!-- --> {note}" if len(blocks) > 1 else f"{note} <!-- -->"
            return hang(f"[^{label}]: ", note, 4)
        case Formula(tex):
            return f"$${inert_tex(tex)}$$"
        case PageMarker():
            return f"<!-- {block.name} -->"
        case Rule():
            return "---"
        case Verbatim(text):
            return text
        case Authored():
            return block.source
    return write_markdown([block])


def hang(marker: str, text: str, indent: int | None = None) -> str:
    """The marker before the first line, and the other lines indented below it."""
    if "\n" not in text:
        return marker + text
    return marker + _LINE_START.sub("\n" + " " * (indent or len(marker)), text)


def entry_blocks(entry: Entry) -> list[Block]:
    """Markdown has no definition lists: a term is a bold line above its definition."""
    if not entry.is_term:
        return entry.blocks
    return [_bold(block) if isinstance(block, Paragraph) else block for block in entry.blocks]


def _bold(paragraph: Paragraph) -> Paragraph:
    if all(span.marks & CODE for span in paragraph.spans):
        return paragraph
    return Paragraph(emboldened(paragraph.spans))


def _list(block: ItemList, other_marker: bool) -> str:
    bullet, stop = ("+", ")") if other_marker else ("-", ".")
    items, gap = [], "\n"
    for item in block.items:
        blocks = item_blocks(item)
        if len(blocks) == 1 and type(blocks[0]) is Paragraph:
            text = _paragraph(blocks[0])
        elif len(parts := write_each(blocks)) == 1 or (len(parts) == 2 and _is_tight(blocks)):
            text = "\n".join(parts)
        else:
            text, gap = "\n\n".join(parts), "\n\n"
        items.append(hang(f"{bullet} " if item.number is None else f"{item.number}{stop} ", text))
    return gap.join(items)


def _is_tight(blocks: list[Block]) -> bool:
    """Whether two blocks need no blank line. Only a list that starts at 1 may follow text so."""
    match blocks:
        case [Paragraph(), ItemList(items)]:
            return items[0].number in (None, 1)
    return False


def _table(table: Table) -> str:
    width = max(map(len, table.rows))
    header, body = (table.rows[0], table.rows[1:]) if table.has_header else ([], table.rows)
    lines = [_row(header + [Cell([])] * (width - len(header))), "|" + " --- |" * width]
    # Short rows are valid, and in a very wide table padding them could outgrow the page.
    padded = width if width <= _MAX_PADDED_COLUMNS else 0
    return "\n".join(lines + [_row(row + [Cell([])] * (padded - len(row))) for row in body])


def _row(cells: list[Cell]) -> str:
    texts = [write_inline(cell.spans).replace("|", "\\|") if cell.spans else "" for cell in cells]
    return f"| {' | '.join(texts)} |".replace("\n", "<br>")
