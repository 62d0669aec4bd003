"""The Tavily dialect, as its Python SDK uses it: POST /search, /extract, /crawl and /map.

A request's field that is named nowhere here is unknown, and ignored. `warning` is our addition to
their replies, which the SDK passes on like any other key.
"""

import asyncio
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from functools import partial
from typing import Annotated, Any, Literal
from uuid import uuid4

import fastapi
from fastapi import Depends, Response
from pydantic import BeforeValidator, Field

from plainpage.engine.crawl.plan import Plan
from plainpage.engine.crawl.visits import STOP_REASONS, Outcome, Stop
from plainpage.engine.result import Result
from plainpage.engine.search.query import MAX_HITS, Found, Hit, Query, is_within, place_of
from plainpage.model.errors import Code, Error, Notice
from plainpage.model.options import MIN_CHARS, Options
from plainpage.model.request import Request
from plainpage.model.urls import parse_target
from plainpage.server.core import ShortCrawl
from plainpage.server.http import replies
from plainpage.server.http.calls import Call, Dialect, Keyed, json_reply, secret_of
from plainpage.server.http.fields import NO_MODEL, Json, Unmet, about, ignored, maybe, spelt
from plainpage.server.http.parameters import ForeignRequest, lowered, query_of

_LISTS = {
    "include_images": Unmet("no list of images is made, but Markdown content has them in place"),
    "include_favicon": Unmet("icons are not looked up"),
}
SEARCH = _LISTS | {
    "include_answer": Unmet(NO_MODEL),
    "include_image_descriptions": Unmet(NO_MODEL),
    "auto_parameters": Unmet(NO_MODEL),
    "search_depth": Unmet("content is the provider's snippet", ("basic", "fast", "ultra-fast")),
    "chunks_per_source": Unmet("content is the provider's snippet", (3,)),
    "exact_match": Unmet("the provider decides how closely quoted words must match"),
    "filter_by_language": Unmet("the provider prefers the language, but may return others"),
    "safe_search": Unmet("the provider's own setting holds"),
    "max_age_hours": Unmet("time_range limits a hit's age, and the operator that of the cache", ()),
    "fetch_timeout": Unmet("the operator's timeout holds for each page"),
    "cache_fallback": Unmet("an expired page is never served"),
}
EXTRACT = _LISTS | {
    "extract_depth": Unmet("there is one depth, which includes tables", ("basic",)),
}
# fmt: off
_COUNTRIES = {
    "argentina": "AR", "australia": "AU", "austria": "AT", "belgium": "BE", "brazil": "BR",
    "canada": "CA", "chile": "CL", "china": "CN", "czech republic": "CZ", "denmark": "DK",
    "finland": "FI", "france": "FR", "germany": "DE", "greece": "GR", "india": "IN",
    "indonesia": "ID", "ireland": "IE", "israel": "IL", "italy": "IT", "japan": "JP",
    "malaysia": "MY", "mexico": "MX", "netherlands": "NL", "new zealand": "NZ", "norway": "NO",
    "philippines": "PH", "poland": "PL", "portugal": "PT", "russia": "RU", "saudi arabia": "SA",
    "singapore": "SG", "south africa": "ZA", "south korea": "KR", "spain": "ES", "sweden": "SE",
    "switzerland": "CH", "taiwan": "TW", "turkey": "TR", "united arab emirates": "AE",
    "united kingdom": "GB", "united states": "US",
}
# fmt: on
_CODE = re.compile(r"([a-z]{2})(?:[-_]\w+)?")
_MAX_URLS = 20
_MAX_SECONDS = 150
_MAX_PAGES = 500
_PLAN_LIMIT = 432
# The SDK sends these when its caller says nothing.
_SDK_TIMEOUT = 30
_SDK_DAYS = 7
_ABOUT_THE_KEY = (Code.INVALID_API_KEY, Code.INSUFFICIENT_CREDITS, Code.KEY_RATE_LIMITED)


class Body(ForeignRequest):
    include_usage: bool = about("Add the credits that this call cost.", False)


