"""A page as chunks for retrieval, each with the place that it can be cited by.

The page becomes a flat list of units, each with a bond that says how firmly it joins the one
before. It is cut at its weakest bond, and each half again, until every piece fits. Where a stretch
is cut does not depend on how long its paragraphs are. So an edit moves no cut outside the piece
that holds it, whereas filling one chunk after another would move all later ones.
"""

import hashlib
import json
import re
import zlib
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial, reduce
from itertools import accumulate, pairwise
from typing import NamedTuple
from urllib.parse import quote

from plainpage.model import tree
from plainpage.model.document import Chunk, Document
from plainpage.model.options import invalid, whole_number
from plainpage.model.tree import ATOMIC, Block, Cell, Heading, Paragraph, Span
from plainpage.model.urls import without_anchor
from plainpage.model.writers.markdown import write_markdown
from plainpage.reading.nodes import GAP, PAUSES, Node, is_term, padded_text
from plainpage.reading.sections import Notes, Section, anchor_to_cite, anchors_of, open_after

MAX_SIZE = 10**9
PASSAGE_CHARS = 800

# The bonds, the weakest first. 1 to 6 are those of headings. A sequel completes the block before:
# it is an example, or the list that a colon announces.
_RULE_OR_PAGE, _ANCHOR, _BLOCK, _SEQUEL, _DESCRIPTION = range(7, 12)
_A_LEVEL_DOWN = 20
"""Inside a list or a definition, every bond is firmer than any outside it."""
_AFTER_TITLE = 10_000
"""Firmer than all: a heading, a term or a table's header is never left as a chunk's last line."""

# Shares of the size:
_SMALL = 1 / 4
_LONGEST_TITLES = _LONGEST_NOTE = 1 / 2
_MOSTLY_MARKUP = 3 / 4
_SURELY_OVER = 1.5  # tokens do not add up exactly, but past this a stretch is not even written

_MAX_DEPTH = 12
_MAX_LABEL_CHARS = 100
_MAX_SIGNATURE_CHARS = 500
_MAX_SIGNATURE_ANCHORS = 2
_MAX_TITLE_CHARS = 1000  # every chunk below a heading repeats it
_MAX_OUTER_TITLES = 32
_MANY_CUTS = 32
_KEY_CHARS = 40
_OPENERS = (tree.Rule, tree.PageMarker)
_OPENING = re.compile(r"\A(?:(?:#{1,6} .*|<!-- page .*|---$)\n*)+", re.M)
_FENCE = re.compile("```|~~~")
_SIGN = re.compile(r"\W")

Length = Callable[[str], int]
Sections = tuple[Section, ...]


def chunks_of(
    page: Document, size: int, length: Length = len, *, apart: bool = False
) -> list[Chunk]:
    """With `apart`, no two sections, named entries, or pages of a PDF share a chunk."""
    whole_number("size", size, 1, MAX_SIZE)
    if not callable(length) or not isinstance(length("a"), int | float):
        raise invalid("length", "must be a function from a text to a number, such as len")
    if not (blocks := list(_divisible(page.blocks, size, length))):
        return []
    splitter = _Splitter(Node(blocks), page.earlier_headings, size, length)
    address = without_anchor(page.final_url or page.url or "")
    places = []
    for piece in splitter.pieces(apart):
        own = splitter.units_in(piece.start, piece.end)
        if not piece.text.strip() or all(type(unit.node.value) is tree.Rule for unit in own):
            continue
        opening = next((unit for unit in own if not unit.is_title), own[-1])
        number = opening.page or page.first_page
        place = f"#page={number}" if number else _fragment(own, opening)
        url = address if "#" in address else address + place or None  # a route leaves no room
        headings = [section.title[:_MAX_TITLE_CHARS] for section in opening.sections]
        places.append((piece.text, headings, url))
    return list(with_ids(places, page.name))


def passages_of(page: Document) -> list[tuple[str, list[str], str]]:
    """Small chunks for `find` to rank. Each is given below its headings, so it has none itself."""
    chunks = chunks_of(page, PASSAGE_CHARS, apart=True)
    texts = (_OPENING.sub("", chunk.text) for chunk in chunks)
    return [(text, c.headings, c.url or "") for text, c in zip(texts, chunks, strict=True) if text]


