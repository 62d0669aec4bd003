"""Firecrawl's request bodies. A field that is neither here nor in fields.py is unknown, and ignored."""

import json
import re
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from typing import Annotated, Any, Literal, NamedTuple, get_args

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, WithJsonSchema
from pydantic.alias_generators import to_camel

from plainpage.engine.crawl.mapping import MAX_LINKS
from plainpage.engine.crawl.plan import MAX_DELAY, Plan
from plainpage.engine.extract.extractor import Wanted, extracting
from plainpage.engine.extract.schema import SELECTOR
from plainpage.engine.search.query import DAYS, MAX_HITS, Query
from plainpage.model import actions
from plainpage.model.errors import Error, Notice
from plainpage.model.options import MAX_WAIT, invalid
from plainpage.model.request import Extra, Request, private_headers
from plainpage.model.settings import Settings
from plainpage.model.urls import parse_target
from plainpage.server.http.calls import Call, secret_of
from plainpage.server.http.dialects.firecrawl import fields
from plainpage.server.http.fields import Asked, Described, Json, about, maybe, spelt, unmet
from plainpage.server.http.parameters import ForeignRequest, lowered, query_of, with_warnings
from plainpage.server.store.keys import hash_of

_Milliseconds = Annotated[float, Field(ge=0, le=10**13), WithJsonSchema({"type": "integer"})]
Seconds = Annotated[_Milliseconds, AfterValidator(lambda given: given / 1000)]
_Event = Literal["started", "page", "completed", "failed"]
_MAX_METADATA_CHARS = 16_000
_EXTRAS: dict[str, Extra] = {"html": "html", "rawHtml": "source", "links": "links"}
_EXTRAS |= {"images": "images", "product": "product"}
_SCREENSHOTS = ("screenshot", "screenshot@fullPage")
_FORMATS = (*_EXTRAS, *_SCREENSHOTS, "json", "attributes")
"""Those besides Markdown."""
_SDK_SEARCH_TIMEOUT = 300
_PERIOD = re.compile(r"([hdwmy])([1-9][0-9]{0,2})?")
_TBS_FORMS = "must hold qdr:d (or h, w, m, y), cdr:1,cd_min:M/D/YYYY,cd_max:M/D/YYYY, or sbd:1"


class _Body(ForeignRequest):
    model_config = ConfigDict(alias_generator=to_camel)


class Typed(_Body):
    type: str = about("The name, which may also stand alone as a string.")


def _or_only(name: str, model: Any) -> BeforeValidator:
    """A string stands for the object that has only this field."""

    def expand(given: object) -> object:
        return {name: given} if isinstance(given, str) else given

    return BeforeValidator(expand, json_schema_input_type=str | model)


Entry = Annotated[Typed, _or_only("type", Typed)]


class Viewport(Described):
    width: int = about("In pixels.", ge=100, le=3840)
    height: int = about("In pixels.", ge=100, le=2160)


class Action(Asked):
    model_config = ConfigDict(alias_generator=to_camel)

    type: str = about("`click`, `write`, `press`, `wait`, `scroll`, `screenshot` or `scrape`.")
    selector: str | None = maybe("The element to click, write in, wait for or scroll.")
    all: bool = about("Click every element that matches.", False)
    text: str | None = maybe("What to write. It is kept only while the call or job runs.")
    key: str = about("The key to press, such as `Enter`.", "")
    milliseconds: float = about("How long to wait.", 0, ge=0)
    direction: Literal["up", "down"] = about("Where to scroll, by one window.", "down")
    full_page: bool = about("Take a screenshot of the whole page.", False)
    quality: int | None = maybe("With it a screenshot is a JPEG, not a PNG.", ge=1, le=100)
    viewport: Viewport | None = maybe("The size of the window for a screenshot.")

    def step(self) -> actions.Action:
        if self.type not in ("click", "write", "press", "wait", "scroll", "screenshot", "scrape"):
            problem = f"has {self.type[:100]!a}, which is not supported: no script is run, and no PDF is made"
            raise invalid("actions", problem)
        return actions.Action(
            **self.among(actions.Action.__dataclass_fields__),
            **dict(self.viewport or ()),
            seconds=min(self.milliseconds / 1000, MAX_WAIT),
            max_height=actions.SCREENSHOTS["page" if self.full_page else "window"].max_height,
        )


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
        request = self.private(Request(url, warnings=warnings, **more))
        return self.within_limits(request, settings, NAMES)


class ScrapeOptions(_Download):
    UNMET = fields.SCRAPE

    formats: list[Entry] = about(f"Any of markdown (the default), {', '.join(_FORMATS)}.", [])
    main: bool = spelt("onlyMainContent", True)
    select: list[str] | None = spelt("includeTags")
    exclude: list[str] | None = spelt("excludeTags")
    wait: Seconds = about("Milliseconds to wait in the browser, if it is on.", 0, alias="waitFor")
    max_age: Seconds | None = maybe("The greatest age of a cached page, in milliseconds.")
    actions: list[Action] = about("Steps in the browser, if it is on.", [])
    fast_mode: bool = about("Use no browser, unless another field needs it.", False)

    def request(self, url: str, settings: Settings) -> Request:
        given = {entry.type: entry.model_extra or {} for entry in self.formats} or {"markdown": {}}
        for name in given:
            if name not in ("markdown", *_FORMATS):
                known = f"markdown, {', '.join(_FORMATS)}"
                raise invalid("formats", f"has {name[:100]!a}, but only {known} are supported")
        taken = [action.step() for action in self.actions]
        steps: Json = {"actions": [step for step in taken if step != actions.Action("wait")]}
        for name in given.keys() & _SCREENSHOTS:
            picture = {"fullPage": "@" in name, **given[name], "type": "screenshot"}
            steps["screenshot"] = Action.of(picture).step()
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
        return extracting(request, **_extractions(given))