class TavilySearchRequest(Body):
    UNMET = SEARCH

    q: str = spelt("query", ...)
    limit: int = spelt("max_results", 5, ge=0, le=MAX_HITS)
    topic: Literal["general", "news", "finance"] = about(
        "Where to search. `finance` is warned about, and searches the web.", "general"
    )
    time_range: Literal["day", "week", "month", "year", "d", "w", "m", "y"] | None = maybe(
        "Only hits from the last such period."
    )
    days: int | None = maybe("Only news from the last so many days.", ge=1, le=36_600)
    since: date | None = maybe("Only hits from this day or later.", alias="start_date")
    until: date | None = maybe("Only hits from this day or earlier.", alias="end_date")
    country: str = about("The country to search from: its English name, or a two-letter code.", "")
    lang: str = spelt("language", "")
    include_domains: list[str] = Field([])
    exclude_domains: list[str] = Field([])
    include_domains_mode: Literal["restrict", "prefer"] = about(
        "With `prefer`, other domains stay, and `include_domains` go first.", "restrict"
    )
    include_raw_content: bool | Literal["markdown", "text"] = about(
        "Read each hit too, at one credit a page. True gives Markdown.", False
    )

    @property
    def _counts_days(self) -> bool:
        return self.topic == "news" and not (self.time_range or self.since or self.until)

    @property
    def _country(self) -> str | None:
        return _COUNTRIES.get(self.country.lower()) or _code(self.country)

    def search(self) -> tuple[Query, tuple[str, ...]]:
        """Also the domains whose hits go first."""
        since = self.since
        if self.days and self._counts_days:
            since = datetime.now(UTC).date() - timedelta(self.days)
        query = query_of(
            self,
            is_news=self.topic == "news",
            country=self._country or "US",
            lang=_code(self.lang),
            when=self.time_range and self.time_range[0],
            limit=self.limit or 1,
            since=since,
        )
        if self.include_domains_mode == "prefer":
            return replace(query, include_domains=()), query.include_domains
        return query, ()

    def ignored(self) -> list[Notice]:
        warnings = super().ignored()
        if self.topic == "finance":
            warnings.append(ignored("topic", "there is no finance index, so the web was searched"))
        if self.days not in (None, _SDK_DAYS) and not self._counts_days:
            warnings.append(ignored("days", "it is for news that has no other limit on dates"))
        if self.country and not self._country:
            warnings.append(ignored("country", "the name is not known, so give a two-letter code"))
        if self.lang and not _code(self.lang):
            warnings.append(ignored("language", "it is not a two-letter code"))
        return warnings


def _code(text: str) -> str | None:
    match = _CODE.fullmatch(text.lower())
    return match[1] if match else None


_Patterns = tuple[str, ...]
_Urls = Annotated[list[str], Field(min_length=1, max_length=_MAX_URLS)]
_OR_ONE = BeforeValidator(lambda urls: [urls] if isinstance(urls, str) else urls, str | _Urls)


class _Reading(Body):
    UNMET = EXTRACT

    format: Literal["markdown", "text"] = about("The format of the content.", "markdown")
    focus: str | None = spelt("query")
    chunks_per_source: Annotated[int, Field(ge=1, le=100)] | None = maybe(
        f"With a query, room for so many times {MIN_CHARS} characters a page. By default 3."
    )

    def request(self, url: str, timeout: float | None) -> Request:
        options = self.options(format=self.format)
        if options.focus:
            options = replace(options, max=(self.chunks_per_source or 3) * MIN_CHARS)
        return Request(url, options, timeout=timeout)

    def ignored(self) -> list[Notice]:
        warnings = super().ignored()
        if self.chunks_per_source and not self.focus:
            warnings.append(ignored("chunks_per_source", "it needs a query"))
        return warnings


class TavilyExtractRequest(_Reading):
    urls: Annotated[_Urls, _OR_ONE] = about(f"One URL, or a list of up to {_MAX_URLS}.")
    timeout: float | None = maybe("Seconds for each page.", gt=0, allow_inf_nan=False)


class TavilyCrawlRequest(_Reading):
    url: str = about("The page to start from. A bare host gains `https://`.")
    focus: str | None = maybe(
        "Words to look for. Pages that have them go first.", alias="instructions"
    )
    depth: int = about("The most links from the start.", 1, ge=1, le=100, alias="max_depth")
    breadth: int = about("The most links to follow from a page.", 20, ge=1, alias="max_breadth")
    limit: int = about("The most pages to give.", 50, ge=1)
    include_paths: _Patterns = about("Follow only paths that match.", (), alias="select_paths")
    exclude_paths: _Patterns = about("Follow no path that matches.", ())
    include_hosts: _Patterns = about("Follow only hosts that match.", (), alias="select_domains")
    exclude_hosts: _Patterns = about("Follow no host that matches.", (), alias="exclude_domains")
    allow_external: bool | None = maybe("Follow links to other sites too.")
    timeout: float = about("Seconds for the whole call.", _MAX_SECONDS, gt=0, allow_inf_nan=False)


