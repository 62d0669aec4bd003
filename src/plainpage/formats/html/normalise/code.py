"""Every highlighter's markup becomes `<pre data-language="...">` around the bare code."""

import re
from html import unescape
from itertools import islice

from turbohtml import Element, Node, Text

from plainpage.formats.html.normalise.languages import KNOWN, language_of
from plainpage.formats.html.normalise.rules import Found, each, rule
from plainpage.formats.html.patterns import pattern
from plainpage.formats.html.tree import (
    ancestors,
    child_elements,
    first_element,
    names,
    replace,
    text_nodes,
)

_EDITORS = (
    ".cm-content .codemirror-code .view-lines .ace_text-layer .crayon-pre .w3-code .diff-table"
    " .urvanov-syntax-highlighter-pre .js-file-line-container"
)
_DRAWN_LINE = "div.line, div.code-line"
# A number that is set apart from its line by any of these is no part of the code.
_SET_APART = '[style*="user-select"], span[style*="padding"], .select-none, [aria-hidden="true"]'
_CHANGE = pattern(
    r"\b(ins|inserted|add|added|addition)\b|(=\+)|\b(?:del|delet\w+|removed?)\b|=-|^s "
)
# Characters that no text holds. They stand around each changed stretch of a line.
_OLD, _NEW, _END = "\ufdd0", "\ufdd1", "\ufdd2"
_UNMARKED = str.maketrans("", "", _OLD + _NEW + _END)
_OLD_TEXT, _NEW_TEXT = (pattern(f"{mark}[^{_END}]*") for mark in (_OLD, _NEW))
_CODE_BOX_NAME = pattern(r"code|highlight|^fragment ")
_EDITOR_STYLE = pattern(
    r"(?=.*white-?space(?:: ?|-)pre(?![\w-]))(?=.*(?:mono|consolas|courier))", re.S
)
_LINE_TAGS = "div, p, tr, li, pre"
_LINE_SPANS = ".line, .code-line, .token-line, .cm-line, [data-line]"
_MEDIA = "img, iframe, video, audio, object, embed"
_NUMBERS = pattern(r"[\d\s.:|]*")
_PRESERVING_STYLE = pattern(r"white-space\s*:\s*pre|display\s*:\s*(?:block|grid)")
_LABEL = pattern(r"([\w+#.-]*?)\s*(?:copy(?: code| to clipboard)?|copied!?)?")
_WRAPPER_DEPTH = 3
_MOST_WRAPPED_NODES = 12


@each(".__cf_email__ a[href*='#']")
def _reveal_address(element: Element) -> None:
    """Cloudflare XORs what looks like an e-mail address, as "pkg@1.2" does, with its first byte."""
    href = element.attr("href") or ""
    digits = element.attr("data-cfemail") or href.partition("/email-protection#")[2]
    if digits and re.fullmatch(r"(?:[0-9a-fA-F]{2}){2,}", digits):
        key, *scrambled = bytes.fromhex(digits)
        address = bytes([byte ^ key for byte in scrambled]).decode(errors="replace")
        if element.attr("data-cfemail"):
            replace(element, Text(address))
        else:
            element.attrs["href"] = f"mailto:{unescape(address)}"


@rule(
    f"code xmp listing {_EDITORS} .syntaxhighlighter .line .code-line .code-block .codeblock .code"
    " div[data-lang] div[data-language] .font-mono {mono} {consolas} {courier}"
)
def _mark_code(elements: list[Element], found: Found) -> None:
    """Editors and highlighters that draw code without a <pre> around it."""
    # Nearly every <code> is one short piece of text.
    likely = [e for e in elements if e.tag != "code" or len(e) > 1 or "\n" in e.text]
    outside = [element for element in likely if not element.closest("pre")]
    for element in dict.fromkeys([e.parent if e.matches(_DRAWN_LINE) else e for e in outside]):
        if type(element) is Element and (box := _code_box(element)) and not box.closest("pre"):
            box.tag = "pre"
            found.elements["pre"].append(box)


