"""The commands that find their own pages: `map`, `crawl` with its `undo`, `find` and `search`."""

from collections import Counter
from collections.abc import AsyncGenerator
from contextlib import aclosing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.exceptions import Exit

from plainpage.cli import flags
from plainpage.cli.flags import argument, option, repeated
from plainpage.cli.output import emit, emit_fields, emit_header, emit_json, say, warn
from plainpage.cli.session import Session, with_session
from plainpage.engine.crawl.plan import DEFAULT_LIMIT
from plainpage.engine.find.answer import DEFAULT_CHARS, DEFAULT_PAGES, Ask, folder_named
from plainpage.model.document import ROW_FORMATS, chunk_lines, metadata_of
from plainpage.model.errors import codes_of
from plainpage.model.options import Options, invalid
from plainpage.model.request import Request

if TYPE_CHECKING:
    from plainpage.engine.crawl.visits import Visit
    from plainpage.engine.search.query import Hit

_same_host = option("--same-host/--no-same-host", None, "Stay on the site of URL.", default=True)
_sitemap = option("--sitemap/--no-sitemap", None, "Add the URLs of its sitemaps and llms.txt.")


@flags.url
@option("--limit", "NUMBER", "List at most this many links.")
@_same_host
@_sitemap
@option("--search", "TEXT", "List only the links that match these words, the best first.")
@flags.listing
@with_session
@flags.with_options(("render", "wait", "wait_for"))
def map_links(
    url: str,
    limit: int | None,
    same_host: bool,
    sitemap: bool,
    search: str | None,
    listing: str,
    session: Session,
    options: Options,
) -> None:
    """List a page's links without reading them."""
    from plainpage.engine.crawl.mapping import MAX_LINKS, map_plan

    plan = map_plan(MAX_LINKS if limit is None else limit, same_host, sitemap, search)
    links = session.run(options, lambda engine: engine.map(session.request(url, options), plan))
    if listing == "json":
        emit_json([{"url": link.url, "text": link.text} for link in links], indent=2)
    elif links:
        emit("\n".join(link.url for link in links))
    warn(links.warnings)
    if links.truncated:
        warn(["There are more links than the limit."])


@flags.url
@flags.out
@option(
    "--format save_as",
    "markdown|chunks|ROWS",
    "Give each page as markdown, as chunks, or as rows such as items.csv or tables.jsonl.",
    type=click.Choice(["markdown", "chunks", *ROW_FORMATS]),
    default="markdown",
)
@flags.chunk_size
@option("--refresh", None, "Bring DIR up to date, and print what changed as JSON.")
@flags.trust_site
@option("--local-links/--no-local-links", None, "Point links between pages at their files.")
@option("--limit", "NUMBER", "Read at most this many pages.", default=DEFAULT_LIMIT)
@option("--depth", "NUMBER", "Go at most this many links away from URL.")
@repeated("--include-paths", "REGEX", "Follow only the paths that match.")
@repeated("--exclude-paths", "REGEX", "Do not follow the paths that match.")
@_same_host
@_sitemap
@option("--all-editions/--no-all-editions", None, "Also read other versions and languages.")
@flags.delay
@with_session
@flags.with_options([*flags.FOR_WHOLE_PAGES, "focus", "max"])
def crawl(
    out: Path | None,
    refresh: bool,
    trust_site: bool,
    local_links: bool,
    session: Session,
    options: Options,
    **_: object,
) -> None:
    """Read a whole site, by following its links.

    It prints a line of JSON for each page. With --out, it writes a folder of Markdown files instead.
    The folder remembers its options, apart from the values of headers.

    \b
    Example:
      plainpage crawl https://example.com/ --out site --limit 500
    """
    if not out and (refresh or local_links):
        raise invalid("--refresh" if refresh else "--local-links", "needs a folder: add --out DIR")
    if out and (options.focus or options.max):
        raise invalid("--focus" if options.focus else "--max", "gives parts, which no folder holds")
    if trust_site and not refresh:
        raise invalid("--trust-site", "needs --refresh")
    # A folder remembers the rest, so a default must not pass for a wish.
    context, default = click.get_current_context(), click.core.ParameterSource.DEFAULT
    given = {k: v for k, v in context.params.items() if context.get_parameter_source(k) != default}
    if out:
        _to_folder(out, given, session, refresh, trust_site)
    else:
        _to_stdout(given, session)


def _to_stdout(given: dict[str, Any], session: Session) -> None:
    from plainpage.cli.progress import running, tell_crawl, tell_visit
    from plainpage.engine.background import iterate
    from plainpage.engine.folder.recipe import Recipe

    recipe, counts = Recipe(given), Counter[str]()
    engine = session.engine(recipe.options)
    crawler = engine.crawler(recipe.plan, session.request("", recipe.options))

    async def crawling() -> AsyncGenerator["Visit"]:
        async with engine, aclosing(crawler.visits()) as visits:
            async for visit in visits:
                yield visit

    emit_header(recipe.save_as)
    with running(visits := iterate(crawling()), to_files=False):
        for visit in visits:
            counts[visit.step.outcome] += 1
            _print(visit, recipe.save_as, recipe.chunk_size)
            # Chunks and rows have no place for warnings.
            tell_visit(visit, with_warnings=recipe.save_as != "markdown")
    tell_crawl(crawler, counts)
    raise Exit(int(crawler.has_failed))


