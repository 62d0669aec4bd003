"""Search, with paging, failover and one deadline over the providers. Then read the hits."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import replace
from importlib import import_module

from plainpage.engine.pipeline import permit
from plainpage.engine.result import Result
from plainpage.engine.search.brave import Brave
from plainpage.engine.search.provider import Provider, failure, joined
from plainpage.engine.search.query import Found, Hit, Query
from plainpage.engine.search.searxng import Searxng
from plainpage.engine.search.sieve import Sieve
from plainpage.model.errors import Code, Error
from plainpage.model.options import for_many_pages, invalid
from plainpage.model.request import Request
from plainpage.model.rules import Domains
from plainpage.model.settings import Settings
from plainpage.model.urls import parse_target
from plainpage.model.warnings import Notice

_MAX_PAGES = 10
# Few results of a looser search pass the filters, and engines ban those who page on and on.
_MAX_LOOSER_PAGES = 3


def for_hits(request: Request, settings: Settings, focus: str | None) -> Request:
    """Checks how the hits are to be read, before the search is made."""
    if request.headers:
        raise invalid("headers", "go only to a site that you name, and a search names none")
    return permit(replace(request, options=for_many_pages(request.options, focus)), settings)


async def search_and_read(
    query: Query,
    settings: Settings,
    request: Request | None,
    fetch: Callable[[Request], Awaitable[Result]],
    domains: Domains | None = None,
    while_searching: AbstractAsyncContextManager[None] | None = None,
) -> Found[tuple[Hit, Result | Error | None]]:
    """With `request`, each hit is read as that says. With `domains`, only those are searched."""
    if domains is not None:
        if not domains.entries:
            raise Error(Code.FORBIDDEN, "This key may read no site, so it cannot search.")
        # The provider is asked for the key's sites, or few of its hits would be left.
        query = replace(query, include_domains=query.include_domains or domains.hosts)
    async with while_searching or nullcontext():
        found = await search(query, settings)
    hits = [hit for hit in found if domains is None or domains.covers(parse_target(hit.url))]
    turns = asyncio.Semaphore(2 * settings.crawl_concurrency)

    async def read(hit: Hit) -> tuple[Hit, Result | Error | None]:
        try:
            async with turns:
                return hit, await fetch(replace(request, url=hit.url)) if request else None
        except Error as error:
            return hit, error

    return Found(await asyncio.gather(*map(read, hits)), found.warnings)


async def search(query: Query, settings: Settings) -> Found[Hit]:
    """If a provider fails midway, its hits so far stay, and the next adds to them."""
    providers = await _providers(settings)
    deadline = time.monotonic() + settings.timeout
    sieve, errors = Sieve(query), list[Error]()
    for index, provider in enumerate(providers):
        # One that hangs must leave time for those after it.
        seconds = (deadline - time.monotonic()) / (len(providers) - index)
        try:
            async with asyncio.timeout(seconds):
                await _collect(provider, query, sieve)
            break
        except TimeoutError:
            errors.append(failure(provider.name, f"did not answer in {seconds:.1f} seconds"))
        except Error as error:
            errors.append(error)
    reasons = " ".join(error.message for error in errors)
    if len(errors) == len(providers):
        if not sieve.hits:
            raise joined(errors, "The search failed. ")
        stopped = f"The search stopped at {len(sieve.hits)} of {query.limit} hits. {reasons}"
        sieve.warnings.append(Notice("SEARCH_INCOMPLETE", stopped))
    elif errors:
        replaced = f"{reasons} {providers[len(errors)].name} was asked instead."
        sieve.warnings.append(Notice("PROVIDER_FAILED", replaced))
    return sieve.found()


async def _providers(settings: Settings) -> list[Provider]:
    configured: list[Provider] = []
    if settings.searxng_url:
        configured.append(Searxng(settings.searxng_url, settings))
    if settings.brave_api_key:
        configured.append(Brave(settings.brave_api_key.get_secret_value(), settings))
    if configured:
        return configured
    # ddgs is slow to import and large, so it loads late and off the event loop.
    module = await asyncio.to_thread(import_module, "plainpage.engine.search.ddgs")
    return [module.Ddgs(settings.routes)]


async def _collect(provider: Provider, query: Query, sieve: Sieve) -> None:
    """Engines that lack a filter answer nothing to it. Asked without it, they leave it to us."""
    failed = await _page_through(provider, query, sieve, _MAX_PAGES)
    is_wanting = not sieve.is_full if query.is_news else not sieve.hits
    if provider.has_engines_without_dates and query.period and is_wanting:
        query = replace(query, when=None, since=None, until=None)
        failed += await _page_through(provider, query, sieve, _MAX_LOOSER_PAGES)
    if query.operators and sieve.is_untouched:
        query = replace(query, include_domains=(), exclude_domains=())
        failed += await _page_through(provider, query, sieve, _MAX_LOOSER_PAGES)
    if engines := "; ".join(dict.fromkeys(failed)):
        if not sieve.hits:
            raise failure(provider.name, f"found nothing, and engines failed ({engines})")
        missing = f"Hits may be missing, because engines of {provider.name} failed ({engines})."
        sieve.warnings.append(Notice("SEARCH_INCOMPLETE", missing))


async def _page_through(provider: Provider, asked: Query, sieve: Sieve, pages: int) -> list[str]:
    """Returns the provider's engines that failed."""
    failed: list[str] = []
    seen: set[int] = set()
    for number in range(1, pages + 1):
        batch = await provider.page(asked, number)
        failed += batch.failed_engines
        identities = sieve.add(batch, asked)
        if sieve.is_full or batch.is_last or identities <= seen:
            return failed
        seen |= identities
    more = f"There may be more hits: only {pages} pages of results were read."
    sieve.warnings_if_short.append(Notice("SEARCH_INCOMPLETE", more))
    return failed
