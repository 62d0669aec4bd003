"""Spans as Markdown."""

import re

from plainpage.model.tree import (
    CODE,
    EMPHASIS,
    IMAGE,
    MATH,
    NOTE,
    SUBSCRIPT,
    SUPERSCRIPT,
    Span,
)
from plainpage.model.writers.emphasis import MARKUP, PROSE, RawPiece, emphasise
from plainpage.model.writers.escaping import escape, fence, inert_tex, link_target

_AUTOLINK = re.compile(r"https?://[\w./?=%#:+@~,-]+", re.A)
_END = ("", 0, MARKUP)


def write_inline(spans: list[Span]) -> str:
    """One block's text, with "\\n" for each line break."""
    if len(spans) == 1 and not spans[0][1]:
        text, _, link, _ = spans[0]
        return _link(spans, link)[0] if link else escape(text, is_whole=True)
    pieces: list[RawPiece] = []
    linked: list[Span] = []
    for span in spans:
        text, marks, link, _ = span
        if linked and link != linked[0].link:
            pieces.append(_link(linked, linked[0].link or ""))
            linked = []
        if link is not None:
            linked.append(span)
        else:
            pieces.append(_piece(span, False) if marks & ~EMPHASIS else (text, marks, PROSE))
    if linked:
        pieces.append(_link(linked, linked[0].link or ""))
    return _join(pieces, False)


def _join(pieces: list[RawPiece], in_link: bool) -> str:
    """Escape the prose, and prevent the markup that two pieces would form by touching."""
    for _, marks, _ in pieces:
        if marks:
            pieces = emphasise(pieces)
            break
    written = []
    prose = last = ""
    for text, _, kind in (*pieces, _END):
        if kind == PROSE:
            prose += text
            continue
        if prose:
            prose = escape(prose, in_brackets=in_link)
            if prose[0] in "(:" and last[-1:] == "]":
                prose = "\\" + prose
            if prose[-1] == "!" and text[:1] == "[":
                prose = prose[:-1] + "\\!"
        elif text[:1] == "`" == last[-1:]:
            prose = " "
        written.append(prose + text)
        prose, last = "", text
    return "".join(written)


def _link(spans: list[Span], url: str) -> RawPiece:
    text, shared, _, _ = spans[0]
    if len(spans) > 1:
        for span in spans:
            shared &= span.marks & EMPHASIS
        text = _join([_piece(span, True, shared) for span in spans], True)
    elif shared & ~EMPHASIS:
        text, shared, _ = _piece(spans[0], True)
    elif text == url and _AUTOLINK.fullmatch(url):
        return f"<{url}>", shared, MARKUP
    else:
        text = escape(text, in_brackets=True)
    return f"[{text}]({link_target(url)})", shared, MARKUP


def _piece(span: Span, in_link: bool, outer: int = 0) -> RawPiece:
    text, marks, _, source = span
    emphasis = marks & EMPHASIS & ~outer
    if not marks & ~EMPHASIS:
        return text, emphasis, PROSE
    if marks & IMAGE:
        markdown = f"![{escape(text, in_brackets=True)}]({link_target(source)})"
    elif marks & NOTE:
        return f"[^{text}]", emphasis, MARKUP
    elif marks & MATH:
        markdown = f"${inert_tex(text)}$"
    elif marks & CODE:
        markdown = _code_span(text)
    else:
        markdown = escape(text, in_brackets=in_link)
    if marks & (SUPERSCRIPT | SUBSCRIPT):
        tag = "sup" if marks & SUPERSCRIPT else "sub"
        markdown = f"<{tag}>{markdown}</{tag}>"
    return markdown, emphasis, MARKUP


def _code_span(code: str) -> str:
    ticks = fence(code, 1) if "`" in code else "`"
    padded = code[0] == "`" or code[-1] == "`" or (code[0] == code[-1] == " " and code.strip())
    return f"{ticks} {code} {ticks}" if padded else f"{ticks}{code}{ticks}"
