"""A crawl that is answered within its request."""

import asyncio
from contextlib import aclosing
from typing import NamedTuple

from plainpage.engine.core import Engine
from plainpage.engine.crawl.plan import Plan
from plainpage.engine.crawl.visits import Stop, Visit
from plainpage.engine.result import Result
from plainpage.model.errors import Code, Error
from plainpage.model.request import BeforeRequest, Request
from plainpage.server.billing import Deposits


class ShortCrawl(NamedTuple):
    root: Result
    visits: list[Visit]
    stopped: Stop


async def crawl_within(
    seconds: float, engine: Engine, plan: Plan, request: Request, deposits: Deposits, is_short: bool
) -> ShortCrawl:
    """If credits are short, pages in flight must not take those of the pages before them."""

    async def fetch(page: Request, before_request: BeforeRequest | None) -> Result:
        if page.url == plan.urls[0]:
            # Paid for on admission, and under the host's limit as any fetch is.
            return await engine.fetch(page)
        await deposits.take(page.url)
        return await engine.fetch(page, before_request)

    crawler = engine.crawler(plan, request, fetch, one_by_one=is_short)
    visits: list[Visit] = []
    try:
        async with asyncio.timeout(seconds), aclosing(crawler.visits()) as stream:
            async for visit in stream:
                visits.append(visit)
                deposits.settle(visit)
                if visits[0].error:
                    break
        # Only the page's own links were asked for, so having read them all is complete.
        stopped = Stop.LIMIT if crawler.stopped == Stop.LIMIT else Stop.COMPLETE
    except TimeoutError:
        stopped = Stop.TIME
    except Error as error:
        if error.code != Code.INSUFFICIENT_CREDITS:
            raise
        stopped = Stop.CREDITS
    finally:  # also for a caller who hangs up, since most of these pages were only waiting
        deposits.release_the_rest()
    if not visits or visits[0].result is None:
        timed_out = Error(Code.UPSTREAM_ERROR, "Timed out: the start page did not arrive.")
        raise (visits[0].error if visits else None) or timed_out
    return ShortCrawl(visits[0].result, visits[1:], stopped)
