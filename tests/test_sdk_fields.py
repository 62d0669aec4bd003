"""Every option of the real SDKs is honoured, named in a warning, or refused by name.

A field counts as honoured if it changes what the service is asked to do, or the reply's keys.
The tests of each dialect show what the service then does.
"""

import dataclasses
import inspect
import json
import re
import threading
from collections.abc import Callable
from typing import NamedTuple

import pytest
import uvicorn
from firecrawl.v2 import types
from firecrawl.v2.client import FirecrawlClient
from firecrawl.v2.methods import crawl, scrape, search
from firecrawl.v2.methods import map as mapping
from firecrawl.v2.utils import FirecrawlError
from jina_curl import ApiError, JinaReader, OutputFormat, ReaderOptions
from jina_curl.config import Settings as ReaderSettings
from tavily import TavilyClient
from tavily.errors import BadRequestError

from benchmarks.servers import free_port
from plainpage import Settings
from plainpage.model.request import Request
from plainpage.server.core import Service
from plainpage.server.http.app import create_app
from plainpage.server.http.dialects.firecrawl.requests import ScrapeOptions
from tests.origin import Origin
from tests.server import wait_for

IN_THE_SDK = "The SDK acts on it, and does not send it."
NO_EFFECT = {
    **dict.fromkeys(["poll_interval", "request_timeout", "wait_timeout"], IN_THE_SDK),
    **dict.fromkeys(["auto_resume", "crawl.timeout", "tavily_search.timeout"], IN_THE_SDK),
    **dict.fromkeys(["integration", "audit_metadata"], "It only labels the call in logs."),
    **dict.fromkeys(
        ["alexandria", "request_id"], "It makes another call, refused for lack of url."
    ),
    "tool_detail": "It matters only with domain_tools, which is warned about.",
    "highlights": "False asks for the provider's snippets, which we give, and true is the default.",
    "search.ignore_invalid_urls": "A hit with an invalid URL is always dropped.",
    "retain_links": "The client can only send true, which is the default.",
}
SUBJECTS = {"self", "kwargs", "url", "urls", "search.query", "tavily_search.query", "options"}
# Values that ask for something. A flag is tried both ways.
SAMPLES = {
    "formats": [["html"], ["screenshot"]],
    "headers": [{"Cookie": "a=b"}],
    **{name: [["p"]] for name in ("include_tags", "exclude_tags")},
    **{name: [["a"]] for name in ("include_paths", "exclude_paths", "select_paths")},
    **{name: [["a.example"]] for name in ("include_domains", "exclude_domains", "select_domains")},
    **{name: [2] for name in ("max_depth", "max_breadth")},
    "instructions": ["tides"],
    **{name: [2] for name in ("limit", "max_results", "max_discovery_depth", "max_concurrency")},
    **{
        name: [2] for name in ("delay", "days", "max_age_hours", "fetch_timeout", "cache_tolerance")
    },
    **{name: [900] for name in ("wait_for", "max_age", "min_age", "max_tokens")},
    **{name: ["a"] for name in ("use_mock", "prompt", "search", "append_to_id", "idempotency_key")},
    **{name: ["a"] for name in ("query", "robots_user_agent", "instruction", "json_schema")},
    **{name: ["p"] for name in ("target_selector", "remove_selector", "wait_for_selector")},
    **{name: ["2020-01-02"] for name in ("start_date", "end_date")},
    **{name: ["advanced"] for name in ("search_depth", "extract_depth")},
    "proxy_url": ["https://a.example"],
    "webhook": ["http://127.0.0.1:1/"],  # which the guard refuses
    **{name: ["de", "Klingon"] for name in ("language", "locale")},
    "timeout": [60_000],
    "parsers": [[], [{"type": "pdf", "max_pages": 1}]],
    "actions": [[{"type": "wait", "milliseconds": 5}], [{"type": "scroll", "direction": "up"}]],
    "location": [{"country": "DE"}],
    "search.location": ["Berlin"],
    "proxy": ["stealth", "enhanced"],
    "threat_protection": [{"mode": "normal"}],
    "profile": [{"name": "a"}],
    "sitemap": ["skip", "only"],
    "scrape_options": [types.ScrapeOptions(only_main_content=False)],
    "sources": [["news"], ["images"]],
    "categories": [["github"]],
    "tbs": ["qdr:d", "qdr:h"],
    "country": ["DE"],
    "tavily_search.country": ["germany", "atlantis"],
    "enterprise": [["zdr"]],
    "topic": ["news", "finance"],
    "time_range": ["week"],
    "include_domains_mode": ["prefer"],
    "format": ["text"],
    "chunks_per_source": [1],
    "retain_images": ["none", "alt"],
    "set_cookie": ["a=b"],
    "engine": ["browser", "curl", "readerlm-v2"],
}
# What else a call needs for the field to matter.
CONTEXTS = {
    "include_domains_mode": {"include_domains": ["a.example"]},
    "ignore_invalid_urls": {"more_urls": ["http://["]},
}


