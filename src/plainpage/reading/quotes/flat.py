"""Blocks as one marked text, a passage of which can be shown, and linked to.

The link has a text directive, `text=[prefix-,]start[,end][,-suffix]`, and a browser takes the first
place that fits. Each term has to be whole words within one block, spelt as in the page's own text.
So terms are short, and avoid whatever we write in our own way.
"""

import io
import math
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import compress, groupby
from operator import itemgetter
from typing import NamedTuple
from urllib.parse import quote

from plainpage.model import tree
from plainpage.model.tree import Block, Span
from plainpage.model.words import strip_controls
from plainpage.model.writers.text import span_text
from plainpage.reading.nodes import Node, Stretch, values_in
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

_OURS = "".join([EXTRA, NOTE, tokens.LIST_NUMBER, FORMULA])
_STOPS = "，。、；：！？"
# Quotation marks may come from a style sheet, and are then not in the page's text.
# Without spaces, only punctuation shows where a browser's dictionary will end a word.
_WORD = re.compile(
    rf"([{_OURS}]).*?\1|~~{SEAM}|{SEAM}~~"
    rf"|(?P<word>[^\s^“”{_OURS}{SEAM}{STRUCK}{_STOPS}]++[{_STOPS}]*+|[{_STOPS}]++)",
    re.S,
)
# To a browser, a word and the raised mark that touches it are one word.
_TOUCHING = re.compile(rf"(?<=\w)[{NOTE}^]|(?<=[{NOTE}^])\w")
_REACH = 600
_MAX_TERM_CHARS = 300
_WHOLE_WORDS = 8
_TERM_WORDS = (4, 8, 16)
_CONTEXT_WORDS = (3, 10)


class Flat(tokens.Tokens):
    """Its source is the marked text. It knows the sections and the PDF page of each place."""

    def __init__(self, blocks: list[Block]) -> None:
        self.scripts: set[str] = set()
        """The texts that stand raised or lowered."""
        self._page, self._out = 1, io.StringIO()
        self._places: list[tuple[int, tuple[Section, ...], int]] = [(0, (), 1)]
        self._page_breaks: dict[int, dict[int, int]] = {}
        """By a block's id: the page that begins at a character or a row of it."""
        for block in blocks:
            if isinstance(block, tree.PageMarker) and (on := block.carries_on):
                self._page_breaks.setdefault(id(on[0]), {})[on[1]] = block.number
        self._add_blocks(blocks)
        with self._out:
            super().__init__(self._out.getvalue())

    def place_of(self, offset: int) -> tuple[tuple[Section, ...], int]:
        return self._places[bisect_right(self._places, offset, key=itemgetter(0)) - 1][1:]

    def wording(self, start: int, end: int, has_extras: bool) -> str:
        """A passage to show. Struck-out text keeps its marks, even where it has only a part of it."""
        passage = self.source[start:end]
        if self.source.count(STRUCK, 0, start) % 2:
            passage = f"~~{passage.removeprefix('~~')}"
        if self.source.count(STRUCK, 0, end) % 2:
            passage = f"{passage.removesuffix('~~')}~~"
        if not has_extras:
            whole = EXTRA * (self.source.count(EXTRA, 0, start) % 2) + passage
            passage = _EXTRAS.sub(lambda extra: " " * (" " in extra[0]), whole)
        passage = re.sub(f" +(?=[{BLOCK}{SECTION}])", "", passage)
        return re.sub(r"\n+", "\n", passage.translate(_SHOWN)).strip()

    def directive(self, start: int, end: int, everything: tokens.Tokens) -> tuple[str, bool]:
        """For a passage, and whether it is sure to lead there when a browser searches `everything`."""
        # These words decide where the browser's match begins.
        openings = {
            str(terms): tokens.Tokens(f"{terms.prefix} {terms.start} {terms.suffix}").words
            for terms in _candidates(self.source, start, end)
        }
        spell = tokens.speller(openings.values())
        letters = spell(
            compress(everything.words, everything.is_outside(EXTRA, tokens.LIST_NUMBER))
        )
        places = {
            text: len(words) and letters.count(spell(words)) for text, words in openings.items()
        }
        best = min(places, key=lambda text: places[text] or math.inf, default="")
        return best, places.get(best) == 1

    def _add_blocks(self, blocks: Iterable[object]) -> None:
        add = self._out.write
        for block in blocks:
            sections = open_after(self._places[-1][1], block)
            self._places.append((self._out.tell(), sections, self._page))
            breaks = self._page_breaks.get(id(block), {})
            match block:
                case tree.Heading(_, spans):
                    add(SECTION + self._line(spans) + BLOCK)
                case tree.Paragraph(spans):
                    for count, page in breaks.items():
                        before = self._line(Node(block).take(0, count))
                        self._places.append((self._out.tell() + len(before), sections, page))
                    add(self._line(spans) + BLOCK)
                case tree.Code(text) | tree.Verbatim(text):
                    add(strip_controls(text) + BLOCK)
                case tree.Formula(tex):
                    add(_formula(tex, "$$") + BLOCK)
                case tree.Table(rows):
                    for index, row in enumerate(rows):
                        if index in breaks:
                            self._places.append((self._out.tell(), sections, breaks[index]))
                        add("\t".join(map(self._cell, row)) + BLOCK)
                case tree.Item(_, inner) if block.marker:
                    add(f"{tokens.LIST_NUMBER}{block.marker}{tokens.LIST_NUMBER} ")
                    self._add_blocks(inner)
                case tree.Footnote(label, inner):
                    add(f"{NOTE}[{strip_controls(label)}]{NOTE} ")
                    self._add_blocks(inner)
                case tree.PageMarker(number):
                    self._page = number
                case tree.Authored():
                    from plainpage.model.parsing import meaning_of

                    self._add_blocks(meaning_of(block))
                case _:
                    self._add_blocks(values_in(block))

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


