"""What every batch does: it gives each input's outcome as it comes, and writes its file."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Coroutine, Iterator
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple, cast

import apsw

from plainpage.engine.background import iterate
from plainpage.engine.batch.tasks import Job, Output, SkippedError
from plainpage.engine.folder.adoption import adopt_batch
from plainpage.engine.folder.contents import SUFFIXES, folded, possible_paths
from plainpage.engine.folder.folder import CannotWriteError, Entry, Folder, Report
from plainpage.engine.folder.records import as_bytes, as_text
from plainpage.engine.pool import Pool, usable_cores
from plainpage.model.document import size_of_chunks
from plainpage.model.errors import Code, Error
from plainpage.model.options import Format, Options, for_many_pages, invalid, whole_number
from plainpage.page import Page

Work = Coroutine[Any, Any, None]

CONVERT_SECONDS = 300


class Input(NamedTuple):
    source: str
    """The file, the archive or the line of the list, as the user named it."""
    url: str | None = None
    key: str = ""
    """Tells the input from all others, in every run."""
    stem: str = ""
    """The path that its file would like, without a suffix."""
    ending: str = ""
    """The input's own suffix, which is added if the stem is taken."""
    is_named: bool = True
    """If the user did not name it, being no document is no failure."""

    def __str__(self) -> str:
        return f"{self.source}: {self.url}" if self.url and not self.is_named else self.source


class Event(NamedTuple):
    kind: Literal["read", "done earlier", "failed", "skipped", "note"]
    item: Input
    output: Output | None = None
    error: Error | None = None


class Listing:
    """The inputs of one run, each once. They are kept on disk, so that memory stays flat."""

    def __init__(self) -> None:
        # With no name it is a temporary file, which not even a kill leaves behind.
        self._db = apsw.Connection("")
        self._db.execute(
            """PRAGMA journal_mode = OFF; PRAGMA cache_size = -256;
            CREATE TABLE inputs (key UNIQUE, batch, source, times);
            CREATE INDEX batches ON inputs (batch)"""
        ).fetchall()

    def add(self, key: str, batch: str = "", source: str = "") -> int:
        """Returns how often the key has been added. Only the first is listed."""
        sql = "INSERT INTO inputs VALUES (?, ?, ?, 1) ON CONFLICT DO UPDATE SET times = times + 1"
        values = tuple(map(as_bytes, (key, batch, source)))
        return int(self._db.execute(f"{sql} RETURNING times", values).get)

    def batches(self) -> Iterator[str]:
        sql = "SELECT batch FROM inputs GROUP BY batch ORDER BY min(rowid)"
        return (as_text(name) for (name,) in self._db.execute(sql))

    def sources(self, batch: str, order: Literal["rowid", "source"]) -> Iterator[str]:
        sql = f"SELECT source FROM inputs WHERE batch = ? ORDER BY {order}"
        return (as_text(source) for (source,) in self._db.execute(sql, (as_bytes(batch),)))


