"""Search the documents below a folder, by an index that is only a cache of them."""

import asyncio
import os
import re
import threading
import time
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import apsw
from platformdirs import user_cache_path

from plainpage.concurrency.tasks import Tasks
from plainpage.engine.find.answer import Answer, Ask
from plainpage.engine.find.index import Index
from plainpage.engine.folder.passages import Read, read_passages
from plainpage.engine.folder.records import as_bytes, sha256
from plainpage.engine.pool import Pool
from plainpage.formats.file import File
from plainpage.model.errors import Code, Error, Notice
from plainpage.model.settings import Settings
from plainpage.model.version import VERSION

_DOCUMENT = re.compile(
    r"(?i)(?:^readme|\.(?:x?html?|mht(?:ml)?|mdx?|markdown|te?xt|rst|adoc|org|tex|pdf|docx?|od[tsp]"
    r"|rtf|epub|pptx?|xlsx?|[ct]sv|jsonl?))$"
)
_NOT_THE_USERS = ("node_modules", "__pycache__")
_UNUSED_SECONDS = 30 * 86_400
# To convert so few and small files costs less than to start a process.
_FEW_FILES, _BYTES_IN_ALL = 8, 2 * 1024 * 1024
_LATE = Notice("SEARCH_INCOMPLETE", "The time ran out before all files were indexed. Ask again.")


def inside(root: Path, path: str | Path) -> Path:
    """The real path, if that is below the real `root`, and not hidden as `.env` and `.git` are."""
    with suppress(ValueError):  # it is elsewhere, or has a null byte
        real = Path(os.path.realpath(root / path))
        if not any(part.startswith(".") for part in real.relative_to(root).parts):
            return real
    raise Error(Code.FORBIDDEN, f"Only the files below {root} may be read, and no hidden ones.")


async def find_in_folder(
    path: Path, ask: Ask, settings: Settings, *, may_use_thread: bool = False
) -> Answer:
    """`path` may also be one file. A server must outlive any file, and so converts none in a thread."""
    try:
        root = await asyncio.to_thread(path.resolve, strict=True)
        file = _index_file(root, settings)
        # An index that is damaged, or has other columns, is built again.
        with suppress(apsw.CorruptError, apsw.NotADBError, apsw.SQLError):
            return await _find(file, root, ask, settings, may_use_thread)
        for part in file.parent.glob(f"{file.name}*"):
            part.unlink()
        return await _find(_index_file(root, settings), root, ask, settings, may_use_thread)
    except OSError as failure:
        message = f"Cannot use {failure.filename}: {failure.strerror}."
        raise Error(Code.FILE_ERROR, message) from None
    except apsw.Error as failure:
        raise Error(Code.FILE_ERROR, f"Cannot use the index {file}: {failure}.") from None


def _index_file(root: Path, settings: Settings) -> Path:
    """It holds the documents' text, so it is private, and goes when it has not been used for long."""
    folder = user_cache_path("plainpage", appauthor=False) / "indexes"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    file = folder / f"{sha256(ascii((VERSION, str(root), settings.max_bytes)))[:32]}.sqlite"
    file.touch(0o600)
    for old in folder.iterdir():
        with suppress(OSError):
            if old.stat().st_mtime < time.time() - _UNUSED_SECONDS:
                old.unlink()
    return file


async def _find(file: Path, root: Path, ask: Ask, settings: Settings, in_thread: bool) -> Answer:
    index, warnings = Index(str(file)), list[Notice]()
    with closing(index.database):
        state = await asyncio.to_thread(_state_of, root)
        try:
            if index.rows("SELECT * FROM notes") != [("state", state)]:
                await asyncio.wait_for(_refresh(index, root, settings, in_thread), ask.seconds)
                index.rows("REPLACE INTO notes VALUES ('state', ?)", state)
        except TimeoutError:
            warnings.append(_LATE)
        unread = "SELECT count(*), name, problem FROM pages WHERE problem IS NOT NULL"
        [(failed, name, problem)] = index.rows(unread)
        if failed:
            message = f"{failed:,} of the files could not be read, such as {os.fsdecode(name)!a}"
            warnings.append(Notice("PAGES_UNREAD", f"{message}: {problem}"))
        [(searched,)] = index.rows("SELECT count(*) FROM pages WHERE size")
        return index.filled(Answer([], searched, 0, bool(warnings), warnings), ask)


