"""RTF, checked and marked for anydoc, which reads a cut file without complaint."""

import re
from collections.abc import Iterator

from plainpage.formats.office.blocks import plain_text, translated
from plainpage.formats.office.context import COMMENTS, OBJECTS, Context
from plainpage.formats.office.looks import LEVEL, LOWERED, RAISED, UNKNOWN, WHITE, Look
from plainpage.formats.office.problems import damaged, truncated
from plainpage.formats.properties import stated_fields
from plainpage.formats.symbol_fonts import symbols
from plainpage.model.tree import Block

_TOKEN = re.compile(
    rb"(?P<text>(?:[^\\{}]++|\\u-?\d++ ?|\\[^a-zA-Z*\r\n])++)"
    rb"|\\(?P<word>[a-zA-Z]++)(?P<number>-?\d{1,10})? ?|\\.|[{}]",
    re.S,
)
# Groups whose text is an instruction or a name, and must stay as it is.
_NOT_PROSE = {b"fldinst", b"pict", b"objdata", b"stylesheet", b"listtable", b"xe", b"tc"}
_NOT_PROSE |= {b"bkmkstart", b"bkmkend", b"datafield", b"fonttbl", b"sp", b"listtext", b"pntext"}
_SWITCHES = {b"v": {"hidden": "on"}, b"deleted": {"deleted": "on"}, b"nosupersub": {"shift": ""}}
_SWITCHES |= {b"super": {"shift": RAISED}, b"sub": {"shift": LOWERED}}
_NODES = {b"par": 3, b"cell": 3, b"line": 1}
_VALUE = rb"\{\\%s\b ?((?:[^\\{}]|\\.){0,2000})\}"
_CREATED = re.compile(rb"\\creatim\s*\\yr(\d{4})\s*\\mo(\d\d?)\s*\\dy(\d\d?)")
_CODE_PAGE = re.compile(rb"\\ansicpg\d+")
_CHARACTER = re.compile(rb"\\u(-?\d+) ?(?:\\'..|[^\\])?|\\'(..)|\\?([^\r\n])", re.S)
_FONT = re.compile(rb"\\f(\d+)(?:\\\w+ ?|\{[^{}]*\}){0,20}+([^\\{};]{1,40})")
_COLOURS = re.compile(rb"\{\\colortbl([^{}]*)")
_PAINTED_CELL = re.compile(rb"\\(?:cl|tr)(?:cbpat|shdng)(?:raw)?[1-9]")
_PARAGRAPH_GROUNDS = ("cbpat", "shading", "intbl", "absw", "posx", "posy")  # the last are frames
_RUN_GROUNDS = ("highlight", "cb", "chcbpat", "chshdng", "outl", "shad", "embo", "impr")
_RUN_LOOK = ("hidden", "deleted", "shift", "font", "color", *_RUN_GROUNDS)
_GROUNDS = _PARAGRAPH_GROUNDS + _RUN_GROUNDS
_FORM_FIELD = re.compile(rb"\\formfield((?:(?!\\formfield).){0,8000}?)\\fldrslt ?", re.S)
# Text with a phonetic guide is a field, which has that text only in its instruction.
_RUBY = re.compile(rb"\\\\s\\\\up ?\d+\([^)]{0,2000}\)[,;]([^)]{0,2000})\)[^)]{0,500}?\\fldrslt ?")
_WORD_ART = re.compile(rb"\{\\shp\b(?:(?!\\shp\b).){0,8000}?gtextUNICODE\}\{\\sv ([^{}]*)", re.S)
# Each kind of header, and the word without which it is switched off.
_SIDES = {b"": b"", b"r": b"", b"l": b"\\facingp", b"f": b"\\titlepg"}
_UNREAD = {b"objemb": OBJECTS, b"annotation": COMMENTS}
_CONTROL_WORD = re.compile(rb"\\[a-z]{2}")


