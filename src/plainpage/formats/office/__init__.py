"""Text documents, slides and workbooks in their Office and OpenDocument forms, EPUB and RTF.

Every file passes through here, so whatever is slow to load is imported only once it is needed.
"""

import re
import struct
from collections.abc import Callable
from functools import partial
from importlib import import_module

from plainpage.formats.file import Extent, File
from plainpage.formats.office.problems import damaged, encrypted, unreadable
from plainpage.model.document import Document
from plainpage.model.errors import Error
from plainpage.model.options import Options
from plainpage.model.tree import Heading
from plainpage.model.writers.text import span_text

_OOXML = "application/vnd.openxmlformats-officedocument."
_ODF = "application/vnd.oasis.opendocument."
ALL = {
    (DOCX := f"{_OOXML}wordprocessingml.document"): "word",
    (PPTX := f"{_OOXML}presentationml.presentation"): "pptx",
    (XLSX := f"{_OOXML}spreadsheetml.sheet"): "xlsx",
    (ODT := f"{_ODF}text"): "odf",
    (ODP := f"{_ODF}presentation"): "odf",
    (ODS := f"{_ODF}spreadsheet"): "ods",
    (DOC := "application/msword"): "doc",
    (PPT := "application/vnd.ms-powerpoint"): "ppt",
    (XLS := "application/vnd.ms-excel"): "xls",
    (EPUB := "application/epub+zip"): "epub",
    (RTF := "application/rtf"): "rtf",
}
"""The module whose `read` makes the blocks of each media type."""
DECKS, _WORKBOOKS = (PPTX, ODP, PPT), (XLSX, ODS, XLS)

_RTF_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*\{\\rtf")
_COMPOUND_START = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_ZIP_START = b"PK\x03\x04"
_FIRST_NAME_AT = 30
_FIRST_NAME = re.compile(rb"mimetype|\[Content_Types]\.xml|(?:_rels|docProps|word|ppt|xl)/")
_FOLDERS = {"word/": DOCX, "ppt/": PPTX, "xl/": XLSX}
_STREAMS = {"WordDocument": DOC, "PowerPoint Document": PPT, "Workbook": XLS, "Book": XLS}
# What reading a number, an index or a record raises when the file holds something else there.
_MALFORMED = (ValueError, LookupError, ArithmeticError, OSError, TypeError, struct.error)


def identify(file: File) -> tuple[Callable[..., Document], str] | None:
    """Its reader and media type, judged by its content alone.

    A document too damaged or too well locked to tell its kind is refused here already.
    """
    source: object = file.body
    kind = RTF if _RTF_START.match(file.head) else None
    if isinstance(file.body, bytes) and file.body.startswith(_ZIP_START):
        kind = _packaged_kind(file.body)
    elif isinstance(file.body, bytes) and file.body.startswith(_COMPOUND_START):
        kind, source = _opened_compound(file.body)
    return (partial(_read, source), kind) if kind else None


def _packaged_kind(data: bytes) -> str | None:
    from plainpage.formats.office.package import Package

    try:
        package = Package(data)
    except Error:
        if _FIRST_NAME.match(data, _FIRST_NAME_AT):
            raise
        return None
    for folder, kind in _FOLDERS.items():
        if package.has("_rels/.rels") and any(name.startswith(folder) for name in package.entries):
            return kind
    if not package.has("mimetype"):
        return EPUB if package.has("META-INF/container.xml") else None
    kind = package.read("mimetype")[:100].decode("latin-1").strip().removesuffix("-template")
    return kind if kind in (ODT, ODP, ODS, EPUB) else None


def _opened_compound(data: bytes) -> tuple[str | None, object]:
    """Its kind, and the container, since to open that is a fifth of the work on a small file."""
    from plainpage.formats.office.compound import NO_DIRECTORY, Compound

    container = Compound(data)
    if container.has("EncryptedPackage"):
        raise encrypted()
    kind = next((kind for name, kind in _STREAMS.items() if container.has(name)), None)
    if kind is None and container.has_defects:
        raise unreadable(NO_DIRECTORY)
    return kind, container


def _read(source: object, file: File, kind: str, options: Options, extent: Extent) -> Document:
    from plainpage.formats.office.context import Context
    from plainpage.formats.office.deck import deck_blocks

    context = Context(file, options)
    try:
        body = import_module(f"{__name__}.{ALL[kind]}").read(source, context)
        if kind in DECKS:
            body = list(deck_blocks(body, options.pages))
        blocks = [*context.with_running(context.running, body), *context.footnotes()]
    except _MALFORMED as problem:
        raise damaged("it holds a value that its format does not allow") from problem
    if not blocks:
        raise unreadable(" ".join(["has no text.", *context.warnings]).removesuffix("."))
    fields, warnings = context.fields, list(context.warnings)
    opening = next((span_text(one.spans) for one in body[:3] if isinstance(one, Heading)), "")
    if not (fields.get("title") or kind in _WORKBOOKS):
        fields["title"] = None if re.fullmatch(r"(Slide \d+)?", opening) else opening
    content = blocks if extent else []
    return file.document(kind, **fields, warnings=warnings, blocks=content, anchors=context.anchors)
