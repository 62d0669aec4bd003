"""Numbers as their cells show them. anydoc formats them, given a workbook of one column."""

from xml.sax.saxutils import quoteattr

import anydoc

from plainpage.document.words import strip_controls
from plainpage.formats.office.archive import pack
from plainpage.formats.office.sheets.sheet import Number

_BATCH = 20_000
_MAX_CODE_CHARS = 255
_FIRST_CUSTOM_ID = 1000
_MAIN = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
_RELATED = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_RELATIONS = (
    '<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">'
    f'<Relationship Id="a" Type="{_RELATED}/worksheet" Target="sheet.xml"/></Relationships>'
)
# Built-in formats that follow the reader's locale. Without a code, a date would be a bare number.
_LOCAL: dict[str | int, str | int] = dict.fromkeys([*range(27, 32), 36, *range(50, 59)], 14)
_LOCAL |= dict.fromkeys(range(32, 36), 21)
_LOCAL |= {5: 37, 6: 38, 7: 39, 8: 40, 41: 37, 42: 37, 43: 39, 44: 39}


def show_numbers(numbers: list[Number], counts_from_1904: bool) -> dict[Number, str]:
    shown: dict[Number, str] = {}
    for start in range(0, len(numbers), _BATCH):
        batch = numbers[start : start + _BATCH]
        table = anydoc.to_document(_workbook(batch, counts_from_1904), "xlsx").blocks[0].table
        assert table is not None
        shown.update(zip(batch, [_text(row[0]) for row in table.grid[1:-1]], strict=True))
    return shown


def _text(slot: anydoc.CellSlot) -> str:
    blocks = slot.cell.blocks if slot.cell else []
    return "".join([inline.text or "" for block in blocks for inline in block.content or ()])


def _workbook(numbers: list[Number], counts_from_1904: bool) -> bytes:
    styles = {code: at for at, code in enumerate({number.code for number in numbers})}
    codes = formats = ""
    for code, at in styles.items():
        if isinstance(code, str):
            quoted = quoteattr(strip_controls(code[:_MAX_CODE_CHARS]))
            codes += f'<numFmt numFmtId="{_FIRST_CUSTOM_ID + at}" formatCode={quoted}/>'
        known_as = _FIRST_CUSTOM_ID + at if isinstance(code, str) else _LOCAL.get(code, code)
        formats += f'<xf numFmtId="{known_as}"/>'
    rows = "".join([f'<row><c s="{styles[code]}"><v>{n!r}</v></c></row>' for n, code in numbers])
    # A format may show nothing, and anydoc trims empty rows from both ends.
    edge = '<row><c t="b"><v>1</v></c></row>'
    parts = {
        "xl/workbook.xml": f'<workbook {_MAIN} xmlns:r="{_RELATED}">'
        f'<workbookPr date1904="{counts_from_1904:d}"/>'
        '<sheets><sheet name="a" r:id="a"/></sheets></workbook>',
        "xl/_rels/workbook.xml.rels": _RELATIONS,
        "xl/styles.xml": f"<styleSheet {_MAIN}><numFmts>{codes}</numFmts>"
        f"<cellXfs>{formats}</cellXfs></styleSheet>",
        "xl/sheet.xml": f"<worksheet {_MAIN}><sheetData>{edge}{rows}{edge}</sheetData></worksheet>",
    }
    return pack({name: text.encode() for name, text in parts.items()})
