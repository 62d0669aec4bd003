"""The runs that were kept, with the frames around them, become the document's blocks."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import groupby

from turbohtml import Element

from plainpage.formats.html.layout import START, Frame, Kind, Layout, Place, Run
from plainpage.formats.html.spans import SpanMaker
from plainpage.formats.html.tables import Grid, is_bare
from plainpage.formats.html.tree import HEADINGS, LISTS, NOTE, stated_number
from plainpage.model import tree
from plainpage.model.building import heading, spelt
from plainpage.model.lazy import pattern
from plainpage.model.tree import IMAGE, Anchored, Block, Heading, Item, LooseAnchor, Paragraph, Span
from plainpage.model.words import strip_controls, tidy

_MAX_HEADING_CHARS = 300
_BLANK_LINES = pattern(r"\A(?:[ \t]*\n)+")
_STYLE = pattern(r"(lower|upper)-?(?:alpha|latin|(roman))|list-(?:alpha|(roman))")
_OWN_LABEL = pattern(r"\s*\(?(?:\d{1,3}(?:\.\d+)*|[a-zA-Z]|[ivx]{1,5})[.)]\s")
_TITLES, _LIST = (*HEADINGS, "dt"), ", ".join(LISTS)
_PIECES_AHEAD = 4
_OPENING_CHARS = 30
# fmt: off
_CITED_TAGS = frozenset((
    *_TITLES, "a", "span", "code", "b", "strong", "p", "pre", "blockquote", "section", "dl", "dd",
    "ul", "ol", "li", "table", "tr", "td", "th",
))
# fmt: on


class Composer:
    def __init__(self, layout: Layout, spans: SpanMaker) -> None:
        self._layout, self._spans = layout, spans
        self._children: dict[Frame | None, list[Run | Frame]] = {}
        self._anchors: dict[Run | Frame, tuple[str, ...]] = {}

    def compose(self, runs: list[Run]) -> list[Block]:
        self._children, self._anchors = {None: []}, _anchors_of(self._layout, runs)
        self._spans.pictures.among(runs)
        children = self._children
        for run in runs:
            child: Run | Frame = run
            frame = run.frame
            # A cell's text goes straight to its table, sparing a list for each cell.
            if frame and frame.tag == "td" and is_bare(frame.element):
                frame = frame.parent
            while frame and frame not in children:
                children[frame] = [child]
                child, frame = frame, frame.parent
            children[frame].append(child)
        blocks = self._blocks(children.pop(None))
        # A rule that separates nothing says nothing.
        while blocks and isinstance(blocks[-1], tree.Rule):
            blocks.pop()
        return blocks

    def _blocks(self, children: list[Run | Frame]) -> list[Block]:
        blocks: list[Block] = []
        anchors = self._anchors
        for child in children:
            first = len(blocks)
            if isinstance(child, Frame):
                blocks += self._framed(child)
            elif child.kind == Kind.TEXT:
                if spans := self._spans.spans(child):
                    blocks.append(Paragraph(spans))
            elif child.kind != Kind.RULE:
                blocks += self._verbatim(child)
            elif blocks and type(blocks[-1]) is not tree.Rule:
                blocks.append(tree.Rule())
            if child in anchors and blocks[first:] and isinstance(top := blocks[first], Anchored):
                top.anchors = anchors[child] + top.anchors
        return blocks

    def _framed(self, frame: Frame) -> list[Block]:
        tag, children = frame.tag, self._children.pop(frame)
        if tag in LISTS:
            return self._list(frame, children)
        if tag == "table":
            return self._table(frame, children)
        if tag == "dl":
            entries = [
                tree.Entry(isinstance(child, Frame) and child.tag == "dt", blocks)
                for child in children
                if (blocks := self._blocks([child]))
            ]
            return [tree.DefinitionList(entries)] if entries else []
        if not (blocks := self._blocks(children)):
            return []
        if tag in HEADINGS:
            return _as_heading(int(tag[1]), blocks)
        if tag == NOTE:
            label = re.sub(r"[^\w-]", "", frame.element.attr("data-label") or "")
            return [tree.Footnote(label or "note", blocks)]
        return [tree.Quote(blocks)] if tag == "blockquote" else blocks

    def _verbatim(self, run: Run) -> list[Block]:
        if run.kind == Kind.FORMULA:
            return [tree.Formula(tex)] if (tex := tidy(run.text)) else []
        code = strip_controls(self._layout.texts[run.start])
        listing = self._layout.styles[run.start][2]
        # Blank lines at either end go. The lines between stay as they are, to the last space.
        end = f"{code}\n".index("\n", len(code.rstrip()))
        language = (listing and listing.attr("data-language")) or ""
        return [tree.Code(_BLANK_LINES.sub("", code[:end]), language)] if code.strip() else []

    def _list(self, frame: Frame, children: list[Run | Frame]) -> list[Block]:
        markers = _markers(frame.element)
        blocks: list[Block] = []
        items: list[Item] = []
        for child in children:
            item = child if isinstance(child, Frame) and child.tag == "li" else None
            # An item without anchors is only its children, and reading those at once is quicker.
            is_plain = item and item not in self._anchors
            inner = self._blocks(self._children.pop(item) if is_plain else [child])
            if item and inner:
                number, label = markers.get(item.element, (None, ""))
                items.append(Item(number, inner, label))
            elif items and isinstance(child, Frame) and child.tag in LISTS:
                # Editors write a sublist beside its item; browsers show it below.
                items[-1].blocks += inner
            elif inner:
                blocks += _as_lists(items) + inner
                items = []
        return blocks + _as_lists(items)

    def _table(self, frame: Frame, children: list[Run | Frame]) -> list[Block]:
        grid, caption = Grid(frame.element), list[Block]()
        for child in children:
            if isinstance(child, Frame) and child.tag in ("td", "th"):
                grid.fill(child.element, self._blocks([child]))
            elif isinstance(child, Run) and (cell := child.frame) and cell is not frame:
                if spans := self._spans.spans(child):
                    anchors = self._anchors.get(cell, ())
                    grid.content[cell.element] = tree.Cell(spans, False, anchors)
            else:
                caption += self._blocks([child])
        return grid.blocks(caption)


def _as_heading(level: int, blocks: list[Block]) -> list[Block]:
    """A heading is one line. One that was never closed has swallowed blocks: they follow it."""
    spans: list[Span] = []
    anchors, taken = list[str](), 0
    for block in blocks:
        if not isinstance(block, Paragraph):
            break
        joined = [*spans, Span(" "), *block.spans] if spans else block.spans
        if spans and sum(len(span.text) for span in joined) > _MAX_HEADING_CHARS:
            break
        spans, taken = joined, taken + 1
        anchors += block.anchors
    if not [span for span in spans if span.text.strip() and not span.marks & IMAGE]:
        return blocks
    title = heading(level, spans)
    title.anchors = tuple(anchors)
    return [title, *blocks[taken:]]


def _markers(listing: Element) -> dict[Element, tuple[int | None, str]]:
    """The number or else the label of each item of a list that counts, as a browser shows it."""
    if listing.tag == "ol":
        style = _counter_style(listing) or "1"
    elif not (listing.attr("style") and (style := _counter_style(listing))):
        return {}
    items = [item for item in listing.iter_elements("li") if item.closest(_LIST) == listing]
    step = 1 if listing.attr("reversed") is None else -1
    number = stated_number(listing, "start", 1 if step == 1 else len(items))
    found: dict[Element, tuple[int | None, str]] = {}
    for item in items:
        own = (len(item.attrs) and _counter_style(item)) or style
        number = stated_number(item, "value", number)
        if own == "none" and _OWN_LABEL.match(item.text):
            found[item] = None, ""
        # Markdown has no marker for a negative or a ten-digit number either.
        elif own in ("1", "none") and 0 <= number < 10**9:
            found[item] = number, ""
        else:
            found[item] = None, f"{spelt(number, own.replace('none', '1'))}."
        number += step
    return found


def _counter_style(element: Element) -> str:
    """As the `type` attribute spells it."""
    stated = f"{element.attr('style', '')} {element.attr('class', '')}".lower()
    if found := _STYLE.search(stated):
        style = "i" if found[2] or found[3] else "a"
        return style.upper() if found[1] == "upper" else style
    if re.search(r"list-(?:style(?:-type)?: ?)?decimal", stated):
        return "1"
    if element.tag != "ul" and re.search(r"list-(?:style(?:-type)?: ?none|none|unstyled)", stated):
        return "none"
    return style if (style := element.attr("type") or "") in ("a", "A", "i", "I") else ""


def _as_lists(items: list[Item]) -> list[Block]:
    """One list, unless most items are sections: those stand free, where an outline finds them."""
    sections = [item for item in items if len(item.blocks) > 1 and _is_headed(item.blocks)]
    are_sections = 2 * len(sections) > len(items)
    blocks: list[Block] = []
    # A list has numbers throughout, or none.
    kinds = groupby(items, lambda i: (are_sections and _is_headed(i.blocks), i.number is None))
    for (is_section, _), alike in kinds:
        if is_section:
            blocks += [block for item in alike for block in _section(item)]
        else:
            blocks.append(tree.ItemList(list(alike)))
    return blocks


def _is_headed(blocks: list[Block]) -> bool:
    """Words before an item's one heading would seem to belong to the section above."""
    for block in blocks:
        if type(block) is Heading:
            return True
        if type(block) is not Paragraph or not all(span.marks & IMAGE for span in block.spans):
            break
    return len(blocks) > 2 and sum(type(block) is Heading for block in blocks) > 1


