"""Tavily's request bodies. A field that is named nowhere here is unknown, and ignored."""

import re
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from plainpage.engine.search.query import MAX_HITS, Query, make_query
from plainpage.model.options import MIN_CHARS, Options
from plainpage.model.request import Request
from plainpage.model.settings import Settings
from plainpage.model.warnings import Notice
from plainpage.server.http.parameters import Excluded, Included
from plainpage.server.http.unmet import NO_MODEL, Unmet, ignored, listing, lowered, unmet

NAMES = {"q": "query", "focus": "query"}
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
# The SDK sends these when its caller says nothing.
_SDK_TIMEOUT = 30
_SDK_DAYS = 7


class _Body(BaseModel):
    model_config = ConfigDict(extra="allow")

    include_usage: bool | None = Field(None, description="Add the credits that this call cost.")


class SearchRequest(_Body):
    model_config = ConfigDict(json_schema_extra=listing(SEARCH))

    query: str = Field(description="The words to search for.")
    max_results: Annotated[int, Field(ge=1, le=MAX_HITS)] | None = Field(
        None, description="The most hits to return. By default 5."
    )
    topic: Literal["general", "news", "finance"] | None = Field(
        None, description="Where to search. `finance` is warned about, and searches the web."
    )
    time_range: Literal["day", "week", "month", "year", "d", "w", "m", "y"] | None = Field(
        None, description="Only hits from the last such period."
    )
    days: Annotated[int, Field(ge=1, le=36_600)] | None = Field(
        None, description="Only news from the last so many days, if nothing else limits the dates."
    )
    start_date: date | None = Field(None, description="Only hits from this day or later.")
    end_date: date | None = Field(None, description="Only hits from this day or earlier.")
    country: str | None = Field(
        None,
        description="The country to search from, as its English name or a code of two letters.",
    )
    language: str | None = Field(None, description="The language, as a code of two letters.")
    include_domains: Included = None
    exclude_domains: Excluded = None
    include_domains_mode: Literal["restrict", "prefer"] | None = Field(
        None, description="With `prefer`, other domains stay, and `include_domains` go first."
    )
    include_raw_content: bool | Literal["markdown", "text"] | None = Field(
        None, description="Read each hit too, at one credit a page. True gives Markdown."
    )

    @property
    def _counts_days(self) -> bool:
        return self.topic == "news" and not (self.time_range or self.start_date or self.end_date)

    def search(self) -> tuple[Query, tuple[str, ...]]:
        """Also the domains whose hits go first."""
        since = self.start_date
        if self.days and self._counts_days:
            since = datetime.now(UTC).date() - timedelta(self.days)
        query = make_query(
            self.query,
            is_news=self.topic == "news",
            country=_country(self.country) or "US",
            lang=_code(self.language),
            when=self.time_range and self.time_range[0],
            limit=self.max_results or 5,
            include_domains=self.include_domains or (),
            exclude_domains=self.exclude_domains or (),
            since=since,
            until=self.end_date,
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
        warnings = unmet(self.model_extra, SEARCH)
        if self.topic == "finance":
            warnings.append(ignored("topic", "there is no finance index, so the web was searched"))
        if self.days not in (None, _SDK_DAYS) and not self._counts_days:
            warnings.append(ignored("days", "it is for news that has no other limit on dates"))
        if self.country and not _country(self.country):
            warnings.append(ignored("country", "the name is not known, so give a two-letter code"))
        if self.language and not _code(self.language):
            warnings.append(ignored("language", "it is not a two-letter code"))
        return warnings


def _code(text: str | None) -> str | None:
    match = _CODE.fullmatch((text or "").lower())
    return match[1] if match else None


def _country(text: str | None) -> str | None:
    return _COUNTRIES.get((text or "").lower()) or _code(text)


class ExtractRequest(_Body):
    model_config = ConfigDict(json_schema_extra=listing(EXTRACT))

    urls: Annotated[list[str], Field(min_length=1, max_length=_MAX_URLS)] = Field(
        description=f"One URL, or a list of up to {_MAX_URLS}."
    )
    format: Literal["markdown", "text"] | None = Field(
        None, description="The format of the content. By default Markdown."
    )
    timeout: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = Field(
        None, description="Seconds for each page, within the operator's limit."
    )
    query: str | None = Field(None, description="Only the passages that best match these words.")
    chunks_per_source: Annotated[int, Field(ge=1, le=100)] | None = Field(
        None,
        description=f"With `query`, the content may have this many times {MIN_CHARS} characters. By default 3.",
    )

    @field_validator("urls", mode="before", json_schema_input_type=str | list[str])
    @classmethod
    def _listed(cls, urls: object) -> object:
        return [urls] if isinstance(urls, str) else urls

    def request(self) -> Request:
        options = Options.checked(format=self.format, focus=self.query)
        if options.focus:
            options = replace(options, max=(self.chunks_per_source or 3) * MIN_CHARS)
        return Request(options=options, timeout=self.timeout)

    def warnings(self, settings: Settings) -> list[Notice]:
        warnings = unmet(self.model_extra, EXTRACT)
        if self.chunks_per_source and not self.request().options.focus:
            warnings.append(ignored("chunks_per_source", "it needs a query"))
        if self.timeout != _SDK_TIMEOUT:
            warnings += lowered("timeout", self.timeout, settings.timeout)
        return warnings
