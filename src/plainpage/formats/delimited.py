"""CSV and TSV as a table, below the titles that stood above its header."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import dropwhile, islice
from typing import NamedTuple

from plainpage.formats.file import Extent, File
from plainpage.formats.text import as_source, clean_text
from plainpage.model import media
from plainpage.model.document import Anchors, Document
from plainpage.model.errors import Notice
from plainpage.model.options import Options
from plainpage.model.tree import Block, Cell, Paragraph, Span, Table
from plainpage.model.words import strip_invisible

_MAX_ROWS_ABOVE_HEADER = 100
_URL = re.compile(r"https?://\S+")
_NO_HEADER = re.compile(r';\s*header="?absent', re.I)

MAX_CELLS = 500_000
_TOO_MANY = "it has more than {:,} cells"
# In a tie the earlier wins: cells hold commas far more often than tabs.
_DELIMITERS = "\t;|,"
_NO_DELIMITER = "\0"
_SAMPLE_RECORDS = 200
_SAMPLE_CHARS = 500_000
_EVIDENT_RECORDS = 3
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.I)
_NUMBER = re.compile(r"\W*\d[\d\W]*")


class NotATableError(Exception):
    """Its message says why, as a clause."""


class Record(NamedTuple):
    line: int
    fields: list[str]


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


def read_records(text: str, prefers_tabs: bool) -> list[Record]:
    if hint := _EXCEL_HINT.match(text):
        # The empty line in its place keeps the line numbers.
        text, delimiter = "\n" + text[hint.end() :], hint[1]
    else:
        delimiter = _delimiter(text[:_SAMPLE_CHARS], prefers_tabs)
    if text.count(delimiter) + text.count("\n") > 4 * MAX_CELLS:
        raise NotATableError(_TOO_MANY.format(MAX_CELLS))
    try:
        return list(_records(text, delimiter, _is_quoted(text, delimiter)))
    except NotATableError:
        # Databases write \" where spreadsheets write "".
        if '\\"' in text:
            with suppress(NotATableError):
                return list(_records(re.sub(r'\\(["\\])', _unescaped, text), delimiter))
        raise


def evident_delimiter(text: str) -> str | None:
    """For text with no label or name: only a full header above rows of its width is a table."""
    sample = text[:_SAMPLE_CHARS].replace("\r\n", "\n")
    delimiter = _delimiter(sample, prefers_tabs=False)
    rows = _sample(sample, delimiter)
    if len(rows) < _EVIDENT_RECORDS or len({len(row) for row in rows}) > 1 or len(rows[0]) < 2:
        return None
    is_header = all(re.fullmatch(r"\w[^{}=;<>\"]{0,80}", name) for name in rows[0])
    return delimiter if is_header and f"{delimiter} " not in sample.partition("\n")[0] else None


def _unescaped(escape: re.Match[str]) -> str:
    return '""' if escape[1] == '"' else escape[1]


def _records(text: str, delimiter: str, is_quoted: bool = True) -> Iterator[Record]:
    reader = csv.reader(
        io.StringIO(text),
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE,
        skipinitialspace=delimiter != " ",
        strict=True,
    )
    line, cells = 1, 0
    try:
        for fields in reader:
            if (cells := cells + (len(fields) or 1)) > MAX_CELLS:
                raise NotATableError(_TOO_MANY.format(MAX_CELLS))
            yield Record(line, fields)
            line = reader.line_num + 1
    except csv.Error as problem:
        if "field limit" in str(problem):
            cause = f"a cell of more than {csv.field_size_limit():,} characters, or an open quote"
        elif "end of data" in str(problem):
            cause = "a quote that is never closed, so the file may be cut short"
        else:
            cause = "text after a closing quote"
        raise NotATableError(f"the row on line {line:,} has {cause}") from None


def _sample(text: str, delimiter: str) -> list[list[str]]:
    """The first rows with any text, as far as they can be read."""
    rows, records = [], _records(text, delimiter, _is_quoted(text, delimiter))
    with suppress(NotATableError):
        for _, fields in islice(records, _SAMPLE_RECORDS):
            if any(fields):
                rows.append(fields)
    return rows


def _delimiter(text: str, prefers_tabs: bool) -> str:
    """The one that splits the most rows into the same number of fields.

    `csv.Sniffer` is misled by titles and decimal commas.
    """
    if prefers_tabs and "\t" in text:
        return "\t"
    scores = {mark: _score(text, mark) for mark in _DELIMITERS if mark in text}
    best = max(scores, key=scores.__getitem__, default=_NO_DELIMITER)
    return best if scores.get(best) else _NO_DELIMITER


def _score(text: str, delimiter: str) -> int:
    rows = _sample(text, delimiter)
    table = list(dropwhile(lambda row: len(row) == 1, rows))
    if not table:
        return 0
    # Below a line with one field, this is a header only if it is no value like 1,5 or Doe, Jane.
    if len(table) < len(rows):
        is_value = all(map(_NUMBER.fullmatch, table[0])) or f"{table[0][0]}, " in text
        if len(table) == 1 or (is_value and delimiter == "," and len(table[0]) == 2):
            return 0
    widths = Counter(map(len, table))
    lone = widths.pop(1, 0)
    is_headed = len(table) == len(rows) and widths[len(table[0])] > 1
    return max(widths.values()) if is_headed or widths.total() >= lone else 0


def _is_quoted(text: str, delimiter: str) -> bool:
    """Spreadsheets quote the cells of a TSV. Most programs do not, and a quote is then only text."""
    if delimiter != "\t" or '"' not in text:
        return True
    try:
        records = sum(1 for record in _records(text, "\t") if record.fields)
    except NotATableError:
        records = 0
    tabs = [line.count("\t") for line in text.split("\n") if line]
    return records >= len(tabs) or len(set(tabs)) != 1 or not tabs[0]
