"""Text as the words, numbers and signs that a faithful quote has to keep.

A quote has several readings, since its Markdown may be syntax or the page's own characters. It
starts and ends anywhere, even inside a link, so a Markdown parser cannot read it.
"""

import html
import re
from bisect import bisect_right
from collections.abc import Callable, Container, Iterable
from functools import cache
from itertools import accumulate, chain, compress, groupby, product, repeat
from operator import itemgetter
from unicodedata import category, normalize

from plainpage.model.words import strip_controls
from plainpage.reading.nodes import Stretch

# Control characters mark what a quote may leave out.
# Each of these stands before and after a stretch of its kind. Their codes are distinct bits.
EXTRA = "\x01"
"""Only the Markdown has it: an image's description, a formula's dollars, a repeated cell."""
NOTE = "\x02"
LIST_NUMBER = "\x04"
STRUCK = "\x08"
OPTIONAL = EXTRA + NOTE + LIST_NUMBER + STRUCK

SEAM = "\x03"
"""A browser's text may differ from ours here."""
FORMULA = "\x05"
"""Before and after TeX, which a browser shows as something else."""
# Both count as white space.
BLOCK = "\x1e"
SECTION = "\x1d"

# Python's patterns have no class for combining marks, so this is the inside of one.
_MARK_RUNS = groupby(map(chr, range(0x10000)), lambda char: category(char)[0])
MARK = "".join([f"{chars[0]}-{chars[-1]}" for kind, [*chars] in _MARK_RUNS if kind == "M"])
CURRENCY = "[$¢-¥֏؋৳฿៛₠-⃀]"
RAISED = "⁰¹²³⁴-⁹"
# Thai, Lao, Burmese, Khmer, kana and Han have no spaces, so each character counts as a word.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u30ff\u3400-\u9fff\U00020000-\U0003ffff"
LETTER = rf"[^\W\d_{RAISED}₀-₉{UNSPACED}]"
ELLIPSIS = r"\.(?:\ ?\.){2,}+"

_TOKEN = re.compile(
    rf"""\s?+ ( [a-zA-Z]++ (?![^\0-\x7f])  # the space and this first kind only save time
    | {LETTER}++ (?:[{MARK}]++ {LETTER}*+)*+
    | (?<=\d) (?=[⁻{RAISED}])  # empty, for the ^ between a number and its raised power
    | (?:(?<![\w.)\]"'{NOTE}])\.)? \d++ (?:[.,]\d++)*+
    | [{RAISED}]++ | [₀-₉]++
    | [^\s"'•◦▪{SEAM}{FORMULA}{OPTIONAL}] [{MARK}]*+
    )""",
    re.X,
)
_RUN = re.compile(rf"[{OPTIONAL}]|[^{OPTIONAL}]{{1,500}}+[^\s{OPTIONAL}]*+")
_MAYBE_NOTHING = re.compile(rf"-[-–]*+|–[-–]*+|{ELLIPSIS}|\^")
_SIGN = re.compile(
    rf"""(?<!{LETTER}) (?<![\d%°)\]{MARK}{NOTE}]) (?<![\w.,]["']) [-–] (?={CURRENCY}?\.?\d)
    | (?<=\d[eE]) - (?=\d)
    | (?<=\b[A-Za-z]) - (?![^\s.,)])  # a grade, a blood group
    | (?<![^\s"'(\[]) (?<!\S["']) [-–]{{1,2}} (?={LETTER})  # a command's flag
    """,
    re.X,
)
# It may be a range, a subtraction, or a sign that has come loose.
_BEFORE_A_NUMBER = re.compile(rf"[-–]++\s*+{CURRENCY}?\d")
_POWER = re.compile(r"(?<=\d)\^|\^(?![-+]?\d)")
_STACKED_MARKS = re.compile(f"[{MARK}][{MARK}]{{1,7}}")
_STOPS = {"。": ". ", "、": ", ", "！": "! ", "？": "? "}
_SPELLINGS = {
    **dict.fromkeys("‘’‚‛‹›`´′ʼ", "'"),
    **dict.fromkeys("“”„‟«»「」『』〝〞〟″", '"'),
    **dict.fromkeys("-‐‑−－", "-"),
    **{char: char for char in "⁰¹²³⁴⁵⁶⁷⁸⁹⁻₀₁₂₃₄₅₆₇₈₉™"},
} | {**_STOPS, "⁄": "/", "⋯": "...", "―": "–"}
_ON_THE_LINE = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻₀₁₂₃₄₅₆₇₈₉", "0123456789-0123456789")
_BITS = {mark: ord(mark) for mark in OPTIONAL}
_MAX_SPELLING = 4
_SLICE = 512

