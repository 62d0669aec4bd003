"""What the text of a robots.txt says to one crawler: RFC 9309, plus Crawl-delay and Sitemap."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import unquote_to_bytes

from plainpage.concurrency.timeslice import Timeslice

_PARSED_BYTES = 500 * 1024  # RFC 9309, 2.5
# Common misspellings count, and so does a line without its colon.
_LINE = re.compile(
    rb"\s*(?:(?P<agent>user[- ]?agent)|(?P<allow>allow)|(?P<disallow>d(?:iss?a|ias)ll?[oa]w)"
    rb"|(?P<delay>crawl[- ]delay)|(?P<sitemap>site-?maps?))(?:\s*:|\s)",
    re.I,
)
# The name ends where a version or a remark begins.
_PRODUCT = re.compile(rb"\*?([\w-]+)|(\*)")
_SECONDS = re.compile(rb"\d+\.?\d*|\.\d+")
_ENCODED_SLASH = re.compile(rb"%2f", re.I)
_KEY_BYTES = 4


class _Rule(NamedTuple):
    """Of two rules that match, the greater decides: the longer, or else the one that allows."""

    length: int
    allows: bool
    pieces: tuple[bytes, ...]
    """The text between its wildcards."""
    is_anchored: bool

    def matches(self, path: bytes) -> bool:
        if not path.startswith(self.pieces[0]):
            return False
        # The earliest place for each piece leaves the most room, so nothing is tried twice.
        end = len(self.pieces[0])
        for piece in self.pieces[1:]:
            if (start := path.find(piece, end)) < 0:
                return False
            end = start + len(piece)
        if not self.is_anchored:
            return True
        return path.endswith(self.pieces[-1]) if len(self.pieces) > 1 else end == len(path)


class PathRules:
    """Each rule is filed under a few bytes that it needs, so a path meets only likely rules."""

    def __init__(self) -> None:
        self._filed: dict[bytes, list[_Rule]] = {}

    async def file(self, rules: list[_Rule]) -> None:
        timeslice = Timeslice()
        for rule in dict.fromkeys(rules):
            await timeslice.share()
            keys = [
                piece[start : start + _KEY_BYTES]
                for piece in rule.pieces
                if piece
                for start in range(max(1, len(piece) - _KEY_BYTES + 1))
            ]
            # Every path has a slash, so a rule of nothing but wildcards is filed under that.
            key = min(keys or [b"/"], key=lambda key: (len(self._filed.get(key, ())), -len(key)))
            self._filed.setdefault(key, []).append(rule)

    async def allow(self, path_and_query: str) -> bool:
        path = _decoded(path_and_query.encode())
        keys: set[bytes] = set()
        decisive, timeslice = None, Timeslice()
        for size in range(1, _KEY_BYTES + 1):
            keys |= {path[n : n + size] for n in range(len(path))}
            await timeslice.share()
        for rule in (rule for key in keys for rule in self._filed.get(key, ())):
            await timeslice.share()
            if (decisive is None or rule > decisive) and rule.matches(path):
                decisive = rule
        return decisive is None or decisive.allows or path == b"/robots.txt"


@dataclass(frozen=True, slots=True)
class RobotsFile:
    paths: PathRules = field(default_factory=PathRules)
    delay: float = 0
    sitemaps: tuple[str, ...] = ()


async def parse_robots(body: bytes, agent: str) -> RobotsFile:
    """The groups that name `agent`, or if there are none, those for every crawler."""
    lines = body[: _PARSED_BYTES + 1].removeprefix(b"\xef\xbb\xbf").splitlines(keepends=True)
    if len(body) > _PARSED_BYTES and not lines[-1].endswith((b"\r", b"\n")):
        lines.pop()  # half a rule would match more than the whole
    ours = agent.lower().encode()
    rules: dict[bytes, list[_Rule]] = {}
    delays: dict[bytes, float] = {}
    sitemaps = []
    group: set[bytes] = set()
    has_rules, timeslice = False, Timeslice()
    for line in lines:
        await timeslice.share()
        if not (found := _LINE.match(line)):
            continue
        kind, value = found.lastgroup, line[found.end() :].partition(b"#")[0].strip()
        if kind == "agent":
            # Only a rule ends a group's list of names (RFC 9309, 2.2.4).
            if has_rules:
                group, has_rules = set(), False
            product = _PRODUCT.match(value.lower())
            if product and (name := product[1] or product[2]) in (ours, b"*"):
                group.add(name)
                rules.setdefault(name, [])
        elif kind == "sitemap":
            sitemaps.append(value.decode(errors="replace"))
        elif kind == "delay":
            # A delay is for the names above it, and a later one is usually another crawler's.
            for name in group if _SECONDS.fullmatch(value) else ():
                delays.setdefault(name, float(value))
        else:
            has_rules = True
            for name in group if value else ():
                rules[name] += _rules_for(value, allows=kind == "allow")
    name = ours if ours in rules else b"*"
    paths = PathRules()
    await paths.file(rules.get(name, []))
    return RobotsFile(paths, delays.get(name, 0), tuple(sitemaps))


def _rules_for(pattern: bytes, *, allows: bool) -> list[_Rule]:
    is_anchored = pattern.endswith(b"$")
    pieces = tuple(_decoded(piece) for piece in pattern.removesuffix(b"$").split(b"*"))
    rules = [_Rule(len(b"*".join(pieces)) + is_anchored, allows, pieces, is_anchored)]
    if allows and pattern.endswith(b"/index.html"):  # which is also the page of its folder
        rules += _rules_for(pattern.removesuffix(b"index.html") + b"$", allows=True)
    return rules


def _decoded(text: bytes) -> bytes:
    """One spelling for paths and rules alike. An encoded slash is not a slash."""
    return unquote_to_bytes(_ENCODED_SLASH.sub(b"%252F", text))
