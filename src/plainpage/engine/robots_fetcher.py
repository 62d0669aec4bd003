"""The fetcher for an operator who wants robots.txt obeyed on every request, not only in crawls."""

import time

from plainpage.concurrency.recent import Recent
from plainpage.model.download import Download
from plainpage.model.errors import Code, Error
from plainpage.model.options import Options
from plainpage.model.request import Request
from plainpage.model.settings import Settings
from plainpage.model.urls import Target, parse_target
from plainpage.web.fetcher import Fetcher
from plainpage.web.robots import Robots

_MAX_KEPT_BYTES = 4 * 1024 * 1024
_BYTES_A_SITE = 1000


def fetcher_for(settings: Settings) -> Fetcher:
    return RobotsFetcher(settings) if settings.obey_robots else Fetcher(settings)


class RobotsFetcher(Fetcher):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._sites: Recent[tuple[float, Robots]] = Recent(_MAX_KEPT_BYTES)

    async def check_robots(self, hop: Target, request: Request) -> None:
        if parse_target(request.url).path == "/robots.txt":
            return
        # A key's domains decide which redirects of robots.txt may be followed.
        name = f"{hop.origin} {request.domains_key}"
        expires, robots = self._sites.get(name) or (0, None)
        if robots is None or expires < time.time():
            robots = self._remember(name, request)
        rules = await robots.rules(hop)
        if rules.unreachable:
            self._sites.forget(name)
        if refusal := await rules.refusal(hop.url):
            code = Code.UPSTREAM_ERROR if rules.unreachable else Code.FORBIDDEN
            message = f"The page on {hop.host} was not read: {refusal}"
            raise Error(code, message, hint="PLAINPAGE_OBEY_ROBOTS is on.")

    def _remember(self, name: str, request: Request) -> Robots:
        domains = request.domains

        async def download(target: Target, max_bytes: int | None = None) -> Download:
            asked = Request(target.url, Options(render="never"), domains=domains)
            file = await self.download(asked)
            self._sites.put(name, entry, _BYTES_A_SITE + len(file.body))
            return file

        entry = time.time() + self._settings.cache_seconds, Robots(download)
        self._sites.put(name, entry, _BYTES_A_SITE)
        return entry[1]
