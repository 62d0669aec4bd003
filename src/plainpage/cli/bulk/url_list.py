"""A list of URLs, one a line, as people and their editors save it."""

import json
import re
import sys
from collections.abc import Iterator
from io import BufferedReader, TextIOWrapper
from pathlib import Path
from typing import cast

from plainpage.model.errors import Code, Error
from plainpage.model.urls import Target, parse_target

_MAX_LINE_CHARS = 20_000
# Two lists that were joined leave a byte-order mark in the middle.
_INVISIBLE = re.compile("[\ufeff\u200b\u200e\u200f\u2060\x1a]")
_COMMENT = re.compile(r"(?:^|\s)#.*")
_QUOTED = re.compile(r"""["'<“‘](.*)["'>”’],?""")
_NOT_UTF8 = re.compile("[\udc80-\udcff]")
_HAS_A_HOST = re.compile(r"https?:|[^/\s]*(?:\w[.:]\w|\]:?)|localhost\b", re.I)
_SECOND_URL = re.compile(r"[\s,;]https?://", re.I)


def read_lines(file: Path) -> Iterator[tuple[int, str]]:
    """The lines that are neither blank nor comments, with their numbers."""
    try:
        stream = cast(BufferedReader, sys.stdin.buffer) if str(file) == "-" else file.open("rb")
        # It knows UTF-8, UTF-16 and UTF-32, with or without a byte-order mark.
        encoding = json.detect_encoding(stream.peek(4))
        with TextIOWrapper(stream, encoding, errors="surrogateescape") as lines:
            for number, line in enumerate(iter(lambda: lines.readline(_MAX_LINE_CHARS), ""), 1):
                if "\0" in line or len(line) == _MAX_LINE_CHARS:
                    raise UnicodeError
                if line := _COMMENT.sub("", _INVISIBLE.sub("", line)).strip():
                    yield number, quoted[1].strip() if (quoted := _QUOTED.fullmatch(line)) else line
    except OSError as failure:
        raise Error(Code.FILE_ERROR, f"Cannot read {file}: {failure.strerror}.") from None
    except UnicodeError:
        message = f"{file} is not a text file with one URL on each line."
        raise Error(Code.FILE_ERROR, message) from None


def target_of(line: str) -> Target:
    if _NOT_UTF8.search(line):
        raise Error(Code.INVALID_URL, "The line is not UTF-8. Save the list as UTF-8.")
    # A column's heading, such as "url", would otherwise be taken for a host.
    if not _HAS_A_HOST.match(line):
        raise Error(Code.INVALID_URL, "The line is not a URL. A comment starts with #.")
    if "\t" in line or _SECOND_URL.search(line.partition("?")[0]) or " http" in line:
        raise Error(Code.INVALID_URL, "The line holds more than a URL. Put one on each line.")
    return parse_target(line)
