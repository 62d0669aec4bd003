"""Text that is shown as it is: plain text, JSON and XML."""

from plainpage import media
from plainpage.document.model import Block, Code, Verbatim
from plainpage.document.words import strip_controls
from plainpage.formats.file import Extent, File
from plainpage.options import Options
from plainpage.page import Page

_LANGUAGES = {media.JSON: "json", media.XML: "xml"}


def accepts(file: File) -> str | None:
    return file.sniffed if file.sniffed in (media.PLAIN, *_LANGUAGES) else None


def read(file: File, media_type: str, options: Options, extent: Extent) -> Page:
    return file.page(media_type, _blocks=source_blocks(file, media_type) if extent else [])


def source_blocks(file: File, media_type: str) -> list[Block]:
    text = clean_text(file)
    return [Code(text, _LANGUAGES[media_type]) if media_type in _LANGUAGES else Verbatim(text)]


def clean_text(file: File) -> str:
    return strip_controls(file.text).removeprefix("\ufeff").strip("\n")
