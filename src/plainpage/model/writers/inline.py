"""Spans as Markdown, with backslashes for text that a reader would take for markup, and no other.

A delimiter of emphasis counts only if it hugs its text, and one with punctuation on its inside needs
a space or punctuation on its outside (CommonMark's "flanking"). So spaces, and one sign of
punctuation where need be, move out of the emphasis. Letters never do: what delimiters cannot say,
tags say.
"""

import re
from functools import partial
from itertools import groupby
from typing import NamedTuple
from unicodedata import category

from plainpage.model import tree
from plainpage.model.tree import BOLD, EMPHASIS, ITALIC, STRIKE, Span

_AUTOLINK = re.compile(r"https?://[\w./?=%#:+@~,-]+", re.A)

# Each branch opens with one fixed character, which lets the search skip all others quickly.
_SUSPECT = re.compile(
    r"""
      \\(?![^!-/:-@\[-`{-~\n])              # a backslash that would escape something
    | `
    | \*\** | __* | ~~*
    | \[(?=\^) | \((?<=\]\()                # a footnote; a link's target
    | <(?=[A-Za-z/!?]|[^\s<>@]{1,64}@|\Z)   # a tag or an autolink
    | &(?=\#?\w{1,32};)                     # an entity
    """,
    re.X,
)
_BRACKET = re.compile(r"[\[\]]")

# The kinds of piece. Prose is not yet escaped, and is the only kind that may be cut.
_PROSE, _MARKUP, _OPENER, _CLOSER = range(4)

_DELIMITERS = {BOLD: "**", ITALIC: "*", STRIKE: "~~"}
_TAGS = {BOLD: "strong", ITALIC: "em", STRIKE: "s"}
# Past the text's ends, and at a line break, may stand a space or a sign: `[`, `|`, `<br>`.
_EDGE = "\n"

_RawPiece = tuple[str, int, int]
"""A _Piece as a bare tuple, which is much quicker to make."""


class _Piece(NamedTuple):
    text: str
    marks: int
    kind: int


_BEYOND = _Piece(_EDGE, 0, _MARKUP)
_OPENERS = {mark: _Piece(delimiter, mark, _OPENER) for mark, delimiter in _DELIMITERS.items()}
_CLOSERS = {mark: _Piece(delimiter, mark, _CLOSER) for mark, delimiter in _DELIMITERS.items()}
_AS_TAGS = {_OPENERS[mark]: _Piece(f"<{tag}>", 0, _MARKUP) for mark, tag in _TAGS.items()}
_AS_TAGS |= {_CLOSERS[mark]: _Piece(f"</{tag}>", 0, _MARKUP) for mark, tag in _TAGS.items()}


def write_inline(spans: list[Span]) -> str:
    """One block's text, with "\\n" for each line break."""
    if len(spans) == 1 and not spans[0][1]:
        text, _, link, _ = spans[0]
        return _link(spans, link)[0] if link else _escape(text, is_whole=True)
    pieces: list[_RawPiece] = []
    linked: list[Span] = []
    for span in spans:
        text, marks, link, _ = span
        if linked and link != linked[0].link:
            pieces.append(_link(linked, linked[0].link or ""))
            linked = []
        if link is not None:
            linked.append(span)
        else:
            pieces.append(_piece(span) if marks & ~EMPHASIS else (text, marks, _PROSE))
    if linked:
        pieces.append(_link(linked, linked[0].link or ""))
    return _join(pieces, False)


def _join(pieces: list[_RawPiece], in_link: bool) -> str:
    """Escape the prose, and prevent the markup that two pieces would form by touching."""
    for _, marks, _ in pieces:
        if marks:
            pieces = _with_lone_marks(pieces) or _emphasised(pieces)
            break
    written = []
    prose = last = ""
    for text, _, kind in (*pieces, ("", 0, _MARKUP)):
        if kind == _PROSE:
            prose += text
            continue
        if prose:
            prose = _escape(prose, in_brackets=in_link)
            if prose[0] in "(:" and last[-1:] == "]":
                prose = "\\" + prose
            if prose[-1] == "!" and text[:1] == "[":
                prose = prose[:-1] + "\\!"
        elif text[:1] == "`" == last[-1:]:
            prose = " "
        written.append(prose + text)
        prose, last = "", text
    return "".join(written)


