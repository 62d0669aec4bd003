"""The header fields of one hop: those that we add to a request, and those kept from a reply."""

import re
import time
from collections.abc import Iterable, Mapping
from email.utils import mktime_tz, parsedate_tz

from plainpage.model import media
from plainpage.model.download import VALIDATORS, Version

_KEPT = ("etag", "last-modified", "cache-control", "content-disposition")
_MAX_KEPT_CHARS = 2048
_LIST_ITEM = re.compile(r'(?:"[^"]*"|[^,\n])+')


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


def conditions(previous: Version) -> dict[str, str]:
    """The headers that ask for a 304 if the page is still this one."""
    return {VALIDATORS[n]: value for n, value in previous.validators.items() if value.isascii()}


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
