"""Parts of a long page: an outline, a section, the best passages, or the next `max` characters."""

from dataclasses import replace
from typing import NamedTuple

from plainpage.model.document import Document
from plainpage.model.options import Options
from plainpage.model.warnings import PartNotice
from plainpage.model.writers import WRITERS
from plainpage.reading.cursors import Cursor, unknown_cursor, version_of
from plainpage.reading.cutting import cut
from plainpage.reading.focus import focus
from plainpage.reading.fragments import find_fragment, page_starts
from plainpage.reading.ruler import Ruler
from plainpage.reading.sections import heading_of, outline, section_of, sections_of

_FOCUS_CHARS = 4000
_NO_FOCUS = PartNotice(
    "FOCUS_UNMATCHED", "Nothing on the page matches focus, so this is the page from its start."
)
_AT_FRAGMENT = PartNotice(
    "STARTS_AT_FRAGMENT",
    "The page does not fit, so this starts at what the URL's fragment points to. "
    "To read from the top, leave the fragment out.",
)
_NO_FRAGMENT = PartNotice(
    "FRAGMENT_NOT_FOUND",
    "The URL's fragment points to nothing in the content, so this starts at the top.",
)


class Excerpt(NamedTuple):
    page: Document
    rest: Document | None = None
    """If `page` has a cursor: the version that it continues."""


def excerpt(page: Document, options: Options) -> Excerpt:
    """Apply the reading options to a whole page. A cursor must be from this very content."""
    if not options.wants_part:
        return Excerpt(page)
    write = WRITERS[options.format]
    blocks, earlier = section_of(page, options.section) if options.section else (page.blocks, [])
    if options.outline:
        blocks = outline(blocks, write)
    whole = page
    if blocks is not page.blocks:
        whole = replace(page, blocks=blocks, earlier_headings=earlier, parent=page)
    if options.focus:
        most = options.max or _FOCUS_CHARS
        found = focus(Ruler(blocks), options.focus, page.lang, write, most)
        if found.blocks:
            part = replace(
                whole,
                blocks=found.blocks,
                parent=whole,
                truncated=found.blocks != blocks,
                total_chars=len(getattr(whole, options.format)),
                warnings=page.warnings + found.warnings,
            )
            return Excerpt(part)
        options = replace(options, max=most)
        whole = replace(whole, warnings=[*page.warnings, _NO_FOCUS], parent=whole)
    return _first_part(whole, options)


def _first_part(whole: Document, options: Options) -> Excerpt:
    written: str = getattr(whole, options.format)
    if not options.cursor and len(written) <= (options.max or len(written)):
        page = replace(whole, total_chars=len(written), parent=whole)
        vars(page)[options.format] = written  # a copy would write it again
        return Excerpt(page)
    page = Parts(whole).at_cursor(options)
    return Excerpt(page, whole if page.next_cursor else None)


def from_fragment(first: Excerpt, fragment: str, options: Options) -> Excerpt:
    """A page that does not fit starts at what its URL's fragment points to, and says so."""
    if not first.rest or options.outline or options.section or options.focus:
        return first
    part = Parts(first.rest).at_fragment(fragment, options)
    if part and part.blocks == first.page.blocks:
        return first
    page = part or first.page
    warnings = [*page.warnings, _AT_FRAGMENT if part else _NO_FRAGMENT]
    return Excerpt(replace(page, warnings=warnings), first.rest if page.next_cursor else None)


class Parts:
    """A page that has been measured, so that each part of it costs only its own length."""

    def __init__(self, whole: Document) -> None:
        self.whole = whole
        self._ruler = Ruler(whole.blocks)
        self._start = Cursor(version_of(whole), 0, self._ruler.length)
        self._pages = page_starts(self._ruler)
        places = zip(self._ruler.starts, whole.blocks, strict=False)
        self._headings = [(start, block) for start, block in places if heading_of(block)]

    def has(self, cursor: str) -> bool:
        return Cursor.parse(cursor)._replace(offset=0) == self._start

    def at_fragment(self, fragment: str, options: Options) -> Document | None:
        """The part that starts at what a URL's fragment points to, if that is in the content."""
        # A Markdown file has no anchors, and its readers make them from the headings, as we do.
        ours = {s.id: self._ruler.starts[s.start] for s in sections_of(self.whole.blocks)}
        stretch = find_fragment(self._ruler, fragment)
        if (offset := stretch[0] if stretch else ours.get(fragment)) is None:
            return None
        return self.at_cursor(replace(options, cursor=str(self._start._replace(offset=offset))))

    def at_cursor(self, options: Options) -> Document:
        """The part that starts at the cursor, or at the top, and fits within `max`."""
        cursor = Cursor.parse(options.cursor) if options.cursor else self._start
        if cursor._replace(offset=0) != self._start:
            raise unknown_cursor()
        part = cut(self._ruler, cursor.offset, WRITERS[options.format], options.max)
        has_more = part.end < cursor.length
        return replace(
            self.whole,
            blocks=part.blocks,
            parent=self.whole,
            first_page=max(
                (n for n, at in self._pages.items() if at <= cursor.offset), default=None
            ),
            earlier_headings=[
                *self.whole.earlier_headings,
                *(heading for at, heading in self._headings if at < cursor.offset),
            ],
            truncated=has_more,
            total_chars=len(getattr(self.whole, options.format)),
            next_cursor=str(cursor._replace(offset=part.end)) if has_more else None,
            warnings=self.whole.warnings + part.warnings,
        )