def _link(spans: list[Span], url: str) -> _RawPiece:
    text, shared, _, _ = spans[0]
    if len(spans) > 1:
        for span in spans:
            shared &= span.marks & EMPHASIS
        text = _join([_piece(span, shared) for span in spans], True)
    elif shared & ~EMPHASIS:
        text, shared, _ = _piece(spans[0])
    elif text == url and _AUTOLINK.fullmatch(url):
        return f"<{url}>", shared, _MARKUP
    else:
        text = _escape(text, in_brackets=True)
    return f"[{text}]({_link_target(url)})", shared, _MARKUP


def _piece(span: Span, outer: int = 0) -> _RawPiece:
    text, marks, link, source = span
    emphasis = marks & EMPHASIS & ~outer
    if not marks & ~EMPHASIS:
        return text, emphasis, _PROSE
    if marks & tree.IMAGE:
        markdown = f"![{_escape(text, in_brackets=True)}]({_link_target(source)})"
    elif marks & tree.NOTE:
        return f"[^{text}]", emphasis, _MARKUP
    elif marks & tree.MATH:
        markdown = f"${inert_tex(text)}$"
    elif marks & tree.CODE:
        ticks = fence(text, 1)
        padded = text[0] == "`" or text[-1] == "`" or (text[0] == text[-1] == " " and text.strip())
        markdown = f"{ticks} {text} {ticks}" if padded else f"{ticks}{text}{ticks}"
    else:
        markdown = _escape(text, in_brackets=link is not None)
    if marks & (tree.SUPERSCRIPT | tree.SUBSCRIPT):
        tag = "sup" if marks & tree.SUPERSCRIPT else "sub"
        markdown = f"<{tag}>{markdown}</{tag}>"
    return markdown, emphasis, _MARKUP


def _escape(text: str, *, is_whole: bool = False, in_brackets: bool = False) -> str:
    """Unless the text `is_whole`, a lone * _ ~ or ` could find a partner elsewhere in its block."""
    # Looking for the suspects one by one is far quicker than any pattern.
    has_delimiter = "*" in text or "_" in text or "~" in text or "`" in text or "\\" in text
    if not (has_delimiter or "[" in text or "]" in text or "<" in text or "&" in text):
        return text
    if in_brackets:  # each bracket is escaped, and once only
        return _BRACKET.sub(r"\\\g<0>", _SUSPECT.sub(partial(_backslashed, ["["]), text))
    lone = [mark for mark in "*_~`" if text.count(mark) == 1] if is_whole else []
    return _SUSPECT.sub(partial(_backslashed, lone), text)


def _backslashed(spared: list[str], match: re.Match[str]) -> str:
    found, (start, end) = match[0], match.span()
    before, after = match.string[start - 1 : start], match.string[end : end + 1]
    is_spaced = found[0] in "*_~" and before == after == " "
    is_in_word = found[0] == "_" and before.isalnum() and after.isalnum()
    return found if is_spaced or is_in_word or found in spared else "\\" + "\\".join(found)


def _link_target(url: str) -> str:
    encoded = url.encode("ascii", "ignore")
    if len(encoded.translate(None, b"() \\<>`|;")) == len(encoded):
        return url
    if url.count("(") != url.count(")") or url.count("(") > 1 or url.find(")") < url.find("("):
        url = url.replace("(", "%28").replace(")", "%29")
    url = url.replace(" ", "%20").replace("\\", "%5C").replace("<", "%3C").replace(">", "%3E")
    url = url.replace("`", "%60").replace("|", "%7C")
    return re.sub(r"&(?=#?\w{1,32};)", r"\\&", url) if ";" in url else url


def inert_tex(tex: str) -> str:
    """The same formula, spelt so that a reader without maths finds no tag, link or code in it."""
    tex = re.sub(r"<(?=\S)", "< ", tex).replace("](", "] (").replace("[^", "[{}^")
    return tex.replace("`", r"\textasciigrave ")


def fence(code: str, shortest: int) -> str:
    """More backticks than any run of them in the code."""
    longest = max(map(len, re.findall("`+", code))) if "`" in code else 0
    return "`" * max(shortest, longest + 1)


