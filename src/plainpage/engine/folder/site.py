"""A site's pages as the files of a folder: what a crawl and a refresh share."""

import json
from collections.abc import Mapping
from dataclasses import replace

from plainpage.engine.core import Engine
from plainpage.engine.crawl.crawler import Crawler
from plainpage.engine.crawl.scope import key_of
from plainpage.engine.crawl.visits import Outcome, Step
from plainpage.engine.folder.contents import SUFFIXES, Contents, PageFile, contents_of
from plainpage.engine.folder.folder import Entry, Folder, Report, described
from plainpage.engine.folder.names import possible_paths, stem_of
from plainpage.engine.folder.recipe import Recipe
from plainpage.engine.folder.records import sha256
from plainpage.engine.folder.replies import Replies, Reply
from plainpage.engine.result import Result
from plainpage.model.request import BeforeHop, Request
from plainpage.model.warnings import Notice
from plainpage.page import Page


class Site:
    def __init__(self, folder: Folder, engine: Engine, recipe: Recipe) -> None:
        self.folder, self.engine, self.recipe = folder, engine, recipe
        self._suffix = SUFFIXES[recipe.save_as]
        self.replies = Replies(folder, engine, self._suffix, "reply")
        self.answered: dict[str, Reply] = {}
        """By the URL that was asked for, until the reply is believed."""

    def entry(self, url: str | None) -> Entry | None:
        return self.folder.entry("crawl", key_of(url)) if url else None

    async def _write(self, page: Page, fetched_at: str) -> Contents:
        return contents_of(page, self.recipe.save_as, self.recipe.chunk_size, fetched_at=fetched_at)

    async def fetch(self, request: Request, before_hop: BeforeHop) -> Result:
        """As the crawler reads a page."""
        if request.max_age == 0:  # it only checks the sign-in
            return await self.engine.fetch(request, before_hop)
        salt = str(self.recipe.chunk_size)
        reply, result = await self.replies.ask(request, self._write, salt, before_hop)
        self.answered[request.url] = reply
        if result and result.rendered and not self.recipe.options.render:
            self.recipe = replace(self.recipe, options=replace(self.recipe.options, render="auto"))
        return result or Result(
            words=0,
            reading_time_min=0,
            source_bytes=0,
            final_url=reply.entry.url,
            content_type="",
            content="",
            trail=self.replies.trail_of(reply),
        )

    def recall_sign_in(self, crawler: Crawler) -> None:
        """How the start page looked while the sign-in held."""
        reply = self.replies.stored(url := self.recipe.plan.urls[0])
        if crawler.sign_in and (trail := reply and self.replies.trail_of(reply)):
            crawler.sign_in.remember(url, trail)

    def add(self, step: Step) -> None:
        """Give a page its file, unless it has one."""
        if (reply := self.answered.pop(step.url, None)) and step.final_url:
            entry = self.entry(step.final_url)
            # A page whose file was deleted may come back as a duplicate of its own copy.
            if not entry.data if entry else step.outcome == Outcome.READ:
                self.update(reply)
            if not (entry and entry.data):
                self.replies.store(step.url, reply)

    def update(self, reply: Reply) -> bool:
        """False if the file is behind, but the user has edited it."""
        key = key_of(reply.entry.url or "")
        paths = possible_paths(stem_of(key, self.recipe.plan.urls[0]), self._suffix, key)
        return self.folder.update(replace(reply.entry, key=key), paths)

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

    def report(
        self,
        held: Mapping[str, str],
        failed: list[dict[str, str | None]],
        stopped: str,
        warnings: list[Notice],
    ) -> Report:
        report = replace(self.folder.report(["crawl"]), failed=failed, warnings=warnings)
        named = {page["file"] for page in (*report.added, *report.changed, *report.kept)}
        for entry in self.folder.entries("crawl"):
            if entry.key in held:
                report.kept.append(described(entry) | {"reason": held[entry.key]})
            elif entry.path not in named:
                report.unchanged += 1
        report.kept.sort(key=lambda page: page["file"] or "")
        report.stopped = str(stopped)
        return report
