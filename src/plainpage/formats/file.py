"""What a format is given to read."""

import gzip
import zlib
from dataclasses import dataclass, replace
from email.message import Message
from enum import IntEnum
from io import BytesIO
from pathlib import PurePosixPath
from typing import Any, Self
from urllib.parse import urlsplit

from w3lib.encoding import html_encoding

from plainpage.formats.sniffing import GZIP_MAGIC, is_unlabelled, sniff
from plainpage.model import media
from plainpage.model.document import Document
from plainpage.model.download import Download
from plainpage.model.errors import DEFAULT_MAX_BYTES, Code, Error, too_large
from plainpage.model.lazy import lazy
from plainpage.model.options import Options, invalid
from plainpage.model.urls import parse_target

_HEAD_BYTES = 1024


class Extent(IntEnum):
    """How much of a Document is wanted. Each includes those before it."""

    METADATA = 0
    """With the links."""
    CONTENT = 1
    DOUBTS = 2
    """Which of the omitted parts may be content."""


@dataclass(frozen=True)
class File:
    """A download, or a document that the caller gave us."""

    body: bytes | str
    content_type: str | None
    """As it was labelled, rightly or not."""
    url: str | None = None
    final_url: str | None = None
    status_code: int | None = None
    name: str | None = None
    """The name under which it was saved or uploaded."""
    has_deadline: bool = False
    """The service ends a slow conversion, so a file that cannot make it is refused at once."""
    rendered: bool = False
    ocr_languages: str | None = None
    """The setting, if the caller has settings in hand."""
    max_bytes: int = DEFAULT_MAX_BYTES
    """For what it unpacks to, if it is gzipped."""
    is_inset: bool = False
    """It was found inside another document."""

    @classmethod
    def downloaded(cls, download: Download, max_bytes: int = DEFAULT_MAX_BYTES) -> Self:
        headers = Message()
        headers["Content-Disposition"] = download.headers.get("content-disposition", "")
        return cls(
            download.body,
            download.content_type,
            download.url,
            download.final_url,
            download.status_code,
            headers.get_filename(),
            rendered=download.rendered,
            max_bytes=max_bytes,
        )

    @classmethod
    def given(
        cls, body: object, content_type: str | None, url: str | None, most: int, options: Options
    ) -> Self:
        """A caller's own document of at most `most` bytes."""
        if options.step_option or options.render not in (None, "never"):
            raise invalid(options.step_option or "render", "needs a URL to load, not a document")
        address = parse_target(url).url if url else None
        if not isinstance(body, str | bytes):
            raise invalid("html", f"must be str or bytes, not {type(body).__name__}")
        if len(body) > most:
            raise too_large("The document", most)
        return cls(body, content_type, address, address, max_bytes=most)

    @lazy
    def head(self) -> bytes:
        start = self.body[:_HEAD_BYTES]
        return start.encode(errors="replace") if isinstance(start, str) else start

    @lazy
    def suffix(self) -> str:
        """Of its name or else its URL's path, in lower case: ".csv"."""
        path = self.name or urlsplit(self.final_url or "").path
        name = PurePosixPath(path.lower().removesuffix(".gz"))
        # These are Markdown by their specification.
        return ".md" if name.name in ("llms.txt", "llms-full.txt") else name.suffix

    @lazy
    def sniffed(self) -> str:
        # A caller's own HTML may come with the URL of the page that showed a README.md.
        is_only_a_base = self.name is None and self.status_code is None
        if is_only_a_base and self.suffix and is_unlabelled(self.content_type):
            unnamed = sniff(self.body, self.content_type)
            if unnamed != media.PLAIN:
                return unnamed
        return sniff(self.body, self.content_type, self.suffix, is_named=bool(self.name))

    @lazy
    def text(self) -> str:
        """Without a byte order mark."""
        if isinstance(self.body, str) or self.sniffed in (media.HTML, media.XML):
            return media.decode(self.body, self.content_type, self.final_url)
        return media.decode_text(self.body, self.content_type, self.final_url)

    @lazy
    def encoding(self) -> str:
        """The codec of a web page's `text`."""
        if isinstance(self.body, str):
            return "utf-8"
        return html_encoding(self.content_type, self.body, url=self.final_url)

    def unzipped(self) -> Self:
        if not (isinstance(self.body, bytes) and self.body.startswith(GZIP_MAGIC)):
            return self
        try:
            body = gzip.GzipFile(fileobj=BytesIO(self.body)).read(self.max_bytes + 1)
        except (EOFError, OSError, zlib.error):
            raise Error(Code.UNREADABLE_DOCUMENT, "The gzip file is damaged or cut.") from None
        if len(body) > self.max_bytes:
            raise too_large("The unpacked gzip file", self.max_bytes)
        return replace(self, body=body)

    @property
    def is_text(self) -> bool:
        return self.sniffed not in (media.BINARY, media.PDF)

    def is_blank(self) -> bool:
        is_page = self.is_text and self.sniffed != media.WARC
        return is_page and (not self.text or self.text.isspace())

    def document(self, media_type: str, **fields: Any) -> Document:
        """A Document with what the content cannot tell filled in."""
        return Document(
            url=self.url,
            final_url=self.final_url,
            status_code=self.status_code,
            content_type=media_type,
            name=None if self.url else self.name,
            **fields,
        )
