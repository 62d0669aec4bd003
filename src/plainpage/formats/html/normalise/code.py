"""Every highlighter's markup becomes `<pre data-language="...">` around the bare code."""

import re
from html import unescape
from itertools import chain, islice, pairwise

from turbohtml import Element, Text

from plainpage.formats.html import tree
from plainpage.formats.html.normalise.rules import Found, each, keys_of, rule
from plainpage.formats.html.tree import ancestors, child_elements, names, replace, text_nodes
from plainpage.model.lazy import pattern

_EDITORS = (
    "xmp listing .cm-content .codemirror-code .view-lines .ace_text-layer .crayon-pre .w3-code"
    " .diff-table .urvanov-syntax-highlighter-pre .js-file-line-container"
)
_CODE_CELL = ".syntaxhighlighter td.code > .container"
_DRAWN_LINE = "div.line, div.code-line"
# A number that is set apart from its line by any of these is no part of the code.
_SET_APART = '[style*="user-select"], span[style*="padding"], .select-none, [aria-hidden="true"]'
_CHANGE = pattern(r"(\b(ins(erted)?|add(ed|ition)?)\b|=\+)|\b(del|delet\w+|removed?)\b|=-|^s ")
# Characters that no text holds. They stand around each changed stretch of a line.
_OLD, _NEW, _END = "\ufdd0", "\ufdd1", "\ufdd2"
_UNMARKED = str.maketrans("", "", _OLD + _NEW + _END)
_OLD_TEXT, _NEW_TEXT = (pattern(f"{mark}[^{_END}]*") for mark in (_OLD, _NEW))
_CODE_BOX_NAME = pattern(r"code|highlight|^fragment ")
_EDITOR_STYLE = pattern(r"(?s)(?=.*white-?space(: ?|-)pre(?![\w-]))(?=.*(mono|consolas|courier))")
_KEEPS_SPACE = pattern(r"white-space\s*:\s*pre|display\s*:\s*(?:block|grid)")
_LINE_TAGS = "div, p, tr, li, pre"
_LINE_SPANS = ".line, .code-line, .token-line, .cm-line, [data-line]"
_MEDIA = "img, iframe, video, audio, object, embed"
_NUMBERS = pattern(r"[\d\s.:|]*")
_WRAPPER = "div:not([role=tabpanel]), figure"
_LABEL = pattern(r"([\w+#.-]*?)\s*(?:copy(?: code| to clipboard)?|copied!?)?")
_CAPTION = ":is(div, span, a, button):not(:has(pre))"
_LANGUAGE_CAPTION = '[class*="language-"] > .lang'
_WRAPPER_DEPTH = 3
_MOST_WRAPPED_NODES = 12
_LANGUAGE_ATTRIBUTE = pattern(r"data-(?:code-|enlighter-|tagsearch-)?lang(?:uage)?")
_LANGUAGE_CLASS = pattern(
    r"(?:^|\s)(?:language-|lang-|lang:|brush:\s*|sourcecode\s+|src-|syntax-"
    r"|(?:mw-)?highlight-(?:source-|text-|lang-)?)([\w+#.-]+)"
)
_LANGUAGE = pattern(r"[^\W\d_][\w+#.-]{0,29}")
_NO_LANGUAGE = ("none", "text", "plain", "plaintext", "txt", "undefined", "null", "auto", "generic")
# Names that mean a language even as a bare class, as in <code class="hljs python">.
# fmt: off
_KNOWN = frozenset((
    "bash", "c", "clojure", "console", "cpp", "csharp", "css", "dart", "diff", "dockerfile",
    "elixir", "erlang", "go", "graphql", "groovy", "haskell", "html", "ini", "java", "javascript",
    "js", "json", "jsx", "julia", "kotlin", "latex", "lua", "makefile", "markdown", "matlab",
    "mermaid", "nginx", "ocaml", "perl", "php", "powershell", "py", "python", "r", "ruby", "rust",
    "scala", "scss", "sh", "shell", "sql", "swift", "toml", "ts", "tsx", "typescript", "xml",
    "yaml", "yml", "zsh", "md", "rb", "rs", "kt", "vue",
))
# fmt: on
_WRAPPER_NOISE = pattern(r"default|wrap|container|block|box|line|code|ltr|rtl|highlight|\w\w$")
_SPELLINGS = {"python3": "python", "ipython3": "python", "html-basic": "html"}


