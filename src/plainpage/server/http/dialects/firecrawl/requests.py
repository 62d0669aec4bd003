"""Firecrawl's request bodies. A field that is neither here nor in fields.py is unknown, and ignored."""

from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from plainpage.engine.crawl.mapping import MAX_LINKS, MapPlan
from plainpage.engine.crawl.plan import MAX_DELAY, Plan
from plainpage.engine.search.query import MAX_HITS, Query, make_query
from plainpage.model.errors import Error
from plainpage.model.headers import private_headers
from plainpage.model.options import MAX_WAIT, Options, invalid
from plainpage.model.request import Extra, Request
from plainpage.model.settings import Settings
from plainpage.model.urls import parse_target
from plainpage.model.warnings import Notice
from plainpage.server.http.dialects.firecrawl import fields
from plainpage.server.http.dialects.firecrawl.dates import read_tbs
from plainpage.server.http.parameters import Excluded, Included, SiteHeaders, Url
from plainpage.server.http.unmet import listing, lowered, unmet, with_warnings, within_limits

Sitemap = Literal["include", "skip", "only"]
Milliseconds = Annotated[int, Field(ge=0, le=10**13)]
Concurrency = Annotated[int | None, Field(ge=1, description="The most pages to read at once.")]
OneQuery = Annotated[bool, Field(description="Count URLs that differ only in their query as one.")]
_EXTRAS: dict[str, Extra] = {"html": "html", "rawHtml": "source", "links": "links"}
_SDK_SEARCH_TIMEOUT = 300_000


class _Body(BaseModel):
    # A promise of privacy must hold even in the SDK's own spelling, store_in_cache.
    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True, extra="allow")


class _Private(_Body):
    """The promises of privacy, which hold at any level of any request."""

    store_in_cache: bool | None = Field(None, description="False keeps pages out of the cache.")
    zero_data_retention: bool | None = Field(None, description="True keeps pages out of the cache.")
    lockdown: bool | None = Field(
        None, description="Answer from the cache or fail, and send the site nothing."
    )

    def private(self, request: Request) -> Request:
        if self.lockdown:
            request = replace(request, may_download=False)
        if self.lockdown or self.zero_data_retention or self.store_in_cache is False:
            request = replace(request, may_store=False)
        return request


class Typed(_Body):
    type: str = Field(description="The name that could also stand alone as a string.")


def _names(entries: list[str | Typed]) -> list[str]:
    return [entry if isinstance(entry, str) else entry.type for entry in entries]


def _seconds(milliseconds: int | None) -> float | None:
    return milliseconds / 1000 if milliseconds else None


class ScrapeOptions(_Private):
    model_config = ConfigDict(json_schema_extra=listing(fields.SCRAPE))

    formats: list[str | Typed] = Field(
        default_factory=list,
        description="Any of `markdown` (the default), `html`, `rawHtml` and `links`. Others are refused.",
    )
    only_main_content: bool = Field(
        True, description="Keep only the main content, not menus and comments too."
    )
    include_tags: list[str] | None = Field(
        None, description="Keep exactly the elements that these CSS selectors pick."
    )
    exclude_tags: list[str] | None = Field(
        None, description="Drop the elements that these CSS selectors pick."
    )
    timeout: Milliseconds | None = Field(
        None,
        description="Milliseconds for a scrape, or for each page of a job or search. The operator's"
        " limit also applies.",
    )
    wait_for: Milliseconds | None = Field(
        None,
        description="Milliseconds to wait in the browser. It is warned about if the browser is off.",
    )
    max_age: Milliseconds | None = Field(
        None,
        description="The greatest age of a cached page, in milliseconds. 0 downloads it again.",
    )
    headers: SiteHeaders = None
    actions: list[Any] | None = Field(
        None,
        description="Only the type `wait`, with `milliseconds` or one `selector`. Others are refused.",
    )
    fast_mode: bool | None = Field(None, description="Use no browser, unless asked to wait.")

    def request(self, url: str, settings: Settings) -> Request:
        formats = _names(self.formats) or ["markdown"]
        for name in formats:
            if name not in ("markdown", *_EXTRAS):
                raise invalid(
                    "formats",
                    f"has {name!a}, but only markdown, html, rawHtml and links are supported",
                )
        milliseconds, selector = self._waiting()
        options = Options.checked(
            main=self.only_main_content,
            select=self.include_tags,
            exclude=self.exclude_tags,
            wait=min(milliseconds, MAX_WAIT * 1000) / 1000,
            wait_for=selector,
            render="never" if self.fast_mode and not (milliseconds or selector) else None,
        )
        known = fields.BATCH if isinstance(self, BatchRequest) else fields.SCRAPE
        request = Request(
            url,
            options,
            extras=tuple(extra for name, extra in _EXTRAS.items() if name in formats),
            omit_content="markdown" not in formats,
            allows_empty=True,
            headers=private_headers(self.headers, ""),
            max_age=None if self.max_age is None else self.max_age / 1000,
            timeout=_seconds(self.timeout),
            warnings=tuple(unmet(self.model_extra, known)),
        )
        names = fields.NAMES if self.wait_for else fields.NAMES | {"wait": "actions"}
        return within_limits(self.private(request), settings, names)

    def _waiting(self) -> tuple[int, str | None]:
        """The milliseconds and the selector of `waitFor` and the wait actions together."""
        total, selector = self.wait_for or 0, None
        for action in self.actions or ():
            match action:
                case {"type": "wait", "selector": str(css)} if selector is None:
                    selector = css
                case {"type": "wait", "milliseconds": int(more)} if more >= 0:
                    total += more
                case _:
                    raise invalid("actions", "may only wait, for milliseconds or for one selector")
        return total, selector


