"""Numbers as their cells show them. anydoc formats them, given a workbook of one column."""

import re
from xml.sax.saxutils import quoteattr

import anydoc

from plainpage.formats.office.archive import pack
from plainpage.formats.office.sheets.dates import BUILT_IN, show_date
from plainpage.formats.office.sheets.sheet import Number
from plainpage.model.words import strip_controls

_GENERAL = 0
_BATCH = 20_000
_MAX_CODE_CHARS = 255
_FIRST_CUSTOM_ID = 1000
_MAIN = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
_RELATED = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_RELATIONS = (
    '<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">'
    f'<Relationship Id="a" Type="{_RELATED}/worksheet" Target="sheet.xml"/></Relationships>'
)
# Built-in formats with the reader's own currency sign, and the same without one.
_CURRENCIES = {5: 37, 6: 38, 7: 39, 8: 40, 41: 37, 42: 37, 43: 39, 44: 39}
# anydoc gives up on a code with a bare "€" or "°", and has no use for another script's digits.
_CODE_PART = re.compile(
    r'\[(?:DBNum|NatNum)\d+]|("[^"]*"|[\\_*].|\[[^]]*])|([^\0-\x7f]+[A-Z]*)', re.I
)
_MINUS_ZERO = re.compile(r"-[^1-9]*0[^1-9]*")


def show_numbers(numbers: set[Number], counts_from_1904: bool) -> dict[Number, str]:
    shown: dict[Number, str] = {}
    for number in numbers:
        code = number.code
        if isinstance(code, int):
            code = BUILT_IN.get(code, code)
        if isinstance(code, str):
            if date := show_date(number.value, code[:_MAX_CODE_CHARS], counts_from_1904):
                shown[number] = date
        elif code == _GENERAL and "e" not in (digits := f"{number.value:.15g}"):
            shown[number] = digits  # the commonest case, at the 15 digits that a sheet keeps
    others = [number for number in numbers if number not in shown]
    for start in range(0, len(others), _BATCH):
        batch = others[start : start + _BATCH]
        table = anydoc.to_document(_workbook(batch), "xlsx").blocks[0].table
        assert table is not None
        for number, row in zip(batch, table.grid[1:-1], strict=True):
            text = _text(row[0])
            shown[number] = text[1:] if number.value < 0 and _MINUS_ZERO.fullmatch(text) else text
    return shown


def _quoted(part: re.Match[str]) -> str:
    return f'"{part[2]}"' if part[2] else part[1] or ""


def _text(slot: anydoc.CellSlot) -> str:
    blocks = slot.cell.blocks if slot.cell else []
    return "".join([inline.text or "" for block in blocks for inline in block.content or ()])


def _workbook(numbers: list[Number]) -> bytes:
    styles = {code: at for at, code in enumerate({number.code for number in numbers})}
    codes = formats = ""
    for code, at in styles.items():
        if isinstance(code, str):
            quoted = quoteattr(_CODE_PART.sub(_quoted, strip_controls(code[:_MAX_CODE_CHARS])))
            codes += f'<numFmt numFmtId="{_FIRST_CUSTOM_ID + at}" formatCode={quoted}/>'
        known_as = _FIRST_CUSTOM_ID + at if isinstance(code, str) else _CURRENCIES.get(code, code)
        formats += f'<xf numFmtId="{known_as}"/>'
    rows = "".join([f'<row><c s="{styles[code]}"><v>{n!r}</v></c></row>' for n, code in numbers])
    # A format may show nothing, and anydoc trims empty rows from both ends.
    edge = '<row><c t="b"><v>1</v></c></row>'
    parts = {
        "xl/workbook.xml": f'<workbook {_MAIN} xmlns:r="{_RELATED}">'
        '<sheets><sheet name="a" r:id="a"/></sheets></workbook>',
        "xl/_rels/workbook.xml.rels": _RELATIONS,
        "xl/styles.xml": f"<styleSheet {_MAIN}><numFmts>{codes}</numFmts>"
        f"<cellXfs>{formats}</cellXfs></styleSheet>",
        "xl/sheet.xml": f"<worksheet {_MAIN}><sheetData>{edge}{rows}{edge}</sheetData></worksheet>",
    }
    return pack({name: text.encode() for name, text in parts.items()})
