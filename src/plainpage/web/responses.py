"""What a site's response says: the header fields that count, a refusal, or where to go instead."""

import re
import time
from collections.abc import Iterable, Mapping, Sequence
from email.utils import mktime_tz, parsedate_tz
from http.client import responses as phrases

import turbohtml

from plainpage.model import media
from plainpage.model.download import VALIDATORS, Download, Version
from plainpage.model.errors import Code, Error
from plainpage.model.urls import absolute, route_of, web_url

_KEPT = ("etag", "last-modified", "cache-control", "content-disposition")
_MAX_KEPT_CHARS = 2048
_LIST_ITEM = re.compile(r'(?:"[^"]*"|[^,\n])+')
BROWSER_HINT = "PLAINPAGE_RENDER=auto enables the browser, as does --render auto."
_SCRIPT = re.compile(rb"<script", re.I)
_CODES = dict.fromkeys((401, 403, 451), Code.UPSTREAM_BLOCKED) | {429: Code.RATE_LIMITED}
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
# For redirects that are written as a refresh.
_HEAD_BYTES = 32 * 1024
_PROMPT_SECONDS = 5
_NOTICE_CHARS = 100  # enough for "If you are not redirected, click here"
_MENTION = re.compile(rb"http-equiv\s*=\s*[\"']?refresh")
_REFRESH = 'meta[http-equiv="refresh" i][content]:not(template *)'
_INSTRUCTION = re.compile(r"\s*(\d{1,9})[\d.]*\s*(?:[;,\s]\s*(?:url\s*=\s*)?(.*)|$)", re.I | re.S)
_NAVIGATION = re.compile(r"\blocation(?:(?:\.href)?\s*=[^=]|\.(?:replace|assign)\()")


class NeedsBrowserError(Error):
    """A plain download cannot give the page, and the browser can."""


class TooManyRedirectsError(Error):
    """The site answered every time, but never with a page."""


def with_private(usual: Mapping[str, str], private: Mapping[str, str]) -> dict[str, str]:
    """A caller's headers replace ours, but cookies merge, and the site's newer value wins."""
    headers = {name.lower(): (name, value) for name, value in usual.items()}
    for name, value in private.items():
        if name.lower() == "cookie" and "cookie" in headers:
            from_site = headers["cookie"][1].split("; ")
            renewed = {cookie.partition("=")[0] for cookie in from_site}
            given = filter(None, map(str.strip, value.split(";")))
            value = "; ".join([c for c in given if c.partition("=")[0] not in renewed] + from_site)
        headers[name.lower()] = name, value
    return dict(headers.values())


def conditions(previous: Version | None, url: str) -> dict[str, str]:
    """The headers that ask for a 304 if the page is still this one."""
    validators = previous.validators if previous and previous.final_url == url else {}
    return {VALIDATORS[name]: value for name, value in validators.items() if value.isascii()}


def confirms(previous: Version, reply: Mapping[str, str]) -> bool:
    """Whether a 304 is about this version. To a date, sites also answer so for an older page."""
    if "etag" in previous.validators:
        return True
    date = reply.get("last-modified")
    return date == previous.validators["last-modified"] if date else previous.is_accepted


def seconds_until(date: str) -> float | None:
    """None if it is no HTTP date."""
    try:
        parsed = parsedate_tz(date)
        return mktime_tz(parsed) - time.time() if parsed else None
    except (ValueError, OverflowError):
        return None


def kept(headers: Iterable[tuple[str, str]]) -> dict[str, str]:
    found: dict[str, str] = {}
    for name, value in headers:
        if (name := name.lower()) in _KEPT:
            if name == "cache-control" and name in found:
                value = f"{found[name]}, {value}"
            if not value.isascii():  # aiohttp keeps bytes that are not UTF-8 as surrogates
                value = value.encode(errors="surrogateescape").decode(errors="replace")
            if len(value) <= _MAX_KEPT_CHARS and value.isprintable():
                found[name] = value
    # A date counts whole seconds, so it would miss another edit within the present one.
    if "last-modified" in found and (seconds_until(found["last-modified"]) or 0) > -1:
        del found["last-modified"]
    return found


def content_type(values: Iterable[str]) -> str | None:
    """The last type counts, though a repeat keeps the charset (Fetch: "extract a MIME type")."""
    chosen = None
    for value in map(str.strip, _LIST_ITEM.findall(",".join(values))):
        kind = media.essence(value)
        if chosen is None or (
            "/" in kind and (kind != media.essence(chosen) or "charset" in value.lower())
        ):
            chosen = value
    return chosen


def refuse_home_page(download: Download) -> Download:
    """A site is not sent the fragment. So for a route in it, an app answers with its home page."""
    route, body = route_of(download.url) or route_of(download.final_url), download.body
    is_app = route and media.is_shown_as_html(body, download.content_type) and _SCRIPT.search(body)
    if is_app and f'id="{route[1:]}"'.encode() not in body:
        problem = "The URL's fragment is a route, whose page only the browser can read."
        message = f"{problem} To read what the site itself sends, leave the fragment out."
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
    message = f"{host} answered {status} {phrases.get(status, '')}".rstrip() + "."
    wait = _seconds_to_wait(headers.get("retry-after", ""))
    code = _CODES.get(status, Code.UPSTREAM_ERROR)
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
    text = media.decode(download.body, download.content_type).casefold() if patterns else ""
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


def refresh_url(url: str, header: str, body: bytes) -> str | None:
    """The web page to which a `Refresh` header or `<meta>` promptly sends a browser, if any."""
    stated, head = _destination(url, header, url), body[:_HEAD_BYTES]
    if stated not in (None, url) or not _MENTION.search(head.lower()):
        return stated
    page = turbohtml.parse(media.decode(head, None, url))
    element = page.select_one("base[href]")
    base = None if element is None else absolute(url, element.attr("href") or url)
    meta = page.select_one(f"{_REFRESH}:not(noscript *)")
    if meta is None:
        meta = page.select_one(_REFRESH)
        if meta is None or len(body) > _HEAD_BYTES or not _is_only_a_redirect(page):
            return None
    return _destination(url, meta.attr("content") or "", base or url)


def _destination(url: str, instruction: str, base: str) -> str | None:
    parts = _INSTRUCTION.match(instruction)
    if not parts or int(parts[1]) > _PROMPT_SECONDS:
        return None
    return web_url(base, (parts[2] or "").strip().strip("'\"") or url)


def _is_only_a_redirect(page: turbohtml.Document) -> bool:
    """An app's empty shell is not: its `<noscript>` leads to "Please enable JavaScript"."""
    scripts = [script.text for script in page.select("script")]
    for unseen in page.select("script, style, template, textarea, title, noscript"):
        unseen.extract()
    chars = len("".join(page.text.split()))
    navigates = any(map(_NAVIGATION.search, scripts))
    return chars <= _NOTICE_CHARS if navigates else not (scripts or chars)
