"""The sheets of an XLSX file, read a row at a time."""

import re
from collections import defaultdict
from functools import lru_cache

from plainpage.formats.office import ooxml
from plainpage.formats.office.context import OBJECTS, Context, Place
from plainpage.formats.office.looks import SHIFTS, UNKNOWN, WHITE, Look, is_plain
from plainpage.formats.office.package import Element, Package, attribute, name_of
from plainpage.formats.office.problems import MAX_WORKBOOK_NODES, damaged
from plainpage.formats.office.sheet import MAX_COLUMNS, Sheet, Style, Value, header_text, lay_out
from plainpage.model.errors import Code, Error
from plainpage.model.tree import Block

_TRUE = ("1", "true")
_READ = ("row", "col", "mergeCell", "hyperlink", "headerFooter", "controls", "oleObjects")
_THEME_ORDER = {"0": "lt1", "1": "dk1", "2": "lt2", "3": "dk2"}
_SWITCHES = {"even": "differentOddEven", "first": "differentFirst"}
_CLEAR = ("", WHITE)
_DIGITS = "0123456789"
_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
_LINK_FORMULA = re.compile(r'HYPERLINK\(\s*"([^"]+)"\s*[,;)]', re.I)


def read(data: bytes, context: Context) -> list[Block]:
    main = ooxml.main_part(package := Package(data, MAX_WORKBOOK_NODES), context)
    if main.name.endswith(".bin"):
        message = "The workbook is in the binary format XLSB, which is not read. Save it as XLSX."
        raise Error(Code.CONTENT_TYPE_NOT_ALLOWED, message)
    book = package.tree(main.name)
    # Programs that cannot calculate save a 0 for each formula, and ask for this.
    is_stale = any(one.get("fullCalcOnLoad") in _TRUE for one in book.iter("{*}calcPr"))
    from_1904 = any(one.get("date1904") in _TRUE for one in book.iter("{*}workbookPr"))
    reader, sheets = _SheetReader(main, is_stale), []
    for entry in book.iterfind("{*}sheets/{*}sheet"):
        is_hidden = entry.get("state", "visible") != "visible"
        sheets.append(sheet := Sheet(entry.get("name", ""), context, is_hidden, from_1904))
        if not is_hidden:
            if attribute(entry, "id") not in main.targets:
                raise damaged(f'its sheet "{sheet.name}" is missing')
            reader.read(sheet, ooxml.Part(package, main.targets[attribute(entry, "id")]))
    return lay_out(sheets, context)


