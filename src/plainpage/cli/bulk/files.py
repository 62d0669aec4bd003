"""`plainpage convert` of files, folders and archives."""

import os
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import nullcontext
from functools import lru_cache, partial
from io import BufferedReader
from mimetypes import MimeTypes
from pathlib import Path
from typing import cast
from urllib.parse import quote

from plainpage.cli.bulk.assets import skip_asset
from plainpage.cli.bulk.job import skipped, unreadable
from plainpage.cli.bulk.out_folder import Place
from plainpage.cli.bulk.run import Input, Run, Work, at_once
from plainpage.cli.bulk.tasks import convert_file, convert_record
from plainpage.cli.bulk.url_places import place_of
from plainpage.cli.output import say
from plainpage.formats import warc
from plainpage.model.errors import Error
from plainpage.model.markup import is_html_document
from plainpage.model.options import invalid
from plainpage.model.urls import parse_target

_STDIN = "-"
_KINDS_WITH_A_PAGE = ("response", "resource", "conversion")
_ROOM_FOR_HTTP_HEAD = 1 << 20


class Files:
    def __init__(self, run: Run, paths: list[Path], url: str | None, max_bytes: int) -> None:
        self._run = run
        self._paths = paths
        self._url = url
        self._max_bytes = max_bytes
        self._top = _common_folder(paths)
        self._types = MimeTypes()  # Python's own table, which is the same on every machine

    async def convert(self) -> None:
        # All are listed first, so that no new output is taken for an input.
        for path in self._paths:
            for source, error in self._list(path):
                await self._run.refuse(Input(source), error)
        self._run.report.expect(self._run.listing.count)
        await at_once(2 * self._run.pool.size, self._works())

    def _list(self, path: Path) -> Iterator[tuple[str, Error]]:
        """Adds the files at or below `path` to the listing, and gives what it leaves out."""
        folder, listing = self._run.folder, self._run.listing
        is_folder = _is_folder(path)
        for source, error in _walk(path) if is_folder else [(str(path), None)]:
            if error:
                yield source, error
            elif folder and folder.is_ours(Path(os.path.realpath(source))):
                if not is_folder:
                    raise invalid(source, "is an output in --out, and might be overwritten")
            elif listing.times_met(self._key(source)) > 1:
                yield source, skipped("It is named twice.")
            else:
                listing.add(str(path), source, by_name=True)

    def _key(self, source: str) -> str:
        """Relative to the output, so that the two can move together."""
        if source == _STDIN:
            return source
        path = Path(source)
        return (
            f"{_real_folder(path.parent, self._run.folder and self._run.folder.root)}/{path.name}"
        )

    def _works(self) -> Iterator[Work]:
        for named in self._run.listing.batches():
            for source in self._run.listing.sources(named):
                path = Path("stdin" if source == _STDIN else _relative(source, self._top))
                place = Place(self._key(source), (path.parent / path.stem).as_posix(), path.suffix)
                item = Input(source, place, is_named=source == named)
                try:
                    yield from self._open(item, path)
                except OSError as failure:
                    yield self._run.refuse(item, unreadable(failure))
                except Error as error:
                    yield self._run.refuse(item, error)

    def _open(self, item: Input, relative: Path) -> Iterator[Work]:
        run, source = self._run, item.source
        stdin = cast(BufferedReader, sys.stdin and sys.stdin.buffer)
        with nullcontext(stdin) if source == _STDIN else Path(source).open("rb") as stream:
            head = stream.peek(warc.HEAD_BYTES)
            if warc.is_archive(source, head):
                yield from self._records(item, stream)
                return
            # /dev/stdin and a shell's <(...) mean nothing in another process.
            is_ours_alone = source == _STDIN or source.startswith(("/dev/", "/proc/"))
            is_pipe = is_ours_alone or not stream.seekable()
            body = stream.read(self._max_bytes + 1) if is_pipe else None
        url = self._url
        if not item.is_named:
            # A site saved by its URLs may have a page called Node.js.
            if not is_html_document(head.decode("latin-1")):
                skip_asset(self._types.guess_type(f"x{relative.suffix}")[0] or "")
            if url:
                url = f"{url.rstrip('/')}/{quote(os.fsencode(relative.as_posix()))}"
        task = partial(convert_file, run.job, self._max_bytes, source, url, body)
        yield run.settle(item, lambda earlier: run.pool.run(partial(task, earlier)))

    def _records(self, archive: Input, stream: BufferedReader) -> Iterator[Work]:
        if self._url:
            raise invalid("--url", "does not go with an archive, whose records have their own")
        self._run.report.expect(None)
        others: Counter[str] = Counter()
        try:
            for record in warc.records(stream, self._max_bytes + _ROOM_FOR_HTTP_HEAD):
                if record.kind in (*_KINDS_WITH_A_PAGE, "revisit", "continuation"):
                    yield self._convert_record(archive, record)
                else:
                    others[record.kind[:20]] += 1
        finally:
            if others:
                kinds = ", ".join(f"{count:,} {kind}" for kind, count in others.most_common(10))
                say(f"note: {archive}: Records that hold no page were passed over: {kinds}.")

    def _convert_record(self, archive: Input, record: warc.Record) -> Work:
        run = self._run
        item = Input(archive.source, None, record.url, is_named=False)
        if record.kind not in _KINDS_WITH_A_PAGE:
            reason = f"It is a {record.kind} record, which is no page by itself."
            return run.refuse(item, skipped(reason))
        if not record.url.lower().startswith(("http:", "https:")):
            return run.refuse(item, skipped("It was not fetched over HTTP."))
        try:
            url = parse_target(record.url).url
        except Error as error:
            return run.refuse(item, error)
        # An archive may hold several captures of one URL.
        assert archive.place
        key = f"{archive.place.key} {url}"
        place = place_of(url, f"{key} {run.listing.times_met(key)}")
        task = partial(convert_record, run.job, self._max_bytes, item.source, record)
        return run.settle(
            item._replace(place=place), lambda earlier: run.pool.run(partial(task, earlier))
        )


