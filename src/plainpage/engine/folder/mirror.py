"""Crawl a site into a folder, carry that crawl on, or refresh the folder."""

import json
from collections import Counter
from collections.abc import AsyncGenerator, Callable, Mapping
from contextlib import aclosing
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from plainpage.engine.core import Engine
from plainpage.engine.crawl.crawler import Crawler
from plainpage.engine.crawl.scope import key_of, same_site
from plainpage.engine.crawl.sign_in import has_lapsed
from plainpage.engine.crawl.visits import Outcome, Step, Stop, Visit
from plainpage.engine.folder.adoption import adopt_crawl, save_recipe
from plainpage.engine.folder.contents import (
    SUFFIXES,
    PageFile,
    contents_of,
    possible_paths,
    stem_of,
)
from plainpage.engine.folder.folder import EDITED, Entry, Folder, Report
from plainpage.engine.folder.judging import OUTAGE, UNASKED, Answers, Failure, Verdicts
from plainpage.engine.folder.recipe import SCOPE, Recipe, check_headers, names_of
from plainpage.engine.folder.records import sha256
from plainpage.engine.result import Result
from plainpage.engine.trail import Trail
from plainpage.model.document import ROW_FORMATS
from plainpage.model.errors import Code, Error, Notice
from plainpage.model.options import Options
from plainpage.model.request import BeforeHop, PrivateHeaders, Request
from plainpage.model.settings import Settings
from plainpage.model.urls import parse_target

# The cause may have passed, so a run that carries on tries these again.
_UNSETTLED = (Outcome.FAILED, Outcome.ROBOTS, Outcome.TRAP, Outcome.SIGN_IN)
_HIDDEN = (
    "It seems gone, but a site may say so to a stranger, and nothing shows that you are signed in."
)
_KEPT = "could not be read or were held back, so their files may be out of date."
_PAGES_TRIED = 12
_UNCONVERTED = Result(content_type="", content="")


