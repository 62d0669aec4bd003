"""Redirects written as a `Refresh` header or as `<meta http-equiv="refresh">`."""

import re

import turbohtml

from plainpage.model import media
from plainpage.model.urls import absolute, web_url

_HEAD_BYTES = 32 * 1024
_PROMPT_SECONDS = 5
_NOTICE_CHARS = 100  # enough for "If you are not redirected, click here"
_MENTION = re.compile(rb"http-equiv\s*=\s*[\"']?refresh")
_REFRESH = 'meta[http-equiv="refresh" i][content]:not(template *)'
_INSTRUCTION = re.compile(r"\s*(\d{1,9})[\d.]*\s*(?:[;,\s]\s*(?:url\s*=\s*)?(.*)|$)", re.I | re.S)
_NAVIGATION = re.compile(r"\blocation(?:(?:\.href)?\s*=[^=]|\.(?:replace|assign)\()")


def refresh_url(url: str, header: str | None, body: bytes) -> str | None:
    """The web page to which this one promptly sends a browser, if any."""
    stated, head = _destination(url, header or ""), body[:_HEAD_BYTES]
    if stated not in (None, url) or not _MENTION.search(head.lower()):
        return stated
    page = turbohtml.parse(media.decode(head, None, url))
    base = page.select_one("base[href]")
    meta = page.select_one(f"{_REFRESH}:not(noscript *)")
    if meta is None:
        meta = page.select_one(_REFRESH)
        if meta is None or len(body) > _HEAD_BYTES or not _is_only_a_redirect(page):
            return None
    if base is not None:
        return _destination(
            url, meta.attr("content") or "", absolute(url, base.attr("href") or url)
        )
    return _destination(url, meta.attr("content") or "")


def _destination(url: str, instruction: str, base: str | None = None) -> str | None:
    parts = _INSTRUCTION.match(instruction)
    if not parts or int(parts[1]) > _PROMPT_SECONDS:
        return None
    return web_url(base or url, (parts[2] or "").strip().strip("'\"") or url)


def _is_only_a_redirect(page: turbohtml.Document) -> bool:
    """An app's empty shell is not: its `<noscript>` leads to "Please enable JavaScript"."""
    scripts = [script.text for script in page.select("script")]
    for unseen in page.select("script, style, template, textarea, title, noscript"):
        unseen.extract()
    chars = len("".join(page.text.split()))
    return (
        chars <= _NOTICE_CHARS if any(map(_NAVIGATION.search, scripts)) else not (scripts or chars)
    )
