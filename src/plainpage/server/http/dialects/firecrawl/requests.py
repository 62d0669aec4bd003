"""Firecrawl's request bodies. A field that is neither here nor in fields.py is unknown, and ignored."""

import json
from dataclasses import replace
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, WithJsonSchema
from pydantic.alias_generators import to_camel

from plainpage.engine.crawl.mapping import MAX_LINKS, MapPlan
from plainpage.engine.crawl.plan import MAX_DELAY, Plan
from plainpage.engine.search.query import MAX_HITS, Query
from plainpage.model.errors import Error
from plainpage.model.headers import private_headers
from plainpage.model.options import MAX_WAIT, invalid
from plainpage.model.request import Extra, Request
from plainpage.model.settings import Settings
from plainpage.model.urls import parse_target
from plainpage.model.warnings import Notice
from plainpage.server.http.calls import Call
from plainpage.server.http.dialects.firecrawl import browsing, fields, formats
from plainpage.server.http.dialects.firecrawl.dates import read_tbs
from plainpage.server.http.fields import about, spelt
from plainpage.server.http.parameters import Foreign, query_of
from plainpage.server.http.unmet import lowered, unmet, with_warnings, within_limits
from plainpage.server.store.keys import hash_of

_Milliseconds = Annotated[float, Field(ge=0, le=10**13), WithJsonSchema({"type": "integer"})]
Seconds = Annotated[_Milliseconds, AfterValidator(lambda given: given / 1000)]
_Event = Literal["started", "page", "completed", "failed"]
_MAX_METADATA_CHARS = 16_000
_EXTRAS: dict[str, Extra] = {"html": "html", "rawHtml": "source", "links": "links"}
_EXTRAS |= {"images": "images", "product": "product"}
_FORMATS = (*_EXTRAS, *browsing.FORMATS, *formats.EXTRACTIONS)
"""Those besides Markdown."""
_SDK_SEARCH_TIMEOUT = 300


class _Body(Foreign):
    model_config = ConfigDict(alias_generator=to_camel)


class Typed(_Body):
    type: str = about("The name, which may also stand alone as a string.")


def _or_only(name: str, model: Any) -> BeforeValidator:
    """A string stands for the object that has only this field."""

    def expand(given: object) -> object:
        return {name: given} if isinstance(given, str) else given

    return BeforeValidator(expand, json_schema_input_type=str | model)


Entry = Annotated[Typed, _or_only("type", Typed)]


class _Private(_Body):
    """The promises of privacy, which hold at any level of any request."""

    store_in_cache: bool = about("False keeps pages out of the cache.", True)
    zero_data_retention: bool = about("True keeps pages out of the cache.", False)
    lockdown: bool = about("Answer from the cache or fail, and send the site nothing.", False)

    def private(self, request: Request) -> Request:
        if self.lockdown:
            request = replace(request, may_download=False)
        if self.lockdown or self.zero_data_retention or not self.store_in_cache:
            request = replace(request, may_store=False)
        return request


class _Download(_Private):
    headers: dict[str, str] = Field({})
    timeout: Seconds = about("Milliseconds for the call, or for each page of a job or search.", 0)

    def _request(self, url: str, settings: Settings, **more: Any) -> Request:
        sent = {name: text for name, text in self.headers.items() if name.lower() != "user-agent"}
        more |= {"headers": private_headers(sent, ""), "timeout": self.timeout or None}
        warnings = (*self.ignored(), *unmet(self.headers, fields.SITE_HEADERS))
        return within_limits(self.private(Request(url, warnings=warnings, **more)), settings, NAMES)


class ScrapeOptions(_Download):
    UNMET = fields.SCRAPE

    formats: list[Entry] = about(f"Any of markdown (the default), {', '.join(_FORMATS)}.", [])
    main: bool = spelt("onlyMainContent", True)
    select: list[str] | None = spelt("includeTags")
    exclude: list[str] | None = spelt("excludeTags")
    wait: Seconds = about("Milliseconds to wait in the browser, if it is on.", 0, alias="waitFor")
    max_age: Seconds | None = about("The greatest age of a cached page, in milliseconds.", None)
    actions: list[browsing.Action] = about("Steps in the browser, if it is on.", [])
    fast_mode: bool = about("Use no browser, unless another field needs it.", False)

    def request(self, url: str, settings: Settings) -> Request:
        given = {entry.type: entry.model_extra or {} for entry in self.formats} or {"markdown": {}}
        for name in given:
            if name not in ("markdown", *_FORMATS):
                known = f"markdown, {', '.join(_FORMATS)}"
                raise invalid("formats", f"has {name[:100]!a}, but only {known} are supported")
        steps = browsing.options_of(self.actions, given)
        render = "never" if self.fast_mode and not (self.wait or any(steps.values())) else None
        request = self._request(
            url,
            settings,
            options=self.options(wait=min(self.wait, MAX_WAIT), render=render, **steps),
            extras=tuple(extra for name, extra in _EXTRAS.items() if name in given),
            omit_content="markdown" not in given,
            allows_empty=True,
            max_age=self.max_age,
        )
        return formats.with_extractions(request, given)


