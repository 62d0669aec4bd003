"""Take the page out of an MHTML file, in which a browser saved it with its images and styles."""

import re
from dataclasses import replace
from email import errors, message_from_bytes
from email.message import Message

from plainpage.formats.file import File
from plainpage.formats.sniffing import is_mhtml
from plainpage.model import media
from plainpage.model.errors import Code, Error
from plainpage.model.urls import web_url

MAX_PARTS = 10_000
_MAX_NESTED = 50
_PAGE_TYPES = (media.HTML, media.XHTML)
_MOVED_STYLE = re.compile(
    r'<link rel="stylesheet" type="text/css" href="(?P<address>cid:[^"<>]*)"(?P<rest>[^<>]*?)/?>'
)
_BAD_BASE64 = (errors.InvalidBase64LengthDefect, errors.InvalidBase64CharactersDefect)


def unpack(file: File) -> File:
    """The page, with the address that it was saved from as its `final_url`."""
    archive = _parse(file)
    parts = [part for part in archive.walk() if not part.is_multipart()]
    start = archive.get_param("start")
    pages = [part for part in parts if part.get_content_type() in _PAGE_TYPES]
    if not pages:
        raise _unreadable("holds no HTML page. It may be cut short")
    page = next((part for part in pages if start and part["Content-ID"] == start), pages[0])
    is_cut = any(isinstance(flaw, errors.CloseBoundaryNotFoundDefect) for flaw in archive.defects)
    # A cut among the images that follow the page takes nothing from it.
    if is_cut and page is parts[-1]:
        raise _unreadable("is cut short within its page")
    body = page.get_payload(decode=True)
    if any(isinstance(flaw, _BAD_BASE64) for flaw in page.defects):
        raise _unreadable("has a page whose Base64 is damaged")
    if not isinstance(body, bytes) or not body.strip():
        raise _unreadable("holds an empty page")
    label = str(page["Content-Type"])
    is_encoded = str(page["Content-Transfer-Encoding"]).lower() in ("quoted-printable", "base64")
    if isinstance(file.body, str) and not body.isascii() and not is_encoded:
        label = f"{page.get_content_type()}; charset=utf-8"
    location = page["Content-Location"] or archive["Snapshot-Content-Location"] or ""
    address = web_url(None, "".join(str(location).split())) or file.final_url
    html = _as_before_saving(media.decode(body, label, address), parts)
    return replace(file, body=html, content_type=label, final_url=address)


def _as_before_saving(html: str, parts: list[Message]) -> str:
    """Chromium moves each `<style>`, which may hide text, to a part, and respells shadow roots."""
    styles = [part for part in parts if part.get_content_type() == "text/css"]
    sheets = {str(part["Content-Location"]): part for part in styles}

    def inlined(link: re.Match[str]) -> str:
        sheet = sheets.pop(link["address"], Message())
        if not isinstance(css := sheet.get_payload(decode=True), bytes):
            return link[0]
        rules = css.decode(errors="replace").removeprefix('@charset "utf-8";').replace("</", "<\\/")
        return f"<style{link['rest']}>{rules}</style>"

    html = _MOVED_STYLE.sub(inlined, html)
    return html.replace("<template shadowmode=", "<template shadowrootmode=")


def _parse(file: File) -> Message:
    body = file.body.encode(errors="replace") if isinstance(file.body, str) else file.body
    body = body.removeprefix(b"\xef\xbb\xbf")
    if not is_mhtml(body[:16_384].decode("latin-1")):
        # Sent over HTTP, the boundary may be named only in the reply's own header.
        body = f"Content-Type: {file.content_type}\n\n".encode(errors="replace") + body
    if body.count(b"\n--") > MAX_PARTS or body.lower().count(b"boundary=") > _MAX_NESTED:
        limits = f"more than {MAX_PARTS:,} parts, or over {_MAX_NESTED} groups of them"
        raise Error(Code.RESPONSE_TOO_LARGE, f"The MHTML file has {limits}.")
    try:
        return message_from_bytes(body)
    except RecursionError:
        raise _unreadable("is nested too deeply") from None


def _unreadable(problem: str) -> Error:
    return Error(Code.UNREADABLE_DOCUMENT, f"The MHTML file {problem}.")
