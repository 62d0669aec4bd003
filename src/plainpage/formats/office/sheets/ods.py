"""The sheets of an ODS file, read a row at a time. Its cells store their text as it is shown."""

from bisect import bisect_right
from operator import itemgetter

from plainpage.formats.office import odf
from plainpage.formats.office.findings import OBJECTS, Findings
from plainpage.formats.office.looks import UNKNOWN, Look, styled
from plainpage.formats.office.odf import TABLE, TEXT, count
from plainpage.formats.office.package import Element, Package, attribute, name_of, resolve, text_of
from plainpage.formats.office.problems import MAX_CELLS, MAX_WORKBOOK_NODES, Budget
from plainpage.formats.office.sheets.sheet import MAX_COLUMNS, Sheet, Workbook

_VALUES = ("value", "date-value", "time-value", "boolean-value", "string-value")


def read_sheets(data: bytes, findings: Findings) -> Workbook:
    package = Package(data, MAX_WORKBOOK_NODES)
    odf.describe(package, findings)
    styles = odf.Styles(package, findings)
    reader = _RowReader(package, styles, findings)
    sheets, sheet, down, across = [], Sheet(""), 0, 0
    for element in package.stream("content.xml", "style", "table", "table-column", "table-row"):
        visibility = element.get(f"{TABLE}visibility", "visible")
        is_folded = visibility == "collapse" and name_of(element.getparent()).endswith("-group")
        is_hidden = visibility != "visible" and not is_folded
        match name_of(element):
            case "style":
                styles.add(element)
            case "table-column":
                end = min(across + count(element, "columns-repeated"), MAX_COLUMNS)
                if is_hidden:
                    package.nodes.spend(end - across)
                    sheet.hidden_columns.update(range(across, end))
                reader.columns.append((across, attribute(element, "default-cell-style-name")))
                across = end
            case "table-row":
                rows = range(down, down + count(element, "rows-repeated"))
                if reader.read(sheet, element, rows) and is_hidden:
                    sheet.hidden_rows.update(rows)
                down = rows.stop
            case "table":
                sheet.name = attribute(element, "name")
                look = styles.looks.get(attribute(element, "style-name"), {})
                sheet.is_hidden, reader.columns = bool(look.get("hidden")), [(0, "")]
                sheet.running = styles.running.get(look.get("master-page-name", ""), sheet.running)
                for shapes in element.iterchildren(f"{TABLE}shapes"):
                    reader.take_shapes(sheet, shapes)
                # The others are cached copies of other files' sheets.
                if element.find(f"{TABLE}table-source") is None or not sheet.is_hidden:
                    sheets.append(sheet)
                sheet, down, across = Sheet(""), 0, 0
    return Workbook(sheets)


class _RowReader:
    def __init__(self, package: Package, styles: odf.Styles, findings: Findings) -> None:
        self.columns = [(0, "")]  # where each stretch begins, and the style of its cells
        self._package, self._styles = package, styles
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
            _, style = self.columns[bisect_right(self.columns, place[1], key=itemgetter(0)) - 1]
            look = self._styles.looks.get(cell.get(f"{TABLE}style-name", style), {})
            text = "\n".join(self.text(p, look) for p in cell.iterchildren(f"{TEXT}p", f"{TEXT}h"))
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
                self.take_shapes(sheet, child)
        if text or cell.find(f"{TEXT}p") is not None:
            return text
        return next(filter(None, (attribute(cell, name) for name in _VALUES)), "")

    def take_shapes(self, sheet: Sheet, shapes: Element) -> None:
        sheet.text_boxes += [self.text(paragraph, {}) for paragraph in shapes.iter(f"{TEXT}p")]
        for embedded in shapes.iter("{*}object", "{*}object-ole", "{*}control"):
            name = resolve("", f"{attribute(embedded, 'href')}/content.xml")
            if name != "content.xml" and self._package.has(name):
                titles = self._package.tree(name).iterfind(f".//{{*}}title/{TEXT}p")
                sheet.text_boxes.append(f"Chart: {'; '.join(map(text_of, titles)) or 'untitled'}")
            else:
                self._findings.not_read(OBJECTS)

    def text(self, element: Element, look: Look) -> str:
        if not len(element):
            return styled(element.text or "", look)
        # Conditional styles may fill any cell, so no colour counts as unseen.
        self._styles.mark(element, look | {"fill": UNKNOWN})
        return odf.spaced_text(element)