class Mirror:
    crawler: Crawler
    recipe: Recipe
    folder: Folder

    def __init__(
        self,
        root: Path,
        given: Mapping[str, Any],
        headers: PrivateHeaders | None,
        settings_for: Callable[[Options], Settings],
    ) -> None:
        """`given` has only the arguments that the caller gave. The folder remembers the rest."""
        self._root, self._headers, self._settings_for = root, headers, settings_for
        self._given = {**given, "header_names": names_of(headers)}
        # They are checked before a folder is made. Only that can say whether it holds chunks.
        self._url = Recipe({**given, "chunk_size": None}).plan.urls[0]
        self.earlier: Counter[str] = Counter()
        """The outcomes of the steps that this run carries on from."""
        self.refresh: Refresh | None = None
        self.replies: dict[str, Entry] = {}
        """Each is stored only once it is believed, so a doubtful page keeps its old validators."""

    async def run(self, *, refresh: bool, trusts: bool) -> AsyncGenerator[Visit | Report]:
        """The report comes last. Its changes count as reported only once the caller asks for more."""
        with Folder.open(self._root) as folder:
            self.folder, old = folder, adopt_crawl(folder, self._url)
            recipe = self._recipe(old, refresh)
            settings = self._settings_for(recipe.options)
            if settings.ocr == "auto" and not recipe.options.ocr:
                recipe = recipe.changed(ocr="auto")
            # The folder keeps its highest limit, while this run keeps to the one that it was given.
            self.recipe = recipe.changed(limit=max(recipe.plan.limit, (old or recipe).plan.limit))
            # Files that no step accounts for may be replaced, so the answers must be judged.
            has_steps = old and any(folder.records.items("step"))
            if any(folder.entries("crawl")) and (refresh or not has_steps):
                is_rescoped = bool(old and {*SCOPE} & {*old.differences(recipe)})
                is_narrowed = self._given.get("all_editions") is False
                self.refresh = Refresh(self, trusts, is_rescoped, is_narrowed)
            self.engine = Engine(settings)
            try:
                request = Request(options=recipe.options, headers=self._headers)
                self.crawler = crawler = self.engine.crawler(recipe.plan, request, self._fetch)
                # The start page shows how the site looked while the sign-in held.
                start = self.trail_of(folder.entry("reply", self._url))
                if crawler.sign_in and start and not (self.refresh and trusts):
                    crawler.sign_in.remember(self._url, start)
                run = self.refresh.run() if self.refresh else self._carry_on(refresh or not old)
                async with aclosing(run):
                    async for visit in run:
                        yield visit
            finally:
                await self.engine.close()
            folder.write_pending()
            report = folder.report("crawl")
            report.stopped, report.warnings = str(crawler.stopped), crawler.warnings
            yield self.refresh.completed(report) if self.refresh else report
            # Whoever has had a report relies on the next to hold every change since.
            has_report = refresh or bool(self.refresh)
            if has_report or not folder.records.note("folder", "has reported"):
                folder.records.set_note("folder", "has reported", has_report)
                folder.mark_reported("crawl")

    def _recipe(self, old: Recipe | None, refresh: bool) -> Recipe:
        file, root = next(self.folder.entries("crawl"), None), self._root
        held = file and ("chunks" if file.path.endswith(".jsonl") else "markdown")
        held = old.save_as if held and old and old.save_as in ROW_FORMATS else held
        if held and (wanted := self._given.get("save_as", held)) != held:
            raise Error(Code.FILE_ERROR, f"{root} holds {held}. Use another folder for {wanted}.")
        if not old:
            return Recipe({"save_as": held} | self._given)
        recipe = Recipe(old.values | self._given)
        if not same_site(parse_target(url := old.plan.urls[0]), parse_target(self._url)):
            raise Error(Code.FILE_ERROR, f"{root} holds a crawl of {url}. Use another folder.")
        check_headers(old.header_names, recipe.header_names, root)
        if (names := ", ".join(old.differences(recipe))) and not refresh:
            problem = f"{root} was crawled with other options ({names})."
            raise Error(Code.FILE_ERROR, problem, hint="Add --refresh to change it to yours.")
        return recipe

    async def _fetch(self, request: Request, before_hop: BeforeHop) -> Result:
        """As the crawler reads a page, but it is converted only if it may have changed."""
        if request.is_check:
            return await self.engine.fetch(request, before_hop)
        recipe, known = self.recipe, self.folder.entry("reply", request.url)
        # The key has our version and the options. With others, the same bytes may read otherwise.
        converted_by = f"{request.result_key} {request.options.render} {recipe.chunk_size}"
        previous = known.version_for(converted_by) if known else None
        result = await self.engine.read(request, previous, before_hop)
        if not isinstance(result, Result):
            assert known
            self.replies[request.url] = replace(known, version=result.version)
            return replace(_UNCONVERTED, final_url=known.url, trail=self.trail_of(known))
        assert result.page  # only a server's converters keep it back
        now = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
        contents = contents_of(result.page, recipe.save_as, recipe.chunk_size, fetched_at=now)
        self.replies[request.url] = self.folder.entry_for(result, contents, converted_by, known)
        if result.rendered and not self.recipe.options.render:
            self.recipe = self.recipe.changed(render="auto")
        return replace(result, download=None)

    async def _carry_on(self, is_afresh: bool) -> AsyncGenerator[Visit]:
        """This only adds files, so each is written at once."""
        folder, records, numbers, done = self.folder, self.folder.records, count(), set()
        for key, stored in records.items("step"):
            step = Step.load(stored)
            is_unsettled = step.outcome in _UNSETTLED or hash(step.url) in done
            if is_afresh or is_unsettled or self._lacks_file(step):
                records.set("step", key, None)
            else:
                numbers = count(int(key) + 1)
                done.add(hash(step.url))
                await self.crawler.apply(step)
                self.earlier[step.outcome] += 1
        async with aclosing(self.crawler.visits()) as visits:
            async for visit in visits:
                step = visit.step
                if visit.error:
                    folder.failed.append({"url": step.url, "reason": step.reason})
                # A mistyped URL must not claim the folder.
                if not (visit.error and step.depth == 0):
                    with records.transaction:
                        self._add(step)
                        records.set("step", f"{next(numbers):09}", step.dump())
                        save_recipe(folder, self.recipe)
                    folder.write_pending()
                yield visit
        with records.transaction:
            if self.earlier:
                save_recipe(folder, self.recipe)
            self.relink()

    def _lacks_file(self, step: Step) -> bool:
        """A page whose file was deleted may come back as a duplicate of its own copy."""
        entry = self.file_of(step.final_url)
        return not entry.data if entry else step.outcome == Outcome.READ

    def _add(self, step: Step) -> None:
        if (reply := self.replies.pop(step.url, None)) and step.final_url:
            if not ((entry := self.file_of(step.final_url)) and entry.data):
                self.folder.records.set("reply", step.url, vars(reply))
            if self._lacks_file(step):
                self.update(reply)

    def file_of(self, url: str | None) -> Entry | None:
        return self.folder.entry("crawl", key_of(url)) if url else None

    def trail_of(self, reply: Entry | None) -> Trail | None:
        return Trail(*json.loads(self.folder.records.load(reply.trail))) if reply else None

    def update(self, reply: Entry) -> bool:
        """False if the file is behind, but the user has edited it."""
        key = key_of(reply.url or "")
        paths = possible_paths(stem_of(key, self._url), SUFFIXES[self.recipe.save_as], key)
        return self.folder.update(replace(reply, key=key), paths)

    def relink(self) -> None:
        """Point links at the files that there are now, or back at the site."""
        folder, records, links = self.folder, self.folder.records, None
        paths = self._paths_by_url() if self.recipe.local_links else {}
        if paths:
            from plainpage.engine.folder.links import LocalLinks

            links = LocalLinks(paths)
        linked_for = {"paths": sha256(json.dumps(sorted(paths.items())))}
        is_all_due = records.get("links", "crawl") != linked_for
        records.set("links", "crawl", linked_for)
        for entry in folder.entries("crawl") if links or is_all_due else ():
            is_due = (is_all_due or not entry.plain) if links else entry.plain
            if is_due and entry.data and not folder.is_edited(entry):
                data = records.load(plain := entry.plain or entry.data)
                if links and entry.is_markdown and (page := PageFile.parse(data)):
                    content = links.apply(page.content, entry.url or "", entry.path)
                    data = page._replace(content=content).encode()
                folder.put(replace(entry, data=records.keep(data), plain=plain if links else ""))

    def _paths_by_url(self) -> dict[str, str]:
        """With the URLs that redirect to a page, or have its text."""
        entries = [entry for entry in self.folder.entries("crawl") if entry.data]
        paths, by_digest = {e.key: e.path for e in entries}, {e.digest: e.path for e in entries}
        for _, step in self.folder.records.items("step"):
            own = step["final_url"] and paths.get(key_of(step["final_url"]))
            if path := own or (step["digest"] and by_digest.get(step["digest"])):
                paths.setdefault(step["url"], path)
        return paths


