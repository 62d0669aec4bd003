"""Crawl a site into a folder, carry that crawl on, or refresh the folder."""

from collections import Counter
from collections.abc import AsyncGenerator, Callable, Mapping
from contextlib import aclosing
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from plainpage.engine.core import Engine
from plainpage.engine.crawl.crawler import Crawler
from plainpage.engine.crawl.visits import Outcome, Step, Stop, Visit
from plainpage.engine.folder.adoption import adopt_crawl, save_recipe
from plainpage.engine.folder.folder import Folder, Report
from plainpage.engine.folder.recipe import SCOPE, Recipe, check_headers, names_of
from plainpage.engine.folder.refresh import Refresh
from plainpage.engine.folder.site import Site
from plainpage.model.document import ROW_FORMATS
from plainpage.model.errors import Code, Error
from plainpage.model.headers import PrivateHeaders
from plainpage.model.options import Options
from plainpage.model.request import Request
from plainpage.model.settings import Settings

# The cause may have passed, so a run that carries on tries these again.
_UNSETTLED = (Outcome.FAILED, Outcome.ROBOTS, Outcome.TRAP, Outcome.SIGN_IN)


class Mirror:
    crawler: Crawler
    recipe: Recipe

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
        # Before a folder is made for them. Only the folder can say whether it holds chunks.
        self._asked = Recipe.of({**given, "chunk_size": None})
        self.earlier: Counter[str] = Counter()
        """The outcomes of the steps that this run carries on from."""
        self.refresh: Refresh | None = None

    async def run(self, *, refresh: bool, trusts: bool) -> AsyncGenerator[Visit | Report]:
        """The report comes last. Its changes count as reported only once the caller asks for more."""
        with Folder.open(self._root) as folder:
            old = adopt_crawl(folder, self._asked.plan.urls[0])
            recipe = self._recipe(folder, old, refresh)
            settings = self._settings_for(recipe.options)
            if settings.ocr == "auto" and not recipe.options.ocr:
                recipe = replace(recipe, options=replace(recipe.options, ocr="auto"))
            highest = max(recipe.plan.limit, old.plan.limit if old else 0)
            has_steps = old and next(folder.records.items("step"), None)
            # Files that no step accounts for may be replaced, so the answers must be judged.
            is_refresh = any(folder.entries("crawl")) and (refresh or not has_steps)
            self.recipe, engine = recipe, Engine(settings)
            try:
                site = Site(folder, engine, recipe.with_limit(highest))
                request = Request(options=recipe.options, headers=self._headers)
                self.crawler = engine.crawler(recipe.plan, request, site.fetch)
                if is_refresh:
                    is_rescoped = bool(old and {*SCOPE} & {*old.differences(recipe)})
                    is_narrowed = self._given.get("all_editions") is False
                    self.refresh = Refresh(site, self.crawler, trusts, is_rescoped, is_narrowed)
                    run = self.refresh.run()
                else:
                    run = self._carry_on(site, is_afresh=refresh or not old)
                async with aclosing(run):
                    async for event in run:
                        yield event
            finally:
                await engine.close()
            # Whoever has had a report relies on the next to hold every change since.
            has_report = refresh or is_refresh
            if has_report or not folder.records.note("folder", "has reported"):
                folder.records.set_note("folder", "has reported", has_report)
                folder.mark_reported(["crawl"])

    def _recipe(self, folder: Folder, old: Recipe | None, refresh: bool) -> Recipe:
        file = next(folder.entries("crawl"), None)
        held = file and ("chunks" if file.path.endswith(".jsonl") else "markdown")
        held = old.save_as if held and old and old.save_as in ROW_FORMATS else held
        if held and self._given.get("save_as", held) != held:
            message = f"{self._root} holds {held}. Use another folder for {self._given['save_as']}."
            raise Error(Code.FILE_ERROR, message)
        if not old:
            return Recipe.of({"save_as": held} | self._given)
        recipe = Recipe.of(old.values | self._given)
        old.check_site(recipe, self._root)
        check_headers(old.header_names, recipe.header_names, self._root)
        if (names := ", ".join(old.differences(recipe))) and not refresh:
            problem = f"{self._root} was crawled with other options ({names})."
            raise Error(Code.FILE_ERROR, problem, hint="Add --refresh to change it to yours.")
        return recipe

    async def _carry_on(self, site: Site, is_afresh: bool) -> AsyncGenerator[Visit | Report]:
        """This only adds files, so each is written at once."""
        folder, crawler, records = site.folder, self.crawler, site.folder.records
        numbers, done = count(), set()
        for key, stored in records.items("step"):
            step = Step.load(stored)
            entry = site.entry(step.final_url)
            is_lost = not entry.data if entry else step.outcome == Outcome.READ
            if is_afresh or is_lost or step.outcome in _UNSETTLED or hash(step.url) in done:
                records.set("step", key, None)
            else:
                numbers = count(int(key) + 1)
                done.add(hash(step.url))
                await crawler.apply(step)
                self.earlier[step.outcome] += 1
        site.recall_sign_in(crawler)
        failed: list[dict[str, str | None]] = []
        async with aclosing(crawler.visits()) as visits:
            async for visit in visits:
                step = visit.step
                if visit.error:
                    failed.append({"url": step.url, "reason": step.reason})
                # A mistyped URL must not claim the folder.
                if not (visit.error and step.depth == 0):
                    with records.transaction:
                        site.add(step)
                        records.set("step", f"{next(numbers):09}", step.dump())
                        save_recipe(folder, site.recipe)
                    folder.write_pending()
                yield visit
        with records.transaction:
            if self.earlier:
                save_recipe(folder, site.recipe)
            site.relink()
        folder.write_pending()
        yield site.report({}, failed, crawler.stopped or Stop.COMPLETE, crawler.warnings)
