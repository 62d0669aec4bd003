"""The sheets of an XLS file, through xlrd."""

from io import StringIO
from itertools import compress, pairwise
from struct import pack_into, unpack_from
from typing import Any

import xlrd

from plainpage.formats.office import marks
from plainpage.formats.office.compound import Compound
from plainpage.formats.office.findings import Findings
from plainpage.formats.office.looks import Look, styled, symbols
from plainpage.formats.office.problems import MAX_CELLS, Budget, damaged, encrypted
from plainpage.formats.office.sheets.sheet import Number, Sheet, Workbook, header_text

_SHIFTS = {1: marks.RAISED, 2: marks.LOWERED}
_BEGIN, _END, _HEADER, _FOOTER = 0x809, 0x0A, 0x14, 0x15
_PASSWORD, _OBJECT, _LINK = 0x2F, 0x5D, 0x1B8
_CHART_OR_TEXT = (0x05, 0x06, 0x0B, 0x1E)  # kinds of object, with the check box


def read_sheets(data: bytes, findings: Findings) -> Workbook:
    container = Compound(data)
    stream = bytearray(container.read("Workbook" if container.has("Workbook") else "Book"))
    _check_records(stream, findings)
    container.describe(findings)
    cells, sheets = Budget(MAX_CELLS, "cells"), []
    try:
        book = xlrd.open_workbook(
            file_contents=bytes(stream) or b"\0",  # given nothing, it would look for a file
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
        raise damaged(str(problem)) from None
    except (AssertionError, AttributeError, TypeError, xlrd.formula.FormulaError):
        raise damaged("a sheet's records contradict each other") from None
    return Workbook(sheets, bool(book.datemode))


def _check_records(stream: bytearray, findings: Findings) -> None:
    """Sees to what xlrd skips or trusts."""
    at, depth, is_excel_97 = 0, 0, stream[4:6] == b"\0\6"
    while at + 4 <= len(stream):
        kind, size = unpack_from("<HH", stream, at)
        at += 4
        depth += (kind == _BEGIN) - (kind == _END)
        if kind == _PASSWORD:
            raise encrypted()
        if kind == _OBJECT and stream[at + 4] in _CHART_OR_TEXT:
            findings.not_read("Charts and shapes were not read. They are read in an XLSX file.")
        elif kind in (_HEADER, _FOOTER) and size and is_excel_97:
            text = xlrd.biffh.unpack_unicode(bytes(stream[at : at + size]), 0)
            findings.running[kind == _FOOTER].append(header_text(text))
        elif kind == _LINK:  # xlrd would list it for each cell of its range
            top, left = unpack_from("<H2xH", stream, at)
            pack_into("<4H", stream, at, top, top, left, left)
        elif not kind and depth:
            raise damaged("some of its records are blank")
        at += size


def _sheet(source: Any, codes: dict[int, str], findings: Findings, cells: Budget) -> Sheet:
    sheet = Sheet(source.name, is_hidden=bool(source.visibility))
    if sheet.is_hidden:
        return sheet
    fonts = dict(enumerate(map(_look, source.book.font_list)))
    looks = {at: fonts.get(style.font_index) for at, style in enumerate(source.book.xf_list)}
    for down in range(source.nrows):
        kinds = source.row_types(down)
        for across, kind in compress(enumerate(kinds), kinds):
            if kind != xlrd.XL_CELL_BLANK:
                cells.spend(1)
                sheet.rows[down][across] = _value(source, codes, down, across)
                if look := looks.get(source.cell_xf_index(down, across)):
                    sheet.looks[down, across] = look
    hidden = (sheet.hidden_rows, source.rowinfo_map), (sheet.hidden_columns, source.colinfo_map)
    for found, lines in hidden:
        found.update(at for at, line in lines.items() if line.hidden and not line.outline_level)
    for top, below, left, beyond in source.merged_cells:
        sheet.merged[top, left] = below - 1, beyond - 1
    for link in source.hyperlink_list:
        if link.type == "url":
            fragment = f"#{link.textmark}" if link.textmark else ""
            sheet.links[link.frowx, link.fcolx] = link.url_or_path + fragment
    for place, note in source.cell_note_map.items():
        sheet.comments[place] = findings.comment("", note.text)
    return sheet


def _look(font: Any) -> Look:
    look = {"shift": _SHIFTS.get(font.escapement, ""), "struck": "on" * font.struck_out}
    return look | {"font": font.name} if any(look.values()) or symbols(font.name) else {}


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
    text: str = value[: runs[0][0]] if runs else value
    for (start, font), (end, _) in pairwise([*runs, (len(value), 0)]):
        text += marks.LEVEL + styled(value[start:end], _look(book.font_list[font]))
    return text
