"""A run's raw pieces become spans: white space collapsed, links and images resolved."""

import re

from turbohtml import Element

from plainpage.formats.html.images import fallback_image, image_source
from plainpage.formats.html.layout import BREAK, SEAM, Layout, Run
from plainpage.model.options import Options
from plainpage.model.tree import ATOMIC, CODE, EMPHASIS, IMAGE, MATH, SUPERSCRIPT, Span
from plainpage.model.urls import (
    LINK_SCHEMES,
    MAX_URL_BYTES,
    ORDINARY_URL_CHARS,
    SPARE_URL_CHARS,
    WEB_SCHEMES,
    written_url,
)
from plainpage.model.words import UNSPACED, collapse, strip_invisible, tidy

_FREE_USES = 4
# A line end in the source is no space between Chinese or Japanese characters (CSS Text 3, 4.1.3).
_UNSPACED_LINE_END = re.compile(f"(?<=[{UNSPACED}])[ \t]*\n\\s*(?=[{UNSPACED}])")
_UNSPACED = re.compile(f"[{UNSPACED}]")
_NEW_WORD = re.compile(r"[\w.,:;!?)%][A-ZÀ-ÞА-Я]|[a-zß-ÿа-я:]\d|[\w:][$€£]")
_TWO_WORDS = re.compile(f"(?:(?![{UNSPACED}])\\w){{2}}")
# Raised, these still read right on the line.
_ORDINAL = re.compile(r"st|nd|rd|th|e|er|re|o|a|[®™©*†‡]+|TM")


def _has_unspaced(text: str) -> bool:
    return not text.isascii() and bool(_UNSPACED.search(text))


class SpanMaker:
    def __init__(self, layout: Layout, base: str | None, options: Options) -> None:
        self._layout = layout
        self._base = base
        self._options = options
        self._targets: dict[str, str | None] = {}
        self._spare = SPARE_URL_CHARS
        self.lost_urls = 0

    def spans(self, run: Run) -> list[Span]:
        texts, styles = self._layout.texts, self._layout.styles
        marks, anchor, image = style = styles[run.start]
        # Text in one simple style is the commonest run by far.
        if run.text and not marks & ~EMPHASIS and run.text.isprintable():
            count = run.end - run.start
            if (count == 1 or styles[run.start : run.end].count(style) == count) and not (
                _has_unspaced(run.text) and "\n" in "".join(texts[run.start : run.end])
            ):
                return [Span(run.text, marks, None if anchor is None else self._link(anchor))]
        line = _Line()
        linked_by, link = None, None
        for index in range(run.start, run.end):
            marks, anchor, image = styles[index]
            if anchor is not linked_by:
                linked_by, link = anchor, None if anchor is None else self._link(anchor)
            if marks & BREAK:
                line.add_gap("\n", marks)
            elif marks & SEAM:
                line.at_seam = not marks & CODE
            elif image is not None:
                if span := self._image(image, marks & EMPHASIS, link):
                    line.add(*span)
            else:
                line.add_text(texts[index], marks, link)
        return line.finish()

    def _link(self, anchor: Element) -> str | None:
        href = anchor.attr("href") if self._options.link_urls else None
        if not href:
            return None
        if href not in self._targets:
            self._targets[href] = self._resolve(href, LINK_SCHEMES)
        return self._afford(self._targets[href])

    def _image(self, element: Element, marks: int, link: str | None) -> Span | None:
        image = element if element.tag == "img" else fallback_image(element)
        if image is None:
            return None
        description = tidy(image.attr("alt") or "")
        if "emoji" in (image.attr("class") or "") or image.has_class("wp-smiley"):
            return Span(description, marks, link) if description else None
        if not self._options.images:
            return None
        source = self._afford(self._resolve(image_source(image), WEB_SCHEMES))
        return Span(description, marks | IMAGE, link, source) if source else None

    def _afford(self, url: str | None) -> str | None:
        """A long base, or a link around many blocks, is written again at each use."""
        if url and len(url) > ORDINARY_URL_CHARS:
            if len(url) > self._spare:
                self.lost_urls += 1
                return None
            self._spare -= len(url)
        return url

    def _resolve(self, reference: str | None, schemes: tuple[str, ...]) -> str | None:
        reference = strip_invisible(reference or "").strip()
        if reference in ("", "#") or len(reference) > MAX_URL_BYTES:
            return None
        # What the page itself spells out may be written a few times at no charge.
        self._spare += _FREE_USES * len(reference)
        return written_url(self._base, reference, schemes)


class _Line:
    """Collects spans. A gap is written only once text follows, and outside links and code."""

    def __init__(self) -> None:
        self.at_seam = False
        self._spans: list[Span] = []
        self._parts: list[str] = []
        self._marks = 0
        self._link: str | None = None
        self._gap = ""
        self._gap_marks = 0

    def add_gap(self, gap: str, marks: int) -> None:
        self._gap_marks = marks & self._gap_marks if self._gap else marks
        if self._gap != "\n":
            self._gap = gap

    def add_text(self, text: str, marks: int, link: str | None) -> None:
        words = text.strip()
        if "  " in words or not words.isprintable():
            words = " ".join(words.split())
            if not words.isprintable() or ("\n" in text and _has_unspaced(words)):
                text = _UNSPACED_LINE_END.sub("", strip_invisible(text))
                words = collapse(text)
        if text[:1].isspace():
            self.add_gap(" ", marks)
        if words:
            if marks & SUPERSCRIPT and _ORDINAL.fullmatch(words):
                marks &= ~SUPERSCRIPT
            self.add(words, marks & ~CODE if marks & MATH else marks, link)
            if text[-1].isspace():
                self.add_gap(" ", marks)

    def add(self, text: str, marks: int, link: str | None, source: str = "") -> None:
        if self._parts or self._spans:
            if self.at_seam and not self._gap and self._splits_words(text, marks, link):
                self.add_gap(" ", EMPHASIS)
            if self._gap:
                shared = self._gap_marks & self._marks & marks & ~ATOMIC
                shared = shared & EMPHASIS if self._gap == "\n" else shared
                self._append(self._gap, shared, link if link == self._link else None)
        self._gap, self.at_seam = "", False
        if marks & ATOMIC:
            self._close()
            self._spans.append(Span(text, marks, link, source))
            self._marks, self._link = marks, link
        else:
            self._append(text, marks, link)

    def finish(self) -> list[Span]:
        self._close()
        return self._spans

    def _splits_words(self, text: str, marks: int, link: str | None) -> bool:
        if not self._parts or not text or (marks | self._marks) & ~EMPHASIS:
            return False
        touching = self._parts[-1][-1] + text[0]
        if link and self._link and link != self._link:
            return bool(_TWO_WORDS.match(touching))
        # Capitals on both sides are one word with a dropped or a small capital.
        return bool(_NEW_WORD.match(touching)) and not (touching.isalpha() and touching.isupper())

    def _append(self, text: str, marks: int, link: str | None) -> None:
        if marks != self._marks or link != self._link:
            self._close()
            self._marks, self._link = marks, link
        self._parts.append(text)

    def _close(self) -> None:
        if self._parts:
            self._spans.append(Span("".join(self._parts), self._marks, self._link))
            self._parts = []