_TARGET = r"""\]\((?:[^\s()]|\([^\s()]*+\))*+(?:\ "[^"]*+")?(?:\)|\Z)"""
_SYNTAX = re.compile(
    rf"""
      \\(?P<escaped>[!-/:-@\[-`{{-~])
    | (?P<fence>```++)[\w+\#.-]*+\n(?P<lines>(?s:.*?))(?P=fence)
    | (?P<gap>```++[\w+\#.-]*+$ | <!--.*?--> | \[page\ \d+(?:\ \(printed\ [^\]]*)?\] | <br\ ?/?> | \\$ | :?---++:? )
    | (?P<ticks>`++)(?P<code>.+?)(?P=ticks)
    | (?P<tex>\$(?![\s\d]++[.,\ ])[^$\n]++(?<!\s)\$(?!\d))
    | \[\^(?P<note>[^\]]++)\](?::(?=\ ))?
    | <(?P<address>https?://[^\s<>]++)>
    | (?P<raise><sup>(?=[-−+]?\d))
    | (?P<tag></?(?:su[bp]|em|strong|del)>)
    | (?P<entity>&\#?\w{{1,32}};)
    | \[(?P<initial>[^\W\d])\](?=\w)  # an editor's change of case: "[T]he tide"
    | (?P<open>!?\[) | (?P<target>{_TARGET}) | (?P<label>\]\[[^\]^]*+\]) | (?P<close>\])
    | (?P<start>^[\ \t"“]*+(?:(?:>|[-+*]|\#{{1,6}})(?:[^\S\n]++|$))++ | (?<=\s)\#{{2,6}}\ )
    | (?<![^\s>])(?P<number>\d{{1,9}})\)(?=\ )
    | (?P<emphasis>\*++|_++)
    | (?P<pipe>\|)
    """,
    re.X | re.M,
)
_OMISSION = re.compile(rf"[\[(]\s*+{ELLIPSIS}\s*+[\])]|{ELLIPSIS}")
_LOOSE_START = re.compile(r"""^[\s"']*+[.,;:](?!\w)""")
_SCRIPT = re.compile(r"([_^])(?:\(([^()]+)\)|([-−+]?[^\W_]+))")
_ENDINGS = frozenset(".,;:!।،")
_DOUBTFUL = ("start", "emphasis", "pipe", "bracket")
_UNBRACKETED = {"[": "", "![": " "}
_REPLACEMENTS = {"raise": "^", "gap": " ", "tag": "", "target": ""}

Reading = tuple[tuple[str, ...], ...]
"""The words of each piece between ellipses."""


class _Spellings(dict[int, str]):
    """For `str.translate`: one way to write each character, in its own case."""

    def __missing__(self, code: int) -> str:
        char = chr(code)
        parts = normalize("NFKD", char)
        if char in _SPELLINGS:
            spelling = _SPELLINGS[char]
        elif category(char) == "Cf" or "\ufe00" <= char <= "\ufe0f":
            spelling = ""
        elif category(char) == "Pd":
            spelling = "–"
        elif parts == char or len(parts) > _MAX_SPELLING:
            spelling = char
        else:
            # Without the space, 1½ would be 11/2.
            spelling = " " * ("⁄" in parts) + parts.translate(self)
        self[code] = spelling
        return spelling


def respell(text: str) -> str:
    return text.translate(_Spellings())


def _caseless(word: str) -> str:
    if word.isascii():
        return word.lower() or "^"
    # Turkish has an i with a dot and one without, in either case.
    return word.translate(_ON_THE_LINE).casefold().replace("i\u0307", "i").replace("ı", "i")


def _if_meaningful(found: re.Match[str]) -> str:
    """A sign, a dash before a number, or the ^ of a power. Anything else becomes as many spaces."""
    text, at = found.string, found.start()
    kinds = ((_SIGN, "-"), (_BEFORE_A_NUMBER, "–"), (_POWER, "^"))
    return next((word for kind, word in kinds if kind.match(text, at)), "").ljust(len(found[0]))


class Tokens:
    """The words of `plain`, which is the respelt source.

    A page may have millions, so no Python code runs for each, and their offsets are worked out
    only for the runs of text that are asked about.
    """

    def __init__(self, source: str) -> None:
        self.source, self._spellings = source, _Spellings()
        starts = range(0, len(source), _SLICE)
        slices = [source[at : at + _SLICE].translate(self._spellings) for at in starts]
        self._slice_starts = [0, *accumulate(map(len, slices))]
        self.plain = _STACKED_MARKS.sub(lambda marks: normalize("NFD", marks[0]), "".join(slices))
        self._cleared = text = _MAYBE_NOTHING.sub(_if_meaningful, self.plain)
        self._spans = cache(lambda run: [token.span(1) for token in _TOKEN.finditer(text, *run)])
        self._runs: list[tuple[int, Stretch]] = []
        self.words: list[str] = []
        self.kinds = bytearray()
        """For each word, the bits of the optional stretches that it lies in."""
        fold, kind = cache(_caseless), 0  # equal words share one string, which spares memory
        for run in _RUN.finditer(text):
            kind ^= _BITS.get(run[0], 0)
            if found := _TOKEN.findall(text, *run.span()):
                self._runs.append((len(self.words), run.span()))
                self.words += map(fold, found)
                self.kinds += bytes([kind]) * len(found)

    def span(self, index: int) -> Stretch:
        """Where a word stands in `plain`."""
        first, run = self._runs[bisect_right(self._runs, index, key=itemgetter(0)) - 1]
        return self._spans(run)[index - first]

    def word_from(self, offset: int) -> int:
        return next(_TOKEN.finditer(self._cleared, offset)).start(1)

    def in_source(self, offset: int) -> int:
        """Where an offset in `plain` lies in the source."""
        index = bisect_right(self._slice_starts, offset) - 1
        at, reached = index * _SLICE, self._slice_starts[index]
        while reached < offset:
            reached += len(self._spellings[ord(self.source[at])])
            at += 1
        return min(at, len(self.source))

    def is_outside(self, *kinds: str) -> bytearray:
        """For each word, whether it lies in no stretch of these kinds."""
        bits = sum(map(ord, kinds))
        return self.kinds.translate(bytes([not code & bits for code in range(256)]))