def _emphasised(pieces: list[_RawPiece]) -> list[_RawPiece]:
    """The pieces, with markup for their marks between them."""
    nested = [_BEYOND, *_nest(list(map(_Piece._make, pieces)), 0, _EDGE, _EDGE), _BEYOND]
    start = depth = 0
    # Emphases that touch or contain one another are read together, and apart from all others.
    for index, piece in enumerate(nested):
        if piece.kind >= _OPENER:
            start = start or index
            depth += 1 if piece.kind == _OPENER else -1
        elif start and not depth:
            if not _is_safe(nested[start - 1 : index + 1]):
                nested[start:index] = [_AS_TAGS.get(it, it) for it in nested[start:index]]
            start = 0
    return [*nested[1:-1]]


def _with_lone_marks(pieces: list[_RawPiece]) -> list[_RawPiece] | None:
    """The commonest case by far: single marks on pieces that stand apart."""
    done: list[_RawPiece] = []
    for at, piece in enumerate(pieces, 1):
        text, marks, _ = piece
        if not marks:
            done.append(piece)
            continue
        before = done[-1][0][-1] if done else _EDGE
        after, its_marks, _ = pieces[at] if at < len(pieces) else _BEYOND
        is_lone = marks in _DELIMITERS and not its_marks
        if not (is_lone and _flanks(before, text[0]) and _flanks(after[0], text[-1])):
            return None
        done += _OPENERS[marks], piece, _CLOSERS[marks]
    return done


def _nest(pieces: list[_Piece], outer: int, before: str, after: str) -> list[_Piece]:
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
            nested.append(_Piece(lead, 0, _PROSE))
        if inner:
            within = _nest(inner, outer | mark, lead[-1:] or left, tail[:1] or right)
            nested += _OPENERS[mark], *within, _CLOSERS[mark]
        if tail:
            nested.append(_Piece(tail, 0, _PROSE))
    return nested


def _shed(pieces: list[_Piece], end: int, outside: str) -> str:
    """Take from this end of the pieces, 0 or -1, what must stand outside their delimiter."""
    shed = ""
    while pieces and pieces[end].kind == _PROSE:
        text, marks, _ = pieces[end]
        inside = text[end]
        # A symbol stays with its word or number; alone, as ™ is, it is not worth a tag.
        may_move = inside.isspace() or _is_punctuation(inside) or text == inside
        if not may_move or _flanks(outside, inside):
            break
        shed, rest = (inside + shed, text[:-1]) if end else (shed + inside, text[1:])
        outside = inside
        if rest:
            pieces[end] = _Piece(rest, marks, _PROSE)
        else:
            del pieces[end]
    return shed


def _is_safe(pieces: list[_Piece]) -> bool:
    if len(pieces) == 5:  # one emphasis around one piece, between its two neighbours
        before, _, inner, _, after = (piece.text for piece in pieces)
        return _flanks(before[-1], inner[0]) and _flanks(after[0], inner[-1])
    # GitHub's reader looks past tildes when it judges an asterisk.
    bare = [piece for piece in pieces if piece.kind < _OPENER or piece.marks != STRIKE]
    return _reads_back(pieces) and (len(bare) == len(pieces) or _reads_back(bare))


def _reads_back(pieces: list[_Piece]) -> bool:
    """Whether a reader would pair the delimiters as we did. Text stands first and last."""
    opened: list[tuple[int, str, int, bool]] = []  # of each open run: place, sign, length, faces
    # Touching delimiters of one character are one run to the reader.
    runs = [list(run) for _, run in groupby(pieces, lambda it: it.kind >= _OPENER and it.text[0])]
    for place, run in enumerate(runs):
        if run[0].kind < _OPENER:
            continue
        sign, length = run[0].text[0], sum([len(piece.text) for piece in run])
        before, after = runs[place - 1][-1].text[-1], runs[place + 1][0].text[0]
        two_faced = _may_flank(before, after) and _may_flank(after, before)
        for piece in run:
            if piece.kind == _OPENER:
                earlier = (its for at, other, its, _ in opened if at < place and other == sign)
                closes_another = two_faced and any(_may_pair(length, its) for its in earlier)
                if closes_another or not _flanks(before, after):
                    return False
                opened.append((place, sign, length, two_faced))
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
