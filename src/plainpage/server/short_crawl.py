"""The crawls that are answered within their request: a short one, and a question to a site."""

import asyncio
from contextlib import aclosing
from dataclasses import replace
from typing import NamedTuple

from plainpage.engine.crawl.crawler import Crawler
from plainpage.engine.crawl.plan import Plan
from plainpage.engine.crawl.visits import STOP_REASONS, Stop, Visit
from plainpage.engine.find.answer import Answer, Ask
from plainpage.engine.find.site import find_on_site
from plainpage.engine.result import Result
from plainpage.model.errors import Code, Error
from plainpage.model.request import BeforeHop, Request, at_once
from plainpage.model.settings import Settings
from plainpage.model.urls import parse_target
from plainpage.model.warnings import Notice
from plainpage.server.bill import Bill, costs_a_credit, is_billed
from plainpage.server.page_cache import PageCache

_TIMEOUTS_A_CRAWL = 4
_MAX_CHARS = 20_000_000  # all its pages wait in memory for the one reply


class ShortCrawl(NamedTuple):
    root: Result
    visits: list[Visit]
    stopped: Stop
    warnings: list[Notice]
    unread: list[str]
    """The links in scope that were not followed, the most promising first."""


async def paid_find(
    request: Request, ask: Ask, settings: Settings, pages: PageCache, bill: Bill
) -> Answer:
    """A credit for each page that is downloaded. The first is the one paid on admission."""
    start, downloads = parse_target(request.url).url, 0

    async def fetch(page: Request, before_hop: BeforeHop) -> Result:
        nonlocal downloads
        if cached := await pages.recall(page):
            return cached
        if downloads:
            await bill.take(is_request=False)
        downloads, is_owed = downloads + 1, False
        try:
            result = await pages.read(replace(page, is_background=page.url != start), before_hop)
            is_owed = not result.cached
            return result
        except Error as error:
            is_owed = is_billed(error)
            raise
        finally:
            if not is_owed and (downloads := downloads - 1):
                bill.release()

    return await find_on_site(request, ask, settings, fetch, pages.download)


async def short_crawl(
    plan: Plan,
    request: Request,
    settings: Settings,
    pages: PageCache,
    bill: Bill,
    seconds: float | None = None,
) -> ShortCrawl:
    """A credit is reserved for each page under way, and kept only if the page is delivered."""
    reserved: set[str] = set()
    visits: list[Visit] = []

    async def fetch(page: Request, before_hop: BeforeHop) -> Result:
        if page.url == plan.urls[0]:
            # Paid for on admission, and under the host's limit as any fetch is.
            return await pages.fetch(replace(page, is_background=False), at_once)
        # To see whether it is still signed in, a crawl may read a page again, which is free.
        if page.url not in reserved and all(page.url != visit.step.url for visit in visits):
            await bill.take(is_request=False)
            reserved.add(page.url)
        return await pages.fetch(page, before_hop)

    if bill.balance is not None and bill.balance < plan.limit:
        # Later pages must not take the credits of earlier ones. And since the limit also bounds the
        # pages that are passed over for free, it ends at the first page that cannot be paid for.
        plan = replace(plan, concurrency=1, limit=min(plan.limit, bill.balance + 2))
    crawler = Crawler(plan, request, settings, fetch, pages.download)
    try:
        seconds = seconds or _TIMEOUTS_A_CRAWL * settings.timeout
        async with asyncio.timeout(seconds), aclosing(crawler.visits()) as stream:
            async for visit in stream:
                visits.append(visit)
                if costs_a_credit(visit.result or visit.error):
                    reserved.discard(visit.step.url)
                elif visit.step.url in reserved:
                    reserved.remove(visit.step.url)
                    bill.release()
                if visits[0].error:
                    break
                if sum(len(one.result.content) for one in visits if one.result) > _MAX_CHARS:
                    crawler.stopped = Stop.SIZE
                    break
        # Only the page's own links were asked for, so having read them all is complete.
        stopped = Stop.COMPLETE if crawler.stopped in (Stop.DEPTH, None) else crawler.stopped
    except TimeoutError:
        stopped = Stop.TIME
    except Error as error:
        if error.code != Code.INSUFFICIENT_CREDITS:
            raise
        stopped = Stop.CREDITS
    finally:  # also for a caller who hangs up, since most of these pages were only waiting
        for _ in reserved:
            bill.release()
    if not visits or visits[0].result is None:
        is_late = stopped is Stop.TIME
        cause = "Timed out: the start page did not arrive." if is_late else STOP_REASONS[stopped]
        raise (visits[0].error if visits else None) or Error(Code.UPSTREAM_ERROR, cause)
    return ShortCrawl(visits[0].result, visits[1:], stopped, crawler.warnings, crawler.unread())
