"""Characters and words, in any script."""

import json
import re

# Scripts written without spaces: kana, Han, and their punctuation and full-width forms.
UNSPACED = "\u3000-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\uff00-\uff9f"

# Terminal controls, soft hyphens, zero-width spaces, byte-order marks, lone surrogates, and the
# tag characters that spell hidden ASCII. Joiners and direction marks carry meaning and stay.
_INVISIBLE = re.compile(
    "[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\xad\u200b\u2060\ufeff\ud800-\udfff\U000e0000-\U000e007f]"
)
_CONTROL = re.compile("[\x00-\x08\x0b\x0d-\x1f\x7f-\x9f\ud800-\udfff]")
# A terminal's colours and cursor moves, its links and titles, and its choice of character set.
_TERMINAL_CODE = re.compile(
    r"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|\][^\x07\x1b\n]*+(?:\x07|\x1b\\)|[()][0-B])"
)
# Terminals obey these, YAML refuses them, or some readers take them for the end of a line.
_UNPRINTABLE = "[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]"
_UNSPACED_RUN = re.compile(f"[{UNSPACED}][{UNSPACED}]*")  # found quicker than with a +
_LONE_SIGNS = re.compile(r"\s[^\w\s]++(?!\S)")


def _without_terminal_codes(text: str) -> str:
    return _TERMINAL_CODE.sub("", text) if "\x1b" in text else text


def strip_invisible(text: str) -> str:
    return text if text.isprintable() else _INVISIBLE.sub("", _without_terminal_codes(text))


def strip_controls(text: str) -> str:
    """For code and plain text, where every other character must stay as it is."""
    text = _without_terminal_codes(text)
    return _CONTROL.sub("", text.replace("\r\n", "\n").replace("\r", "\n"))


def as_json(value: object, indent: int | None = None) -> str:
    """Also valid YAML, and safe to print."""
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    return re.sub(_UNPRINTABLE, lambda match: f"\\u{ord(match[0]):04x}", text)


def collapse(text: str) -> str:
    """One line with single spaces. Most text is that already, and looking beats splitting."""
    line = text.strip()
    return line if line.isprintable() and "  " not in line else " ".join(line.split())


def tidy(text: str) -> str:
    """Collapsed, and without invisible characters."""
    line = collapse(text)
    return line if line.isprintable() else collapse(strip_invisible(line))


def count_words(text: str) -> int:
    """In scripts without spaces, two characters count as one word."""
    unspaced = sum((len(run) + 1) // 2 for run in _UNSPACED_RUN.findall(text))
    spaced = f" {_UNSPACED_RUN.sub(' ', text) if unspaced else text}"
    return unspaced + len(spaced.split()) - len(_LONE_SIGNS.findall(spaced))