def _extractions(formats: dict[str, Json]) -> dict[str, Wanted]:
    """`formats` has the fields of each format that was asked for."""
    wanted = {}
    if (given := formats.get("json")) is not None:
        if not (given.get("schema") or given.get("prompt")):
            raise invalid("formats", "has json without a schema or a prompt")
        schema = given.get("schema") or {"type": "object"}
        wanted["json"] = Wanted.checked(schema, given.get("prompt"))
    if (given := formats.get("attributes")) is not None:
        try:
            picks = [f"{one['selector']}::attr({one['attribute']})" for one in given["selectors"]]
        except (KeyError, TypeError):
            raise invalid("formats", "needs selectors, each with selector and attribute") from None
        lists = {pick: {"type": "array", SELECTOR: pick} for pick in picks}
        wanted["attributes"] = Wanted.checked({"properties": lists})._replace(resolves_urls=False)
    return wanted


class ScrapeRequest(ScrapeOptions):
    url: str


class Webhook(_Body):
    url: str = about("Where to POST each event. It may stand alone, in place of the object.")
    headers: dict[str, str] = about("Headers to send with each.", {})
    metadata: Json = about("What to repeat in each, as `metadata`.", {})
    events: list[_Event] = about("The events to send, if not all.", [])

    def stored(self, call: Call, kind: str) -> str:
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
        key = secret_of(call.http.state.headers)
        secret = key and hash_of(f"webhook:{key}")
        events = self.events or get_args(_Event)
        return json.dumps(vars(self) | hook | {"kind": kind, "secret": secret, "events": events})


class Job(_Private):
    concurrency: int | None = maybe("The most pages to read at once.", ge=1, alias="maxConcurrency")
    webhook: Annotated[Webhook, _or_only("url", Webhook)] | None = maybe(
        "Whom to tell of its progress."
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
        problems = {}
        for url in self.urls:
            try:
                parse_target(url)
            except Error as error:
                problems[url] = error.message.rstrip(".")
        valid = tuple(url for url in dict.fromkeys(self.urls) if url not in problems)
        malformed = list(problems)
        if malformed and not (self.skips_invalid and valid):
            cause = "ignoreInvalidURLs is false" if valid else "none is valid"
            first = f"number {self.urls.index(malformed[0]) + 1}, and {cause}"
            raise invalid("urls", f"has an invalid entry, {first}. {problems[malformed[0]]}")
        return Plan(valid, len(valid), follow=False, concurrency=self.concurrency), malformed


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


class FirecrawlCrawlRequest(Job):
    LIKE, UNMET = (MapRequest,), fields.CRAWL

    url: str = about("The page to start from. A bare host gains `https://`.")
    limit: int | None = maybe("The most pages to read, up to `crawl_limit` of `/limits`.", ge=1)
    include_paths: tuple[str, ...] = about("Follow only paths that match such an RE2 pattern.", ())
    exclude_paths: tuple[str, ...] = about("Follow no path that matches such an RE2 pattern.", ())
    match_full_url: bool = about("Match those in the whole URL.", False, alias="regexOnFullURL")
    depth: Annotated[int, Field(ge=0)] | None = maybe(
        "The most links from the start, or from a sitemap's page.", alias="maxDiscoveryDepth"
    )
    sitemap: Literal["include", "skip", "only"] = "include"
    crawl_entire_domain: bool = about("Also follow paths that are not below the start URL.", False)
    all_editions: bool = about("Also read other versions and languages. This is our own.", False)
    subdomains: bool = spelt("allowSubdomains", False)
    ignore_query: bool = spelt("ignoreQueryParameters", False)
    delay: float = about("The fewest seconds between two requests.", 0, ge=0, le=MAX_DELAY)
    scrape_options: ScrapeOptions | None = maybe("How to read each page.")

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


class Dates(NamedTuple):
    """What `tbs` says, the time filter that Firecrawl takes from Google: `sbd:1,qdr:w`."""

    when: str | None = None
    since: date | None = None
    until: date | None = None
    newest_first: bool = False
    is_widened: bool = False
    """Hours were asked for, and we count in days."""


def read_tbs(tbs: str) -> Dates:
    found: Json = {}
    for part in filter(None, tbs.replace(" ", "").split(",")):
        name, _, value = part.partition(":")
        if name == "qdr" and (period := _PERIOD.fullmatch(value)):
            unit, count = period[1], int(period[2] or 1)
            if unit == "h":
                found["is_widened"], unit, count = True, "d", -(-count // 24)
            since = datetime.now(UTC).date() - timedelta(count * DAYS[unit])
            found |= {"when": unit} if count == 1 else {"since": since}
        elif name in ("cd_min", "cd_max"):
            found["since" if name == "cd_min" else "until"] = _day(value)
        elif part in ("sbd:0", "sbd:1"):
            found["newest_first"] = value == "1"
        elif part != "cdr:1":
            raise invalid("tbs", _TBS_FORMS)
    return Dates(**found)


def _day(text: str) -> date | None:
    try:
        return datetime.strptime(text, "%m/%d/%Y").date() if text else None
    except ValueError:
        raise invalid("tbs", _TBS_FORMS) from None


class FirecrawlSearchRequest(_Private):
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
    scrape_options: ScrapeOptions | None = maybe("If it is given, how to read each hit.")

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


NAMES = ScrapeOptions.names() | FirecrawlCrawlRequest.names() | FirecrawlSearchRequest.names()
