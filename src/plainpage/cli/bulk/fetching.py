"""`plainpage fetch` of many URLs."""

import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from plainpage.cli.bulk.job import Output, skipped
from plainpage.cli.bulk.politeness import Politeness, site_of
from plainpage.cli.bulk.pool import Pool
from plainpage.cli.bulk.run import Input, Run, Work, at_once
from plainpage.cli.bulk.url_list import target_of
from plainpage.cli.bulk.url_places import place_of
from plainpage.cli.bulk.writing import output_of
from plainpage.engine.conversion import Converted, Task, perform
from plainpage.engine.core import Engine
from plainpage.engine.downloaders import PlainDownloader
from plainpage.engine.shelves import MemoryShelf
from plainpage.model.errors import Error
from plainpage.model.options import invalid
from plainpage.model.request import Request
from plainpage.model.settings import Settings
from plainpage.model.urls import parse_target

_SITES_AT_ONCE = 32


class _PoolConverter:
    def __init__(self, pool: Pool) -> None:
        self._pool = pool

    async def run(self, task: Task) -> Converted:
        # A worker has no use for the caller's secrets.
        task = task._replace(request=replace(task.request, headers=None))
        converted = await self._pool.run(partial(perform, task))
        return converted._replace(rest=None)  # no cursor is handed out

    async def close(self) -> None:
        pass


class Urls:
    def __init__(self, run: Run, request: Request, settings: Settings, delay: float) -> None:
        self._run = run
        parts = PlainDownloader(settings), _PoolConverter(run.pool), MemoryShelf()
        self._engine = Engine(settings, *parts)
        self._request = request
        self._settings = settings
        self._politeness = Politeness(max(delay, 60 / settings.host_rate))

    async def fetch(self, lines: Iterable[tuple[int, str]]) -> None:
        """Each line comes with its number, which is 0 for a URL on the command line."""
        self._request = self._engine.permit(self._request)
        await self._list(lines)
        self._run.report.expect(self._run.listing.count)
        _allow_many_connections()
        try:
            # Each site has a queue of its own, so a slow one holds up only itself.
            await at_once(_SITES_AT_ONCE, map(self._fetch_site, self._run.listing.batches()))
        finally:
            await self._engine.close()

    async def _list(self, lines: Iterable[tuple[int, str]]) -> None:
        run, origin = self._run, None
        for number, line in lines:
            try:
                target = target_of(line) if number else parse_target(line)
                if run.listing.times_met(target.url) > 1:
                    raise skipped("It is listed twice.")
            except Error as error:
                error.message += f" (line {number:,})" if number else ""
                await run.refuse(Input(line), error)
                continue
            origin = origin or target.origin
            if self._request.headers and target.origin != origin:
                problem = f"goes to one origin only, and the list has {origin} and {target.origin}"
                raise invalid("--header", problem)
            run.listing.add(site_of(target), line)

    def _fetch_site(self, site: str) -> Work:
        lines = self._run.listing.sources(site)
        return at_once(self._settings.crawl_concurrency, map(self._settle, lines))

    def _settle(self, line: str) -> Work:
        target = parse_target(line)
        request, job = self._request.at(target), self._run.job
        stamp = job.stamp(target.url, request.options, request.headers and request.headers.digest)

        async def make(earlier: str | None) -> Output | None:
            if earlier == stamp:
                return None
            page = (await self._politeness.fetch(partial(self._engine.fetch, request))).page
            assert page  # the worker sent it back, since the engine may add to it
            return await self._run.pool.run(partial(output_of, page, line, job, stamp))

        return self._run.settle(Input(line, place_of(target.url, target.url), target.url), make)


def _allow_many_connections() -> None:
    """Idle ones stay open for some seconds, and a shell may allow only 256 open files."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = 10_000 if hard == resource.RLIM_INFINITY else min(hard, 10_000)
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