def _documents(root: Path) -> Iterator[tuple[str, int]]:
    """Each one's path, and what changes with its content. No link leads out of the folder."""
    folders = [str(root)]
    while folders:
        try:
            entries = os.scandir(folder := folders.pop())
        except OSError:  # it is one file, or to read it gives the reason
            yield folder, 0 if root.is_dir() else _stamp(root.stat())
            continue
        with entries:
            for entry in entries:
                if (name := entry.name)[0] == "." or name in _NOT_THE_USERS:
                    continue
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
                elif _DOCUMENT.match(name, max(name.rfind("."), 0)):
                    with suppress(OSError, Error):
                        if entry.is_symlink():
                            inside(root, entry.path)
                        if entry.is_file():
                            yield entry.path, _stamp(entry.stat())


def _stamp(status: os.stat_result) -> int:
    """A program can set the time of writing back, but not the time of the change."""
    return hash((status.st_size, status.st_mtime_ns, status.st_ctime_ns))


def _state_of(root: Path) -> int:
    """It changes with any file, and spares looking each one up."""
    return sum(zlib.crc32(as_bytes(path), stamp) for path, stamp in _documents(root))


async def _refresh(index: Index, root: Path, settings: Settings, in_thread: bool) -> None:
    """Each file is committed alone, so whatever ends this, the next question carries on."""
    pool, workers = Pool(settings.converters, settings.convert_timeout), Tasks()
    index.rows("DELETE FROM notes; CREATE TEMP TABLE files (name PRIMARY KEY, stamp)")
    with index.database as database:
        listed = ((os.fsencode(path), stamp) for path, stamp in _documents(root))
        database.executemany("INSERT INTO files VALUES (?, ?)", listed)
    stamp_now = "SELECT stamp FROM files WHERE name = pages.name"
    index.rows(f"DELETE FROM pages WHERE stamp IS NOT ({stamp_now})")
    index.rows("DELETE FROM files WHERE name IN (SELECT name FROM pages)")
    [(changed,)] = index.rows("SELECT count(*) FROM files")
    in_thread = in_thread and changed <= _FEW_FILES
    taking = "DELETE FROM files WHERE name = (SELECT min(name) FROM files) RETURNING *"

    async def read(path: Path) -> Read:
        reading = partial(read_passages, path, settings.max_bytes, path == root)
        most, seconds = _BYTES_IN_ALL // changed, settings.convert_timeout
        found = await _read_if_light(reading, path, most, seconds) if in_thread else None
        return found or await pool.run(reading)

    async def work() -> None:
        while row := database.execute(taking).get:
            path, stamp, problem = Path(os.fsdecode(row[0])), row[1], None
            try:
                title, lang, chunks = await read(path)
            except Error as error:
                title, lang, chunks, problem = None, None, [], error.message
                # A busy machine may have been the cause, so the next refresh tries it again.
                stamp = 0 if error.code == Code.CONVERSION_FAILED else stamp
            shown = path.name.encode(errors="replace").decode()
            index.add(row[0], title or shown, lang, chunks, stamp, problem)

    try:
        await asyncio.gather(*[workers.start(work()) for _ in range(pool.size + 1)])
    finally:
        await workers.cancel()
        await pool.close()


async def _read_if_light(
    reading: Callable[[], Read], path: Path, most: int, seconds: float
) -> Read | None:
    """None leaves the file to a process, which can be stopped and which reports any failure."""
    outcome: Future[Read | None] = Future()
    outcome.set_running_or_notify_cancel()

    def attempt() -> None:
        try:
            outcome.set_result(reading() if _is_light(path, most) else None)
        except Exception:
            outcome.set_result(None)

    # A loop that closes waits for the threads of `to_thread`, even when the time has run out.
    threading.Thread(target=attempt, daemon=True).start()
    with suppress(TimeoutError):
        return await asyncio.wait_for(asyncio.wrap_future(outcome), seconds)
    return None


def _is_light(path: Path, most: int) -> bool:
    """Whatever its name says, a PDF may crash its reader, and a zip may unpack to any size."""
    is_small = path.is_file() and path.stat().st_size <= most
    return is_small and File(path.read_bytes(), None).is_text