def with_ids(
    chunks: Iterable[tuple[str, list[str], str | None]], name: str | None
) -> Iterator[Chunk]:
    """From the text, headings and URL of each chunk of one page, which may be a file with a name."""
    seen: Counter[str] = Counter()
    for text, headings, url in chunks:
        identity = json.dumps([url, headings, text])
        # Without an address, only its name tells one file's chunks from those of another.
        if name and not (url or "").partition("#")[0]:
            identity += json.dumps(name)
        seen[identity] += 1
        digest = hashlib.sha256(f"{seen[identity]} {identity}".encode()).hexdigest()
        yield Chunk(digest[:32], text, headings, url)


def _divisible(blocks: list[Block], size: int, length: Length) -> Iterator[Block]:
    """The blocks, less a Markdown document's front matter, and in a form that is safe to cut."""
    for index, block in enumerate(blocks):
        match block:
            case tree.Authored(text, is_content=False) if not index and text[:3] in ("---", "+++"):
                pass
            case tree.Authored(text, opening="") if _FENCE.search(text) and length(text) > size:
                from plainpage.model.parsing import meaning_of

                # Cut as text, a long list could leave the code in one of its items open.
                yield from meaning_of(block) or [block]
            case _:
                yield block


@dataclass(slots=True, eq=False)
class _Unit:
    """A paragraph, a heading, a listing or a table's row."""

    node: Node
    is_title: bool
    """It only introduces what follows."""
    sections: Sections
    anchor_above: str | None
    """Of the nearest heading, term or block that it stands under."""
    header: int | None
    """Of a table's row: the index of the unit that is repeated above it."""
    bond: int = 0
    """With the unit before."""
    ends_at: int = 0
    """Of a heading, a first term or a named block: the firmest bond that would end its section or entry."""
    own_anchor: str | None = None
    anchor_before: str | None = None
    page: int | None = None

    def opens_place(self) -> bool:
        """A section or a page, or an entry that has an anchor to be cited by."""
        is_free = self.bond < _AFTER_TITLE and self.bond % _A_LEVEL_DOWN <= _BLOCK
        return self.bond < _ANCHOR or (is_free and bool(self.own_anchor) and self.header is None)

    def covers(self, later: Sequence["_Unit"]) -> bool:
        """Whether its section or entry goes on through these units."""
        return self.ends_at > 0 and all(unit.bond % _AFTER_TITLE > self.ends_at for unit in later)


def _fragment(own: list[_Unit], opening: _Unit) -> str:
    """Of the innermost title that all of the chunk stands under, or else of where it begins."""
    titles = own[: own.index(opening)]
    covering = [unit for at, unit in enumerate(titles) if unit.covers(own[at + 1 :])]
    candidates = [
        *(unit.own_anchor for unit in (*reversed(covering), *titles, opening)),
        opening.anchor_above,
        # For the first chunk, the top of the page is nearer than a section further down.
        *(unit.own_anchor for unit in own if own[0].node.start),
        opening.anchor_before,
    ]
    anchor = next(filter(None, candidates), None)
    return "#" + quote(anchor, safe="!$&'*+,;=:@/?", errors="replace") if anchor else ""


def _units_of(root: Node, earlier_headings: Sequence[Block]) -> list[_Unit]:
    units: list[_Unit] = []
    _add_units(units, root, 0, (), reduce(open_after, earlier_headings, ()), None)
    for last, unit in pairwise(units):
        unit.anchor_before = last.own_anchor or last.anchor_before
        unit.page = unit.page or last.page
        _bind_to_title(last, unit)
    return units