class ScrapeRequest(ScrapeOptions):
    url: str


class Webhook(_Body):
    url: str = about("Where to POST each event. It may stand alone, in place of the object.")
    headers: dict[str, str] = about("Headers to send with each.", {})
    metadata: dict[str, Any] = about("What to repeat in each, as `metadata`.", {})
    events: list[_Event] = about("The events to send, if not all.", [])

    def stored(self, call: Call, kind: str, key: str) -> str:
        """Refuses now what the guard would refuse at every delivery."""
        try:
            target = parse_target(self.url)
            call.service.pages.fetcher.check(target, call.caller.key.domains)
            private_headers(self.headers, "")
        except Error as error:
            raise invalid("webhook", f"cannot be called. {error.message.rstrip('.')}") from None
        if len(json.dumps(self.metadata)) > _MAX_METADATA_CHARS:
            raise invalid("webhook", f"has over {_MAX_METADATA_CHARS:,} characters of metadata")
        # Titled, so that ours replace any of the same name.
        hook = {"url": target.url, "headers": {k.title(): v for k, v in self.headers.items()}}
        secret = key and hash_of(f"webhook:{key}")
        events = self.events or get_args(_Event)
        return json.dumps(vars(self) | hook | {"kind": kind, "secret": secret, "events": events})


class Job(_Private):
    concurrency: int | None = about(
        "The most pages to read at once.", None, ge=1, alias="maxConcurrency"
    )
    webhook: Annotated[Webhook, _or_only("url", Webhook)] | None = about(
        "Whom to tell of its progress.", None
    )


class BatchRequest(Job, ScrapeOptions):
    UNMET = fields.BATCH

    urls: list[str] = about("The pages to read, up to `crawl_limit` of `/limits`.", min_length=1)
    skips_invalid: bool = about(
        "Leave a malformed URL out, where false refuses the batch.", True, alias="ignoreInvalidURLs"
    )

    def plan(self, settings: Settings) -> tuple[Plan, list[str]]:
        """Also the URLs that are malformed, and so left out."""
        if len(self.urls) > settings.crawl_limit:
            raise invalid("urls", f"has more than {settings.crawl_limit:,} entries")
        problems = {url: _problem(url) for url in self.urls}
        valid = tuple(url for url, problem in problems.items() if not problem)
        malformed = [url for url, problem in problems.items() if problem]
        if malformed and not (self.skips_invalid and valid):
            cause = "ignoreInvalidURLs is false" if valid else "none is valid"
            first = f"number {self.urls.index(malformed[0]) + 1}, and {cause}"
            raise invalid("urls", f"has an invalid entry, {first}. {problems[malformed[0]]}")
        return Plan(valid, len(valid), follow=False, concurrency=self.concurrency), malformed


def _problem(url: str) -> str | None:
    try:
        parse_target(url)
    except Error as error:
        return error.message.rstrip(".")
    return None


class MapRequest(_Download):
    UNMET = fields.ANYWHERE

    url: str
    search: str = about("List only the links that match these words, the best first.", "")
    sitemap: Literal["include", "skip", "only"] = about(
        "Whether to take the sitemaps' URLs as well, not at all, or alone.", "include"
    )
    subdomains: bool = about("Also take URLs on subdomains.", True, alias="includeSubdomains")
    ignore_query: bool = about(
        "Count URLs that differ only in their query as one.", True, alias="ignoreQueryParameters"
    )
    fresh: bool = spelt("ignoreCache", False)
    limit: int = about("The most links to return.", 5000, ge=1, le=MAX_LINKS)

    def request(self, settings: Settings) -> Request:
        return self._request(self.url, settings, max_age=0 if self.fresh else None)

    def plan(self) -> MapPlan:
        return MapPlan(**self.among(MapPlan.__dataclass_fields__))


