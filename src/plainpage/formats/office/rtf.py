"""RTF, checked and marked for anydoc, which reads a cut file without complaint."""

import re
from typing import NamedTuple

import anydoc

from plainpage.formats.office import marks
from plainpage.formats.office.findings import Findings
from plainpage.formats.office.problems import MAX_NODES, Budget, damaged, truncated

_TOKEN = re.compile(
    rb"(?P<text>(?:[^\\{}]++|\\u-?\d++ ?|\\[^a-zA-Z*\r\n])++)"
    rb"|\\(?P<word>[a-zA-Z]++)(?P<number>-?\d{1,10})? ?|\\.|[{}]",
    re.S,
)
_SHIFTS = {b"super": marks.RAISED, b"sub": marks.LOWERED, b"nosupersub": ""}
# Groups whose text is an instruction or a name, and must stay as it is.
_NOT_PROSE = {b"fldinst", b"pict", b"objdata", b"stylesheet", b"listtable", b"xe", b"tc"}
_NOT_PROSE |= {b"bkmkstart", b"bkmkend", b"datafield"}
_NODES = {b"par": 3, b"cell": 3, b"line": 1}
_VALUE = rb"\{\\%s\b ?((?:[^\\{}]|\\.){0,2000})\}"
_CREATED = re.compile(rb"\\creatim\s*\\yr(\d{4})\s*\\mo(\d\d?)\s*\\dy(\d\d?)")
_CODE_PAGE = re.compile(rb"\\ansicpg\d+")
_CONTROL_WORD = re.compile(rb"\\[a-z]{2}")


class _State(NamedTuple):
    shift: str = ""
    is_hidden: bool = False
    is_deleted: bool = False
    is_prose: bool = True


def from_text(text: str) -> bytes:
    """RTF that was given as text. Beyond ASCII, its own code page might read the bytes wrongly."""
    return re.sub(r"[^\0-\x7f]+", lambda found: _escaped(found[0]), text).encode()


def prepare(data: bytes, findings: Findings) -> bytes:
    data = data[data.index(b"{") :]
    _describe(data, findings)
    budget = Budget(MAX_NODES, "runs of text, where a paragraph or cell counts as three")
    wrappers = {shift: _escaped(shift).encode() for shift in (marks.RAISED, marks.LOWERED)}
    level = _escaped(marks.LEVEL).encode()
    written, state, outer, at = bytearray(), _State(), [], 0
    while token := _TOKEN.match(data, at):
        piece, word, at = token[0], token["word"], token.end()
        if piece == b"{":
            outer.append(state)
        elif piece == b"}":
            state = outer.pop()
            if not outer:
                if _CONTROL_WORD.search(data, at):
                    raise damaged("its braces close before its text ends")
                return bytes(written + piece)
        elif word == b"bin":
            at += max(0, int(token["number"] or 0))
            continue
        elif word:
            budget.spend(_NODES.get(word, 0))
            if word == b"objemb":
                findings.left_out_objects()
            elif word == b"annotation":
                findings.left_out_comments()
            state = _after(state, word, token["number"] != b"0")
        elif token["text"] and state.is_prose and piece.strip(b"\r\n"):
            budget.spend(1)
            if state.is_hidden or state.is_deleted:
                if state.is_hidden:
                    findings.left_out_hidden_text()
                piece = b"{}"
            elif state.shift:
                budget.spend(2)
                piece = wrappers[state.shift] + piece + level
        written += piece
    raise truncated()


def _after(state: _State, word: bytes, is_on: bool) -> _State:
    if word in _SHIFTS:
        return state._replace(shift=_SHIFTS[word] if is_on else "")
    if word in _NOT_PROSE:
        return state._replace(is_prose=False)
    match word:
        case b"plain":
            return _State(is_prose=state.is_prose)
        case b"v":
            return state._replace(is_hidden=is_on)
        case b"deleted":
            return state._replace(is_deleted=is_on)
    return state


def _escaped(text: str) -> str:
    units = memoryview(text.encode("utf-16", "replace")[2:]).cast("h")
    return "{\\uc0" + "".join(f"\\u{unit} " for unit in units) + "}"


def _describe(data: bytes, findings: Findings) -> None:
    info = data.partition(b"{\\info")[2][:20_000]
    code_page = b"".join(_CODE_PAGE.findall(data[:1000])[:1])

    def value(name: bytes) -> str:
        """Decoded by anydoc, as a document of its own."""
        if not (found := re.search(_VALUE % name, info, re.S)):
            return ""
        blocks = anydoc.to_document(b"{\\rtf1%s %s}" % (code_page, found[1]), "rtf").blocks
        return "".join(piece.text or "" for block in blocks for piece in block.content or ())

    created = _CREATED.search(info)
    day = "{:04}-{:02}-{:02}".format(*map(int, created.groups())) if created else ""
    findings.describe(value(b"title"), value(b"author"), value(b"subject"), day)