def _code_box(element: Element) -> Element | None:
    if element.tag in ("code", "xmp", "listing"):
        is_code = element.tag != "code" or _is_code_block(element)
        if is_code:
            _drop_source_line_ends(element)
    elif element.has_class("syntaxhighlighter"):
        return element.select_one("td.code > .container")
    elif any(f".{name}" in _EDITORS.split() for name in names(element).split()):
        is_code = True
    elif element.tag != "div" or element.select_one("pre, p, h1, h2, h3, h4, img, table, textarea"):
        is_code = False
    elif any(child.matches(_DRAWN_LINE) for child in child_elements(element)):
        is_code = bool(_CODE_BOX_NAME.search(names(element)))
    else:
        # Code that was pasted from an editor has nothing but its style.
        is_named = language_of(element) in KNOWN or element.matches(".code-block, .codeblock")
        is_code = bool(
            _EDITOR_STYLE.match(f"{element.attr('style')} {names(element)}".lower())
        ) or (is_named and "\n" in element.text.strip() and not element.select_one("div, a, code"))
    return element if is_code else None


def _drop_source_line_ends(code: Element) -> None:
    """Where <br> ends the lines of flowing code, the line ends of its source are only spaces."""
    if _PRESERVING_STYLE.search(code.attr("style") or "") or code.closest("pre"):
        return
    for node in list(text_nodes(code)) if code.select_one("br") else ():
        if "\n" in node.data:
            text = re.sub(r"[ \t\n]+", " ", node.data)
            text = text.lstrip(" ") if _is_line_edge(node.previous_sibling) else text
            node.data = text.rstrip(" ") if _is_line_edge(node.next_sibling) else text


def _is_line_edge(sibling: Node | None) -> bool:
    return sibling is None or (type(sibling) is Element and sibling.tag == "br")


def _separate_code_elements(block: Element) -> list[Element]:
    """Several <code> in one block are its lines, or the same example in several languages."""
    codes = [child for child in child_elements(block) if child.tag == "code"]
    if len(codes) < 2 or any(type(node) is Text for node in block):
        return []
    kinds = [code.attr("class") or "" for code in codes]
    if len(set(kinds)) == 1:
        for line in codes:
            line.wrap(Element("div"))
    elif all("language-" in kind for kind in kinds):
        others = [code.wrap(Element("pre")) for code in codes[1:]]
        if block.parent:
            block.insert_after(*others)
            return others
    return []


def _is_code_block(code: Element) -> bool:
    has_lines = len(code) > 1 and code.select_one("br, div")
    if not has_lines and "\n" not in code.text.strip():
        return False
    if _PRESERVING_STYLE.search(code.attr("style") or ""):
        return True
    siblings = (*islice(code.previous_siblings, 2), *islice(code.next_siblings, 2))
    # In these, a line end is only where the generator wrapped its source.
    return bool(
        has_lines or not code.closest("a, li, td, th, dt, h1, h2, h3, h4, .summary-table")
    ) and not any(sibling.text.strip() for sibling in siblings if type(sibling) is Text)


@rule("pre")
def _free_blocks(blocks: list[Element], found: Found) -> None:
    for block in blocks:
        found.elements["pre"] += _separate_code_elements(block)
        _unwrap_gutter_table(block)


def _unwrap_gutter_table(block: Element) -> None:
    """Of a table that holds only line numbers and code, keep the code and any caption."""
    cell = next((parent for parent in ancestors(block, 3) if parent.tag == "td"), None)
    numbers = cell and first_element(cell.previous_siblings)
    table = cell and cell.closest("table")
    if not (cell and numbers and table and _is_gutter(numbers, block)):
        return
    others = (e for e in table.iter_elements(("td", "th")) if e not in (cell, numbers))
    if not any(other.text.strip() or other.select_one(_MEDIA) for other in others):
        numbers.extract()
        table.tag = "div"


def _is_gutter(cell: Element, block: Element) -> bool:
    """One bare number beside several lines is a fact, such as a year or a status code."""
    if not _NUMBERS.fullmatch(cell.text) or cell.select_one(_MEDIA):
        return False
    is_one_number = len(cell.text.split()) == 1 and cell.select_one("*") is None
    return not (is_one_number and "\n" in block.text.strip())


@rule(
    ".linenos .lineno .lnt .ln .line-number .linenumber .line-numbers-rows .gutter .hljs-ln-numbers"
    " .react-syntax-highlighter-line-number .code-line-number .line-num .line-numbers .cm-gutters"
    " .line-numbers-wrapper .codemirror-linenumber .blob-num .linenum .line-no .giallo-ln"
    " .pre-numbering .code-snippet__line-index"
)
def _remove_line_numbers(candidates: list[Element], found: Found) -> None:
    for element in _at_a_block(candidates, found):
        if _NUMBERS.fullmatch(element.text):
            element.extract()


