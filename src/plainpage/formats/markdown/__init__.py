"""Markdown, which passes through unchanged but gains a title, links and sections."""

from plainpage.formats.file import Extent, File
from plainpage.model import media
from plainpage.model.document import Document
from plainpage.model.options import Options


def accepts(file: File) -> str | None:
    return media.MARKDOWN if file.sniffed == media.MARKDOWN else None


def read(file: File, media_type: str, options: Options, extent: Extent) -> Document:
    from plainpage.formats.markdown.reader import read_markdown

    return read_markdown(file, options, extent)
