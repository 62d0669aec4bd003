"""Web pages: parsed, normalised, laid out, and cut down to their main content."""

from dataclasses import replace

from plainpage.formats import xhtml
from plainpage.formats.file import Extent, File
from plainpage.model import media
from plainpage.model.document import Document
from plainpage.model.options import Options


def read(file: File, media_type: str, options: Options, extent: Extent) -> Document:
    from plainpage.formats.html.reader import read_html

    inner = as_html(file)
    page = read_html(inner, options, extent)
    # A saved page's address resolves its links, but is not where the file was fetched from.
    return page if inner is file else replace(page, final_url=file.final_url)


def as_html(file: File) -> File:
    """The file as an HTML parser needs it: MHTML unpacked, and XHTML respelt."""
    if file.sniffed == media.MHTML:
        from plainpage.formats.mhtml import unpack

        file = unpack(file)
    return replace(file, body=xhtml.as_html(file.text)) if xhtml.is_xhtml(file) else file