def _add_units(
    units: list[_Unit], parent: Node, depth: int, outer: Sections, own: Sections, above: str | None
) -> None:
    """`outer` and `above` are the sections and the nearest anchor around `parent`."""
    entry_anchor, base = None, min(depth, _MAX_DEPTH) * _A_LEVEL_DOWN
    has_header = getattr(parent.value, "has_header", False)
    for index, node in enumerate(parent.children):
        value, before, first = node.value, parent.children[index - 1] if index else None, len(units)
        anchor, own = anchor_to_cite(value), open_after(own, value)
        is_heading = isinstance(value, Heading)
        opens_entry = is_term(value) and not (before and is_term(before.value))
        if is_heading or opens_entry:
            entry_anchor = None
        nearest = entry_anchor or next((s.anchor for s in reversed(own) if s.anchor), above)
        if node.is_unit:
            is_title = _is_title(node) or is_term(parent.value) or (has_header and not index)
            header = first - index if has_header and index else None
            page = value.number if type(value) is tree.PageMarker else None
            units.append(_Unit(node, is_title, outer + own, nearest, header, page=page))
        else:
            _add_units(units, node, depth + 1, outer + own, (), anchor or nearest)
        opening = units[first]
        opening.own_anchor = opening.own_anchor or anchor
        if before:
            opening.bond = base + _bond(before, node)
        if is_heading or opens_entry:
            opening.ends_at = base + (value.level if is_heading else _BLOCK)
        elif anchors_of(value):
            opening.ends_at = opening.ends_at or base + _ANCHOR
        if is_term(value):
            entry_anchor = entry_anchor or opening.own_anchor
        # What follows a signature is its description. An item or a row is complete in itself.
        elif opening.own_anchor and isinstance(value, tree.Anchored) and not is_heading:
            entry_anchor = opening.own_anchor if _is_signature(node) else entry_anchor


def _is_title(node: Node) -> bool:
    is_label = node.length <= _MAX_LABEL_CHARS and _announces(node)
    return is_label or isinstance(node.value, (Heading, *_OPENERS)) or node.value is GAP


def _bind_to_title(title: _Unit, unit: _Unit) -> None:
    """Unless nothing stands below it, as with an empty section or a term with no definition."""
    value = title.node.value
    if isinstance(value, _OPENERS):
        # The cut that would have come here comes before the page marker or the rule.
        title.bond = title.bond if title.bond >= _AFTER_TITLE else min(title.bond, unit.bond)
    is_outranked = unit.bond < _RULE_OR_PAGE and not isinstance(value, Heading)
    is_empty = unit.bond <= title.ends_at or is_outranked
    if title.is_title and (isinstance(value, _OPENERS) or value is GAP or not is_empty):
        unit.bond += _AFTER_TITLE


def _bond(before: Node, node: Node) -> int:
    value = node.value
    if isinstance(value, Heading):
        return value.level
    if isinstance(value, _OPENERS):
        return _RULE_OR_PAGE
    if isinstance(value, tree.Entry):
        return _BLOCK if value.is_term and not is_term(before.value) else _DESCRIPTION
    if type(value) is list:
        return _SEQUEL if value and value[0].repeated else _BLOCK
    if _announces(before):
        return _SEQUEL
    if _is_named(node):
        return _ANCHOR
    if _is_signature(before):
        return _DESCRIPTION
    is_listing = isinstance(value, tree.Code | tree.Formula) or getattr(value, "closing", None)
    return _SEQUEL if is_listing else _BLOCK


def _is_named(node: Node) -> bool:
    """Whether it opens with an anchor. A listing with many has one for each line."""
    if names := anchors_of(node.value):
        return not (isinstance(node.value, tree.Code) and len(names) > _MAX_SIGNATURE_ANCHORS)
    return not node.is_unit and _is_named(node.children[0])


def _announces(node: Node) -> bool:
    is_prose = isinstance(node.value, Paragraph | tree.Authored)
    return is_prose and node.text.endswith((":", "："))


def _is_signature(node: Node) -> bool:
    """Not all manuals use terms. Some have a line of code, a label, or a table of one row."""
    value = node.value
    if node.length > _MAX_SIGNATURE_CHARS or isinstance(value, tree.DefinitionList):
        return False
    if _is_named(node) or (isinstance(value, tree.Table) and len(value.rows) == 1):
        return True
    if not isinstance(value, Paragraph):
        return False
    words = [span for span in value.spans if any(map(str.isalpha, span.text))]
    is_label = node.length <= _MAX_LABEL_CHARS and node.text[-1:].isalnum()
    return is_label or all(span.marks & (tree.CODE | tree.BOLD) for span in words)


