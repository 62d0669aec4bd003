"""The name of a page's file."""

import re
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from urllib.parse import unquote

from plainpage.cli.saving import sha256
from plainpage.model.urls import parse_target

_UNSAFE = re.compile(r"[^\w.,=+@-]+")
_PAGE_SUFFIX = re.compile(r"\.(?:x?html?|php|aspx?|md)$", re.I)
_WINDOWS_DEVICE = re.compile(r"(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)", re.I)
_MAX_NAME_BYTES = 100
_MAX_FOLDERS = 12


def relative_path(url: str, site: str, suffix: str = ".md") -> Path:
    """Mirrors the URL's path; pages of other sites go below their host's name."""
    target = parse_target(url)
    path, _, query = target.path.partition("?")
    *folders, name = [unquote(segment) for segment in path.split("/")[1:]]
    if target.host.removeprefix("www.") != parse_target(site).host.removeprefix("www."):
        folders.insert(0, target.host)
    stem = _safe(_PAGE_SUFFIX.sub("", name) or "index") + (
        f"-{_safe(unquote(query))}" if query else ""
    )
    # No folder ends as a page does, so none can clash with one.
    safe = [re.sub(rf"(?i)\{suffix}$", f"_{suffix[1:]}", _safe(part)) for part in folders if part]
    return Path(*safe[:_MAX_FOLDERS], stem + suffix)


def possible_paths(url: str, site: str, suffix: str) -> Iterator[str]:
    """The best first. Several URLs may have one name, and so may a file of the user's."""
    path = relative_path(url, site, suffix)
    yield path.as_posix()
    for attempt in count():
        mark = sha256(f"{url}{attempt or ''}")[:8]
        yield path.with_stem(f"{path.stem}-{mark}").as_posix()


def _safe(name: str) -> str:
    """One ordinary file name: no separator, no leading dot, no device, not too long."""
    name = (
        _UNSAFE.sub("_", name).encode()[:_MAX_NAME_BYTES].decode(errors="ignore").strip(".") or "_"
    )
    return f"_{name}" if _WINDOWS_DEVICE.match(name) or name[0] == "-" else name
