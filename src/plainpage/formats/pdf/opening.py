"""Open a PDF in PDFium, and find what is wrong with it."""

import io
import re
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache

import numpy as np
import pypdfium2
from pypdfium2 import raw

from plainpage.concurrency.locks import fork_safe_lock
from plainpage.model.errors import Code, Error

_PDFIUM = fork_safe_lock()  # it is not thread-safe
_STREAM = re.compile(rb"stream(?<!endstream)(?:\r\n|\n|\r)")
_HEAD = re.compile(rb">>\s*stream[\r\n]")
_LENGTH = re.compile(rb"/Length\s+([1-9]\d{0,9})\s*[/>]")
_FILTER = re.compile(rb"/(\w+)Decode\b")
_IMAGE = re.compile(rb"/Subtype\s*/Image\b")
_DRAWS_TEXT = re.compile(rb"[)>\]]\s*T[jJ]\b|beginbf")
_INLINE_IMAGE = re.compile(rb"\sID\s")
_STRING = rb"\((?:[^()\\]++|\\.%b)*+\)"
# Strings, to three levels of brackets, comments and names may hold other bytes.
_NESTED = _STRING % (b"|" + _STRING % (b"|" + _STRING % b""))
_FREE = re.compile(_NESTED + rb"|%[^\r\n]*+|/[^\0- /<>\[\]()]*+", re.S)
_ORDINARY = bytes(range(32, 127)) + b"\t\n\f\r"
# Only a font with codes of its own gives a meaning to control bytes, or to many of the upper ones.
_OWN_CODES = (b"/Type0", b"/ToUnicode", b"/Differences", b"/FontFile", b"/ObjStm", b"/ActualText")
_SCRAMBLED = re.compile(rb"[\1-\x08\x0b\x0e-\x1f]|(?:([\x80-\xff])[ -~]{0,3}+(?!\1)){8}")
_WIPED = re.compile(rb"\0{20}|\xff{20}")
_HIDDEN_LAYER = re.compile(rb"/OFF\s*\[?\s*\d|/(?:Base|View)State\s*/OFF")
_CHUNK = 1 << 14
_MAX_UNPACKED = 200_000_000


@contextmanager
def opened(data: bytes) -> Iterator[pypdfium2.PdfDocument]:
    with _PDFIUM:
        try:
            with closing(pypdfium2.PdfDocument(data)) as document:
                # PDFium would rebuild a part of a cut file, which we would pass off as the whole.
                if _is_truncated(data):
                    raise damaged(data)
                document.init_forms()
                yield document
        except pypdfium2.PdfiumError as failure:
            if failure.err_code not in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
                raise damaged(data) from None
            raise Error(Code.UNREADABLE_PDF, "The PDF is encrypted and needs a password.") from None


def damaged(data: bytes) -> Error:
    problem = "truncated: its end is missing" if _is_truncated(data) else "damaged"
    return Error(Code.UNREADABLE_PDF, f"The PDF is {problem}.")


def _is_truncated(data: bytes) -> bool:
    end = data.rfind(b"%%EOF")
    return end < 0 or b" obj" in data[end:]


def inspect(document: pypdfium2.PdfDocument, data: bytes, *, pictures: bool) -> tuple[bool, bool]:
    """Whether it is damaged, if need be in its `pictures`, and whether a layer is switched off."""
    # PDFium tells neither. All between the streams must be syntax, and each stream must unpack.
    is_damaged, hides_layers = not raw.FPDF_DocumentHasValidCrossReferenceTable(document), False
    if raw.FPDF_GetSecurityHandlerRevision(document) >= 0:
        is_damaged |= any(_is_noise(syntax) for syntax, _ in _parts(data))
        document.save(decrypted := io.BytesIO(), flags=raw.FPDF_REMOVE_SECURITY)
        data = decrypted.getvalue()
    room, has_own_codes = _MAX_UNPACKED, cache(lambda: any(name in data for name in _OWN_CODES))
    for syntax, stream in _parts(data):
        entries = syntax.rpartition(b" obj")[2]
        is_damaged |= _is_noise(syntax)
        hides_layers |= bool(_HIDDEN_LAYER.search(syntax))
        filters = _FILTER.findall(entries)
        is_skipped = _IMAGE.search(entries) and not (pictures and filters)
        if is_skipped or room < 0 or not stream.strip(b"\r\n"):
            continue
        if not filters and _DRAWS_TEXT.search(stream) and not _INLINE_IMAGE.search(stream):
            is_scrambled = not has_own_codes() and _SCRAMBLED.search(stream)
            is_damaged |= bool(is_scrambled) or _is_noise(stream)
        try:
            for chunk in _unpacked(stream, filters):
                hides_layers |= b"/ObjStm" in entries and bool(_HIDDEN_LAYER.search(chunk))
                if (room := room - len(chunk)) < 0:
                    break
        except (zlib.error, ValueError):
            is_damaged = True
    return is_damaged, hides_layers


def _parts(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Each stream, with what stands before it."""
    at, last = data.find(b"%PDF-"), data.rfind(b"%%EOF")
    for match in _STREAM.finditer(data, at, last):
        start = match.start()
        if start >= at and data[max(start - 99, 0) : start].rstrip().endswith(b">>"):
            inner = data.find(b"%%EOF", start) if data.startswith(b"%PDF-", match.end()) else start
            end = data.find(b"endstream", inner) % (len(data) + 1)
            stated = _LENGTH.findall(data, max(at, start - 300), start)[-1:]
            is_overlong = any(end - match.end() > int(length) + 20 for length in stated)
            if inner == start and (is_overlong if stated else _HEAD.search(data, match.end(), end)):
                start = end + len(b"endstream")
            yield data[at:start], b"" if inner != start else data[match.end() : end]
            at = end + len(b"endstream")
    yield data[at:last], b""


def _is_noise(syntax: bytes) -> bool:
    if b"endstream" in syntax:  # a stream has lost its beginning or its end
        return True
    if not syntax.translate(None, _ORDINARY):
        return False
    is_wiped = _WIPED.search(syntax) and b"/Indexed" not in syntax  # which lists colours
    return bool(is_wiped) or len(_FREE.sub(b"", syntax).translate(None, _ORDINARY)) > 2


def _unpacked(stream: bytes, filters: list[bytes]) -> Iterator[bytes]:
    """Raises ValueError or zlib.error if it is damaged."""
    match filters:
        case [b"ASCII85", *rest]:
            yield from _unpacked(_from_base85(stream), rest)
        case [b"Flate", *_]:
            unpacker = zlib.decompressobj()
            for at in range(0, len(stream), _CHUNK):
                yield unpacker.decompress(stream[at : at + _CHUNK])
                if unpacker.eof:
                    return
            raise ValueError("it has no end")
        case [b"LZW" | b"ASCIIHex", *_] if _WIPED.search(stream):
            raise ValueError("no compression leaves such a run")


def _from_base85(stream: bytes) -> bytes:
    """The standard library's decoder would take longer than reading a few pages."""
    digits = b"".join(stream.partition(b"~>")[0].split()).replace(b"z", b"!!!!!") + b"uuuu"
    groups = np.frombuffer(digits, "u1", len(digits) // 5 * 5).reshape(-1, 5) - 33
    if (groups > 84).any():
        raise ValueError("it is not base 85")
    return bytes((groups @ 85 ** np.arange(4, -1, -1)).astype(">u4"))
