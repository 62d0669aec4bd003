"""The folder that `--out` names, and the journal of which files in it are ours."""

import errno
import os
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import NamedTuple

import apsw

from plainpage.cli.bulk.job import Output
from plainpage.cli.bulk.listing import as_bytes, as_text
from plainpage.cli.saving import is_inside, sha256, write_whole
from plainpage.model.errors import Code, Error

JOURNAL = ".plainpage-bulk.db"
_DRAFT = ".plainpage-bulk.tmp"
_MAX_STEM_BYTES = 200
_OF_THE_WHOLE_DISK = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)


class Place(NamedTuple):
    """Where an input's output belongs."""

    key: str
    """Tells the input from all others, in every run."""
    stem: str
    """The path that it would like, without a suffix."""
    ending: str = ""
    """The input's own suffix, which is added if the stem is taken."""


class _Entry(NamedTuple):
    name: str
    stamp: str
    digest: str
    replaced: str | None
    """The digest of the file before, which is still there if the run was killed."""


class CannotWriteError(Error):
    """No further output can be written, so the run ends."""


def folded(name: str) -> str:
    """Equal for names that some file system takes for the same."""
    return unicodedata.normalize("NFC", name.casefold())


class OutFolder:
    def __init__(self, root: Path, suffix: str) -> None:
        self.root = Path(os.path.realpath(root))
        self._shown = root
        self._suffix = suffix
        with self._explained(is_fatal=True):
            self.root.mkdir(parents=True, exist_ok=True)
            self._db = apsw.Connection(str(self.root / JOURNAL))
            # The lock keeps a second run out. Files are not synced, but checked before they count.
            self._db.execute(
                """PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL;
                PRAGMA synchronous = NORMAL; PRAGMA cache_size = -256;
                CREATE TABLE IF NOT EXISTS outputs
                (key PRIMARY KEY, folded UNIQUE, name, stamp, digest, replaced)"""
            ).fetchall()

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def _explained(self, is_fatal: bool = False) -> Iterator[None]:
        try:
            yield
        except apsw.BusyError:
            message = f"Another run is writing to {self._shown}."
            raise CannotWriteError(Code.FILE_ERROR, message) from None
        except apsw.Error as failure:
            message = f"Cannot use {self._shown / JOURNAL}: {failure}."
            raise CannotWriteError(Code.FILE_ERROR, message) from None
        except OSError as failure:
            kind = CannotWriteError if is_fatal or failure.errno in _OF_THE_WHOLE_DISK else Error
            where = failure.filename2 or failure.filename or self._shown
            raise kind(Code.FILE_ERROR, f"Cannot write {where}: {failure.strerror}.") from None

    def is_ours(self, file: Path) -> bool:
        """Whether an input is one of our outputs. `file` has no symbolic link in it."""
        if not file.is_relative_to(self.root):
            return False
        name = file.relative_to(self.root).as_posix()
        with self._explained():
            return self._holder(name) == as_bytes(name)

    def earlier_stamp(self, place: Place) -> str | None:
        """That of the input's output, if the file is there as we wrote it."""
        with self._explained():
            entry = self._entry(place)
            return entry.stamp if entry and self._digest(entry.name) == entry.digest else None

    def earlier_file(self, place: Place) -> Path | None:
        with self._explained():
            entry = self._entry(place)
        is_there = entry and os.path.lexists(self.root / entry.name)
        return self._shown / entry.name if entry and is_there else None

    def write(self, place: Place, output: Output) -> None:
        """The journal comes first, so that no kill can leave a file that is not known as ours."""
        with self._explained():
            entry = self._entry(place)
            name = entry.name if entry else self._free_name(place)
            file, found = self.root / name, self._digest(name) if entry else None
            if entry and found not in (None, entry.digest, entry.replaced):
                message = f"{self._shown / name} was changed by someone else, and is left alone."
                raise Error(Code.FILE_ERROR, message, hint="Delete it to have it written again.")
            if "/" in name and not is_inside(file.parent, self.root):
                message = f"{self._shown / name} leads out of the folder through a symbolic link."
                raise Error(Code.FILE_ERROR, message)
            names = as_bytes(place.key + self._suffix), as_bytes(folded(name)), as_bytes(name)
            values = *names, output.stamp, _digest_of(output.data), found
            self._db.execute("INSERT OR REPLACE INTO outputs VALUES (?, ?, ?, ?, ?, ?)", values)
            write_whole(file, output.data, self.root / _DRAFT)

    def _entry(self, place: Place) -> _Entry | None:
        sql = "SELECT name, stamp, digest, replaced FROM outputs WHERE key = ?"
        row = self._db.execute(sql, (as_bytes(place.key + self._suffix),)).get
        return _Entry(as_text(row[0]), *row[1:]) if row else None

    def _holder(self, name: str) -> object:
        sql = "SELECT name FROM outputs WHERE folded = ?"
        return self._db.execute(sql, (as_bytes(folded(name)),)).get

    def _digest(self, name: str) -> str | None:
        """None for no file, and for the empty one that a power cut leaves."""
        try:
            data = (self.root / name).read_bytes()
        except FileNotFoundError:
            return None
        return _digest_of(data) if data else None

    def _free_name(self, place: Place) -> str:
        *folders, stem = place.stem.split("/")
        # No folder ends as our files do, so none can clash with one.
        folders = [f"{name}_" if name.lower().endswith(self._suffix) else name for name in folders]
        stem = os.fsencode(stem)[:_MAX_STEM_BYTES].decode(errors="ignore") or "_"
        for mark in _marks(place):
            name = "/".join([*folders, f"{stem}{mark}{self._suffix}"])
            if not self._holder(name) and not os.path.lexists(self.root / name):
                return name
        raise AssertionError


def _marks(place: Place) -> Iterator[str]:
    yield ""
    if place.ending:
        yield place.ending[:10]
    for attempt in count():
        yield f"-{_digest_of(as_bytes(f'{place.key} {attempt}'))[:8]}"


def _digest_of(data: bytes) -> str:
    return sha256(data)[:32]
