"""Search, with paging, failover and one deadline over the providers. Then read the hits."""

import asyncio
import html
import re
import time
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from importlib import import_module

from plainpage.engine.crawl.scope import clean, identity
from plainpage.engine.pipeline import permit
from plainpage.engine.result import Result
from plainpage.engine.search.api import BRAVE, SEARXNG, Batch, brave, failure, joined, searxng
from plainpage.engine.search.query import Found, Hit, Query, place_of
from plainpage.model.errors import Code, Error, Notice
from plainpage.model.options import for_many_pages, invalid
from plainpage.model.request import Request
from plainpage.model.rules import Domains
from plainpage.model.settings import Settings
from plainpage.model.urls import Target, parse_target
from plainpage.model.words import tidy

_Provider = Callable[[Query, int], Awaitable[Batch]]
"""Gives a page of results by its number, from 1."""
_MAX_PAGES = 10
# Few results of a looser search pass the filters, and engines ban those who page on and on.
_MAX_LOOSER_PAGES = 3
# Only the tags that engines mark matches with: a snippet about HTML keeps its "<div>".
_HIGHLIGHT = re.compile(r"</?(?:b|strong|em|i|mark|span)(?: [^<>]*)?>")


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
    sieve, errors = _Sieve(query), list[Error]()
    for name, provider in providers.items():
        # One that hangs must leave time for those after it.
        seconds = (deadline - time.monotonic()) / (len(providers) - len(errors))
        try:
            async with asyncio.timeout(seconds):
                await sieve.collect(name, provider)
            break
        except TimeoutError:
            errors.append(failure(name, f"did not answer in {seconds:.1f} seconds"))
        except Error as error:
            errors.append(error)
    reasons = " ".join(error.message for error in errors)
    if len(errors) == len(providers):
        if not sieve.hits:
            raise joined(errors, "The search failed. ")
        stopped = f"The search stopped at {len(sieve.hits)} of {query.limit} hits. {reasons}"
        sieve.warnings.append(Notice("SEARCH_INCOMPLETE", stopped))
    elif errors:
        sieve.warnings.append(Notice("PROVIDER_FAILED", f"{reasons} {name} was asked instead."))
    return sieve.found()


async def _providers(settings: Settings) -> dict[str, _Provider]:
    configured: dict[str, _Provider] = {}
    if settings.searxng_url:
        configured[SEARXNG] = partial(searxng, settings.searxng_url, settings)
    if settings.brave_api_key:
        configured[BRAVE] = partial(brave, settings.brave_api_key.get_secret_value(), settings)
    if configured:
        return configured
    # ddgs is slow to import and large, so it loads late and off the event loop.
    module = await asyncio.to_thread(import_module, "plainpage.engine.search.ddgs")
    return {"ddgs": module.Ddgs(settings.routes).page}


class _Sieve:
    """Providers' results become hits: cleaned, once each, and within the query's filters."""

    def __init__(self, query: Query) -> None:
        self._query = query
        self.hits: dict[int, Hit] = {}
        self.warnings: list[Notice] = []
        self._if_short: list[Notice] = []
        self._outside: set[int] = set()
        self._undated: set[int] = set()
        """Whether kept or not, nothing says that they are within the dates."""

    @property
    def _is_full(self) -> bool:
        return len(self.hits) >= self._query.limit

    async def collect(self, name: str, provider: _Provider) -> None:
        """Engines that lack a filter answer nothing to it. Asked without it, they leave it to us."""
        query = self._query
        failed = await self._page_through(provider, query, _MAX_PAGES)
        is_wanting = not self._is_full if query.is_news else not self.hits
        if name == SEARXNG and query.period and is_wanting:  # it left out engines without dates
            query = replace(query, when=None, since=None, until=None)
            failed += await self._page_through(provider, query, _MAX_LOOSER_PAGES)
        if query.operators and not (self.hits or self._outside or self._undated):
            query = replace(query, include_domains=(), exclude_domains=())
            failed += await self._page_through(provider, query, _MAX_LOOSER_PAGES)
        if engines := "; ".join(dict.fromkeys(failed)):
            if not self.hits:
                raise failure(name, f"found nothing, and engines failed ({engines})")
            missing = f"Hits may be missing, because engines of {name} failed ({engines})."
            self.warnings.append(Notice("SEARCH_INCOMPLETE", missing))

    async def _page_through(self, provider: _Provider, asked: Query, pages: int) -> list[str]:
        """`asked` may be looser than the query. Returns the provider's engines that failed."""
        failed, seen = list[str](), set[int]()
        for number in range(1, pages + 1):
            batch = await provider(asked, number)
            failed += batch.failed_engines
            self.warnings += [Notice("SEARCH_LOOSENED", sentence) for sentence in batch.lacks]
            identities = self._add(batch, asked)
            if self._is_full or batch.is_last or identities <= seen:
                return failed
            seen |= identities
        more = f"There may be more hits: only {pages} pages of results were read."
        self._if_short.append(Notice("SEARCH_INCOMPLETE", more))
        return failed

    def _add(self, batch: Batch, asked: Query) -> set[int]:
        """Returns the identities of all its results."""
        query, identities = self._query, set()
        for result in batch.hits:
            try:
                target = parse_target(result.url if result.url.lower().startswith("http") else "")
            except Error:
                continue
            key = identity(clean(target).replace("://www.", "://", 1).rstrip("/"))
            hit = _cleaned(result, target)
            identities.add(key)
            if key in self.hits or self._is_full:
                continue
            if not query.admits(place_of(target), hit.published):
                self._outside.add(key)
            elif hit.published or not query.has_dates or (asked.has_dates and batch.is_in_period):
                self.hits[key] = hit
            else:
                self._undated.add(key)
                if asked.has_dates:
                    self.hits[key] = hit
        return identities

    def found(self) -> Found[Hit]:
        warnings, kept = list(self.warnings), self.hits.keys()
        if count := len(self._undated & kept):
            doubt = f"The dates could not be checked for {count} of the hits, which state no date."
            warnings.append(Notice("HITS_UNDATED", doubt))
        if not self._is_full:
            warnings += self._if_short
            if count := len(self._outside - kept):
                removed = f"The filters removed {count} of the provider's results."
                warnings.append(Notice("HITS_FILTERED", removed))
            if count := len(self._undated - kept):
                removed = f"Having no date to check, {count} of the results were left out."
                warnings.append(Notice("HITS_FILTERED", removed))
        return Found(self.hits.values(), dict.fromkeys(warnings))


def _cleaned(hit: Hit, target: Target) -> Hit:
    source = _text(hit.source or "") or target.host.removeprefix("www.")
    title = _text(hit.title) or hit.url
    return Hit(title, tidy(hit.url), _text(hit.snippet), _utc(hit.published), source)


def _text(markup: str) -> str:
    return tidy(html.unescape(_HIGHLIGHT.sub("", markup)))


def _utc(date: str | None) -> str | None:
    """A time without a zone is taken as UTC, which is what the providers mean."""
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(date or "")
        moment = moment.astimezone(UTC) if moment.tzinfo else moment
        return f"{moment.replace(tzinfo=None).isoformat(timespec='seconds')}Z"
    return None
