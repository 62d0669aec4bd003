"""Text that is shown as it is: plain text, JSON and XML."""

from plainpage.formats.file import Extent, File
from plainpage.model import media
from plainpage.model.document import Document
from plainpage.model.errors import Notice
from plainpage.model.options import Options
from plainpage.model.tree import Code, Verbatim
from plainpage.model.words import strip_controls

_LANGUAGES = {media.JSON: "json", media.XML: "xml"}


def read(file: File, media_type: str, options: Options, extent: Extent) -> Document:
    return as_source(file, media_type) if extent else file.document(media_type, blocks=[])


def as_source(file: File, media_type: str, warning: str = "") -> Document:
    """`warning` says why it is not read as what it seemed to be."""
    text, warnings = clean_text(file), [Notice("SHOWN_AS_SOURCE", warning)] if warning else []
    block = Code(text, _LANGUAGES[media_type]) if media_type in _LANGUAGES else Verbatim(text)
    return file.document(media_type, warnings=warnings, blocks=[block])


def clean_text(file: File) -> str:
    return strip_controls(file.text).strip("\n")
