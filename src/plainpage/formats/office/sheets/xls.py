"""The sheets of an XLS file, through xlrd."""

import re
from io import StringIO
from itertools import compress, pairwise
from typing import Any

import xlrd

from plainpage.formats.office import marks
from plainpage.formats.office.compound import Compound
from plainpage.formats.office.findings import Findings
from plainpage.formats.office.problems import MAX_CELLS, Budget, damaged, encrypted
from plainpage.formats.office.sheets.sheet import Number, Sheet, Workbook

_SHIFTS = {1: marks.RAISED, 2: marks.LOWERED}
# The start of an Obj record of that kind, which xlrd skips.
_TEXT_BOX = re.compile(rb"\x5d\0..\x15\0\x12\0[\x06\x1e]\0", re.S)


def read_sheets(data: bytes, findings: Findings) -> Workbook:
    container = Compound(data)
    stream = container.read("Workbook" if container.has("Workbook") else "Book")
    container.describe(findings)
    if _TEXT_BOX.search(stream):
        findings.warn("Shapes and their text were not read. They are read in an XLSX file.")
    cells, sheets = Budget(MAX_CELLS, "cells"), []
    try:
        book = xlrd.open_workbook(
            file_contents=stream or b"\0",  # given nothing, it would look for a file
            logfile=StringIO(),
            formatting_info=True,
            ragged_rows=True,
            on_demand=True,
        )
        codes = {stated.format_key: stated.format_str for stated in book.format_list}
        for index in range(book.nsheets):
            sheets.append(_sheet(book.sheet_by_index(index), codes, findings, cells))
            book.unload_sheet(index)
    except xlrd.XLRDError as problem:
        raise (encrypted() if "encrypted" in str(problem) else damaged(str(problem))) from None
    except (AssertionError, AttributeError, TypeError, xlrd.formula.FormulaError):
        raise damaged("a sheet's records contradict each other") from None
    return Workbook(sheets, bool(book.datemode))


def _sheet(source: Any, codes: dict[int, str], findings: Findings, cells: Budget) -> Sheet:
    sheet = Sheet(source.name, is_hidden=bool(source.visibility))
    if sheet.is_hidden:
        return sheet
    for down in range(source.nrows):
        kinds = source.row_types(down)
        for across, kind in compress(enumerate(kinds), kinds):
            if kind != xlrd.XL_CELL_BLANK:
                cells.spend(1)
                sheet.rows[down][across] = _value(source, codes, down, across)
    sheet.hidden_rows = {down for down, row in source.rowinfo_map.items() if row.hidden}
    sheet.hidden_columns = {at for at, column in source.colinfo_map.items() if column.hidden}
    for top, below, left, beyond in source.merged_cells:
        sheet.merged[top, left] = below - 1, beyond - 1
    for link in source.hyperlink_list:
        if link.type == "url":
            fragment = f"#{link.textmark}" if link.textmark else ""
            sheet.links[link.frowx, link.fcolx] = link.url_or_path + fragment
    for place, note in source.cell_note_map.items():
        sheet.comments[place] = findings.comment("", note.text)
    return sheet


def _value(source: Any, codes: dict[int, str], down: int, across: int) -> str | Number:
    book, kind = source.book, source.cell_type(down, across)
    value = source.cell_value(down, across)
    if kind == xlrd.XL_CELL_BOOLEAN:
        return "TRUE" if value else "FALSE"
    if kind == xlrd.XL_CELL_ERROR:
        return str(xlrd.error_text_from_code.get(value, "#N/A"))
    if kind != xlrd.XL_CELL_TEXT:
        key = book.xf_list[source.cell_xf_index(down, across)].format_key
        return Number(value, codes.get(key, key))
    runs = source.rich_text_runlist_map.get((down, across), [])
    shifts = [(start, _SHIFTS.get(book.font_list[font].escapement, "")) for start, font in runs]
    if not any(shift for _, shift in shifts):
        return str(value)
    stretches = pairwise([(0, ""), *shifts, (len(value), "")])
    return "".join(marks.shifted(value[start:end], shift) for (start, shift), (end, _) in stretches)
