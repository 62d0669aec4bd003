"""Spans as Markdown."""

import re
from itertools import groupby

from plainpage.document.emphasis import Piece, emphasise
from plainpage.document.escaping import escape, fence, inert_tex, is_suspect, link_target
from plainpage.document.model import (
    CODE,
    EMPHASIS,
    IMAGE,
    MATH,
    NOTE,
    SUBSCRIPT,
    SUPERSCRIPT,
    Span,
)

_AUTOLINK = re.compile(r"https?://[\w./?=%#:+@~,-]+", re.A)


def write_inline(spans: list[Span]) -> str:
    """One block's text, with "\\n" for each line break."""
    if len(spans) == 1 and not spans[0].marks:
        if link := spans[0].link:
            return _link(spans, link, "*_~`").markdown
        text = spans[0].text
        return escape(text, _paired(text)) if is_suspect(text) else text
    paired = "*_~`" if any(span.marks or span.link for span in spans) else ""
    paired = paired or _paired("".join([span.text for span in spans]))
    pieces: list[Piece] = []
    for link, group in groupby(spans, lambda span: span.link):
        if link is None:
            pieces += [_piece(span, paired, in_link=False) for span in group]
        else:
            pieces.append(_link(list(group), link, paired))
    return _join(pieces)


def _paired(text: str) -> str:
    return "".join([mark for mark in "*_~`" if text.count(mark) > 1])


def _join(touching: list[Piece]) -> str:
    pieces = _kept_apart(touching)
    if any(piece.marks for piece in pieces):
        return emphasise(pieces)
    return "".join([piece.markdown for piece in pieces])


def _kept_apart(touching: list[Piece]) -> list[Piece]:
    """The pieces, without the markup that two of them would form by touching."""
    pieces: list[Piece] = []
    for piece in touching:
        if pieces and pieces[-1].markdown[-1] in "!]`":
            last, first = pieces[-1].markdown[-1], piece.markdown[0]
            if last == "!" and first == "[" and not piece.is_prose:
                pieces[-1] = pieces[-1]._replace(markdown=pieces[-1].markdown[:-1] + "\\!")
            elif last + first in ("](", "]:") and piece.is_prose:
                piece = piece._replace(markdown="\\" + piece.markdown)
            elif last == first == "`" and not piece.is_prose and not pieces[-1].is_prose:
                pieces.append(Piece(" ", piece.marks & pieces[-1].marks, True))
        pieces.append(piece)
    return pieces


def _link(spans: list[Span], url: str, paired: str) -> Piece:
    if len(spans) == 1 and not spans[0].marks & ~EMPHASIS and spans[0].text != url:
        text = escape(spans[0].text, paired, in_brackets=True)
        return Piece(f"[{text}]({link_target(url)})", spans[0].marks, False)
    shared = EMPHASIS
    for span in spans:
        shared &= span.marks
    if len(spans) == 1 and spans[0][:2] == (url, shared) and _AUTOLINK.fullmatch(url):
        return Piece(f"<{url}>", shared, False)
    pieces = [_piece(span, paired, in_link=True, outer=shared) for span in spans]
    return Piece(f"[{_join(pieces)}]({link_target(url)})", shared, False)


def _piece(span: Span, paired: str, *, in_link: bool, outer: int = 0) -> Piece:
    text, marks = span.text, span.marks
    emphasis = marks & EMPHASIS & ~outer
    if not marks & ~EMPHASIS:
        return Piece(escape(text, paired, in_brackets=in_link), emphasis, True)
    if marks & IMAGE:
        markdown = f"![{escape(text, paired, in_brackets=True)}]({link_target(span.source)})"
    elif marks & NOTE:
        return Piece(f"[^{text}]", emphasis, False)
    elif marks & MATH:
        markdown = f"${inert_tex(text)}$"
    elif marks & CODE:
        markdown = _code_span(text)
    else:
        markdown = escape(text, paired, in_brackets=in_link)
    if marks & (SUPERSCRIPT | SUBSCRIPT):
        tag = "sup" if marks & SUPERSCRIPT else "sub"
        markdown = f"<{tag}>{markdown}</{tag}>"
    return Piece(markdown, emphasis, False)


def _code_span(code: str) -> str:
    ticks = fence(code, 1) if "`" in code else "`"
    padded = code[0] == "`" or code[-1] == "`" or (code[0] == code[-1] == " " and code.strip())
    return f"{ticks} {code} {ticks}" if padded else f"{ticks}{code}{ticks}"
