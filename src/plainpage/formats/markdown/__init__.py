"""Markdown, which passes through unchanged but gains a title, links and sections."""

from plainpage import media
from plainpage.formats.file import Extent, File
from plainpage.options import Options
from plainpage.page import Page


def accepts(file: File) -> str | None:
    return media.MARKDOWN if file.sniffed == media.MARKDOWN else None


def read(file: File, media_type: str, options: Options, extent: Extent) -> Page:
    from plainpage.formats.markdown.reader import read_markdown

    return read_markdown(file, options, extent)
