"""The steps from a document's bytes to a Document."""

import re
import struct
from importlib import import_module

from plainpage.formats.file import Extent, File
from plainpage.formats.office import kinds
from plainpage.formats.office.context import Context, running_lines
from plainpage.formats.office.deck import deck_blocks
from plainpage.formats.office.problems import damaged, unreadable
from plainpage.model.document import Document
from plainpage.model.options import Options
from plainpage.model.tree import Block, Heading
from plainpage.model.writers.text import span_text

# What reading a number, an index or a record raises when the file holds something else there.
_MALFORMED = (ValueError, LookupError, ArithmeticError, OSError, TypeError, struct.error)


def read(file: File, kind: str, options: Options, extent: Extent) -> Document:
    context = Context(file, options)
    try:
        blocks = _blocks(kind, context)
    except _MALFORMED as problem:
        raise damaged("it holds a value that its format does not allow") from problem
    if not blocks:
        raise unreadable(" ".join(["has no text.", *context.warnings]).removesuffix("."))
    return file.document(
        kind,
        **context.fields,
        warnings=list(context.warnings),
        blocks=blocks if extent else [],
        anchors=context.anchors,
    )


def _blocks(kind: str, context: Context) -> list[Block]:
    blocks = import_module(f"{__package__}.{kinds.ALL[kind]}").read(context.file.body, context)
    if kind in kinds.DECKS:
        blocks = list(deck_blocks(blocks, context.options.pages))
    opening = next((span_text(one.spans) for one in blocks[:3] if isinstance(one, Heading)), "")
    if not (context.fields.get("title") or "sheets" in kinds.ALL[kind]):
        context.fields["title"] = None if re.fullmatch(r"(Slide \d+)?", opening) else opening
    headers, footers = (_running(texts, blocks, context) for texts in context.running)
    return [*headers, *blocks, *footers, *context.footnotes()]


def _running(texts: list[str], body: list[Block], context: Context) -> list[Block]:
    """Headers or footers, without what only repeats a heading."""
    headings = {span_text(block.spans) for block in body if texts and isinstance(block, Heading)}
    return context.paragraphs(line for line in running_lines(texts) if line not in headings)
