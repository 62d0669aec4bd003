"""Web pages: parsed, normalised, laid out, and cut down to their main content."""

from plainpage import media
from plainpage.formats.file import Extent, File
from plainpage.options import Options
from plainpage.page import Page


def accepts(file: File) -> str | None:
    return media.HTML if file.sniffed == media.HTML else None


def read(file: File, media_type: str, options: Options, extent: Extent) -> Page:
    from plainpage.formats.html.reader import read_html

    return read_html(file, options, extent)
