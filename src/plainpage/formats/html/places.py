"""The places that a URL's fragment can point to, and the block that each one belongs to."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence

from turbohtml import Element

from plainpage.formats.html.layout import START, Frame, Layout, Place, Run
from plainpage.formats.html.tree import HEADINGS
from plainpage.model.tree import LooseAnchor

_TITLES = (*HEADINGS, "dt")
_HOLDERS = ", ".join((*_TITLES, "pre"))
_NAMED = "[id]:not(script, link, style, input, svg *), a[name]"
_MAX_NAME_CHARS = 500
_PIECES_AHEAD = 4
_OPENING_CHARS = 30
# fmt: off
_CITED_TAGS = frozenset((
    *_TITLES, "a", "span", "code", "b", "strong", "p", "pre", "blockquote", "section", "dl", "dd",
    "ul", "ol", "li", "table", "tr", "td", "th",
))
# fmt: on


def find_names(root: Element) -> dict[Element, list[str]]:
    """Taken before normalising, which removes permalinks. A name in a heading, term or listing
    counts for all of it.
    """
    names: dict[Element, list[str]] = {}
    # Of two elements with one name, a browser goes to the first.
    seen = set()
    for element in root.select(_NAMED):
        for name in element.attr("id"), element.attr("name") if element.tag == "a" else None:
            if name and name not in seen and len(name) <= _MAX_NAME_CHARS:
                seen.add(name)
                names.setdefault(element.closest(_HOLDERS) or element, []).append(name)
    return names


def anchors_of(layout: Layout, kept: Sequence[Run]) -> dict[Run | Frame, tuple[str, ...]]:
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
    """Of the places that hold a run, the nearest first."""
    at = layout.index(run)
    # An anchor may also announce the run from the end of the one before it.
    near = [
        place for place in layout.places if place.start <= at <= max(place.end, place.start + 1)
    ]
    around = [
        (first is not run, _names(layout, place, run) if first is run else _loose(place))
        for place, first, last in _ranges(layout, near)
        if first.start <= run.start <= last.start
    ]
    return tuple([name for _, names in sorted(around, key=lambda p: p[0]) for name in names])


def _names(layout: Layout, place: Place, run: Run) -> list[str]:
    """As anchors of the first run that is kept of the place."""
    if place.tag not in _CITED_TAGS:
        opens_title = run is layout.runs[place.start] and run.tag in _TITLES
        return place.names if opens_title and place.end > place.start else _loose(place)
    before = layout.texts[run.start : min(place.piece, run.start + _OPENING_CHARS)]
    return _loose(place) if sum(map(len, before)) > _OPENING_CHARS else place.names


def _loose(place: Place) -> list[str]:
    return [*map(LooseAnchor, place.names)]


def _ranges(layout: Layout, places: list[Place]) -> Iterator[tuple[Place, Run, Run]]:
    """Each place with its first and last run. An element's own name comes before any other."""
    runs = layout.runs
    for place in sorted(places, key=lambda place: place.end <= place.start):
        start = place.start
        if place.piece and start + 1 < len(runs) and _announces_next(layout, place):
            start += 1
        if start < len(runs):
            yield place, runs[start], runs[max(place.end - 1, start)]


def _announces_next(layout: Layout, place: Place) -> bool:
    """Old manuals put a heading's anchor at the end of the paragraph before it."""
    run, following = layout.runs[place.start : place.start + 2]
    return (
        run.start < place.piece > run.end - _PIECES_AHEAD
        and following.tag in _TITLES
        and not "".join(layout.texts[place.piece : run.end]).strip()
    )
