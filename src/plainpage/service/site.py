"""A small crawl that is answered within its request."""

import asyncio
from contextlib import aclosing
from dataclasses import dataclass, field

from plainpage.crawl.crawler import Crawler
from plainpage.crawl.plan import BeforeRequest, Plan, Read, Stop, Visit
from plainpage.errors import Code, Error
from plainpage.page import Download
from plainpage.service.admission import Admission, Caller, is_billed
from plainpage.service.crawling import CachedReader
from plainpage.service.tasks import Reading
from plainpage.settings import Settings
from plainpage.store.credits import Charge
from plainpage.urls import Target

_DEADLINES = 4


@dataclass(slots=True)
class Site:
    root: Reading
    visits: list[Visit[Reading]]
    stopped: Stop


@dataclass(slots=True)
class _PayingReader:
    """Takes each page's credit before its download. The start page's was taken on admission."""

    reader: CachedReader
    admission: Admission
    caller: Caller
    start: str
    unsettled: dict[str, asyncio.Task[Charge]] = field(default_factory=dict)

    async def read(self, target: Target, before_request: BeforeRequest) -> Read[Reading]:
        if target.url == self.start:
            return await self.reader.read(target, None)  # under the host's limit as any fetch is
        if target.url not in self.unsettled:
            charging = self.admission.charge(self.caller, is_request=False)
            self.unsettled[target.url] = asyncio.create_task(charging)
        # Were the crawl's end to cancel a charge, we could not know whether to refund it.
        await asyncio.shield(self.unsettled[target.url])
        return await self.reader.read(target, before_request)

    async def download(self, target: Target, before_request: BeforeRequest) -> Download:
        return await self.reader.download(target, before_request)

    def without_options(self) -> CachedReader:
        """It reads only pages that were paid for already."""
        return self.reader.without_options()

    async def refund_unsettled(self) -> None:
        for taken in await asyncio.gather(*self.unsettled.values(), return_exceptions=True):
            if isinstance(taken, Charge):
                await self.admission.refund(self.caller, taken)


async def crawl_site(
    plan: Plan, reader: CachedReader, admission: Admission, caller: Caller, settings: Settings
) -> Site:
    paying = _PayingReader(reader, admission, caller, plan.urls[0])
    # With few credits left, pages in flight must not take those of the pages before them.
    is_short = caller.balance is not None and caller.balance < plan.limit
    crawler = Crawler(
        plan, paying, settings.model_copy(update={"crawl_concurrency": 1}) if is_short else settings
    )
    visits: list[Visit[Reading]] = []
    stopped = Stop.TIME
    try:
        async with (
            asyncio.timeout(_DEADLINES * settings.timeout),
            aclosing(crawler.visits()) as stream,
        ):
            async for visit in stream:
                visits.append(visit)
                if visit.content or (visit.error and is_billed(visit.error)):
                    paying.unsettled.pop(visit.step.url, None)
                if visits[0].error:
                    break
        # Only the page's own links were asked for, so having read them all is complete.
        stopped = (
            Stop.COMPLETE if crawler.stopped in (None, Stop.DEPTH) else crawler.stopped or stopped
        )
    except TimeoutError:
        pass
    except Error as error:
        if error.code != Code.INSUFFICIENT_CREDITS:
            raise
        stopped = Stop.CREDITS
    finally:
        await paying.refund_unsettled()
    if not visits or visits[0].content is None:
        timed_out = Error(Code.UPSTREAM_ERROR, "Timed out: the start page did not arrive.")
        raise (visits[0].error if visits else None) or timed_out
    return Site(visits[0].content, visits[1:], stopped)
