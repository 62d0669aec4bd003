"""Documents that are text already: plain text, Markdown, JSON and XML."""

from plainpage import media
from plainpage.document.model import Block, Code, Verbatim
from plainpage.document.words import strip_controls

_LANGUAGES = {media.JSON: "json", media.XML: "xml"}


def read_text(text: str, media_type: str) -> list[Block]:
    text = strip_controls(text).strip("\n")
    if media_type in _LANGUAGES:
        return [Code(text, _LANGUAGES[media_type])]
    return [Verbatim(text)]
