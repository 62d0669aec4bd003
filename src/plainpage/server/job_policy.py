"""A job runs for hours, so it keeps to its key's policy as that is now, not as it was."""

from dataclasses import replace

from plainpage.concurrency.shares import Share
from plainpage.engine.core import Engine
from plainpage.engine.crawl.crawler import Crawler
from plainpage.engine.crawl.plan import Plan
from plainpage.engine.result import Result
from plainpage.model.request import BeforeRequest, Request
from plainpage.model.urls import Target
from plainpage.server.store import keys
from plainpage.server.store.database import Database


async def job_crawler(
    engine: Engine, records: Database, plan: Plan, request: Request, pages: Share
) -> Crawler:
    """It ends when the key expires or is revoked. New domains make the store restart the job."""

    async def fetch(page: Request, before_request: BeforeRequest | None) -> Result:
        async def check(hop: Target) -> None:
            if before_request:
                await before_request(hop)
            # The wait for a turn may have been long, and the restart is not immediate.
            if (domains := (await keys.by_id(records, request.owner)).domains) is not None:
                domains.check(hop)

        return await engine.fetch(page, check)

    key = await keys.by_id(records, request.owner)
    return engine.crawler(
        plan, replace(request, domains=key.domains), fetch, turn=lambda: pages.turn(key.id, None)
    )
