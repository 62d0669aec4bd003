"""Request headers that a caller supplies. They are secrets, and belong to one origin."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from plainpage.model.errors import Code, Error
from plainpage.model.urls import Target

_MAX_HEADERS = 50
_MAX_CHARS = 16 * 1024
_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]{1,100}", re.A)  # RFC 9110, 5.1
_VALUE = re.compile(r"[\t -~]*")
# These say who we are, frame the request, or would make the reply something other than the page.
_RESERVED = re.compile(
    r"host|user-agent|content-length|transfer-encoding|connection|keep-alive|te|trailer|upgrade"
    r"|http2-settings|expect|proxy-.*|accept-encoding|range"
    r"|if-(?:match|none-match|modified-since|unmodified-since|range)",
    re.I,
)


@dataclass(frozen=True, slots=True)
class PrivateHeaders:
    origin: str
    pairs: tuple[tuple[str, str], ...] = field(repr=False)

    @property
    def digest(self) -> str:
        """Stands for the headers in a cache key."""
        pairs = sorted((name.lower(), value) for name, value in self.pairs)
        return hashlib.sha256(json.dumps([self.origin, pairs]).encode()).hexdigest()

    def covers(self, url: str) -> bool:
        """Their origin, and its https twin if that origin is http on the default port."""
        has_port = re.search(r":\d+$", self.origin)
        secure = self.origin if has_port else self.origin.replace("http:", "https:", 1)
        return url.startswith((f"{self.origin}/", f"{secure}/"))

    def for_target(self, target: Target) -> dict[str, str]:
        return dict(self.pairs) if self.covers(target.url) else {}


def private_headers(given: object, origin: str) -> PrivateHeaders | None:
    """Check a caller's mapping of names to values. No error shows a value."""
    if given is None:
        return None
    if not isinstance(given, Mapping):
        raise _invalid(f"expected a mapping of names to values, not {type(given).__name__}")
    if len(given) > _MAX_HEADERS:
        raise _invalid(f"there are more than {_MAX_HEADERS}")
    pairs: dict[str, tuple[str, str]] = {}
    chars = 0
    for position, (name, value) in enumerate(given.items(), 1):
        if not isinstance(name, str) or not _NAME.fullmatch(name):
            # A malformed name is often a whole "Name: value" line, so it is not shown.
            raise _invalid(f"name number {position} is not a header name, such as X-Api-Key")
        if _RESERVED.fullmatch(name):
            raise _invalid(f"{name} cannot be set")
        if name.lower() in pairs:
            raise _invalid(f"{name} is given twice")
        if not isinstance(value, str):
            raise _invalid(f"the value of {name} must be text, not {type(value).__name__}")
        chars += len(name) + len(value)
        if chars > _MAX_CHARS:
            raise _invalid(f"{name} takes them past the limit of {_MAX_CHARS:,} characters")
        if not _VALUE.fullmatch(value):
            raise _invalid(f"the value of {name} has a line break, control or non-ASCII character")
        pairs[name.lower()] = name, value.strip()
    return PrivateHeaders(origin, tuple(pairs.values())) if pairs else None


def _invalid(problem: str) -> Error:
    return Error(Code.INVALID_PARAM, f"headers: {problem}.", option="headers")
