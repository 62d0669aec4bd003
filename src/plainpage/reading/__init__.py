"""Parts of a long page: an outline, a section, the best passages, or the next `max` characters."""

from dataclasses import replace
from typing import NamedTuple

from plainpage.document import WRITERS
from plainpage.options import Options
from plainpage.page import Page
from plainpage.reading.cursors import Cursor, unknown_cursor, version_of
from plainpage.reading.cutting import cut
from plainpage.reading.focus import focus
from plainpage.reading.ruler import Ruler
from plainpage.reading.sections import outline, section_of

_FOCUS_CHARS = 4000
_NO_FOCUS = "Nothing on the page matches focus, so this is the page from its start."


class Excerpt(NamedTuple):
    page: Page
    rest: Page | None = None
    """If `page` has a cursor: the version that it continues."""


def excerpt(page: Page, options: Options) -> Excerpt:
    """Apply the reading options to a whole page. A cursor must be from this very content."""
    if not options.wants_part:
        return Excerpt(page)
    write = WRITERS[options.format]
    blocks = section_of(page, options.section) if options.section else page._blocks
    if options.outline:
        blocks = outline(blocks, write)
    whole = replace(page, _blocks=blocks, _whole_words=page.words)
    if options.focus:
        options = replace(options, max=options.max or _FOCUS_CHARS)
        if passages := focus(Ruler(blocks), options.focus or "", write, options.max or 0):
            total = len(write(blocks))
            is_partial = passages != blocks
            return Excerpt(
                replace(whole, _blocks=passages, truncated=is_partial, total_chars=total)
            )
        whole = replace(whole, warnings=[*page.warnings, _NO_FOCUS])
    return next_part(whole, options)


def next_part(whole: Page, options: Options) -> Excerpt:
    """The part of `whole` that starts at the cursor, or at the top, and fits within `max`."""
    written: str = getattr(whole, options.format)
    if not options.cursor and len(written) <= (options.max or len(written)):
        page = replace(whole, total_chars=len(written))
        vars(page)[options.format] = written  # a copy would write it again
        return Excerpt(page)
    ruler, version = Ruler(whole._blocks), version_of(whole)
    cursor = Cursor.parse(options.cursor) if options.cursor else Cursor(version, 0, ruler.length)
    if (cursor.version, cursor.length) != (version, ruler.length):
        raise unknown_cursor()
    part = cut(ruler, cursor.offset, WRITERS[options.format], options.max)
    has_more = part.end < ruler.length
    page = replace(
        whole,
        _blocks=part.blocks,
        truncated=has_more,
        total_chars=len(written),
        next_cursor=str(cursor._replace(offset=part.end)) if has_more else None,
        warnings=whole.warnings + part.warnings,
    )
    return Excerpt(page, whole if has_more else None)
