"""Ask a site for a folder's page, and convert it only if it may have changed."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple

from plainpage.engine.core import Engine
from plainpage.engine.folder.contents import Contents, words_in
from plainpage.engine.folder.folder import Entry, Folder
from plainpage.engine.pipeline import Unchanged
from plainpage.engine.result import Result
from plainpage.engine.trail import Trail
from plainpage.model import media
from plainpage.model.download import Version
from plainpage.model.request import BeforeHop, Request
from plainpage.page import Page

Write = Callable[[Page, str], Awaitable[Contents]]
"""Takes the page, and the time at which it was fetched."""


class Reply(NamedTuple):
    """What a URL gave. It is small, since the folder's database has the bytes."""

    entry: Entry
    """The file that it would make, without a place for it."""
    version: Version | None
    converted_by: str
    trail: str


class Replies:
    """A reply is stored only once it is believed, so a doubtful page keeps its old validators."""

    def __init__(self, folder: Folder, engine: Engine, suffix: str, kind: str) -> None:
        self._records, self._engine = folder.records, engine
        self._suffix, self._kind = suffix, kind

    def stored(self, url: str) -> Reply | None:
        if not (record := self._records.get(self._kind, url)):
            return None
        version, converted_by, trail = map(record.pop, ("version", "converted_by", "trail"))
        return Reply(Entry(**record), version and Version(*version), converted_by, trail)

    def store(self, url: str, reply: Reply | None) -> None:
        record = reply and reply._asdict()
        self._records.set(self._kind, url, record and vars(record.pop("entry")) | record)

    def trail_of(self, reply: Reply) -> Trail | None:
        return Trail(*json.loads(self._records.load(reply.trail))) if reply.trail else None

    def text_of(self, entry: Entry | None) -> str:
        data = entry and (entry.plain or entry.data)
        return words_in(self._records.load(data), self._suffix) if data else ""

    async def ask(
        self, request: Request, write: Write, salt: str, before_hop: BeforeHop
    ) -> tuple[Reply, Result | None]:
        """There is no result if the stored reply still holds. `salt` is what else shapes the file."""
        # The key has our version and the options. With others, the same bytes may read otherwise.
        key, known = (
            f"{request.result_key} {request.options.render} {salt}",
            self.stored(request.url),
        )
        previous = known.version if known and known.converted_by == key else None
        now = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
        result = await self._engine.read(request, previous, before_hop)
        if isinstance(result, Unchanged):
            assert known
            return known._replace(version=result.version), None
        assert result.page  # only a server's converters keep it back
        contents, trail, version = await write(result.page, now), result.trail, result.version
        entry = Entry(
            url=result.final_url,
            data=self._records.keep(contents.data),
            edition=contents.edition,
            stamp=version.digest if version else "",
            digest=trail.digest if trail else "",
            is_markdown=result.content_type not in (media.PLAIN, media.JSON, media.XML),
        )
        # A first version was compared with nothing, so it may itself be a maintenance page.
        version = version and version._replace(is_accepted=bool(known))
        # What scripts build may change while the page that loads them does not.
        key = "" if result.rendered else key
        kept = self._records.keep(json.dumps(trail).encode()) if trail else ""
        return Reply(entry, version, key, kept), replace(result, download=None)


def is_changed_by_site(old: Entry, new: Entry) -> bool:
    """The same bytes read otherwise only through our own version or options."""
    return bool(old.data) and old.edition != new.edition and not (new.stamp == old.stamp != "")