def _is_folder(path: Path) -> bool:
    return str(path) != _STDIN and os.path.isdir(path)  # noqa: PTH112 (Path's may raise)


def _walk(top: Path) -> Iterator[tuple[str, Error | None]]:
    """Unlike `os.walk`, this never holds all the names in a folder."""
    folders = [top]
    while folders:
        folder = folders.pop()
        try:
            with os.scandir(folder) as entries:
                for entry in entries:
                    path = folder / entry.name
                    if entry.name.startswith(".plainpage-"):
                        continue
                    if entry.name.startswith("."):
                        yield str(path), skipped("It is hidden.")
                    elif entry.is_dir(follow_symlinks=False):
                        folders.append(path)
                    elif os.path.isfile(entry):  # noqa: PTH113
                        # A file called "-" is not stdin.
                        yield "./-" if str(path) == _STDIN else str(path), None
                    else:
                        yield str(path), skipped("It is neither a file nor a link to one.")
        except OSError as failure:
            yield str(folder), unreadable(failure)


def _common_folder(paths: list[Path]) -> str:
    """The outputs mirror what is below it."""
    folders = [
        os.path.abspath(path if _is_folder(path) else path.parent)  # noqa: PTH100
        for path in paths
        if str(path) != _STDIN
    ]
    try:
        return os.path.commonpath(folders)
    except ValueError:  # there are none, or they are on several drives
        return ""


# Files come folder by folder, and resolving each one's again is slow.
@lru_cache(maxsize=64)
def _real_folder(folder: Path, start: Path | None) -> str:
    real = os.path.realpath(folder)
    return _relative(real, start) if start else real


def _relative(path: str | Path, start: str | Path) -> str:
    try:
        return os.path.relpath(path, start)
    except ValueError:
        return os.path.abspath(path).replace(":", "").lstrip("\\")  # noqa: PTH100
