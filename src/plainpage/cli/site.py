"""`plainpage map` and `plainpage crawl`."""

from pathlib import Path
from typing import Annotated

from typer import Context, Exit, Option

from plainpage.cli import flags
from plainpage.cli.output import emit, emit_json, say
from plainpage.crawl.plan import DEFAULT_LIMIT, crawl_plan

Patterns = Annotated[list[str] | None, Option(metavar="REGEX", help="Searched in each URL's path.")]


def map_links(
    url: flags.Url,
    limit: Annotated[int | None, Option(help="How many links at most.")] = None,
    same_host: flags.SameHost = True,
    sitemap: flags.Sitemap = False,
    listing: flags.ListFormat = flags.Listing.TEXT,
) -> None:
    """List a page's links without reading them."""
    from plainpage.cli.session import run
    from plainpage.crawl.mapping import MAX_LINKS, map_plan

    plan = map_plan(MAX_LINKS if limit is None else limit, same_host, sitemap)
    site = run(lambda direct: direct.map(url, plan))
    if listing is flags.Listing.JSON:
        emit_json([{"url": link.url, "text": link.text} for link in site.links], indent=2)
    elif site.links:
        emit("\n".join(link.url for link in site.links))
    for warning in [*site.warnings, *["There are more links than the limit."] * site.truncated]:
        say(f"warning: {warning}")


def crawl(
    context: Context,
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
    main: flags.Main = True,
    select: flags.Select = None,
    exclude: flags.Exclude = None,
    images: flags.Images = True,
    link_urls: flags.LinkUrls = True,
    render: flags.Render = None,
) -> None:
    """Read a site breadth-first. Without --out, print one line of JSON for each page."""
    from plainpage.cli.crawling import crawl_site
    from plainpage.cli.session import run

    plan = crawl_plan(
        url, limit, depth, include_paths or (), exclude_paths or (), same_host, sitemap, delay
    )
    options = flags.options_of(context)
    try:
        started = run(
            lambda direct: crawl_site(direct.crawler(plan, options), plan, options, out), render
        )
    except KeyboardInterrupt:
        say("Interrupted." + (" Run the same command again to carry on." if out else ""))
        raise
    if not started:
        raise Exit(1)