_NAMES = TavilyCrawlRequest.names() | {"q": "query", "focus": "query"}
_worded = partial(replies.worded, names=_NAMES)


class Detail(replies.ForeignReply):
    error: str
    code: Code


class TavilyFailure(replies.ForeignReply):
    detail: Detail = about("What went wrong.")


class CreditsUsed(replies.ForeignReply):
    credits: int = about("The credits that this call cost.")


class _Reply(replies.WarnedInOneText):
    response_time: float = about("Seconds that the server spent.")
    usage: CreditsUsed | None = maybe("With `include_usage`, the cost.")


class FoundHit(replies.WarnedInOneText, replies.NamedHit):
    LIKE = (replies.HitReply,)

    snippet: str = spelt("content", ...)
    score: float = about("From 1 down towards 0.5, by rank alone.")
    raw_content: str | None = about("With `include_raw_content`, the page if it could be read.")
    published: str | None = spelt("published_date")


class FoundReply(_Reply):
    query: str = about("The words that were searched for.")
    answer: str | None = about("Always null, since no language model writes one.")
    images: list[str] = about("Always empty.")
    results: list[FoundHit] = about("The hits, the best first.")


class Extracted(replies.WarnedInOneText):
    url: str
    title: str | None
    raw_content: str = about("The page's content.")
    images: list[str] = about("Always empty. Markdown has its images in place.")


class NotExtracted(Detail):
    url: str


class ExtractedReply(_Reply):
    results: list[Extracted] = about("The pages that were read.")
    failed_results: list[NotExtracted] = about("The pages that could not be read.")


class MappedReply(_Reply):
    base_url: str = about("The start URL as it was asked for.")
    request_id: str = about("A random id, by which nothing can be looked up.")
    results: list[str] = about("The URLs, once each.")


class CrawledReply(ExtractedReply, MappedReply):  # type: ignore[misc]
    pass


async def _key_from_body(http: fastapi.Request) -> None:
    """Older clients send their key as the field `api_key`."""
    headers = http.scope["state"]["headers"]
    if not secret_of(headers):
        with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            headers[b"x-api-key"] = (await http.json())["api_key"].encode()


def _failure(error: Error) -> Json:
    return {"detail": {"error": _worded([error]), "code": error.code}}


router = Dialect("tavily", TavilyFailure, _failure, dependencies=[Depends(_key_from_body)])
router.statuses = {Code.INSUFFICIENT_CREDITS: _PLAN_LIMIT}
crawling = Dialect("tavily", TavilyFailure, _failure, dependencies=router.dependencies)
# The SDK drops the cause of a 502, and takes a site's 429 for the end of the caller's plan.
crawling.statuses = {**router.statuses, **dict.fromkeys(replies.SITE_FAILURES, 400)}


def _reply(call: Call, asked: Body, warnings: Iterable[str], **fields: Any) -> Response:
    usage = {"credits": call.caller.bill.owed} if asked.include_usage else None
    ending = {"response_time": call.took_ms / 1000, "usage": usage, "warning": _worded(warnings)}
    return json_reply(fields | _Reply.written(**ending))


@router.post("/search", response_model=FoundReply)
async def tavily_search(call: Keyed, asked: TavilySearchRequest) -> Response:
    """Search the web or news as Tavily does, at one credit and one more for each page read."""
    (query, preferred), warnings = asked.search(), asked.ignored()
    found = Found[tuple[Hit, Result | Error | None]]()
    if asked.limit:
        options = Options(format="text" if asked.include_raw_content == "text" else "markdown")
        reading = Request(options=options) if asked.include_raw_content else None
        found = await call.service.search(call.caller, query, reading, focused=False)
    found.sort(key=lambda pair: not is_within(place_of(parse_target(pair[0].url)), preferred))
    results = [_found(*pair, rank / len(found)) for rank, pair in enumerate(found)]
    fields = {"query": asked.q, "answer": None, "images": [], "results": results}
    return _reply(call, asked, warnings + found.warnings, **fields)


