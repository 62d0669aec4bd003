"""What every bulk command does with an input's outcome, and how it starts and ends."""

import asyncio
import sys
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import closing, nullcontext
from pathlib import Path
from typing import Any, NamedTuple

from typer import Exit

from plainpage.cli.bulk.job import Job, Output, SkippedError
from plainpage.cli.bulk.listing import Listing
from plainpage.cli.bulk.out_folder import CannotWriteError, OutFolder, Place, folded
from plainpage.cli.bulk.pool import Pool, usable_cores
from plainpage.cli.bulk.report import Report
from plainpage.cli.bulk.writing import SUFFIXES
from plainpage.cli.output import as_json, say
from plainpage.model.errors import Code, Error

Work = Coroutine[Any, Any, None]

_CONVERT_SECONDS = 300


class Input(NamedTuple):
    source: str
    """The file, the archive or the line of the list, as the user named it."""
    place: Place | None = None
    url: str | None = None
    is_named: bool = True
    """If the user did not name it, being no document is no failure."""

    def __str__(self) -> str:
        return f"{self.source}: {self.url}" if self.url and not self.is_named else self.source


class Run:
    def __init__(self, job: Job, out: Path | None, workers: int | None, seconds: int | None):
        self.job = job
        self.listing = Listing()
        self.pool = Pool(workers or usable_cores(), seconds or _CONVERT_SECONDS)
        self.folder = OutFolder(out, SUFFIXES[job.format]) if out else None
        self.report = Report(job.to_files)
        self._last_of_name: dict[str, asyncio.Event] = {}
        self._stdout = asyncio.Lock()

    def complete(self, work: Work) -> None:
        """Ends the command with the status that the outcomes call for."""

        async def with_workers() -> None:
            try:
                await work
            finally:
                await self.pool.close()

        try:
            with closing(self.report), closing(self.folder) if self.folder else nullcontext():
                asyncio.run(with_workers())
        except KeyboardInterrupt:
            say("Interrupted." + (" Run the same command again to carry on." * self.job.to_files))
            raise
        counts = self.report.counts
        if counts["failed"]:
            raise Exit(1)
        if not counts["read"] and not counts["done earlier"]:
            raise Error(Code.EMPTY_INPUT, "There was no document to read.")

    async def settle(
        self, item: Input, make: Callable[[str | None], Awaitable[Output | None]]
    ) -> None:
        """`make` is given the stamp of the earlier output, and answers None if that holds."""
        assert item.place
        # Inputs that want one name take it in their own order, whichever is converted first.
        name, settled = folded(item.place.stem), asyncio.Event()
        before, self._last_of_name[name] = self._last_of_name.get(name), settled
        try:
            output = await make(self.folder.earlier_stamp(item.place) if self.folder else None)
            if output is None:
                self.report.count("done earlier")
                return
            if self.folder:
                if before:
                    await before.wait()
                self.folder.write(item.place, output)
            else:
                await self._emit(output.data)
        except (CannotWriteError, BrokenPipeError):
            raise
        except Error as error:
            await self.refuse(item, error)
            return
        except Exception as fault:  # even a fault of ours must not cost the other inputs
            await self.refuse(
                item, Error(Code.INTERNAL_ERROR, f"plainpage failed: {fault!r:.200}.")
            )
            return
        finally:
            settled.set()
            if self._last_of_name.get(name) is settled:
                del self._last_of_name[name]
        self.report.count("read")
        for warning in output.warnings:
            say(f"warning: {item}: {warning}")

    async def refuse(self, item: Input, error: Error) -> None:
        stale = self.folder and item.place and self.folder.earlier_file(item.place)
        note = f" {stale} is from an earlier run." if stale and str(stale) not in str(error) else ""
        is_no_document = error.code == Code.CONTENT_TYPE_NOT_ALLOWED and not item.is_named
        if (isinstance(error, SkippedError) or is_no_document) and not stale:
            self.report.count("skipped")
            say(f"skipped: {item}: {error.message}")
            return
        self.report.count("failed")
        say(f"failed: {item}: {error.code}: {error}{note}")
        if not (self.folder or self.job.chunk_size):  # among chunks, every line is a chunk
            known = {"success": False, "source": item.source, "url": item.url}
            line = as_json(known | {"error": error.message, "code": error.code})
            await self._emit(f"{line}\n".encode(errors="replace"))

    async def _emit(self, data: bytes) -> None:
        def write() -> None:
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()

        # In a thread, or a slow reader would make the downloads in flight time out.
        async with self._stdout:
            try:
                await asyncio.to_thread(write)
            except BrokenPipeError:
                raise
            except OSError as failure:
                message = f"Cannot write to stdout: {failure.strerror}."
                raise CannotWriteError(Code.FILE_ERROR, message) from None


async def at_once(most: int, works: Iterator[Work]) -> None:
    """Takes the next only when there is room, and ends all if one raises."""
    room = asyncio.Semaphore(most - 1)
    try:
        async with asyncio.TaskGroup() as group:
            for work in works:
                group.create_task(work).add_done_callback(lambda _: room.release())
                await room.acquire()
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
