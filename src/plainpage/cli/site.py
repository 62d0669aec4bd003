"""`plainpage map` and `plainpage crawl`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Context, Exit, Option

from plainpage.cli import flags
from plainpage.cli.help import FOLDER, OUTPUT, SCOPE
from plainpage.cli.output import emit, emit_json, say
from plainpage.engine.crawl.plan import DEFAULT_LIMIT, crawl_plan
from plainpage.model.options import Options, invalid
from plainpage.model.request import Request


class CrawlFormat(StrEnum):
    MARKDOWN = "markdown"
    CHUNKS = "chunks"


def _patterns(meaning: str) -> Any:
    return Option(metavar="REGEX", help=f"{meaning} Repeat it for more.", rich_help_panel=SCOPE)


def map_links(
    url: flags.Url,
    limit: Annotated[
        int | None, Option(metavar="NUMBER", help="List at most this many links.")
    ] = None,
    same_host: Annotated[bool, Option(help=flags.SAME_HOST_HELP)] = True,
    sitemap: Annotated[bool, Option("--sitemap", help=flags.SITEMAP_HELP)] = False,
    header: flags.Header = None,
    listing: flags.ListFormat = flags.Listing.TEXT,
) -> None:
    """List a page's links without reading them."""
    from plainpage.cli.session import run
    from plainpage.engine.crawl.mapping import MAX_LINKS, map_plan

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
    context: Context,
    options: Options,
    url: flags.Url,
    out: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="Write a file for each page here. Run the command again to carry on.",
            rich_help_panel=FOLDER,
        ),
    ] = None,
    output: Annotated[
        CrawlFormat,
        Option(
            "--format",
            help="Give each page whole, or as a line of JSON for each chunk.",
            rich_help_panel=OUTPUT,
        ),
    ] = CrawlFormat.MARKDOWN,
    chunk_size: flags.ChunkSize = None,
    refresh: Annotated[
        bool,
        Option(
            "--refresh",
            help="Bring DIR up to date, and print what changed as JSON.",
            rich_help_panel=FOLDER,
        ),
    ] = False,
    trust_site: Annotated[
        bool,
        Option(
            "--trust-site",
            help="Refresh even if the site seems to be down.",
            rich_help_panel=FOLDER,
        ),
    ] = False,
    local_links: Annotated[
        bool | None,
        Option(
            "--local-links/--no-local-links",
            help="Point links between pages at their files. DIR remembers the choice.",
            rich_help_panel=FOLDER,
        ),
    ] = None,
    limit: Annotated[
        int, Option(metavar="NUMBER", help="Read at most this many pages.", rich_help_panel=SCOPE)
    ] = DEFAULT_LIMIT,
    depth: Annotated[
        int | None,
        Option(
            metavar="NUMBER",
            help="Go at most this many links away from URL.",
            rich_help_panel=SCOPE,
        ),
    ] = None,
    include_paths: Annotated[
        list[str] | None, _patterns("Follow only the paths that match.")
    ] = None,
    exclude_paths: Annotated[
        list[str] | None, _patterns("Do not follow the paths that match.")
    ] = None,
    same_host: Annotated[bool, Option(help=flags.SAME_HOST_HELP, rich_help_panel=SCOPE)] = True,
    sitemap: Annotated[
        bool, Option("--sitemap", help=flags.SITEMAP_HELP, rich_help_panel=SCOPE)
    ] = False,
    delay: Annotated[
        float, Option(metavar="SECONDS", help="The least time between two requests.")
    ] = 0,
    header: flags.Header = None,
) -> None:
    """Read a whole site, by following its links.

    It prints a line of JSON for each page. With --out, it writes a folder of Markdown files instead.

    \b
    Example:
      plainpage crawl https://example.com/ --out site --limit 500
    """
    from plainpage.cli.crawling import crawl_to_stdout
    from plainpage.cli.folder_crawl import crawl_into
    from plainpage.cli.session import run

    if not out and (refresh or local_links):
        raise invalid("--refresh" if refresh else "--local-links", "needs a folder: add --out DIR")
    if trust_site and not refresh:
        raise invalid("--trust-site", "needs --refresh")
    plan = crawl_plan(
        url, limit, depth, include_paths or (), exclude_paths or (), same_host, sitemap, delay
    )
    if (chunk_size := flags.size_of_chunks(output, chunk_size)) and local_links:
        raise invalid("--local-links", "is for Markdown files, not for chunks")
    request = Request(url, options, chunk_size=chunk_size, headers=flags.headers_of(header))
    try:
        if out:
            source = context.get_parameter_source("limit")
            has_limit = bool(source and source.name != "DEFAULT")
            is_done = crawl_into(
                out,
                plan,
                request,
                refresh=refresh,
                trusts=trust_site,
                local_links=local_links,
                has_limit=has_limit,
            )
        else:
            is_done = run(
                lambda engine: crawl_to_stdout(
                    engine.crawler(plan, request), as_chunks=bool(chunk_size)
                ),
                options,
            )
    except KeyboardInterrupt:
        say("Interrupted." + (" Run the same command again to carry on." if out else ""))
        raise
    if not is_done:
        raise Exit(1)
