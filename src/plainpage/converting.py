"""`plainpage.convert`: read a document that the caller already has."""

import os
import re
from dataclasses import replace
from typing import IO, Unpack

from plainpage.engine.conversion import page_of, read_file
from plainpage.formats.file import File
from plainpage.model.errors import DEFAULT_MAX_BYTES, Code, Error
from plainpage.model.options import NEED_A_URL, OptionArguments, Options, lists_options
from plainpage.model.request import Request
from plainpage.page import Page

_ONLY_A_URL = r"(?i)\s*(?:https?://|www\.)[^\s<>]+\s*"
_ONLY_A_NAME = (
    r"(?i)[^\n<>]{1,1000}\.(?:x?html?|mht(?:ml)?|pdf|(?:doc|xls|ppt)[xm]?|od[tsp]|rtf|epub|[ct]sv"
    r"|md|markdown|txt|xml|rss|atom|json)(?:\.gz)?"
)


@lists_options(without=NEED_A_URL)
def convert(
    html: str | bytes | os.PathLike[str] | IO[bytes] | IO[str],
    url: str | None = None,
    *,
    name: str | None = None,
    content_type: str | None = None,
    max_bytes: int = DEFAULT_MAX_BYTES,
    **options: Unpack[OptionArguments],
) -> Page:
    """Read a document that you already have. Nothing is downloaded.

    html: The document, in any format: its text, its bytes, a `pathlib.Path` or an open file.
    url: The address that it came from, against which its links are resolved.
    name: Its file's name, which tells Markdown and CSV from plain text. A file has its own.
    content_type: The header that came with it.
    max_bytes: A larger document is refused.
    """
    checked = Options.checked(**options)
    body: object = html
    if isinstance(html, os.PathLike):
        body, name = read_file(html, max_bytes + 1), name or os.fspath(html)
    elif not isinstance(html, str | bytes) and hasattr(html, "read"):
        own_name = getattr(html, "name", None)
        name = name or (own_name if isinstance(own_name, str) else None)
        body = _read_whole(html, max_bytes + 1)
    elif isinstance(html, str) and not (name or content_type):
        _refuse_reference(html)
    file = File.given(body, content_type, url, max_bytes, checked)
    return page_of(replace(file, name=name), Request(options=checked))


def _read_whole(file: IO[bytes] | IO[str], most: int) -> str | bytes:
    try:
        body = file.read(most)
        while len(body) < most and (more := file.read(most - len(body))):  # a socket gives parts
            body += more  # type: ignore[operator]
    except UnicodeDecodeError:
        raise Error(Code.FILE_ERROR, 'Cannot read the file as text. Open it with "rb".') from None
    except (OSError, ValueError) as failure:
        raise Error(Code.FILE_ERROR, f"Cannot read the file: {failure}") from None
    return body


def is_file_name(text: str) -> bool:
    return len(text) < 1100 and bool(re.fullmatch(_ONLY_A_NAME, text.strip()))


def _refuse_reference(text: str) -> None:
    """A string is the document itself. To open what it names would let any text read a file."""
    if len(text) < 10_000 and re.fullmatch(_ONLY_A_URL, text):
        advice = "This is a URL, not a document. To read it, call plainpage.fetch(url)."
    elif is_file_name(text):
        advice = (
            "This is a file's name, not a document. Call plainpage.convert(pathlib.Path(name))."
        )
    else:
        return
    raise Error(Code.INVALID_PARAM, f'{advice} If it is the text, give content_type="text/plain".')
