"""Bring a crawl's folder up to date."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace
from functools import partial

from plainpage.engine.crawl.crawler import Crawler
from plainpage.engine.crawl.scope import key_of
from plainpage.engine.crawl.sign_in import has_lapsed
from plainpage.engine.crawl.visits import Outcome, Step, Stop, Visit
from plainpage.engine.folder.adoption import save_recipe
from plainpage.engine.folder.folder import EDITED, Entry, Report
from plainpage.engine.folder.judging import OUTAGE, UNASKED, Answers, Failure, Verdicts
from plainpage.engine.folder.site_files import SiteFiles
from plainpage.model.errors import Notice
from plainpage.model.request import Request
from plainpage.model.urls import parse_target

_HIDDEN = (
    "It seems gone, but a site may say so to a stranger, and nothing shows that you are signed in."
)
_KEPT = "could not be read or were held back, so their files may be out of date."
_PAGES_TRIED = 12


class Refresh:
    """Asks the site for every page again, and only then changes the folder.

    The files wait because one answer cannot tell a page that is gone from a site that is down.
    """

    def __init__(
        self, site: SiteFiles, crawler: Crawler, trusts: bool, is_rescoped: bool, is_narrowed: bool
    ) -> None:
        """A user who changes the scope wants nothing outside it. `is_narrowed` is to one edition."""
        self._site, self._folder, self._crawler = site, site.folder, crawler
        self._answers = Answers()
        self._trusts, self._is_rescoped, self._is_narrowed = trusts, is_rescoped, is_narrowed
        self._files = dict.fromkeys(entry.key for entry in self._folder.entries("crawl"))
        self._steps: list[Step] = []
        self._is_outage, self._doubted = False, 0
        self.has_failed = True
        """The site seems to be down, or most of the folder could not be checked."""

    async def run(self) -> AsyncGenerator[Visit]:
        crawler, limit = self._crawler, self._site.recipe.plan.limit
        async with aclosing(crawler.visits()) as visits:
            async for visit in visits:
                self._steps.append(visit.step)
                self._note(visit)
                yield visit
        is_cut_short = crawler.stopped == Stop.LIMIT and crawler.plan.limit < limit
        outside: set[str] = set()
        if not crawler.has_failed and not is_cut_short:
            # The pages that no link led to, and those that seem gone, which get a second chance.
            urls = [url for url in self._files if url not in self._answers or self._seems_gone(url)]
            outside = set(filter(self._is_outside, urls))
            async with aclosing(crawler.visits(u for u in urls if u not in outside)) as visits:
                async for visit in visits:
                    is_repeat = visit.step.is_gone and self._seems_gone(visit.step.url)
                    self._note(visit)
                    if not is_repeat:
                        yield visit
        if crawler.stopped == Stop.SIGNED_OUT:
            self._folder.held = dict.fromkeys(self._files, "The sign-in seems to have ended.")
        else:
            await self._decide(outside, is_cut_short)

    def completed(self, report: Report) -> Report:
        if self._doubted:
            share = f"{self._doubted:,} of the folder's {len(self._files):,} pages"
            report.warnings = [*report.warnings, Notice("PAGES_KEPT", f"{share} {_KEPT}")]
        return replace(report, stopped=OUTAGE) if self._is_outage else report

    def _note(self, visit: Visit) -> None:
        step, asked = visit.step, key_of(visit.step.url)
        if step.final_url and not visit.error and (reply := self._site.replies.get(step.url)):
            self._answers.note_page(asked, key_of(step.final_url), reply)
        else:
            self._answers.note(asked, Failure(step.reason or step.outcome, step.is_gone))
            if visit.error and asked not in self._files:
                self._folder.failed.append({"url": step.url, "reason": step.reason})

    def _seems_gone(self, url: str) -> bool:
        return isinstance(answer := self._answers.get(url), Failure) and answer.is_gone

    def _is_outside(self, url: str) -> bool:
        scope = self._crawler.frontier.scope
        return self._is_unwanted(url) or not scope.covers(parse_target(url))

    def _is_unwanted(self, url: str) -> bool:
        """A file of another edition is kept up to date, until the user asks for only one."""
        return self._is_narrowed and bool(self._crawler.frontier.editions.other(url))

    async def _decide(self, outside: set[str], is_cut_short: bool) -> None:
        site, folder = self._site, self._folder
        inside = {url: None for url in self._files if url not in outside}
        verdicts = Verdicts(inside, self._answers, site.file_of, folder.text_of, self._trusts)
        held = folder.held = verdicts.held
        removed = verdicts.removed
        if verdicts.is_outage or self._crawler.has_failed:
            reasons = {url: reason for url, reason in held.items() if reason != UNASKED}
            folder.held = dict.fromkeys(self._files, "The site seems to be down.") | reasons
            self._is_outage = not self._crawler.has_failed
            return
        gone = [url for url in removed if self._seems_gone(url)]
        if gone and not self._trusts and not await self._is_sign_in_proven(verdicts.pages):
            held |= dict.fromkeys(gone, _HIDDEN)
        self._doubted = sum(url in self._answers for url in held if url in self._files)
        self.has_failed = 2 * self._doubted > len(self._files)
        if is_cut_short:
            held |= dict.fromkeys(removed, "It seems gone, but --limit ended the check early.")
        if not self._is_rescoped:
            strays = (url for url in outside if not self._is_unwanted(url))
            held |= dict.fromkeys(strays, "It is out of the crawl's scope.")
        with folder.records.transaction:
            self._change_files(verdicts.pages, (removed | outside) - held.keys())
            self._change_records()
            site.relink()
        if is_cut_short:
            reason = f"It was not checked, because --limit {self._crawler.plan.limit} was reached."
            held |= {url: reason for url in held if held[url] == UNASKED}

    async def _is_sign_in_proven(self, pages: dict[str, Entry]) -> bool:
        """By a link to sign out, or by a page that a stranger does not get."""
        site = self._site
        if not (sign_in := self._crawler.sign_in) or sign_in.can_sign_out:
            return True
        stranger = Request(options=site.recipe.options, extras=("trail", "controls"))
        for url in [*pages][:: len(pages) // _PAGES_TRIED + 1]:
            theirs = await sign_in.read(partial(site.engine.fetch, replace(stranger, url=url)))
            if (ours := site.trail_of(pages[url])) and has_lapsed(ours, theirs):
                return True
        return False

    def _change_files(self, pages: dict[str, Entry], removed: set[str]) -> None:
        """Adds the files that the user has edited to those that are held."""
        folder, held, digests = self._folder, self._folder.held, set()
        for entry in folder.entries("crawl"):
            url = entry.key
            # A file that the user deleted cannot be kept, and one that was never asked for can wait.
            if url in removed or (url in held and url in self._answers and not entry.data):
                if folder.is_edited(entry):
                    held[url] = EDITED
                else:
                    folder.remove(entry)
                    held.pop(url, None)
            elif url in held:
                digests.add(entry.digest)
            else:
                digests.add(pages[url].digest)
                if not self._site.update(pages[url]):
                    held[url] = EDITED
        for url, page in pages.items():
            is_copy = page.digest and page.digest in digests
            if url not in self._files and url not in held and not is_copy:
                digests.add(page.digest)
                self._site.update(page)

    def _change_records(self) -> None:
        site, held, records = self._site, self._folder.held, self._folder.records
        for url, reply in site.replies.items():
            if key_of(url) not in held and key_of(reply.url or url) not in held:
                records.set("reply", url, vars(reply))
        if UNASKED not in held.values():
            for url, _ in records.items("reply"):
                if key_of(url) not in self._answers:
                    records.set("reply", url, None)
        for number, step in enumerate(self._steps):
            # Otherwise a run that carries on would give it a file.
            has_no_file = step.outcome == Outcome.READ and not site.file_of(step.final_url)
            stored = replace(step, outcome=Outcome.DUPLICATE) if has_no_file else step
            records.set("step", f"{number:09}", stored.dump())
        for key, _ in records.items("step"):
            if int(key) >= len(self._steps):
                records.set("step", key, None)
        if not self.has_failed:  # or a mistyped selector would be remembered
            save_recipe(self._folder, site.recipe)
