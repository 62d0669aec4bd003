"""Marked text becomes spans, and the document's links and notes are collected on the way."""

import re
from collections.abc import Iterable

from plainpage.formats.office import marks
from plainpage.formats.office.problems import MAX_CHARS, Budget
from plainpage.model.building import lowered
from plainpage.model.document import Anchors
from plainpage.model.options import Options
from plainpage.model.tree import (
    ATOMIC,
    EMPHASIS,
    IMAGE,
    NOTE,
    STRIKE,
    SUBSCRIPT,
    SUPERSCRIPT,
    Block,
    Paragraph,
    Span,
    merge,
)
from plainpage.model.urls import LINK_SCHEMES, MAX_URL_BYTES, absolute, web_url
from plainpage.model.words import strip_invisible, tidy

_STYLES = {marks.RAISED: SUPERSCRIPT, marks.LOWERED: SUBSCRIPT, marks.STRUCK: STRIKE}
_SPACES = re.compile(r"[^\S\n]+")
_LINE_END = re.compile(r" ?\n[ \n]*")


def _is_tidy(text: str) -> bool:
    """Most text needs no more than this look. Marks are not printable."""
    return text.isprintable() and "  " not in f" {text} "


class SpanMaker:
    def __init__(self, base: str | None, options: Options) -> None:
        self.anchors = Anchors()
        self.cited: list[str | int] = []
        """In the order of their labels: a note's id, or a comment's index."""
        self.chars = Budget(MAX_CHARS, "characters")
        self._labels: dict[str | int, str] = {}
        self._base = base
        self.options = options

    def link(self, address: str, text: str) -> str | None:
        """List a link, and return the URL to write, if any."""
        self.chars.spend(len(address))
        address = strip_invisible(address).strip()
        if not address or address.startswith("#") or len(address) > MAX_URL_BYTES:
            return None
        url = absolute(self._base, address)
        if not url or not url.startswith(LINK_SCHEMES):
            return None
        self.anchors.hrefs.append(url)
        self.anchors.texts.append(marks.MARK.sub("", text))
        return url if self.options.link_urls else None

    def image(self, description: str, address: str | None, link: str | None) -> list[Span]:
        """A picture inside the file has no address, so only its description can be given."""
        description, source = tidy(description), web_url(None, address) or ""
        is_wanted = self.options.images and (description or source)
        return [Span(description, IMAGE, link, source)] if is_wanted else []

    def note(self, key: str | int) -> Span:
        if key not in self._labels:
            self.cited.append(key)
            self._labels[key] = str(len(self.cited))
        return Span(self._labels[key], NOTE)

    def plain(self, text: str) -> list[Span]:
        """The spans of marked text in one style."""
        if _is_tidy(text):
            self.chars.spend(len(text))
            return [Span(text)]
        return self.finish([Span(text)])

    def paragraphs(self, texts: Iterable[str]) -> list[Block]:
        return [Paragraph(spans) for spans in map(self.plain, texts) if spans]

    def finish(self, raw: list[Span]) -> list[Span]:
        """Read the marks, and leave single spaces, none at either end and none in a style."""
        self.chars.spend(sum(len(span.text) + len(span.source) for span in raw))
        raw = merge(raw) if len(raw) > 1 else raw
        if len(raw) == 1 and not raw[0].marks & ~EMPHASIS and _is_tidy(raw[0].text):
            return raw
        spans: list[Span] = []
        gap = ""
        for span in merge(self._unmarked(raw)):
            text = span.text
            if not span.marks & ATOMIC and not (text.isprintable() and "  " not in text):
                text = _LINE_END.sub("\n", _SPACES.sub(" ", strip_invisible(text)))
            words = text.strip()
            if text[:1].isspace() and gap != "\n":
                gap = text[0]
            if not words and not span.marks & ATOMIC:
                continue
            if gap and spans:
                link = span.link if spans[-1].link == span.link else None
                spans.append(Span(gap, spans[-1].marks & span.marks & EMPHASIS, link))
            spans.append(Span(words, span.marks, span.link, span.source))
            gap = text[-1] if text[-1:].isspace() else ""
        if any(span.marks & SUPERSCRIPT for span in spans):
            return lowered(merge(spans))
        return merge(spans) if len(spans) > 1 else spans

    def _unmarked(self, raw: list[Span]) -> Iterable[Span]:
        shift = 0
        for span in raw:
            if span.marks & ATOMIC:
                yield span._replace(text=marks.MARK.sub("", span.text))
                continue
            for index, piece in enumerate(marks.MARK.split(span.text)):
                if index % 2 == 0:
                    if piece:
                        yield Span(piece, span.marks | shift, span.link)
                elif len(piece) > 1:
                    yield self.note(int(piece[1:-1]))
                else:
                    shift = shift | _STYLES[piece] if piece in _STYLES else 0