class Run:
    def __init__(
        self,
        options: Options,
        save_as: str,
        chunk_size: int | None,
        out: Path | None,
        workers: int | None,
        seconds: float | None,
        *,
        is_printed: bool = False,
    ) -> None:
        if save_as in ("text", "html"):  # which is then the format that `max` counts
            options = replace(options, format=cast(Format, save_as))
        for_many_pages(replace(options, max_pages=None))
        if options.screenshot:
            raise invalid("screenshot", "is for fetch and crawl, which give pages and not files")
        wanted = options, save_as, size_of_chunks(save_as, chunk_size)
        self.job, self.listing = Job(*wanted, bool(out), is_printed), Listing()
        workers = usable_cores() if workers is None else whole_number("workers", workers, 1, 1024)
        self.pool = Pool(workers, seconds or CONVERT_SECONDS)
        self.folder: Folder | None = None
        self.suffix = SUFFIXES[save_as]
        self.total: int | None = None
        """How many inputs there are, once that is known."""
        self.held = 0
        """How many changes were held back as doubtful."""
        self._out = out
        self._last_of_name: dict[str, asyncio.Event] = {}
        self._events: asyncio.Queue[Event] = asyncio.Queue(2 * workers)

    async def events(
        self, work: Callable[[], Work], *, is_reported: bool = True
    ) -> AsyncGenerator[Event | Report]:
        """The work goes on while the caller is busy, but only a little ahead.

        A report comes last. Unless it `is_reported`, the next one has its changes too.
        """
        with Folder.open(self._out) if self._out else nullcontext() as self.folder:
            if self.folder:
                adopt_batch(self.folder)
            working, unchanged = asyncio.create_task(work()), 0
            try:
                while not (working.done() and self._events.empty()):
                    event = asyncio.ensure_future(self._events.get())
                    await asyncio.wait([event, working], return_when=asyncio.FIRST_COMPLETED)
                    if not event.cancel():
                        unchanged += event.result().kind == "done earlier"
                        yield event.result()
                working.result()
            finally:
                working.cancel()
                await asyncio.gather(working, return_exceptions=True)
                await self.pool.close()
            if self.folder:
                yield replace(self.folder.report("batch"), unchanged=unchanged)
                if is_reported:
                    self.folder.mark_reported("batch")

    async def tell(self, event: Event) -> None:
        await self._events.put(event)

    def entry(self, item: Input) -> Entry | None:
        return self.folder.entry("batch", item.key + self.suffix) if self.folder else None

    @asynccontextmanager
    async def settling(self, item: Input) -> AsyncIterator[asyncio.Event | None]:
        """Turns an error into the input's outcome. Await what it gives before writing a file.

        Then inputs that want one name take it in their own order, whichever is converted first.
        """
        name, settled = folded(item.stem), asyncio.Event()
        before, self._last_of_name[name] = self._last_of_name.get(name), settled
        try:
            yield before
        except CannotWriteError:
            raise
        except Error as error:
            await self.refuse(item, error)
        finally:
            settled.set()
            if self._last_of_name.get(name) is settled:
                del self._last_of_name[name]

    def write(self, folder: Folder, item: Input, new: Entry) -> None:
        old, key = self.entry(item), item.key + self.suffix
        paths = possible_paths(item.stem, self.suffix, item.key, item.ending)
        folder.update(replace(new, kind="batch", key=key, source=item.source), paths)
        folder.write_pending()
        entry = self.entry(item)
        assert entry
        if problem := folder.problems.get(entry.path):
            raise Error(Code.FILE_ERROR, problem)
        if old and folder.is_edited(entry):
            message = f"{self._shown(entry)} was changed by someone else, and is left alone."
            raise Error(Code.FILE_ERROR, message, hint="Delete it to have it written again.")

    def _shown(self, entry: Entry) -> str:
        return str(Path(self._out or "", entry.path))

    async def refuse(self, item: Input, error: Error) -> None:
        stale = entry if item.key and (entry := self.entry(item)) and entry.data else None
        if stale and self._shown(stale) not in error.message:
            error.message += f" {self._shown(stale)} is from an earlier run."
        is_no_document = error.code == Code.CONTENT_TYPE_NOT_ALLOWED and not item.is_named
        is_skipped = (isinstance(error, SkippedError) or is_no_document) and not stale
        if self.folder and not is_skipped:
            failure = {"url": item.url, "source": item.source, "reason": error.message}
            self.folder.failed.append(failure)
        await self.tell(Event("skipped" if is_skipped else "failed", item, error=error))


async def concurrently(most: int, works: Iterator[Work]) -> None:
    """Takes the next only when there is room, and ends all if one raises."""
    room = asyncio.Semaphore(most - 1)
    try:
        async with asyncio.TaskGroup() as group:
            for work in works:
                group.create_task(work).add_done_callback(lambda _: room.release())
                await room.acquire()
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None


@dataclass(frozen=True, slots=True)
class BatchResult:
    """One input of a batch. Exactly one of `page` and `error` is set."""

    source: str
    """The file, the archive or the URL, as you named it."""
    url: str | None
    page: Page | None
    error: Error | None


class Batch:
    """Iterate over it, once, to do the work. Results come as they are finished.

    Afterwards, `skipped` has the reason for each input that is no document, such as an image in
    a folder. If there is an output folder, `report` says what changed in it.
    """

    def __init__(self, events: AsyncGenerator[Event | Report]) -> None:
        self._events = iterate(events)
        self.skipped: dict[str, str] = {}
        self.report: Report | None = None

    def __iter__(self) -> Iterator[BatchResult]:
        try:
            for event in self._events:
                if isinstance(event, Report):
                    self.report = event
                elif event.kind == "skipped":
                    self.skipped[str(event.item)] = str(event.error)
                elif event.kind == "failed" or event.output:
                    page = event.output.page if event.output else None
                    yield BatchResult(event.item.source, event.item.url, page, event.error)
        finally:
            self._events.close()