@each(".__cf_email__ a[href*='#']", "[data-cfemail], [href*='/email-protection#']")
def _reveal_address(element: Element) -> None:
    """Cloudflare XORs what looks like an e-mail address, as "pkg@1.2" does, with its first byte."""
    href = element.attr("href") or ""
    digits = element.attr("data-cfemail") or href.partition("/email-protection#")[2]
    if re.fullmatch(r"(?:[0-9a-fA-F]{2}){2,}", digits):
        key, *scrambled = bytes.fromhex(digits)
        address = bytes([byte ^ key for byte in scrambled]).decode(errors="replace")
        if element.attr("data-cfemail"):
            replace(element, Text(address))
        else:
            element.attrs["href"] = f"mailto:{unescape(address)}"


@rule(
    f"code {_EDITORS} .line .code-line .code-block .codeblock .code .font-mono"
    " div:is([data-lang],[data-language]) {mono} {consolas} {courier}"
)
def _mark_code(elements: list[Element], found: Found) -> None:
    """Editors and highlighters that draw code without a <pre> around it."""
    # Nearly every <code> is one short piece of text.
    likely = [e for e in elements if e.tag != "code" or len(e) > 1 or "\n" in e.text]
    for box in dict.fromkeys([e.parent if e.matches(_DRAWN_LINE) else e for e in likely]):
        if type(box) is Element and not box.closest("pre") and _is_code(box):
            if box.matches("code:has(br)") and not _KEEPS_SPACE.search(tree.style_of(box)):
                _drop_source_line_ends(box)
            box.tag = "pre"
            found.elements["pre"].append(box)


def _is_code(box: Element) -> bool:
    if box.tag == "code":
        return _is_code_block(box)
    if any(key in _EDITORS.split() for key in keys_of(box)) or box.matches(_CODE_CELL):
        return True
    if box.tag != "div" or box.select_one("pre, p, h1, h2, h3, h4, img, table, textarea"):
        return False
    if any(child.matches(_DRAWN_LINE) for child in box):
        return bool(_CODE_BOX_NAME.search(names(box)))
    # Code that was pasted from an editor has nothing but its style.
    if _EDITOR_STYLE.match(f"{tree.style_of(box)} {names(box)}"):
        return True
    is_named = _language_of(box) in _KNOWN or box.matches(".code-block, .codeblock")
    return is_named and "\n" in box.text.strip() and not box.select_one("div, a, code")


def _is_code_block(code: Element) -> bool:
    has_lines = len(code) > 1 and code.select_one("br, div")
    if not has_lines and "\n" not in code.text.strip():
        return False
    siblings = (*islice(code.previous_siblings, 2), *islice(code.next_siblings, 2))
    is_in_sentence = any(sibling.text.strip() for sibling in siblings if type(sibling) is Text)
    # In these, a line end is only where the generator wrapped its source.
    is_wrapped = not has_lines and code.closest("a, li, td, th, dt, h1, h2, h3, h4, .summary-table")
    return bool(_KEEPS_SPACE.search(tree.style_of(code))) or not (is_in_sentence or is_wrapped)


def _drop_source_line_ends(code: Element) -> None:
    """Where <br> ends the lines of flowing code, the line ends of its source are only spaces."""
    for node in [node for node in text_nodes(code) if "\n" in node.data]:
        before, after = node.previous_sibling, node.next_sibling
        text = re.sub(r"[ \t\n]+", " ", node.data)
        text = text.lstrip(" ") if before is None or before.matches("br") else text
        node.data = text.rstrip(" ") if after is None or after.matches("br") else text


@rule("pre")
def _separate_code_elements(blocks: list[Element], found: Found) -> None:
    """Several <code> in one block are its lines, or the same example in several languages."""
    for block in [e for e in blocks if len(e) > 1 and not any(type(node) is Text for node in e)]:
        codes = [child for child in child_elements(block) if child.tag == "code"]
        kinds = {code.attr("class") or "" for code in codes}
        if len(codes) > 1 and len(kinds) == 1:
            for line in codes:
                line.wrap(Element("div"))
        elif block.parent and all("language-" in kind for kind in kinds):
            others = [code.wrap(Element("pre")) for code in codes[1:]]
            block.insert_after(*others)
            found.elements["pre"] += others


