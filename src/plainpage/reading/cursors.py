"""A cursor names one version of a page's content, and a place in it."""

import hashlib
import io
import pickle
import re
from dataclasses import replace
from typing import Any, NamedTuple

from plainpage.model.document import Document
from plainpage.model.errors import Code, Error

# The last release that changed how content is counted or frozen. Raising it voids older cursors.
_FORMAT_SINCE = "0.1.0"
_FORM = re.compile(r"([0-9a-f]{20})-(\d{1,10})-(\d{1,10})", re.A)
_VALUE_MODULES = (
    "plainpage.model.tree",
    "plainpage.formats.html.omitted.original",
    "plainpage.model.options",
    "plainpage.model.document",
    "plainpage.model.warnings",
)


class Cursor(NamedTuple):
    version: str
    offset: int
    length: int
    """Both as a `Ruler` counts."""

    def __str__(self) -> str:
        return f"{self.version}-{self.offset}-{self.length}"

    @classmethod
    def parse(cls, text: str) -> "Cursor":
        parts = _FORM.fullmatch(text)
        if not parts or int(parts[2]) >= int(parts[3]):
            raise Error(
                Code.INVALID_CURSOR, "The cursor is malformed: pass it on exactly as given."
            )
        return cls(parts[1], int(parts[2]), int(parts[3]))


def version_of(page: Document) -> str:
    # The same content has other omitted parts once something is excluded.
    excluded = (page.original and page.original.options.exclude) or ""
    identity = f"{_FORMAT_SINCE} {page.url} {page.markdown}{excluded}"
    return hashlib.sha256(identity.encode(errors="surrogatepass")).hexdigest()[:20]


def unknown_cursor() -> Error:
    message = (
        "The cursor has expired, or belongs to another page, key or kind of reply. "
        "Read the page again without it to get a new one."
    )
    return Error(Code.INVALID_CURSOR, message)


def freeze(page: Document) -> bytes:
    return pickle.dumps(replace(page))  # the copy leaves the cached formats behind


def thaw(frozen: bytes) -> Document:
    page: Document = _ValuesOnly(io.BytesIO(frozen)).load()
    return page


class _ValuesOnly(pickle.Unpickler):
    """Builds nothing but our own value classes, so a tampered store cannot run code."""

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name) if module in _VALUE_MODULES else None
        if not isinstance(found, type) or found.__module__ != module:
            raise pickle.UnpicklingError(f"{module}.{name} is not a value class")
        return found
