"""Documents that are text already: plain text, Markdown, JSON and XML."""

import re
from collections.abc import Iterator
from itertools import takewhile

from plainpage import media
from plainpage.document.model import Block, Code, Verbatim
from plainpage.document.words import strip_controls
from plainpage.formats.file import Extent, File
from plainpage.options import Options
from plainpage.page import Page

_LANGUAGES = {media.JSON: "json", media.XML: "xml"}
_FENCE = re.compile(r"(`{3,}|~{3,}) *([^`]*)")
_HEADING = re.compile(r"(#{1,6}) ")


def accepts(file: File) -> str | None:
    return file.sniffed if file.sniffed in (media.PLAIN, media.MARKDOWN, *_LANGUAGES) else None


def read(file: File, media_type: str, options: Options, extent: Extent) -> Page:
    return file.page(media_type, _blocks=_blocks(file.text, media_type) if extent else [])


def _blocks(text: str, media_type: str) -> list[Block]:
    text = strip_controls(text).strip("\n")
    if media_type in _LANGUAGES:
        return [Code(text, _LANGUAGES[media_type])]
    return list(_markdown_blocks(text)) if media_type == media.MARKDOWN else [Verbatim(text)]


def _markdown_blocks(text: str) -> Iterator[Block]:
    """Only as much structure as cutting and outlining need: headings, fences and blank lines."""
    lines = iter(text.split("\n"))
    pending: list[str] = []
    for line in lines:
        fence, heading = _FENCE.fullmatch(line), _HEADING.match(line)
        if pending and (fence or heading or (not pending[-1].strip() and line[:1].strip())):
            yield Verbatim("\n".join(pending).rstrip())
            pending = []
        if fence:
            closing = re.compile(f" {{0,3}}{fence[1]}{fence[1][0]}* *")
            code = takewhile(lambda inner: not closing.fullmatch(inner), lines)  # noqa: B023
            yield Code("\n".join(code), fence[2].strip())
        elif heading:
            yield Verbatim(line, level=len(heading[1]))
        elif pending or line.strip():
            pending.append(line)
    if pending:
        yield Verbatim("\n".join(pending).rstrip())
