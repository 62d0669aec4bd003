"""Blocks as one string, in which control characters mark what a quote may leave out."""

import re
from bisect import bisect_right
from itertools import groupby
from operator import itemgetter

from plainpage.model import tree
from plainpage.model.tree import Block, Span
from plainpage.model.words import strip_controls, tidy
from plainpage.model.writers.text import span_text
from plainpage.reading.sections import heading_of

# Each of these stands before and after a stretch of its kind. Their codes are distinct bits.
EXTRA = "\x01"
"""Only the Markdown has it: an image's description, a formula's dollars, a repeated cell."""
NOTE = "\x02"
LIST_NUMBER = "\x04"
STRUCK = "\x08"
OPTIONAL = EXTRA + NOTE + LIST_NUMBER + STRUCK

SEAM = "\x03"
"""A browser's text may differ from ours here."""
FORMULA = "\x05"
"""Before and after TeX, which a browser shows as something else."""
# Both count as white space.
BLOCK = "\x1e"
SECTION = "\x1d"

_SHOWN = str.maketrans(BLOCK + SECTION, "\n\n", OPTIONAL + SEAM + FORMULA)
_BRACKETED = re.compile(r"\[[^\]]{1,20}\]")
_NOTE_NUMBERS = re.compile(r"[\d,– -]+")
# After anything else, a raised number may be a power.
_BEFORE_A_NOTE = re.compile(r"""(?:[.,;:!?"”’]|[^\W\d]{4})$""")


def shown(text: str) -> str:
    return re.sub(r"\n+", "\n", re.sub(" +(?=[\x1d\x1e])", "", text).translate(_SHOWN)).strip()


class Flat:
    """The text, and the headings and PDF page that hold at each place in it."""

    def __init__(self, blocks: list[Block]) -> None:
        self._parts: list[str] = []
        self._length = 0
        self._paths: list[tuple[int, tuple[tuple[int, str], ...]]] = [(0, ())]
        self._pages = [(0, 1)]
        self._page = 1
        self._page_breaks: dict[int, dict[int, int]] = {}
        """By a block's id: the page that begins at a character or a row of it."""
        for block in blocks:
            # A marker that an earlier release stored lacks the field.
            if isinstance(block, tree.PageMarker) and (on := getattr(block, "carries_on", None)):
                self._page_breaks.setdefault(id(on[0]), {})[on[1]] = block.number
        self._add_blocks(blocks)
        self.text = "".join(self._parts)
        self._parts.clear()

    def headings_at(self, offset: int) -> list[str]:
        path = self._paths[bisect_right(self._paths, offset, key=itemgetter(0)) - 1][1]
        return [title for _, title in path]

    def page_at(self, offset: int) -> int:
        return self._pages[bisect_right(self._pages, offset, key=itemgetter(0)) - 1][1]

    def _add(self, text: str) -> None:
        self._parts.append(text)
        self._length += len(text)

    def _add_blocks(self, blocks: list[Block]) -> None:
        for block in blocks:
            if heading := heading_of(block):
                above = [entry for entry in self._paths[-1][1] if entry[0] < heading[0]]
                self._paths.append((self._length, (*above, (heading[0], tidy(heading[1])))))
                self._add(SECTION)
            self._add_block(block)
            if self._pages[-1][1] != self._page:
                self._pages.append((self._length, self._page))

    def _add_block(self, block: Block) -> None:
        match block:
            case tree.Paragraph(spans) | tree.Heading(_, spans):
                for count, page in self._page_breaks.get(id(block), {}).items():
                    self._pages.append((self._length + len(_line(_first(spans, count))), page))
                self._add(_line(spans) + BLOCK)
            case tree.Code(text) | tree.Verbatim(text):
                self._add(strip_controls(text) + BLOCK)
            case tree.Formula(tex):
                self._add(_formula(tex, "$$") + BLOCK)
            case tree.Table(rows):
                breaks = self._page_breaks.get(id(block), {})
                for index, row in enumerate(rows):
                    if index in breaks:
                        self._pages.append((self._length, breaks[index]))
                    self._add("\t".join(map(_cell, row)) + BLOCK)
            case tree.ItemList(items):
                for item in items:
                    if item.number is not None:
                        self._add(f"{LIST_NUMBER}{item.number}.{LIST_NUMBER} ")
                    self._add_blocks(item.blocks)
            case tree.Footnote(label, blocks):
                self._add(f"{NOTE}[{strip_controls(label)}]{NOTE} ")
                self._add_blocks(blocks)
            case tree.Quote(blocks):
                self._add_blocks(blocks)
            case tree.DefinitionList(entries):
                self._add_blocks([part for entry in entries for part in entry.blocks])
            case tree.PageMarker(number):
                self._page = number
            case tree.Authored():
                from plainpage.model.parsing import meaning_of

                self._add_blocks(meaning_of(block))


def _first(spans: list[Span], count: int) -> list[Span]:
    """The spans of the first `count` characters."""
    kept = []
    for span in spans:
        if count <= 0:
            break
        kept.append(span._replace(text=span.text[:count]))
        count -= len(span.text)
    return kept


def _cell(cell: tree.Cell) -> str:
    if cell.repeated:
        return EXTRA + strip_controls(span_text(cell.spans)) + EXTRA
    return _line(cell.spans)


def _formula(tex: str, dollars: str) -> str:
    fence = EXTRA + dollars + EXTRA
    return fence + FORMULA + strip_controls(tex) + FORMULA + fence


def _line(spans: list[Span]) -> str:
    parts, before = [], ""
    for is_struck, alike in groupby(spans, lambda span: span.marks & tree.STRIKE):
        text = []
        for span in alike:
            text.append(before := _span(span, before))
        parts.append(
            f"{STRUCK}~~{SEAM}{''.join(text)}{SEAM}~~{STRUCK}" if is_struck else "".join(text)
        )
    return "".join(parts)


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
        if is_cited or span.link or _BRACKETED.fullmatch(text):
            return NOTE + _raised(text) + NOTE
        return _raised(text)
    return text


def _raised(text: str) -> str:
    """Run together, 10 and a raised 5 would read as 105."""
    return f"^{text}" if text.lstrip("-−+")[:1].isdigit() else text
