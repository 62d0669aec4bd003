"""The steps from a document's bytes to a Document."""

import re
import struct
from collections.abc import Callable, Iterator
from dataclasses import replace

import anydoc

from plainpage import formats
from plainpage.formats.feed.nesting import prefix_notes
from plainpage.formats.file import Extent, File
from plainpage.formats.office import doc, epub, kinds, odf, ooxml, rtf
from plainpage.formats.office.blocks import Translator
from plainpage.formats.office.deck import deck_blocks
from plainpage.formats.office.findings import OBJECTS, Findings, running_lines
from plainpage.formats.office.ppt.slides import read_slides
from plainpage.formats.office.problems import damaged, encrypted, unreadable
from plainpage.formats.office.sheets import ods, xls, xlsx
from plainpage.formats.office.sheets.layout import lay_out
from plainpage.formats.office.spans import SpanMaker
from plainpage.model.document import Document
from plainpage.model.errors import Code, Error
from plainpage.model.media import PLAIN, XML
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
    findings = Findings()
    # A book's relative links lead to its own parts, not to its neighbours on the site.
    maker = SpanMaker(None if kind == kinds.EPUB else file.final_url, options)
    try:
        blocks = _blocks(file, kind, findings, maker)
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
        title=findings.title,
        description=findings.description,
        author=findings.author,
        published=findings.published,
        lang=findings.lang,
        warnings=findings.warnings,
        blocks=blocks if extent else [],
        anchors=maker.anchors,
    )


def _blocks(file: File, kind: str, findings: Findings, maker: SpanMaker) -> list[Block]:
    data = rtf.from_text(file.text) if isinstance(file.body, str) else file.body
    translator, notes = Translator(maker, []), {}
    if kind in _WORKBOOKS:
        blocks = lay_out(_WORKBOOKS[kind](data, findings), findings, maker)
    elif kind == kinds.PPT:
        blocks = list(deck_blocks(read_slides(data, findings, maker), maker.options.pages))
    else:
        prepare, name = _PREPARED[kind]
        # Unlike anydoc's Markdown functions, to_document has no way to upload a file.
        document = anydoc.to_document(prepare(data, findings), name)
        if file.is_inset and findings.insets:
            raise unreadable("is nested too deeply")
        insets = [_inset(file, at, findings, maker) for at in range(len(findings.insets))]
        translator = Translator(maker, insets)
        if kind in kinds.DECKS:
            blocks = list(deck_blocks(translator.slides(document.blocks), maker.options.pages))
        else:
            blocks = translator.blocks(document.blocks)
        notes = {note.id: note.blocks for note in document.notes}
    blocks += maker.paragraphs(findings.text_boxes)
    findings.title = findings.title or (None if kind in _WORKBOOKS else _opening_heading(blocks))
    headers, footers = (_running(texts, blocks, maker) for texts in findings.running)
    return [*headers, *blocks, *footers, *_footnotes(notes, findings, translator, maker)]


def _inset(file: File, at: int, findings: Findings, maker: SpanMaker) -> list[Block]:
    name, data = findings.insets[at]
    inset = replace(file, body=data, content_type=None, name=name, is_inset=True)
    try:
        part = formats.read(inset, replace(maker.options, main=False, exclude=None, pages=None))
    except Error:
        part = None
    if part is None or part.content_type == XML:
        findings.not_read(OBJECTS)
        return []
    maker.chars.spend(len(part.markdown))
    findings.addresses += [link.url for link in part.links]
    findings.warnings += [warning for warning in part.warnings if warning not in findings.warnings]
    prefix_notes(part.blocks, f"{at + 1}-")
    return maker.paragraphs(part.text.split("\n")) if part.content_type == PLAIN else part.blocks


def _running(texts: list[str], body: list[Block], maker: SpanMaker) -> list[Block]:
    """Headers or footers, without what only repeats a heading."""
    headings = {span_text(block.spans) for block in body if texts and isinstance(block, Heading)}
    return maker.paragraphs(line for line in running_lines(texts) if line not in headings)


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
            return None if re.fullmatch(r"(Slide \d+)?", text) else text
    return None
