"""Which URLs belong to a crawl, and when two URLs are one page."""

import re
from collections import Counter
from functools import lru_cache
from typing import Any

import re2

from plainpage.engine.crawl.plan import Plan
from plainpage.model.options import invalid
from plainpage.model.urls import Target, parse_target, untracked, within_domain

_NOT_A_PAGE = re.compile(
    r"\.(?:jpe?g|png|gif|webp|avif|svg|ico|bmp|tiff?|mp[34]|m4a|webm|mov|avi|mkv|ogg|wav|flac|zip"
    r"|t?gz|bz2|xz|7z|rar|tar|whl|jar|deb|rpm|dmg|exe|msi|iso|apk|woff2?|ttf|otf|css)$",
    re.I,
)
# A dot alone does not make a name a file's: v1.2, 3.x and node.js are folders.
_FILE_NAME = re.compile(
    r"\.(?:[sxdp]?html?|php\d?|as[ph]x?|jspx?|jsf|cfm|cgi|pl|do|action|mdx?|rst|txt|xml|json|pdf)"
    r"(?:;|$)",
    re.I,
)
_MAX_SEGMENTS = 20
_MAX_SEGMENT_REPEATS = 3
_MAX_PARAMETERS = 10
_MAX_PATTERNS = 100


def clean(target: Target, *, ignore_query: bool = False) -> str:
    """The URL without tracking parameters and sessions' ids."""
    path, _, query = untracked(target.path).partition("?")
    kept = [part for part in query.split("&") if part]
    return target.origin + path + (f"?{'&'.join(kept)}" if kept and not ignore_query else "")


@lru_cache(4096)
def key_of(url: str) -> str:
    """What a folder knows a page by."""
    return clean(parse_target(url))


def identity(url: str) -> int:
    """Equal for clean URLs that differ only in scheme or the order of their parameters."""
    address, _, query = url.partition("://")[2].partition("?")
    return hash((address, *sorted(query.split("&"))) if query else address)


def same_site(one: Target, other: Target, *, subdomains: bool = False) -> bool:
    if one.port != other.port and {one.port, other.port} != {80, 443}:
        return False
    domain, host = one.host.removeprefix("www."), other.host.removeprefix("www.")
    return within_domain(host, domain) if subdomains else host == domain


def is_file(url: str) -> bool:
    return bool(_NOT_A_PAGE.search(url.partition("?")[0].partition("://")[2].partition("/")[2]))


def looks_endless(url: str) -> bool:
    """Relative links that pile up, and filters that combine without end."""
    address, _, query = url.partition("?")
    segments = [segment for segment in address.split("/")[3:] if segment]
    repeats = max(Counter(s for s in segments if not s.isdigit()).values(), default=0)
    too_long = len(segments) > _MAX_SEGMENTS or query.count("&") >= _MAX_PARAMETERS
    return too_long or repeats > _MAX_SEGMENT_REPEATS


def _compiled(name: str, patterns: tuple[str, ...]) -> list[Any]:
    """Callers write these, so they run on RE2, whose time is linear whatever the pattern."""
    if len(patterns) > _MAX_PATTERNS:
        raise invalid(name, f"has more than {_MAX_PATTERNS} patterns")
    options = re2.Options()
    options.log_errors, options.max_mem = False, 1 << 18
    try:
        return [re2.compile(pattern, options) for pattern in patterns]
    except (re2.error, UnicodeError) as error:
        cause = error.args[0].decode(errors="replace") if isinstance(error, re2.error) else error
        raise invalid(name, f"is not a valid RE2 pattern: {cause}") from None


class Scope:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._filters = {
            name: _compiled(name, getattr(plan, name))
            for name in ("include_paths", "exclude_paths", "include_hosts", "exclude_hosts")
            if getattr(plan, name)
        }
        self._starts: list[tuple[Target, str]] = []

    def start_at(self, target: Target) -> None:
        """Called with the start URL, and with where it redirected to."""
        path = target.path.partition("?")[0]
        folder, _, last = path.rpartition("/")
        is_in_folder = not last or _FILE_NAME.search(last) or is_file(target.url)
        self._starts.append((target, f"{folder}/" if is_in_folder else f"{path}/"))

    def covers(self, target: Target) -> bool:
        plan, path = self._plan, target.path.partition("?")[0]
        places = f"{path}/", f"{path.partition('#')[0]}/"  # an app's routes are below its page
        is_inside = any(
            same_site(start, target, subdomains=plan.subdomains)
            and (not plan.below_start or any(place.startswith(folder) for place in places))
            for start, folder in self._starts
        )
        path = target.url if plan.match_full_url else path
        return (is_inside or not plan.same_host) and all(
            any(pattern.search(path if "paths" in name else target.host) for pattern in patterns)
            == name.startswith("include")
            for name, patterns in self._filters.items()
        )
