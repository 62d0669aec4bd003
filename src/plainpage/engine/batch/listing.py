"""The inputs of one run, each once. They are kept on disk, so that memory stays flat."""

from collections.abc import Iterator

import apsw

from plainpage.engine.folder.records import as_bytes, as_text


class Listing:
    def __init__(self) -> None:
        self.count = 0
        # With no name it is a temporary file, which not even a kill leaves behind.
        self._db = apsw.Connection("")
        self._db.execute(
            """PRAGMA journal_mode = OFF; PRAGMA cache_size = -256;
            CREATE TABLE keys (key PRIMARY KEY, times) WITHOUT ROWID;
            CREATE TABLE batches (name UNIQUE);
            CREATE TABLE inputs (batch, rank, source, PRIMARY KEY (batch, rank)) WITHOUT ROWID"""
        ).fetchall()

    def times_met(self, key: str) -> int:
        """Counting this time."""
        sql = "INSERT INTO keys VALUES (?, 1) ON CONFLICT DO UPDATE SET times = times + 1 RETURNING times"
        times: int = self._db.execute(sql, (as_bytes(key),)).get
        return times

    def add(self, batch: str, source: str, *, by_name: bool = False) -> None:
        """A batch gives its inputs in the order of their names, or else as they were added."""
        self.count += 1
        rank = as_bytes(source) if by_name else self.count
        self._db.execute(
            "INSERT OR IGNORE INTO batches VALUES (?); INSERT INTO inputs VALUES (?, ?, ?)",
            (as_bytes(batch), as_bytes(batch), rank, as_bytes(source)),
        )

    def batches(self) -> Iterator[str]:
        for (name,) in self._db.execute("SELECT name FROM batches ORDER BY rowid"):
            yield as_text(name)

    def sources(self, batch: str) -> Iterator[str]:
        sql = "SELECT source FROM inputs WHERE batch = ? ORDER BY rank"
        for (source,) in self._db.execute(sql, (as_bytes(batch),)):
            yield as_text(source)
