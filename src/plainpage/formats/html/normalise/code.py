"""Every highlighter's markup becomes `<pre data-language="...">` around the bare code."""

import re
from itertools import chain, islice

from turbohtml import Element, Node, Text

from plainpage.formats.html.classes import ClassIndex
from plainpage.formats.html.normalise.languages import language_of
from plainpage.formats.html.normalise.styles import Styled
from plainpage.formats.html.tree import (
    ancestors,
    child_elements,
    first_element,
    names,
    replace,
    text_nodes,
)

# fmt: off
_LINE_NUMBER_CLASSES = (
    "linenos", "lineno", "lnt", "ln", "line-number", "linenumber", "line-numbers-rows", "gutter",
    "hljs-ln-numbers", "react-syntax-highlighter-line-number", "code-line-number", "line-num",
    "line-numbers", "line-numbers-wrapper", "cm-gutters", "codemirror-linenumber", "blob-num",
    "linenum", "line-no", "giallo-ln", "pre-numbering", "code-snippet__line-index",
)
_TOOLBAR_CLASSES = (
    "copy", "copy-button", "copy-btn", "copybtn", "copy-code", "copy-code-button", "code-copy",
    "clipboard", "btn-copy", "copy-to-clipboard", "toolbar", "crayon-toolbar", "hljs-button",
    "urvanov-syntax-highlighter-toolbar", "twoslash-popup-container", "code-copy-button",
    "ttc",
)
# Editors and highlighters that draw code without a <pre> around it.
_CODE_BOX_CLASSES = (
    "cm-content", "codemirror-code", "view-lines", "ace_text-layer", "crayon-pre", "w3-code",
    "urvanov-syntax-highlighter-pre", "js-file-line-container",
)
# fmt: on
_CODE_BOX_NAME = re.compile(r"code|highlight|^fragment ")
_EDITOR_STYLE = re.compile(r"(?=.*white-space: ?pre(?![\w-]))(?=.*(?:mono|consolas|courier))", re.S)
_LINE_TAGS = "div, p, tr, li, pre"
_LINE_SPANS = ".line, .code-line, .token-line, .cm-line, [data-line]"
_MEDIA = "img, iframe, video, audio, object, embed"
_SPACES = re.compile(r"[ \t\n]+")
_NUMBERS = re.compile(r"[\d\s.:|]*")
_PRESERVING_STYLE = re.compile(r"white-space\s*:\s*pre|display\s*:\s*(?:block|grid)")
_COPY_LABELS = ("copy", "copy code", "copied", "copied!", "copy to clipboard")
_WRAPPER_DEPTH = 3
_MOST_WRAPPED_NODES = 12
TAGS = ("pre", "code", "xmp", "listing")


def normalise(
    root: Element, classes: ClassIndex, tags: dict[str, list[Element]], styled: Styled
) -> None:
    unmarked = _find_unmarked_code(classes, tags, styled)
    if not (unmarked or tags["pre"]):
        return
    for block in tags["pre"]:
        _separate_code_elements(block)
    blocks = root.select("pre")
    for block in blocks:
        _unwrap_gutter_table(block)
    _remove_furniture(blocks, classes)
    done: set[Element] = set()
    for block in blocks:
        if block not in done:
            done.update(block.select("pre"))
            language = language_of(block)
            _remove_labels(block, language)
            block.text = _code_text(block)
            block.attrs["data-language"] = language


def _find_unmarked_code(
    classes: ClassIndex, tags: dict[str, list[Element]], styled: Styled
) -> list[Element]:
    boxes = classes.named(_CODE_BOX_CLASSES)
    for highlighter in classes.named(["syntaxhighlighter"]):
        boxes += highlighter.select("td.code > .container")
    lines = classes.named(("line", "code-line"))
    for box in dict.fromkeys([line.parent for line in lines if line.tag == "div"]):
        if type(box) is Element and _CODE_BOX_NAME.search(names(box)) and _holds_only_lines(box):
            boxes.append(box)
    # Code that was pasted from an editor has nothing but its style.
    for style, elements in styled.items():
        if "white-space" in style and _EDITOR_STYLE.match(style):
            boxes += [e for e in elements if e.tag == "div" and not e.select_one("pre")]
    for element in (*tags["code"], *tags["xmp"], *tags["listing"]):
        parent = element.parent
        if not isinstance(parent, Element) or parent.tag == "pre":
            continue
        if element.tag != "code" or _is_code_block(element, parent):
            _drop_source_line_ends(element)
            boxes.append(element)
    for box in boxes:
        if box.closest("pre") is None:
            box.tag = "pre"
    return boxes


def _drop_source_line_ends(code: Element) -> None:
    """Where <br> ends the lines of flowing code, the line ends of its source are only spaces."""
    if _PRESERVING_STYLE.search(code.attr("style") or "") or code.closest("pre"):
        return
    for node in list(text_nodes(code)) if code.select_one("br") else ():
        if "\n" in node.data:
            text = _SPACES.sub(" ", node.data)
            text = text.lstrip(" ") if _is_line_edge(node.previous_sibling) else text
            node.data = text.rstrip(" ") if _is_line_edge(node.next_sibling) else text


