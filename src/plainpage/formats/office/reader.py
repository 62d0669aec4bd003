"""The steps from a document's bytes to a Document."""

import struct
from collections.abc import Callable, Iterator

import anydoc

from plainpage.formats.file import Extent, File
from plainpage.formats.office import doc, epub, kinds, odf, ooxml, rtf
from plainpage.formats.office.blocks import Translator
from plainpage.formats.office.deck import deck_blocks
from plainpage.formats.office.findings import Findings
from plainpage.formats.office.ppt.slides import read_slides
from plainpage.formats.office.problems import damaged, encrypted, unreadable
from plainpage.formats.office.sheets import ods, xls, xlsx
from plainpage.formats.office.sheets.layout import lay_out
from plainpage.formats.office.spans import SpanMaker
from plainpage.model.document import Document
from plainpage.model.errors import Code, Error
from plainpage.model.options import Options
from plainpage.model.tree import Block, Footnote, Heading, Paragraph, Span
from plainpage.model.writers.text import span_text

_WORKBOOKS = {kinds.XLSX: xlsx.read_sheets, kinds.XLS: xls.read_sheets, kinds.ODS: ods.read_sheets}
_PREPARED: dict[str, tuple[Callable[[bytes, Findings], bytes], anydoc.Format]] = {
    kinds.DOCX: (ooxml.prepare, "docx"),
    kinds.PPTX: (ooxml.prepare, "pptx"),
    kinds.ODT: (odf.prepare, "odt"),
    kinds.ODP: (odf.prepare, "odp"),
    kinds.DOC: (doc.prepare, "doc"),
    kinds.EPUB: (epub.prepare, "epub"),
    kinds.RTF: (rtf.prepare, "rtf"),
}
# What reading a number, an index or a record raises when the file holds something else there.
_MALFORMED = (ValueError, LookupError, OverflowError, OSError, TypeError, struct.error)


def read(file: File, kind: str, options: Options, extent: Extent) -> Document:
    data = rtf.from_text(file.text) if isinstance(file.body, str) else file.body
    findings = Findings()
    # A book's relative links lead to its own parts, not to its neighbours on the site.
    maker = SpanMaker(None if kind == kinds.EPUB else file.final_url, options)
    try:
        blocks = _blocks(data, kind, findings, maker)
    except anydoc.EncryptedError:
        raise encrypted() from None
    except anydoc.ResourceLimitError as problem:
        raise Error(Code.RESPONSE_TOO_LARGE, f"The document is too large: {problem}.") from None
    except anydoc.ConvertError as problem:
        raise damaged(str(problem)) from None
    except _MALFORMED as problem:
        raise damaged("it holds a value that its format does not allow") from problem
    if not blocks:
        raise unreadable(" ".join(["has no text.", *findings.warnings]).removesuffix("."))
    for address in findings.addresses:
        maker.link(address, "")
    return file.document(
        kind,
        title=findings.title or (None if kind in _WORKBOOKS else _opening_heading(blocks)),
        description=findings.description,
        author=findings.author,
        published=findings.published,
        lang=findings.lang,
        warnings=findings.warnings,
        blocks=blocks if extent else [],
        anchors=maker.anchors,
    )


def _blocks(data: bytes, kind: str, findings: Findings, maker: SpanMaker) -> list[Block]:
    translator = Translator(maker)
    notes = {}
    if kind in _WORKBOOKS:
        blocks = lay_out(_WORKBOOKS[kind](data, findings), findings, maker)
    elif kind == kinds.PPT:
        blocks = list(deck_blocks(read_slides(data, findings, maker)))
    else:
        prepare, name = _PREPARED[kind]
        # Unlike anydoc's Markdown functions, to_document has no way to upload a file.
        document = anydoc.to_document(prepare(data, findings), name)
        if kind in (kinds.PPTX, kinds.ODP):
            blocks = list(deck_blocks(translator.slides(document.blocks)))
        else:
            blocks = translator.blocks(document.blocks)
        notes = {note.id: note.blocks for note in document.notes}
    blocks += map(Paragraph, filter(None, map(maker.plain, findings.text_boxes)))
    return [*blocks, *_footnotes(notes, findings, translator, maker)]


def _footnotes(
    notes: dict[str, list[anydoc.Block]],
    findings: Findings,
    translator: Translator,
    maker: SpanMaker,
) -> Iterator[Footnote]:
    comments = dict(enumerate(findings.comments))
    # The list grows while it is read, if a note cites another.
    for label, key in enumerate(maker.cited, 1):
        if isinstance(key, str):
            blocks = translator.blocks(notes.get(key))
        else:
            blocks = [Paragraph(maker.plain(comments[key]))] if key in comments else []
        yield Footnote(str(label), blocks or [Paragraph([Span("(empty note)")])])


def _opening_heading(blocks: list[Block]) -> str | None:
    for block in blocks[:3]:
        if isinstance(block, Heading):
            text = span_text(block.spans)
            return text if text and text != "Slide 1" else None
    return None
