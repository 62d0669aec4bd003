"""Replies in which a site says no: bad statuses and bot challenges."""

import re
from collections.abc import Mapping, Sequence
from http.client import responses

from plainpage.model import media
from plainpage.model.download import Download
from plainpage.model.errors import Code, Error
from plainpage.model.urls import route_of
from plainpage.web.header_fields import seconds_until

BROWSER_HINT = "PLAINPAGE_RENDER=auto enables the browser, as does --render auto."
_SCRIPT = re.compile(rb"<script", re.I)
_BLOCKING_STATUSES = (401, 403, 451)
_MAX_CHALLENGE_BYTES = 300_000
_MAX_CHALLENGE_TEXT = 1500
_CHALLENGE_TITLE = re.compile(
    rb"<title[^<>]*>\s*(?:just a moment|attention required! \| cloudflare|access denied"
    rb"|access to this page has been denied|pardon our interruption|ddos-guard|robot check"
    rb"|robot or human\?|are you a (?:robot|human)\?|human verification|bot verification"
    rb"|vercel security checkpoint|checking your browser|client challenge"
    rb"|making sure you.{1,6}re not a bot|sucuri website firewall[^<]{0,40})"
    rb"(?:[\s.!]|\xe2\x80\xa6)*</title"
)
# Found in the markup of the vendors' interstitials, not in the scripts that watch normal pages.
_CHALLENGE_MARKUP = (
    b"_cf_chl_opt",
    b"cf-browser-verification",
    b"captcha-delivery.com",
    b"px-captcha",
    b"_incapsula_resource?cwudnsai",
    b"_incapsula_resource?swudnsai",
    b"window.gokuprops",
    b"anubis_challenge",
    b"/.well-known/sgcaptcha",
    b"sec-if-cpt-container",
    b"/errors/validatecaptcha",
)
_MARKUP = re.compile(rb"<(script|style|svg)\b.*?(?:</\1|\Z)|<[^>]*>?", re.S)


class NeedsBrowserError(Error):
    """A plain download cannot give the page, and the browser can."""


def refuse_home_page(download: Download) -> Download:
    """A site is not sent the fragment. So for a route in it, an app answers with its home page."""
    route, body = route_of(download.url) or route_of(download.final_url), download.body
    is_app = route and media.is_shown_as_html(body, download.content_type) and _SCRIPT.search(body)
    if is_app and f'id="{route[1:]}"'.encode() not in body:
        message = (
            "The URL's fragment is a route, whose page only the browser can read. "
            "To read what the site itself sends, leave the fragment out."
        )
        raise NeedsBrowserError(Code.NO_MATCH, message, hint=BROWSER_HINT)
    return download


def check_status(host: str, status: int, headers: Mapping[str, str]) -> None:
    if headers.get("cf-mitigated") == "challenge" or "x-amzn-waf-action" in headers:
        raise _challenged(host, status)
    if status == 206 and not _is_whole(headers.get("content-range", "")):
        message = f"{host} answered 206 Partial Content: it sent only a part of the page."
        raise Error(Code.UPSTREAM_ERROR, message, status_code=status)
    if 200 <= status < 300:
        return
    if status in _BLOCKING_STATUSES:
        code = Code.UPSTREAM_BLOCKED
    else:
        code = Code.RATE_LIMITED if status == 429 else Code.UPSTREAM_ERROR
    message = f"{host} answered {status} {responses.get(status, '')}".rstrip() + "."
    wait = _seconds_to_wait(headers.get("retry-after", ""))
    raise Error(code, message, status_code=status, retry_after=wait)


def check_challenge(host: str, status: int, html: bytes) -> None:
    """A challenge has a vendor's marks and next to no text; an article about one has text."""
    if len(html) > _MAX_CHALLENGE_BYTES:
        return
    html = html.lower()
    if not (_CHALLENGE_TITLE.search(html) or any(mark in html for mark in _CHALLENGE_MARKUP)):
        return
    text = b" ".join(_MARKUP.sub(b" ", html).split())
    if len(text) < _MAX_CHALLENGE_TEXT and not any(mark in text for mark in _CHALLENGE_MARKUP):
        raise _challenged(host, status)


def check_patterns(download: Download, patterns: Sequence[str]) -> None:
    """Treat the page as blocked if it holds one of the caller's phrases, in any letter case."""
    if not patterns:
        return
    text = media.decode(download.body, download.content_type).casefold()
    for pattern in patterns:
        if pattern.casefold() in text:
            message = f"The page matches the block pattern {pattern!r}."
            raise Error(Code.UPSTREAM_BLOCKED, message, status_code=download.status_code)


def _is_whole(content_range: str) -> bool:
    span = re.fullmatch(r"bytes 0-([0-9]{1,18})/([0-9]{1,18})", content_range, re.I)
    return span is not None and int(span[1]) + 1 == int(span[2])


def _challenged(host: str, status: int) -> Error:
    message = f"{host} answered with a bot challenge instead of the page."
    return Error(Code.UPSTREAM_BLOCKED, message, status_code=status)


def _seconds_to_wait(retry_after: str) -> float | None:
    """RFC 9110, 10.2.3: a count of seconds, or a date."""
    if re.fullmatch(r"[0-9]{1,9}", retry_after):
        return float(retry_after)
    seconds = seconds_until(retry_after)
    return seconds and max(0.0, seconds)