def _is_line_edge(sibling: Node | None) -> bool:
    return sibling is None or (type(sibling) is Element and sibling.tag == "br")


def _holds_only_lines(box: Element) -> bool:
    return box.tag in ("div", "code") and box.select_one("pre, p, h1, h2, h3, h4, img") is None


def _separate_code_elements(block: Element) -> None:
    """Several <code> in one block are its lines, or the same example in several languages."""
    if len(block) < 2:
        return
    parts = [node for node in block if type(node) is not Element or node.tag != "button"]
    codes = [node for node in parts if type(node) is Element and node.tag == "code"]
    if len(codes) < 2 or any(node.text for node in parts if type(node) is Text):
        return
    kinds = [code.attr("class") or "" for code in codes]
    if len(set(kinds)) == 1:
        for line in codes[1:]:
            line.tag = "div"
        codes[0].wrap(Element("div"))
    elif all("language-" in kind for kind in kinds):
        for code in reversed(codes[1:]):
            block.insert_after(Element("pre", None, [code.extract()]))


def _is_code_block(code: Element, parent: Element) -> bool:
    if "\n" not in code.text.strip() and (len(code) < 2 or not code.select_one("br, div")):
        return False
    if _PRESERVING_STYLE.search(code.attr("style") or ""):
        return True
    siblings = (*islice(code.previous_siblings, 2), *islice(code.next_siblings, 2))
    return not any(sibling.text.strip() for sibling in siblings if type(sibling) is Text)


def _unwrap_gutter_table(block: Element) -> None:
    """Of a table that holds only line numbers and code, keep the code and any caption."""
    cell = next((parent for parent in ancestors(block, 3) if parent.tag == "td"), None)
    numbers = cell and first_element(cell.previous_siblings)
    row = cell and next(ancestors(cell, 1), None)
    if not (cell and numbers and row and _is_gutter(numbers, block)):
        return
    if first_element(row.previous_siblings) or first_element(row.next_siblings):
        return
    if (table := row.closest("table")) is None:
        return
    captions = [part for part in child_elements(table) if part.tag == "caption"]
    kept = (*captions, cell)
    others = chain(child_elements(table), child_elements(row))
    if all(_is_empty(part) for part in others if part not in (*kept, numbers, row, row.parent)):
        for part in kept:
            part.extract().tag = "div"
        table.clear()
        table.tag = "div"
        for part in kept:
            table.append(part)


def _is_gutter(cell: Element, block: Element) -> bool:
    """One bare number beside several lines is a fact, such as a year or a status code."""
    if not _NUMBERS.fullmatch(cell.text) or cell.select_one(_MEDIA):
        return False
    is_one_number = len(cell.text.split()) == 1 and cell.select_one("*") is None
    return not (is_one_number and "\n" in block.text.strip())


def _is_empty(part: Element) -> bool:
    return not part.text.strip() and part.select_one(_MEDIA) is None


def _remove_furniture(blocks: list[Element], classes: ClassIndex) -> None:
    """Line numbers and toolbars. Their names are common, so only those at a block count."""
    wrappers = {parent for block in blocks for parent in (block, *ancestors(block, _WRAPPER_DEPTH))}
    for element in classes.named(_LINE_NUMBER_CLASSES):
        near = element.parent in wrappers or element.closest("pre")
        if near and element not in wrappers and _NUMBERS.fullmatch(element.text):
            element.extract()
    for element in classes.named(_TOOLBAR_CLASSES):
        near = element.parent in wrappers or element.closest("pre")
        if near and element not in wrappers and element.tag != "p" and not element.select_one("p"):
            element.extract()


def _remove_labels(block: Element, language: str) -> None:
    """Drop a caption that only names the language, or says "Copy"."""
    labels = (*_COPY_LABELS, language, *(f"{language}{copy}" for copy in _COPY_LABELS))
    for wrapper in ancestors(block, _WRAPPER_DEPTH):
        if wrapper.tag not in ("div", "figure") or wrapper.attr("role") == "tabpanel":
            return
        if next(islice(wrapper, _MOST_WRAPPED_NODES, None), None) is not None:
            return
        for child in child_elements(wrapper):
            if child.tag in ("div", "span", "a", "button") and not child.select_one("pre"):
                text = child.text.strip().lower()
                if text and text in labels:
                    child.extract()


def _code_text(block: Element) -> str:
    if (
        block.select_one("br, div, p, tr, li, pre, button, summary") is None
        and "\n" in block.text.strip()
    ):
        return block.text
    block.remove("button, summary")
    for line_break in block.select("br"):
        replace(line_break, Text("\n"))
    lines = f"{_LINE_TAGS}, {_LINE_SPANS}" if "\n" not in block.text.strip() else _LINE_TAGS
    for line in block.select(lines):
        if line.select_one(lines) is None and not _ends_line(line):
            line.append(Text("\n"))
    return block.text.replace("\xa0", " ").replace("\u200b", "")


def _ends_line(line: Element) -> bool:
    if line.text.endswith("\n"):
        return True
    following = line.next_sibling
    return type(following) is Text and following.data.startswith("\n")
