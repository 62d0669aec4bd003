"""A list of URLs, one a line, as people and their editors save it."""

import json
import re
import sys
from collections.abc import Iterator
from io import BufferedReader, TextIOWrapper
from pathlib import Path
from typing import cast

from plainpage.model.errors import Code, Error

_MAX_LINE_CHARS = 20_000
# Two lists that were joined leave a byte-order mark in the middle.
_INVISIBLE = re.compile("[\ufeff\u200b\u200e\u200f\u2060\x1a]")
_COMMENT = re.compile(r"(?:^|\s)#.*")
_QUOTED = re.compile(r"""["'<“‘](.*)["'>”’],?""")


def read_lines(file: Path) -> Iterator[str]:
    """The URL of each line, as it is read. It is empty for a blank line or a comment."""
    try:
        stream = cast(BufferedReader, sys.stdin.buffer) if str(file) == "-" else file.open("rb")
        # It knows UTF-8, UTF-16 and UTF-32, with or without a byte-order mark.
        encoding = json.detect_encoding(stream.peek(4))
        with TextIOWrapper(stream, encoding, errors="surrogateescape") as lines:
            while line := lines.readline(_MAX_LINE_CHARS):
                if "\0" in line or len(line) == _MAX_LINE_CHARS:
                    raise UnicodeError
                line = _COMMENT.sub("", _INVISIBLE.sub("", line)).strip()
                yield quoted[1].strip() if (quoted := _QUOTED.fullmatch(line)) else line
    except OSError as failure:
        raise Error(Code.FILE_ERROR, f"Cannot read {file}: {failure.strerror}.") from None
    except UnicodeError:
        message = f"{file} is not a text file with one URL on each line."
        raise Error(Code.FILE_ERROR, message) from None