class _LongUnit:
    """A paragraph, listing or row that is too long for one chunk, and the places to cut it."""

    def __init__(self, node: Node) -> None:
        self.start, self.text = node.start, padded_text(node.value)
        parts = node.children or [node]
        self._leaves = [leaf for part in parts for leaf in part.children or [part]]
        self._starts = [leaf.start for leaf in self._leaves]
        self._cells = [cell.start for cell in node.children if type(cell.value) is Cell]
        self._prose = "".join(map(_without_inner_pauses, self._leaves))

    def cuts(self, start: int, end: int) -> Sequence[int]:
        """The best kind that lies within a stretch; none inside an image or a formula."""
        found = _within(self._cells, start, end) or self._at(PAUSES, self._prose, start, end)
        found = found or _within(self._starts, start, end)
        leaf = self._leaves[bisect_right(self._starts, start) - 1].value
        if found or (type(leaf) is Span and leaf.marks & ATOMIC):
            return found
        return self._at([*PAUSES, _SIGN], self.text, start, end) or range(start + 1, end)

    def is_one_style(self, start: int, end: int) -> bool:
        """A row counts as such, since any part of it has the table's header."""
        return bool(self._cells) or not _within(self._starts, start, end)

    def plain(self, start: int, end: int) -> str:
        """A stretch without its markup. Targets follow their words, so that nothing is lost."""
        within = slice(bisect_right(self._starts, start) - 1, bisect_left(self._starts, end))
        parts, cells = [], set(_within(self._cells, start, end))
        for leaf in self._leaves[within]:
            parts.append(" | " if leaf.start in cells else "")
            parts.append(leaf.text[max(start - leaf.start, 0) : end - leaf.start])
            if type(span := leaf.value) is Span:
                parts += [f" ({url})" for url in (span.source, span.link) if url]
        return "".join(parts).strip()

    def _at(self, pauses: list[re.Pattern[str]], text: str, start: int, end: int) -> list[int]:
        for pause in pauses:
            matches = pause.finditer(text, start - self.start, end - self.start)
            if found := [at for match in matches if (at := self.start + match.end()) < end]:
                return found
        return []


def _within(offsets: list[int], start: int, end: int) -> list[int]:
    return offsets[bisect_right(offsets, start) : bisect_left(offsets, end)]


def _without_inner_pauses(leaf: Node) -> str:
    value = leaf.value
    is_whole = type(value) is Span and (value.link or value.marks & (ATOMIC | tree.CODE))
    return "X" * leaf.length if is_whole or type(value) is Cell else leaf.text or " "


class _Piece(NamedTuple):
    start: int
    end: int
    text: str
    is_plain: bool = False
    """It has lost its markup, so it cannot be written again with a neighbour."""


