"""The passages that best match some words, in page order, under their headings."""

from dataclasses import replace

from plainpage.model.document import Document
from plainpage.model.options import MIN_CHARS
from plainpage.model.tree import Block, PageMarker
from plainpage.model.warnings import PartNotice
from plainpage.model.writers import Writer
from plainpage.model.writers.markdown import write_markdown
from plainpage.reading.cutting import MARKUP_DROPPED, bare_text
from plainpage.reading.focus.context import Passage, with_context
from plainpage.reading.focus.names import definitions, is_absent, names_in
from plainpage.reading.focus.passages import Divider
from plainpage.reading.focus.ranking import ranked
from plainpage.reading.fragments import Notes
from plainpage.reading.nodes import GAP, Node, Stretch, with_gaps

_MAX_MISFITS = 20
# The best passage is marked if more text than this comes before it.
_FIRST_CHARS = 2000
_ABSENT = "The content does not mention {}. Any passages here are only the nearest."


def focus(page: Document, query: str, write: Writer, most: int) -> Document | None:
    """None if nothing matches."""
    root, warnings = Node(page.blocks), list(page.warnings)
    passages = Divider(most).passages(root)
    names = definitions(passages, names_in(query))
    ranking = list(ranked(passages, query, page.lang, names))
    if absent := [name for name, defined in names.items() if is_absent(name, defined)]:
        warnings.append(PartNotice("IDENTIFIER_ABSENT", _ABSENT.format(", ".join(absent))))
        if len(absent) == len(query.split()):  # nothing else was asked, so this is the answer
            ranking, most = ranking[:1], MIN_CHARS
    if not ranking:
        return replace(page, blocks=[GAP], warnings=warnings, truncated=True) if absent else None
    best = ranking[0]
    if not (blocks := _Reply(root, write, most).filled(ranking)):
        bare, _ = bare_text(best.text, lambda bare: len(write([GAP, *bare, GAP])) <= most, most)
        blocks, warnings = [GAP, *bare, GAP], [*warnings, MARKUP_DROPPED]
    markers = [n.value for n in root.children_in(0, best.end) if type(n.value) is PageMarker]
    number = markers[-1].number if markers else None
    is_cut = blocks != page.blocks
    return replace(page, blocks=blocks, warnings=warnings, truncated=is_cut, first_page=number)


def _with_labels(passages: list[Passage]) -> list[Passage]:
    return [label for passage in passages for label in passage.above] + passages


class _Reply:
    """The stretches chosen so far, which fit within `most` when written."""

    def __init__(self, root: Node, write: Writer, most: int) -> None:
        self._root, self._write, self._most = root, write, most
        self._notes = Notes(root, links=write is write_markdown)  # no other format shows them
        self._chosen: set[Stretch] = set()
        self._additions: list[set[Stretch]] = []
        self._text_chars = self._written_chars = 0

    def filled(self, ranking: list[Passage]) -> list[Block]:
        """Empty if not even the best passage fits."""
        best, misfits = ranking[0], 0
        context, nearest = with_context(best), best.above[-1:]
        # Under a tight limit, the best passage matters more than what goes with it.
        choices = _with_labels(context), [*nearest, *context], [*nearest, best], [best]
        if not any(map(self._add, choices)):
            return []
        for passage in ranking[1:]:
            misfits += not self._add(_with_labels(with_context(passage)))
            if misfits > _MAX_MISFITS:
                break
        while True:
            before = sum(end - start for start, end in self._chosen if end <= best.start)
            is_buried = before > _FIRST_CHARS and len(self._additions) > 1
            blocks = with_gaps(self._root, self._chosen, best.start if is_buried else -1)
            if len(self._write(blocks)) <= self._most:
                return blocks
            self._chosen -= self._additions.pop()

    def _add(self, passages: list[Passage]) -> bool:
        """All of them or none, and then as many of the notes that they cite as fit."""
        if not (added := {(passage.start, passage.end) for passage in passages} - self._chosen):
            return True
        if not self._take(added):
            return False
        for note in self._notes.cited_in(write_markdown(with_gaps(self._root, added))):
            if note not in self._chosen and not self._take({note}):
                break
        return True

    def _take(self, added: set[Stretch]) -> bool:
        text_chars = self._text_chars + sum(end - start for start, end in added)
        if text_chars > self._most:
            return False
        # Adding up is quicker than writing everything again, but counts shared markup twice.
        written_chars = self._written_chars + self._size(added)
        if written_chars > self._most:
            written_chars = self._size(self._chosen | added)
        if written_chars > self._most:
            return False
        self._chosen |= added
        self._additions.append(added)
        self._text_chars, self._written_chars = text_chars, written_chars
        return True

    def _size(self, stretches: set[Stretch]) -> int:
        return len(self._write(with_gaps(self._root, stretches)))
