"""Records as a table, below the titles that stood above its header."""

import re
from dataclasses import replace

from plainpage.formats.delimited.records import NotATableError, Record, read_records
from plainpage.formats.file import Extent, File
from plainpage.formats.text import as_source, clean_text
from plainpage.model import media
from plainpage.model.document import Anchors, Document
from plainpage.model.options import Options
from plainpage.model.tree import Block, Cell, Paragraph, Span, Table
from plainpage.model.warnings import Notice
from plainpage.model.words import strip_invisible

_MAX_ROWS_ABOVE_HEADER = 100
_URL = re.compile(r"https?://\S+")
_NO_HEADER = re.compile(r';\s*header="?absent', re.I)


def read(file: File, media_type: str, options: Options, extent: Extent) -> Document:
    text = clean_text(file)
    # Error messages count the file's own lines, blank ones at its top too.
    blank_top = file.text[: len(file.text) - len(file.text.lstrip("\r\n"))].count("\n")
    try:
        records = read_records("\n" * blank_top + text, prefers_tabs=media_type == media.TSV)
    except NotATableError as problem:
        warning = f"This is the file's source and not a table, because {problem}."
        return as_source(file, media.PLAIN, warning if options.main else "")
    rows = [_texts(record.fields) for record in records]
    urls = [cell for row in rows for cell in row if "://" in cell and _URL.fullmatch(cell)]
    anchors = Anchors(None, urls, [""] * len(urls))
    if not options.main:
        return replace(as_source(file, media.PLAIN), anchors=anchors)
    top = _header_index(rows, records)
    has_header = not _NO_HEADER.search(file.content_type or "")
    return file.document(
        media_type,
        warnings=_warnings(rows[top:], records[top:]),
        blocks=_blocks(rows[:top], rows[top:], has_header) if extent else [],
        anchors=anchors,
    )


def _texts(fields: list[str]) -> list[str]:
    """Without the empty cells at the end of the row."""
    texts = [field.strip() if field.isprintable() else _lines(field) for field in fields]
    while texts and not texts[-1]:
        texts.pop()
    return texts


def _lines(field: str) -> str:
    lines = strip_invisible(field).replace("\t", " ").splitlines()
    return "\n".join(filter(None, map(str.strip, lines)))


def _header_index(rows: list[list[str]], records: list[Record]) -> int:
    """Past any narrower lines that an empty row sets apart, and then past titles of one cell."""
    opening = rows[:_MAX_ROWS_ABOVE_HEADER]
    width = max(map(len, opening), default=0)
    top = widest_above = 0
    for index, row in enumerate(opening):
        if index and not opening[index - 1] and widest_above < len(row) == width and all(row[1:]):
            top = index
        widest_above = max(widest_above, len(row))
    for index in range(top, len(opening)):
        row, fields = opening[index], records[index].fields
        is_title = len(row) == 1 and width > min(len(fields), 2)
        is_comment = bool(row) and row[0].startswith("# ") and len(fields) < width
        if row and not (is_title or is_comment):
            return index
    return top


def _blocks(above: list[list[str]], rows: list[list[str]], has_header: bool) -> list[Block]:
    blocks: list[Block] = [Paragraph([Span(", ".join(filter(None, row)))]) for row in above if row]
    # Columns repeat their values, and sharing those cells saves most of the memory.
    texts = {text for row in rows for text in row}
    cells = {text: Cell([Span(text)] if text else []) for text in texts}
    if table := [[cells[text] for text in row] for row in rows if row]:
        blocks.append(Table(table, has_header))
    return blocks


def _warnings(rows: list[list[str]], records: list[Record]) -> list[Notice]:
    filled = [(row, record) for row, record in zip(rows, records, strict=True) if row]
    if not filled:
        return [Notice("NO_TEXT", "No readable text was found.")]
    names, header = filled[0]
    # Empty cells that only one of the two has, after its last value, shift nothing.
    uneven = [
        record
        for row, record in filled
        if len(row) > len(header.fields) or len(record.fields) < len(names)
    ]
    if not uneven:
        return []
    first, others = uneven[0], len(uneven) - 1
    more = f", and {others:,} more {'row differs' if others == 1 else 'rows differ'}"
    message = (
        f"The first row has {len(header.fields):,} cells but the row on line {first.line:,} has "
        f"{len(first.fields):,}{more if others else ''}. "
        "Values may be missing, or stand under the wrong heading."
    )
    return [Notice("UNEVEN_ROWS", message)]