def read(data: bytes | str, context: Context) -> list[Block]:
    if isinstance(data, str):  # beyond ASCII, its own code page might read the bytes wrongly
        data = re.sub(r"[^\0-\x7f]+", lambda found: _escaped(found[0]), data).encode()
    data = data[data.index(b"{") :]
    context.fields |= _properties(data)
    data = _WORD_ART.sub(rb"{\1\\par}\g<0>", _FORM_FIELD.sub(_with_result, data))
    data = _RUBY.sub(lambda it: b"%s %s" % (it[0].rstrip(), it[1].translate(None, b"{}")), data)
    changes = dict(_changes(data))
    sides = [side for side, switch in _SIDES.items() if switch in data]
    stories = {name + side for name in (b"header", b"footer") for side in sides}
    written, outer, at = bytearray(), [], 0
    look: Look = {}
    running: list[tuple[bytes, int, int]] = []  # the word, start and depth of an open header
    while token := _TOKEN.match(data, at):
        piece, word, at = token[0], token["word"], token.end()
        if piece == b"{":
            outer.append(look)
        elif piece == b"}":
            if running and running[-1][2] == len(outer):
                name, start, _ = running.pop()
                text = _plain(re.sub(rb"\\(?:cell|row|intbl)\b", rb"\\par", written[start:]), data)
                context.running[name.startswith(b"foot")].append(text)
            look = outer.pop()
            if not outer:
                if _CONTROL_WORD.search(data, at):
                    raise damaged("its braces close before its text ends")
                return translated(bytes(written + piece), "rtf", context)
        elif word == b"bin":
            at += max(0, int(token["number"] or 0))
            continue
        elif word:
            if word in _NODES:
                context.runs.spend(_NODES[word])
            elif word in _UNREAD:
                context.not_read(_UNREAD[word])
            elif word in stories and not running:
                context.runs.spend(1000)
                running.append((word, len(written) + len(piece), len(outer)))
            elif word in _NOT_PROSE:
                look = {"instruction": ""}
            elif word in changes:
                look = look | changes.get(word + (token["number"] or b""), changes[word])
        elif b"\0" * 4 in piece:
            raise damaged("some of its text is blanked out")
        elif token["text"] and "instruction" not in look and piece.strip(b"\r\n"):
            context.runs.spend(1)
            if any(look.values()):
                piece = _shown(piece, look, context)
        written += piece
    raise truncated()


def _shown(piece: bytes, look: Look, context: Context) -> bytes:
    """Only anydoc knows the code page, so text is rewritten only if its look changes it."""
    found = _CHARACTER.findall(piece)
    text = "".join(chr(int(u) & 0xFFFF if u else int(x, 16) if x else c[0]) for u, x, c in found)
    level = look | {"shift": "", "fill": UNKNOWN if any(map(look.get, _GROUNDS)) else ""}
    seen = "" if look.get("deleted") else context.shown(text, level)
    piece = piece if seen == text else _escaped(seen).encode()
    shift = look.get("shift")
    return _escaped(shift).encode() + piece + _escaped(LEVEL).encode() if shift else piece


def _changes(data: bytes) -> Iterator[tuple[bytes, Look]]:
    """What each word does to a look. It may be listed with a number for which it does another thing."""
    # A shape may lie behind any text.
    table = None if b"\\shpinst" in data or b"\\dobx" in data else _COLOURS.search(data)
    colours = enumerate(table[1].split(b";") if table else ())
    whites = [b"%d" % at for at, one in colours if b"\\red255\\green255\\blue255" in one]
    grounds = [key for key in _GROUNDS if whites and (key != "intbl" or _PAINTED_CELL.search(data))]
    for word, look in (_SWITCHES | {key.encode(): {key: UNKNOWN} for key in grounds}).items():
        yield word, look
        off = [b"0", *whites] if word.endswith((b"pat", b"light", b"cb")) else [b"0"]
        yield from ((word + number, dict.fromkeys(look, "")) for number in off)
    yield from [(b"f", {"font": ""}), (b"cf", {"color": ""})]
    yield from ((b"cf" + number, {"color": WHITE}) for number in whites)
    for number, name in _FONT.findall(data.partition(b"\\fonttbl")[2].partition(b";}}")[0]):
        if symbols(font := name.decode("latin-1")):
            yield b"f" + number, {"font": font}
    yield b"pard", dict.fromkeys(_PARAGRAPH_GROUNDS, "")
    yield b"plain", dict.fromkeys(_RUN_LOOK, "")


def _with_result(field: re.Match[bytes]) -> bytes:
    """A form's check box or list states its value only as a number. 25 means its default."""
    stated = dict(re.findall(rb"\\ff(type|res|defres)(\d{1,5})", field[1]))
    result = int(stated.get(b"defres", 0) if stated.get(b"res", b"25") == b"25" else stated[b"res"])
    choices = re.findall(rb"\\ffl ([^{}]*)", field[1])
    if stated.get(b"type") == b"1":
        choices = [_escaped(box).encode() for box in "☐☒"]
    return field[0].rstrip() + b" " + b"".join(choices[result : result + 1])


def _plain(part: bytes, data: bytes) -> str:
    """The text of a part of `data`, decoded by anydoc as a document of its own."""
    code_page = b"".join(_CODE_PAGE.findall(data[:1000])[:1])
    return plain_text(b"{\\rtf1%s %s}" % (code_page, part), "rtf")


def _escaped(text: str) -> str:
    units = memoryview(text.encode("utf-16", "replace")[2:]).cast("h")
    return "{\\uc0" + "".join(f"\\u{unit} " for unit in units) + "}"


def _properties(data: bytes) -> dict[str, str | None]:
    info = data.partition(b"{\\info")[2][:20_000]

    def value(name: bytes) -> str:
        return _plain(found[1], data) if (found := re.search(_VALUE % name, info, re.S)) else ""

    created = _CREATED.search(info)
    day = "{:04}-{:02}-{:02}".format(*map(int, created.groups())) if created else ""
    return stated_fields(value(b"title"), value(b"author"), value(b"subject"), day)
