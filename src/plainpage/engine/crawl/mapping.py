"""A page's links, and its site's sitemaps, without reading the pages that they name."""

from contextlib import aclosing, suppress
from dataclasses import dataclass, replace
from typing import Literal

from plainpage.concurrency.tasks import Timeslice
from plainpage.engine.crawl.crawler import Fetch, FetchFile, robots_for
from plainpage.engine.crawl.plan import checked_question
from plainpage.engine.crawl.scope import same_site
from plainpage.engine.result import Result
from plainpage.model.document import Link
from plainpage.model.errors import Error, Notice
from plainpage.model.options import whole_number
from plainpage.model.request import Request, at_once
from plainpage.model.rules import Domains
from plainpage.model.urls import Target, parse_target
from plainpage.web.sitemaps import is_sitemap, sitemap_targets

MAX_LINKS = 100_000


@dataclass(frozen=True, slots=True)
class MapPlan:
    limit: int
    same_host: bool = True
    subdomains: bool = False
    sitemap: Literal["skip", "include", "only"] = "skip"
    search: str = ""
    """Only the links that match it are listed, the best first."""
    ignore_query: bool = False
    domains: Domains | None = None
    """The only sites to list."""


def map_plan(limit: int, same_host: bool, sitemap: bool, search: str | None = None) -> MapPlan:
    limit = whole_number("limit", limit, 1, MAX_LINKS)
    words = checked_question(search, "search") if search else ""
    return MapPlan(limit, same_host, sitemap="include" if sitemap else "skip", search=words)


class Links(list[Link]):
    """A list that also says what it may be missing."""

    def __init__(self, links: list[Link], limit: int, warnings: list[Notice]) -> None:
        super().__init__(links[:limit])
        self.warnings = warnings
        self.truncated = len(links) > limit


async def map_site(
    request: Request, plan: MapPlan, fetch: Fetch, fetch_file: FetchFile
) -> tuple[Result, Links]:
    request = request.at(parse_target(request.url))
    page = await fetch(replace(request, content="none", extras=("links",)), at_once)
    url, links = page.final_url or request.url, page.links or []
    site, most = parse_target(url), MAX_LINKS if plan.search else plan.limit
    found, labels, warnings = dict[str, Link](), dict[str, str](), list[Notice]()
    timeslice, is_own = Timeslice(), is_sitemap(url, links)

    def offer(target: Target, text: str) -> None:
        is_inside = not plan.same_host or same_site(site, target, subdomains=plan.subdomains)
        if is_inside and (plan.domains is None or plan.domains.covers(target)):
            url = target.url.partition("?")[0] if plan.ignore_query else target.url
            found.setdefault(url, Link(url, text))

    for link in links if plan.sitemap != "only" else ():
        await timeslice.share()
        if len(found) > most:
            break
        with suppress(Error):
            offer(parse_target(link.url), link.text)
    if (is_own or plan.sitemap != "skip") and len(found) <= most:
        robots = robots_for(request, fetch_file, at_once)
        async with aclosing(sitemap_targets(site, robots, warnings, is_own)) as targets:
            async for target, label in targets:
                offer(target, "")
                labels |= {target.url: label} if label else {}
                if len(found) > most:
                    break
    listed = await _matching(found, labels, plan.search) if plan.search else list(found.values())
    return page, Links(listed, plan.limit, warnings)


async def _matching(links: dict[str, Link], labels: dict[str, str], search: str) -> list[Link]:
    """Also those that have the search inside a longer word, as "api" is in "openapi"."""
    from plainpage.engine.crawl.leads import Leads

    leads, part = Leads(search, None), search.casefold()
    await leads.note((link.url, [link.text, labels.get(link.url, "")]) for link in links.values())
    urls = [url for url in links if leads.matches(url) or part in url.casefold()]
    return [links[url] for url in sorted(urls, key=leads.likeness, reverse=True)]