class Directive(NamedTuple):
    prefix: str
    start: str
    end: str = ""
    suffix: str = ""

    def __str__(self) -> str:
        prefix, start, end, suffix = (quote(term, safe="").replace("-", "%2D") for term in self)
        terms = [prefix and f"{prefix}-", start, end, suffix and f"-{suffix}"]
        return f"text={','.join(filter(None, terms))}"


def _candidates(text: str, start: int, end: int) -> Iterator[Directive]:
    """The shortest first."""
    least = max(0, start - _REACH)
    for mark in _OURS:  # the search must not start inside such a stretch
        if text.count(mark, 0, least) % 2:
            least = text.rfind(mark, 0, least)
    words = [found.span() for found in _WORD.finditer(text, least, end + _REACH) if found["word"]]
    words = [word for word in words if word[1] - word[0] <= _MAX_TERM_CHARS]
    words = [w for w in words if not any(_TOUCHING.match(text, at) for at in w)] or words
    before = [word for word in words if word[1] <= start][::-1]
    inside = [word for word in words if word[1] > start and word[0] < end]
    after = [word for word in words if word[0] >= end]
    if not inside:
        return

    def term(run: list[Stretch]) -> str:
        return text[min(run)[0] : max(run)[1]] if run else ""

    def between(*two: Stretch) -> str:
        return text[min(two)[1] : max(two)[0]]

    def run_of(nearest: list[Stretch], most: int) -> list[Stretch]:
        """As many as follow one another with no more than a space between."""
        run = nearest[:1]
        for word in nearest[1:most]:
            if between(run[-1], word) not in ("", " ") or len(term([*run, word])) > _MAX_TERM_CHARS:
                break
            run.append(word)
        return run

    def context(edge: Stretch, nearest: list[Stretch], size: int) -> str:
        """It may lie in the next block, but nothing else may come between."""
        return "" if between(edge, *nearest[:1]).strip() else term(run_of(nearest, size))

    def terms(size: int) -> Directive:
        if len(run_of(inside, max(size, _WHOLE_WORDS))) == len(inside):
            return Directive("", term(inside))
        first = run_of(inside, size)
        rest = inside[len(first) :]
        # The browser ends at the first place that has the last words.
        for most in _TERM_WORDS:
            last = run_of(rest[::-1], most)
            if text.find(term(last), rest[0][0]) == min(last)[0]:
                break
        return Directive("", term(first), term(last))

    yield from map(terms, _TERM_WORDS)
    # Context from the same block is safest: the page may have something between two blocks.
    contexts, first = [], run_of(inside, _TERM_WORDS[-1])
    for size in _CONTEXT_WORDS:
        prefix = context(first[0], before, size)
        suffix = context(first[-1], inside[len(first) :] + after, size)
        contexts.append(terms(_TERM_WORDS[0])._replace(prefix=prefix))
        contexts += [Directive(own, term(first), "", suffix) for own in ("", prefix)]
    opens_block = len(run_of([inside[0], *before], 2)) == 1
    yield from sorted(contexts, key=lambda directive: opens_block and bool(directive.prefix))
