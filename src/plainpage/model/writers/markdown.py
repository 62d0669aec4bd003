"""Blocks as GitHub Flavored Markdown."""

import re
from collections.abc import Iterator
from itertools import groupby

from plainpage.model import tree
from plainpage.model.building import emboldened, item_blocks
from plainpage.model.tree import Block, Cell, ItemList, Paragraph
from plainpage.model.writers.inline import fence, inert_tex, write_inline

_MAX_PADDED_COLUMNS = 24
_LINE_START = re.compile(r"\n(?!\n)")
_BLOCK_START = re.compile(
    r"""^(?:
      (?=\#{1,6}(?:\ |$) | > | [-+*](?:\ |$) | ~~~
        | [-=_|:][-=_|:\ ]*$ | \*[*\ ]*$            # a rule, an underline, or a table's second row
        | \[(?!\^)(?:[^\[\]\\]|\\.){1,999}\]: # a link definition
      )
    | \d{1,9}(?=[.)](?:\ |$))
    )""",
    re.X,
)
_AUTHORED = frozenset((tree.Authored, tree.AuthoredHeading))
_RESHAPED = frozenset((tree.DefinitionList, ItemList))
# A reader without footnotes would take such a note for a link definition, and hide it.
_LIKE_A_LINK_TARGET = re.compile(r"""(?:<[^>\n]*>|[^ \n]+)(?: +["'(].*["')])? *$""", re.M)


def write_markdown(blocks: list[Block]) -> str:
    if _AUTHORED.isdisjoint(map(type, blocks)):
        return "\n\n".join(_write_each(blocks))
    parts = []
    for at, block in enumerate(blocks):  # an author's blocks keep the gaps between them
        gap = getattr(block, "gap", "\n\n") if type(blocks[at - 1]) in _AUTHORED else "\n\n"
        parts += [gap, "\n\n".join(_write_each([block]))]
    return "".join(parts[1:])


def _write_each(blocks: list[Block]) -> list[str]:
    written, other_marker = [], False
    for block in blocks if _RESHAPED.isdisjoint(map(type, blocks)) else _reshaped(blocks):
        text = _paragraph(block) if type(block) is Paragraph else _block(block, other_marker)
        written.append(text)
        # Two lists in a row stay two lists only if their markers differ.
        other_marker = type(block) is ItemList and not other_marker
    return written


def _paragraph(paragraph: Paragraph) -> str:
    text = write_inline(paragraph.spans)
    if "\n" not in text:
        return text if text[:1].isalpha() else _escape_start(text)
    return "  \n".join(map(_escape_start, text.split("\n")))


def _escape_start(line: str) -> str:
    """Keep it from opening a heading, list, quotation, rule or table."""
    found = line[:1] in "#>-+*~=_|:[0123456789" and _BLOCK_START.match(line)
    return f"{found[0]}\\{line[found.end() :]}" if found else line


def _reshaped(blocks: list[Block]) -> Iterator[Block]:
    """As Markdown has them."""
    for block in blocks:
        if type(block) is tree.DefinitionList:
            for entry in block.entries:
                yield from _reshaped([_as_term(it) if entry.is_term else it for it in entry.blocks])
        elif type(block) is ItemList and block.items[0].number is not None:
            # A reader counts on from a list's first number, so any other number must start a list.
            runs = groupby(enumerate(block.items), lambda pair: (pair[1].number or 0) - pair[0])
            yield from (ItemList([item for _, item in run]) for _, run in runs)
        else:
            yield block


def _as_term(block: Block) -> Block:
    """Markdown has no definition lists: a term is a bold line above its definition."""
    if isinstance(block, Paragraph) and not all(span.marks & tree.CODE for span in block.spans):
        return Paragraph(emboldened(block.spans))
    return block


def _block(block: Block, other_marker: bool) -> str:
    match block:
        case ItemList():
            return _list(block, other_marker)
        case tree.AuthoredHeading():
            return block.text
        case tree.Heading():
            text = write_inline(block.spans)
            if text.endswith("#"):
                text = re.sub(r"(?<![^ ])#+$", r"\\\g<0>", text)
            return f"{'#' * block.level} {text}"
        case tree.Code(text, language):
            ticks = fence(text, 3)
            return f"{ticks}{language}\n{text}\n{ticks}"
        case tree.Table():
            return _table(block)
        case tree.Quote(blocks):
            lines = write_markdown(blocks).split("\n")
            return "\n".join([f"> {line}" if line else ">" for line in lines])
        case tree.Footnote(label, blocks):
            note = write_markdown(blocks)
            if _LIKE_A_LINK_TARGET.match(note):
                note = f"<!-- --> {note}" if len(blocks) > 1 else f"{note} <!-- -->"
            return hang(f"[^{label}]: ", note, 4)
        case tree.Formula(tex):
            return f"$${inert_tex(tex)}$$"
        case tree.PageMarker():
            return f"<!-- {block.name} -->"
        case tree.Rule():
            return "---"
        case tree.Verbatim(text):
            return text
        case tree.Authored():
            return block.source
    return write_markdown([block])


def hang(marker: str, text: str, indent: int | None = None) -> str:
    """The marker before the first line, and the other lines indented below it."""
    if "\n" not in text:
        return marker + text
    return marker + _LINE_START.sub("\n" + " " * (indent or len(marker)), text)


def _list(block: ItemList, other_marker: bool) -> str:
    bullet, stop = ("+", ")") if other_marker else ("-", ".")
    items, gap = [], "\n"
    for item in block.items:
        blocks = item_blocks(item)
        if len(blocks) == 1 and type(blocks[0]) is Paragraph:
            text = _paragraph(blocks[0])
        elif len(parts := _write_each(blocks)) == 1 or (len(parts) == 2 and _is_tight(blocks)):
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


def _table(table: tree.Table) -> str:
    width = max(map(len, table.rows))
    header, *body = table.rows if table.has_header else [[], *table.rows]
    # Short rows are valid, and in a very wide table padding them could outgrow the page.
    padded = width if width <= _MAX_PADDED_COLUMNS else 0
    rows = [_row(row, padded) for row in body]
    return "\n".join([_row(header, width), "|" + " --- |" * width, *rows])


def _row(cells: list[Cell], width: int) -> str:
    texts = [write_inline(cell.spans).replace("|", "\\|") if cell.spans else "" for cell in cells]
    return f"| {' | '.join(texts + [''] * (width - len(cells)))} |".replace("\n", "<br>")