class Call(NamedTuple):
    name: str
    source: object
    """A method or an option model."""
    make: Callable
    """Takes the `Rig` and options; returns the warnings that the SDK shows, and the reply's keys."""
    walked_before: object = None

    @property
    def fields(self):
        names = set(parameters(self.source)) - set(parameters(self.walked_before))
        return sorted(name for name in names if SUBJECTS.isdisjoint(self.keys(name)))

    def keys(self, field):
        return f"{self.name}.{field}", field


def parameters(source):
    """Each name with its type and default."""
    if hasattr(source, "model_fields"):
        return {name: (str(f.annotation), f.default) for name, f in source.model_fields.items()}
    given = inspect.signature(source).parameters if source else {}
    return {name: (str(p.annotation), p.default) for name, p in given.items()}


class Rig(NamedTuple):
    url: str
    firecrawl: FirecrawlClient
    tavily: TavilyClient
    jina: JinaReader
    asked: list
    without: dict
    """What each call does without the field under test."""

    @property
    def http(self):
        return self.firecrawl.http_client

    def crawled(self, started):
        wait_for(lambda: self.firecrawl.get_crawl_status(started.id).status != "scraping")
        return self.firecrawl.get_crawl_status(started.id).warning, None

    def batch(self, more_urls=(), **options):
        job = self.firecrawl.start_batch_scrape([self.url, *more_urls], **options)
        pages = wait_for(lambda: self.firecrawl.get_batch_scrape_status(job.id).data)
        return pages[0].warning, None

    def read(self, **options):
        reply = self.jina.read(self.url, options=ReaderOptions(**options), fmt=OutputFormat.JSON)
        return of_dict(json.loads(reply.content)["data"])


def of_model(reply):
    return getattr(reply, "warning", None) or " ".join(reply.agent_hints or ()), None


def of_dict(reply):
    return reply.get("warning"), sorted(reply.keys() - {"warning"})


def searching(rig, **options):
    return of_model(search.search(rig.http, types.SearchRequest(query="a", **options)))


def crawling(rig, **options):
    return rig.crawled(crawl.start_crawl(rig.http, types.CrawlRequest(url=rig.url, **options)))


SDK, Options = FirecrawlClient, types.ScrapeOptions
CALLS = [
    Call("scrape", SDK.scrape, lambda r, **o: of_model(r.firecrawl.scrape(r.url, **o))),
    Call("scrape", Options, lambda r, **o: of_model(scrape.scrape(r.http, r.url, Options(**o)))),
    Call("map", SDK.map, lambda r, **o: of_model(r.firecrawl.map(r.url, **o))),
    Call(
        "map",
        types.MapOptions,
        lambda r, **o: of_model(mapping.map(r.http, r.url, types.MapOptions(**o))),
    ),
    Call("search", SDK.search, lambda r, **o: of_model(r.firecrawl.search("a", **o))),
    Call("search", types.SearchRequest, searching),
    Call("hits", Options, lambda r, **o: searching(r, scrape_options=Options(**o))),
    Call("start", SDK.start_crawl, lambda r, **o: r.crawled(r.firecrawl.start_crawl(r.url, **o))),
    Call("crawl", SDK.crawl, crawling, SDK.start_crawl),
    Call("crawl", types.CrawlRequest, crawling, SDK.start_crawl),
    Call(
        "pages", Options, lambda r, **o: crawling(r, scrape_options=Options(**o)), SDK.start_crawl
    ),
    Call("batch", SDK.start_batch_scrape, Rig.batch),
    Call("batch", SDK.batch_scrape, Rig.batch, SDK.start_batch_scrape),
    Call("batch", types.BatchScrapeRequest, Rig.batch, SDK.start_batch_scrape),
    Call("tavily_search", TavilyClient.search, lambda r, **o: of_dict(r.tavily.search("a", **o))),
    Call("extract", TavilyClient.extract, lambda r, **o: of_dict(r.tavily.extract(r.url, **o))),
    Call("walk", TavilyClient.crawl, lambda r, **o: of_dict(r.tavily.crawl(r.url, **o))),
    Call("list", TavilyClient.map, lambda r, **o: of_dict(r.tavily.map(r.url, **o))),
    Call("jina", ReaderOptions, Rig.read),
]


