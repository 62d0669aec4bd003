"""A folder's database. No record is overwritten: each version says in which runs it held."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import apsw

from plainpage.model.errors import Code, Error
from plainpage.model.zstandard import zstd

DATABASE = ".plainpage.db"
FORMAT = 3
KEPT_RUNS = 10
KEPT_BYTES = 2**30
"""Of earlier versions, as they are stored. The last run is kept whatever its size."""

# The lock is held until the process ends, however it ends, so it also keeps a second run out.
_OPEN = """
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA cache_size = -512;
BEGIN EXCLUSIVE;
CREATE TABLE IF NOT EXISTS records (kind, key, value, name, since, until);
CREATE UNIQUE INDEX IF NOT EXISTS live ON records (kind, key) WHERE until IS NULL;
CREATE UNIQUE INDEX IF NOT EXISTS names ON records (name) WHERE until IS NULL;
CREATE TABLE IF NOT EXISTS blobs (hash PRIMARY KEY, data);
CREATE TABLE IF NOT EXISTS runs (number INTEGER PRIMARY KEY, undoes);
CREATE TABLE IF NOT EXISTS notes (kind, key, value, PRIMARY KEY (kind, key)) WITHOUT ROWID;
COMMIT;
"""
_BLOBS_OF = " UNION ".join(
    f"SELECT value ->> '{field}' FROM records WHERE value ->> '{field}' != '' AND {{0}}"
    for field in ("data", "plain", "trail")
)
_BATCH = 200

Record = dict[str, Any]


def sha256(data: str | bytes) -> str:
    return hashlib.sha256(as_bytes(data) if isinstance(data, str) else data).hexdigest()


def as_bytes(text: str) -> bytes:
    """SQLite's text cannot hold a file name that is not UTF-8."""
    return text.encode(errors="surrogatepass")


def as_text(value: bytes) -> str:
    return value.decode(errors="surrogatepass")


