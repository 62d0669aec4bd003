"""A crawl's pages as a folder's files: what the site now gives for each, and their local links."""

import json
from dataclasses import replace
from datetime import UTC, datetime

from plainpage.engine.core import Engine
from plainpage.engine.crawl.scope import key_of
from plainpage.engine.folder.contents import (
    SUFFIXES,
    PageFile,
    contents_of,
    possible_paths,
    stem_of,
)
from plainpage.engine.folder.folder import Entry, Folder
from plainpage.engine.folder.recipe import Recipe
from plainpage.engine.folder.records import sha256
from plainpage.engine.result import Result
from plainpage.engine.trail import Trail
from plainpage.model.request import BeforeHop, Request

_UNCONVERTED = Result(content_type="", content="")


class SiteFiles:
    def __init__(self, folder: Folder, recipe: Recipe, engine: Engine) -> None:
        self.folder, self.recipe, self.engine = folder, recipe, engine
        self.replies: dict[str, Entry] = {}
        """Each is stored only once it is believed, so a doubtful page keeps its old validators."""

    async def fetch(self, request: Request, before_hop: BeforeHop) -> Result:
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

    def file_of(self, url: str | None) -> Entry | None:
        return self.folder.entry("crawl", key_of(url)) if url else None

    def trail_of(self, reply: Entry | None) -> Trail | None:
        return Trail(*json.loads(self.folder.records.load(reply.trail))) if reply else None

    def update(self, reply: Entry) -> bool:
        """False if the file is behind, but the user has edited it."""
        key, site = key_of(reply.url or ""), self.recipe.plan.urls[0]
        paths = possible_paths(stem_of(key, site), SUFFIXES[self.recipe.save_as], key)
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
