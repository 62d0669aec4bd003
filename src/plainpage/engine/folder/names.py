"""The path of a page's file."""

import os
import re
import unicodedata
from collections.abc import Iterator
from itertools import count
from urllib.parse import unquote

from plainpage.engine.folder.records import sha256
from plainpage.model.urls import parse_target

_UNSAFE = re.compile(r"[^\w.,=+@-]+")
_PAGE_SUFFIX = re.compile(r"\.(?:x?html?|php|aspx?|md)$", re.I)
_ROUTE_MARK = re.compile(r"(?:/index\.html?|/)?#!?/?")
_WINDOWS_DEVICE = re.compile(r"(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)", re.I)
_MAX_NAME_BYTES = 100
_MAX_FOLDERS = 12
_MAX_STEM_BYTES = 200


def stem_of(url: str, site: str | None = None) -> str:
    """Mirrors the URL's path. Pages that are not of `site` go below their host's name."""
    target = parse_target(url)
    path, _, query = _ROUTE_MARK.sub("/", target.path).partition("?")
    *folders, name = [unquote(segment) for segment in path.split("/")[1:]]
    if site is None:
        folders.insert(0, target.host + (f"_{target.port}" if target.port not in (80, 443) else ""))
    elif target.host.removeprefix("www.") != parse_target(site).host.removeprefix("www."):
        folders.insert(0, target.host)
    stem = _safe(_PAGE_SUFFIX.sub("", name) or "index")
    stem += f"-{_safe(unquote(query))}" if query else ""
    safe = [re.sub(r"(?i)\.md$", "_md", _safe(part)) for part in folders if part]
    return "/".join([*safe[:_MAX_FOLDERS], stem])


def possible_paths(stem: str, suffix: str, key: str, ending: str = "") -> Iterator[str]:
    """The best first. Several pages may want one name, and a file of the user's may have it.

    `ending` is the suffix of the input's own name, and `key` tells the input from all others.
    """
    *folders, name = stem.split("/")
    # No folder ends as a page does, so none can clash with one.
    folders = [f"{part}_" if part.lower().endswith(suffix) else part for part in folders]
    name = os.fsencode(name)[:_MAX_STEM_BYTES].decode(errors="ignore") or "_"
    stem = "/".join([*folders, name])
    yield stem + suffix
    if ending:
        yield stem + ending[:10] + suffix
    for attempt in count():
        mark = sha256(f"{key}{attempt or ''}")[:8]
        yield f"{stem}-{mark}{suffix}"


def folded(path: str) -> str:
    """Equal for paths that some file system takes for the same."""
    return unicodedata.normalize("NFC", path.casefold())


def _safe(name: str) -> str:
    """One ordinary file name: no separator, no leading dot, no device, not too long."""
    name = (
        _UNSAFE.sub("_", name).encode()[:_MAX_NAME_BYTES].decode(errors="ignore").strip(".") or "_"
    )
    return f"_{name}" if _WINDOWS_DEVICE.match(name) or name[0] == "-" else name
