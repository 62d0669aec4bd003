"""`plainpage.convert`: read a document that the caller already has."""

from typing import Unpack

from plainpage import formats
from plainpage.formats.file import File
from plainpage.model.limits import DEFAULT_MAX_BYTES
from plainpage.model.options import OptionArguments, Options, lists_options
from plainpage.page import Page
from plainpage.reading import excerpt


@lists_options(without=("render", "wait", "wait_for"))
def convert(
    html: str | bytes,
    url: str | None = None,
    *,
    content_type: str | None = None,
    max_bytes: int = DEFAULT_MAX_BYTES,
    **options: Unpack[OptionArguments],
) -> Page:
    """Read a document that you already have. Nothing is downloaded.

    `url` resolves relative links. `content_type` is the header that came with the document.
    """
    checked = Options.checked(**options)
    file = File.given(html, content_type, url, max_bytes, checked)
    return Page._of(excerpt(formats.read(file, checked), checked).page)
