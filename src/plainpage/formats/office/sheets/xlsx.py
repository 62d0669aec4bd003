"""The sheets of an XLSX file, read a row at a time."""

import re
from collections import defaultdict
from functools import lru_cache

from plainpage.formats.office import marks, ooxml
from plainpage.formats.office.findings import OBJECTS, Findings
from plainpage.formats.office.grid import Place
from plainpage.formats.office.looks import Look, is_plain, styled
from plainpage.formats.office.package import (
    Element,
    Package,
    Relation,
    attribute,
    name_of,
    paragraphs_of,
    targets,
)
from plainpage.formats.office.pptx import mark_runs
from plainpage.formats.office.problems import MAX_CELLS, MAX_WORKBOOK_NODES, Budget, damaged
from plainpage.formats.office.sheets.sheet import MAX_COLUMNS, Number, Sheet, Workbook, header_text
from plainpage.model.errors import Code, Error

_TRUE = ("1", "true")
_READ = ("row", "col", "mergeCell", "hyperlink", "headerFooter", "controls", "oleObjects")
_SWITCHES = {"even": "differentOddEven", "first": "differentFirst"}
_DIGITS = "0123456789"
_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
_LINK_FORMULA = re.compile(r'HYPERLINK\(\s*"([^"]+)"\s*[,;)]', re.I)


def read_sheets(data: bytes, findings: Findings) -> Workbook:
    package = Package(data, MAX_WORKBOOK_NODES)
    ooxml.describe(package, findings)
    main = package.main_part()
    if main.endswith(".bin"):
        message = "The workbook is in the binary format XLSB, which is not read. Save it as XLSX."
        raise Error(Code.CONTENT_TYPE_NOT_ALLOWED, message)
    book, relations = package.tree(main), package.relations(main)
    reader, sheets = _SheetReader(package, relations, findings), []
    # Programs that cannot calculate save a 0 for each formula, and ask for this.
    reader.is_stale = any(one.get("fullCalcOnLoad") in _TRUE for one in book.iter("{*}calcPr"))
    for entry in book.iterfind("{*}sheets/{*}sheet"):
        sheet = Sheet(entry.get("name", ""), entry.get("state", "visible") != "visible")
        sheets.append(sheet)
        if not sheet.is_hidden:
            if (relation := relations.get(attribute(entry, "id"))) is None:
                raise damaged(f'its sheet "{sheet.name}" is missing')
            reader.read(sheet, relation.target)
    return Workbook(sheets, any(p.get("date1904") in _TRUE for p in book.iter("{*}workbookPr")))


