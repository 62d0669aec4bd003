"""`max_pages`: a loop above the reading of one page, which follows each page's `next_url`."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import replace
from functools import partial

from plainpage.engine.actions import address_acts
from plainpage.engine.conversion import Pages
from plainpage.engine.crawl.crawler import Fetch, FetchFile, robots_for
from plainpage.engine.crawl.plan import PATIENCE_SECONDS
from plainpage.engine.result import Result
from plainpage.model.document import ROW_FORMATS
from plainpage.model.errors import Code, Error, Notice
from plainpage.model.request import BeforeHop, Request, at_once
from plainpage.model.settings import Settings
from plainpage.model.urls import Target, parse_target
from plainpage.web.pacing import Pacer

_OF_THE_FIRST_PAGE = ("source", "trail", "controls", "doubtful")
_TIMEOUTS_IN_ALL = 4


def _stop(reason: str = "") -> Error:
    """We chose to go no further, so the page is not billed. A repeated page needs no warning."""
    return Error(Code.INVALID_PARAM, reason)


async def read_on(
    request: Request,
    settings: Settings,
    fetch: Fetch,
    fetch_file: FetchFile,
    join: Callable[[Pages, Request], Awaitable[Result]],
    before_hop: BeforeHop = at_once,
    paying: Callable[[], AbstractAsyncContextManager[None]] = nullcontext,
) -> Result:
    """If a later page fails, the result has those before it. `paying` bills each later page."""
    if request.content != "page" and request.content not in ROW_FORMATS:
        return await fetch(request.with_options(max_pages=None), before_hop)
    # Pages are compared by their text, which lacks the links that hold their numbers.
    options = replace(request.options.for_whole(), max_pages=None, format="text")
    each = replace(request, options=options, content="page", omit_content=False, extras=("frozen",))
    each = replace(each, chunk_size=None, quote="", fragment="", warnings=())
    pacer = Pacer(60 / settings.host_rate, PATIENCE_SECONDS if request.is_background else 1)
    # The caller of a server is kept waiting no longer than for a short crawl.
    limit = asyncio.get_running_loop().time() + _TIMEOUTS_IN_ALL * settings.timeout

    async def paced(hop: Target) -> None:
        await before_hop(hop)
        await pacer.wait(hop)

    async def admit(hop: Target) -> float:
        if each.headers and address_acts(hop.url):
            raise _stop("It may act on your account.")
        rules = await robots.rules(hop)
        if refusal := await rules.refusal(hop.url):
            raise _stop(refusal)
        await before_hop(hop)
        return rules.delay

    async def read_next(target: Target) -> Result:
        if sum(len(page.content) for page in pages) > settings.max_bytes:
            raise _stop("The pages before it are as large as a document may be.")
        try:
            async with asyncio.timeout_at(None if request.is_background else limit):
                later = replace(each, is_background=True).at(target)
                page = await pacer.fetch(partial(fetch, later), admit)
        except TimeoutError:
            raise _stop("The time for this request ran out.") from None
        if any(page.final_url == old.final_url or _text(page) == _text(old) for old in pages):
            raise _stop()
        return replace(page, download=None)

    robots = robots_for(replace(each, is_background=True), fetch_file, paced)
    extras = [name for name in request.extras if name in _OF_THE_FIRST_PAGE]
    first = await fetch(replace(each, extras=(*extras, "frozen")), paced)
    pages, problem = [replace(first, download=None)], None
    while (url := pages[-1].next_url) and len(pages) < (request.options.max_pages or 1):
        try:
            if any(url in (page.url, page.final_url) for page in pages):
                raise _stop()
            async with paying():
                pages.append(await read_next(parse_target(url)))
        except Error as error:
            if error.message:
                reason = f"Page {len(pages) + 1} ({url}) was not read. {error.message}"
                problem = Notice("NEXT_PAGE_UNREAD", reason)
            else:  # it only repeats an earlier page, so the series has ended
                pages[-1] = replace(pages[-1], next_url=None)
            break
    result = await join(Pages(pages), request)
    return result.warning(*filter(None, [problem]))


def _text(page: Result) -> str:
    """Without the headline, which may count the pages."""
    return page.content.partition("\n")[2] or page.content
