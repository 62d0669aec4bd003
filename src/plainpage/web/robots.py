"""Each site's robots.txt, and what follows when it cannot be read."""

import asyncio
from collections.abc import Awaitable
from dataclasses import dataclass
from typing import Protocol

from plainpage.concurrency.shares import stepping_aside
from plainpage.model.download import Download
from plainpage.model.errors import Code, Error, NotCachedError
from plainpage.model.rules import RedirectedOutError
from plainpage.model.urls import Target, parse_target
from plainpage.web.fetcher import AGENT_NAME, TooManyRedirectsError
from plainpage.web.robots_rules import RobotsFile, parse_robots

_MAX_DELAY_SECONDS = 300
_SITE_FAILURES = (Code.UPSTREAM_ERROR, Code.UPSTREAM_BLOCKED, Code.RATE_LIMITED)


class Downloader(Protocol):
    def __call__(self, target: Target, max_bytes: int | None = None) -> Awaitable[Download]:
        """`max_bytes` replaces the setting of that name for this download."""


@dataclass(frozen=True, slots=True)
class Rules:
    file: RobotsFile
    unreachable: str | None = None

    async def refusal(self, url: str) -> str | None:
        if self.unreachable:
            return f"robots.txt could not be read, which disallows everything. {self.unreachable}"
        is_allowed = await self.file.paths.allow(parse_target(url).path.partition("#")[0])
        return None if is_allowed else "robots.txt disallows it."

    @property
    def delay(self) -> float:
        return min(self.file.delay, _MAX_DELAY_SECONDS)


class Robots:
    """Asks each origin once."""

    def __init__(self, download: Downloader) -> None:
        self._download = download
        self._rules: dict[str, Rules] = {}
        self._locks: dict[str, asyncio.Lock] = {}

    async def rules(self, target: Target) -> Rules:
        if target.origin not in self._rules:
            async with stepping_aside(), self._locks.setdefault(target.origin, asyncio.Lock()):
                if target.origin not in self._rules:
                    self._rules[target.origin] = await self._load(target.origin)
        return self._rules[target.origin]

    async def _load(self, origin: str) -> Rules:
        try:
            body = (await self._download(parse_target(f"{origin}/robots.txt"))).body
        except RedirectedOutError as error:
            return Rules(RobotsFile(), error.message)
        except NotCachedError:
            return Rules(RobotsFile())  # the site is sent no request that its rules could forbid
        except Error as error:
            if not error.code.billed:
                raise  # our trouble, not the site's
            # RFC 9309, 2.3.1: a 4xx means that there are no rules; a 5xx or no answer, no entry.
            status = error.status_code or 500
            is_down = error.code in _SITE_FAILURES and (status >= 500 or status == 429)
            # Too many redirects count as a 4xx (2.3.1.2).
            is_down = is_down and not isinstance(error, TooManyRedirectsError)
            has_unread_rules = is_down or error.code == Code.RESPONSE_TOO_LARGE
            return Rules(RobotsFile(), error.message if has_unread_rules else None)
        return Rules(await parse_robots(body, AGENT_NAME))
