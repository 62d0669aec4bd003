"""What each site's robots.txt says to us: RFC 9309, plus Crawl-delay and Sitemap."""

import asyncio
import re
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from typing import NamedTuple
from urllib.parse import unquote_to_bytes

from plainpage.concurrency.recent import Recent
from plainpage.concurrency.shares import stepping_aside
from plainpage.concurrency.tasks import Timeslice
from plainpage.model.download import Download
from plainpage.model.errors import Code, Error, NotCachedError
from plainpage.model.options import Options
from plainpage.model.request import Request
from plainpage.model.rules import Domains, RedirectedOutError
from plainpage.model.settings import Settings
from plainpage.model.urls import Target, parse_target
from plainpage.web.responses import TooManyRedirectsError

AGENT_NAME = "plainpage-fetcher"
_MAX_KEPT_BYTES = 4 * 1024 * 1024
_BYTES_A_SITE = 1000
_PARSED_BYTES = 500 * 1024  # RFC 9309, 2.5
_MAX_DELAY_SECONDS = 300
_SITE_FAILURES = (Code.UPSTREAM_ERROR, Code.UPSTREAM_BLOCKED, Code.RATE_LIMITED)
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


class Rules:
    """Each rule is filed under a few bytes that it needs, so a path meets only likely rules."""

    def __init__(self, unreachable: str | None = None) -> None:
        """`unreachable` says why the file could not be read."""
        self.unreachable, self.delay = unreachable, 0.0
        self.sitemaps: list[str] = []
        self._filed: dict[bytes, list[_Rule]] = {}

    def add(self, pattern: bytes, allows: bool) -> None:
        is_anchored = pattern.endswith(b"$")
        pieces = tuple(_decoded(piece) for piece in pattern.removesuffix(b"$").split(b"*"))
        rule = _Rule(len(b"*".join(pieces)) + is_anchored, allows, pieces, is_anchored)
        # Every path has a slash, so a rule of nothing but wildcards is filed under that.
        keys = [key for piece in pieces if piece for key in _windows(piece, _KEY_BYTES)] or [b"/"]
        key = min(keys, key=lambda key: (len(self._filed.get(key, ())), -len(key)))
        self._filed.setdefault(key, []).append(rule)
        if allows and pattern.endswith(b"/index.html"):  # which is also the page of its folder
            self.add(pattern.removesuffix(b"index.html") + b"$", allows)

    async def allow(self, path_and_query: str) -> bool:
        path, keys = _decoded(path_and_query.encode()), set[bytes]()
        decisive, timeslice = None, Timeslice()
        for size in range(1, _KEY_BYTES + 1) if self._filed else ():
            keys.update(_windows(path, size))
            await timeslice.share()
        for rule in (rule for key in keys for rule in self._filed.get(key, ())):
            await timeslice.share()
            if (decisive is None or rule > decisive) and rule.matches(path):
                decisive = rule
        return decisive is None or decisive.allows or path == b"/robots.txt"

    async def refusal(self, url: str) -> str | None:
        if self.unreachable:
            return f"robots.txt could not be read, which disallows everything. {self.unreachable}"
        is_allowed = await self.allow(parse_target(url).path.partition("#")[0])
        return None if is_allowed else "robots.txt disallows it."


class Robots:
    """Asks each origin once."""

    def __init__(self, download: Callable[[Target, int | None], Awaitable[Download]]) -> None:
        """The number that `download` takes replaces the setting `max_bytes`."""
        self.download = download
        self._rules: dict[str, Rules] = {}
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def rules(self, target: Target) -> Rules:
        if target.origin not in self._rules:
            async with stepping_aside(), self._locks[target.origin]:
                if target.origin not in self._rules:
                    self._rules[target.origin] = await self._load(target.origin)
        return self._rules[target.origin]

    async def _load(self, origin: str) -> Rules:
        try:
            file = await self.download(parse_target(f"{origin}/robots.txt"), None)
        except RedirectedOutError as error:
            return Rules(error.message)
        except (NotCachedError, TooManyRedirectsError):
            # The first sends no request that rules could forbid. The second counts as a 4xx.
            return Rules()
        except Error as error:
            if not error.code.billed:
                raise  # our trouble, not the site's
            # RFC 9309, 2.3.1: a 4xx means that there are no rules; a 5xx or no answer, no entry.
            status = error.status_code or 500
            is_down = error.code in _SITE_FAILURES and (status >= 500 or status == 429)
            has_unread_rules = is_down or error.code == Code.RESPONSE_TOO_LARGE
            return Rules(error.message if has_unread_rules else None)
        return await parse_robots(file.body, AGENT_NAME)


