"""Write emphasis only where Markdown can express it.

A delimiter counts only if it hugs its text, and one with punctuation on its inside needs a space
or punctuation on its outside (CommonMark's "flanking"). So spaces, and punctuation where need be,
move out of the emphasis. Where that cannot work the emphasis goes: a reader loses less by that
than by stray asterisks.
"""

from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple
from unicodedata import category

from plainpage.document.model import BOLD, ITALIC, STRIKE

_DELIMITERS = {BOLD: "**", ITALIC: "*", STRIKE: "~~"}


class Piece(NamedTuple):
    """Finished Markdown that may still gain emphasis. Only prose may be cut."""

    markdown: str
    marks: int
    is_prose: bool


def emphasise(pieces: list[Piece]) -> str:
    for mark in _nesting_order(pieces):
        pieces = _delimit(pieces, mark)
    return "".join([piece.markdown for piece in pieces])


def _nesting_order(pieces: list[Piece]) -> list[int]:
    """The marks in use, innermost first: the one that covers least."""
    covered = dict.fromkeys(_DELIMITERS, 0)
    for piece in pieces:
        for mark in _DELIMITERS if piece.marks else ():
            covered[mark] += bool(piece.marks & mark)
    return sorted((mark for mark in covered if covered[mark]), key=covered.__getitem__)


def _delimit(pieces: list[Piece], mark: int) -> list[Piece]:
    """Wrap each stretch of `mark`. It ends where any other mark changes, so that all nest."""
    stretches = [list(group) for _, group in groupby(pieces, lambda piece: piece.marks)]
    done: list[Piece] = []
    for index, stretch in enumerate(stretches):
        if stretch[0].marks & mark:
            before = done[-1].markdown[-1] if done else " "
            after = stretches[index + 1][0].markdown[0] if index + 1 < len(stretches) else " "
            stretch = _wrap(stretch, mark, before, after)
        done += stretch
    return done


def _wrap(stretch: list[Piece], mark: int, before: str, after: str) -> list[Piece]:
    marks = stretch[0].marks & ~mark
    text = "".join([piece.markdown for piece in stretch])
    # Between other asterisks, a delimiter that could also close might close those instead.
    is_nested = bool(marks & (BOLD | ITALIC))
    start = _edge(text, stretch[0], before, must_only_open=is_nested)
    kept_back = _edge(reversed(text), stretch[-1], after, is_end=True)
    delimiter = _DELIMITERS[mark]
    if start is None or kept_back is None or start >= len(text) - kept_back:
        return [piece._replace(marks=marks) for piece in stretch]
    end = len(text) - kept_back
    parts = [
        Piece(text[:start], marks, True),
        Piece(f"{delimiter}{text[start:end]}{delimiter}", marks, False),
        Piece(text[end:], marks, True),
    ]
    return [part for part in parts if part.markdown]


def _edge(
    text: Iterable[str],
    piece: Piece,
    outside: str,
    *,
    must_only_open: bool = False,
    is_end: bool = False,
) -> int | None:
    """How many characters at this end of `text` must stay outside; None if no count will do."""
    movable = len(piece.markdown) if piece.is_prose else 0
    for count, inside in enumerate(text):
        # Next to another delimiter the two would read as one run, with rules of its own.
        hugs = not inside.isspace() and outside not in "*~\\"
        if outside.isspace():
            flanks = True
        elif must_only_open:
            flanks = _is_punctuation(outside) and not _is_punctuation(inside)
        else:
            flanks = _is_punctuation(outside) or not _is_punctuation(inside)
        if hugs and flanks and not (is_end and inside == "\\"):
            return count
        if count == movable:
            break
        outside = inside
    return None


def _is_punctuation(character: str) -> bool:
    return category(character)[0] in "PS"
