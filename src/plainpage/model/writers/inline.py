"""Spans as Markdown."""

import re
from itertools import groupby
from operator import attrgetter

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
from plainpage.model.writers.emphasis import MARKUP, PROSE, Piece, emphasise
from plainpage.model.writers.escaping import escape, fence, inert_tex, is_suspect, link_target

_AUTOLINK = re.compile(r"https?://[\w./?=%#:+@~,-]+", re.A)
_PAIRING = "*_~`"
_LINK_OF, _MARKS_OF = attrgetter("link"), attrgetter("marks")
_END = Piece("", 0, MARKUP)


def write_inline(spans: list[Span]) -> str:
    """One block's text, with "\\n" for each line break."""
    if len(spans) == 1 and not spans[0].marks:
        if link := spans[0].link:
            return _link(spans, link).text
        text = spans[0].text
        return escape(text, _paired(text)) if is_suspect(text) else text
    pieces: list[Piece] = []
    for link, group in groupby(spans, _LINK_OF):
        if link is None:
            for span in group:
                pieces.append(_piece(span, in_link=False))
        else:
            pieces.append(_link(list(group), link))
    return _join(pieces, in_link=False)


def _paired(text: str) -> str:
    return "".join([mark for mark in _PAIRING if text.count(mark) > 1])


def _join(pieces: list[Piece], *, in_link: bool) -> str:
    """Escape the prose, and prevent the markup that two pieces would form by touching."""
    if any(map(_MARKS_OF, pieces)):
        pieces = emphasise(pieces)
    written = [""]
    prose = ""
    for text, _, kind in (*pieces, _END):
        if kind == PROSE:
            prose += text
            continue
        if prose:
            prose = escape(prose, _PAIRING, in_brackets=in_link)
            if prose[0] in "(:" and written[-1].endswith("]"):
                prose = "\\" + prose
            if prose[-1] == "!" and text.startswith("["):
                prose = prose[:-1] + "\\!"
        elif text.startswith("`") and written[-1].endswith("`"):
            prose = " "
        written += prose, text
        prose = ""
    return "".join(written)


def _link(spans: list[Span], url: str) -> Piece:
    if len(spans) == 1 and not spans[0].marks & ~EMPHASIS:
        text, marks = spans[0].text, spans[0].marks
        if text == url and _AUTOLINK.fullmatch(url):
            return Piece(f"<{url}>", marks, MARKUP)
        text = escape(text, _PAIRING, in_brackets=True)
        return Piece(f"[{text}]({link_target(url)})", marks, MARKUP)
    shared = EMPHASIS
    for span in spans:
        shared &= span.marks
    text = _join([_piece(span, in_link=True, outer=shared) for span in spans], in_link=True)
    return Piece(f"[{text}]({link_target(url)})", shared, MARKUP)


def _piece(span: Span, *, in_link: bool, outer: int = 0) -> Piece:
    text, marks = span.text, span.marks
    emphasis = marks & EMPHASIS & ~outer
    if not marks & ~EMPHASIS:
        return Piece(text, emphasis, PROSE)
    if marks & IMAGE:
        markdown = f"![{escape(text, _PAIRING, in_brackets=True)}]({link_target(span.source)})"
    elif marks & NOTE:
        return Piece(f"[^{text}]", emphasis, MARKUP)
    elif marks & MATH:
        markdown = f"${inert_tex(text)}$"
    elif marks & CODE:
        markdown = _code_span(text)
    else:
        markdown = escape(text, _PAIRING, in_brackets=in_link)
    if marks & (SUPERSCRIPT | SUBSCRIPT):
        tag = "sup" if marks & SUPERSCRIPT else "sub"
        markdown = f"<{tag}>{markdown}</{tag}>"
    return Piece(markdown, emphasis, MARKUP)


def _code_span(code: str) -> str:
    ticks = fence(code, 1) if "`" in code else "`"
    padded = code[0] == "`" or code[-1] == "`" or (code[0] == code[-1] == " " and code.strip())
    return f"{ticks} {code} {ticks}" if padded else f"{ticks}{code}{ticks}"