class CrawlRequest(Job):
    LIKE, UNMET = (MapRequest,), fields.CRAWL

    url: str = about("The page to start from. A bare host gains `https://`.")
    limit: int | None = about(
        "The most pages to read, up to `crawl_limit` of `/limits`.", None, ge=1
    )
    include_paths: tuple[str, ...] = about("Follow only paths that match such an RE2 pattern.", ())
    exclude_paths: tuple[str, ...] = about("Follow no path that matches such an RE2 pattern.", ())
    match_full_url: bool = about("Match those in the whole URL.", False, alias="regexOnFullURL")
    depth: Annotated[int, Field(ge=0)] | None = about(
        "The most links from the start, or from a sitemap's page.", None, alias="maxDiscoveryDepth"
    )
    sitemap: Literal["include", "skip", "only"] = "include"
    crawl_entire_domain: bool = about("Also follow paths that are not below the start URL.", False)
    all_editions: bool = about("Also read other versions and languages. This is our own.", False)
    subdomains: bool = spelt("allowSubdomains", False)
    ignore_query: bool = spelt("ignoreQueryParameters", False)
    delay: float = about("The fewest seconds between two requests.", 0, ge=0, le=MAX_DELAY)
    scrape_options: ScrapeOptions | None = about("How to read each page.", None)

    def request(self, settings: Settings) -> Request:
        request = (self.scrape_options or ScrapeOptions.of({})).request("", settings)
        too_many = lowered("limit", self.limit, settings.crawl_limit, "pages")
        return with_warnings(self.private(request), *self.ignored(), *too_many)

    def plan(self, settings: Settings) -> Plan:
        given = self.among(Plan.__dataclass_fields__)
        given["limit"] = min(self.limit or settings.crawl_limit, settings.crawl_limit)
        given["all_editions"] |= self.crawl_entire_domain
        # "/blog/*" is how some clients say "/blog/ and all below it".
        start = self.url[:-1] if self.url.endswith("/*") else self.url
        return Plan(
            urls=(parse_target(start).url,),
            # Without a limit on depth it decides only the order, and links make the better start.
            sitemap_at_top=self.depth is not None,
            below_start=not self.crawl_entire_domain,
            **given,
        )


class SearchRequest(_Private):
    UNMET = fields.SEARCH

    q: str = spelt("query", ...)
    limit: int = about("The most hits from each source.", 10, ge=1, le=MAX_HITS)
    sources: list[Entry] = about("`web` (the default), `news` or both, without options.", [])
    include_domains: list[str] = Field([])
    exclude_domains: list[str] = Field([])
    tbs: str = about(
        "A period, such as `qdr:w`, `qdr:d3` or `cdr:1,cd_min:12/1/2024,cd_max:12/31/2024`."
        " Adding `sbd:1` puts the newest first.",
        "",
    )
    country: str = "US"
    timeout: Seconds = about("Milliseconds for the whole call.", 0)
    scrape_options: ScrapeOptions | None = about("If it is given, how to read each hit.", None)

    def request(self, settings: Settings) -> Request | None:
        """How to read the hits, if at all."""
        if self.scrape_options is None:
            return None
        request = self.private(self.scrape_options.request("", settings))
        is_anonymous = (self.model_extra or {}).get("enterprise") == ["anon"]
        return replace(request, may_store=False) if is_anonymous else request

    def warnings(self, settings: Settings) -> list[Notice]:
        warnings = unmet({**(self.model_extra or {}), "lockdown": self.lockdown}, fields.SEARCH)
        for source in self.sources:
            warnings += unmet(source.model_extra, fields.SOURCE)
        if self.timeout != _SDK_SEARCH_TIMEOUT:
            warnings += lowered("timeout", self.timeout, settings.timeout)
        if read_tbs(self.tbs).is_widened:
            warnings.append(Notice("SEARCH_LOOSENED", "tbs was widened from hours to whole days."))
        return warnings

    def queries(self) -> dict[str, Query]:
        sources = [source.type for source in self.sources] or ["web"]
        if not set(sources) <= {"web", "news"}:
            raise invalid("sources", "may only be web and news")
        when, since, until, *_ = read_tbs(self.tbs)
        dates = {"when": when, "since": since, "until": until}
        return {name: query_of(self, is_news=name == "news", **dates) for name in sources}


NAMES = ScrapeOptions.names() | CrawlRequest.names() | SearchRequest.names()