class _SheetReader:
    def __init__(self, main: ooxml.Part, is_stale: bool) -> None:
        package, self._is_stale, self._theme = main.package, is_stale, ooxml.theme_colours(main)
        self._palette = {"1": WHITE, "9": WHITE}
        self._styles: dict[str, Style] = {}
        for styles in map(package.tree, main.related("styles")):
            if own := styles.findall("{*}colors/{*}indexedColors/*"):
                self._palette = {str(at): self._colour(one) for at, one in enumerate(own)}
            listed = styles.iterfind("{*}numFmts/{*}numFmt")
            custom = {entry.get("numFmtId"): entry.get("formatCode") for entry in listed}
            fonts = dict(enumerate(map(self._look, styles.iterfind("{*}fonts/{*}font"))))
            fills = dict(enumerate(map(self._fill, styles.iterfind("{*}fills/{*}fill"))))
            for at, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf")):
                look, code = fonts.get(int(style.get("fontId", 0)), {}), style.get("numFmtId", "0")
                fill = fills.get(int(style.get("fillId", 0)), "")
                look = look | {"fill": fill} if fill or not is_plain(*look.items()) else {}
                self._styles[str(at)] = custom.get(code) or int(code), look
        self._painted = {
            at for at, (_, it) in self._styles.items() if it.get("fill", "") not in _CLEAR
        }
        names = filter(package.has, main.related("sharedStrings"))
        self._strings = [self._rich_text(it) for name in names for it in package.stream(name, "si")]

    def read(self, sheet: Sheet, part: ooxml.Part) -> None:
        package, data, down = part.package, part.package.read(part.name), -1
        grounds = part.related("pivotTable", "table", "image")
        column_styles: set[str] = set()  # one that is painted is enough
        sheet.has_backdrop = bool(grounds) or b"conditionalFormatting" in data
        for element in package.stream(part.name, *_READ, data=data):
            match name_of(element):
                # The corner of a control or a picture has a row and a column too.
                case "row" if name_of(element.getparent()) == "sheetData":
                    down = int(element.get("r") or down + 2) - 1
                    if _is_hidden(element):
                        sheet.hidden_rows.add(down)
                    self._read_row(sheet, element, down, {element.get("s"), *column_styles})
                case "col":
                    column_styles = column_styles or self._painted & {element.get("style")}
                    last = (
                        min(int(element.get("max", 0)), MAX_COLUMNS) if _is_hidden(element) else 0
                    )
                    columns = range(max(int(element.get("min", 1)) - 1, 0), last)
                    package.nodes.spend(len(columns))
                    sheet.hidden_columns.update(columns)
                case "mergeCell":
                    first, _, end = element.get("ref", "").partition(":")
                    sheet.merged[_place(first)] = _place(end or first)
                case "hyperlink" if address := part.targets.get(attribute(element, "id")):
                    fragment = f"#{element.get('location')}" if element.get("location") else ""
                    sheet.links[_place(element.get("ref", ""))] = address + fragment
                case "headerFooter":
                    for one in element:  # such as oddHeader and firstFooter
                        switch = _SWITCHES.get(name_of(one)[:-6])
                        if not switch or element.get(switch) in _TRUE:
                            sheet.running["Footer" in one.tag].append(header_text(one.text or ""))
                case "controls" | "oleObjects":
                    sheet.context.not_read(OBJECTS)
        # A thread of comments is also stored as a plain one, under a notice for older programs.
        comments = _comments(part, "comments", "t") | _comments(part, "threadedComment", "text")
        for place, texts in comments.items():
            sheet.comment(*_place(place), _unescaped("\n".join(texts)))
        for drawing in filter(package.has, part.related("drawing")):
            for shape in package.stream(drawing, "txBody"):
                ooxml.mark_runs(shape, sheet.context)
                sheet.text_boxes.append("\n".join(ooxml.paragraphs_of(shape)))
            charts = ooxml.Part(package, drawing).related("chart", "chartEx")
            sheet.text_boxes += map(_caption, map(package.tree, charts))

    def _read_row(self, sheet: Sheet, row: Element, down: int, empty_styles: set[str]) -> None:
        across, cells = -1, {}
        for cell in row:
            reference, style = cell.get("r"), cell.get("s", "0")
            across = _column(reference.rstrip(_DIGITS)) if reference else across + 1
            if len(cell) and (value := self._value(cell, sheet, (down, across))) != "":
                cells[across] = value, self._styles.get(style) or (0, {})
            else:
                empty_styles.add(style)
        sheet.add_row(down, cells, not self._painted.isdisjoint(empty_styles))

    def _value(self, cell: Element, sheet: Sheet, place: Place) -> Value:
        text, formula, kind = "", None, cell.get("t", "n")
        for child in cell:
            match name_of(child):
                case "v":
                    text = child.text or ""
                case "is":
                    return self._rich_text(child)
                case "f":
                    formula = child.text or ""
        if formula and (link := _LINK_FORMULA.match(formula)):
            sheet.links[place] = link[1]
        if not text.strip() or (self._is_stale and text == "0" and formula is not None):
            if formula is None or kind == "str":
                return ""
            sheet.lacks_results = True
            return f"={formula or '…'}"
        match kind:
            case "n":
                return float(text)
            case "s":
                if not 0 <= int(text) < len(self._strings):
                    raise damaged("a cell's text is missing")
                return self._strings[int(text)]
            case "b":
                return "TRUE" if text in _TRUE else "FALSE"
            case "d":
                return text.removesuffix("Z").removesuffix("T00:00:00").replace("T", " ")
        return _unescaped(text)

    def _rich_text(self, item: Element) -> Value:
        """Without the phonetic guides."""
        if len(item) == 1 and not len(item[0]):
            return _unescaped(item[0].text or "")
        runs: list[tuple[str, Look]] = [(one.text or "", {}) for one in item.iterchildren("{*}t")]
        runs += [(r.findtext("{*}t", ""), self._look(r.find("{*}rPr"))) for r in item.iter("{*}r")]
        return [(_unescaped(text), look) for text, look in runs if text]

    def _look(self, font: Element | None) -> Look:
        if font is None:
            return {}
        stated = {name_of(setting): setting.get("val", "1") for setting in font}
        return {
            "shift": SHIFTS.get(stated.get("vertAlign", ""), ""),
            "struck": "on" if stated.get("strike") in _TRUE else "",
            "font": stated.get("name") or stated.get("rFont", ""),
            "color": self._colour(font.find("{*}color")),
        }

    def _fill(self, fill: Element) -> str:
        kinds = [one.get("patternType", "none") for one in fill.iter("{*}patternFill")]
        if kinds == ["solid"]:
            return self._colour(fill.find("*/{*}fgColor"))
        return "" if kinds == ["none"] else UNKNOWN

    def _colour(self, colour: Element | None) -> str:
        if colour is None or float(colour.get("tint", 0)):
            return UNKNOWN
        if index := colour.get("theme"):
            return self._theme.get(_THEME_ORDER.get(index, ""), UNKNOWN)
        return str(colour.get("rgb", "")[-6:] or self._palette.get(colour.get("indexed"), UNKNOWN))


def _is_hidden(line: Element) -> bool:
    """A row or column of a collapsed group is not: a click opens it."""
    return line.get("hidden") in _TRUE and line.get("outlineLevel", "0") == "0"


def _comments(part: ooxml.Part, kind: str, tag: str) -> dict[str, list[str]]:
    found = defaultdict(list)
    for root in map(part.package.tree, part.related(kind)):
        for one in root.iter("{*}comment", "{*}threadedComment"):
            found[one.get("ref", "")].append("".join(one.itertext(f"{{*}}{tag}", with_tail=False)))
    return dict(found)


def _caption(chart: Element) -> str:
    """Its titles and the names of its series. Its values stand in the workbook's cells."""
    parts = [*chart.iterfind("{*}chart/{*}title/{*}tx"), *chart.iter("{*}tx")]
    names = dict.fromkeys(filter(None, map(ooxml.name_in, parts)))
    return f"Chart: {'; '.join(names) or 'untitled'}"


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text) if "_x" in text else text


def _place(reference: str) -> Place:
    """Of a cell such as "C3", or of the first cell of a range. A whole column starts at row 1."""
    cell = reference.partition(":")[0].replace("$", "")
    letters = cell.rstrip(_DIGITS)
    return int(cell[len(letters) :] or 1) - 1, _column(letters or "A")


@lru_cache(MAX_COLUMNS)
def _column(letters: str) -> int:
    if not re.fullmatch("[A-Za-z]{1,3}", letters):
        raise damaged("a cell's address is malformed")
    number = 0
    for letter in letters.upper():
        number = number * 26 + ord(letter) - ord("A") + 1
    return number - 1
