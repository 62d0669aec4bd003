"""What anydoc would lose or wrongly show of a DOCX's text, put in a form that it reads."""

from itertools import chain, islice, takewhile

from lxml import etree

from plainpage.formats.office import marks
from plainpage.formats.office.findings import Findings
from plainpage.formats.office.looks import UNKNOWN, WHITE, Look, shown, symbols
from plainpage.formats.office.package import (
    Element,
    Package,
    attribute,
    beside,
    name_of,
    paragraphs_of,
)

_OFF = ("0", "false", "off")
_ONLY_OURS = ["{*}rFonts", "{*}color", "{*}shd", "{*}highlight", "{*}outline", "{*}textOutline"]
_EVEN_HEADERS = "{*}evenAndOddHeaders"
_HOLDERS = ["{*}fldChar", "{*}pict", "{*}object"]
_LOOKED_AT = ["{*}rStyle", "{*}vertAlign", "{*}vanish", *_ONLY_OURS]
_BACKDROP = etree.XPath(
    "/*/*[local-name() = 'background'][not(@*[. = 'FFFFFF'])] | //@behindDoc[. = '1' or . = 'true']"
    "| //@style[contains(., 'z-index:-')][not(../*[@string])]"
)
_SPACE = "{http://www.w3.org/XML/1998/namespace}space"
_MAX_STYLE_DEPTH = 20


class WordMarker:
    def __init__(self, package: Package, main: str, findings: Findings) -> None:
        self._findings = findings
        relations = package.relations(main)

        def by_id(kind: str, tag: str, key: str) -> dict[str, Element]:
            trees = package.trees(relations, kind)
            return {attribute(one, key): one for tree in trees for one in tree.iter(tag)}

        self._styles = by_id("styles", "{*}style", "styleId")
        self._titles = {
            key
            for key, style in self._styles.items()
            if attribute(style.find("{*}name"), "val").lower() == "title"
        }
        self._comments = by_id("comments", "{*}comment", "id")
        self._inherited: dict[str, Look] = {}
        self._page_fill = ""
        self._has_even_pages = any(map(_is_on, by_id("settings", _EVEN_HEADERS, "").values()))

    def mark_body(self, root: Element, parts: dict[str, Element]) -> None:
        """`parts` are the headers and footers by id. A file keeps those that are switched off too."""
        self._page_fill = UNKNOWN if any(map(_BACKDROP, [root, *parts.values()])) else ""
        self.mark(root)
        is_shown = {
            "even": self._has_even_pages,
            "first": any(map(_is_on, root.iter("{*}titlePg"))),
        }
        for use in root.iter("{*}headerReference", "{*}footerReference"):
            if is_shown.get(attribute(use, "type"), True) and attribute(use, "id") in parts:
                self.mark(part := parts.pop(attribute(use, "id")))
                pieces = part.iter("{*}t", "{*}p", "{*}tab", "{*}ptab", "{*}br")
                text = "".join(one.text or "" if name_of(one) == "t" else "\n" for one in pieces)
                self._findings.running[name_of(part) == "ftr"].append(text)

    def mark(self, root: Element) -> None:
        for change in list(root.iter("{*}del", "{*}cellDel")):
            if name_of(change.getparent()) in ("trPr", "tcPr"):
                etree.strip_elements(change.getparent().getparent(), "{*}r", "{*}tbl")
        for guide in list(root.iter(beside(root, "rt"))):
            guide.clear()
        for ruby in list(root.iter(beside(root, "ruby"))):
            ruby.tag, ruby.text = beside(root, "t"), "".join(ruby.itertext("{*}t", with_tail=False))
            del ruby[:]
        # anydoc skips table rows that stand inside a content control.
        wrappers = [beside(root, name) for name in ("sdt", "sdtContent", "customXml")]
        etree.strip_tags(root, *wrappers)
        for sign in root.iter("{*}noBreakHyphen", "{*}sym", "{*}commentReference"):
            sign.text, sign.tag = self._spelt(sign), beside(root, "t")
            sign.set("spelt", "")  # so the run's font must not change it again
        for holder in list(filter(_lacks_text, filter(len, root.iter(*_HOLDERS)))):
            signs = holder.iter("{*}checkBox", "{*}ddList", "{*}textpath")
            holder.addprevious(text := etree.Element(beside(root, "t"), spelt=""))
            text.text = "".join(map(_displayed, signs))
        fills = self._fills(root)
        for paragraph in root.iter(beside(root, "p")):
            style = paragraph.find("{*}pPr/{*}pStyle")
            if style is not None and attribute(style, "val") in self._titles:
                level = etree.SubElement(style.getparent(), beside(root, "outlineLvl"))
                level.set(beside(root, "val"), "0")
            around = self._of_style(attribute(style, "val"))
            if style is not None and "ilvl" in around:
                _state_level(style.getparent(), around["ilvl"])
            around = {"fill": fills.get(paragraph, self._page_fill)} | around
            for run in paragraph.iter(beside(root, "r")):
                if next(run.iterancestors(paragraph.tag)) is paragraph:
                    self._mark_run(run, around)
        etree.strip_elements(root, *_ONLY_OURS, "{*}sz", "{*}szCs", "{*}lang", "{*}kern")

    def _fills(self, root: Element) -> dict[Element, str]:
        """What is painted behind each paragraph. The innermost cell, box or table counts."""
        owners = {}
        for one in root.iter("{*}shd", "{*}tblStyle", "{*}txbxContent"):
            if name_of(one) == "txbxContent":
                owners[one] = UNKNOWN
            elif fill := _fill(one) or self._of_style(attribute(one, "val")).get("fill", ""):
                owners[one.getparent().getparent()] = fill
        return {paragraph: fill for one, fill in owners.items() for paragraph in one.iter("{*}p")}

    def _spelt(self, sign: Element) -> str:
        if name_of(sign) == "noBreakHyphen":
            return "-"
        if name_of(sign) == "commentReference":
            if (comment := self._comments.pop(attribute(sign, "id"), None)) is None:
                return ""
            text = " ".join(paragraphs_of(comment))
            return self._findings.comment(attribute(comment, "author"), text)
        code = int(attribute(sign, "char", "20"), 16)
        # From a text font, it is that character itself.
        own = chr(code) if 0x20 <= code < 0xD800 else "\ufffd"
        return symbols(attribute(sign, "font")).get(code, own)

    def _mark_run(self, run: Element, around: Look) -> None:
        own = _look(run)
        look = around | self._of_style(own.get("rStyle", "")) | own
        for text in run.iterchildren("{*}t"):
            own = look | {"font": ""} if "spelt" in text.attrib else look
            if (seen := shown(text.text or "", own, self._findings)) != text.text:
                text.text = seen
                text.set(_SPACE, "preserve")

    def _of_style(self, name: str, depth: int = 0) -> Look:
        if name not in self._styles or depth > _MAX_STYLE_DEPTH:
            return {}
        if name not in self._inherited:
            style = self._styles[name]
            base = self._of_style(attribute(style.find("{*}basedOn"), "val"), depth + 1)
            self._inherited[name] = base | _look(style)
            if any(map(_fill, style.iter("{*}shd"))):
                self._inherited[name]["fill"] = UNKNOWN
            if level := attribute(style.find("{*}pPr/{*}numPr/{*}ilvl"), "val"):
                self._inherited[name]["ilvl"] = level
        return self._inherited[name]


