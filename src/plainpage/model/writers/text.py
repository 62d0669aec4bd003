"""Blocks as plain text: the words of the Markdown, without its syntax, targets or images."""

from plainpage.model.tree import (
    IMAGE,
    NOTE,
    SUPERSCRIPT,
    Authored,
    Block,
    Code,
    DefinitionList,
    Footnote,
    Formula,
    Heading,
    ItemList,
    PageMarker,
    Paragraph,
    Quote,
    Rule,
    Span,
    Table,
    Verbatim,
)
from plainpage.model.writers.markdown import hang

_SPELT_OUT = IMAGE | NOTE | SUPERSCRIPT


def write_text(blocks: list[Block], gap: str = "\n\n") -> str:
    return gap.join(filter(None, map(_block, blocks)))


def span_text(spans: list[Span]) -> str:
    if not [span for span in spans if span.marks & _SPELT_OUT]:
        return "".join([span.text for span in spans])
    text = "".join(map(_span, spans))
    return "\n".join(filter(None, (" ".join(line.split()) for line in text.split("\n"))))


def _span(span: Span) -> str:
    if span.marks & IMAGE:
        return " "
    if span.marks & NOTE:
        return f"[{span.text}]"
    # Run together, 10 and a raised 5 would read as 105.
    raised_number = span.marks & SUPERSCRIPT and span.text.lstrip("-−+")[:1].isdigit()
    return f"^{span.text}" if raised_number else span.text


def _block(block: Block) -> str:
    match block:
        case Paragraph(spans) | Heading(_, spans):
            return span_text(spans)
        case Code(text) | Formula(text) | Verbatim(text):
            return text
        case ItemList(items):
            texts = [(item.number, write_text(item.blocks, "\n")) for item in items]
            return "\n".join(hang("- " if n is None else f"{n}. ", t) for n, t in texts if t)
        case Table(rows):
            cells = ([("" if c.repeated else span_text(c.spans)) for c in row] for row in rows)
            return "\n".join("\t".join(row).replace("\n", " ").rstrip() for row in cells)
        case Quote(blocks):
            return write_text(blocks)
        case DefinitionList(entries):
            return write_text([part for entry in entries for part in entry.blocks])
        case Footnote(label, blocks):
            return f"[{label}] {write_text(blocks)}"
        case PageMarker(number):
            return f"[page {number}]"
        case Rule():
            return ""
        case Authored():
            from plainpage.model.parsing import meaning_of

            return write_text(meaning_of(block))
