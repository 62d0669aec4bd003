"""Text that is shown as it is: plain text, JSON and XML."""

from plainpage.formats.file import Extent, File
from plainpage.model import media
from plainpage.model.document import Document
from plainpage.model.options import Options
from plainpage.model.tree import Block, Code, Verbatim
from plainpage.model.words import strip_controls

_LANGUAGES = {media.JSON: "json", media.XML: "xml"}


def read(file: File, media_type: str, options: Options, extent: Extent) -> Document:
    return file.document(media_type, blocks=source_blocks(file, media_type) if extent else [])


def source_blocks(file: File, media_type: str) -> list[Block]:
    text = clean_text(file)
    return [Code(text, _LANGUAGES[media_type]) if media_type in _LANGUAGES else Verbatim(text)]


def clean_text(file: File) -> str:
    return strip_controls(file.text).strip("\n")
