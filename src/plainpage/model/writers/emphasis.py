"""Put the marks of emphasis where a Markdown reader will find them.

A delimiter counts only if it hugs its text, and one with punctuation on its inside needs a space
or punctuation on its outside (CommonMark's "flanking"). So spaces, and one sign of punctuation
where need be, move out of the emphasis. Letters never do: what delimiters cannot say, tags say.
"""

from typing import NamedTuple
from unicodedata import category

from plainpage.model.tree import BOLD, ITALIC, STRIKE

# The kinds of piece. Prose is not yet escaped, and is the only kind that may be cut.
PROSE, MARKUP, _OPENER, _CLOSER = range(4)

_DELIMITERS = {BOLD: "**", ITALIC: "*", STRIKE: "~~"}
_TAGS = {BOLD: "strong", ITALIC: "em", STRIKE: "s"}
# Past the text's ends, and at a line break, may stand a space or a sign: `[`, `|`, `<br>`.
_EDGE = "\n"


RawPiece = tuple[str, int, int]
"""A Piece as a bare tuple, which is much quicker to make."""


class Piece(NamedTuple):
    text: str
    marks: int
    kind: int


_BEYOND = Piece(_EDGE, 0, MARKUP)
_OPENERS = {mark: Piece(delimiter, mark, _OPENER) for mark, delimiter in _DELIMITERS.items()}
_CLOSERS = {mark: Piece(delimiter, mark, _CLOSER) for mark, delimiter in _DELIMITERS.items()}


def emphasise(pieces: list[RawPiece]) -> list[RawPiece]:
    """The pieces, with markup for their marks between them."""
    if lone := _lone(pieces):
        return lone
    nested = [_BEYOND, *_nest(list(map(Piece._make, pieces)), 0, _EDGE, _EDGE), _BEYOND]
    start = depth = 0
    # Emphases that touch or contain one another are read together, and apart from all others.
    for index, piece in enumerate(nested):
        if piece.kind == _OPENER:
            start = start or index
            depth += 1
        elif piece.kind == _CLOSER:
            depth -= 1
        elif start and not depth:
            if not _is_safe(nested[start - 1 : index + 1]):
                nested[start:index] = map(_as_tag, nested[start:index])
            start = 0
    return [*nested[1:-1]]


def _lone(pieces: list[RawPiece]) -> list[RawPiece] | None:
    """The commonest case by far: single marks on pieces that stand apart."""
    done: list[RawPiece] = []
    for at, piece in enumerate(pieces, 1):
        text, marks, _ = piece
        if not marks:
            done.append(piece)
            continue
        following, its_marks, _ = pieces[at] if at < len(pieces) else _BEYOND
        if its_marks or marks not in _DELIMITERS:
            return None
        before = done[-1][0][-1] if done else _EDGE
        if not (_flanks(before, text[0]) and _flanks(following[0], text[-1])):
            return None
        done += _OPENERS[marks], piece, _CLOSERS[marks]
    return done


def _nest(pieces: list[Piece], outer: int, before: str, after: str) -> list[Piece]:
    """Of the marks that start together, the one that lasts longest goes outside."""
    nested = []
    end = 0
    while (start := end) < len(pieces):
        end += 1
        marks = pieces[start].marks & ~outer
        if not marks:
            nested.append(pieces[start])
            continue
        while end < len(pieces) and marks & pieces[end].marks:
            marks &= pieces[end].marks
            end += 1
        mark = marks & STRIKE or marks & ITALIC or BOLD
        left = pieces[start - 1].text[-1] if start else before
        right = pieces[end].text[0] if end < len(pieces) else after
        inner = pieces[start:end]
        lead, tail = _shed(inner, 0, left), _shed(inner, -1, right)
        if lead:
            nested.append(Piece(lead, 0, PROSE))
        if inner:
            nested.append(_OPENERS[mark])
            nested += _nest(inner, outer | mark, lead[-1:] or left, tail[:1] or right)
            nested.append(_CLOSERS[mark])
        if tail:
            nested.append(Piece(tail, 0, PROSE))
    return nested


def _shed(pieces: list[Piece], end: int, outside: str) -> str:
    """Take from this end of the pieces, 0 or -1, what must stand outside their delimiter."""
    shed = ""
    while pieces and pieces[end].kind == PROSE:
        text, marks, _ = pieces[end]
        inside = text[end]
        # A symbol stays with its word or number; alone, as ™ is, it is not worth a tag.
        may_move = inside.isspace() or _is_punctuation(inside) or text == inside
        if not may_move or _flanks(outside, inside):
            break
        shed, rest = (inside + shed, text[:-1]) if end else (shed + inside, text[1:])
        outside = inside
        if rest:
            pieces[end] = Piece(rest, marks, PROSE)
        else:
            del pieces[end]
    return shed


def _is_safe(pieces: list[Piece]) -> bool:
    # GitHub's reader looks past tildes when it judges an asterisk.
    bare = [piece for piece in pieces if piece.kind < _OPENER or piece.marks != STRIKE]
    return _reads_back(pieces) and (len(bare) == len(pieces) or _reads_back(bare))


def _reads_back(pieces: list[Piece]) -> bool:
    """Whether a reader would pair the delimiters as we did. Text stands first and last."""
    opened: list[tuple[int, str, int, bool]] = []  # of each open run: place, sign, length, faces
    end = 1
    while (start := end) < len(pieces):
        end += 1
        if pieces[start].kind < _OPENER:
            continue
        # Touching delimiters of one character are one run to the reader.
        sign, length = pieces[start].text[0], len(pieces[start].text)
        while pieces[end].kind >= _OPENER and pieces[end].text[0] == sign:
            length += len(pieces[end].text)
            end += 1
        before, after = pieces[start - 1].text[-1], pieces[end].text[0]
        two_faced = _may_flank(before, after) and _may_flank(after, before)
        for piece in pieces[start:end]:
            if piece.kind == _OPENER:
                closes_another = two_faced and any(
                    at < start and other == sign and _may_pair(length, its)
                    for at, other, its, _ in opened
                )
                if closes_another or not _flanks(before, after):
                    return False
                opened.append((start, sign, length, two_faced))
            else:
                _, _, its, was_two_faced = opened.pop()
                is_barred = (two_faced or was_two_faced) and not _may_pair(length, its)
                if is_barred or not _flanks(after, before):
                    return False
    return True


def _may_pair(length: int, other: int) -> bool:
    """CommonMark's rule of three, for runs of which one can both open and close."""
    return (length + other) % 3 != 0 or length % 3 == 0


def _flanks(outside: str, inside: str) -> bool:
    """Whether every reader accepts a delimiter here. They differ on whether € is punctuation."""
    if inside.isalnum():
        return True
    is_free = outside.isspace() or _is_punctuation(outside)
    return not inside.isspace() and (is_free or category(inside)[0] not in "PS")


def _may_flank(outside: str, inside: str) -> bool:
    if inside != _EDGE and not _is_punctuation(inside):
        return not inside.isspace()
    return not outside.isalnum()


def _is_punctuation(character: str) -> bool:
    return category(character)[0] in ("PS" if character.isascii() else "P")


def _as_tag(piece: Piece) -> Piece:
    if piece.kind < _OPENER:
        return piece
    return Piece(f"<{'/' if piece.kind == _CLOSER else ''}{_TAGS[piece.marks]}>", 0, MARKUP)
