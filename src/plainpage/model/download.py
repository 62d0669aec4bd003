"""What a site answered."""

import hashlib
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from plainpage.model.lazy import lazy

VALIDATORS = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}
"""Each reply header that names a version, and the request header that asks about it."""
UNMATCHED = "WAIT_FOR_UNMATCHED"
Capture = dict[str, str]
"""What a `step` in the browser took: the page's `url` and `html`, or the `url` of a screenshot."""


class Version(NamedTuple):
    """What to keep of a download, to learn later whether its page has changed. JSON can hold it."""

    final_url: str
    digest: str
    """Of the body, its type and its URL."""
    validators: dict[str, str]
    has_moved: bool = False
    """There were redirects, and all of them were permanent."""
    is_accepted: bool = True
    """False if it may be a maintenance page, whose date would hide the older page that returns.

    A 304 that answers a date must then repeat that date.
    """


@dataclass(frozen=True)
class Download:
    url: str
    final_url: str
    status_code: int
    """304 says that the previous version still holds. There is then no body."""
    content_type: str | None
    body: bytes
    redirects: int = 0
    rendered: bool = False
    headers: dict[str, str] = field(default_factory=dict, hash=False)
    """By lower-case name, and only etag, last-modified, cache-control and content-disposition."""
    warnings: dict[str, str] = field(default_factory=dict, hash=False)
    """By their codes."""
    captures: tuple[Capture, ...] = ()
    has_moved: bool = False
    """There were redirects, and all of them were permanent."""

    @property
    def is_unmatched(self) -> bool:
        return UNMATCHED in self.warnings

    def warning(self, code: str, message: str) -> Self:
        return replace(self, warnings=self.warnings | {code: message})

    @property
    def forbids_storing(self) -> bool:
        return "no-store" in self.headers.get("cache-control", "").lower()

    @lazy
    def version(self) -> Version:
        digest = hashlib.sha256(ascii((self.final_url, self.content_type)).encode())
        digest.update(self.body)
        validators = {name: self.headers[name] for name in VALIDATORS if name in self.headers}
        if self.rendered:  # what scripts build may change while the page that loads them does not
            validators = {}
        return Version(self.final_url, digest.hexdigest(), validators, self.has_moved)
