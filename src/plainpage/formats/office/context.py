"""What is gathered while a document is read, and how its marked text becomes spans."""

import re
from collections.abc import Callable, Iterable, Iterator

from plainpage.formats.file import File
from plainpage.formats.office import looks
from plainpage.formats.office.problems import MAX_CELLS, MAX_CHARS, Budget
from plainpage.formats.properties import stated_fields
from plainpage.model import tree
from plainpage.model.building import lowered
from plainpage.model.document import Anchors
from plainpage.model.options import Options
from plainpage.model.tree import ATOMIC, EMPHASIS, Block, Paragraph, Span, merge
from plainpage.model.urls import LINK_SCHEMES, MAX_URL_BYTES, absolute, web_url
from plainpage.model.warnings import Notice
from plainpage.model.words import strip_invisible, tidy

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
        self.running: tuple[list[str], list[str]] = [], []  # the texts of headers, and of footers
        # What makes the blocks of each, once its mark is reached in the text.
        self.notes: dict[str, Callable[[], list[Block]]] = {}
        self.insets: dict[str, Callable[[], Iterable[Block]]] = {}
        self.chars = Budget(MAX_CHARS, "characters")
        self.places = Budget(MAX_CELLS, "table cells")
        self._labels: dict[str, str] = {}
        self._cited: list[str] = []

    def describe(self, title: str, author: str, description: str, created: str) -> None:
        self.fields |= stated_fields(title, author, description, created)

    def warn(self, code: str, message: str) -> None:
        self.warnings[Notice(code, message)] = None

    def not_read(self, message: str) -> None:
        self.warn("PART_NOT_READ", message)

    def shown(self, text: str, look: looks.Look) -> str:
        """The styled text, or what stands in its place if nobody sees it."""
        if not looks.is_unseen(look):
            return looks.styled(text, look)
        if text.strip():
            self.warn(*HIDDEN_TEXT)
        return "" if look.get("hidden") or not text else " "

    def inset(self, make: Callable[[], Iterable[Block]]) -> str:
        """The text of a paragraph that is to be replaced by these blocks."""
        self.insets[mark := f"{looks.KEY}{len(self.insets)}"] = make
        return mark

    def comment(self, author: str, text: str) -> str:
        said = f"Comment by {author}: {text}" if author else f"Comment: {text}"
        mark = f"{looks.KEY}{len(self.notes)}{looks.KEY}"
        self.notes[mark] = lambda: self.paragraphs([said])
        return mark

    def note(self, key: str) -> Span:
        if key not in self._labels:
            self._cited.append(key)
            self._labels[key] = str(len(self._cited))
        return Span(self._labels[key], tree.NOTE)

    def footnotes(self) -> Iterator[Block]:
        for key in self._cited:  # which grows meanwhile, if a note cites another
            blocks = self.notes.get(key, list)() or [Paragraph([Span("(empty note)")])]
            yield tree.Footnote(self._labels[key], blocks)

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
        return [Paragraph(spans) for spans in map(self.plain, texts) if spans]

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
        for span in raw:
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
        spans = merge(spans) if len(spans) > 1 else spans
        return lowered(spans) if any(span.marks & tree.SUPERSCRIPT for span in spans) else spans

    def _unmarked(self, raw: list[Span]) -> Iterator[Span]:
        shift = 0
        for span in raw:
            if span.marks & ATOMIC:
                yield span._replace(text=looks.MARK.sub("", span.text))
                continue
            for index, piece in enumerate(looks.MARK.split(span.text)):
                if index % 2 == 0:
                    if piece:
                        yield Span(piece, span.marks | shift, span.link)
                elif len(piece) > 1:
                    yield self.note(piece)
                else:
                    shift = shift | _STYLES[piece] if piece in _STYLES else 0


def running_lines(texts: list[str]) -> list[str]:
    """Each line of some headers or footers once, without page numbers."""
    parts = (tidy(part) for text in texts for part in re.split(r"[\t\n]", text))
    lines = (_PAGE_NUMBER.sub("", part).strip(" |·•,–—-") for part in parts)
    return list(dict.fromkeys(line for line in lines if re.search(r"\w", line)))
