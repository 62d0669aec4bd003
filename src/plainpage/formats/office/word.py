"""What anydoc would lose or wrongly show of a DOCX's text, put in a form that it reads."""

from itertools import islice, takewhile

from lxml import etree

from plainpage.formats.office.context import Context
from plainpage.formats.office.elements import Element, attribute, beside, name_of
from plainpage.formats.office.looks import SHIFTS, UNKNOWN, WHITE, Look, is_plain
from plainpage.formats.office.package import Package, targets
from plainpage.formats.symbol_fonts import symbols

_OFF = ("0", "false", "off")
_ONLY_OURS = ["{*}rFonts", "{*}color", "{*}shd", "{*}highlight", "{*}outline", "{*}textOutline"]
_HOLDERS = ["{*}fldChar", "{*}pict", "{*}object"]
_LOOKED_AT = ("}rStyle", "}vertAlign", "}vanish", *[tag[2:] for tag in _ONLY_OURS])
_SPACE = "{http://www.w3.org/XML/1998/namespace}space"
_MAX_STYLE_DEPTH = 20


class WordMarker:
    def __init__(self, package: Package, main: str, context: Context) -> None:
        self._context = context
        relations = package.relations(main)

        def by_id(kind: str, tag: str, key: str) -> dict[str, Element]:
            trees = package.trees(relations, kind)
            return {attribute(one, key): one for tree in trees for one in tree.iter(tag)}

        self._styles = by_id("styles", "{*}style", "styleId")
        names = {key: attribute(one.find("{*}name"), "val") for key, one in self._styles.items()}
        self._titles = {key for key, name in names.items() if key and name.lower() == "title"}
        running = set(filter(package.has, targets(relations, "header", "footer")))
        self._running = {
            key: package.tree(to.target) for key, to in relations.items() if to.target in running
        }
        self._comments = by_id("comments", "{*}comment", "id")
        self._inherited: dict[str, Look] = {}
        self._looks: dict[object, Look] = {}
        self._page_fill = ""
        self._has_even_pages = _is_on(by_id("settings", "{*}evenAndOddHeaders", "").get(""))

    def mark_body(self, root: Element) -> None:
        parts = self._running  # by id, with those that are switched off
        self._page_fill = UNKNOWN if any(map(_has_backdrop, [root, *parts.values()])) else ""
        self.mark(root)
        has_first_page = any(map(_is_on, root.iter("{*}titlePg")))
        is_shown = {"even": self._has_even_pages, "first": has_first_page}
        for use in root.iter("{*}headerReference", "{*}footerReference"):
            if is_shown.get(attribute(use, "type"), True) and attribute(use, "id") in parts:
                self.mark(part := parts.pop(attribute(use, "id")))
                self._context.running[name_of(part) == "ftr"].append(_text(part))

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
        has_boxes = root.find(".//{*}txbxContent") is not None
        fills, run_tag = self._fills(root), beside(root, "r")
        for paragraph in root.iter(beside(root, "p")):
            style = paragraph.find("{*}pPr/{*}pStyle")
            if (name := attribute(style, "val")) in self._titles:
                _add(style.getparent(), "outlineLvl", "0")
            # anydoc ignores the list level of a style, and would number heading 1.1 as 2.
            if (level := self._of_style(name).get("ilvl")) and paragraph.find("*/{*}numPr") is None:
                _add(_add(style.getparent(), "numPr", ""), "ilvl", level)
            fill = fills.get(paragraph, self._page_fill)
            for run in paragraph.iter(run_tag):
                if not has_boxes or next(run.iterancestors(paragraph.tag)) is paragraph:
                    self._mark_run(run, name, fill)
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
            text = _text(comment).replace("\n", " ")
            return self._context.comment(attribute(comment, "author"), text)
        code = int(attribute(sign, "char", "20"), 16)
        # From a text font, it is that character itself.
        own = chr(code) if 0x20 <= code < 0xD800 else "\ufffd"
        return symbols(attribute(sign, "font")).get(code, own)

    def _mark_run(self, run: Element, style: str, fill: str) -> None:
        settings = _settings(run)
        key = (style, fill, *[(one.tag, *one.items()) for one in settings])
        if key not in self._looks:
            own = _look(settings)
            look = {"fill": fill} | self._of_style(style) | self._of_style(own.get("rStyle", ""))
            look |= own
            self._looks[key] = {} if is_plain(*look.items()) else look
        for text in run.iterchildren("{*}t") if (look := self._looks[key]) else ():
            own = look | {"font": ""} if "spelt" in text.attrib else look
            if (seen := self._context.shown(text.text or "", own)) != text.text:
                text.text = seen
                text.set(_SPACE, "preserve")

    def _of_style(self, name: str, depth: int = 0) -> Look:
        if not name or name not in self._styles or depth > _MAX_STYLE_DEPTH:
            return {}
        if name not in self._inherited:
            style = self._styles[name]
            base = self._of_style(attribute(style.find("{*}basedOn"), "val"), depth + 1)
            self._inherited[name] = base | _look(_settings(style))
            if any(map(_fill, style.iter("{*}shd"))):
                self._inherited[name]["fill"] = UNKNOWN
            if level := attribute(style.find("{*}pPr/{*}numPr/{*}ilvl"), "val"):
                self._inherited[name]["ilvl"] = level
        return self._inherited[name]


def _add(parent: Element, name: str, value: str) -> Element:
    return etree.SubElement(parent, beside(parent, name), {beside(parent, "val"): value})


def _text(part: Element) -> str:
    pieces = part.iter("{*}t", "{*}p", "{*}tab", "{*}ptab", "{*}br")
    return "".join(one.text or "" if name_of(one) == "t" else "\n" for one in pieces).strip()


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


def _has_backdrop(root: Element) -> bool:
    """A page's colour, or a picture or shape behind the text that is not just a watermark."""
    return any(
        one.get("behindDoc") in ("1", "true")
        or attribute(one, "color", WHITE) != WHITE
        or ("z-index:-" in one.get("style", "") and one.find("*[@string]") is None)
        for one in root.iter("{*}background", "{*}anchor", "{urn:schemas-microsoft-com:vml}*")
    )


def _fill(shading: Element) -> str:
    if name_of(shading) == "shd" and attribute(shading, "val", "clear") not in ("clear", "nil"):
        return UNKNOWN  # a pattern
    return "" if (fill := attribute(shading, "fill")).upper() in ("AUTO", WHITE) else fill


def _settings(owner: Element) -> list[Element]:
    parts = [part for part in owner if len(part) and part.tag.endswith("}rPr")]
    return [one for part in parts for one in part if str(one.tag).endswith(_LOOKED_AT)]


def _look(settings: list[Element]) -> Look:
    look = {}
    for setting in settings:
        match name_of(setting), attribute(setting, "val"):
            case "rFonts", _:
                look["private_font"] = attribute(setting, "hAnsi")
                if font := attribute(setting, "asciiTheme") or attribute(setting, "ascii"):
                    look["font"] = font
            case (("color" | "rStyle") as key, value):
                look[key] = value
            case "vertAlign", value:
                look["shift"] = SHIFTS.get(value, "")
            case "vanish", value:
                look["hidden"] = "" if value in _OFF else "on"
            case "shd", _ if fill := _fill(setting):
                look.setdefault("fill", fill)
            case name, value if name != "shd" and value not in (*_OFF, "white", "none"):
                look["fill"] = "000000" if value == "black" else UNKNOWN  # a highlight or outline
    return look
