"""A page's links, and its site's sitemaps, without reading the pages that they name."""

from collections.abc import Iterable
from contextlib import aclosing, suppress
from dataclasses import dataclass
from typing import Literal

from plainpage.concurrency.timeslice import Timeslice
from plainpage.engine.crawl.scope import same_site
from plainpage.model.document import Link
from plainpage.model.errors import Error
from plainpage.model.options import whole_number
from plainpage.model.rules import Domains
from plainpage.model.urls import Target, parse_target
from plainpage.model.warnings import Notice
from plainpage.web.robots import Downloader, Robots
from plainpage.web.sitemaps import sitemap_targets

MAX_LINKS = 100_000


@dataclass(frozen=True, slots=True)
class MapPlan:
    limit: int
    same_host: bool = True
    subdomains: bool = False
    sitemap: Literal["skip", "include", "only"] = "skip"
    search: str = ""
    """Words that a link's URL or text must all contain."""
    ignore_query: bool = False
    domains: Domains | None = None
    """The only sites to list."""


def map_plan(limit: int, same_host: bool, sitemap: bool) -> MapPlan:
    limit = whole_number("limit", limit, 1, MAX_LINKS)
    return MapPlan(limit, same_host, sitemap="include" if sitemap else "skip")


@dataclass(frozen=True, slots=True)
class SiteMap:
    links: list[Link]
    truncated: bool
    warnings: list[Notice]


async def map_site(url: str, links: Iterable[Link], plan: MapPlan, download: Downloader) -> SiteMap:
    site, words = parse_target(url), plan.search.casefold().split()
    found: dict[str, Link] = {}
    warnings: list[Notice] = []
    timeslice = Timeslice()

    def offer(target: Target, text: str) -> None:
        is_inside = not plan.same_host or same_site(site, target, subdomains=plan.subdomains)
        is_inside = is_inside and (plan.domains is None or plan.domains.covers(target))
        if is_inside and all(word in f"{target.url} {text}".casefold() for word in words):
            url = target.url.partition("?")[0] if plan.ignore_query else target.url
            found.setdefault(url, Link(url, text))

    for link in links if plan.sitemap != "only" else ():
        await timeslice.share()
        if len(found) > plan.limit:
            break
        with suppress(Error):
            offer(parse_target(link.url), link.text)
    if plan.sitemap != "skip" and len(found) <= plan.limit:
        async with aclosing(sitemap_targets(site, Robots(download), download, warnings)) as targets:
            async for target in targets:
                offer(target, "")
                if len(found) > plan.limit:
                    break
    return SiteMap(list(found.values())[: plan.limit], len(found) > plan.limit, warnings)