def _section(item: Item) -> list[Block]:
    """The item's number goes into its heading, unless the page has put it there."""
    if item.marker:
        first = next(block for block in item.blocks if type(block) is Heading)
        words = "".join([span.text for span in first.spans])
        if not re.match(rf"\W*(?:\w+ )?0*{item.number}\b", words):
            first.spans = tree.merge([Span(f"{item.marker} "), *first.spans])
    return item.blocks


def _anchors_of(layout: Layout, kept: list[Run]) -> dict[Run | Frame, tuple[str, ...]]:
    """For each place, the first thing in it that was kept, as the largest whole that it holds."""
    anchors: dict[Run | Frame, list[str]] = {}
    for place, first, last in _ranges(layout, layout.places):
        index = bisect_left(kept, first.start, key=START)
        if index < len(kept) and kept[index].start <= last.start:
            holder: Run | Frame = kept[index]
            frame, depth = kept[index].frame, place.frame.depth if place.frame else 0
            while frame and frame.depth > depth:
                holder, frame = frame, frame.parent
            anchors.setdefault(holder, []).extend(_names(layout, place, kept[index]))
    return {holder: tuple(names) for holder, names in anchors.items()}


def names_around(layout: Layout, run: Run) -> tuple[str, ...]:
    """Of the places that hold a run, those that begin with it first."""
    at, own, outer = layout.index(run), list[str](), list[str]()
    # An anchor may also announce the run from the end of the one before it.
    near = [p for p in layout.places if p.start <= at <= max(p.end, p.start + 1)]
    for place, first, last in _ranges(layout, near):
        if first is run:
            own += _names(layout, place, run)
        elif first.start <= run.start <= last.start:
            outer += map(LooseAnchor, place.names)
    return (*own, *outer)


def _names(layout: Layout, place: Place, run: Run) -> list[str]:
    """As anchors of the first run that is kept of the place."""
    if place.tag in _CITED_TAGS:
        before = layout.texts[run.start : min(place.piece, run.start + _OPENING_CHARS)]
        is_cited = sum(map(len, before)) <= _OPENING_CHARS
    else:
        is_cited = (
            run.tag in _TITLES and run is layout.runs[place.start] and place.end > place.start
        )
    return place.names if is_cited else [*map(LooseAnchor, place.names)]


def _ranges(layout: Layout, places: list[Place]) -> Iterator[tuple[Place, Run, Run]]:
    """Each place with its first and last run. An element's own name comes before any other."""
    runs = layout.runs
    for place in sorted(places, key=lambda place: place.end <= place.start):
        start, piece = place.start, place.piece
        # Old manuals put a heading's anchor at the end of the paragraph before it.
        if piece and start + 1 < len(runs) and runs[start + 1].tag in _TITLES:
            is_late = runs[start].start < piece > runs[start].end - _PIECES_AHEAD
            start += is_late and not "".join(layout.texts[piece : runs[start].end]).strip()
        if start < len(runs):
            yield place, runs[start], runs[max(place.end - 1, start)]
