"""A batch of files, folders and archives."""

import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from functools import lru_cache, partial
from io import BufferedReader
from mimetypes import MimeTypes
from pathlib import Path
from typing import cast
from urllib.parse import quote

from plainpage.engine.batch.identity import identity_of
from plainpage.engine.batch.run import Event, Input, Run, Work, concurrently
from plainpage.engine.batch.tasks import Output, convert_file, skip_asset, skipped
from plainpage.engine.folder.adoption import is_output_folder
from plainpage.engine.folder.contents import PageFile, stem_of
from plainpage.engine.folder.folder import Entry, Folder
from plainpage.engine.folder.records import sha256
from plainpage.formats import warc
from plainpage.model.errors import Code, Error
from plainpage.model.markup import is_html_document
from plainpage.model.options import invalid
from plainpage.model.urls import parse_target

_INPUT_GONE = "Its input is gone, and this may be the only copy. Delete it if it is not needed."
_STDIN = "-"
_KINDS_WITH_A_PAGE = ("response", "resource", "conversion")
_ROOM_FOR_HTTP_HEAD = 1 << 20


class Files:
    def __init__(self, run: Run, paths: list[Path], url: str | None, max_bytes: int) -> None:
        if url and len(paths) > 1:
            raise invalid("url", "is the address of one file or one folder, not of several")
        self._run, self._paths, self._max_bytes = run, paths, max_bytes
        self._url = url and parse_target(url).url
        self._top = _common_folder(paths)
        # Files come folder by folder, and asking about each one's again is slow.
        self._real_folder = lru_cache(maxsize=64)(_real_folder)
        self._identity_of = lru_cache(maxsize=64)(identity_of)
        self._types = MimeTypes()  # Python's own table, which is the same on every machine

    async def convert(self) -> None:
        run, folder, total = self._run, self._run.folder, 0
        # All are listed first, so that no new output is taken for an input.
        for path in self._paths:
            for source, error in self._list(path):
                total += 1
                if error:
                    await run.refuse(Input(source), error)
        run.total = total
        await concurrently(2 * run.pool.size, self._works())
        if folder:
            self._report_orphans(folder)

    def _report_orphans(self, folder: Folder) -> None:
        """Only the user deletes such a file, since it may be all that is left of its document."""
        for entry in folder.entries("batch"):
            if not self._lost_input(folder, entry):
                continue
            if entry.data or os.path.lexists(folder.root / entry.path):
                folder.held[entry.key] = _INPUT_GONE
            else:
                folder.remove(entry)
        folder.write_pending()

    def _list(self, path: Path) -> Iterator[tuple[str, Error | None]]:
        """Adds the files at or below `path` to the listing. Gives each, and why it is left out."""
        folder, is_folder = self._run.folder, _is_folder(path)
        own = folder.root if folder else None
        for source, error in _walk(path, own) if is_folder else [(str(path), None)]:
            if error:
                yield source, error
            elif not (folder and _is_output(folder, Path(os.path.realpath(source)))):
                is_repeat = self._run.listing.add(self._key(source), str(path), source) > 1
                yield source, skipped("It is named twice.") if is_repeat else None
            elif not is_folder:
                raise invalid(source, "is an output in the folder, and might be overwritten")

    def _key(self, source: str) -> str:
        """Relative to the output, so that the two can move together."""
        if source == _STDIN:
            return source
        path, folder = Path(source), self._run.folder
        return f"{self._real_folder(path.parent, folder and folder.root)}/{path.name}"

    def _lost_input(self, folder: Folder, entry: Entry) -> Path | None:
        """The file that it was made of, if that is gone. A URL, a pipe or a record has none."""
        key = entry.key.removesuffix(self._run.suffix)
        is_file = key != entry.key and "://" not in key and not key.startswith(_STDIN)
        file = os.path.normpath(folder.root / key)
        return Path(file) if is_file and not os.path.lexists(file) else None

    def _works(self) -> Iterator[Work]:
        for named in self._run.listing.batches():
            for source in self._run.listing.sources(named, "source"):
                path = Path("stdin" if source == _STDIN else _relative(source, self._top))
                place = self._key(source), (path.parent / path.stem).as_posix(), path.suffix
                item = Input(source, None, *place, is_named=source == named)
                try:
                    yield from self._open(item, path)
                except OSError as failure:
                    yield self._run.refuse(item, _unreadable(failure))
                except Error as error:
                    yield self._run.refuse(item, error)

    def _open(self, item: Input, relative: Path) -> Iterator[Work]:
        source = item.source
        stdin = cast(BufferedReader, sys.stdin and sys.stdin.buffer) if source == _STDIN else None
        with nullcontext(stdin) if stdin else Path(source).open("rb") as stream:
            head = stream.peek(warc.HEAD_BYTES)
            # /dev/stdin and a shell's <(...) mean nothing in another process.
            is_pipe = bool(stdin) or source.startswith(("/dev/", "/proc/")) or not stream.seekable()
            if warc.is_archive(source, head):
                yield from self._records(item, stream, is_pipe)
                return
            body = stream.read(self._max_bytes + 1) if is_pipe else None
        if body is not None:  # a pipe's name says nothing of which document it is
            item = item._replace(key=f"{_STDIN} {self._url or sha256(body)}")
        url = self._url
        if not item.is_named:
            # A site saved by its URLs may have a page called Node.js.
            if not is_html_document(head.decode("latin-1")):
                skip_asset(self._types.guess_type(f"x{relative.suffix}")[0] or "")
            if url:
                url = f"{url.rstrip('/')}/{quote(os.fsencode(relative.as_posix()))}"
        job = self._run.job
        yield self._settle(item, partial(convert_file, job, self._max_bytes, source, url, body))

    async def _settle(self, item: Input, task: Callable[[str | None], Output | None]) -> None:
        run, folder, old = self._run, self._run.folder, self._run.entry(item)
        async with run.settling(item) as before:
            earlier = old.stamp if folder and old and folder.is_current(old) else None
            output = await run.pool.run(partial(task, earlier))
            if folder and output and output.contents:
                if before:
                    await before.wait()
                # These files hold no time, so their bytes are their edition.
                data = folder.records.keep(output.contents.data)
                new = Entry(url=output.url, data=data, edition=data, stamp=output.stamp)
                home = self._identity_of(Path(item.source).parent)
                new = replace(new, digest=output.digest, input_folder=home)
                moved = not old and self._follow_move(folder, item, new)
                run.write(folder, item, new)
                if moved:
                    note = f"It is taken for {moved.source}, which has gone, and gets {moved.path}."
                    await run.tell(Event("note", item, error=skipped(note)))
            await run.tell(Event("read" if output else "done earlier", item, output))

    def _follow_move(self, folder: Folder, item: Input, new: Entry) -> Entry | None:
        """An input that has moved, alone or with its folder, keeps its file."""
        suffix, name = self._run.suffix, Path(item.source).name
        for path in (item.stem + suffix, item.stem + item.ending + suffix):
            old = folder.holder(path)
            file = old and self._lost_input(folder, old)
            if old and file and file.name == name and _is_same_input(folder, old, new):
                folder.records.set("batch", old.key, None)
                folder.record(replace(old, key=item.key + suffix))
                return old
        return None

    def _records(self, archive: Input, stream: BufferedReader, is_pipe: bool) -> Iterator[Work]:
        if self._url:
            raise invalid("url", "does not go with an archive, whose records have their own")
        self._run.total = None
        others: Counter[str] = Counter()
        damage = None
        try:
            for record in warc.records(stream, self._max_bytes + _ROOM_FOR_HTTP_HEAD):
                if record.kind in (*_KINDS_WITH_A_PAGE, "revisit", "continuation"):
                    yield self._convert_record(archive, record, is_pipe)
                else:
                    others[record.kind[:20]] += 1
        except Error as error:
            damage = error
        if others:
            kinds = ", ".join(f"{count:,} {kind}" for kind, count in others.most_common(10))
            note = skipped(f"Records that hold no page were passed over: {kinds}.")
            yield self._run.tell(Event("note", archive, error=note))
        if damage:
            raise damage

    async def _convert_record(self, archive: Input, record: warc.Record, is_pipe: bool) -> None:
        from plainpage.engine.batch.captures import convert_record

        run, item = self._run, Input(archive.source, record.url, is_named=False)
        try:
            if record.kind not in _KINDS_WITH_A_PAGE:
                raise skipped(f"It is a {record.kind} record, which is no page by itself.")
            if not record.url.lower().startswith(("http:", "https:")):
                raise skipped("It was not fetched over HTTP.")
            url = parse_target(record.url).url
        except Error as error:
            return await run.refuse(item, error)
        # An archive may hold several captures of one URL.
        key = f"{_STDIN} {sha256(record.block)} {url}" if is_pipe else f"{archive.key} {url}"
        item = item._replace(key=f"{key} {run.listing.add(key)}", stem=stem_of(url))
        task = partial(convert_record, run.job, self._max_bytes, item.source, record)
        return await self._settle(item, task)


