"""Paging, failover and one deadline over the providers, and hits made fit to use."""

import asyncio
import html
import re
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from importlib import import_module

from plainpage.crawl.scope import clean, identity
from plainpage.document.words import tidy
from plainpage.errors import Error
from plainpage.search.brave import Brave
from plainpage.search.provider import Provider, failure
from plainpage.search.query import Hit, Query
from plainpage.search.searxng import Searxng
from plainpage.settings import Settings
from plainpage.urls import parse_target

_MAX_PAGES = 10
# Only the tags that engines mark matches with: a snippet about HTML keeps its "<div>".
_HIGHLIGHT = re.compile(r"</?(?:b|strong|em|i|mark|span)(?: [^<>]*)?>")


async def search(query: Query, settings: Settings) -> list[Hit]:
    providers = await _providers(settings)
    deadline = time.monotonic() + settings.timeout
    errors = []
    for index, provider in enumerate(providers):
        # One that hangs must leave time for those after it.
        seconds = (deadline - time.monotonic()) / (len(providers) - index)
        try:
            return await _collect(provider, query, seconds)
        except Error as error:
            errors.append(error)
    raise Error(errors[-1].code, "The search failed. " + " ".join(e.message for e in errors))


async def _providers(settings: Settings) -> list[Provider]:
    configured: list[Provider] = []
    if settings.searxng_url:
        configured.append(Searxng(settings.searxng_url))
    if settings.brave_api_key:
        configured.append(Brave(settings.brave_url, settings.brave_api_key.get_secret_value()))
    # ddgs is slow to import and large, so it loads late and off the event loop.
    return configured or [(await asyncio.to_thread(import_module, "plainpage.search.ddgs")).Ddgs()]


async def _collect(provider: Provider, query: Query, seconds: float) -> list[Hit]:
    """If a later page fails, the hits so far are still a good answer."""
    seen: set[int] = set()
    hits: list[Hit] = []
    try:
        async with asyncio.timeout(seconds):
            for number in range(1, _MAX_PAGES + 1):
                known = len(seen)
                for hit in filter(None, map(_cleaned, await provider.page(query, number))):
                    if (key := _identity(hit.url)) not in seen and _is_recent(hit, query):
                        hits.append(hit)
                    seen.add(key)
                if len(hits) >= query.limit or len(seen) == known:
                    break
    except TimeoutError:
        if not hits:
            raise failure(provider.name, f"did not answer in {seconds:.1f} seconds") from None
    except Error:
        if not hits:
            raise
    return hits[: query.limit]


def _cleaned(hit: Hit) -> Hit | None:
    try:
        target = parse_target(hit.url if hit.url.lower().startswith("http") else "")
    except Error:
        return None
    source = _text(hit.source or "") or target.host.removeprefix("www.")
    return Hit(
        _text(hit.title) or hit.url, tidy(hit.url), _text(hit.snippet), _utc(hit.published), source
    )


def _identity(url: str) -> int:
    return identity(clean(parse_target(url)).replace("://www.", "://", 1).rstrip("/"))


def _text(markup: str) -> str:
    return tidy(html.unescape(_HIGHLIGHT.sub("", markup)))


def _utc(date: str | None) -> str | None:
    """A time without a zone is taken as UTC, which is what the providers mean."""
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(date or "")
        return f"{(moment.astimezone(UTC) if moment.tzinfo else moment):%Y-%m-%dT%H:%M:%SZ}"
    return None


def _is_recent(hit: Hit, query: Query) -> bool:
    """Providers' own filters are coarse. A hit without a date is given the benefit of the doubt."""
    if not (query.days and hit.published):
        return True
    return hit.published >= f"{datetime.now(UTC) - timedelta(query.days):%Y-%m-%dT%H:%M:%SZ}"
