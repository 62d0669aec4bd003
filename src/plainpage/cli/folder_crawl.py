"""`plainpage crawl --out`: open the folder, then carry its crawl on or refresh it."""

from dataclasses import replace
from pathlib import Path

from plainpage.cli.crawling import crawl_to_folder
from plainpage.cli.folder import SiteFolder
from plainpage.cli.folder.downloader import FolderDownloader
from plainpage.cli.folder.files import BACKUPS
from plainpage.cli.output import say
from plainpage.cli.refreshing import refresh_folder
from plainpage.cli.session import run
from plainpage.engine.core import Engine
from plainpage.engine.crawl.plan import Plan
from plainpage.model.request import Request


def crawl_into(
    out: Path,
    plan: Plan,
    request: Request,
    *,
    refresh: bool,
    trusts: bool,
    local_links: bool | None,
    has_limit: bool,
) -> bool:
    """False if the site could not be read. `has_limit` says that the user gave the plan's limit."""
    with SiteFolder.open(out, plan, request) as folder:
        highest = max(plan.limit, folder.highest_limit)
        if refresh and not has_limit:
            plan = replace(plan, limit=highest)
        folder.inventory.set_note("limit", highest)
        if local_links is not None:
            folder.inventory.set_note("local_links", local_links)

        async def work(engine: Engine) -> bool:
            crawler = engine.crawler(plan, request)
            if not refresh:
                return await crawl_to_folder(crawler, folder)
            is_lower = plan.limit < highest
            return await refresh_folder(crawler, folder, trusts=trusts, has_lower_limit=is_lower)

        is_done = run(work, request.options, lambda s: FolderDownloader(s, folder.inventory))
        if folder.files.backups:
            say(
                "note: The folder had no record of some files' bytes, so they may have held your "
                f"edits. Their old versions are in {out / BACKUPS}."
            )
        return is_done
