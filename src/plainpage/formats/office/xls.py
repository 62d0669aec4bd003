"""The sheets of an XLS file, through xlrd."""

from io import StringIO
from itertools import compress, pairwise
from struct import pack_into, unpack_from
from typing import Any

import xlrd

from plainpage.formats.office.compound import Compound
from plainpage.formats.office.context import Context
from plainpage.formats.office.looks import SHIFTS, UNKNOWN, WHITE, Look, is_plain
from plainpage.formats.office.problems import damaged, encrypted
from plainpage.formats.office.sheet import Sheet, Style, Value, header_text, lay_out
from plainpage.model.tree import Block

_BEGIN, _END, _HEADER, _FOOTER = 0x809, 0x0A, 0x14, 0x15
_PASSWORD, _OBJECT, _LINK = 0x2F, 0x5D, 0x1B8
_BACKDROPS = (0xE9, 0x1B0, 0x872, 0x879)  # a picture, a table, and conditional formats
_CHART_OR_TEXT = (0x05, 0x06, 0x0B, 0x1E)  # kinds of object, with the check box
_WHITE = (255, 255, 255)  # Only it counts: the palette gives one entry for colours that differ.


def read(container: Compound, context: Context) -> list[Block]:
    stream = bytearray(container.read("Workbook" if container.has("Workbook") else "Book"))
    backdrops = _check_records(stream, context)
    context.fields |= container.properties()
    sheets = []
    try:
        book = xlrd.open_workbook(
            file_contents=bytes(stream) or b"\0",  # given nothing, it would look for a file
            logfile=StringIO(),
            formatting_info=True,
            ragged_rows=True,
            on_demand=True,
        )
        styles = _styles(book)
        for index, start in enumerate(book._sh_abs_posn):
            source = book.sheet_by_index(index)
            sheet = Sheet(source.name, context, bool(source.visibility), bool(book.datemode))
            sheet.has_backdrop = start in backdrops
            sheets.append(sheet if sheet.is_hidden else _filled(sheet, source, styles))
            book.unload_sheet(index)
    except xlrd.XLRDError as problem:
        raise damaged(str(problem)) from None
    except (AssertionError, AttributeError, TypeError, xlrd.formula.FormulaError):
        raise damaged("a sheet's records contradict each other") from None
    return lay_out(sheets, context)


def _check_records(stream: bytearray, context: Context) -> set[int]:
    """Sees to what xlrd skips or trusts, and returns where the sheets with a backdrop begin."""
    backdrops, begin, at, depth, is_excel_97 = set(), 0, 0, 0, stream[4:6] == b"\0\6"
    while at + 4 <= len(stream):
        kind, size = unpack_from("<HH", stream, at)
        begin, at = begin if depth else at, at + 4
        depth += (kind == _BEGIN) - (kind == _END)
        if kind == _PASSWORD:
            raise encrypted()
        if kind == _OBJECT and stream[at + 4] in _CHART_OR_TEXT:
            context.not_read("Charts and shapes were not read. They are read in an XLSX file.")
        elif kind in (_HEADER, _FOOTER) and size and is_excel_97:
            text = xlrd.biffh.unpack_unicode(bytes(stream[at : at + size]), 0)
            context.running[kind == _FOOTER].append(header_text(text))
        elif kind == _LINK:  # xlrd would list it for each cell of its range
            top, left = unpack_from("<H2xH", stream, at)
            pack_into("<4H", stream, at, top, top, left, left)
        elif not kind and depth:
            raise damaged("some of its records are blank")
        elif kind in _BACKDROPS:
            backdrops.add(begin)
        at += size
    return backdrops


def _styles(book: Any) -> list[Style]:
    codes, styles = {stated.format_key: stated.format_str for stated in book.format_list}, []
    for style in book.xf_list:
        look, ground = _look(book, style.font_index), style.background
        is_white = book.colour_map.get(ground.pattern_colour_index) == _WHITE
        if ground.fill_pattern and not (ground.fill_pattern == 1 and is_white):
            look["fill"] = UNKNOWN
        look = {} if is_plain(*look.items()) and "fill" not in look else look
        styles.append((codes.get(style.format_key, style.format_key), look))
    return styles


def _filled(sheet: Sheet, source: Any, styles: list[Style]) -> Sheet:
    painted = {at for at, (_, look) in enumerate(styles) if "fill" in look}
    has_painted_column = any(it.xf_index in painted for it in source.colinfo_map.values())
    for down in range(source.nrows):
        kinds, line, cells = source.row_types(down), source.rowinfo_map.get(down), {}
        is_painted = has_painted_column or (line is not None and line.xf_index in painted)
        for across, kind in compress(enumerate(kinds), kinds):
            style = source.cell_xf_index(down, across)
            if kind != xlrd.XL_CELL_BLANK:
                cells[across] = _value(source, kind, down, across), styles[style]
            elif style in painted:
                is_painted = True
        sheet.add_row(down, cells, is_painted)
    hidden = (sheet.hidden_rows, source.rowinfo_map), (sheet.hidden_columns, source.colinfo_map)
    for found, lines in hidden:
        found.update(at for at, line in lines.items() if line.hidden and not line.outline_level)
    for top, below, left, beyond in source.merged_cells:
        sheet.merged[top, left] = below - 1, beyond - 1
    for link in source.hyperlink_list:
        if link.type == "url":
            fragment = f"#{link.textmark}" if link.textmark else ""
            sheet.links[link.frowx, link.fcolx] = link.url_or_path + fragment
    for (down, across), note in source.cell_note_map.items():
        sheet.comment(down, across, note.text)
    return sheet


def _look(book: Any, index: int) -> Look:
    if index >= len(book.font_list):
        return {}
    font = book.font_list[index]
    look = {"shift": SHIFTS.get(font.escapement, ""), "struck": "on" * font.struck_out}
    colour = WHITE if book.colour_map.get(font.colour_index) == _WHITE else ""
    return look | {"font": font.name, "color": colour}


def _value(source: Any, kind: int, down: int, across: int) -> Value:
    value = source.cell_value(down, across)
    if kind == xlrd.XL_CELL_BOOLEAN:
        return "TRUE" if value else "FALSE"
    if kind == xlrd.XL_CELL_ERROR:
        return str(xlrd.error_text_from_code.get(value, "#N/A"))
    if kind != xlrd.XL_CELL_TEXT:
        return float(value)
    if not (runs := source.rich_text_runlist_map.get((down, across))):
        return str(value)
    edges = pairwise([*runs, (len(value), 0)])
    styled = [(value[start:end], _look(source.book, font)) for (start, font), (end, _) in edges]
    return [(value[: runs[0][0]], {}), *styled]
