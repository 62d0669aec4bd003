"""Builds a document's spans, tables, links and notes from marked text, within its limits."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from itertools import product

from plainpage.formats.file import File
from plainpage.formats.office import looks
from plainpage.formats.office.problems import MAX_CELLS, MAX_CHARS, MAX_NODES, Budget
from plainpage.model import tree
from plainpage.model.building import lowered, repeat_of
from plainpage.model.document import Anchors
from plainpage.model.errors import Notice
from plainpage.model.options import Options
from plainpage.model.tree import ATOMIC, EMPHASIS, Block, Cell, Heading, Paragraph, Span, merge
from plainpage.model.urls import LINK_SCHEMES, MAX_URL_BYTES, absolute, web_url
from plainpage.model.words import strip_invisible, tidy
from plainpage.model.writers.text import span_text

Place = tuple[int, int]
Rows = dict[int, dict[int, Cell]]
"""The cells that hold something, by row and column. The rows are in order."""
Merged = dict[Place, Place]
"""The first and the last place of each merged cell."""
Running = tuple[list[str], list[str]]
"""The texts of the headers, and those of the footers."""

OBJECTS = "Embedded objects, such as older equations, charts or files, were not read."
COMMENTS = "Comments were not read. They are read if the file is saved as DOCX."
HIDDEN_TEXT = "HIDDEN_TEXT", "Hidden text was left out."
_STYLES = {looks.RAISED: tree.SUPERSCRIPT, looks.LOWERED: tree.SUBSCRIPT, looks.STRUCK: tree.STRIKE}
_SPACES = re.compile(r"[^\S\n]+")
_LINE_END = re.compile(r" ?\n[ \n]*")
_COUNT = r"\d{1,3}(?: ?(?:/|of|von|sur|de|di|van|z|из) ?\d{1,3})?\b"
_PAGE = r"\b(?:page|seite|p[aá]g(?:ina)?\.?|strona|стр\.?)"
_PAGE_NUMBER = re.compile(
    rf"^\W{{0,9}}{_COUNT}\W{{0,9}}(?:{_PAGE})?$|^{_PAGE} ?{_COUNT}|{_PAGE} ?{_COUNT}$", re.I
)


class Context:
    def __init__(self, file: File, options: Options) -> None:
        self.file, self.options, self.base = file, options, file.final_url
        self.fields: dict[str, str | None] = {}
        self.warnings: dict[Notice, None] = {}
        self.anchors = Anchors()
        self.running: Running = [], []
        # What makes the blocks of each, once its mark is reached in the text.
        self.notes: dict[str, Callable[[], list[Block]]] = {}
        self.insets: dict[str, Callable[[], Iterable[Block]]] = {}
        self.chars = Budget(MAX_CHARS, "characters")
        self.places = Budget(MAX_CELLS, "table cells")  # that are written, filled or empty
        self.cells = Budget(MAX_CELLS, "cells")  # that are read from a workbook
        self.runs = Budget(MAX_NODES, "runs of text, where a paragraph or cell counts as three")
        self._labels: dict[str, str] = {}
        self._cited: list[str] = []

    def warn(self, code: str, message: str) -> None:
        self.warnings[Notice(code, message)] = None

    def not_read(self, message: str) -> None:
        self.warn("PART_NOT_READ", message)

    def leave_out(self, text: str) -> None:
        if text.strip():
            self.warn(*HIDDEN_TEXT)

    def shown(self, text: str, look: looks.Look) -> str:
        """The styled text, or what stands in its place if nobody sees it."""
        if not looks.is_unseen(look):
            return looks.styled(text, look)
        self.leave_out(text)
        return "" if look.get("hidden") or not text else " "

    def inset(self, make: Callable[[], Iterable[Block]]) -> str:
        """The text of a paragraph that is to be replaced by these blocks."""
        self.insets[mark := f"{looks.KEY}{len(self.insets)}"] = make
        return mark

    def comment(self, text: str, author: str = "") -> str:
        """The mark that cites it."""
        said = f"Comment by {author}: {text}" if author else f"Comment: {text}"
        mark = f"{looks.KEY}{len(self.notes)}{looks.KEY}"
        self.notes[mark] = lambda: self.paragraphs([said])
        return mark

    def cite(self, key: str) -> Span:
        if key not in self._labels:
            self._cited.append(key)
        return Span(self._labels.setdefault(key, str(len(self._cited))), tree.NOTE)

    def footnotes(self) -> Iterator[Block]:
        for key in self._cited:  # which grows meanwhile, if a note cites another
            blocks = self.notes.get(key, list)() or [Paragraph([Span("(empty note)")])]
            yield tree.Footnote(self._labels[key], blocks)

    def with_running(self, running: Running, body: list[Block]) -> list[Block]:
        """Each line of the headers and footers once, without page numbers and repeated headings."""
        headings = {span_text(it.spans) for it in body if any(running) and isinstance(it, Heading)}

        def paragraphs(texts: list[str]) -> list[Block]:
            parts = map(tidy, filter(None, re.split(r"[\t\n]", "\n".join(texts))))
            lines = dict.fromkeys(_PAGE_NUMBER.sub("", part).strip(" |·•,–—-") for part in parts)
            worded = (line for line in lines if re.search(r"\w", line))
            return self.paragraphs(line for line in worded if line not in headings)

        return [*paragraphs(running[0]), *body, *paragraphs(running[1])]

    def link(self, address: str, text: str) -> str | None:
        """List a link, and return the URL to write, if any."""
        self.chars.spend(len(address))
        address = strip_invisible(address).strip()
        if not address or address.startswith("#") or len(address) > MAX_URL_BYTES:
            return None
        url = absolute(self.base, address)
        if not url or not url.startswith(LINK_SCHEMES):
            return None
        self.anchors.hrefs.append(url)
        self.anchors.texts.append(looks.MARK.sub("", text))
        return url if self.options.link_urls else None

    def image(self, description: str, address: str | None, link: str | None) -> list[Span]:
        """A picture inside the file has no address, so only its description can be given."""
        description, source = tidy(description), web_url(None, address) or ""
        is_wanted = self.options.images and (description or source)
        return [Span(description, tree.IMAGE, link, source)] if is_wanted else []

    def paragraphs(self, texts: Iterable[str]) -> list[Block]:
        return [Paragraph(spans) for spans in map(self.plain, filter(None, texts)) if spans]

    def plain(self, text: str) -> list[Span]:
        """The spans of marked text in one style. Most is tidy, and a workbook has much."""
        if not text.isprintable() or "  " in f" {text} ":
            return self.spans([Span(text)])
        self.chars.spend(len(text))
        return [Span(text)]

    def spans(self, raw: list[Span]) -> list[Span]:
        """Read the marks, and leave single spaces, none at either end and none in a style."""
        self.chars.spend(sum([len(span.text) + len(span.source) for span in raw]))
        raw = merge(raw) if len(raw) > 1 else raw
        if not "".join([span.text for span in raw]).isprintable():  # as no mark is
            raw = merge(self._unmarked(raw))
        elif len(raw) == 1 and not raw[0].marks & ~EMPHASIS and "  " not in f" {raw[0].text} ":
            return raw
        spans: list[Span] = []
        gap = ""
        for text, marks, link, source in raw:
            if not marks & ATOMIC and not (text.isprintable() and "  " not in text):
                text = _LINE_END.sub("\n", _SPACES.sub(" ", strip_invisible(text)))
            if text[:1].isspace() and gap != "\n":
                gap = text[0]
            if text.strip() or marks & ATOMIC:
                if gap and spans:
                    shared_link = link if spans[-1].link == link else None
                    spans.append(Span(gap, spans[-1].marks & marks & EMPHASIS, shared_link))
                spans.append(Span(text.strip(), marks, link, source))
                gap = text[-1] if text[-1:].isspace() else ""
        spans = merge(spans) if len(spans) > 1 else spans
        return lowered(spans) if any(span.marks & tree.SUPERSCRIPT for span in spans) else spans

    def _unmarked(self, raw: list[Span]) -> Iterator[Span]:
        shift = 0
        for span in raw:
            if span.marks & ATOMIC:
                yield span._replace(text=looks.MARK.sub("", span.text))
                continue
            for piece in filter(None, looks.MARK.split(span.text)):
                if not looks.MARK.match(piece):
                    yield Span(piece, span.marks | shift, span.link)
                elif len(piece) > 1:
                    yield self.cite(piece)
                else:
                    shift = shift | _STYLES[piece] if piece in _STYLES else 0

    def table(self, rows: Rows, merged: Merged, has_header: bool) -> tree.Table:
        """Without the rows and columns that hold nothing."""
        columns = sorted({at for row in rows.values() for at in row if not row[at].repeated})
        self.repeat_merged(rows, merged, columns)
        widths = {column: width for width, column in enumerate(columns, 1)}
        grid, empty = [], Cell([])
        for row in rows.values():
            self.places.spend(width := max([widths.get(column, 0) for column in row]))
            grid.append([row.get(column, empty) for column in columns[:width]])
        return tree.Table(grid, has_header and len(grid) > 1)

    def repeat_merged(self, rows: Rows, merged: Merged, columns: list[int]) -> None:
        """Downwards, and across those of `columns` that have a name, unless it labels its row."""
        downs = list(rows) if merged else []
        named = {at for down in downs[:2] for at, cell in rows[down].items() if not cell.repeated}
        origins = [(top, at) for top in downs for at, it in rows[top].items() if not it.repeated]
        for top, left in filter(merged.__contains__, origins):
            bottom, right = merged[top, left]
            below = downs[bisect_left(downs, top) : bisect_right(downs, bottom)]
            beside = columns[bisect_right(columns, left) : bisect_right(columns, right)]
            self.places.spend(len(below) * (1 + len(beside)))
            if top != downs[0]:
                beside = [at for at in beside if at in named and left != columns[0]]
            across = [left, *beside] if len(rows[top]) > 1 else [left]
            if repeat := repeat_of(rows[top][left].spans, len(below) * len(across) - 1):
                for down, at in product(below, across):
                    rows[down].setdefault(at, repeat)


def heading(level: int, spans: list[Span]) -> Heading:
    return Heading(level, [span._replace(text=span.text.replace("\n", " ")) for span in spans])
