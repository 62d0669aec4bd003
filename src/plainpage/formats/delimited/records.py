"""Split delimited text into records. `csv.Sniffer` is misled by titles and decimal commas."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import dropwhile, islice
from typing import NamedTuple

MAX_CELLS = 500_000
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


def read_records(text: str, prefers_tabs: bool) -> list[Record]:
    if hint := _EXCEL_HINT.match(text):
        # The empty line in its place keeps the line numbers.
        text, delimiter = "\n" + text[hint.end() :], hint[1]
    else:
        delimiter = _delimiter(text[:_SAMPLE_CHARS], prefers_tabs)
    if text.count(delimiter) + text.count("\n") > 4 * MAX_CELLS:
        raise _too_many_cells()
    if delimiter == "\t" and _has_literal_quotes(text):
        return list(_records(text, delimiter, quoted=False))
    try:
        return list(_records(text, delimiter))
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


def _too_many_cells() -> NotATableError:
    return NotATableError(f"it has more than {MAX_CELLS:,} cells")


def _records(text: str, delimiter: str, *, quoted: bool = True) -> Iterator[Record]:
    reader = csv.reader(
        io.StringIO(text),
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=delimiter != " ",
        strict=True,
    )
    line, cells = 1, 0
    try:
        for fields in reader:
            if (cells := cells + (len(fields) or 1)) > MAX_CELLS:
                raise _too_many_cells()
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
    rows = []
    quoted = delimiter != "\t" or not _has_literal_quotes(text)
    with suppress(NotATableError):
        for record in islice(_records(text, delimiter, quoted=quoted), _SAMPLE_RECORDS):
            if any(record.fields):
                rows.append(record.fields)
    return rows


def _delimiter(text: str, prefers_tabs: bool) -> str:
    """The one that splits the most rows into the same number of fields."""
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


def _has_literal_quotes(text: str) -> bool:
    """Spreadsheets quote the cells of a TSV. Most programs do not, and a quote is then only text."""
    if '"' not in text:
        return False
    try:
        records = sum(1 for record in _records(text, "\t") if record.fields)
    except NotATableError:
        records = 0
    tabs = [line.count("\t") for line in text.split("\n") if line]
    return records < len(tabs) and len(set(tabs)) == 1 and tabs[0] > 0