def _is_output(folder: Folder, file: Path) -> bool:
    is_inside = file.is_relative_to(folder.root)
    entry = is_inside and folder.entry_at(file.relative_to(folder.root).as_posix())
    return bool(entry and entry.data)


def _is_same_input(folder: Folder, old: Entry, new: Entry) -> bool:
    """It takes proof, since the old file may be all that is left of another document.

    A similar text is none, nor is an equal file beside it: both come of using one template.
    """
    if new.input_folder and new.input_folder == old.input_folder:
        return True
    if old.digest or not old.data:
        return old.digest == new.digest
    # An earlier release wrote it, and kept no hash of the input.
    was, now = (PageFile.parse(folder.records.load(entry.data)) for entry in (old, new))
    return bool(was and now and was.edition == now.edition)


def _unreadable(failure: OSError) -> Error:
    return Error(Code.FILE_ERROR, f"Cannot read it: {failure.strerror}.")


def _is_folder(path: Path) -> bool:
    return str(path) != _STDIN and os.path.isdir(path)  # noqa: PTH112 (Path's may raise)


def _walk(top: Path, own: Path | None) -> Iterator[tuple[str, Error | None]]:
    """Unlike `os.walk`, this never holds all the names in a folder."""
    folders = [top]
    while folders:
        folder = folders.pop()
        try:
            with os.scandir(folder) as entries:
                for entry in entries:
                    path = folder / entry.name
                    if entry.name.startswith(".plainpage"):
                        continue
                    if entry.name.startswith("."):
                        yield str(path), skipped("It is hidden.")
                    elif entry.is_dir(follow_symlinks=False):
                        if is_output_folder(path) and path.resolve() != own:
                            yield str(path), skipped("It is an output folder. Name it to read it.")
                        else:
                            folders.append(path)
                    elif os.path.isfile(entry):  # noqa: PTH113
                        # A file called "-" is not stdin.
                        yield "./-" if str(path) == _STDIN else str(path), None
                    elif _is_folder(path):
                        yield str(path), skipped("It is a link to a folder. Name it to read it.")
                    else:
                        yield str(path), skipped("It is a broken link, a pipe or a device.")
        except OSError as failure:
            yield str(folder), _unreadable(failure)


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


def _real_folder(folder: Path, start: Path | None) -> str:
    real = os.path.realpath(folder)
    return _relative(real, start) if start else real


def _relative(path: str | Path, start: str | Path) -> str:
    try:
        return os.path.relpath(path, start)
    except ValueError:
        return os.path.abspath(path).replace(":", "").lstrip("\\")  # noqa: PTH100
