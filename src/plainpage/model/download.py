"""What a site answered."""

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Download:
    url: str
    final_url: str
    status_code: int
    content_type: str | None
    body: bytes
    redirects: int = 0
    rendered: bool = False
    refused_hosts: str = ""
    """Those that the page wanted in the browser, and that the caller's key may not read."""
    headers: dict[str, str] = field(default_factory=dict, hash=False)
    """By lower-case name, and only etag, last-modified, cache-control and content-disposition."""
    is_unchanged: bool = False
    """The site answered 304, so the body is that of the copy that we already had."""
    headers_withheld: bool = False
    """A redirect left the caller's origin, so this page was fetched without their headers."""
    is_unmatched: bool = False
    """The browser gave up waiting for the caller's selector."""
    has_moved: bool = False
    """There were redirects, and none of them was a temporary one."""
