"""Drive a crawl for the command line: progress, output and the closing summary."""

from collections import Counter
from contextlib import ExitStack, aclosing
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from plainpage.cli.folder import SiteFolder
from plainpage.cli.output import emit_json, say
from plainpage.crawl.crawler import Crawler
from plainpage.crawl.plan import Plan
from plainpage.crawl.visits import STOP_REASONS, Outcome, Stop, Visit
from plainpage.options import Options
from plainpage.page import metadata_of


async def crawl_site(crawler: Crawler, plan: Plan, options: Options, out: Path | None) -> bool:
    """False if not even the start page could be read."""
    counts: Counter[str] = Counter()
    console = Console(stderr=True)
    columns = BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    is_quiet = not (out and console.is_terminal)
    with ExitStack() as stack:
        folder = stack.enter_context(SiteFolder(out, plan, options)) if out else None
        for step in folder.earlier_steps() if folder else ():
            crawler.frontier.apply(step)
            counts[step.outcome] += 1
        if counts:
            say(f"Carrying on after {counts[Outcome.READ]:,} pages.")
        progress = stack.enter_context(
            Progress(*columns, console=console, transient=True, disable=is_quiet)
        )
        bar = progress.add_task("", total=None)
        async with aclosing(crawler.visits()) as visits:
            async for visit in visits:
                if folder:
                    folder.add(visit)
                else:
                    _stream(visit)
                counts[visit.step.outcome] += 1
                if visit.step.reason:
                    verb = "failed" if visit.error else "skipped"
                    say(f"{verb}: {visit.step.url}: {visit.error or visit.step.reason}")
                done = crawler.frontier.counted
                progress.update(bar, completed=done, total=done + crawler.waiting)
    for warning in crawler.warnings:
        say(f"warning: {warning}")
    read, failed = counts[Outcome.READ], counts[Outcome.FAILED]
    reason = STOP_REASONS[crawler.stopped or Stop.COMPLETE]
    more = " Raise --limit to go on." if crawler.stopped == Stop.LIMIT else ""
    say(
        f"{read:,} read, {failed:,} failed, {counts.total() - read - failed:,} skipped. {reason}{more}"
    )
    return crawler.stopped != Stop.START_FAILED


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
