"""Drive a refresh for the command line, and report it to people and to programs."""

from collections import defaultdict

from plainpage.cli.crawling import follow, why_stopped
from plainpage.cli.folder import SiteFolder
from plainpage.cli.folder.refresh import OUTAGE, Refresh, Report
from plainpage.cli.output import emit_json, say
from plainpage.engine.crawl.crawler import Crawler
from plainpage.engine.crawl.visits import Stop

_NAMED_FOR_A_REASON = 10
_OUTAGE = (
    "Most pages are missing or look like error pages, so the site may be down, and no file was "
    "touched. If the site has really changed that much, add --trust-site."
)


async def refresh_folder(
    crawler: Crawler, folder: SiteFolder, *, trusts: bool, has_lower_limit: bool
) -> bool:
    """False if the site seems to be down, or if most of the folder could not be checked."""
    folder.inventory.set_note("is_refreshed", True)
    refresh = Refresh(folder, trusts=trusts)
    await follow(crawler, crawler.visits(), refresh.add)
    stop = crawler.stopped or Stop.COMPLETE
    is_cut_short = has_lower_limit and stop == Stop.LIMIT
    if stop != Stop.START_FAILED and not is_cut_short:
        urls = refresh.unconfirmed()
        await follow(crawler, crawler.visits_to(urls), refresh.note, total=len(urls))
    report = refresh.finish(stop, is_cut_short=is_cut_short)
    is_down = report.stopped in (OUTAGE, Stop.START_FAILED)
    if refresh.unanswered and not is_down:
        crawler.warnings.append(
            f"{refresh.unanswered:,} of the folder's {refresh.known:,} pages could not be read, "
            "so their files may be out of date."
        )
    _tell(report, crawler)
    lists = {name: getattr(report, name) for name in ("relinked", "kept", "failed")}
    summary = {"unchanged": report.unchanged, "stopped": report.stopped}
    emit_json(report.changes._asdict() | lists | summary | {"warnings": crawler.warnings})
    # Only now: a run that ends any sooner leaves its changes for the next report.
    folder.inventory.mark_reported()
    return not is_down and 2 * refresh.unanswered <= refresh.known


def _tell(report: Report, crawler: Crawler) -> None:
    changes = report.changes._asdict()
    for verb, pages in changes.items():
        for page in pages:
            say(f"{verb}: {page['file']} ({page['url']})")
    by_reason = defaultdict(list)
    for page in report.kept:
        by_reason[page["reason"]].append(page["file"])
    for reason, files in by_reason.items():
        more = len(files) - _NAMED_FOR_A_REASON
        rest = f" and {more:,} more" if more > 0 else ""
        say(f"kept: {', '.join(files[:_NAMED_FOR_A_REASON])}{rest}: {reason}")
    for warning in crawler.warnings:
        say(f"warning: {warning}")
    counts = [f"{len(pages):,} {verb}" for verb, pages in changes.items()]
    counts += [f"{report.unchanged:,} unchanged"]
    counts += [f"{len(report.kept):,} kept but not refreshed"] if report.kept else []
    say(f"{', '.join(counts)}. {_OUTAGE if report.stopped == OUTAGE else why_stopped(crawler)}")
