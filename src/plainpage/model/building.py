"""The steps that several formats share when they build blocks and spans."""

import re
from collections.abc import Iterator
from string import ascii_lowercase

from plainpage.model import tree
from plainpage.model.tree import Block, Span, merge

_SHORT_CELL_CHARS = 80
_MAX_REPEATED_CHARS = 5000
_MAX_SPELT_NUMBER = 4000
# fmt: off
_ROMAN = {
    "m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40,
    "x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1,
}
# fmt: on
_CURRENCY = "[$€£¥₹₩₽₺₪฿]"
# These look at raised text between two "^", with its neighbours. First what reads right on the line.
_LEVEL = re.compile(
    rf"\^(?:[®™©℠*†‡°%¢]+|TM|[A-Z]{{0,3}}{_CURRENCY})\^"
    r"|[\dIVX]\^(?:st|nd|rd|th|[eè]re?|re|e|ème)\^"
    r"|\d\^[.,](?:\d\d|-)\^"
    rf"|\d[.,]\^\d\d\^\s?(?:{_CURRENCY}|zł|kr|EUR)|{_CURRENCY}\s?\d+(?:[,. ]\d{{3}})*[.,]\^\d\d\^"
    rf"|\d\^{_CURRENCY}\s?\d\d\^"
)
_CENTS = re.compile(
    rf"{_CURRENCY}\s?\d+(?:[,. ]\d{{3}})*\^\d\d\^|\d\^\d\d(?:\^\s?{_CURRENCY}(?!\s?\d)|\s?{_CURRENCY}\^)"
)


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
    if len(spans) == 1:
        text, marks, link, _ = spans[0]
        if not (marks or "\n" in text or (link and "#" in link)):
            return tree.Heading(level, spans)
    if len({span.link for span in spans}) == 1 and "#" in (spans[0].link or ""):
        spans = [span._replace(link=None) for span in spans]
    plain = [Span(it.text.replace("\n", " "), it.marks & ~tree.BOLD, *it[2:]) for it in spans]
    return tree.Heading(level, merge(plain))


def emboldened(spans: list[Span]) -> list[Span]:
    return merge(span._replace(marks=span.marks | tree.BOLD) for span in spans)


def joined(parts: list[list[Span]], gap: str) -> list[Span]:
    if len(parts) == 1:
        return parts[0]
    return merge([span for part in parts for span in (Span(gap), *part)][1:])


def size_of(spans: list[Span]) -> int:
    """The characters of their text and their URLs."""
    return sum(len(span.text) + len(span.link or "") + len(span.source) for span in spans)


def repeat_of(spans: list[Span], copies: int = _MAX_REPEATED_CHARS) -> tree.Cell | None:
    """What a merged cell shows in each of the other places that it covers.

    That is itself, or its opening words if so many `copies` would swamp the table.
    """
    size = size_of(spans)
    if size > _SHORT_CELL_CHARS and size * copies > _MAX_REPEATED_CHARS:
        opening, room = [], _SHORT_CELL_CHARS
        for text, marks, _, _ in spans:
            if len(text) > room:
                cut = "" if marks & tree.ATOMIC else text[:room].rsplit(" ", 1)[0]
                opening += [Span(cut, marks)] * bool(cut) + [Span(" …")]
                break
            if text:
                opening.append(Span(text, marks & ~tree.IMAGE))
                room -= len(text)
        spans = tree.trimmed(merge(opening))
    return tree.Cell(spans, repeated=True) if spans else None


def spelt(number: int, style: str) -> str:
    """A list's counter in one of the styles of HTML's `type`: "1", "a", "A", "i" or "I"."""
    if style == "1" or not 0 < number < _MAX_SPELT_NUMBER:
        return str(number)
    text = ""
    if style in "aA":
        while number:
            number, letter = divmod(number - 1, len(ascii_lowercase))
            text = ascii_lowercase[letter] + text
    else:
        for letters, value in _ROMAN.items():
            times, number = divmod(number, value)
            text += letters * times
    return text.upper() if style.isupper() else text


def labelled(label: list[Span], blocks: list[Block]) -> list[Block]:
    """The label opens the first paragraph, or stands above a block of another kind."""
    if blocks and type(blocks[0]) is tree.Paragraph:
        spans = merge([*label, Span(" "), *blocks[0].spans])
        return [tree.Paragraph(spans, anchors=blocks[0].anchors), *blocks[1:]]
    return [tree.Paragraph(label), *blocks]


def item_blocks(item: tree.Item) -> list[Block]:
    """For a format that counts only in digits, where any other label must be part of the text."""
    return labelled([Span(item.label)], item.blocks) if item.label else item.blocks


def lowered(spans: list[Span]) -> list[Span]:
    """Puts on the line what is raised only for its looks: the "th" of 4th, ™, cents, a fraction."""
    level, before = [], ""
    for at, span in enumerate(spans):
        if span.marks & tree.SUPERSCRIPT and not span.marks & tree.ATOMIC:
            after = spans[at + 1].text[:5] if at + 1 < len(spans) else ""
            around, under = f"{before}^{span.text}^{after}", spans[at + 2 : at + 3]
            if span.link == spans[at - 1].link and _CENTS.search(around):
                # The point must differ from a mark that groups the thousands.
                point = "," if re.search(r"\.\d{3}$", before) else "."
                span = Span(point + span.text, span.marks & ~tree.SUPERSCRIPT, span.link)
            elif re.search(r"\^\d+\^[⁄/] ?$", around) and under and under[0].marks & tree.SUBSCRIPT:
                spans[at + 2] = under[0]._replace(marks=under[0].marks & ~tree.SUBSCRIPT)
                span = Span(" " * before[-1:].isdigit() + span.text, spans[at + 2].marks, span.link)
            elif _LEVEL.search(around):
                span = span._replace(marks=span.marks & ~tree.SUPERSCRIPT)
        level.append(span)
        before = (before + span.text[-20:])[-20:].replace("^", "")
    return merge(level)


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
                    marker = Span(f"{item.marker or '•'} ")
                    yield [marker, *flattened(item.blocks, with_repeats=with_repeats)]
            case tree.Table(rows):
                for row in rows:
                    cells = [cell for cell in row if with_repeats or not cell.repeated]
                    yield joined([cell.spans for cell in cells if cell.spans], "; ")


def prefix_notes(blocks: list[Block], prefix: str) -> bool:
    """Every entry counts its notes from 1. Returns whether it has any."""
    notes = [block for block in walk(blocks) if isinstance(block, tree.Footnote)]
    for note in notes:
        note.label = prefix + note.label
    every = list(walk(blocks if notes else []))
    texts = [it.spans for it in every if isinstance(it, tree.Paragraph | tree.Heading)]
    rows = [row for it in every if isinstance(it, tree.Table) for row in it.rows]
    texts += [cell.spans for row in rows for cell in row]
    # A cell that spans rows shares its spans with its repeats.
    for spans in {id(spans): spans for spans in texts}.values():
        for index, span in enumerate(spans):
            if span.marks & tree.NOTE:
                spans[index] = span._replace(text=prefix + span.text)
    return bool(notes)
