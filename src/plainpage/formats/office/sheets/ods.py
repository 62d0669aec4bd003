"""The sheets of an ODS file, read a row at a time. Its cells store their text as it is shown."""

from plainpage.formats.office import marks, odf
from plainpage.formats.office.findings import Findings
from plainpage.formats.office.odf import TABLE, TEXT, count
from plainpage.formats.office.package import Element, Package, attribute, name_of
from plainpage.formats.office.problems import MAX_CELLS, MAX_WORKBOOK_NODES, Budget
from plainpage.formats.office.sheets.sheet import MAX_COLUMNS, Sheet, Workbook

_GAPS = {"s": " ", "tab": " ", "line-break": "\n"}
_VALUES = ("value", "date-value", "time-value", "boolean-value", "string-value")


def read_sheets(data: bytes, findings: Findings) -> Workbook:
    package = Package(data, MAX_WORKBOOK_NODES)
    odf.describe(package, findings)
    reader, hidden_styles = _RowReader(findings), set()
    sheets, sheet, down, across = [], Sheet(""), 0, 0
    for element in package.stream("content.xml", "style", "table", "table-column", "table-row"):
        is_hidden = element.get(f"{TABLE}visibility", "visible") != "visible"
        match name_of(element):
            case "style":
                reader.shifts[attribute(element, "name")] = odf.shift_of(element)
                if attribute(element.find("{*}table-properties"), "display") == "false":
                    hidden_styles.add(attribute(element, "name"))
            case "table-column":
                end = min(across + count(element, "columns-repeated"), MAX_COLUMNS)
                if is_hidden:
                    package.nodes.spend(end - across)
                    sheet.hidden_columns.update(range(across, end))
                across = end
            case "table-row":
                rows = range(down, down + count(element, "rows-repeated"))
                if reader.read(sheet, element, rows) and is_hidden:
                    sheet.hidden_rows.update(rows)
                down = rows.stop
            case "table":
                sheet.name = attribute(element, "name")
                sheet.is_hidden = attribute(element, "style-name") in hidden_styles
                sheet.text_boxes += map(reader.text, element.iterfind(f"{TABLE}shapes//{TEXT}p"))
                # The others are cached copies of other files' sheets.
                if element.find(f"{TABLE}table-source") is None or not sheet.is_hidden:
                    sheets.append(sheet)
                sheet, down, across = Sheet(""), 0, 0
    return Workbook(sheets)


class _RowReader:
    def __init__(self, findings: Findings) -> None:
        self.shifts: dict[str, str] = {}
        self._findings = findings
        self._cells = Budget(MAX_CELLS, "cells")

    def read(self, sheet: Sheet, row: Element, rows: range) -> bool:
        """Whether the row holds anything."""
        across, before = 0, self._cells.spent
        for cell in row.iterchildren(f"{TABLE}table-cell", f"{TABLE}covered-table-cell"):
            columns = range(across, across := across + count(cell, "columns-repeated"))
            if name_of(cell) != "table-cell":
                continue
            place = rows.start, columns.start
            text = "\n".join(map(self.text, cell.iterchildren(f"{TEXT}p", f"{TEXT}h")))
            if len(cell) > 1 or not text:
                text = self._unusual(sheet, cell, text, place)
            if not text:
                continue
            self._cells.spend(len(rows) * len(columns))
            for down in rows:
                sheet.rows[down].update(dict.fromkeys(columns, text))
            height, width = count(cell, "rows-spanned"), count(cell, "columns-spanned")
            if height * width > 1:
                sheet.merged[place] = rows.start + height - 1, columns.start + width - 1
            addresses = [attribute(link, "href") for link in cell.iter(f"{TEXT}a")]
            if len(addresses) == 1:
                sheet.links[place] = addresses[0]
            else:
                self._findings.addresses += addresses
        return self._cells.spent > before

    def _unusual(self, sheet: Sheet, cell: Element, text: str, place: tuple[int, int]) -> str:
        """Take a cell's comment and shapes, and find its value if it stores no text."""
        for child in cell.iterchildren("{*}*"):
            if name_of(child) == "annotation":
                sheet.comments[place] = odf.comment_mark(child, self._findings)
            elif not child.tag.startswith(TEXT):
                sheet.text_boxes += map(self.text, child.iter(f"{TEXT}p"))
        if text or cell.find(f"{TEXT}p") is not None:
            return text
        return next(filter(None, (attribute(cell, name) for name in _VALUES)), "")

    def text(self, element: Element) -> str:
        text: str = element.text or ""
        for child in element:
            text += (_GAPS.get(name_of(child)) or self.text(child)) + (child.tail or "")
        return marks.shifted(text, self.shifts.get(element.get(f"{TEXT}style-name"), ""))
