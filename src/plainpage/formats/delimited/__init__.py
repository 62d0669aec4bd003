"""CSV and TSV, as tables."""

from plainpage.formats.file import Extent, File
from plainpage.formats.sniffing import is_unlabelled
from plainpage.model import media
from plainpage.model.document import Document
from plainpage.model.options import Options


def accepts(file: File) -> str | None:
    if file.sniffed in (media.CSV, media.TSV):
        return file.sniffed
    is_unknown = is_unlabelled(file.content_type, file.suffix)
    if file.sniffed == media.PLAIN and is_unknown:
        from plainpage.formats.delimited.records import evident_delimiter

        if delimiter := evident_delimiter(file.text):
            return media.TSV if delimiter == "\t" else media.CSV
    return None


def read(file: File, media_type: str, options: Options, extent: Extent) -> Document:
    from plainpage.formats.delimited.reader import read_delimited

    return read_delimited(file, media_type, options, extent)
