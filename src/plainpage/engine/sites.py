"""Set a map or a crawl going, over any way of reading pages and downloading files."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from plainpage.engine.crawl.crawler import Crawler
from plainpage.engine.crawl.mapping import MapPlan, SiteMap, map_site
from plainpage.engine.crawl.plan import Plan
from plainpage.engine.crawl.sign_in import SignIn
from plainpage.engine.pipeline import permit
from plainpage.engine.result import Result
from plainpage.engine.trail import is_signed_in
from plainpage.model.download import Download
from plainpage.model.options import for_many_pages, invalid
from plainpage.model.request import BeforeHop, Request, at_once
from plainpage.model.settings import Settings
from plainpage.model.urls import Target, parse_target

Fetch = Callable[[Request, BeforeHop], Awaitable[Result]]
FetchFile = Callable[[Request, BeforeHop], Awaitable[Download]]
"""For robots.txt and sitemaps, which are not converted."""


async def map_from(
    request: Request, plan: MapPlan, fetch: Fetch, fetch_file: FetchFile
) -> tuple[Result, SiteMap]:
    request = request.at(parse_target(request.url))
    page = await fetch(replace(request, content="none", extras=("links",)), at_once)

    async def download(target: Target, max_bytes: int | None = None) -> Download:
        return await fetch_file(request.for_file(target, max_bytes), at_once)

    return page, await map_site(page.final_url or request.url, page.links or [], plan, download)


def crawler(
    plan: Plan, request: Request, settings: Settings, fetch: Fetch, fetch_file: FetchFile
) -> Crawler:
    options = for_many_pages(request.options)
    request = permit(replace(request, options=options, is_background=True), settings)
    request = request.at(parse_target(plan.urls[0]))
    is_watched = plan.follow and is_signed_in(request)
    if plan.follow:
        request = replace(request, extras=(*request.extras, "trail"))
    if plan.follow and (question := plan.question or options.focus):
        plan = replace(plan, question=question)
    if is_watched:
        request = replace(request, extras=(*request.extras, "controls"))

    async def read(target: Target, before_hop: BeforeHop) -> Result:
        return await fetch(request.at(target), before_hop)

    async def download(target: Target, before_hop: BeforeHop, max_bytes: int | None) -> Download:
        return await fetch_file(request.for_file(target, max_bytes), before_hop)

    async def read_afresh(target: Target, before_hop: BeforeHop) -> Result:
        if request.options.interacts:
            raise invalid("actions", "are taken only once on a page")
        return await fetch(replace(request.at(target), max_age=0), before_hop)

    sign_in = SignIn(request.headers, read_afresh) if request.headers and is_watched else None
    interval = 60 / settings.host_rate
    return Crawler(plan, read, download, settings.crawl_concurrency, interval, sign_in)
