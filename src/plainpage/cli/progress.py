"""What a long run says on stderr: a bar, each problem, and what changed in a folder."""

import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager

from click.exceptions import Exit

from plainpage.cli.output import emit, emit_fields, emit_header, emit_json, say, warn
from plainpage.engine.background import iterate
from plainpage.engine.batch.run import Event, Run, Work
from plainpage.engine.crawl.crawler import Crawler
from plainpage.engine.crawl.visits import Outcome, Stop, Visit
from plainpage.engine.folder.folder import Report
from plainpage.engine.folder.judging import OUTAGE
from plainpage.model.errors import Code, Error

_NAMED_FOR_A_REASON = 10
_OUTAGE = (
    "Most pages are missing or look like error pages, so the site may be down, and no file was "
    "touched. If the site has really changed that much, add --trust-site."
)


@contextmanager
def running(
    events: Generator[object], to_files: bool
) -> Iterator[Callable[[int, int | None], None]]:
    """Gives a function that moves the bar, to so many done of a total."""
    try:
        with closing(events):
            # A bar would garble lines of JSON on the same terminal.
            if not sys.stderr.isatty() or (sys.stdout.isatty() and not to_files):
                yield lambda done, total: None
                return
            from rich.console import Console
            from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

            columns = BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
            console = Console(stderr=True)
            with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
                task = bar.add_task("", total=None)
                yield lambda done, total: bar.update(task, completed=done, total=total or done + 1)
    except KeyboardInterrupt:
        say("Interrupted." + " Run the same command again to carry on." * to_files)
        raise


def follow_batch(run: Run, work: Callable[[], Work]) -> None:
    """Ends the command with the status that the outcomes call for."""
    counts: Counter[str] = Counter()
    is_reported = not sys.stdout.isatty()  # a line that lists every file would flood a terminal
    events = iterate(run.events(work, is_reported=is_reported))
    if not run.job.to_files:
        emit_header(run.job.save_as)
    with running(events, run.job.to_files) as advance:
        for event in events:
            if isinstance(event, Report):
                _tell_kept(event)
                if is_reported:
                    emit_fields(event)
            else:
                _tell_input(event, is_printed=run.job.prints_pages)
                counts[event.kind] += event.kind != "note"
                advance(counts.total(), run.total)
    if counts.total():
        counts["read"] -= run.held
        counts["held back"] = run.held
        kinds = ("read", "done earlier", "held back", "failed", "skipped")
        told = [f"{counts[kind]:,} {kind}" for kind in kinds if counts[kind] or " " not in kind]
        advice = " If the site has really changed that much, add --trust-site." if run.held else ""
        say(f"{', '.join(told)}.{advice}")
    if counts["failed"] or run.held:
        raise Exit(1)
    if not counts["read"] and not counts["done earlier"]:
        raise Error(Code.EMPTY_INPUT, "There was no document to read.")


def _tell_input(event: Event, is_printed: bool) -> None:
    kind, item, output, error = event
    if output:
        emit(output.line, end="")
        warn(output.warnings, item)
    elif error and kind == "failed":
        say(f"failed: {item}: {error.code}: {error}")
        if is_printed:  # among chunks, every line is a chunk
            known = {"success": False, "source": item.source, "url": item.url}
            emit_json(known | {"error": error.message, "code": error.code})
    elif error:
        say(f"{kind}: {item}: {error.message}")


def tell_visit(visit: Visit, *, with_warnings: bool) -> None:
    if visit.step.reason:
        verb = "failed" if visit.error else "skipped"
        say(f"{verb}: {visit.step.url}: {visit.error or visit.step.reason}")
    if visit.result and with_warnings:
        warn(visit.result.warnings, visit.step.url)


def tell_crawl(crawler: Crawler, counts: Counter[str]) -> None:
    warn(crawler.warnings)
    read, failed = counts[Outcome.READ], counts[Outcome.FAILED]
    skipped = counts.total() - read - failed
    say(f"{read:,} read, {failed:,} failed, {skipped:,} skipped. {why_stopped(crawler)}")


def why_stopped(crawler: Crawler) -> str:
    return crawler.summary + " Raise --limit to go on." * (crawler.stopped == Stop.LIMIT)


def tell_changes(report: Report, ending: str) -> None:
    """To people on stderr, and to programs on stdout."""
    changes = {"added": report.added, "changed": report.changed, "removed": report.removed}
    for verb, pages in changes.items():
        for page in pages:
            say(f"{verb}: {page['file']} ({page['url'] or page.get('source')})")
    _tell_kept(report)
    warn(report.warnings)
    counts = [f"{len(pages):,} {verb}" for verb, pages in changes.items()]
    counts += [f"{report.unchanged:,} unchanged"]
    counts += [f"{len(report.kept):,} kept as they were"] if report.kept else []
    say(f"{', '.join(counts)}. {_OUTAGE if report.stopped == OUTAGE else ending}")
    emit_fields(report)


def _tell_kept(report: Report) -> None:
    by_reason = defaultdict(list)
    for page in report.kept:
        by_reason[page["reason"]].append(str(page["file"]))
    for reason, files in by_reason.items():
        more = len(files) - _NAMED_FOR_A_REASON
        rest = f" and {more:,} more" if more > 0 else ""
        say(f"kept: {', '.join(files[:_NAMED_FOR_A_REASON])}{rest}: {reason}")
