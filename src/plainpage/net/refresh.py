"""Redirects written as `<meta http-equiv="refresh">`."""

import re
from html.parser import HTMLParser

_HEAD_BYTES = 32 * 1024
_PROMPT_SECONDS = 5
_MENTION = re.compile(rb"http-equiv\s*=\s*[\"']?refresh", re.I)
_INSTRUCTION = re.compile(r"\s*(\d{1,9})[\d.]*\s*[;,\s]\s*(?:url\s*=\s*)?(.+)", re.I | re.S)


def refresh_location(body: bytes) -> str | None:
    """Where the page promptly sends a browser that runs scripts, if anywhere."""
    head = body[:_HEAD_BYTES]
    if b"refresh" not in head.lower() or not _MENTION.search(head):
        return None
    finder = _RefreshFinder()
    # Older releases of html.parser raise on "<![", which a browser reads as a comment.
    finder.feed(head.decode(errors="replace").replace("<![", "<!"))
    instruction = _INSTRUCTION.match(finder.content or "")
    if not instruction or int(instruction[1]) > _PROMPT_SECONDS:
        return None
    return instruction[2].strip().strip("'\"")


class _RefreshFinder(HTMLParser):
    CDATA_CONTENT_ELEMENTS = ("script", "style", "noscript", "template", "textarea")  # type: ignore[misc]
    content: str | None = None

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        values = dict(attrs)
        if tag == "meta" and (values.get("http-equiv") or "").lower() == "refresh":
            self.content = self.content or values.get("content")
