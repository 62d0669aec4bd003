"""PDFium reads what it can of a broken file and says nothing, so we look for ourselves."""

import re
import zlib

_PACKED = re.compile(rb"/Filter\s*\[?\s*/FlateDecode\b[^>]{0,300}>>\s*stream\r?\n")
_NOT_TEXT = re.compile(rb"/Image\b|/Length1|/Type1C|/CIDFontType0C|/EmbeddedFile")
_CHUNK = 1 << 14
_MAX_UNPACKED = 200_000_000


def is_truncated(data: bytes) -> bool:
    end = data.rfind(b"%%EOF")
    return end < 0 or b" obj" in data[end:]


def has_broken_stream(data: bytes) -> bool:
    """Whether a compressed part that may hold text fails to unpack."""
    if b"/Encrypt" in data:
        return False
    if data.count(b"endstream") > data.count(b"stream") / 2:  # one has lost its beginning
        return True
    room, at = _MAX_UNPACKED, 0
    while room > 0 and (match := _PACKED.search(data, at)):
        at = match.end()
        entries = data[max(match.start() - 500, 0) : at].rpartition(b"obj")[2]
        if _NOT_TEXT.search(entries) or data[at : at + 12].lstrip().startswith(b"endstream"):
            continue
        unpacker = zlib.decompressobj()
        try:
            while room > 0 and not unpacker.eof and at < len(data):
                room -= len(unpacker.decompress(data[at : at + _CHUNK]))
                at += _CHUNK
        except zlib.error:
            return True
        at = max(min(at, len(data)) - len(unpacker.unused_data), match.end())
    return False