class _Splitter:
    def __init__(self, root: Node, earlier: Sequence[Block], size: int, length: Length) -> None:
        self._root, self._size, self._length = root, size, length
        self._notes = Notes(root, links=False)
        self._units = _units_of(root, earlier)
        self._starts = [*(unit.node.start for unit in self._units), root.end]
        self._note = cache(partial(self._written, share=_LONGEST_NOTE))
        of_nothing = length("")
        self._totals = [0, *accumulate(length(u.node.text) - of_nothing for u in self._units)]

    def pieces(self, apart: bool = False) -> list[_Piece]:
        openings = [at for at, unit in enumerate(self._units) if apart and unit.opens_place()]
        bounds = sorted({0, *openings, len(self._units)})
        return [piece for first, end in pairwise(bounds) for piece in self._between(first, end)]

    def units_in(self, start: int, end: int) -> list[_Unit]:
        return self._units[bisect_right(self._starts, start) - 1 : bisect_left(self._starts, end)]

    def _between(self, first: int, end: int) -> list[_Piece]:
        """The pieces of `units[first:end]`."""
        if whole := self._whole(first, end):
            return [whole]
        units, last = self._units, end - 1
        weakest = min((unit.bond for unit in units[first + 1 : end]), default=_AFTER_TITLE)
        # A section or an entry that fits stays whole, even if the heading above it must go.
        # A longer run is an index. Taking a chunk at a time off its end would be quadratic.
        for at in range(first + 1, min(end, first + 1 + _MAX_OUTER_TITLES)):
            if not units[at - 1].is_title:
                break
            if weakest > units[at].ends_at > 0 and (rest := self._whole(at, end)):
                return [*self._between(first, at), rest]
        start, node = self._starts[first], units[last].node
        if weakest >= _AFTER_TITLE and self._fits(start, node.start, _LONGEST_TITLES):
            return self._inside(first, last, _LongUnit(node), start, node.end)
        cuts = [at for at in range(first + 1, end) if units[at].bond == weakest]
        cut = _choose(cuts, lambda at: units[at].node.text[:_KEY_CHARS])
        return self._joined(self._between(first, cut), self._between(cut, end))

    def _whole(self, first: int, end: int) -> _Piece | None:
        is_over = self._is_over(first, end)
        return None if is_over else self._fitting(self._starts[first], self._starts[end])

    def _is_over(self, first: int, end: int) -> bool:
        return self._totals[end] - self._totals[first] > _SURELY_OVER * self._size

    def _fits(self, start: int, end: int, share: float) -> bool:
        return start == end or self._written(start, end, share) is not None

    def _written(self, start: int, end: int, share: float) -> str | None:
        """The Markdown of a stretch, if it is within this share of the size."""
        header = self._units[bisect_right(self._starts, start) - 1].header
        if header is not None and self._is_over(header, header + 1):
            return None  # or a vast header would be written again for every row
        text = write_markdown(self._root.take(start, end))
        return text if self._length(text) <= share * self._size else None

    def _fitting(self, start: int, end: int) -> _Piece | None:
        """With the notes that it cites. Only a small stretch gives up a note for lack of room."""
        if (own := self._written(start, end, 1)) is None:
            return None
        text = own
        for stretch in self._notes.cited_in(own, start, end):
            if not (note := self._note(*stretch)):
                continue
            if self._length(longer := f"{text}\n\n{note}") <= self._size:
                text = longer
            elif self._length(own) > _SMALL * self._size:
                return None
        return _Piece(start, end, text)

    def _inside(self, first: int, last: int, unit: _LongUnit, start: int, end: int) -> list[_Piece]:
        """A stretch of unit `last`. It may begin with the titles from unit `first` on."""
        own = max(start, unit.start)
        size = (self._totals[last + 1] - self._totals[last]) * (end - own) / len(unit.text)
        if size <= 2 * _SURELY_OVER * self._size and (whole := self._fitting(start, end)):
            return [whole]
        is_hopeless = unit.is_one_style(own, end) and not self._fits(own, own + 1, _MOSTLY_MARKUP)
        if is_hopeless or not (cuts := unit.cuts(own, end)):
            titles = self._between(first, last) if start < own else []
            return [*titles, *self._plain(unit.plain(own, end), own, end)]
        cut = _choose(cuts, lambda at: unit.text[at - unit.start : at - unit.start + _KEY_CHARS])
        inside = partial(self._inside, first, last, unit)
        return self._joined(inside(start, cut), inside(cut, end))

    def _plain(self, text: str, start: int, end: int) -> list[_Piece]:
        """A link or a table's header leaves no room. Give up the markup, and never the text."""
        if self._root.value == (blocks := [Paragraph([Span(text)])]):
            raise invalid("size", f"is too small: {self._size:,} has no room for {text[:20]!r}")
        pieces = _Splitter(Node(blocks), (), self._size, self._length).pieces() if text else []
        return [_Piece(start, end, piece.text, is_plain=True) for piece in pieces]

    def _joined(self, left: list[_Piece], right: list[_Piece]) -> list[_Piece]:
        """A small side joins the piece beside it, if there is room."""
        if not (left and right) or left[-1].is_plain or right[0].is_plain:
            return left + right
        lone = [side[0].text for side in (left, right) if len(side) == 1]
        is_small = len(lone) == 1 and self._length(lone[0]) < _SMALL * self._size
        if is_small and (both := self._fitting(left[-1].start, right[0].end)):
            return [*left[:-1], both, *right[1:]]
        return left + right


def _choose(cuts: Sequence[int], words_at: Callable[[int], str]) -> int:
    """One near the middle. Among many, the words decide, so that an insertion seldom moves it."""
    if len(cuts) < _MANY_CUTS:
        return cuts[len(cuts) // 2]
    middle = cuts[len(cuts) * 3 // 8 : len(cuts) * 5 // 8]
    return min(middle, key=lambda at: zlib.crc32(words_at(at).encode(errors="replace")))
