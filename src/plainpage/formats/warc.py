"""Web archives, which hold many documents and are refused."""

from plainpage import media
from plainpage.errors import Code, Error
from plainpage.formats.file import Extent, File
from plainpage.options import Options
from plainpage.page import Page


def accepts(file: File) -> str | None:
    return media.WARC if file.sniffed == media.WARC else None


def read(file: File, media_type: str, options: Options, extent: Extent) -> Page:
    raise Error(
        Code.CONTENT_TYPE_NOT_ALLOWED,
        "The content is a web archive (WARC), not one page. Extract a record and convert that.",
    )
