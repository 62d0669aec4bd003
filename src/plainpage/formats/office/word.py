"""DOCX. What anydoc would lose or wrongly show of its text is first put in a form that it reads."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice, takewhile

from lxml import etree

from plainpage import formats
from plainpage.formats.office.blocks import translated
from plainpage.formats.office.context import OBJECTS, Context
from plainpage.formats.office.looks import BLACK, SHIFTS, STANDS_OUT, UNKNOWN, WHITE, Look, is_plain
from plainpage.formats.office.ooxml import Part, main_part, rewrite, text_parts
from plainpage.formats.office.package import Element, Package, attribute, beside, name_of
from plainpage.formats.office.problems import unreadable
from plainpage.formats.symbol_fonts import symbols
from plainpage.model.building import prefix_notes
from plainpage.model.errors import Error
from plainpage.model.media import PLAIN, XML
from plainpage.model.tree import Block

_ON, _OFF = ("1", "true", "on"), ("0", "false", "off")
_EFFECTS = ("outline", "shadow", "emboss", "imprint", "textOutline", "textFill", "glow", "props3d")
_ONLY_OURS = [f"{{*}}{name}" for name in ("rFonts", "color", "shd", "highlight", *_EFFECTS)]
_COLOURS = {"none": "", "white": WHITE, "background1": WHITE, "black": BLACK, "text1": BLACK}
_GROUNDS = ("{*}shd", "{*}framePr", "{*}tblpPr")  # a frame or a floating table may lie on anything
_HOLDERS = ["{*}fldChar", "{*}pict", "{*}object"]
_LOOKED_AT = ("}rStyle", "}vertAlign", "}vanish", *[tag[2:] for tag in _ONLY_OURS])
_SPACE = "{http://www.w3.org/XML/1998/namespace}space"
_MAX_STYLE_DEPTH = 20


def read(data: bytes, context: Context) -> list[Block]:
    main = main_part(package := Package(data), context)
    marker = _Marker(main, context)
    for part, root in text_parts(main, context):
        for chunk in list(root.iter("{*}altChunk")) if part is main else ():
            name, prefix = part.targets[attribute(chunk, "id")], f"{len(context.insets) + 1}-"
            make = partial(_imported, package, name, prefix, context)
            rewrite(chunk, "p/r/t", context.inset(make))
        if part is main:
            marker.mark_body(root)
        elif name_of(root) in ("footnotes", "endnotes"):
            marker.mark(root)
    return translated(package.repacked(), "docx", context)


def _imported(package: Package, name: str, note_prefix: str, context: Context) -> list[Block]:
    """A file that Word imports on opening. It has limits of its own."""
    if context.file.is_inset:
        raise unreadable("is nested too deeply")
    data, size, page = package.read(name), 0, None
    with suppress(Error):  # which comes if it is no ZIP file
        size = sum(it.file_size for at, it in Package(data).entries.items() if "/media/" not in at)
    package.nodes.spend(1000 + (len(data) + size) // 20)
    file = replace(context.file, body=data, content_type=None, name=name, is_inset=True)
    with suppress(Error):
        page = formats.read(file, replace(context.options, main=False, exclude=None, pages=None))
    if page is None or page.content_type == XML:
        context.not_read(OBJECTS)
        return []
    context.chars.spend(len(page.markdown))
    for link in page.links:
        context.link(link.url, link.text)
    context.warnings |= dict.fromkeys(page.warnings)
    prefix_notes(page.blocks, note_prefix)
    return context.paragraphs(page.text.split("\n")) if page.content_type == PLAIN else page.blocks


class _Marker:
    def __init__(self, main: Part, context: Context) -> None:
        self._main, self._context, self._has_backdrop = main, context, False
        self._styles = {attribute(it, "styleId"): it for it in main.shared("styles", "{*}style")}
        self._comments = {attribute(it, "id"): it for it in main.shared("comments", "{*}comment")}
        self._inherited: dict[str, Look] = {}
        self._looks: dict[object, Look] = {}

    def mark_body(self, root: Element) -> None:
        main = self._main
        running = {name: main.package.shared(name) for name in main.related("header", "footer")}
        defaults = main.shared("styles", "{*}docDefaults")
        defaults += [it for it in self._styles.values() if attribute(it, "default") in _ON]
        fills = {_fill(one) for style in defaults for one in style.iter(*_GROUNDS)} - {"", WHITE}
        self._has_backdrop = bool(fills) or any(map(_has_backdrop, [root, *running.values()]))
        self.mark(root)
        is_shown = {"first": any(map(_is_on, root.iter("{*}titlePg")))}
        is_shown["even"] = any(map(_is_on, main.shared("settings", "{*}evenAndOddHeaders")))
        for use in root.iter("{*}headerReference", "{*}footerReference"):
            name = main.targets.get(attribute(use, "id"), "")
            if is_shown.get(attribute(use, "type"), True) and name in running:
                self.mark(part := running.pop(name))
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
            inherited = self._of_style(name := attribute(style, "val"))
            if inherited.get("name") == "title":
                _add(style.getparent(), "outlineLvl", "0")
            # anydoc ignores the list level of a style, and would number heading 1.1 as 2.
            if (level := inherited.get("ilvl")) and paragraph.find("*/{*}numPr") is None:
                _add(_add(style.getparent(), "numPr", ""), "ilvl", level)
            fill = fills.get(paragraph, "")
            for run in paragraph.iter(run_tag):
                if not has_boxes or next(run.iterancestors(paragraph.tag)) is paragraph:
                    self._mark_run(run, name, fill)
        etree.strip_elements(root, *_ONLY_OURS, "{*}sz", "{*}szCs", "{*}lang", "{*}kern")

    def _fills(self, root: Element) -> dict[Element, str]:
        """What is painted behind each paragraph. The innermost cell, box or table counts."""
        owners = {}
        for one in root.iter(*_GROUNDS, "{*}tblStyle", "{*}txbxContent"):
            if name_of(one) == "txbxContent":
                owners[one] = UNKNOWN
            elif name_of(one) != "tblStyle" and (fill := _fill(one)):
                # A cell or its style may overrule the shading of its table or row.
                owner = one.getparent().getparent()
                owners[owner] = UNKNOWN if name_of(owner) in ("tbl", "tr") else fill
            elif "fill" in self._of_style(attribute(one, "val")):
                owners[one.getparent().getparent()] = UNKNOWN
        return {paragraph: fill for one, fill in owners.items() for paragraph in one.iter("{*}p")}

    def _spelt(self, sign: Element) -> str:
        if name_of(sign) == "noBreakHyphen":
            return "-"
        if name_of(sign) == "commentReference":
            if (comment := self._comments.pop(attribute(sign, "id"), None)) is None:
                return ""
            text = _text(comment).replace("\n", " ")
            return self._context.comment(text, attribute(comment, "author"))
        code = int(attribute(sign, "char", "20"), 16)
        # From a text font, it is that character itself.
        own = chr(code) if 0x20 <= code < 0xD800 else "\ufffd"
        return symbols(attribute(sign, "font")).get(code, own)

    def _mark_run(self, run: Element, style: str, fill: str) -> None:
        settings = _settings(run)
        key = (style, fill, *[(one.tag, *one.items()) for one in settings])
        if key not in self._looks:
            own = _look(settings)
            look = self._of_style(style) | self._of_style(own.get("rStyle", ""))
            # A run or a paragraph may switch off the shading of its style.
            fills = {fill, self._of_style(style).get("fill"), look.get("fill")} - {None, ""}
            look |= {"fill": fill if fills <= {fill or WHITE} else UNKNOWN} | own
            look |= STANDS_OUT if self._has_backdrop else {}
            look["fill"] = look.get("highlight") or look["fill"]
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
            look = self._inherited[name] = base | _look(_settings(style))
            look["name"] = attribute(style.find("{*}name"), "val").lower()
            if fills := set(map(_fill, style.iter(*_GROUNDS))) - {""}:
                look["fill"] = WHITE if fills | {base.get("fill", WHITE)} == {WHITE} else UNKNOWN
            if level := attribute(style.find("{*}pPr/{*}numPr/{*}ilvl"), "val"):
                look["ilvl"] = level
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
    is_running = name_of(root) != "document"  # and then all that floats lies behind the body
    for one in root.iter("{*}background", "{*}anchor", "{urn:schemas-microsoft-com:vml}*"):
        layer = one.get("style", "").replace(" ", "").partition("z-index:")[2]
        if name_of(one) == "background":
            is_behind = len(one) > 0 or _colour(one, "color", "themeColor") not in ("", WHITE)
        elif name_of(one) == "anchor":
            is_behind = is_running or one.get("behindDoc") in _ON
        else:
            is_behind = layer and (is_running or layer[0] == "-") and one.find("*[@string]") is None
        if is_behind:
            return True
    return False


def _fill(ground: Element) -> str:
    """Empty if it is clear."""
    pattern, fill = attribute(ground, "val", "clear"), _colour(ground, "fill", "themeFill")
    if name_of(ground) != "shd" or pattern not in ("clear", "nil"):
        return UNKNOWN
    return "" if pattern == "nil" or fill == "AUTO" else fill


def _colour(setting: Element, key: str, theme_key: str) -> str:
    """The theme's colour overrules the stated one, which not every program keeps up to date."""
    stated, themed = attribute(setting, key).upper(), attribute(setting, theme_key)
    return UNKNOWN if themed and _COLOURS.get(themed) != stated else stated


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
            case "color", _:
                look["color"] = _colour(setting, "val", "themeColor")
            case "rStyle", value:
                look["rStyle"] = value
            case "vertAlign", value:
                look["shift"] = SHIFTS.get(value, "")
            case "vanish", value:
                look["hidden"] = "" if value in _OFF else "on"
            case "shd", _ if fill := _fill(setting):
                look["fill"] = fill
            case "highlight", value:
                look["highlight"] = _COLOURS.get(value, UNKNOWN)
            case name, value if name in _EFFECTS and value not in _OFF:
                look |= STANDS_OUT
    return look