def speller(sought: Iterable[Iterable[str]]) -> Callable[[Iterable[str]], str]:
    """It writes one character for each word, so that `str.find` searches for the sought words."""
    codes = {word: chr(code) for code, word in enumerate(set(chain(*sought)), 1)}
    return lambda words: "".join(map(codes.get, words, repeat("\0")))


def readings_of(quote: str, scripts: Container[str]) -> list[Reading]:
    """The literal one first. Each kind of sign that may or may not be syntax is tried both ways.

    `scripts` are the page's raised and lowered texts, which our text format writes after ^ and _.
    """

    def tagged(found: re.Match[str]) -> str:
        tag, script = "sup" if found[1] == "^" else "sub", found[2] or found[3]
        return f"<{tag}>{script}</{tag}>" if script in scripts else found[0]

    quote = strip_controls(quote)
    texts = [quote, without_syntax(_SCRIPT.sub(tagged, quote), ())]
    for choice in product((False, True), repeat=len(_DOUBTFUL)):
        texts.append(without_syntax(quote, set(compress(_DOUBTFUL, choice))))
    if quote.count("`") % 2:  # it may start inside code
        texts.append(without_syntax(f"`{quote}"))
    lines = [" ".join(respell(text).split()) for text in dict.fromkeys(texts)]
    # An ellipsis may also be the page's own.
    splits = dict.fromkeys([*(tuple(_OMISSION.split(line)) for line in lines), *zip(lines)])
    return [reading for reading in dict.fromkeys(map(_reading, splits)) if reading]


def _reading(texts: tuple[str, ...]) -> Reading:
    pieces = []
    for piece in texts:
        words = Tokens(_LOOSE_START.sub("", piece)).words
        while words and words[-1] in _ENDINGS:
            words.pop()
        if words:
            pieces.append(tuple(words))
    return tuple(pieces) if any(map(is_word, chain(*pieces))) else ()


def is_word(token: str) -> bool:
    return token[0].isalnum() or token[-1].isalnum()


def without_syntax(quote: str, syntax: Container[str] = _DOUBTFUL) -> str:
    parts, opened, at = list[str](), list[int](), 0
    for found in _SYNTAX.finditer(quote):
        parts += quote[at : found.start()], _meaning(found, syntax)
        at = found.end()
        if found.lastgroup == "open":
            opened.append(len(parts) - 1)
        elif found.lastgroup in ("target", "label", "close") and opened:
            index = opened.pop()
            if not parts[-1]:
                parts[index] = parts[-1] = _UNBRACKETED[parts[index]]
    for index in opened if "bracket" in syntax else ():  # the quote ends inside a link's words
        parts[index] = _UNBRACKETED[parts[index]]
    return "".join([*parts, quote[at:]])


def _meaning(found: re.Match[str], syntax: Container[str]) -> str:
    kind, text = found.lastgroup or "", found[0]
    start, end = found.span()
    before, after = found.string[start - 1 : start], found.string[end : end + 1]
    match kind:
        case "escaped" | "address":
            return found[kind]
        case "lines":
            # In a quotation, each line of the code has its mark.
            is_quoted = found["lines"].rstrip(" ").endswith(">")
            return "\n" + re.sub(r"(?m)^[> ]*?> ?" if is_quoted else "^", "", found["lines"])
        case "code":
            return found["code"].replace("\\|", "|") if "pipe" in syntax else found["code"]
        case "note":
            is_definition = before in ("", "\n", " ")
            colon = ":" if text.endswith(":") and not is_definition else ""
            return (" " if "bracket" in syntax else f"[{found[kind]}]") + colon
        case "entity":
            return html.unescape(text)
        case "number" if "bracket" in syntax:
            return f"{found[kind]}."
        case "initial" if "bracket" in syntax:
            return found[kind]
        case "label" if "bracket" in syntax:
            return ""
        case "start" | "pipe" if kind in syntax:
            return " "
        case "emphasis" if kind in syntax:
            around = before + after
            is_inside = around.isdigit() or (text[0] == "_" and around.isalnum())
            return text if len(around) == 2 and (is_inside or around == "  ") else ""
    return _REPLACEMENTS.get(kind, text)