class ScrapeRequest(ScrapeOptions):
    url: Url


class BatchRequest(ScrapeOptions):
    model_config = ConfigDict(json_schema_extra=listing(fields.BATCH))

    urls: list[str] = Field(
        min_length=1, description="The pages to read, up to `crawl_limit` of `/limits`."
    )
    ignore_invalid_urls: bool | None = Field(
        None,
        alias="ignoreInvalidURLs",
        description="False refuses a batch that has a malformed URL. Otherwise that URL is left out.",
    )
    max_concurrency: Concurrency = None

    def plan(self, settings: Settings) -> tuple[Plan, list[str]]:
        """Also the URLs that are malformed, and so left out."""
        if len(self.urls) > settings.crawl_limit:
            raise invalid("urls", f"has more than {settings.crawl_limit:,} entries")
        problems = {url: _problem(url) for url in self.urls}
        valid = tuple(url for url, problem in problems.items() if not problem)
        malformed = [url for url, problem in problems.items() if problem]
        if malformed and (self.ignore_invalid_urls is False or not valid):
            cause = "ignoreInvalidURLs is false" if valid else "none is valid"
            first = f"number {self.urls.index(malformed[0]) + 1}, and {cause}"
            raise invalid("urls", f"has an invalid entry, {first}. {problems[malformed[0]]}")
        return Plan(valid, len(valid), follow=False, concurrency=self.max_concurrency), malformed


def _problem(url: str) -> str | None:
    try:
        parse_target(url)
    except Error as error:
        return error.message.rstrip(".")
    return None


class MapRequest(_Private):
    model_config = ConfigDict(json_schema_extra=listing(fields.ANYWHERE))

    url: Url
    search: str | None = Field(
        None, description="Words that a link's URL or text must all contain."
    )
    sitemap: Sitemap = Field(
        "include", description="Whether to list the sitemaps' URLs as well, not at all, or alone."
    )
    include_subdomains: bool = Field(True, description="Also list URLs on subdomains.")
    ignore_query_parameters: OneQuery = True
    ignore_cache: bool = Field(
        False, description="Download the page again, even if it is in the cache."
    )
    headers: SiteHeaders = None
    limit: int = Field(5000, ge=1, le=MAX_LINKS, description="The most links to return.")
    timeout: Milliseconds | None = Field(None, description="Milliseconds for the whole call.")

    def request(self, settings: Settings) -> Request:
        request = Request(
            self.url,
            headers=private_headers(self.headers, ""),
            timeout=_seconds(self.timeout),
            max_age=0 if self.ignore_cache else None,
            warnings=tuple(unmet(self.model_extra, fields.ANYWHERE)),
        )
        return within_limits(self.private(request), settings, fields.NAMES)

    def plan(self) -> MapPlan:
        return MapPlan(
            self.limit,
            subdomains=self.include_subdomains,
            sitemap=self.sitemap,
            search=self.search or "",
            ignore_query=self.ignore_query_parameters,
        )