class RobotsPolicy:
    """A crawl obeys robots.txt by itself. With `obey_robots`, every hop of every download does."""

    def __init__(self, settings: Settings, download: Callable[[Request], Awaitable[Download]]):
        self._settings, self._download = settings, download
        self._sites: Recent[tuple[float, Robots]] = Recent(_MAX_KEPT_BYTES)

    async def check(self, hop: Target, request: Request) -> None:
        if not self._settings.obey_robots or parse_target(request.url).path == "/robots.txt":
            return
        # A key's domains decide which redirects of robots.txt may be followed.
        name = f"{hop.origin} {request.domains_key}"
        expires, robots = self._sites.get(name) or (0, None)
        if robots is None or expires < time.time():
            robots = self._remember(name, request.domains)
        rules = await robots.rules(hop)
        if rules.unreachable:
            self._sites.forget(name)
        if refusal := await rules.refusal(hop.url):
            code = Code.UPSTREAM_ERROR if rules.unreachable else Code.FORBIDDEN
            message = f"The page on {hop.host} was not read: {refusal}"
            raise Error(code, message, hint="PLAINPAGE_OBEY_ROBOTS is on.")

    def _remember(self, name: str, domains: Domains | None) -> Robots:
        async def download(target: Target, max_bytes: int | None) -> Download:
            asked = Request(target.url, Options(render="never"), domains=domains)
            file = await self._download(asked)
            self._sites.put(name, entry, _BYTES_A_SITE + len(file.body))
            return file

        entry = time.time() + self._settings.cache_seconds, Robots(download)
        self._sites.put(name, entry, _BYTES_A_SITE)
        return entry[1]


async def parse_robots(body: bytes, agent: str) -> Rules:
    """The groups that name `agent`, or if there are none, those for every crawler."""
    lines = body[: _PARSED_BYTES + 1].removeprefix(b"\xef\xbb\xbf").splitlines(keepends=True)
    if len(body) > _PARSED_BYTES and not lines[-1].endswith((b"\r", b"\n")):
        lines.pop()  # half a rule would match more than the whole
    ours, rules, timeslice = agent.lower().encode(), Rules(), Timeslice()
    patterns: dict[bytes, dict[tuple[bytes, bool], None]] = {}
    delays: dict[bytes, float] = {}
    group, has_rules = set[bytes](), False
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
                patterns.setdefault(name, {})
        elif kind == "sitemap":
            rules.sitemaps += [value.decode(errors="replace")] if value else []
        elif kind == "delay":
            # A delay is for the names above it, and a later one is usually another crawler's.
            for name in group if _SECONDS.fullmatch(value) else ():
                delays.setdefault(name, float(value))
        else:
            has_rules = True
            for name in group if value else ():
                patterns[name][value, kind == "allow"] = None
    name = ours if ours in patterns else b"*"
    rules.delay = min(delays.get(name, 0), _MAX_DELAY_SECONDS)
    for pattern, allows in patterns.get(name, ()):
        await timeslice.share()
        rules.add(pattern, allows)
    return rules


def _windows(text: bytes, size: int) -> list[bytes]:
    """Each run of that many bytes, or all of a shorter text."""
    return [text[start : start + size] for start in range(max(1, len(text) - size + 1))]


def _decoded(text: bytes) -> bytes:
    """One spelling for paths and rules alike. An encoded slash is not a slash."""
    return unquote_to_bytes(_ENCODED_SLASH.sub(b"%252F", text))
