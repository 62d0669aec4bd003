"""What a folder remembers: the files that we wrote, the site's last replies, and the last report."""

import json
import zlib
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import apsw

from plainpage.engine.result import Result

INVENTORY = ".plainpage-crawl.db"
# The lock is held until the process ends, however it ends, so it also keeps a second run out.
_OPEN = """
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
BEGIN EXCLUSIVE;
CREATE TABLE IF NOT EXISTS files (
    folded_path TEXT NOT NULL UNIQUE, url TEXT PRIMARY KEY, path TEXT NOT NULL, hashes TEXT,
    edition TEXT, digest TEXT, title TEXT, is_markdown INT, is_adopted INT, linked_for TEXT,
    unlinked BLOB
);
CREATE TABLE IF NOT EXISTS replies (
    url TEXT PRIMARY KEY, final_url TEXT, digest TEXT, facts TEXT, result BLOB
);
CREATE TABLE IF NOT EXISTS reported (path TEXT PRIMARY KEY, url TEXT, edition TEXT);
CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, value INT);
COMMIT;
"""


@dataclass(frozen=True, slots=True)
class Entry:
    """A file that we wrote."""

    url: str
    """The page's final URL."""
    path: str
    hashes: str = ""
    """Of the bytes that we wrote. While the file is being replaced, both the old and the new."""
    edition: str = ""
    """Empty while the file is being replaced."""
    digest: str = ""
    title: str | None = None
    is_markdown: bool = True
    is_adopted: bool = False
    """It was found in the folder without a record of its bytes, so it may hold the user's edits."""
    linked_for: str = ""
    """Names the set of files that its links point at. Empty if they point at the site."""
    unlinked: bytes | None = None
    """The file as it was before its links were pointed at other files, compressed."""


class Reply(NamedTuple):
    """The last page that a URL gave."""

    result: Result
    fetched_at: str
    converted_by: str
    body_hash: str
    validators: dict[str, str]
    has_moved: bool


class Changes(NamedTuple):
    added: list[dict[str, str]]
    changed: list[dict[str, str]]
    removed: list[dict[str, str]]


class Inventory:
    def __init__(self, root: Path) -> None:
        self._database = apsw.Connection(str(root / INVENTORY))
        self._database.set_busy_timeout(200)
        try:
            self._run(_OPEN)
        except apsw.Error:
            self.close()
            raise

    def close(self) -> None:
        self._database.close()

    def _run(self, sql: str, *values: Any) -> list[Any]:
        return self._database.execute(sql, values).fetchall()

    def note(self, name: str) -> int:
        rows = self._run("SELECT value FROM notes WHERE name = ?", name)
        return int(rows[0][0]) if rows else 0

    def set_note(self, name: str, value: int) -> None:
        self._run("REPLACE INTO notes VALUES (?, ?)", name, value)

    def entry(self, url: str) -> Entry | None:
        rows = self._run("SELECT * FROM files WHERE url = ?", url)
        return Entry(*rows[0][1:]) if rows else None

    def entries(self) -> Iterator[Entry]:
        """One at a time, because each may hold a whole page."""
        for (url,) in self._run("SELECT url FROM files ORDER BY path"):
            if entry := self.entry(url):
                yield entry

    def has_path(self, path: str) -> bool:
        """Some file systems ignore case."""
        return bool(self._run("SELECT 1 FROM files WHERE folded_path = ?", path.casefold()))

    def save(self, entry: Entry) -> None:
        values = entry.path.casefold(), *astuple(entry)
        self._run(f"REPLACE INTO files VALUES ({','.join('?' * len(values))})", *values)

    def forget(self, entry: Entry) -> None:
        self._run("DELETE FROM files WHERE url = ?", entry.url)

    def reply(self, url: str) -> Reply | None:
        rows = self._run("SELECT result, facts FROM replies WHERE url = ?", url)
        if not rows:
            return None
        return Reply(Result.unpack(zlib.decompress(rows[0][0])), **json.loads(rows[0][1]))

    def save_reply(self, url: str, reply: Reply) -> None:
        facts = reply._asdict()
        result = facts.pop("result")
        values = result.final_url, result.trail.digest, json.dumps(facts)
        packed = zlib.compress(result.pack(), 1)
        self._run("REPLACE INTO replies VALUES (?, ?, ?, ?, ?)", url, *values, packed)

    def keep_only_replies(self, urls: list[str]) -> None:
        unwanted = "url NOT IN (SELECT value FROM json_each(?))"
        self._run(f"DELETE FROM replies WHERE {unwanted}", json.dumps(urls))

    def paths_by_url(self) -> dict[str, str]:
        """With the URLs that redirect to a page or have its text."""
        copies = "SELECT r.url, path FROM replies r JOIN files f USING (digest) WHERE digest != ''"
        redirects = "SELECT r.url, path FROM replies r JOIN files f ON f.url = final_url"
        own = "SELECT url, path FROM files"
        return dict(
            row for sql in (copies, redirects, own) for row in self._run(f"{sql} ORDER BY 1, 2")
        )

    def unreported(self) -> Changes:
        """How the files differ from those of the last report, whichever runs changed them."""
        changes = Changes([], [], [])
        for path, url, old_url, old_edition in self._run(
            "SELECT path, f.url, r.url, r.edition FROM files f LEFT JOIN reported r USING (path)"
            " WHERE f.edition IS NOT r.edition OR f.url IS NOT r.url ORDER BY path"
        ):
            moved = {"previous_url": old_url} if old_url not in (None, url) else {}
            listed = changes.added if old_edition is None and not moved else changes.changed
            listed.append({"url": url, "file": path, **moved})
        for path, url in self._run(
            "SELECT path, url FROM reported WHERE path NOT IN (SELECT path FROM files) ORDER BY path"
        ):
            changes.removed.append({"url": url, "file": path})
        return changes

    def mark_reported(self) -> None:
        with self._database:
            self._run("DELETE FROM reported")
            self._run("INSERT INTO reported SELECT path, url, edition FROM files")

    def adopt(self, entry: Entry) -> None:
        """The user already has this file, so it is no news."""
        with self._database:
            self.save(entry)
            self._run(
                "INSERT OR IGNORE INTO reported VALUES (?, ?, ?)",
                *(entry.path, entry.url, entry.edition),
            )

    def mark_restored(self, path: str, edition: str) -> None:
        """A file that the user deleted comes back as added, though its page has not changed."""
        sql = "UPDATE reported SET edition = NULL WHERE path = ? AND edition = ?"
        self._run(sql, path, edition)
