"""The steps from HTML to a Document."""

from plainpage.formats.file import Extent, File
from plainpage.formats.html.content import Content, read_content
from plainpage.formats.html.continuation import find_next_page, link_to
from plainpage.formats.html.metadata.fields import read_fields
from plainpage.formats.html.omitted import find_doubtful
from plainpage.formats.html.omitted.original import Original
from plainpage.formats.html.shells import Lack, find_lack
from plainpage.formats.html.source import read_source
from plainpage.formats.html.warnings import warnings_for
from plainpage.model import media
from plainpage.model.document import Document
from plainpage.model.options import Options


def read_html(file: File, options: Options, extent: Extent) -> Document:
    url = file.final_url
    source = read_source(file.text, url, options)
    is_chosen = options.main and not options.select
    blocks, choice, lost_urls = read_content(source, options) if extent else Content([], None, 0)
    next_page = None if options.select else find_next_page(source, url)
    if next_page and choice and options.link_urls:
        blocks.append(link_to(next_page))
    lack = find_lack(file, source, options, choice)
    has_doubts = extent == Extent.DOUBTS
    return file.document(
        media.HTML,
        **read_fields(source),
        jsonld=source.jsonld,
        warnings=warnings_for(source, lack, file.rendered, next_page, lost_urls),
        is_shell=lack is Lack.ALL,
        has_placeholder=lack is Lack.PART,
        blocks=blocks,
        anchors=source.anchors,
        original=Original(file.text, url, options) if is_chosen else None,
        doubtful=find_doubtful(source, choice, options) if has_doubts and choice else (),
    )
