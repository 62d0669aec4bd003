"""Ask the site for every page again, and only then change the folder.

The files wait because one answer cannot tell a page that is gone from a site that is down.
"""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace
from functools import partial

from plainpage.engine.crawl.crawler import Crawler
from plainpage.engine.crawl.scope import key_of
from plainpage.engine.crawl.sign_in import has_lapsed, trail_from
from plainpage.engine.crawl.visits import Outcome, Step, Stop, Visit
from plainpage.engine.folder.adoption import save_recipe
from plainpage.engine.folder.folder import EDITED, Report
from plainpage.engine.folder.judging import OUTAGE, UNASKED, Answer, Failure, Read, Redirect, judge
from plainpage.engine.folder.replies import Reply, is_changed_by_site
from plainpage.engine.folder.site import Site
from plainpage.model.request import Request
from plainpage.model.urls import parse_target
from plainpage.model.warnings import Notice

_HIDDEN = (
    "It seems gone, but a site may say so to a stranger, and nothing shows that you are signed in."
)
_PAGES_TRIED = 12


class Refresh:
    def __init__(
        self, site: Site, crawler: Crawler, trusts: bool, is_rescoped: bool, is_narrowed: bool
    ) -> None:
        """A user who changes the scope wants nothing outside it. `is_narrowed` is to one edition."""
        self._site, self._folder, self._crawler = site, site.folder, crawler
        self._trusts, self._is_rescoped, self._is_narrowed = trusts, is_rescoped, is_narrowed
        self._files = dict.fromkeys(entry.key for entry in self._folder.entries("crawl"))
        self._answers: dict[str, Answer] = {}
        self._pages: dict[str, Reply] = {}
        """By the key of the page that it is, whichever URL led there."""
        self._failed: dict[str, str] = {}
        self._steps: list[Step] = []
        self.has_failed = True
        """The site seems to be down, or most of the folder could not be checked."""

    async def run(self) -> AsyncGenerator[Visit | Report]:
        site, crawler = self._site, self._crawler
        if not self._trusts:
            site.recall_sign_in(crawler)
        async with aclosing(crawler.visits()) as visits:
            async for visit in visits:
                self._steps.append(visit.step)
                yield self._note(visit)
        is_cut_short = crawler.stopped == Stop.LIMIT and crawler.plan.limit < site.recipe.plan.limit
        outside: set[str] = set()
        if not crawler.has_failed and not is_cut_short:
            unconfirmed = self._unconfirmed()
            outside = set(filter(self._is_outside, unconfirmed))
            inside = (url for url in unconfirmed if url not in outside)
            async with aclosing(crawler.visits_to(inside)) as more:
                async for visit in more:
                    yield self._note(visit)
        yield await self._decide(outside, is_cut_short)

    def _is_outside(self, url: str) -> bool:
        return self._is_unwanted(url) or not self._crawler.frontier.scope.covers(parse_target(url))

    def _is_unwanted(self, url: str) -> bool:
        """A file of another edition is kept up to date, until the user asks for only one."""
        return self._is_narrowed and bool(self._crawler.frontier.editions.other(url))

    def _note(self, visit: Visit) -> Visit:
        step, asked = visit.step, key_of(visit.step.url)
        reply = self._site.answered.get(step.url) if step.final_url and not visit.error else None
        if reply:
            key = key_of(step.final_url or "")
            answer: Answer = Redirect(key, bool(reply.version and reply.version.has_moved))
            if self._pages.setdefault(key, reply) is reply:
                old = self._folder.entry("crawl", key)
                is_changed = bool(old and is_changed_by_site(old, reply.entry))
                self._answers[key] = Read(reply.entry.digest, is_changed)
        else:
            answer = Failure(step.reason or step.outcome, step.is_gone)
            if visit.error and asked not in self._files:
                self._failed[step.url] = visit.error.message
        if asked not in self._pages:
            self._answers[asked] = answer
        return visit

    def _unconfirmed(self) -> list[str]:
        """The pages that no link led to, and those that seem gone, which get a second chance."""
        return [url for url in self._files if url not in self._answers or self._seems_gone(url)]

    def _seems_gone(self, url: str) -> bool:
        return isinstance(answer := self._answers.get(url), Failure) and answer.is_gone

    async def _decide(self, outside: set[str], is_cut_short: bool) -> Report:
        site, crawler, replies = self._site, self._crawler, self._site.replies
        stopped, warnings = str(crawler.stopped or Stop.COMPLETE), crawler.warnings
        failed: list[dict[str, str | None]] = [
            {"url": url, "reason": reason} for url, reason in self._failed.items()
        ]
        if stopped == Stop.SIGNED_OUT:
            held = dict.fromkeys(self._files, "The sign-in seems to have ended.")
            return site.report(held, failed, stopped, warnings)
        verdicts = judge(
            {url: None for url in self._files if url not in outside},
            self._answers,
            lambda url: replies.text_of(self._folder.entry("crawl", url)),
            lambda url: replies.text_of(self._pages[url].entry),
            trusts=self._trusts,
        )
        held, removed = verdicts.held, verdicts.removed
        if verdicts.is_outage or stopped == Stop.START_FAILED:
            reasons = {url: reason for url, reason in held.items() if reason != UNASKED}
            held = dict.fromkeys(self._files, "The site seems to be down.") | reasons
            is_outage = stopped != Stop.START_FAILED
            return site.report(held, failed, OUTAGE if is_outage else stopped, warnings)
        gone = [url for url in removed if self._seems_gone(url)]
        if gone and not self._trusts and not await self._is_sign_in_proven():
            held |= dict.fromkeys(gone, _HIDDEN)
        if doubted := sum(url in self._answers for url in held if url in self._files):
            share = f"{doubted:,} of the folder's {len(self._files):,} pages"
            message = (
                f"{share} could not be read or were held back, so their files may be out of date."
            )
            warnings = [*warnings, Notice("PAGES_KEPT", message)]
        self.has_failed = 2 * doubted > len(self._files)
        if is_cut_short:
            held |= dict.fromkeys(removed, "It seems gone, but the limit was lowered.")
        if not self._is_rescoped:
            held |= {
                u: "It is out of the crawl's scope." for u in outside if not self._is_unwanted(u)
            }
        with self._folder.records.transaction:
            self._change_files((removed | outside) - held.keys(), held)
            self._change_records(held)
            site.relink()
        self._folder.write_pending()
        return site.report(held, failed, stopped, warnings)

    async def _is_sign_in_proven(self) -> bool:
        """By a link to sign out, or by a page that a stranger does not get."""
        if not (sign_in := self._crawler.sign_in) or sign_in.can_sign_out:
            return True
        for url in [*self._pages][:: len(self._pages) // _PAGES_TRIED + 1]:
            request = Request(url, self._site.recipe.options, extras=("trail", "controls"))
            fetch = partial(self._site.engine.fetch, request)
            ours = self._site.replies.trail_of(self._pages[url])
            if ours and has_lapsed(
                ours, await trail_from(self._crawler.pacer.fetch(fetch, sign_in.stay))
            ):
                return True
        return False

    def _change_files(self, removed: set[str], held: dict[str, str]) -> None:
        """Adds the files that the user has edited to `held`."""
        folder, digests = self._folder, set()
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
                digests.add(self._pages[url].entry.digest)
                if not self._site.update(self._pages[url]):
                    held[url] = EDITED
        for url, reply in self._pages.items():
            is_copy = reply.entry.digest and reply.entry.digest in digests
            if url not in self._files and url not in held and not is_copy:
                digests.add(reply.entry.digest)
                self._site.update(reply)

    def _change_records(self, held: dict[str, str]) -> None:
        site, records = self._site, self._folder.records
        for url, reply in site.answered.items():
            if key_of(url) not in held and key_of(reply.entry.url or url) not in held:
                site.replies.store(url, reply)
        if UNASKED not in held.values():
            for url, _ in records.items("reply"):
                if key_of(url) not in self._answers:
                    site.replies.store(url, None)
        for number, step in enumerate(self._steps):
            # Otherwise a run that carries on would give it a file.
            has_no_file = step.outcome == Outcome.READ and not site.entry(step.final_url)
            stored = replace(step, outcome=Outcome.DUPLICATE) if has_no_file else step
            records.set("step", f"{number:09}", stored.dump())
        for key, _ in records.items("step"):
            if int(key) >= len(self._steps):
                records.set("step", key, None)
        if not self.has_failed:  # or a mistyped selector would be remembered
            save_recipe(self._folder, site.recipe)