class _SheetReader:
    def __init__(self, package: Package, shared: dict[str, Relation], findings: Findings) -> None:
        self.is_stale = False
        self._package = package
        self._findings = findings
        self._cells = Budget(MAX_CELLS, "cells")
        self._strings = [
            _rich_text(item)
            for name in filter(package.has, targets(shared, "sharedStrings"))
            for item in package.stream(name, "si")
        ]
        self._codes: dict[str, str | int] = {}
        self._looks: dict[str, Look] = {}
        for styles in map(package.tree, targets(shared, "styles")):
            listed = styles.iterfind("{*}numFmts/{*}numFmt")
            custom = {entry.get("numFmtId"): entry.get("formatCode") for entry in listed}
            fonts = dict(enumerate(map(_look, styles.iterfind("{*}fonts/{*}font"))))
            for at, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf")):
                known_as = style.get("numFmtId", "0")
                self._codes[str(at)] = custom.get(known_as) or int(known_as)
                self._looks[str(at)] = fonts.get(int(style.get("fontId", 0)), {})

    def read(self, sheet: Sheet, part: str) -> None:
        relations, down = self._package.relations(part), -1
        for element in self._package.stream(part, *_READ):
            match name_of(element):
                # The corner of a control or a picture has a row and a column too.
                case "row" if name_of(element.getparent()) == "sheetData":
                    down = int(element.get("r") or down + 2) - 1
                    if _is_hidden(element):
                        sheet.hidden_rows.add(down)
                    self._read_row(sheet, element, down)
                case "col" if _is_hidden(element):
                    last = min(int(element.get("max", 0)), MAX_COLUMNS)
                    columns = range(max(int(element.get("min", 1)) - 1, 0), last)
                    self._package.nodes.spend(len(columns))
                    sheet.hidden_columns.update(columns)
                case "mergeCell":
                    first, _, end = element.get("ref", "").partition(":")
                    sheet.merged[_place(first)] = _place(end or first)
                case "hyperlink":
                    if link := relations.get(attribute(element, "id")):
                        fragment = f"#{element.get('location')}" if element.get("location") else ""
                        sheet.links[_place(element.get("ref", ""))] = link.target + fragment
                case "headerFooter":
                    for one in element:  # such as oddHeader and firstFooter
                        switch = _SWITCHES.get(name_of(one)[:-6])
                        if not switch or element.get(switch) in _TRUE:
                            sheet.running["Footer" in one.tag].append(header_text(one.text or ""))
                case "controls" | "oleObjects":
                    self._findings.not_read(OBJECTS)
        for place, text in self._comments(relations).items():
            sheet.comments[_place(place)] = self._findings.comment("", text)
        for drawing in filter(self._package.has, targets(relations, "drawing")):
            for shape in self._package.stream(drawing, "txBody"):
                mark_runs(shape)
                sheet.text_boxes.append("\n".join(paragraphs_of(shape)))
            charts = targets(self._package.relations(drawing), "chart", "chartEx")
            sheet.text_boxes += map(_caption, map(self._package.tree, charts))

    def _comments(self, relations: dict[str, Relation]) -> dict[str, str]:
        """A thread of comments is also stored as a plain one, under a notice for older programs."""
        plain, threads = {}, defaultdict(list)
        for part in map(self._package.tree, targets(relations, "comments", "threadedComment")):
            for comment in part.iter("{*}comment"):
                plain[comment.get("ref", "")] = " ".join(map(_rich_text, comment.iter("{*}text")))
            for comment in part.iter("{*}threadedComment"):
                threads[comment.get("ref", "")].append(comment.findtext("{*}text", ""))
        return plain | {place: "\n".join(texts) for place, texts in threads.items()}

    def _read_row(self, sheet: Sheet, row: Element, down: int) -> None:
        across, filled = -1, 0
        for cell in row:
            reference = cell.get("r")
            across = _column(reference.rstrip(_DIGITS)) if reference else across + 1
            if len(cell) and (value := self._value(cell, sheet, (down, across))):
                sheet.rows[down][across] = value
                filled += 1
                if look := self._looks.get(cell.get("s", "0")):
                    sheet.looks[down, across] = look
        self._cells.spend(filled)

    def _value(self, cell: Element, sheet: Sheet, place: Place) -> str | Number:
        text, formula, kind = "", None, cell.get("t", "n")
        for child in cell:
            match name_of(child):
                case "v":
                    text = child.text or ""
                case "is":
                    return _rich_text(child)
                case "f":
                    formula = child.text or ""
        if formula and (link := _LINK_FORMULA.match(formula)):
            sheet.links[place] = link[1]
        if not text.strip() or (self.is_stale and text == "0" and formula is not None):
            if formula is None or kind == "str":
                return ""
            sheet.lacks_results = True
            return f"={formula or '…'}"
        match kind:
            case "n":
                return Number(float(text), self._codes.get(cell.get("s", "0"), 0))
            case "s":
                if not 0 <= int(text) < len(self._strings):
                    raise damaged("a cell's text is missing")
                return self._strings[int(text)]
            case "b":
                return "TRUE" if text in _TRUE else "FALSE"
            case "d":
                return text.removesuffix("Z").removesuffix("T00:00:00").replace("T", " ")
        return _unescaped(text)


def _is_hidden(line: Element) -> bool:
    """A row or column of a collapsed group is not: a click opens it."""
    return line.get("hidden") in _TRUE and line.get("outlineLevel", "0") == "0"


def _caption(chart: Element) -> str:
    """Its titles and the names of its series. Its values stand in the workbook's cells."""
    parts = [*chart.iterfind("{*}chart/{*}title/{*}tx"), *chart.iter("{*}tx")]
    names = (" ".join(paragraphs_of(part)) or part.findtext(".//{*}v") for part in parts)
    return f"Chart: {'; '.join(dict.fromkeys(filter(None, names))) or 'untitled'}"


def _look(font: Element) -> Look:
    """Empty for most fonts."""
    stated = {name_of(setting): setting.get("val", "1") for setting in font}
    look = {"shift": marks.SHIFTS.get(stated.get("vertAlign", ""), "")}
    look["struck"] = "on" if stated.get("strike") in _TRUE else ""
    look["font"] = stated.get("name") or stated.get("rFont", "")
    return {} if is_plain(*look.items()) else look


def _rich_text(item: Element) -> str:
    """Without the phonetic guides."""
    text = ""
    for child in item.iterchildren("{*}t", "{*}r"):
        words = _unescaped(child.findtext("{*}t", "") if len(child) else child.text or "")
        font = child.find("{*}rPr") if len(child) else None
        text += words if font is None else marks.LEVEL + styled(words, _look(font))
    return text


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