class Refresh:
    """Asks the site for every page again, and only then changes the folder.

    The files wait because one answer cannot tell a page that is gone from a site that is down.
    """

    def __init__(self, mirror: Mirror, trusts: bool, is_rescoped: bool, is_narrowed: bool) -> None:
        """A user who changes the scope wants nothing outside it. `is_narrowed` is to one edition."""
        self._mirror, self._folder, self._answers = mirror, mirror.folder, Answers()
        self._trusts, self._is_rescoped, self._is_narrowed = trusts, is_rescoped, is_narrowed
        self._files = dict.fromkeys(entry.key for entry in self._folder.entries("crawl"))
        self._steps: list[Step] = []
        self._is_outage, self._doubted = False, 0
        self.has_failed = True
        """The site seems to be down, or most of the folder could not be checked."""

    async def run(self) -> AsyncGenerator[Visit]:
        crawler, limit = self._mirror.crawler, self._mirror.recipe.plan.limit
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
        if step.final_url and not visit.error and (reply := self._mirror.replies.get(step.url)):
            self._answers.note_page(asked, key_of(step.final_url), reply)
        else:
            self._answers.note(asked, Failure(step.reason or step.outcome, step.is_gone))
            if visit.error and asked not in self._files:
                self._folder.failed.append({"url": step.url, "reason": step.reason})

    def _seems_gone(self, url: str) -> bool:
        return isinstance(answer := self._answers.get(url), Failure) and answer.is_gone

    def _is_outside(self, url: str) -> bool:
        scope = self._mirror.crawler.frontier.scope
        return self._is_unwanted(url) or not scope.covers(parse_target(url))

    def _is_unwanted(self, url: str) -> bool:
        """A file of another edition is kept up to date, until the user asks for only one."""
        return self._is_narrowed and bool(self._mirror.crawler.frontier.editions.other(url))

    async def _decide(self, outside: set[str], is_cut_short: bool) -> None:
        mirror, folder = self._mirror, self._folder
        inside = {url: None for url in self._files if url not in outside}
        verdicts = Verdicts(inside, self._answers, mirror.file_of, folder.text_of, self._trusts)
        held = folder.held = verdicts.held
        removed = verdicts.removed
        if verdicts.is_outage or mirror.crawler.has_failed:
            reasons = {url: reason for url, reason in held.items() if reason != UNASKED}
            folder.held = dict.fromkeys(self._files, "The site seems to be down.") | reasons
            self._is_outage = not mirror.crawler.has_failed
            return
        gone = [url for url in removed if self._seems_gone(url)]
        if gone and not self._trusts and not await self._is_sign_in_proven(verdicts.pages):
            held |= dict.fromkeys(gone, _HIDDEN)
        self._doubted = sum(url in self._answers for url in held if url in self._files)
        self.has_failed = 2 * self._doubted > len(self._files)
        if is_cut_short:
            held |= dict.fromkeys(removed, "It seems gone, but the limit was lowered.")
        if not self._is_rescoped:
            strays = (url for url in outside if not self._is_unwanted(url))
            held |= dict.fromkeys(strays, "It is out of the crawl's scope.")
        with folder.records.transaction:
            self._change_files(verdicts.pages, (removed | outside) - held.keys())
            self._change_records()
            mirror.relink()

    async def _is_sign_in_proven(self, pages: dict[str, Entry]) -> bool:
        """By a link to sign out, or by a page that a stranger does not get."""
        mirror = self._mirror
        if not (sign_in := mirror.crawler.sign_in) or sign_in.can_sign_out:
            return True
        stranger = Request(options=mirror.recipe.options, extras=("trail", "controls"))
        for url in [*pages][:: len(pages) // _PAGES_TRIED + 1]:
            theirs = await sign_in.read(partial(mirror.engine.fetch, replace(stranger, url=url)))
            if (ours := mirror.trail_of(pages[url])) and has_lapsed(ours, theirs):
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
                if not self._mirror.update(pages[url]):
                    held[url] = EDITED
        for url, page in pages.items():
            is_copy = page.digest and page.digest in digests
            if url not in self._files and url not in held and not is_copy:
                digests.add(page.digest)
                self._mirror.update(page)

    def _change_records(self) -> None:
        mirror, held, records = self._mirror, self._folder.held, self._folder.records
        for url, reply in mirror.replies.items():
            if key_of(url) not in held and key_of(reply.url or url) not in held:
                records.set("reply", url, vars(reply))
        if UNASKED not in held.values():
            for url, _ in records.items("reply"):
                if key_of(url) not in self._answers:
                    records.set("reply", url, None)
        for number, step in enumerate(self._steps):
            # Otherwise a run that carries on would give it a file.
            has_no_file = step.outcome == Outcome.READ and not mirror.file_of(step.final_url)
            stored = replace(step, outcome=Outcome.DUPLICATE) if has_no_file else step
            records.set("step", f"{number:09}", stored.dump())
        for key, _ in records.items("step"):
            if int(key) >= len(self._steps):
                records.set("step", key, None)
        if not self.has_failed:  # or a mistyped selector would be remembered
            save_recipe(self._folder, mirror.recipe)
