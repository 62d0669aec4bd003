"""Text as the words, numbers and signs that a faithful quote has to keep."""

import re
import unicodedata
from array import array
from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate, compress, groupby, repeat
from operator import not_, xor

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
_MARK_RUNS = groupby(map(chr, range(0x10000)), lambda char: unicodedata.category(char)[0])
MARK = "".join([f"{chars[0]}-{chars[-1]}" for kind, [*chars] in _MARK_RUNS if kind == "M"])
CURRENCY = "[$¢-¥֏؋৳฿៛₠-⃀]"
RAISED = "⁰¹²³⁴-⁹"
# Thai, Lao, Burmese, Khmer, kana and Han have no spaces, so each character counts as a word.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u30ff\u3400-\u9fff\U00020000-\U0003ffff"
LETTER = rf"[^\W\d_{RAISED}₀-₉{UNSPACED}]"
ELLIPSIS = r"\.(?:\ ?\.){2,}+"

# The second kind is empty: it stands for the ^ between a number and its raised power.
_TOKEN = re.compile(
    rf"""(
      {LETTER}++ (?:[{MARK}]++ {LETTER}*+)*+
    | (?<=\d) (?=[⁻{RAISED}])
    | (?:(?<![\w.)\]"'{NOTE}])\.)? \d++ (?:[.,]\d++)*+
    | [{RAISED}]++ | [₀-₉]++ | [{OPTIONAL}]
    | [^\s"'•◦▪{SEAM}{FORMULA}] [{MARK}]*+
    )""",
    re.X,
)
_MAYBE_NOTHING = re.compile(rf"[-–]++|{ELLIPSIS}|\^")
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
_STACKED_MARKS = re.compile(f"[{MARK}]{{2,8}}")
_SPELLINGS = {
    **dict.fromkeys("‘’‚‛‹›`´′ʼ", "'"),
    **dict.fromkeys("“”„‟«»「」『』〝〞〟″", '"'),
    **dict.fromkeys("-‐‑−－", "-"),
    **{char: char for char in "⁰¹²³⁴⁵⁶⁷⁸⁹⁻₀₁₂₃₄₅₆₇₈₉™"},
    "。": ". ",
    "、": ", ",
    "！": "! ",
    "？": "? ",
    "⁄": "/",
    "⋯": "...",
    "―": "–",
}
_ON_THE_LINE = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻₀₁₂₃₄₅₆₇₈₉", "0123456789-0123456789")
_BITS = {mark: ord(mark) for mark in OPTIONAL}
_MAX_SPELLING = 4
_STRETCH = 256


class _Spellings(dict[int, str]):
    """For `str.translate`: one way to write each character, in its own case."""

    def __missing__(self, code: int) -> str:
        char = chr(code)
        parts, category = unicodedata.normalize("NFKD", char), unicodedata.category(char)
        if char in _SPELLINGS:
            spelling = _SPELLINGS[char]
        elif category == "Cf" or "\ufe00" <= char <= "\ufe0f":
            spelling = ""
        elif category == "Pd":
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


class _Caseless(dict[str, str]):
    """Equal words also share one string, which spares a long page's memory."""

    def __missing__(self, word: str) -> str:
        folded = word.translate(_ON_THE_LINE).casefold() or "^"
        # Turkish has an i with a dot and one without, in either case.
        self[word] = folded = folded.replace("i\u0307", "i").replace("ı", "i")
        return folded


def _if_meaningful(found: re.Match[str]) -> str:
    """A sign, a dash before a number, or the ^ of a power. Anything else becomes as many spaces."""
    text, at = found.string, found.start()
    kinds = ((_SIGN, "-"), (_BEFORE_A_NUMBER, "–"), (_POWER, "^"))
    return next((word for kind, word in kinds if kind.match(text, at)), "").ljust(len(found[0]))


class Tokens:
    """`words[i]` stands at `plain[starts[i]:ends[i]]`, where `plain` is the respelt source."""

    def __init__(self, source: str) -> None:
        self.source = source
        self._spellings = _Spellings()
        stretches = [
            source[at : at + _STRETCH].translate(self._spellings)
            for at in range(0, len(source), _STRETCH)
        ]
        self._stretch_starts = [0, *accumulate(map(len, stretches))]
        self.plain = _STACKED_MARKS.sub(
            lambda marks: unicodedata.normalize("NFD", marks[0]), "".join(stretches)
        )
        # No Python code runs for each word, since a page may have millions.
        parts = _TOKEN.split(_MAYBE_NOTHING.sub(_if_meaningful, self.plain))
        offsets, tokens = array("I", accumulate(map(len, parts))), parts[1::2]
        bits = bytes(map(_BITS.get, tokens, repeat(0)))
        is_word = bytes(map(not_, bits))
        self.words = list(map(_Caseless().__getitem__, compress(tokens, is_word)))
        self.starts = array("I", compress(offsets[::2], is_word))
        self.ends = array("I", compress(offsets[1::2], is_word))
        self.kinds = bytes(compress(accumulate(bits, xor), is_word))
        """For each word, the bits of the optional stretches that it lies in."""

    def in_source(self, offset: int) -> int:
        """Where an offset in `plain` lies in the source."""
        index = bisect_right(self._stretch_starts, offset) - 1
        at, reached = index * _STRETCH, self._stretch_starts[index]
        while reached < offset:
            reached += len(self._spellings[ord(self.source[at])])
            at += 1
        return min(at, len(self.source))

    def is_outside(self, *kinds: str) -> bytes:
        """For each word, whether it lies in no stretch of these kinds."""
        bits = sum(map(ord, kinds))
        return self.kinds.translate(bytes([not code & bits for code in range(256)]))


class Alphabet:
    """One character for each word that is sought, so that `str.find` searches for words."""

    def __init__(self, sought: Iterable[str]) -> None:
        self._codes = {word: chr(code) for code, word in enumerate(dict.fromkeys(sought), 1)}

    def spell(self, words: Iterable[str]) -> str:
        return "".join(map(self._codes.get, words, repeat("\0")))
