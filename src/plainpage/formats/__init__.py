"""The kinds of document that can be read into a Document."""

from typing import Protocol

from plainpage.formats import delimited, feed, html, markdown, office, pdf, text, warc
from plainpage.formats.file import Extent, File
from plainpage.model import media
from plainpage.model.document import Document
from plainpage.model.errors import Code, Error
from plainpage.model.options import Options


class Format(Protocol):
    """A module with these two functions. It imports its heavy libraries only in `read`."""

    def accepts(self, file: File, /) -> str | None:
        """The file's media type, if it is of this format."""

    def read(
        self, file: File, media_type: str, options: Options, extent: Extent, /
    ) -> Document: ...


# The first to accept a file reads it.
_FORMATS: tuple[Format, ...] = (pdf, office, warc, feed, delimited, markdown, text, html)


def identify(file: File) -> tuple[Format, str]:
    """The format of a file, and its media type."""
    if file.is_blank():
        if file.status_code is None:
            raise Error(Code.EMPTY_INPUT, "The document is empty.")
        message = f"The site answered {file.status_code} with an empty body."
        raise Error(Code.UPSTREAM_ERROR, message, status_code=file.status_code)
    for candidate in _FORMATS:
        if media_type := candidate.accepts(file):
            return candidate, media_type
    raise media.not_readable(media.BINARY)


def read(file: File, options: Options, extent: Extent = Extent.CONTENT) -> Document:
    reader, media_type = identify(file)
    if options.select and media_type != media.HTML:
        raise Error(Code.NO_MATCH, f"select: the document is {media_type}, not HTML.")
    page = reader.read(file, media_type, options, extent)
    if options.exclude and media_type != media.HTML:
        page.warnings.append(f"exclude was ignored: the document is {media_type}, not HTML.")
    return page