class Records:
    """Records have versions, and `undo` brings earlier ones back. Notes have none."""

    def __init__(self, file: Path) -> None:
        self.transaction = apsw.Connection(str(file))
        """What is done within `with records.transaction` is done wholly or not at all."""
        self.transaction.set_busy_timeout(200)
        try:
            self._sql(_OPEN)
            if self._sql("PRAGMA user_version")[0][0] > FORMAT:
                raise Error(Code.FILE_ERROR, f"A later version of plainpage wrote {file}.")
            self._sql(f"PRAGMA user_version = {FORMAT}")
            self.next_run()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self.transaction.close()

    def _sql(self, sql: str, *values: Any) -> list[Any]:
        return self.transaction.execute(sql, values).fetchall()

    def next_run(self) -> None:
        self._run: int = (self.note("folder", "run") or 0) + 1
        self.set_note("folder", "run", self._run)

    @contextmanager
    def adopting(self) -> Iterator[None]:
        """A transaction whose records have always held, so that no undo takes them away."""
        run, self._run = self._run, 1
        try:
            with self.transaction:
                yield
        finally:
            self._run = run

    def get(self, kind: str, key: str) -> Record | None:
        return self._one("kind = ? AND key = ?", kind, as_bytes(key))

    def named(self, name: str) -> Record | None:
        return self._one("name = ?", as_bytes(name))

    def _one(self, condition: str, *values: Any) -> Record | None:
        rows = self._sql(f"SELECT value FROM records WHERE {condition} AND until IS NULL", *values)
        return json.loads(rows[0][0]) if rows else None

    def items(self, kind: str) -> Iterator[tuple[str, Record]]:
        return self._in_order("records", "until IS NULL AND", kind)

    def _in_order(self, table: str, condition: str, kind: str) -> Iterator[tuple[str, Any]]:
        """A few at a time, so that memory stays flat and the caller may change them."""
        sql = f"SELECT key, value FROM {table} WHERE {condition} kind = ? AND key > ?"
        last = b""
        while rows := self._sql(f"{sql} ORDER BY key LIMIT {_BATCH}", kind, last):
            yield from ((as_text(key), json.loads(value)) for key, value in rows)
            last = rows[-1][0]

    def set(self, kind: str, key: str, record: Record | None, name: str | None = None) -> None:
        """None removes it. No two records may have one `name`."""
        value, where = record and json.dumps(record), (kind, as_bytes(key))
        ending = "UPDATE records SET until = ? WHERE kind = ? AND key = ? AND until IS NULL"
        with self.transaction:
            self._sql(f"{ending} AND value IS NOT ?", self._run, *where, value)
            if value:
                adding = "INSERT OR IGNORE INTO records VALUES (?, ?, ?, ?, ?, NULL)"
                self._sql(adding, *where, value, name and as_bytes(name), self._run)

    def keep(self, data: bytes) -> str:
        """Returns the hash by which a record's `data`, `plain` or `trail` refers to it."""
        digest = sha256(data)
        self._sql("INSERT OR IGNORE INTO blobs VALUES (?, ?)", digest, zstd.compress(data, 1))
        return digest

    def load(self, digest: str) -> bytes:
        return zstd.decompress(self._sql("SELECT data FROM blobs WHERE hash = ?", digest)[0][0])

    def note(self, kind: str, key: str) -> Any:
        rows = self._sql("SELECT value FROM notes WHERE kind = ? AND key = ?", kind, as_bytes(key))
        return json.loads(rows[0][0]) if rows else None

    def notes(self, kind: str) -> Iterator[tuple[str, Any]]:
        return self._in_order("notes", "", kind)

    def set_note(self, kind: str, key: str, value: object) -> None:
        if value is None:
            self._sql("DELETE FROM notes WHERE kind = ? AND key = ?", kind, as_bytes(key))
        else:
            self._sql("REPLACE INTO notes VALUES (?, ?, ?)", kind, as_bytes(key), json.dumps(value))

    def clear_notes(self, kind: str) -> None:
        self._sql("DELETE FROM notes WHERE kind = ?", kind)

    def count_run(self) -> None:
        """This run changes a file, so it is one that can be undone. Earlier undos become final."""
        self._sql(
            """DELETE FROM runs WHERE undoes OR number IN (SELECT undoes FROM runs);
            INSERT OR IGNORE INTO runs VALUES (?, NULL)""",
            self._run,
        )

    def step_back(self, *, redo: bool) -> int | None:
        """Counts this run as an undo or a redo, and returns the run whose changes it takes back."""
        done = "NOT EXISTS (SELECT 1 FROM runs undo WHERE undo.undoes = runs.number)"
        which = "undoes" if redo else f"undoes IS NULL AND {done}"
        run: int | None = self._sql(f"SELECT max(number) FROM runs WHERE {which}")[0][0]
        if run and redo:
            self._sql("DELETE FROM runs WHERE number = ?", run)
        elif run:
            self._sql("INSERT INTO runs VALUES (?, ?)", self._run, run)
        return run

    def changes_since(self, run: int) -> list[tuple[str, str, Record | None]]:
        """The kind and key of each record that has changed, and what it was before that run."""
        rows = self._sql(
            """SELECT kind, key, max(iif(since < ?1, value, NULL)) FROM records
            WHERE since >= ?1 OR until >= ?1 GROUP BY kind, key""",
            run,
        )
        return [(kind, as_text(key), value and json.loads(value)) for kind, key, value in rows]

    def prune(self) -> None:
        """Forget the versions that no undo can need."""
        too_old = "SELECT number FROM runs WHERE undoes IS NULL ORDER BY 1 DESC LIMIT -1 OFFSET ?"
        needed = "EXISTS (SELECT 1 FROM runs WHERE since < number AND number <= until)"
        earlier = f"{_BLOBS_OF.format('until')} EXCEPT SELECT * FROM ({_BLOBS_OF.format('until IS NULL')})"
        with self.transaction:
            for runs in range(KEPT_RUNS, 0, -1):
                self._sql(f"DELETE FROM runs WHERE coalesce(undoes, number) IN ({too_old})", runs)
                self._sql(f"DELETE FROM records WHERE until AND NOT {needed}")
                size = self._sql(f"SELECT total(length(data)) FROM blobs WHERE hash IN ({earlier})")
                if size[0][0] <= KEPT_BYTES:
                    break
            self._sql(f"DELETE FROM blobs WHERE hash NOT IN ({_BLOBS_OF.format('true')})")