def spy(method, asked):
    """Notes what the service is asked, then lets it work without the browser."""

    def plain(value):
        without = {"wait": None, "wait_for": None, "actions": (), "screenshot": None}
        is_request = isinstance(value, Request)
        return value.with_options(render="never", **without) if is_request else value

    def noting(service, caller, *given, **keywords):
        asked.extend(
            dataclasses.replace(value, warnings=()) if isinstance(value, Request) else value
            for value in given
        )
        asked.append(keywords)
        return method(service, caller, *map(plain, given), **keywords)

    return noting


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    with Origin() as origin, pytest.MonkeyPatch.context() as patch:
        origin.add("/search", json.dumps({"results": [{"url": (url := origin.add("/"))}]}))
        asked = []
        for name in ("fetch", "map", "crawl", "search", "start_job"):
            patch.setattr(Service, name, spy(getattr(Service, name), asked))
        settings = Settings(
            allow=[origin.authority],
            searxng_url=origin.url,
            render="auto",
            data_dir=tmp_path_factory.mktemp("store"),
            **dict.fromkeys(["host_rate", "key_rate_second", "key_rate_minute"], 10**6),
        )
        app, port = create_app(settings, may_be_keyless=True), free_port()
        server = uvicorn.Server(uvicorn.Config(app, port=port, log_config=None, ws="none"))
        thread = threading.Thread(target=server.run)
        thread.start()
        try:
            wait_for(lambda: server.started)
            base = f"http://127.0.0.1:{port}"
            with JinaReader(settings=ReaderSettings(base_url_reader=base)) as jina:
                clients = SDK("any", api_url=base), TavilyClient("any", api_base_url=base), jina
                yield Rig(url, *clients, asked, {})
        finally:
            server.should_exit = True
            thread.join()


def outcome(rig, call, **options):
    """What the caller is told, and what was done; None if the call was refused."""
    rig.asked.clear()
    try:
        said, keys = call.make(rig, **options)
    except (FirecrawlError, BadRequestError, ApiError) as refusal:
        assert getattr(refusal, "status_code", 400) == 400, refusal
        return getattr(refusal, "body", str(refusal)), None
    return said or "", (list(rig.asked), keys)


def is_met(rig, call, field, value):
    context = CONTEXTS.get(field, {})
    if "max_age" in parameters(call.source):
        # Given any scrape option, the SDK adds a maxAge, which must not pass for its effect.
        context = context | {"max_age": 5000}
    said, done = outcome(rig, call, **context | {field: value})
    if field.replace("_", "") in re.sub("[_-]", "", said).lower():
        return True
    if (key := (call, repr(context))) not in rig.without:
        rig.without[key] = outcome(rig, call, **context)[1]
    return done is not None and done != rig.without[key]


@pytest.mark.parametrize("call", CALLS, ids=lambda call: f"{call.name}-{call.source.__name__}")
def test_no_field_is_dropped_in_silence(rig, call):
    silent = []
    for field in call.fields:
        if not NO_EFFECT.keys().isdisjoint(call.keys(field)):
            continue
        if samples := next((SAMPLES[key] for key in call.keys(field) if key in SAMPLES), None):
            silent += [(field, v) for v in samples if not is_met(rig, call, field, v)]
        elif "bool" not in parameters(call.source)[field][0]:
            silent.append((field, "is new: give it a sample"))
        elif not any(is_met(rig, call, field, value) for value in (True, False)):
            silent.append((field, "either way"))
    assert silent == []


@pytest.mark.parametrize(
    "call", [c for c in CALLS if not c.walked_before], ids=lambda call: call.name
)
def test_the_sdks_defaults_cause_no_warning(rig, call):
    given = parameters(call.source)
    said, done = outcome(rig, call, **{name: given[name][1] for name in call.fields})
    assert said == "" and done


def test_a_field_that_the_server_drops_is_found(rig, monkeypatch):
    monkeypatch.setattr(ScrapeOptions, "UNMET", {})
    assert not is_met(rig, CALLS[0], "mobile", True)