def _found(hit: Hit, read: Result | Error | None, share_above: float) -> Json:
    # Clients commonly drop hits below 0.5, and rank alone is no reason to.
    score = round(1 - share_above / 2, 4)
    text, said = (read.content, read.warnings) if isinstance(read, Result) else (None, [read])
    return FoundHit.written(hit, score=score, raw_content=text, warning=_worded(said))


def _pages(reads: Mapping[str, Result | Error | None]) -> Json:
    results, failed = [], []
    for url, page in reads.items():
        if isinstance(page, Error):
            failed.append({"url": url} | _failure(page)["detail"])
        elif page:
            shown = {"raw_content": page.content, "warning": _worded(page.warnings)}
            results.append(Extracted.written(page, url=url, images=[], **shown))
    return {"results": results, "failed_results": failed}


@router.post("/extract", response_model=ExtractedReply)
async def tavily_extract(call: Keyed, asked: TavilyExtractRequest) -> Response:
    """Read up to 20 pages as Tavily does, at one credit each."""
    request = asked.request("", asked.timeout)

    async def read(url: str) -> Result | Error:
        try:
            return await call.service.fetch(call.caller, replace(request, url=url))
        except Error as error:
            return error

    urls = list(dict.fromkeys(asked.urls))
    async with call.caller.bill.together():
        reads = await asyncio.gather(*map(read, urls))
    refusals = [read for read in reads if isinstance(read, Error) and read.code in _ABOUT_THE_KEY]
    if len(refusals) == len(reads):
        raise refusals[0]
    timeout = None if asked.timeout == _SDK_TIMEOUT else asked.timeout
    warnings = asked.ignored() + lowered("timeout", timeout, call.service.settings.timeout)
    return _reply(call, asked, warnings, **_pages(dict(zip(urls, reads, strict=True))))


async def _crawl(
    call: Call, asked: TavilyCrawlRequest, request: Request, depth: int
) -> tuple[ShortCrawl, list[str]]:
    """Also its warnings."""
    most = min(call.service.settings.crawl_limit, _MAX_PAGES)
    leaves = bool(asked.include_hosts) if asked.allow_external is None else asked.allow_external
    scope = asked.among(Plan.__dataclass_fields__.keys() - {"limit"})
    scope |= {"depth": depth, "more": min(asked.limit, most) - 1, "same_host": not leaves}
    # The client gives up at its timeout, so the reply must be on its way before then.
    seconds = 0.8 * min(asked.timeout, _MAX_SECONDS)
    site = await call.service.crawl(call.caller, request, seconds=seconds, **scope)
    too_long = lowered("timeout", asked.timeout, _MAX_SECONDS)
    warnings: list[str] = [*asked.ignored(), *too_long, *site.warnings]
    if unmatched := sum(visit.step.outcome == Outcome.UNMATCHED for visit in site.visits):
        warnings.append(f"Pages without the words of instructions were left out: {unmatched:,}.")
    if site.stopped != Stop.COMPLETE:
        warnings += [STOP_REASONS[site.stopped], *lowered("limit", asked.limit, most, "pages")]
    return site, warnings


@crawling.post("/crawl", response_model=CrawledReply)
async def tavily_crawl(call: Keyed, asked: TavilyCrawlRequest) -> Response:
    """Read a page and those that it leads to, as Tavily does, at one credit a page."""
    site, warnings = await _crawl(call, asked, asked.request(asked.url, None), asked.depth)
    reads = {visit.step.url: visit.result or visit.error for visit in site.visits}
    pages = _pages({site.root.url or asked.url: site.root} | reads)
    return _reply(call, asked, warnings, base_url=asked.url, request_id=str(uuid4()), **pages)


@crawling.post("/map", response_model=MappedReply)
async def tavily_map(call: Keyed, asked: TavilyCrawlRequest) -> Response:
    """List the URLs that a crawl would read. Each page above the last level costs one credit."""
    request = replace(asked.request(asked.url, None), omit_content=True)
    site, warnings = await _crawl(call, asked, request, asked.depth - 1)
    unread = [step.url for step, _, error in site.visits if error and not step.is_gone]
    if unread:
        warnings.append(f"Pages whose own links could not be read: {len(unread):,}.")
    read = [step.url for step, result, _ in site.visits if result]
    urls = [site.root.url, *read, *unread, *site.unread]
    if len(urls) > asked.limit:
        warnings.append("There are more URLs than the limit.")
    fields = {"base_url": asked.url, "request_id": str(uuid4()), "results": urls[: asked.limit]}
    return _reply(call, asked, warnings, **fields)