def _state_level(properties: Element, level: str) -> None:
    """anydoc ignores the list level of a style, and would number heading 1.1 as 2."""
    if properties.find("{*}numPr") is None:
        numbering = etree.SubElement(properties, beside(properties, "numPr"))
        etree.SubElement(numbering, beside(numbering, "ilvl"), {beside(numbering, "val"): level})


def _is_on(switch: Element | None) -> bool:
    return switch is not None and attribute(switch, "val") not in _OFF


def _lacks_text(holder: Element) -> bool:
    """Most programs save no result for a field that is a box or a list, but some do."""
    following = islice(holder.getparent().itersiblings(), 9 if holder.tag.endswith("Char") else 0)
    inside = takewhile(lambda run: "end" not in run.xpath("*/@*"), following)
    return not any(run.findtext("{*}t", "").strip() for run in inside)


def _displayed(sign: Element) -> str:
    """Of a form's check box or list, or of WordArt."""
    if name_of(sign) == "textpath":
        return f" {sign.get('string')} " if sign.get("string") else ""
    stated = [*sign.iter("{*}checked", "{*}result"), *sign.iter("{*}default"), None][0]
    if name_of(sign) == "checkBox":
        return "☒" if _is_on(stated) else "☐"
    entries = sign.findall("{*}listEntry")[int(attribute(stated, "val", "0")) :]
    return attribute(entries[0], "val") if entries else ""


def _fill(shading: Element) -> str:
    if name_of(shading) == "shd" and attribute(shading, "val", "clear") not in ("clear", "nil"):
        return UNKNOWN  # a pattern
    return "" if (fill := attribute(shading, "fill")).upper() in ("AUTO", WHITE) else fill


def _look(owner: Element) -> Look:
    look = {}
    for setting in chain(*(one.iterchildren(_LOOKED_AT) for one in owner.iterchildren("{*}rPr"))):
        match name_of(setting), attribute(setting, "val"):
            case "rFonts", _:
                look["private_font"] = attribute(setting, "hAnsi")
                if font := attribute(setting, "asciiTheme") or attribute(setting, "ascii"):
                    look["font"] = font
            case (("color" | "rStyle") as key, value):
                look[key] = value
            case "vertAlign", value:
                look["shift"] = marks.SHIFTS.get(value, "")
            case "vanish", value:
                look["hidden"] = "" if value in _OFF else "on"
            case "shd", _ if fill := _fill(setting):
                look.setdefault("fill", fill)
            case name, value if name != "shd" and value not in (*_OFF, "white", "none"):
                look["fill"] = "000000" if value == "black" else UNKNOWN  # a highlight or outline
    return look
