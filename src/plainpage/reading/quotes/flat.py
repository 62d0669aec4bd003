"""Blocks as one string, in which control characters mark what a quote may leave out."""

import re
from bisect import bisect_right
from itertools import groupby
from operator import itemgetter

from plainpage.model import tree
from plainpage.model.lazy import lazy
from plainpage.model.tree import Block, Span
from plainpage.model.words import strip_controls
from plainpage.model.writers.text import span_text
from plainpage.reading.nodes import Node
from plainpage.reading.quotes import tokens
from plainpage.reading.quotes.tokens import BLOCK, EXTRA, FORMULA, NOTE, SEAM, SECTION, STRUCK
from plainpage.reading.sections import Section, open_after

_SHOWN = str.maketrans(BLOCK + SECTION, "\n\n", tokens.OPTIONAL + SEAM + FORMULA)
_EXTRAS = re.compile(f" ?{EXTRA}[^{EXTRA}]*{EXTRA} ?")
_SHIFTED = tree.SUPERSCRIPT | tree.SUBSCRIPT
_BRACKETED = re.compile(r"\[[^\]]{1,20}\]")
_NOTE_NUMBERS = re.compile(r"[\d,– -]+")
# After anything else, a raised number may be a power.
_BEFORE_A_NOTE = re.compile(r"""(?:[.,;:!?"”’]|[^\W\d]{4})$""")


class Flat:
    """The text, and the sections and PDF page that hold at each place in it."""

    def __init__(self, blocks: list[Block]) -> None:
        self.scripts: set[str] = set()
        """The texts that stand raised or lowered."""
        self._parts: list[str] = []
        self._length, self._page = 0, 1
        self._places: list[tuple[int, tuple[Section, ...], int]] = [(0, (), 1)]
        self._page_breaks: dict[int, dict[int, int]] = {}
        """By a block's id: the page that begins at a character or a row of it."""
        for block in blocks:
            if isinstance(block, tree.PageMarker) and (on := block.carries_on):
                self._page_breaks.setdefault(id(on[0]), {})[on[1]] = block.number
        self._add_blocks(blocks)
        self.text = "".join(self._parts)
        self._parts.clear()

    @lazy
    def tokens(self) -> tokens.Tokens:
        return tokens.Tokens(self.text)

    def place_of(self, offset: int) -> tuple[tuple[Section, ...], int]:
        return self._places[bisect_right(self._places, offset, key=itemgetter(0)) - 1][1:]

    def wording(self, start: int, end: int, has_extras: bool) -> str:
        """A passage to show. Struck-out text keeps its marks, even where it has only a part of it."""
        passage = self.text[start:end]
        if self.text.count(STRUCK, 0, start) % 2 and not passage.startswith("~~"):
            passage = f"~~{passage}"
        if self.text.count(STRUCK, 0, end) % 2 and not passage.endswith("~~"):
            passage = f"{passage}~~"
        if not has_extras:
            whole = EXTRA * (self.text.count(EXTRA, 0, start) % 2) + passage
            passage = _EXTRAS.sub(lambda extra: " " * (" " in extra[0]), whole)
        passage = re.sub(f" +(?=[{BLOCK}{SECTION}])", "", passage)
        return re.sub(r"\n+", "\n", passage.translate(_SHOWN)).strip()

    def _add(self, text: str) -> None:
        self._parts.append(text)
        self._length += len(text)

    def _add_blocks(self, blocks: list[Block]) -> None:
        for block in blocks:
            sections = open_after(block, self._places[-1][1])
            self._places.append((self._length, sections, self._page))
            breaks = self._page_breaks.get(id(block), {})
            match block:
                case tree.Heading(_, spans):
                    self._add(SECTION + self._line(spans) + BLOCK)
                case tree.Paragraph(spans):
                    for count, page in breaks.items():
                        before = self._line(Node(block).take(0, count))
                        self._places.append((self._length + len(before), sections, page))
                    self._add(self._line(spans) + BLOCK)
                case tree.Code(text) | tree.Verbatim(text):
                    self._add(strip_controls(text) + BLOCK)
                case tree.Formula(tex):
                    self._add(_formula(tex, "$$") + BLOCK)
                case tree.Table(rows):
                    for index, row in enumerate(rows):
                        if index in breaks:
                            self._places.append((self._length, sections, breaks[index]))
                        self._add("\t".join(map(self._cell, row)) + BLOCK)
                case tree.ItemList(items):
                    for item in items:
                        if item.marker:
                            self._add(f"{tokens.LIST_NUMBER}{item.marker}{tokens.LIST_NUMBER} ")
                        self._add_blocks(item.blocks)
                case tree.Footnote(label, inner):
                    self._add(f"{NOTE}[{strip_controls(label)}]{NOTE} ")
                    self._add_blocks(inner)
                case tree.Quote(inner):
                    self._add_blocks(inner)
                case tree.DefinitionList(entries):
                    self._add_blocks([part for entry in entries for part in entry.blocks])
                case tree.PageMarker(number):
                    self._page = number
                case tree.Authored():
                    from plainpage.model.parsing import meaning_of

                    self._add_blocks(meaning_of(block))

    def _cell(self, cell: tree.Cell) -> str:
        if cell.repeated:
            return EXTRA + strip_controls(span_text(cell.spans)) + EXTRA
        return self._line(cell.spans)

    def _line(self, spans: list[Span]) -> str:
        parts, before = [], ""
        for marks, [*alike] in groupby(spans, lambda span: span.marks & (tree.STRIKE | _SHIFTED)):
            text = "".join([before := _span(span, before) for span in alike])
            parts.append(f"{STRUCK}~~{SEAM}{text}{SEAM}~~{STRUCK}" if marks & tree.STRIKE else text)
            if marks & _SHIFTED:
                self.scripts.add("".join([span.text for span in alike]))
        return "".join(parts).replace(f"{SEAM}~~{STRUCK}{STRUCK}~~{SEAM}", "")


def _formula(tex: str, dollars: str) -> str:
    fence = EXTRA + dollars + EXTRA
    return fence + FORMULA + strip_controls(tex) + FORMULA + fence


def _span(span: Span, before: str) -> str:
    text = span.text if span.text.isprintable() else strip_controls(span.text)
    if span.marks & tree.IMAGE:
        return f"{EXTRA} {text} {EXTRA}"
    if span.marks & tree.NOTE:
        return f"{NOTE}[{text}]{NOTE}"
    if span.marks & tree.MATH:
        return _formula(text, "$")
    if span.marks & tree.SUPERSCRIPT:
        is_cited = _NOTE_NUMBERS.fullmatch(text) and _BEFORE_A_NOTE.search(before[-4:])
        is_note = is_cited or span.link or _BRACKETED.fullmatch(text)
        # Run together, 10 and a raised 5 would read as 105.
        text = f"^{text}" if text.lstrip("-−+")[:1].isdigit() else text
        return NOTE + text + NOTE if is_note else text
    return text