@rule(
    ".copy .copy-button .copy-btn .copybtn .copy-code .copy-code-button .code-copy .clipboard .ttc"
    " .btn-copy .copy-to-clipboard .toolbar .crayon-toolbar .hljs-button .twoslash-popup-container"
    " .urvanov-syntax-highlighter-toolbar"
)
def _remove_toolbars(candidates: list[Element], found: Found) -> None:
    for element in _at_a_block(candidates, found):
        if element.tag != "p" and not element.select_one("p"):
            element.extract()


def _at_a_block(elements: list[Element], found: Found) -> list[Element]:
    """Their names are common, so only those in or beside a block of code count."""
    around = {e for pre in found.elements["pre"] for e in (pre, *ancestors(pre, _WRAPPER_DEPTH))}
    return [e for e in elements if e not in around and (e.parent in around or e.closest("pre"))]


@each(
    "ins del s .ins .del .add .remove .added .removed .inserted .deleted .addition .deletion"
    " ~diff- ~line-add ~line-remove .blob-code-addition"
    " .blob-code-deletion .highlight-add .highlight-remove span[data-diff]"
)
def _mark_change(element: Element) -> None:
    called = f"{element.tag} {names(element)} ={element.attr('data-diff')} "
    if (change := _CHANGE.search(called)) and element.closest("pre") and element.tag != "pre":
        mark = _NEW if change[1] or change[2] else _OLD
        for node in text_nodes(element):
            node.data = re.sub(r"[^\n]+", f"{mark}\\g<0>{_END}", node.data.translate(_UNMARKED))


@rule("pre")
def _keep_bare_code(blocks: list[Element], _: Found) -> None:
    for block in blocks:
        if not (block.parent and block.parent.closest("pre")):
            language = _take_label(block, language_of(block))
            text = _code_text(block)
            if _END in text:
                text, language = _as_diff(text), "diff"
            block.text, block.attrs["data-language"] = text, language


def _as_diff(text: str) -> str:
    """Only colour told the old lines from the new, unless they have their signs already."""
    lines = text.rstrip().split("\n")
    if all(re.match(rf"\s*(?:{_OLD}[-<!]|{_NEW}[+>!])", line) for line in lines if _END in line):
        return text.translate(_UNMARKED)
    signed = []
    for line in lines:
        sides = {"-": _NEW_TEXT.sub("", line), "+": _OLD_TEXT.sub("", line)}
        changed = [f"{sign} {side}" for sign, side in sides.items() if side.strip(f"{_END} \t")]
        signed += changed if _END in line else [f"  {line}" if line else ""]
    return "\n".join(signed).translate(_UNMARKED)


def _take_label(block: Element, language: str) -> str:
    """Drop a caption that only names the language, or says "Copy". Returns the language."""
    for wrapper in ancestors(block, _WRAPPER_DEPTH):
        if wrapper.tag not in ("div", "figure") or wrapper.attr("role") == "tabpanel":
            break
        if next(islice(wrapper, _MOST_WRAPPED_NODES, None), None) is not None:
            break
        for part in child_elements(wrapper):
            if part.tag in ("div", "span", "a", "button") and not part.select_one("pre"):
                label = _LABEL.fullmatch(part.text.strip().lower())
                name = label[1] if label and label[0] else "?"
                if name in ("", language) or (
                    label and part.matches('[class*="language-"] > .lang')
                ):
                    part.extract()
                elif name in KNOWN and not language and len(wrapper.select("pre")) == 1:
                    part.extract()
                    language = name
    return language


def _code_text(block: Element) -> str:
    text = block.text.strip()
    for number in block.select(_SET_APART) if text[:1].isdigit() else ():
        if number.text.strip().isdigit():
            number.extract()
    if "\n" in text and not block.select_one("br, div, p, tr, li, pre, button, summary, sup"):
        return block.text
    block.remove("button, summary")
    for raised in block.select("sup"):
        raised.insert(0, Text("^" if raised.text.isalnum() else ""))
    for line_break in block.select("br"):
        replace(line_break, Text("\n"))
    lines = f"{_LINE_TAGS}, {_LINE_SPANS}" if "\n" not in block.text.strip() else _LINE_TAGS
    for line in block.select(lines):
        following = line.next_sibling.text if type(line.next_sibling) is Text else ""
        if line.select_one(lines) is None and "\n" not in line.text[-1:] + following[:1]:
            line.append(Text("\n"))
    return block.text.replace("\xa0", " ").replace("\u200b", "")
