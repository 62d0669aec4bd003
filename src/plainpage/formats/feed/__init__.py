"""RSS, Atom and JSON Feed, as a section for each entry."""

import re

from plainpage.formats.file import Extent, File
from plainpage.model import media
from plainpage.model.document import Document
from plainpage.model.markup import root_name
from plainpage.model.options import Options

RSS = "application/rss+xml"
ATOM = "application/atom+xml"
JSON_FEED = "application/feed+json"

_SNIFFED_CHARS = 16_384
_JSON_VERSION = re.compile(r'"version"\s*:\s*"https?:\\?/\\?/jsonfeed\.org\\?/version')


def accepts(file: File) -> str | None:
    if file.sniffed not in (media.XML, media.JSON, media.PLAIN):
        return None
    head = file.text[:_SNIFFED_CHARS]
    if head.lstrip().startswith("{"):
        # A writer that sorts its keys puts the version last.
        return JSON_FEED if _JSON_VERSION.search(head + file.text[-_SNIFFED_CHARS:]) else None
    root = root_name(head)
    if root == "rss" or (root == "rdf" and "//purl.org/rss/1.0" in head):
        return RSS
    is_atom = root == "feed" and ("/atom" in head.lower() or "<entry" in head)
    return ATOM if is_atom else None


def read(file: File, media_type: str, options: Options, extent: Extent) -> Document:
    from plainpage.formats.feed.reader import read_feed

    return read_feed(file, media_type, options, extent)
