"""ZIP archives, opened with suspicion."""

import zlib
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from plainpage.formats.office.problems import damaged, encrypted

_BROKEN = (BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OverflowError)
_IS_ENCRYPTED = 1


def open_archive(data: bytes) -> ZipFile | None:
    """None if its directory, which is at the end, is missing."""
    try:
        archive = ZipFile(BytesIO(data))
    except _BROKEN:
        return None
    # In a cut file, the directory that is found may be that of a workbook embedded in it.
    return archive if any(entry.header_offset == 0 for entry in archive.infolist()) else None


def unpack(archive: ZipFile, name: str, most: int) -> bytes:
    """At most so many bytes of an entry, whatever size it claims."""
    entry = archive.getinfo(name)
    if entry.flag_bits & _IS_ENCRYPTED:
        raise encrypted()
    # Documents use no other method, and zipfile unpacks the others without a bound.
    if entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise damaged(f"{name} is packed by a method that documents do not use")
    try:
        with archive.open(entry) as stream:
            return stream.read(most)
    except _BROKEN:
        raise damaged(f"{name} cannot be unpacked") from None


def pack(parts: dict[str, bytes]) -> bytes:
    packed = BytesIO()
    with ZipFile(packed, "w") as archive:
        for name, data in parts.items():
            archive.writestr(name, data)
    return packed.getvalue()
