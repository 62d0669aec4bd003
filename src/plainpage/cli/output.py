"""Content goes to stdout, always as UTF-8; everything else goes to stderr."""

import json
import re
import sys
from collections.abc import Iterable
from dataclasses import asdict
from enum import StrEnum

from plainpage.model.document import Chunk
from plainpage.model.words import strip_controls

_TERMINAL_CONTROL = re.compile("[\x7f-\x9f]")


class Format(StrEnum):
    MARKDOWN = "markdown"
    TEXT = "text"
    HTML = "html"
    JSON = "json"
    CHUNKS = "chunks"


def emit(text: str, end: str = "\n") -> None:
    sys.stdout.buffer.write((text + end).encode(errors="replace"))
    sys.stdout.buffer.flush()


def as_json(value: object, indent: int | None = None) -> str:
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    return _TERMINAL_CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def chunk_lines(chunks: Iterable[Chunk], **known: str) -> str:
    return "".join([as_json(asdict(chunk) | known) + "\n" for chunk in chunks])


def emit_json(value: object, indent: int | None = None) -> None:
    emit(as_json(value, indent))


def say(message: str) -> None:
    print(strip_controls(message), file=sys.stderr)