def _print(visit: "Visit", save_as: str, chunk_size: int | None) -> None:
    page = visit.result and visit.result.page
    known = {"url": visit.step.url, "depth": visit.step.depth}
    if chunk_size:
        emit(chunk_lines(page.chunks(chunk_size) if page else ()), end="")
    elif save_as in ROW_FORMATS:
        emit(page._write_rows(save_as, is_one_of_many=True) if page else "", end="")
    elif page:
        content = {"warning_codes": codes_of(page.warnings), "markdown": page.markdown}
        emit_json({"success": True, **metadata_of(page), **known, **content})
    elif error := visit.error:
        emit_json({"success": False, **known, "error": error.message, "code": error.code})


def _to_folder(
    out: Path, given: dict[str, Any], session: Session, refresh: bool, trusts: bool
) -> None:
    from plainpage.cli.progress import running, tell_changes, tell_crawl, tell_visit, why_stopped
    from plainpage.engine.background import iterate
    from plainpage.engine.folder.folder import Report
    from plainpage.engine.folder.mirror import Mirror

    mirror, counts = Mirror(out, given, session.headers, session.settings), Counter[str]()
    events = iterate(mirror.run(refresh=refresh, trusts=trusts))
    with running(events, to_files=True) as advance:
        for event in events:
            if not isinstance(event, Report):
                counts[event.step.outcome] += 1
                tell_visit(event, with_warnings=mirror.files.recipe.save_as != "markdown")
                advance(done := mirror.crawler.frontier.counted, done + mirror.crawler.waiting)
            elif refresh or mirror.refresh:
                tell_changes(event, why_stopped(mirror.crawler))
            else:
                warn(f"{page['file']}: {page['reason']}" for page in event.kept)
                tell_crawl(mirror.crawler, mirror.earlier + counts)
    if mirror.earlier:
        done_again = "The earlier pages were not downloaded again."
        told = done_again if counts["read"] or counts["duplicate"] else "Nothing was downloaded."
        say(f"{told} To check the folder's pages for changes, add --refresh.")
    raise Exit(int(mirror.crawler.has_failed or bool(mirror.refresh and mirror.refresh.has_failed)))


@argument("source", "SOURCE", "The URL to start at, or a folder of documents.")
@argument("question", "QUESTION", "A question, or the words to look for.")
@option("--max", "CHARS", "The most characters to print.", default=DEFAULT_CHARS)
@option("--limit", "NUMBER", "Search at most this many pages of a site.", default=DEFAULT_PAGES)
@option("--fresh", None, "Download again the pages that an earlier question read.")
@flags.listing
@with_session
@flags.with_options(("render",))
def find(
    source: str,
    question: str,
    max: int,
    limit: int,
    fresh: bool,
    listing: str,
    session: Session,
    options: Options,
) -> None:
    """Ask a site or a folder a question.

    It prints the best passages, each below a link to its source. Here --timeout is for the whole
    search, and is 30 seconds for a site by default.

    \b
    Example:
      plainpage find https://example.com/ "What does a night cost?"
    """
    ask = Ask.checked(question, max, limit, session.timeout)
    if folder := folder_named(source):
        from plainpage.engine.folder.searching import find_in_folder

        search = partial(find_in_folder, folder, ask, may_use_thread=True)
        answer = session.run(options, lambda engine: search(engine.settings))
    else:
        site = session.request(source, options, max_age=0 if fresh else None)
        answer = session.run(options, lambda engine: engine.find(site, ask))
    if listing == "json":
        emit_fields(answer, indent=2)
    else:
        emit(answer.markdown)
    warn(answer.warnings)


@argument("folder", "DIR", "A folder that --out wrote.")
@option("--redo", None, "Take back the last undo instead.")
def undo(folder: Path, redo: bool) -> None:
    """Put a folder back as it was before the last run that changed it.

    It prints what changed as JSON, as a refresh does. Run it again to go further back.
    """
    from plainpage.cli.progress import tell_changes
    from plainpage.engine.folder.folder import take_back

    for report in take_back(folder, redo=redo):
        tell_changes(report, "The undo is taken back." if redo else "--redo takes this undo back.")


@argument("query", "QUERY", "What to search for.")
@option("--news is_news", None, "Search news articles.")
@option("--country", "CODE", "Two letters, such as US or DE.", default="US")
@option("--lang", "CODE", "Two letters, such as en. The default is the country's language.")
@option("--when", "PERIOD", "How recent the hits must be: d, w, m, y, 1d, 7d, 30d or 180d.")
@option("--limit", "NUMBER", "How many hits to list, from 1 to 100.", default=10)
@option("--fetch", None, "Also read each hit, and print the passages that match the query.")
@repeated("--include-domains", "DOMAIN", "Keep only the hits from this domain.")
@repeated("--exclude-domains", "DOMAIN", "Drop the hits from this domain.")
@flags.listing
@flags.with_options(["max"])
def search(query: str, fetch: bool, listing: str, options: Options, **filters: Any) -> None:
    """Search the web."""
    from plainpage.engine.search.query import make_query

    asked = make_query(query, **filters)
    request = Request(options=options) if fetch else None
    found = Session().run(options, lambda engine: engine.search(asked, request))
    hits = [_fields(hit) for hit in found]
    if listing == "json":
        emit_json(hits, indent=2)
    elif hits:
        shown = ("title", "url", "published", "snippet", "content", "error")
        emit("\n\n".join("\n".join(filter(None, map(hit.get, shown))) for hit in hits))
    else:
        say("No results.")
    warn(found.warnings)
    for hit in found:
        warn(hit.page.warnings if hit.page else (), hit.url)


def _fields(hit: "Hit") -> dict[str, Any]:
    names = "title", "url", "snippet", "published", "source"
    fields = {name: getattr(hit, name) for name in names}
    if hit.page:
        fields |= {"content": hit.page.markdown, "truncated": hit.page.truncated}
    if hit.error:
        fields |= {"error": f"{hit.error.code}: {hit.error}", "code": hit.error.code}
    return fields