@rule("pre")
def _unwrap_gutter_tables(blocks: list[Element], _: Found) -> None:
    """Of a table that holds only line numbers and code, keep the code and any caption."""
    cells = {block: cell for block in blocks if (cell := _cell_around(block))}
    # Judging a table reads all its cells, so each is judged once, by its last block.
    for table, block in {cell.closest("table"): block for block, cell in cells.items()}.items():
        if table and (gutter := _gutter_of(block, cells[block])):
            others = (
                e for e in table.iter_elements(("td", "th")) if e not in (cells[block], gutter)
            )
            if not any(other.text.strip() or other.select_one(_MEDIA) for other in others):
                gutter.extract()
                table.tag = "div"


def _cell_around(block: Element) -> Element | None:
    return next((e for e in ancestors(block, _WRAPPER_DEPTH) if e.tag == "td"), None)


def _gutter_of(block: Element, cell: Element) -> Element | None:
    gutter = tree.first_element(cell.previous_siblings)
    if not (gutter and _NUMBERS.fullmatch(gutter.text)) or gutter.select_one(_MEDIA):
        return None
    # One bare number beside several lines is a fact, such as a year or a status code.
    is_one_number = len(gutter.text.split()) == 1 and gutter.select_one("*") is None
    return None if is_one_number and "\n" in block.text.strip() else gutter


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
        if not element.matches("p, :has(p)"):
            element.extract()


def _at_a_block(elements: list[Element], found: Found) -> list[Element]:
    """Their names are common, so only those in or beside a block of code count."""
    around = {e for pre in found.elements["pre"] for e in (pre, *ancestors(pre, _WRAPPER_DEPTH))}
    return [e for e in elements if e not in around and (e.parent in around or e.closest("pre"))]


@each(
    "ins del s .ins .del .add .remove .added .removed .inserted .deleted .addition .deletion"
    " ~diff- ~line-add ~line-remove .blob-code-addition .blob-code-deletion .highlight-add"
    " .highlight-remove span[data-diff]",
    "pre :not(pre)",
)
def _mark_change(element: Element) -> None:
    if change := _CHANGE.search(f"{element.tag} {names(element)} ={element.attr('data-diff')} "):
        mark = _NEW if change[1] else _OLD
        for node in text_nodes(element):
            node.data = re.sub(r"[^\n]+", f"{mark}\\g<0>{_END}", node.data.translate(_UNMARKED))


@each("pre", ":not(pre *)")
def _keep_bare_code(block: Element) -> None:
    language, text = _take_label(block, _language_of(block)), _code_text(block)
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


def _language_of(block: Element) -> str:
    """A name that is safe after a fence, from wherever its highlighter wrote it, or else ""."""
    wrappers = [parent for parent in ancestors(block, 4) if parent.tag in ("div", "figure")]
    for element in filter(None, (block.select_one("code"), block, *wrappers)):
        classes, is_wrapper = (element.attr("class") or "").lower(), element in wrappers
        stated = [*map(element.attr, filter(_LANGUAGE_ATTRIBUTE.fullmatch, element.attrs))]
        stated += _LANGUAGE_CLASS.findall(classes)
        if not is_wrapper or "highlight" in classes or "code" in classes:
            bare = (*classes.split(), element.attr("lang"), element.attr("language"))
            stated += [name for name in bare if name in _KNOWN]
        for name in [name.lower() for name in stated if name and _LANGUAGE.fullmatch(name)]:
            # On a wrapper, "lang-en" and "highlight-box" are likelier than a rare language.
            if name in _KNOWN or not (is_wrapper and _WRAPPER_NOISE.match(name)):
                return "" if name in _NO_LANGUAGE else _SPELLINGS.get(name, name)
    return ""


def _take_label(block: Element, language: str) -> str:
    """Drop a caption that only names the language, or says "Copy". Returns the language."""
    for inner, wrapper in pairwise([block, *ancestors(block, _WRAPPER_DEPTH)]):
        # To list a wrapper's children would take as long as there are, for each of its blocks.
        others = islice(chain(inner.previous_siblings, inner.next_siblings), _MOST_WRAPPED_NODES)
        if not wrapper.matches(_WRAPPER) or len(list(others)) == _MOST_WRAPPED_NODES:
            break
        for part in list(wrapper):
            if part.matches(_CAPTION) and (label := _LABEL.fullmatch(part.text.strip().lower())):
                if label[1] in _KNOWN and not language and len(wrapper.select("pre")) == 1:
                    language = label[1]
                if (label[0] and label[1] in ("", language)) or part.matches(_LANGUAGE_CAPTION):
                    part.extract()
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
