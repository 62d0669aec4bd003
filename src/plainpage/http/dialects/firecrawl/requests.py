"""Firecrawl's request bodies. Unknown fields are ignored; a format or action we lack is refused."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from plainpage.crawl.mapping import MAX_LINKS, MapPlan
from plainpage.crawl.plan import MAX_DELAY, Plan
from plainpage.headers import private_headers
from plainpage.http.parameters import Url
from plainpage.options import invalid, read_options
from plainpage.request import Extra, Request
from plainpage.search.query import MAX_HITS, Query, make_query
from plainpage.settings import Settings
from plainpage.urls import parse_target

Sitemap = Literal["include", "skip", "only"]
Milliseconds = Annotated[int, Field(ge=0, le=10**13)]
_EXTRAS: dict[str, Extra] = {"html": "html", "rawHtml": "source", "links": "links"}
_PERIODS = {"qdr:h": "d", "qdr:d": "d", "qdr:w": "w", "qdr:m": "m", "qdr:y": "y"}


class _Body(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)


class Typed(_Body):
    type: str


def _names(entries: list[str | Typed]) -> list[str]:
    return [entry if isinstance(entry, str) else entry.type for entry in entries]


class ScrapeOptions(_Body):
    formats: list[str | Typed] = Field(default_factory=list)
    only_main_content: bool = True
    include_tags: list[str] | None = None
    exclude_tags: list[str] | None = None
    timeout: Milliseconds | None = None
    wait_for: Milliseconds | None = None
    max_age: Milliseconds | None = None
    headers: dict[str, str] | None = None
    actions: list[Any] | None = None

    def request(self, url: str, settings: Settings) -> Request:
        formats = _names(self.formats) or ["markdown"]
        for name in formats:
            if name not in ("markdown", *_EXTRAS):
                raise invalid(
                    "formats",
                    f"has {name!a}, but only markdown, html, rawHtml and links are supported",
                )
        if self.actions:
            raise invalid("actions", "are not supported")
        options = read_options(
            {
                "main": self.only_main_content,
                "select": self.include_tags,
                "exclude": self.exclude_tags,
                # The browser waits until the page has settled, which is what waitFor is after.
                "render": "always" if self.wait_for and settings.render != "never" else None,
            }
        )
        extras = tuple(extra for name, extra in _EXTRAS.items() if name in formats)
        return Request(
            url,
            options,
            extras=extras,
            omit_content="markdown" not in formats,
            headers=private_headers(self.headers, ""),
            max_age=None if self.max_age is None else self.max_age / 1000,
            timeout=self.timeout / 1000 if self.timeout else None,
        )


class ScrapeRequest(ScrapeOptions):
    url: Url


class BatchRequest(ScrapeOptions):
    urls: list[str] = Field(min_length=1)

    def plan(self, settings: Settings) -> Plan:
        if len(self.urls) > settings.crawl_limit:
            raise invalid("urls", f"has more than {settings.crawl_limit:,} entries")
        return Plan(tuple(dict.fromkeys(self.urls)), len(self.urls), follow=False)


class MapRequest(_Body):
    url: Url
    search: str | None = None
    sitemap: Sitemap = "include"
    include_subdomains: bool = True
    headers: dict[str, str] | None = None
    limit: int = Field(5000, ge=1, le=MAX_LINKS)

    def request(self) -> Request:
        return Request(self.url, headers=private_headers(self.headers, ""))

    def plan(self) -> MapPlan:
        return MapPlan(self.limit, True, self.include_subdomains, self.sitemap, self.search or "")


class CrawlRequest(_Body):
    url: Url
    limit: int | None = Field(None, ge=1)
    include_paths: list[str] | None = None
    exclude_paths: list[str] | None = None
    max_discovery_depth: int | None = Field(None, ge=0)
    sitemap: Sitemap = "include"
    crawl_entire_domain: bool = False
    allow_subdomains: bool = False
    ignore_query_parameters: bool = False
    delay: float | None = Field(None, ge=0, le=MAX_DELAY)
    scrape_options: ScrapeOptions | None = None

    def plan(self, settings: Settings) -> Plan:
        return Plan(
            urls=(parse_target(self.url).url,),
            limit=min(self.limit or settings.crawl_limit, settings.crawl_limit),
            depth=self.max_discovery_depth,
            include_paths=tuple(self.include_paths or ()),
            exclude_paths=tuple(self.exclude_paths or ()),
            sitemap=self.sitemap,
            subdomains=self.allow_subdomains,
            below_start=not self.crawl_entire_domain,
            ignore_query=self.ignore_query_parameters,
            delay=self.delay or 0,
        )


class SearchRequest(_Body):
    query: str
    limit: int = Field(5, ge=1, le=MAX_HITS)
    sources: list[str | Typed] | None = None
    tbs: str | None = None
    country: str = "US"
    scrape_options: ScrapeOptions | None = None

    def queries(self) -> dict[str, Query]:
        if self.tbs and self.tbs not in _PERIODS:
            raise invalid("tbs", f"must be one of {', '.join(_PERIODS)}")
        sources = _names(self.sources or ["web"])
        if not set(sources) <= {"web", "news"}:
            raise invalid("sources", "may only be web and news")
        when = _PERIODS.get(self.tbs or "")
        return {
            name: make_query(
                self.query,
                is_news=name == "news",
                country=self.country,
                lang=None,
                when=when,
                limit=self.limit,
            )
            for name in sources
        }
