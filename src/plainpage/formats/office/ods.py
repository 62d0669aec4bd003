"""The sheets of an ODS file, read a row at a time. Its cells store their text as it is shown."""

import re
from bisect import bisect_right
from itertools import chain, repeat
from operator import itemgetter

from plainpage.formats.office import odf
from plainpage.formats.office.context import OBJECTS, Context
from plainpage.formats.office.looks import STANDS_OUT, WHITE, Look, blends_in, is_plain
from plainpage.formats.office.odf import PARAGRAPHS, TABLE, TEXT, count
from plainpage.formats.office.package import Element, Package, attribute, name_of, text_of
from plainpage.formats.office.problems import MAX_WORKBOOK_NODES
from plainpage.formats.office.sheet import MAX_COLUMNS, Sheet, lay_out
from plainpage.model.tree import Block

_CELLS = (f"{TABLE}table-cell", f"{TABLE}covered-table-cell")
_VALUES = ("value", "date-value", "time-value", "boolean-value", "string-value")
# A sheet's conditional formats are its last part, but decide what is seen of its cells, as do
# the shapes behind them.
_SHEET_END = re.compile(rb':conditional-formats>|:table-background="true"|:table>')


def read(data: bytes, context: Context) -> list[Block]:
    package = Package(data, MAX_WORKBOOK_NODES)
    styles, content = odf.Styles(package, context), package.read("content.xml")
    reader, tags = _RowReader(package, styles), ("style", "table", "table-column", "table-row")
    ends = b"".join(_SHEET_END.findall(content)).split(b":table>")
    fresh = (Sheet("", context, has_backdrop=bool(end)) for end in chain(ends, repeat(b"")))
    sheets, sheet, down, across = [], next(fresh), 0, 0
    for element in package.stream("content.xml", *tags, data=content):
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
                rows = range(down, down := down + count(element, "rows-repeated"))
                if reader.read(sheet, element, rows) and is_hidden:
                    sheet.hidden_rows.update(rows)
            case "table":
                sheet.name, look = attribute(element, "name"), styles.of(element)
                sheet.is_hidden, reader.columns = bool(look.get("hidden")), [(0, "")]
                sheet.running = styles.running.get(look.get("master-page-name", ""), sheet.running)
                for shapes in element.iterchildren(f"{TABLE}shapes"):
                    reader.take_shapes(sheet, shapes)
                # The others are cached copies of other files' sheets.
                if element.find(f"{TABLE}table-source") is None or not sheet.is_hidden:
                    sheets.append(sheet)
                sheet, down, across = next(fresh), 0, 0
    return lay_out(sheets, context)


class _RowReader:
    def __init__(self, package: Package, styles: odf.Styles) -> None:
        self.columns = [(0, "")]  # where each stretch begins, and the style of its cells
        self._package, self._styles = package, styles
        self._is_painted: bool | None = None  # of the row, once it is asked

    def read(self, sheet: Sheet, row: Element, rows: range) -> bool:
        """Whether the row holds anything."""
        across, before, self._is_painted = 0, sheet.context.cells.spent, None
        for cell in row.iterchildren(*_CELLS):
            columns = range(across, across := across + count(cell, "columns-repeated"))
            place = rows.start, columns.start
            if name_of(cell) != "table-cell" or not (text := self._text(sheet, cell, place)):
                continue
            sheet.context.cells.spend(len(rows) * len(columns))
            for down in rows:
                sheet.rows[down].update(dict.fromkeys(columns, text))
            height, width = count(cell, "rows-spanned"), count(cell, "columns-spanned")
            if height * width > 1:
                sheet.merged[place] = rows.start + height - 1, columns.start + width - 1
        return sheet.context.cells.spent > before

    def _text(self, sheet: Sheet, cell: Element, place: tuple[int, int]) -> str:
        """With the mark of its comment. Its links and shapes go to the sheet."""
        look = self._look(cell, place[1])
        lines, links, comments = [], [], ""
        for part in cell:
            if part.tag in PARAGRAPHS and not len(part) and is_plain(*look.items()):
                lines.append(part.text or "")
            elif part.tag in PARAGRAPHS:
                stands_out = sheet.has_backdrop or self._runs_on(cell, look)
                self._styles.mark(part, look | STANDS_OUT if stands_out else look)
                lines.append(odf.spaced_text(part))
                links += part.iter(f"{TEXT}a")
            elif name_of(part) == "annotation":
                comments += odf.comment_mark(part, sheet.context)
            elif not str(part.tag).startswith(TEXT):
                self.take_shapes(sheet, part)
        for link in links:
            if links[1:]:
                sheet.context.link(attribute(link, "href"), text_of(link))
            else:
                sheet.links[place] = attribute(link, "href")
        values = filter(None, (attribute(cell, name) for name in _VALUES))
        return ("\n".join(lines) if lines else next(values, "")) + comments

    def _look(self, cell: Element, across: int) -> Look:
        _, style = self.columns[bisect_right(self.columns, across, key=itemgetter(0)) - 1]
        return self._styles.named(cell.get(f"{TABLE}style-name", style))

    def _runs_on(self, cell: Element, look: Look) -> bool:
        """Whether its text may run on over an empty cell of another colour."""
        if self._is_painted is None:
            row, across = cell.getparent(), 0
            empty = [self._styles.named(attribute(row, "default-cell-style-name"))]
            for other in row.iterchildren(*_CELLS):
                empty += [] if len(other) else [self._look(other, across)]
                across += count(other, "columns-repeated")
            self._is_painted = not all(blends_in(it.get("fill", WHITE), WHITE) for it in empty)
        is_last = cell.getnext() is None or not len(cell.getnext())
        is_text = attribute(cell, "value-type", "string") == "string"
        has_room = is_last or (cell.getprevious() is not None and not len(cell.getprevious()))
        return is_text and ((self._is_painted and has_room) or (is_last and "fill" in look))

    def take_shapes(self, sheet: Sheet, shapes: Element) -> None:
        self._styles.mark(shapes, STANDS_OUT)
        sheet.text_boxes += map(odf.spaced_text, shapes.iter(f"{TEXT}p"))
        for embedded in shapes.iter("{*}object", "{*}object-ole", "{*}control"):
            if name := odf.embedded_part(embedded, self._package):
                titles = self._package.tree(name).iterfind(f".//{{*}}title/{TEXT}p")
                sheet.text_boxes.append(f"Chart: {'; '.join(map(text_of, titles)) or 'untitled'}")
            else:
                sheet.context.not_read(OBJECTS)
