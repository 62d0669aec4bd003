"""Which kind of document a file is, judged by its content alone."""

import re

from plainpage.formats.file import File
from plainpage.formats.office.problems import encrypted, truncated, unreadable

_OOXML = "application/vnd.openxmlformats-officedocument."
_ODF = "application/vnd.oasis.opendocument."
ALL = {
    (DOCX := f"{_OOXML}wordprocessingml.document"): "ooxml",
    (PPTX := f"{_OOXML}presentationml.presentation"): "ooxml",
    (XLSX := f"{_OOXML}spreadsheetml.sheet"): "sheets.xlsx",
    (ODT := f"{_ODF}text"): "odf",
    (ODP := f"{_ODF}presentation"): "odf",
    (ODS := f"{_ODF}spreadsheet"): "sheets.ods",
    (DOC := "application/msword"): "doc",
    (PPT := "application/vnd.ms-powerpoint"): "ppt.slides",
    (XLS := "application/vnd.ms-excel"): "sheets.xls",
    (EPUB := "application/epub+zip"): "epub",
    (RTF := "application/rtf"): "rtf",
}
"""The module whose `read` makes the blocks of each media type."""
DECKS = (PPTX, ODP, PPT)

_RTF_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*\{\\rtf")
_COMPOUND_START = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_ZIP_START = b"PK\x03\x04"
_FIRST_NAME_AT = 30
_FIRST_NAME = re.compile(rb"mimetype|\[Content_Types]\.xml|(?:_rels|docProps|word|ppt|xl)/")
_FOLDERS = {"word/": DOCX, "ppt/": PPTX, "xl/": XLSX}
_STREAMS = {"WordDocument": DOC, "PowerPoint Document": PPT, "Workbook": XLS, "Book": XLS}


def kind_of(file: File) -> str | None:
    """A document too damaged or too well locked to tell its kind is refused here already."""
    if _RTF_START.match(file.head):
        return RTF
    if isinstance(file.body, str):
        return None
    if file.body.startswith(_ZIP_START):
        return _packaged_kind(file.body)
    return _compound_kind(file.body) if file.body.startswith(_COMPOUND_START) else None


def _packaged_kind(data: bytes) -> str | None:
    from plainpage.formats.office.package import Package, open_archive

    archive = open_archive(data)
    if archive is None:
        if _FIRST_NAME.match(data, _FIRST_NAME_AT):
            raise truncated()
        return None
    names = archive.namelist()
    if "_rels/.rels" in names:
        for folder, kind in _FOLDERS.items():
            if any(name.startswith(folder) for name in names):
                return kind
    if "mimetype" in names:
        stated = Package(data).read("mimetype")[:100].decode("latin-1").strip()
        if (kind := stated.removesuffix("-template")) in (ODT, ODP, ODS, EPUB):
            return kind
    return EPUB if "META-INF/container.xml" in names and "mimetype" not in names else None


def _compound_kind(data: bytes) -> str | None:
    from plainpage.formats.office.compound import NO_DIRECTORY, Compound

    container = Compound(data)
    if container.has("EncryptedPackage"):
        raise encrypted()
    kind = next((kind for name, kind in _STREAMS.items() if container.has(name)), None)
    if kind is None and container.has_defects:
        raise unreadable(NO_DIRECTORY)
    return kind
