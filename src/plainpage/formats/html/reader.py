"""The steps from HTML to a Document."""

from itertools import compress

from plainpage.formats.file import Extent, File
from plainpage.formats.html.choose import Choice, choose
from plainpage.formats.html.content import Content, read_content
from plainpage.formats.html.continuation import find_next_page, link_to
from plainpage.formats.html.fields import read_fields
from plainpage.formats.html.layout import Run
from plainpage.formats.html.missing import Lack, find_lack
from plainpage.formats.html.original import Original
from plainpage.formats.html.scan import Scan, scan_page
from plainpage.formats.html.warnings import warnings_for
from plainpage.model import media
from plainpage.model.document import Document, Omitted
from plainpage.model.options import Options


def read_html(file: File, options: Options, extent: Extent) -> Document:
    url = file.final_url
    scan = scan_page(file.text, url, options, file.encoding)
    is_chosen = options.main and not options.select
    blocks, choice, lost_urls = read_content(scan, options) if extent else Content([], None, 0)
    next_page = None if options.select else find_next_page(scan, url)
    if next_page and choice and options.link_urls:
        blocks.append(link_to(next_page))
    lack = _lack(file, scan, options, choice)
    original = Original(file.text, url, options, file.encoding) if is_chosen else None
    if original:
        original.hold(scan, choice)
    doubtful: tuple[Omitted, ...] = ()
    if choice and extent == Extent.DOUBTS:
        from plainpage.formats.html.omitted import find_doubtful

        doubtful = find_doubtful(scan, choice, options)
    return file.document(
        media.HTML,
        **read_fields(scan),
        jsonld=scan.jsonld,
        warnings=[*warnings_for(scan, lack, file.rendered, next_page, lost_urls)],
        is_shell=lack is Lack.ALL,
        has_placeholder=lack is Lack.PART,
        blocks=blocks,
        anchors=scan.anchors,
        original=original,
        doubtful=doubtful,
    )


def _lack(file: File, scan: Scan, options: Options, choice: Choice | None) -> Lack | None:
    def content() -> list[Run]:
        if options.select:
            return scan.layout.runs
        return list(compress(scan.layout.runs, (choice or choose(scan, options)).kept.tolist()))

    lack = find_lack(scan, content, is_rendered=file.rendered, is_selected=bool(options.select))
    if lack is Lack.ALL and (options.select or options.exclude):
        # What a selector leaves of a page says nothing about its scripts.
        return _lack(file, scan_page(file.text, file.final_url, Options()), Options(), None)
    return lack
