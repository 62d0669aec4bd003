"""Text documents, slides and workbooks in their Office and OpenDocument forms, EPUB and RTF."""

from plainpage.formats.file import Extent, File
from plainpage.formats.office.kinds import kind_of
from plainpage.model.document import Document
from plainpage.model.options import Options


def accepts(file: File) -> str | None:
    """A document too damaged or too well locked to tell its kind is refused here already."""
    return kind_of(file)


def read(file: File, media_type: str, options: Options, extent: Extent) -> Document:
    from plainpage.formats.office.reader import read_document

    return read_document(file, media_type, options, extent)
