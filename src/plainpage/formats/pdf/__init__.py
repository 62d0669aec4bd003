"""PDFs."""

from plainpage.formats.file import Extent, File
from plainpage.model.document import Document
from plainpage.model.options import Options, invalid


def read(file: File, media_type: str, options: Options, extent: Extent) -> Document:
    from plainpage.formats.pdf.reader import read_pdf

    if isinstance(file.body, str):
        raise invalid("html", "is a PDF, which must be given as bytes")
    return read_pdf(file.body, file, options, content=extent >= Extent.CONTENT)
