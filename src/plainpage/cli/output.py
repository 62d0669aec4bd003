"""Content goes to stdout, always as UTF-8; everything else goes to stderr."""

import sys
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from plainpage.model.errors import Code, Error, codes_of
from plainpage.model.words import as_json, strip_controls


def emit(text: str, end: str = "\n") -> None:
    try:
        sys.stdout.buffer.write((text + end).encode(errors="replace"))
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        raise
    except OSError as failure:
        raise Error(Code.FILE_ERROR, f"Cannot write to stdout: {failure.strerror}.") from None


def emit_json(value: object, indent: int | None = None) -> None:
    emit(as_json(value, indent))


def emit_fields(result: Any, indent: int | None = None) -> None:
    """Those of a dataclass that has warnings, with their codes."""
    emit_json(asdict(result) | {"warning_codes": codes_of(result.warnings)}, indent)


def emit_header(save_as: str) -> None:
    """The first line of a CSV that has the rows of many pages."""
    if save_as.endswith(".csv"):
        from plainpage.model.rows import csv_header

        emit(csv_header(save_as), end="")


def say(message: str) -> None:
    """As one line, so that a file's name cannot forge another."""
    print("\\n".join(strip_controls(message).splitlines()), file=sys.stderr)


def warn(warnings: Iterable[str], about: object = "") -> None:
    for warning in warnings:
        say(f"warning: {about}: {warning}" if about else f"warning: {warning}")
