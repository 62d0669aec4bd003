"""`plainpage map` and `plainpage crawl`."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from plainpage.cli import flags
from plainpage.cli.output import emit, emit_json, say
from plainpage.crawl.plan import DEFAULT_LIMIT, crawl_plan
from plainpage.options import Options
from plainpage.request import Request

Patterns = Annotated[list[str] | None, Option(metavar="REGEX", help="Searched in each URL's path.")]


def map_links(
    url: flags.Url,
    limit: Annotated[int | None, Option(help="How many links at most.")] = None,
    same_host: flags.SameHost = True,
    sitemap: flags.Sitemap = False,
    header: flags.Header = None,
    listing: flags.ListFormat = flags.Listing.TEXT,
) -> None:
    """List a page's links without reading them."""
    from plainpage.cli.session import run
    from plainpage.crawl.mapping import MAX_LINKS, map_plan

    plan = map_plan(MAX_LINKS if limit is None else limit, same_host, sitemap)
    request = Request(url, headers=flags.headers_of(header))
    page, site = run(lambda engine: engine.map(request, plan), request.options)
    if listing is flags.Listing.JSON:
        emit_json([{"url": link.url, "text": link.text} for link in site.links], indent=2)
    elif site.links:
        emit("\n".join(link.url for link in site.links))
    for warning in [
        *page.warnings,
        *site.warnings,
        *["There are more links than the limit."] * site.truncated,
    ]:
        say(f"warning: {warning}")


@flags.with_options(flags.FOR_WHOLE_PAGES)
def crawl(
    options: Options,
    url: flags.Url,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write Markdown files here; run again to carry on.")
    ] = None,
    limit: Annotated[int, Option(help="How many pages at most.")] = DEFAULT_LIMIT,
    depth: Annotated[int | None, Option(help="How many links away from URL at most.")] = None,
    include_paths: Patterns = None,
    exclude_paths: Patterns = None,
    same_host: flags.SameHost = True,
    sitemap: flags.Sitemap = False,
    delay: Annotated[float, Option(help="Seconds between requests, at least.")] = 0,
    header: flags.Header = None,
) -> None:
    """Read a site breadth-first. Without --out, print one line of JSON for each page."""
    from plainpage.cli.crawling import crawl_site
    from plainpage.cli.session import run

    plan = crawl_plan(
        url, limit, depth, include_paths or (), exclude_paths or (), same_host, sitemap, delay
    )
    request = Request(url, options, headers=flags.headers_of(header))
    try:
        started = run(
            lambda engine: crawl_site(engine.crawler(plan, request), plan, options, out), options
        )
    except KeyboardInterrupt:
        say("Interrupted." + (" Run the same command again to carry on." if out else ""))
        raise
    if not started:
        raise Exit(1)
