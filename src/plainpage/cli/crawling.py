"""Drive a crawl for the command line: progress, output and the closing summary."""

from collections import Counter
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from plainpage.cli.folder import SiteFolder
from plainpage.cli.output import chunk_lines, emit, emit_json, say
from plainpage.engine.crawl.crawler import Crawler
from plainpage.engine.crawl.visits import STOP_REASONS, Outcome, Stop, Visit
from plainpage.model.document import metadata_of


async def crawl_to_stdout(crawler: Crawler, *, as_chunks: bool) -> bool:
    """False if not even the start page could be read."""
    counts = await follow(
        crawler, crawler.visits(), _stream_chunks if as_chunks else _stream, has_bar=False
    )
    return _summarise(crawler, counts)


async def crawl_to_folder(crawler: Crawler, folder: SiteFolder) -> bool:
    """False if not even the start page could be read."""
    earlier: Counter[str] = Counter()
    for step in folder.earlier_steps():
        await crawler.apply(step)
        earlier[step.outcome] += 1
    if earlier:
        say(f"Carrying on after {earlier[Outcome.READ]:,} pages.")
    counts = await follow(crawler, crawler.visits(), folder.add)
    folder.relink()
    # Whoever has had a report relies on the next to hold every change since.
    if not folder.inventory.note("is_refreshed"):
        folder.inventory.mark_reported()
    has_started = _summarise(crawler, earlier + counts)
    if earlier:
        is_new = counts[Outcome.READ] or counts[Outcome.DUPLICATE]
        done = (
            "The earlier pages were not downloaded again." if is_new else "Nothing was downloaded."
        )
        say(f"{done} To check the folder's pages for changes, add --refresh.")
    return has_started


async def follow(
    crawler: Crawler,
    visits: AsyncGenerator[Visit],
    take: Callable[[Visit], None],
    *,
    has_bar: bool = True,
    total: int | None = None,
) -> Counter[str]:
    """Hand each visit to `take`, and count their outcomes. `total` is their number, if known."""
    counts: Counter[str] = Counter()
    console = Console(stderr=True)
    columns = BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    is_quiet = not (has_bar and console.is_terminal)
    with Progress(*columns, console=console, transient=True, disable=is_quiet) as progress:
        bar = progress.add_task("", total=total)
        async with aclosing(visits):
            async for visit in visits:
                take(visit)
                counts[visit.step.outcome] += 1
                if visit.step.reason:
                    verb = "failed" if visit.error else "skipped"
                    say(f"{verb}: {visit.step.url}: {visit.error or visit.step.reason}")
                # Chunks have no place for them.
                if visit.result and visit.result.chunks is not None:
                    for warning in visit.result.warnings:
                        say(f"warning: {visit.step.url}: {warning}")
                done = counts.total() if total else crawler.frontier.counted
                progress.update(bar, completed=done, total=total or done + crawler.waiting)
    return counts


def why_stopped(crawler: Crawler) -> str:
    more = " Raise --limit to go on." if crawler.stopped == Stop.LIMIT else ""
    return STOP_REASONS[crawler.stopped or Stop.COMPLETE] + more


def _summarise(crawler: Crawler, counts: Counter[str]) -> bool:
    for warning in crawler.warnings:
        say(f"warning: {warning}")
    read, failed = counts[Outcome.READ], counts[Outcome.FAILED]
    skipped = counts.total() - read - failed
    say(f"{read:,} read, {failed:,} failed, {skipped:,} skipped. {why_stopped(crawler)}")
    return crawler.stopped != Stop.START_FAILED


def _stream_chunks(visit: Visit) -> None:
    emit(chunk_lines((visit.result and visit.result.chunks) or ()), end="")


def _stream(visit: Visit) -> None:
    known = {"url": visit.step.url, "depth": visit.step.depth}
    if result := visit.result:
        emit_json(
            {
                "success": True,
                **metadata_of(result.page or result),
                **known,
                "markdown": result.content,
            }
        )
    elif error := visit.error:
        emit_json({"success": False, **known, "error": error.message, "code": error.code})
