"""What anydoc would lose or wrongly show of a DOCX's text, put in a form that it reads."""

from lxml import etree

from plainpage.formats.office import marks
from plainpage.formats.office.findings import Findings
from plainpage.formats.office.package import (
    Element,
    Package,
    attribute,
    beside,
    name_of,
    paragraphs_of,
    targets,
)

# The Symbol font draws Greek and mathematical signs in the places of other characters.
_SYMBOL = str.maketrans(
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz-£¥¬\xad®¯°±³´µ¶·¸¹º»ÆÎÖåò",
    "ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖαβχδεφγηιϕκλμνοπθρστυϖωξψζ−≤∞←↑→↓°±≥×∝∂•÷≠≡≈∅∈√∑∫",
)
_WINGDINGS = {0x6F: "☐", 0xA8: "☐", 0xFB: "✗", 0xFC: "✓", 0xFD: "☒", 0xFE: "☑", 0xE0: "→"}
_MAX_STYLE_DEPTH = 20


class WordMarker:
    def __init__(self, package: Package, main: str, findings: Findings) -> None:
        self._findings = findings
        relations = package.relations(main)

        def by_id(kind: str, tag: str, key: str) -> dict[str, Element]:
            trees = map(package.tree, filter(package.has, targets(relations, kind)))
            return {attribute(one, key): one for tree in trees for one in tree.iter(tag)}

        self._styles = by_id("styles", "{*}style", "styleId")
        self._titles = {
            key
            for key, style in self._styles.items()
            if attribute(style.find("{*}name"), "val").lower() == "title"
        }
        self._comments = by_id("comments", "{*}comment", "id")
        self._inherited: dict[str, dict[str, str]] = {}

    def mark(self, root: Element) -> None:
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
        for paragraph in root.iter(beside(root, "p")):
            style = paragraph.find("{*}pPr/{*}pStyle")
            if style is not None and attribute(style, "val") in self._titles:
                level = etree.SubElement(style.getparent(), beside(root, "outlineLvl"))
                level.set(beside(root, "val"), "0")
            around = self._of_style(attribute(style, "val"))
            if style is not None and "ilvl" in around:
                _state_level(style.getparent(), around["ilvl"])
            for run in paragraph.iter(beside(root, "r")):
                self._mark_run(run, around)

    def _spelt(self, sign: Element) -> str:
        if name_of(sign) == "noBreakHyphen":
            return "-"
        if name_of(sign) == "commentReference":
            comment = self._comments.pop(attribute(sign, "id"), None)
            if comment is None:
                return ""
            text = " ".join(paragraphs_of(comment))
            return self._findings.comment(attribute(comment, "author"), text)
        font, code = attribute(sign, "font"), int(attribute(sign, "char", "20"), 16) & 0xFF
        if font == "Symbol" and (0x20 <= code < 0x7F or code in _SYMBOL):
            return chr(code).translate(_SYMBOL)
        return _WINGDINGS.get(code, "\ufffd") if font == "Wingdings" else "\ufffd"

    def _mark_run(self, run: Element, around: dict[str, str]) -> None:
        own = _settings(run)
        settings = around | self._of_style(own.get("rStyle", "")) | own
        if settings.get("vanish", "0") not in ("0", "false", "off"):
            if any(text.text for text in run.iterfind("{*}t")):
                self._findings.left_out_hidden_text()
            for text in run.findall("{*}t"):
                run.remove(text)
        elif shift := marks.SHIFTS.get(settings.get("vertAlign", "")):
            for text in run.iterfind("{*}t"):
                text.text = marks.shifted(text.text or "", shift)

    def _of_style(self, name: str, depth: int = 0) -> dict[str, str]:
        if name not in self._styles or depth > _MAX_STYLE_DEPTH:
            return {}
        if name not in self._inherited:
            style = self._styles[name]
            base = self._of_style(attribute(style.find("{*}basedOn"), "val"), depth + 1)
            self._inherited[name] = base | _settings(style)
            if level := attribute(style.find("{*}pPr/{*}numPr/{*}ilvl"), "val"):
                self._inherited[name]["ilvl"] = level
        return self._inherited[name]


def _state_level(properties: Element, level: str) -> None:
    """anydoc ignores the list level of a style, and would number heading 1.1 as 2."""
    if properties.find("{*}numPr") is None:
        numbering = etree.SubElement(properties, beside(properties, "numPr"))
        etree.SubElement(numbering, beside(properties, "ilvl")).set(
            beside(properties, "val"), level
        )


def _settings(owner: Element) -> dict[str, str]:
    return {
        name_of(setting): attribute(setting, "val", "1")
        for properties in owner.iterchildren("{*}rPr")
        for setting in properties.iterchildren("{*}rStyle", "{*}vanish", "{*}vertAlign")
    }
