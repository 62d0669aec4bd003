"""Tavily's request bodies. A field that is named nowhere here is unknown, and ignored."""

import re
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from plainpage.engine.crawl.plan import Plan
from plainpage.engine.search.query import MAX_HITS, Query
from plainpage.model.options import MIN_CHARS, Options
from plainpage.model.request import Request
from plainpage.model.settings import Settings
from plainpage.model.warnings import Notice
from plainpage.server.http.fields import about, spelt
from plainpage.server.http.parameters import Foreign, query_of
from plainpage.server.http.unmet import NO_MODEL, Unmet, ignored, lowered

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
# The SDK sends these when its caller says nothing.
_SDK_TIMEOUT = 30
_SDK_DAYS = 7


class Body(Foreign):
    include_usage: bool = about("Add the credits that this call cost.", False)


class SearchRequest(Body):
    UNMET = SEARCH

    q: str = spelt("query", ...)
    limit: int = spelt("max_results", 5, ge=0, le=MAX_HITS)
    topic: Literal["general", "news", "finance"] = about(
        "Where to search. `finance` is warned about, and searches the web.", "general"
    )
    time_range: Literal["day", "week", "month", "year", "d", "w", "m", "y"] | None = about(
        "Only hits from the last such period.", None
    )
    days: int | None = about("Only news from the last so many days.", None, ge=1, le=36_600)
    since: date | None = about("Only hits from this day or later.", None, alias="start_date")
    until: date | None = about("Only hits from this day or earlier.", None, alias="end_date")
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

    def search(self) -> tuple[Query, tuple[str, ...]]:
        """Also the domains whose hits go first."""
        since = self.since
        if self.days and self._counts_days:
            since = datetime.now(UTC).date() - timedelta(self.days)
        query = query_of(
            self,
            is_news=self.topic == "news",
            country=_country(self.country) or "US",
            lang=_code(self.lang),
            when=self.time_range and self.time_range[0],
            limit=self.limit or 1,
            since=since,
        )
        if self.include_domains_mode == "prefer":
            return replace(query, include_domains=()), query.include_domains
        return query, ()

    def request(self) -> Request | None:
        """How to read the hits, if at all."""
        if not self.include_raw_content:
            return None
        is_text = self.include_raw_content == "text"
        return Request(options=Options(format="text" if is_text else "markdown"))

    def warnings(self) -> list[Notice]:
        warnings = self.ignored()
        if self.topic == "finance":
            warnings.append(ignored("topic", "there is no finance index, so the web was searched"))
        if self.days not in (None, _SDK_DAYS) and not self._counts_days:
            warnings.append(ignored("days", "it is for news that has no other limit on dates"))
        if self.country and not _country(self.country):
            warnings.append(ignored("country", "the name is not known, so give a two-letter code"))
        if self.lang and not _code(self.lang):
            warnings.append(ignored("language", "it is not a two-letter code"))
        return warnings


def _code(text: str) -> str | None:
    match = _CODE.fullmatch(text.lower())
    return match[1] if match else None


def _country(text: str) -> str | None:
    return _COUNTRIES.get(text.lower()) or _code(text)


def _listed(urls: object) -> object:
    return [urls] if isinstance(urls, str) else urls


_Patterns = tuple[str, ...]
_Urls = Annotated[list[str], Field(min_length=1, max_length=_MAX_URLS)]


class _Reading(Body):
    UNMET = EXTRACT

    format: Literal["markdown", "text"] = about("The format of the content.", "markdown")
    focus: str | None = spelt("query")
    chunks_per_source: Annotated[int, Field(ge=1, le=100)] | None = about(
        f"With a query, room for so many times {MIN_CHARS} characters a page. By default 3.", None
    )

    def request(self, url: str, timeout: float | None) -> Request:
        options = self.options(format=self.format)
        if options.focus:
            options = replace(options, max=(self.chunks_per_source or 3) * MIN_CHARS)
        return Request(url, options, timeout=timeout)

    def warnings(self, settings: Settings) -> list[Notice]:
        is_idle = self.chunks_per_source and not self.focus
        return self.ignored() + [ignored("chunks_per_source", "it needs a query")] * bool(is_idle)


class ExtractRequest(_Reading):
    urls: Annotated[_Urls, BeforeValidator(_listed, json_schema_input_type=str | _Urls)] = about(
        f"One URL, or a list of up to {_MAX_URLS}."
    )
    timeout: float | None = about("Seconds for each page.", None, gt=0, allow_inf_nan=False)

    def warnings(self, settings: Settings) -> list[Notice]:
        timeout = None if self.timeout == _SDK_TIMEOUT else self.timeout
        return super().warnings(settings) + lowered("timeout", timeout, settings.timeout)


class CrawlRequest(_Reading):
    url: str = about("The page to start from. A bare host gains `https://`.")
    focus: str | None = about(
        "Words to look for. Pages that have them go first.", None, alias="instructions"
    )
    depth: int = about("The most links from the start.", 1, ge=1, le=100, alias="max_depth")
    breadth: int = about("The most links to follow from a page.", 20, ge=1, alias="max_breadth")
    limit: int = about("The most pages to give.", 50, ge=1)
    include_paths: _Patterns = about("Follow only paths that match.", (), alias="select_paths")
    exclude_paths: _Patterns = about("Follow no path that matches.", ())
    include_hosts: _Patterns = about("Follow only hosts that match.", (), alias="select_domains")
    exclude_hosts: _Patterns = about("Follow no host that matches.", (), alias="exclude_domains")
    allow_external: bool | None = about("Follow links to other sites too.", None)
    timeout: float = about("Seconds for the whole call.", _MAX_SECONDS, gt=0, allow_inf_nan=False)

    def scope(self) -> dict[str, Any]:
        leaves = bool(self.include_hosts) if self.allow_external is None else self.allow_external
        # The client gives up at its timeout, so the reply must be on its way before then.
        seconds = 0.8 * min(self.timeout, _MAX_SECONDS)
        return self.among(Plan.__dataclass_fields__.keys() - {"limit"}) | {
            "same_host": not leaves,
            "seconds": seconds,
        }

    def warnings(self, settings: Settings) -> list[Notice]:
        return super().warnings(settings) + lowered("timeout", self.timeout, _MAX_SECONDS)


NAMES = CrawlRequest.names() | {"q": "query", "focus": "query"}
