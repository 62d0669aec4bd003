"""`plainpage map`, `plainpage crawl`, `plainpage find` and `plainpage undo`."""

from collections import Counter
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from plainpage.cli import flags
from plainpage.cli.flags import argument, option
from plainpage.cli.help import FOLDER, OUTPUT, SCOPE
from plainpage.cli.output import emit, emit_header, emit_json, say, warn
from plainpage.cli.session import Session
from plainpage.engine.crawl.plan import DEFAULT_LIMIT
from plainpage.engine.find.answer import DEFAULT_CHARS, DEFAULT_PAGES, Ask, folder_named
from plainpage.model.document import ROW_FORMATS, chunk_lines, metadata_of
from plainpage.model.options import Options, invalid
from plainpage.model.request import Request
from plainpage.model.warnings import codes_of

if TYPE_CHECKING:
    from plainpage.engine.crawl.crawler import Crawler
    from plainpage.engine.crawl.visits import Visit


@flags.url
@option("--limit", "NUMBER", "List at most this many links.", type=int)
@option("--same-host/--no-same-host", None, flags.SAME_HOST_HELP, default=True)
@option("--sitemap", None, flags.SITEMAP_HELP)
@option("--search", "TEXT", "List only the links that match these words, the best first.")
@flags.listing
@flags.with_session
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
    request = Request(url, options, headers=session.headers)
    page, site = session.run(request.options, lambda engine: engine.map(request, plan))
    if listing == "json":
        emit_json([{"url": link.url, "text": link.text} for link in site.links], indent=2)
    elif site.links:
        emit("\n".join(link.url for link in site.links))
    warn([*page.warnings, *site.warnings])
    if site.truncated:
        warn(["There are more links than the limit."])


@flags.url
@flags.out
@option(
    "--format save_as",
    "markdown|chunks|ROWS",
    "Give each page as markdown, as chunks, or as rows such as items.csv or tables.jsonl.",
    type=click.Choice(["markdown", "chunks", *ROW_FORMATS]),
    default="markdown",
    group=OUTPUT,
)
@flags.chunk_size
@option("--refresh", None, "Bring DIR up to date, and print what changed as JSON.", group=FOLDER)
@flags.trust_site
@option(
    "--local-links/--no-local-links",
    None,
    "Point links between pages at their files.",
    group=FOLDER,
)
@option("--limit", "NUMBER", "Read at most this many pages.", default=DEFAULT_LIMIT, group=SCOPE)
@option("--depth", "NUMBER", "Go at most this many links away from URL.", type=int, group=SCOPE)
@option(
    "--include-paths",
    "REGEX",
    "Follow only the paths that match. Repeat it for more.",
    multiple=True,
    group=SCOPE,
)
@option(
    "--exclude-paths",
    "REGEX",
    "Do not follow the paths that match. Repeat it for more.",
    multiple=True,
    group=SCOPE,
)
@option("--same-host/--no-same-host", None, flags.SAME_HOST_HELP, default=True, group=SCOPE)
@option("--sitemap/--no-sitemap", None, flags.SITEMAP_HELP, group=SCOPE)
@option(
    "--all-editions/--no-all-editions",
    None,
    "Also read other versions and languages than those of URL.",
    group=SCOPE,
)
@option("--delay", "SECONDS", "The least time between two requests.", type=float, default=0)
@flags.with_session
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
        raise invalid(
            "--focus" if options.focus else "--max", "gives parts, so it is not for --out"
        )
    if trust_site and not refresh:
        raise invalid("--trust-site", "needs --refresh")
    # A folder remembers the rest, so a default must not pass for a wish.
    context, default = click.get_current_context(), click.core.ParameterSource.DEFAULT
    given = {k: v for k, v in context.params.items() if context.get_parameter_source(k) != default}
    is_done = (
        _to_folder(out, given, session, refresh, trust_site) if out else _to_stdout(given, session)
    )
    context.exit(0 if is_done else 1)


def _to_stdout(given: dict[str, Any], session: Session) -> bool:
    """False if the site could not be read."""
    from plainpage.cli.progress import running, tell_crawl, tell_visit
    from plainpage.engine.background import iterate
    from plainpage.engine.folder.recipe import Recipe

    recipe, crawlers, counts = Recipe.of(given), list["Crawler"](), Counter[str]()

    async def crawling() -> AsyncGenerator["Visit"]:
        async with session.engine(recipe.options) as engine:
            request = Request(options=recipe.options, headers=session.headers)
            crawlers.append(engine.crawler(recipe.plan, request))
            async with aclosing(crawlers[0].visits()) as visits:
                async for visit in visits:
                    yield visit

    emit_header(recipe.save_as)
    with running(visits := iterate(crawling()), to_files=False):
        for visit in visits:
            counts[visit.step.outcome] += 1
            _print(visit, recipe.save_as, recipe.chunk_size)
            # Chunks and rows have no place for warnings.
            tell_visit(visit, with_warnings=recipe.save_as != "markdown")
    tell_crawl(crawlers[0], counts)
    return not crawlers[0].has_failed


def _print(visit: "Visit", save_as: str, chunk_size: int | None) -> None:
    page, known = (
        visit.result and visit.result.page,
        {"url": visit.step.url, "depth": visit.step.depth},
    )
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
) -> bool:
    """False if the site could not be read, or if most of the folder could not be checked."""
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
                tell_visit(event, with_warnings=mirror.recipe.save_as != "markdown")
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
    return not (mirror.crawler.has_failed or (mirror.refresh and mirror.refresh.has_failed))


@argument("source", "SOURCE", "The URL to start at, or a folder of documents.")
@argument("question", "QUESTION", "A question, or the words to look for.")
@option("--max most", "CHARS", "The most characters to print.", default=DEFAULT_CHARS)
@option("--limit", "NUMBER", "Search at most this many pages of a site.", default=DEFAULT_PAGES)
@option("--fresh", None, "Download again the pages that an earlier question read.")
@flags.listing
@flags.with_session
@flags.with_options(("render",))
def find(
    source: str,
    question: str,
    most: int,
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
    ask = Ask.checked(question, most, limit, session.timeout)
    if folder := folder_named(source):
        import asyncio

        from plainpage.engine.folder.searching import find_in_folder

        answer = asyncio.run(find_in_folder(folder, ask, session.settings(options)))
    else:
        site = Request(source, options, headers=session.headers, max_age=0 if fresh else None)
        answer = session.run(options, lambda engine: engine.find(site, ask))
    if listing == "json":
        emit_json(asdict(answer) | {"warning_codes": codes_of(answer.warnings)}, indent=2)
    else:
        emit(answer.markdown)
    warn(answer.warnings)


@argument("folder", "DIR", "A folder that --out wrote.", type=flags.PATH)
@option("--redo", None, "Take back the last undo instead.")
def undo(folder: Path, redo: bool) -> None:
    """Put a folder back as it was before the last run that changed it.

    It prints what changed as JSON, as a refresh does. Run it again to go further back.
    """
    from plainpage.cli.progress import tell_changes
    from plainpage.engine.folder.folder import take_back

    for report in take_back(folder, redo=redo):
        tell_changes(report, "The undo is taken back." if redo else "--redo takes this undo back.")
