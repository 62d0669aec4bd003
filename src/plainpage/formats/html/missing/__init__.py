"""The one check of whether a page lacks its content, and of where else that may be.

It may be hidden until a script runs, be embedded as data, or be absent, so that the page is a shell.
"""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import NamedTuple

from turbohtml import Element

from plainpage.formats.html.missing.embedded import recover
from plainpage.formats.html.missing.excluded import remove_excluded
from plainpage.formats.html.missing.own_text import may_wait, waiting_body
from plainpage.formats.html.missing.placeholders import Placeholder, find_placeholders, is_shell
from plainpage.formats.html.normalise import keep_visible, survey
from plainpage.formats.html.normalise.hidden import find_hidden
from plainpage.formats.html.parsed import Parsed
from plainpage.model.options import Options


class Missing(NamedTuple):
    placeholders: list[Placeholder]
    is_shell: bool = False
    recovered_from: str | None = None
    """What carried the content, as a warning names it."""
    embedded_from: int | None = None


def read_whole(
    read: Callable[[Options, Collection[int]], Parsed], options: Options, is_rendered: bool
) -> tuple[Parsed, Missing]:
    page = read(options, ())
    may_recover = may_be_shell = True
    if not (options.select or options.exclude):
        shown: Collection[int] = waiting_body(page.hidden, page.layout)
    elif may_wait(page.hidden, page.layout) or recover(page) or is_shell(page, is_rendered):
        # The lack may be the selectors' own work, so the page as it was written must have it too.
        written, lack = read_whole(read, replace(options, select=None, exclude=None), is_rendered)
        shown, may_recover, may_be_shell = written.shown, bool(lack.recovered_from), lack.is_shell
    else:
        return page, Missing(find_placeholders(page))
    if shown:
        page = read(options, shown)
    carrier = start = None
    if may_recover and (recovered := recover(page)):
        carrier = recovered.carrier
        start = len(page.layout.runs) if recovered.is_only_content else None
        remove_excluded(page.add(recovered.html), page.excluded)
        page.lay_out_again()
    is_empty = may_be_shell and is_shell(page, is_rendered)
    return page, Missing([] if is_empty else find_placeholders(page), is_empty, carrier, start)


def remove_hidden(root: Element, html: str) -> None:
    """Leave what a conversion would see of a tree that was parsed from `html`."""
    hidden = find_hidden(found := survey(root))
    page = Parsed(html, None, "utf-8", Options(main=False), ()) if hidden.long else None
    keep_visible(found, hidden.but(waiting_body(page.hidden, page.layout) if page else ()))
