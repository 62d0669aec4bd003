"""A list of URLs, one a line, as people and their editors save it."""

import re
import sys
from collections.abc import Iterator
from io import StringIO
from pathlib import Path

from plainpage.engine.conversion import read_file
from plainpage.model.errors import Code, Error
from plainpage.model.media import decode_text

_MAX_LINE_CHARS = 20_000
# Two lists that were joined leave a byte-order mark in the middle.
_INVISIBLE = re.compile("[\ufeff\u200b\u200e\u200f\u2060\x1a]")
_COMMENT = re.compile(r"(?:^|\s)#.*")
_QUOTED = re.compile(r"""["'<“‘](.*)["'>”’],?""")


def read_lines(file: Path) -> Iterator[str]:
    """Each line's URL. It is empty for a blank line or a comment."""
    for line in StringIO(decode_text(read_file(str(file), -1)), newline=None):
        if "\0" in line or len(line) > _MAX_LINE_CHARS:
            raise Error(Code.FILE_ERROR, f"{file} is not a text file with one URL on each line.")
        line = _COMMENT.sub("", _INVISIBLE.sub("", line)).strip()
        yield quoted[1].strip() if (quoted := _QUOTED.fullmatch(line)) else line
