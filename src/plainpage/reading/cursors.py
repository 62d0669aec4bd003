"""A cursor names one version of a page's content, and a place in it."""

import hashlib
import io
import pickle
import re
from dataclasses import is_dataclass
from typing import Any, NamedTuple

from plainpage.model.document import Document
from plainpage.model.errors import Code, Error
from plainpage.model.version import VERSION

_FORM = re.compile(r"([0-9a-f]{20})-(\d{1,10})-(\d{1,10})", re.A)
_VALUE_PACKAGES = ("plainpage.model.", "plainpage.formats.")


class Cursor(NamedTuple):
    version: str
    offset: int
    length: int
    """Both as offsets of a `Node`."""

    def __str__(self) -> str:
        return f"{self.version}-{self.offset}-{self.length}"

    @classmethod
    def parse(cls, text: str) -> "Cursor":
        parts = _FORM.fullmatch(text)
        if not parts or int(parts[2]) >= int(parts[3]):
            message = "The cursor is malformed: pass it on exactly as given."
            raise Error(Code.INVALID_CURSOR, message)
        return cls(parts[1], int(parts[2]), int(parts[3]))


def version_of(page: Document) -> str:
    # The same content has other omitted parts once something is excluded.
    excluded = (page.original and page.original.options.exclude) or ""
    identity = f"{VERSION} {page.url} {page.markdown}{excluded}"
    return hashlib.sha256(identity.encode(errors="surrogatepass")).hexdigest()[:20]


def unknown_cursor() -> Error:
    message = (
        "The cursor has expired, or belongs to another page, key or kind of reply. "
        "Read the page again without it to get a new one."
    )
    return Error(Code.INVALID_CURSOR, message)


def freeze(page: Document) -> bytes:
    return pickle.dumps(page)


def thaw(frozen: bytes) -> Document | None:
    """None if it cannot be loaded, as when another version froze it. Take that for a miss."""
    try:
        page = _ValuesOnly(io.BytesIO(frozen)).load()
    except Exception:  # a damaged pickle can raise anything
        return None
    return page if isinstance(page, Document) else None


class _ValuesOnly(pickle.Unpickler):
    """Builds nothing but our own value classes, so a tampered store cannot run code."""

    def find_class(self, module: str, name: str) -> Any:
        found: Any = (
            super().find_class(module, name) if module.startswith(_VALUE_PACKAGES) else None
        )
        is_ours = isinstance(found, type) and found.__module__ == module
        if is_ours and (is_dataclass(found) or issubclass(found, tuple | str)):
            return found
        raise pickle.UnpicklingError(f"{module}.{name} is not a value class")
