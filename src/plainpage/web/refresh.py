"""Redirects written as a `Refresh` header or as `<meta http-equiv="refresh">`."""

import re
from html.parser import HTMLParser

from plainpage.model.urls import absolute, web_url

_HEAD_BYTES = 32 * 1024
_PROMPT_SECONDS = 5
_NOTICE_CHARS = 100  # enough for "If you are not redirected, click here"
_MENTION = re.compile(rb"http-equiv\s*=\s*[\"']?refresh")
_INSTRUCTION = re.compile(r"\s*(\d{1,9})[\d.]*\s*[;,\s]\s*(?:url\s*=\s*)?(.+)", re.I | re.S)
_NAVIGATION = re.compile(r"\blocation(?:(?:\.href)?\s*=[^=]|\.(?:replace|assign)\()")
_UNSEEN = ("script", "style", "template", "textarea", "title")


def refresh_url(url: str, header: str | None, body: bytes) -> str | None:
    """The web page to which this one promptly sends a browser, if any."""
    if header and (following := _destination(url, header)):
        return following
    head = body[:_HEAD_BYTES]
    if not _MENTION.search(head.lower()):
        return None
    page = _RefreshFinder()
    # Older releases of html.parser raise on "<![", which a browser reads as a comment.
    page.feed(head.decode(errors="replace").replace("<![", "<!"))
    instruction = page.refresh
    if not instruction and len(body) <= _HEAD_BYTES and page.is_only_a_redirect:
        instruction = page.noscript_refresh
    return _destination(absolute(url, page.base or url) or url, instruction or "")


def _destination(base: str, instruction: str) -> str | None:
    parts = _INSTRUCTION.match(instruction)
    if not parts or int(parts[1]) > _PROMPT_SECONDS:
        return None
    return web_url(base, parts[2].strip().strip("'\""))


class _RefreshFinder(HTMLParser):
    CDATA_CONTENT_ELEMENTS = _UNSEEN  # type: ignore[misc]
    base: str | None = None
    refresh: str | None = None
    noscript_refresh: str | None = None
    _unseen: str | None = None
    _is_in_noscript = _has_script = _script_navigates = False
    _text_chars = 0

    @property
    def is_only_a_redirect(self) -> bool:
        """An app's empty shell is not: its `<noscript>` leads to "Please enable JavaScript"."""
        if self._script_navigates:
            return self._text_chars <= _NOTICE_CHARS
        return not self._has_script and not self._text_chars

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        values = dict(attrs)
        self._unseen = tag if tag in _UNSEEN else None
        self._has_script |= tag == "script"
        self._is_in_noscript |= tag == "noscript"
        if tag == "base":
            self.base = self.base or values.get("href")
        elif tag == "meta" and (values.get("http-equiv") or "").lower() == "refresh":
            if self._is_in_noscript:
                self.noscript_refresh = self.noscript_refresh or values.get("content")
            else:
                self.refresh = self.refresh or values.get("content")

    def handle_endtag(self, tag: str) -> None:
        self._unseen = None
        self._is_in_noscript &= tag != "noscript"

    def handle_data(self, data: str) -> None:
        if self._unseen == "script":
            self._script_navigates |= bool(_NAVIGATION.search(data))
        elif not self._unseen and not self._is_in_noscript:
            self._text_chars += len(data.strip())
