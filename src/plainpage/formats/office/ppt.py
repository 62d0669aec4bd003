"""PPT, marked for anydoc, which runs its slides together. Names in comments are from [MS-PPT]."""

from collections.abc import Iterator
from struct import pack, unpack_from

from plainpage.formats.office.compound import Compound
from plainpage.formats.office.findings import Findings
from plainpage.formats.office.marks import SLIDE_END
from plainpage.formats.office.problems import MAX_NODES, Budget, damaged, encrypted

_STREAM = "PowerPoint Document"
_ENCRYPTED_TOKEN = b"\xdf\xc4\xd1\xf3"
_HEADER = 8
_DOCUMENT, _SLIDE, _COLOURS = 0x03E8, 0x03EE, 0x07F0
_OBJECTS, _LINK, _STRING, _TARGET = 0x0409, 0x0FD7, 0x0FBA, 1
_TEXT_HEADER, _TEXT, _OTHER_TEXT = 0x0F9F, 0x0FA0, 4
# A stream cannot grow, so this text takes the place of the colour scheme that ends each slide.
_END_MARK = pack("<HHII", 0, _TEXT_HEADER, 4, _OTHER_TEXT) + pack("<HHI", 0, _TEXT, 20)
_END_MARK += SLIDE_END.ljust(10).encode("utf-16-le")


def prepare(data: bytes, findings: Findings) -> bytes:
    container = Compound(data)
    if container.read("Current User")[12:16] == _ENCRYPTED_TOKEN:
        raise encrypted()
    container.describe(findings)
    stream = bytearray(container.read(_STREAM))
    budget = Budget(MAX_NODES, "runs of text, where a paragraph or cell counts as three")
    budget.spend(3 * stream.count(b"\r"))
    whole = range(len(stream))
    for _, slide in _records(stream, whole, _SLIDE):
        for _, colours in _records(stream, slide, _COLOURS):
            if _HEADER + len(colours) == len(_END_MARK):
                stream[colours.start - _HEADER : colours.stop] = _END_MARK
                break
    # Each quick save appends a new copy of the document's record.
    for _, document in list(_records(stream, whole, _DOCUMENT))[-1:]:
        findings.addresses += _addresses(stream, document)
    findings.warn(
        "In a PPT file, tables are read as one paragraph a cell, and raised or lowered text "
        "stands on the line. Both are kept if the file is saved as PPTX."
    )
    return container.replaced(_STREAM, stream)


def _addresses(stream: bytearray, document: range) -> Iterator[str]:
    for _, objects in _records(stream, document, _OBJECTS):
        for _, link in _records(stream, objects, _LINK):
            for instance, text in _records(stream, link, _STRING):
                address = stream[text.start : text.stop].decode("utf-16-le", "replace")
                if instance == _TARGET and "://" in address:
                    yield address


def _records(stream: bytearray, within: range, wanted: int) -> Iterator[tuple[int, range]]:
    """The instance number and the body of each record of one type."""
    at = within.start
    while at + _HEADER <= within.stop:
        options, kind, size = unpack_from("<HHI", stream, at)
        body = range(at + _HEADER, at + _HEADER + size)
        if kind == wanted:
            if body.stop > within.stop:
                raise damaged("a slide or its list is cut short")
            yield options >> 4, body
        at = body.stop
