"""Markdown as blocks: what an author's own Markdown means in the other formats."""

import re
from collections.abc import Iterator
from itertools import count, takewhile
from typing import Any

import turbohtml
from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, reference
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from plainpage.model import tree
from plainpage.model.markup import HTML_TAGS
from plainpage.model.tree import Authored, Block, Span, Targets
from plainpage.model.urls import LINK_SCHEMES, WEB_SCHEMES, written_url
from plainpage.model.words import collapse, tidy

_MAX_NESTING = 60
_MAX_DEFINITION_LINES = 10
_TAG_NAME = re.compile(r"<(/?)([a-z][\w-]*)", re.I)
_MARKS = {
    **dict.fromkeys(("strong", "b"), tree.BOLD),
    **dict.fromkeys(("em", "i"), tree.ITALIC),
    **dict.fromkeys(("s", "del"), tree.STRIKE),
    **dict.fromkeys(("code", "kbd"), tree.CODE),
    "sup": tree.SUPERSCRIPT,
    "sub": tree.SUBSCRIPT,
}
_LINE_TAGS = re.compile("br|p|div|li|tr|dt|dd|summary|pre|h[1-6]")
_UNSHOWN_TAGS = ("script", "style", "template")


class TooIntricateError(Exception):
    """The document needs more steps than were allowed."""


def _count_step(state: StateBlock | StateInline, *_: object) -> bool:
    """A rule that is tried first at each line and mark, and never matches."""
    if "steps" in state.env:
        state.env["steps"] -= 1
        if state.env["steps"] < len(state.tokens):
            raise TooIntricateError
    return False