class CrawlRequest(_Private):
    model_config = ConfigDict(json_schema_extra=listing(fields.CRAWL))

    url: Url
    limit: int | None = Field(
        None,
        ge=1,
        description="The most pages to read. Its default and its cap are `crawl_limit` of `/limits`.",
    )
    include_paths: list[str] | None = Field(
        None, description="Follow only paths that match one of these RE2 expressions."
    )
    exclude_paths: list[str] | None = Field(
        None, description="Follow no path that matches one of these RE2 expressions."
    )
    regex_on_full_url: bool = Field(
        False,
        alias="regexOnFullURL",
        description="Match those expressions against the whole URL, not only its path.",
    )
    max_discovery_depth: int | None = Field(
        None,
        ge=0,
        description="The most links between the start and a page. Pages from a sitemap have depth 0.",
    )
    sitemap: Sitemap = Field(
        "include", description="Whether to read the sitemaps' URLs as well, not at all, or alone."
    )
    crawl_entire_domain: bool = Field(
        False, description="Also follow paths that are not below the start URL."
    )
    allow_subdomains: bool = Field(False, description="Also follow links to subdomains.")
    ignore_query_parameters: OneQuery = False
    delay: float | None = Field(
        None, ge=0, le=MAX_DELAY, description="The fewest seconds between two requests to the site."
    )
    max_concurrency: Concurrency = None
    scrape_options: ScrapeOptions | None = Field(None, description="How to read each page.")

    def request(self, settings: Settings) -> Request:
        request = (self.scrape_options or ScrapeOptions.model_validate({})).request(
            self.url, settings
        )
        return with_warnings(
            self.private(request),
            *unmet(self.model_extra, fields.CRAWL),
            *lowered("limit", self.limit, settings.crawl_limit, "pages"),
        )

    def plan(self, settings: Settings) -> Plan:
        return Plan(
            urls=(parse_target(self.url).url,),
            limit=min(self.limit or settings.crawl_limit, settings.crawl_limit),
            depth=self.max_discovery_depth,
            include_paths=tuple(self.include_paths or ()),
            exclude_paths=tuple(self.exclude_paths or ()),
            match_full_url=self.regex_on_full_url,
            sitemap=self.sitemap,
            # Without a limit on depth it decides only the order, and links make the better start.
            sitemap_at_top=self.max_discovery_depth is not None,
            subdomains=self.allow_subdomains,
            below_start=not self.crawl_entire_domain,
            ignore_query=self.ignore_query_parameters,
            delay=self.delay or 0,
            concurrency=self.max_concurrency,
        )


class SearchRequest(_Private):
    model_config = ConfigDict(json_schema_extra=listing(fields.SEARCH))

    query: str = Field(description="The words to search for.")
    limit: int = Field(10, ge=1, le=MAX_HITS, description="The most hits from each source.")
    sources: list[str | Typed] | None = Field(
        None,
        description="`web` (the default), `news` or both. Others are refused. Within a source, these"
        f" are warned about: {', '.join(fields.SOURCE)}.",
    )
    include_domains: Included = None
    exclude_domains: Excluded = None
    tbs: str | None = Field(
        None,
        description="A period, such as `qdr:w`, `qdr:d3` or `cdr:1,cd_min:12/1/2024,cd_max:12/31/2024`."
        " Adding `sbd:1` puts the newest first.",
    )
    country: str = Field("US", description="The country to search from, as a code of two letters.")
    timeout: Milliseconds | None = Field(None, description="Milliseconds for the whole call.")
    scrape_options: ScrapeOptions | None = Field(
        None, description="If this is given, each hit is read in this way."
    )

    def request(self, settings: Settings) -> Request | None:
        """How to read the hits, if at all."""
        if self.scrape_options is None:
            return None
        request = self.private(self.scrape_options.request("", settings))
        is_anonymous = (self.model_extra or {}).get("enterprise")
        return replace(request, may_store=False) if is_anonymous else request

    def warnings(self, settings: Settings) -> list[Notice]:
        warnings = unmet({**(self.model_extra or {}), "lockdown": self.lockdown}, fields.SEARCH)
        for source in self.sources or ():
            warnings += (
                unmet(source.model_extra, fields.SOURCE) if isinstance(source, Typed) else []
            )
        if self.timeout != _SDK_SEARCH_TIMEOUT:
            warnings += lowered("timeout", _seconds(self.timeout), settings.timeout)
        if read_tbs(self.tbs or "").is_widened:
            warnings.append(Notice("SEARCH_LOOSENED", "tbs was widened from hours to whole days."))
        return warnings

    def queries(self) -> dict[str, Query]:
        sources = _names(self.sources or ["web"])
        if not set(sources) <= {"web", "news"}:
            raise invalid("sources", "may only be web and news")
        dates = read_tbs(self.tbs or "")
        return {
            name: make_query(
                self.query,
                is_news=name == "news",
                country=self.country,
                lang=None,
                when=dates.when,
                limit=self.limit,
                include_domains=self.include_domains or (),
                exclude_domains=self.exclude_domains or (),
                since=dates.since,
                until=dates.until,
            )
            for name in sources
        }
