"""Parts of a long page: an outline, a section, the best passages, or the next `max` characters."""

from dataclasses import replace

from plainpage.model.document import Document
from plainpage.model.errors import PartNotice
from plainpage.model.options import Options
from plainpage.model.tree import Heading, PageMarker
from plainpage.model.writers import WRITERS
from plainpage.reading.cursors import Cursor, unknown_cursor, version_of
from plainpage.reading.nodes import Node, cut
from plainpage.reading.sections import outline, section_of, stretch_of

_FOCUS_CHARS = _SHORT_CHARS = 4000
_NO_FOCUS = PartNotice(
    "FOCUS_UNMATCHED", "Nothing on the page matches focus, so this is the page from its start."
)
_AT_FRAGMENT = PartNotice(
    "STARTS_AT_FRAGMENT",
    "The page is long, so this is what the URL's fragment points to. "
    "To read from the top, leave the fragment out.",
)
_NO_FRAGMENT = PartNotice(
    "FRAGMENT_NOT_FOUND",
    "The URL's fragment points to nothing in the content, so this starts at the top.",
)


def excerpt(page: Document, options: Options, fragment: str | None = None) -> Document:
    """Apply the reading options to a whole page. A cursor continues the `parent` of its part.

    Of a long page, it gives what its URL's `fragment` points to, and says so.
    """
    if not options.wants_part:
        return page
    if options.section:
        page = section_of(page, options.section)
    if options.outline:
        page = replace(page, blocks=outline(page.blocks, WRITERS[options.format]), parent=page)
    written: str = getattr(page, options.format)
    if options.focus:
        from plainpage.reading.focus import focus

        most = options.max or _FOCUS_CHARS
        if found := focus(page, options.focus, WRITERS[options.format], most):
            return replace(found, total_chars=len(written), parent=page)
        page = replace(page, warnings=[*page.warnings, _NO_FOCUS], parent=page)
        options = replace(options, max=most)
    is_long = len(written) > min(options.max or len(written), _SHORT_CHARS)
    if fragment and is_long and not (page.parent or options.cursor):
        return Parts(page).at_fragment(options, fragment)
    if not options.cursor and len(written) <= (options.max or len(written)):
        part = replace(page, total_chars=len(written), parent=page)
        vars(part)[options.format] = written  # a copy would write it again
        return part
    return Parts(page).at_cursor(options)


class Parts:
    """A page that has been measured, so that each part of it costs only its own length."""

    def __init__(self, whole: Document) -> None:
        self.whole, self.root, self._version = whole, Node(whole.blocks), version_of(whole)
        self._headings = [node for node in self.root.children if isinstance(node.value, Heading)]
        self._markers = [node for node in self.root.children if type(node.value) is PageMarker]

    def has(self, cursor: str) -> bool:
        return Cursor.parse(cursor)._replace(offset=0) == (self._version, 0, self.root.end)

    def at_cursor(self, options: Options) -> Document:
        """The part that starts at the cursor, or at the top, and fits within `max`."""
        if options.cursor and not self.has(options.cursor):
            raise unknown_cursor()
        return self._at(Cursor.parse(options.cursor).offset if options.cursor else 0, options)

    def at_fragment(self, options: Options, fragment: str) -> Document:
        """Its cursor goes on to the rest of the page."""
        start, stop = stretch_of(self.root, fragment) or (0, None)
        part = self._at(start, options, stop)
        if stop is None and part.truncated:
            return replace(part, warnings=[*part.warnings, _NO_FRAGMENT])
        return replace(part, warnings=[*part.warnings, _AT_FRAGMENT]) if start else part

    def _at(self, start: int, options: Options, stop: int | None = None) -> Document:
        blocks, end, warnings = cut(self.root, start, WRITERS[options.format], options.max)
        if stop and stop < end:
            blocks, end, warnings = self.root.take(start, stop), stop, []
        pages = [node.value.number for node in self._markers if node.start <= start]
        headings = [node.value for node in self._headings if node.start < start]
        has_more = end < self.root.end
        return replace(
            self.whole,
            blocks=blocks,
            parent=self.whole,
            first_page=max(pages, default=None),
            earlier_headings=[*self.whole.earlier_headings, *headings],
            truncated=has_more,
            total_chars=len(getattr(self.whole, options.format)),
            next_cursor=str(Cursor(self._version, end, self.root.end)) if has_more else None,
            warnings=self.whole.warnings + warnings,
        )
