"""A run's raw pieces become spans: white space collapsed, links and images resolved."""

from turbohtml import Element

from plainpage.formats.html.images import Pictures
from plainpage.formats.html.layout import BREAK, SEAM, Layout, Run
from plainpage.formats.html.patterns import pattern
from plainpage.formats.html.targets import Targets
from plainpage.formats.html.tree import first_element, names
from plainpage.model.building import lowered
from plainpage.model.options import Options
from plainpage.model.tree import ATOMIC, CODE, EMPHASIS, SUPERSCRIPT, Span
from plainpage.model.words import UNSPACED, collapse, strip_invisible

# A line end in the source is no space between Chinese or Japanese characters (CSS Text 3, 4.1.3).
# The first pattern finds more than it must, but quickly.
_UNSPACED_LINE_END = pattern(f"\n(?<=[{UNSPACED} \t]\n)\\s*[{UNSPACED}]")
_JOINED = pattern(f"(?<=[{UNSPACED}])[ \t]*\n\\s*(?=[{UNSPACED}])")
_NEW_WORD = pattern(r"[\w.,:;!?)%][A-ZÀ-ÞА-Я]|[a-zß-ÿа-я:]\d|[\w:][$€£]")
_TWO_WORDS = pattern(f"(?:(?![{UNSPACED}])\\w){{2}}")
_TWO_FACTS = pattern(r"[\w)%+][\w$€£#(]|[.,:;!?][A-ZÀ-ÞА-Я]|:[\d$€£]")
_LABEL = pattern(r"[A-Z]\w{2,20}: ")
_ROW_NAME = pattern(r"flex|grid|gap|meta|item|tag|badge|chip|pill|label|fact|stat|\bm[rlxe]-\d")
_new = tuple.__new__  # three times as quick as calling Span


class SpanMaker:
    def __init__(self, layout: Layout, base: str | None, options: Options) -> None:
        self._texts, self._styles = layout.texts, layout.styles
        self.targets = Targets(base, options)
        self.pictures = Pictures(layout, self.targets, options)
        self._rows: dict[Element, int] = {}

    @property
    def lost_urls(self) -> int:
        return self.targets.lost

    def spans(self, run: Run) -> list[Span]:
        texts, styles, start, end, line = self._texts, self._styles, run.start, run.end, run.text
        # Indented source leaves white space after a run's last element.
        while end - start > 1 and texts[end - 1].isspace() and styles[end - 1][2] is None:
            end -= 1
        marks, anchor, _ = style = styles[start]
        # Text in one simple style is the commonest run by far.
        is_simple = end - start == 1 or styles[start:end].count(style) == end - start
        if not (is_simple and marks <= EMPHASIS and line and line.isprintable()):
            return self._mixed(run, start, end)
        if not line.isascii() and _UNSPACED_LINE_END.search("".join(texts[start:end])):
            return self._mixed(run, start, end)
        return [_new(Span, (line, marks, self.targets.link(anchor) if anchor else None, ""))]

    def _mixed(self, run: Run, start: int, end: int) -> list[Span]:
        """A gap is written only once text follows, and outside links and code."""
        spans: list[Span] = []
        link: str | None = None
        held, held_marks, held_link = "", 0, link  # the span that is still open
        gap, gap_marks, seam, linked_by, seen = "", -1, None, None, 0
        texts, styles = self._texts, self._styles
        for at in range(start, end):
            text, (marks, anchor, element) = texts[at], styles[at]
            if element is None:
                words, source = text.strip(), ""
                if "  " in words or not words.isprintable():
                    text, words = _tidied(text)
                if text[:1].isspace():
                    gap, gap_marks = "\n" if marks & BREAK else gap or " ", gap_marks & marks
            elif marks & SEAM:
                seam = element
                continue
            else:
                words, kind, source = self.pictures.shown(element, anchor, run)
                text, marks = words, marks & EMPHASIS | kind
            if not (words or source):
                continue
            if seam and held and not gap and (marks | held_marks) <= EMPHASIS:
                gap = " " if self._splits(held[-1] + words[:1], seam, linked_by, anchor) else ""
            if anchor is not linked_by:
                linked_by, link = anchor, self.targets.link(anchor) if anchor else None
            if gap and (held or spans):
                shared = gap_marks & held_marks & marks & (EMPHASIS if gap == "\n" else ~ATOMIC)
                if shared != held_marks or (held_link and link != held_link):
                    spans += [_new(Span, (held, held_marks, held_link, ""))] if held else ()
                    held, held_marks, held_link = "", shared, link if link == held_link else None
                held += gap
            if marks != held_marks or link != held_link:
                spans += [_new(Span, (held, held_marks, held_link, ""))] if held else ()
                held, held_marks, held_link, seen = "", marks, link, seen | marks
            if marks & ATOMIC:
                spans.append(_new(Span, (words, marks & ~CODE, link, source)))
            else:
                held += words
            gap, gap_marks, seam = (" ", marks, None) if text[-1:].isspace() else ("", -1, None)
        spans += [_new(Span, (held, held_marks, held_link, ""))] if held else ()
        return lowered(spans) if seen & SUPERSCRIPT else spans

    def _splits(self, touching: str, element: Element, *links: Element | None) -> bool:
        """Whether a style sheet is likely to have set `element` apart from the one it touches."""
        if len({link.attr("href") for link in links if link}) > 1:
            return bool(_TWO_WORDS.match(touching) or _NEW_WORD.match(touching))
        other, row = first_element(element.previous_siblings), element.parent
        if not _TWO_FACTS.match(touching) or other is None or type(row) is not Element:
            return False
        # Capitals on both sides are one word with a dropped or a small capital.
        is_new = _NEW_WORD.match(touching) and not (touching.isalpha() and touching.isupper())
        is_alike = (other.tag, other.attr("class")) == (element.tag, element.attr("class"))
        if (is_new and (element.tag == "a" or not is_alike)) or _LABEL.match(element.text):
            return True
        if row not in self._rows:
            # The parts of a sentence would have spaces at their ends.
            is_row = all(type(part) is Element and part.text == part.text.strip() for part in row)
            self._rows[row] = len(row) if is_row else 0
        if not self._rows[row] or len(other.text) == 1 == len(element.text):
            return False
        is_list = self._rows[row] > 2 and row.tag != "p" and not element.attr("style")
        is_named = _ROW_NAME.search(f"{names(row)} {names(element)}")
        return bool(is_named or (is_list and (is_new or touching.isdigit())))


def _tidied(text: str) -> tuple[str, str]:
    """The piece without what cannot be seen, and its words."""
    words = " ".join(text.split())
    if words.isprintable() and (words.isascii() or not _UNSPACED_LINE_END.search(text)):
        return text, words
    text = _JOINED.sub("", strip_invisible(text))
    return text, collapse(text)
