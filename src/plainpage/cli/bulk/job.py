"""What the command's process and its workers tell each other."""

import hashlib
from typing import NamedTuple

from plainpage._version import VERSION
from plainpage.cli.output import Format
from plainpage.model.errors import Code, Error
from plainpage.model.options import Options


class Job(NamedTuple):
    """What is wanted of every input."""

    options: Options
    format: Format
    chunk_size: int | None
    to_files: bool

    def stamp(self, *facts: object, body: bytes = b"") -> str:
        """Equal for two inputs that give the same output."""
        digest = hashlib.sha256(ascii((VERSION, self, facts)).encode())
        digest.update(body)
        return digest.hexdigest()[:32]


class Output(NamedTuple):
    data: bytes
    """A whole file, or whole lines for stdout."""
    warnings: list[str]
    stamp: str


class SkippedError(Error):
    """The input is no document. That is reported, but is no failure."""


def skipped(reason: str) -> SkippedError:
    return SkippedError(Code.CONTENT_TYPE_NOT_ALLOWED, reason)


def unreadable(failure: OSError) -> Error:
    return Error(Code.FILE_ERROR, f"Cannot read it: {failure.strerror}.")
