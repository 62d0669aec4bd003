"""Crawl a site into a folder, carry that crawl on, or refresh the folder."""

from collections import Counter
from collections.abc import AsyncGenerator, Callable, Mapping
from contextlib import aclosing
from itertools import count
from pathlib import Path
from typing import Any

from plainpage.engine.core import Engine
from plainpage.engine.crawl.crawler import Crawler
from plainpage.engine.crawl.scope import same_site
from plainpage.engine.crawl.visits import Outcome, Step, Visit
from plainpage.engine.folder.adoption import adopt_crawl, save_recipe
from plainpage.engine.folder.contents import SUFFIXES
from plainpage.engine.folder.folder import Folder, Report
from plainpage.engine.folder.recipe import FORMATS, SCOPE, Recipe, check_headers, names_of
from plainpage.engine.folder.refresh import Refresh
from plainpage.engine.folder.site_files import SiteFiles
from plainpage.model.errors import Code, Error
from plainpage.model.options import Options
from plainpage.model.request import PrivateHeaders, Request
from plainpage.model.settings import Settings
from plainpage.model.urls import parse_target

# The cause may have passed, so a run that carries on tries these again.
_UNSETTLED = (Outcome.FAILED, Outcome.ROBOTS, Outcome.TRAP, Outcome.SIGN_IN)


class Mirror:
    crawler: Crawler
    files: SiteFiles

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

    async def run(self, *, refresh: bool, trusts: bool) -> AsyncGenerator[Visit | Report]:
        """The report comes last. Its changes count as reported only once the caller asks for more."""
        with Folder.open(self._root) as folder:
            old = adopt_crawl(folder, self._url)
            recipe = self._recipe(folder, old, refresh)
            settings = self._settings_for(recipe.options)
            if settings.ocr == "auto" and not recipe.options.ocr:
                recipe = recipe.changed(ocr="auto")
            # The folder keeps its highest limit, while this run keeps to the one that it was given.
            kept = recipe.changed(limit=max(recipe.plan.limit, (old or recipe).plan.limit))
            async with Engine(settings) as engine:
                self.files = files = SiteFiles(folder, kept, engine)
                request = Request(options=recipe.options, headers=self._headers)
                self.crawler = crawler = engine.crawler(recipe.plan, request, files.fetch)
                # Files that no step accounts for may be replaced, so the answers must be judged.
                has_steps = old and any(folder.records.items("step"))
                if any(folder.entries("crawl")) and (refresh or not has_steps):
                    is_rescoped = bool(old and {*SCOPE} & {*old.differences(recipe)})
                    is_narrowed = self._given.get("all_editions") is False
                    self.refresh = Refresh(files, crawler, trusts, is_rescoped, is_narrowed)
                # The start page shows how the site looked while the sign-in held.
                start = files.trail_of(folder.entry("reply", self._url))
                if crawler.sign_in and start and not (self.refresh and trusts):
                    crawler.sign_in.remember(self._url, start)
                run = self.refresh.run() if self.refresh else self._carry_on(refresh or not old)
                async with aclosing(run):
                    async for visit in run:
                        yield visit
            folder.write_pending()
            report = folder.report("crawl")
            report.stopped, report.warnings = str(crawler.stopped), crawler.warnings
            yield self.refresh.completed(report) if self.refresh else report
            # Whoever has had a report relies on the next to hold every change since.
            has_report = refresh or bool(self.refresh)
            if has_report or not folder.records.note("folder", "has reported"):
                folder.records.set_note("folder", "has reported", has_report)
                folder.mark_reported("crawl")

    def _recipe(self, folder: Folder, old: Recipe | None, refresh: bool) -> Recipe:
        root, held = self._root, _format_held(folder, old)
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

    async def _carry_on(self, is_afresh: bool) -> AsyncGenerator[Visit]:
        """This only adds files, so each is written at once."""
        files, folder, records = self.files, self.files.folder, self.files.folder.records
        numbers, done = count(), set()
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
                        save_recipe(folder, files.recipe)
                    folder.write_pending()
                yield visit
        with records.transaction:
            if self.earlier:
                save_recipe(folder, files.recipe)
            files.relink()

    def _lacks_file(self, step: Step) -> bool:
        """A page whose file was deleted may come back as a duplicate of its own copy."""
        entry = self.files.file_of(step.final_url)
        return not entry.data if entry else step.outcome == Outcome.READ

    def _add(self, step: Step) -> None:
        if (reply := self.files.replies.pop(step.url, None)) and step.final_url:
            if not ((entry := self.files.file_of(step.final_url)) and entry.data):
                self.files.folder.records.set("reply", step.url, vars(reply))
            if self._lacks_file(step):
                self.files.update(reply)


def _format_held(folder: Folder, recipe: Recipe | None) -> str | None:
    """The files' names say it, since the recipe may have been edited or lost."""
    if not (paths := [entry.path for entry in folder.entries("crawl")]):
        return None
    fitting = [name for name in FORMATS if all(path.endswith(SUFFIXES[name]) for path in paths)]
    if recipe and recipe.save_as in fitting:
        return recipe.save_as
    return fitting[-1] if fitting else None  # .items.jsonl fits chunks too, which come first
