"""The passages that best match some words, in page order, under their headings."""

from typing import NamedTuple

from plainpage.model.tree import Block, Paragraph, Span
from plainpage.model.warnings import Notice, PartNotice
from plainpage.model.writers import Writer
from plainpage.reading.cutting import FLATTENED
from plainpage.reading.focus.names import absent_identifiers
from plainpage.reading.focus.notes import Notes
from plainpage.reading.focus.passages import passages_of
from plainpage.reading.focus.ranking import ranked
from plainpage.reading.focus.thoughts import Passage, thought_of
from plainpage.reading.gaps import GAP, Stretch, with_gaps
from plainpage.reading.ruler import Ruler

# The share of the best score that a passage needs. A higher bar loses answers.
_MIN_SHARE = 0.3
_MAX_MISFITS = 20
_ABSENT = "The content does not mention {}, so these are only the nearest passages."


class Found(NamedTuple):
    blocks: list[Block]
    """Empty if nothing matches."""
    warnings: list[Notice]


def focus(ruler: Ruler, query: str, lang: str | None, write: Writer, most: int) -> Found:
    passages = passages_of(ruler, most)
    if not (ranking := ranked(passages, query, lang)):
        return Found([], [])
    absent = ", ".join(absent_identifiers(passages, query))
    warnings: list[Notice] = (
        [PartNotice("IDENTIFIER_ABSENT", _ABSENT.format(absent))] if absent else []
    )
    reply, best = _Reply(ruler, write, most), ranking[0][1]
    thought, nearest = thought_of(best), best.above[-1:]
    # Under a tight limit, the best passage matters more than what goes with it.
    choices = _with_labels(thought), [*nearest, *thought], [*nearest, best], [best]
    if not any(map(reply.add, choices)):
        return Found(_flattened(best, write, most), [*warnings, FLATTENED])
    misfits = 0
    for share, passage in ranking[1:]:
        if share < _MIN_SHARE or misfits > _MAX_MISFITS:
            break
        misfits += not reply.add(_with_labels(thought_of(passage)))
    return Found(reply.blocks(), warnings)


def _with_labels(thought: list[Passage]) -> list[Passage]:
    return [label for part in thought for label in part.above] + thought


def _flattened(passage: Passage, write: Writer, most: int) -> list[Block]:
    text = " ".join(passage.text.split())
    while len(write([GAP, Paragraph([Span(text)]), GAP])) > most:
        text = text[: len(text) * 9 // 10]
    return [GAP, Paragraph([Span(text)]), GAP]


class _Reply:
    """The stretches chosen so far, which fit within `most` when written."""

    def __init__(self, ruler: Ruler, write: Writer, most: int) -> None:
        self._ruler, self._write, self._most = ruler, write, most
        self._notes = Notes(ruler, write)
        self._chosen: set[Stretch] = set()
        self._additions: list[set[Stretch]] = []
        self._written_chars = 0
        self._text_chars = 0

    def add(self, passages: list[Passage]) -> bool:
        """All of them or none, and then as many of the notes that they cite as fit."""
        added = {passage.stretch for passage in passages} - self._chosen
        if not self._take(added):
            return False
        for note in self._notes.cited_by(added):
            if not self._take({note} - self._chosen):
                break
        return True

    def _take(self, added: set[Stretch]) -> bool:
        if not added:
            return True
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

    def blocks(self) -> list[Block]:
        while self._size(self._chosen) > self._most:
            self._chosen -= self._additions.pop()
        return with_gaps(self._ruler, self._chosen)

    def _size(self, stretches: set[Stretch]) -> int:
        return len(self._write(with_gaps(self._ruler, stretches)))