def _definition(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    # `[^1]: Ibid.` is a footnote, though it has the form of a link definition.
    if state.src.startswith("[^", state.bMarks[start] + state.tShift[start]):
        return False
    # Looking for the end of a title takes time quadratic in its lines.
    last_line, state.lineMax = state.lineMax, min(state.lineMax, start + _MAX_DEFINITION_LINES)
    is_definition = reference(state, start, end, silent)
    state.lineMax = last_line
    return is_definition


_PARSER = MarkdownIt("commonmark", {"maxNesting": _MAX_NESTING}).enable(["table", "strikethrough"])
_PARSER.block.ruler.at("reference", _definition)
_INTERRUPTED = ["paragraph", "reference", "blockquote", "list"]
_PARSER.block.ruler.before("table", "step", _count_step, {"alt": _INTERRUPTED})
_PARSER.inline.ruler.before("text", "step", _count_step)
_PARSER.parse("*a*")  # it builds its tables of rules on first use, which is not thread-safe


def parse(text: str, max_steps: int) -> tuple[list[Token], dict[str, str]]:
    """A document's tokens and link definitions. The parser is slow, so its work is limited."""
    found: dict[str, Any] = {"steps": max_steps}
    tokens = _PARSER.parse(text, found)
    return tokens, {label: to["href"] for label, to in found.get("references", {}).items()}


def meaning_of(block: Authored, *, images: bool = True, link_urls: bool = True) -> list[Block]:
    if not block.targets.is_parsed:
        return [tree.Verbatim(block.source)]
    if not block.is_content:
        return []
    tokens = _PARSER.parse(block.source, {"references": block.targets.definitions})
    if any(token.level >= _MAX_NESTING - 1 for token in tokens):
        return [tree.Verbatim(block.source)]  # the parser skips what lies deeper
    return list(_Builder(block.targets, images, link_urls).blocks(iter(tokens)))


def spans_of(token: Token, targets: Targets) -> list[Span]:
    """The text of a paragraph, heading, cell or block of HTML."""
    return _Builder(targets).spans(token)


class _Builder:
    def __init__(self, targets: Targets, images: bool = True, link_urls: bool = True) -> None:
        self._base, self._images, self._link_urls = targets.base, images, link_urls
        self._spans: list[Span] = []
        self._marks = 0
        self._link: str | None = None
        self._is_unshown = False

    def blocks(self, tokens: Iterator[Token]) -> Iterator[Block]:
        """Up to the token that closes their parent."""
        for token in takewhile(lambda token: token.nesting >= 0, tokens):
            match token.type:
                case "inline" | "html_block" if spans := self.spans(token):
                    yield tree.Paragraph(spans)
                case "paragraph_open":
                    yield from self.blocks(tokens)
                case "heading_open":
                    inline, _closing = next(tokens), next(tokens)
                    if spans := self.spans(inline):
                        yield tree.Heading(int(token.tag[1]), spans)
                case "fence" | "code_block":
                    language = re.split(r"[^\w+#.-]", token.info.strip())[0]
                    yield tree.Code(token.content.removesuffix("\n"), language)
                case "blockquote_open":
                    yield tree.Quote(list(self.blocks(tokens)))
                case "bullet_list_open" | "ordered_list_open":
                    numbers, items = count(int(token.attrs.get("start", 1))), []
                    while next(tokens).nesting > 0:
                        number = next(numbers) if token.tag == "ol" else None
                        items.append(tree.Item(number, list(self.blocks(tokens))))
                    yield tree.ItemList(items)
                case "table_open":
                    rows: list[list[tree.Cell]] = []
                    while (inner := next(tokens)).type != "table_close":
                        if inner.type == "tr_open":
                            rows.append([])
                        elif inner.type == "inline":
                            rows[-1].append(tree.Cell(self.spans(inner)))
                    yield tree.Table(rows, has_header=True)
                case "hr":
                    yield tree.Rule()

    def spans(self, parent: Token) -> list[Span]:
        self._spans, self._marks, self._link, self._is_unshown = [], 0, None, False
        for token in [parent] if parent.children is None else parent.children:
            match token.type:
                case "text":
                    self._add(token.content)
                case "softbreak":
                    self._add(" ")
                case "code_inline":
                    self._add(token.content, tree.CODE)
                case "image":
                    words = "".join(child.content for child in token.children or [])
                    self._add_tag("img", True, {"src": token.attrs["src"], "alt": words})
                case "html_inline" | "html_block":
                    self._add_html(token.content)
                case _:
                    self._add_tag(token.tag, token.nesting > 0, token.attrs)
        return tree.trimmed(tree.merge(self._spans))

    def _add(self, text: str, marks: int = 0) -> None:
        is_spare = text.isspace() and self._spans and self._spans[-1].text.endswith(("\n", text))
        if text and not (is_spare or self._is_unshown):
            self._spans.append(Span(text, self._marks | marks, self._link))

    def _add_html(self, html: str) -> None:
        tag = _TAG_NAME.match(html)
        if tag and tag[2].lower() not in HTML_TAGS and html.count("<") == 1:
            self._add(collapse(html))  # List<T> or <your name>
            return
        for token in turbohtml.tokenize(html):
            if token.type is turbohtml.TokenType.TEXT:
                self._add(re.sub(r"\s+", " ", token.data or ""))
            elif token.tag:
                opens = token.type is turbohtml.TokenType.START_TAG
                self._add_tag(token.tag, opens, dict(token.attrs or ()))

    def _add_tag(self, tag: str, opens: bool, attributes: dict[str, Any]) -> None:
        if tag in _MARKS:
            self._marks = self._marks | _MARKS[tag] if opens else self._marks & ~_MARKS[tag]
        elif tag == "a":
            is_wanted = opens and self._link_urls
            self._link = self._resolve(attributes.get("href"), LINK_SCHEMES) if is_wanted else None
        elif tag == "img" and self._images:
            if source := self._resolve(attributes.get("src"), WEB_SCHEMES):
                words = tidy(attributes.get("alt") or "")
                self._spans.append(Span(words, tree.IMAGE, self._link, source))
        elif tag in _UNSHOWN_TAGS:
            self._is_unshown = opens
        elif _LINE_TAGS.fullmatch(tag):
            self._add("\n")
        elif tag in ("td", "th"):
            self._add(" ")

    def _resolve(self, reference: str | None, schemes: tuple[str, ...]) -> str | None:
        return written_url(self._base, (reference or "").strip(), schemes)
