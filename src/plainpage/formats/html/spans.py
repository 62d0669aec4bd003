"""A run's raw pieces become spans: white space collapsed, links and images resolved."""

import re

from turbohtml import Element

from plainpage.formats.html.images import Pictures
from plainpage.formats.html.layout import BREAK, SEAM, Layout, Run
from plainpage.formats.html.targets import Targets
from plainpage.formats.html.tree import first_element, names
from plainpage.model.building import lowered
from plainpage.model.options import Options
from plainpage.model.tree import ATOMIC, CODE, EMPHASIS, MATH, SUPERSCRIPT, Span
from plainpage.model.words import UNSPACED, collapse, strip_invisible

# A line end in the source is no space between Chinese or Japanese characters (CSS Text 3, 4.1.3).
_UNSPACED_LINE_END = re.compile(f"\n(?<=[{UNSPACED} \t]\n)\\s*[{UNSPACED}]")
_JOINED = re.compile(f"(?<=[{UNSPACED}])[ \t]*\n\\s*(?=[{UNSPACED}])")
_NEW_WORD = re.compile(r"[\w.,:;!?)%][A-ZÀ-ÞА-Я]|[a-zß-ÿа-я:]\d|[\w:][$€£]")
_TWO_WORDS = re.compile(f"(?:(?![{UNSPACED}])\\w){{2}}")
_TWO_FACTS = re.compile(r"[\w)%+][\w$€£#(]")
_ROW_NAME = re.compile(r"flex|grid|gap|meta|item|tag|badge|chip|pill|label|fact|stat|\bm[rlxe]-\d")
_new = tuple.__new__  # three times as quick as calling Span


class SpanMaker:
    def __init__(self, layout: Layout, base: str | None, options: Options) -> None:
        self._texts, self._styles = layout.texts, layout.styles
        self._targets = Targets(base, options)
        self.pictures = Pictures(layout, self._targets, options)
        self._rows: dict[object, bool] = {}

    @property
    def lost_urls(self) -> int:
        return self._targets.lost

    def spans(self, run: Run) -> list[Span]:
        start, end, line = run.start, run.end, run.text
        # Indented source leaves white space after a run's last element.
        while end - start > 1 and self._texts[end - 1].isspace() and not self._styles[end - 1][2]:
            end -= 1
        marks, anchor, _ = style = self._styles[start]
        # Text in one simple style is the commonest run by far.
        is_simple = marks <= EMPHASIS and (
            end - start == 1 or self._styles[start:end].count(style) == end - start
        )
        if is_simple and line and line.isprintable() and (line.isascii() or self._is_whole(run)):
            return [_new(Span, (line, marks, self._targets.link(anchor) if anchor else None, ""))]
        # The open span. A gap is written only once text follows, and outside links and code.
        spans: list[Span] = []
        held, held_marks = "", 0
        held_link: str | None = None
        gap, gap_marks, seam, linked_by, seen = "", -1, None, None, 0
        link: str | None = None
        for text, (marks, anchor, element) in zip(
            self._texts[start:end], self._styles[start:end], strict=True
        ):
            words, source = text.strip(), ""
            if marks & SEAM:
                seam = element
                continue
            if element is not None:
                if not (picture := self.pictures.shown(element, anchor, run)):
                    continue
                text, kind, source = picture
                words, marks = text, marks & EMPHASIS | kind
            elif "  " in words or not words.isprintable():
                words = " ".join(words.split())
                if not words.isprintable() or (
                    not words.isascii() and _UNSPACED_LINE_END.search(text)
                ):
                    text = _JOINED.sub("", strip_invisible(text))
                    words = collapse(text)
            if text[:1].isspace():
                gap, gap_marks = "\n" if marks & BREAK else gap or " ", gap_marks & marks
            if not (words or source):
                continue
            if seam and held and not gap and (marks | held_marks) <= EMPHASIS:
                gap = " " if self._splits(held[-1] + words[:1], seam, linked_by, anchor) else ""
            if anchor is not linked_by:
                linked_by, link = anchor, self._targets.link(anchor) if anchor else None
            if gap and (held or spans):
                shared = gap_marks & held_marks & marks & (EMPHASIS if gap == "\n" else ~ATOMIC)
                shared_link = link if link == held_link else None
                if shared != held_marks or shared_link != held_link:
                    if held:
                        spans.append(_new(Span, (held, held_marks, held_link, "")))
                    held, held_marks, held_link = "", shared, shared_link
                held += gap
            if marks != held_marks or link != held_link:
                if held:
                    spans.append(_new(Span, (held, held_marks, held_link, "")))
                held, held_marks, held_link = "", marks, link
                seen |= marks
            if marks & ATOMIC:
                spans.append(
                    _new(Span, (words, marks & ~CODE if marks & MATH else marks, link, source))
                )
            else:
                held += words
            gap, gap_marks = (" ", marks) if text[-1:].isspace() else ("", -1)
            seam = None
        if held:
            spans.append(_new(Span, (held, held_marks, held_link, "")))
        return lowered(spans) if seen & SUPERSCRIPT else spans

    def _is_whole(self, run: Run) -> bool:
        return not _UNSPACED_LINE_END.search("".join(self._texts[run.start : run.end]))

    def _splits(self, touching: str, element: Element, *links: Element | None) -> bool:
        """Whether a style sheet is likely to have set `element` apart from the one it touches."""
        if len({link.attr("href") for link in links if link}) > 1:
            return bool(_TWO_WORDS.match(touching))
        other, row = first_element(element.previous_siblings), element.parent
        if other is None or type(row) is not Element:
            return False
        # Capitals on both sides are one word with a dropped or a small capital.
        is_new = _NEW_WORD.match(touching) and not (touching.isalpha() and touching.isupper())
        is_alike = (other.tag, other.attr("class")) == (element.tag, element.attr("class"))
        if is_new and (element.tag == "a" or not is_alike):
            return True
        if not _TWO_FACTS.match(touching) or len(other.text) == 1 == len(element.text):
            return False
        if row not in self._rows:
            # The parts of a sentence would have spaces at their ends.
            self._rows[row] = all(type(e) is Element and e.text == e.text.strip() for e in row)
        is_named = _ROW_NAME.search(f"{names(row)} {names(element)}")
        is_list = len(row) > 2 and row.tag != "p" and (is_new or touching.isdigit())
        return self._rows[row] and bool(is_named or (is_list and not element.attr("style")))
