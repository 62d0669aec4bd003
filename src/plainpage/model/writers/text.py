"""Blocks as plain text: the words of the Markdown, without its syntax, targets or images.

A mark stays only where the bare words would say something else: ~~struck~~, 2^n, a_i.
"""

import re
from itertools import groupby

from plainpage.model import tree
from plainpage.model.tree import Block, Span
from plainpage.model.writers.markdown import hang

_SHIFTED = tree.SUPERSCRIPT | tree.SUBSCRIPT
_SPELT_OUT = tree.IMAGE | tree.NOTE | tree.STRIKE | _SHIFTED
_ONE_TERM = re.compile(r"[-−+]?\w+(?:[.,]\d+)*|\([^()]*\)")
_PADDED = re.compile(r"(\s*)(.*\S)(\s*)", re.S)


def write_text(blocks: list[Block], gap: str = "\n\n") -> str:
    return gap.join(filter(None, map(_block, blocks)))


def span_text(spans: list[Span]) -> str:
    if not [span for span in spans if span.marks & _SPELT_OUT]:
        return "".join([span.text for span in spans])
    text = ""
    for is_struck, alike in groupby(spans, lambda span: span.marks & tree.STRIKE):
        words = _with_scripts(list(alike))
        text += _PADDED.sub(r"\1~~\2~~\3", words, 1) if is_struck and words.strip() else words
    return "\n".join(filter(None, (" ".join(line.split()) for line in text.split("\n"))))


def _with_scripts(spans: list[Span]) -> str:
    groups = groupby(spans, lambda span: span.marks & _SHIFTED)
    parts = [(0, ""), *[(shift, "".join(map(_span, alike))) for shift, alike in groups], (0, "")]
    return "".join(
        _script(text, shift, parts[at - 1][1], parts[at + 1][1]) if shift else text
        for at, (shift, text) in enumerate(parts)
    )


def _script(text: str, marks: int, before: str, after: str) -> str:
    """Raised or lowered text, between its neighbours. Run together, 10 and a raised 5 are 105."""
    before, after = before[-1:].strip(), after[:1]
    is_small_print = not before and any(map(str.isalpha, text))
    # H2O needs no mark.
    is_count = marks & tree.SUBSCRIPT and text.isdigit()
    counts_atoms = is_count and not (before.isdigit() or after.isdigit())
    if is_small_print or counts_atoms or text.startswith("[") or not any(map(str.isalnum, text)):
        return text
    is_one_term = _ONE_TERM.fullmatch(text) and not after.isalnum()
    return ("^" if marks & tree.SUPERSCRIPT else "_") + (text if is_one_term else f"({text})")


def _span(span: Span) -> str:
    if span.marks & tree.IMAGE:
        return " "
    return f"[{span.text}]" if span.marks & tree.NOTE else span.text


def _cell_text(spans: list[Span]) -> str:
    """A picture may be all that a cell says."""
    return span_text(spans) or " ".join([span.text for span in spans]).strip()


def _block(block: Block) -> str:
    match block:
        case tree.Paragraph(spans) | tree.Heading(_, spans):
            return span_text(spans)
        case tree.Code(text) | tree.Formula(text) | tree.Verbatim(text):
            return text
        case tree.ItemList(items):
            texts = [(item.marker or "-", write_text(item.blocks, "\n")) for item in items]
            return "\n".join(hang(f"{marker} ", text) for marker, text in texts if text)
        case tree.Table(rows):
            cells = ([_cell_text(cell.spans) for cell in row] for row in rows)
            return "\n".join("\t".join(row).replace("\n", " ").rstrip() for row in cells)
        case tree.Quote(blocks):
            return write_text(blocks)
        case tree.DefinitionList(entries):
            return write_text([part for entry in entries for part in entry.blocks])
        case tree.Footnote(label, blocks):
            return f"[{label}] {write_text(blocks)}"
        case tree.PageMarker():
            return f"[{block.name}]"
        case tree.Rule():
            return ""
        case tree.Authored():
            from plainpage.model.parsing import meaning_of

            return write_text(meaning_of(block))
