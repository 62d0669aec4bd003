"""Search the documents below a folder, by an index that is only a cache of them."""

import asyncio
import json
import os
import re
import time
import zlib
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import apsw
from platformdirs import user_cache_path

from plainpage import formats
from plainpage.engine.conversion import read_file
from plainpage.engine.find.answer import CONTENT, Answer, Ask, filled
from plainpage.engine.find.index import Index
from plainpage.engine.folder.contents import PageFile
from plainpage.engine.folder.records import as_bytes, sha256
from plainpage.engine.pool import Pool
from plainpage.formats.file import File
from plainpage.model import media
from plainpage.model.errors import Code, Error
from plainpage.model.options import Options
from plainpage.model.settings import Settings
from plainpage.model.tree import Block, PageMarker
from plainpage.model.version import VERSION
from plainpage.model.warnings import Notice
from plainpage.reading.chunks import passages_of
from plainpage.reading.sections import sections_of

_DOCUMENT = re.compile(
    r"(?i)(?:^readme|\.(?:x?html?|mht(?:ml)?|mdx?|markdown|te?xt|rst|adoc|org|tex|pdf|docx?|od[tsp]"
    r"|rtf|epub|pptx?|xlsx?|[ct]sv|jsonl?))$"
)
_NOT_THE_USERS = ("node_modules", "__pycache__")
_UNUSED_SECONDS = 30 * 86_400
_LATE = Notice("SEARCH_INCOMPLETE", "The time ran out before all files were indexed. Ask again.")
_PAGE_MARKER = re.compile(r"<!-- page (\d{1,9})[^<>]*-->")

Read = tuple[str | None, str | None, list[tuple[str, list[str], str]]]
"""A file's title, language and chunks."""


def inside(root: Path, path: str | Path) -> Path:
    """The real path, if that is below the real `root`, and not hidden as `.env` and `.git` are."""
    with suppress(ValueError):  # it is elsewhere, or has a null byte
        real = Path(os.path.realpath(root / path))
        if not any(part.startswith(".") for part in real.relative_to(root).parts):
            return real
    raise Error(Code.FORBIDDEN, f"Only the files below {root} may be read, and no hidden ones.")


async def find_in_folder(path: Path, ask: Ask, settings: Settings) -> Answer:
    """`path` may also be one file."""
    try:
        root = await asyncio.to_thread(path.resolve, strict=True)
        file = _index_file(root, settings)
        try:
            return await _find(file, root, ask, settings)
        except (apsw.CorruptError, apsw.NotADBError, apsw.SQLError):
            for part in file.parent.glob(f"{file.name}*"):
                part.unlink()
            return await _find(_index_file(root, settings), root, ask, settings)
    except OSError as failure:
        raise Error(
            Code.FILE_ERROR, f"Cannot use {failure.filename}: {failure.strerror}."
        ) from None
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


async def _find(file: Path, root: Path, ask: Ask, settings: Settings) -> Answer:
    index, warnings = Index(str(file)), list[Notice]()
    with closing(index.database) as database:
        state = await asyncio.to_thread(_state_of, root)
        try:
            if database.execute("SELECT value FROM notes WHERE name = 'state'").get != state:
                await asyncio.wait_for(_refresh(index, root, settings), ask.seconds)
                database.execute("REPLACE INTO notes VALUES ('state', ?)", (state,))
        except TimeoutError:
            warnings.append(_LATE)
        unread = "SELECT count(*), name, problem FROM pages WHERE problem IS NOT NULL"
        failed, name, problem = database.execute(unread).get
        if failed:
            example = f"such as {os.fsdecode(name)!a}: {problem}"
            message = f"{failed:,} of the files could not be read, {example}"
            warnings.append(Notice("PAGES_UNREAD", message))
        searched = database.execute("SELECT count(*) FROM pages WHERE last >= first").get
        ranking = index.rank(ask.question, ask.max)
    answer = Answer([], searched, 0, _LATE in warnings, warnings + ranking.warnings)
    return filled(answer, ranking.paragraphs, ask)


def _documents(root: Path) -> Iterator[tuple[str, int]]:
    """Each one's path, and what changes with its content. No link leads out of the folder."""
    if not root.is_dir():
        yield str(root), _stamp(root.stat())
    folders = [str(root)] if root.is_dir() else []
    while folders:
        try:
            entries = os.scandir(folder := folders.pop())
        except OSError:
            yield folder, 0  # to read it gives the reason
            continue
        with entries:
            for entry in entries:
                name = entry.name
                if name[0] == "." or name in _NOT_THE_USERS:
                    continue
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
                elif _DOCUMENT.match(name, max(name.rfind("."), 0)):
                    try:
                        if entry.is_symlink():
                            inside(root, entry.path)
                        if entry.is_file():
                            yield entry.path, _stamp(entry.stat())
                    except (OSError, Error):
                        continue


def _stamp(status: os.stat_result) -> int:
    """A program can set the time of writing back, but not the time of the change."""
    return hash((status.st_size, status.st_mtime_ns, status.st_ctime_ns))


def _state_of(root: Path) -> int:
    """It changes with any file, and spares looking each one up."""
    return sum(zlib.crc32(as_bytes(path), stamp) for path, stamp in _documents(root))


async def _refresh(index: Index, root: Path, settings: Settings) -> None:
    """Each file is committed alone, so whatever ends this, the next question carries on."""
    database, pool = index.database, Pool(settings.converters, settings.convert_timeout)
    database.execute("DELETE FROM notes; CREATE TEMP TABLE files (name PRIMARY KEY, stamp)")
    with database:
        listed = ((os.fsencode(path), stamp) for path, stamp in _documents(root))
        database.executemany("INSERT INTO files VALUES (?, ?)", listed)
    gone = "SELECT name FROM pages LEFT JOIN files USING (name, stamp) WHERE files.name IS NULL"
    for (name,) in index.rows(gone):
        index.remove(name)
    database.execute("DELETE FROM files WHERE name IN (SELECT name FROM pages)")
    taking = "DELETE FROM files WHERE name = (SELECT min(name) FROM files) RETURNING *"

    async def work() -> None:
        while row := database.execute(taking).get:
            path, stamp, problem = Path(os.fsdecode(row[0])), row[1], None
            try:
                title, lang, chunks = await pool.run(partial(_read, path, settings.max_bytes))
            except Error as error:
                title, lang, chunks, problem = None, None, [], error.message
                # A busy machine may have been the cause, so the next refresh tries it again.
                stamp = 0 if error.code == Code.CONVERSION_FAILED else stamp
            shown = path.name.encode(errors="replace").decode()
            index.add(row[0], title or shown, lang, chunks, stamp, problem)

    workers = [asyncio.create_task(work()) for _ in range(pool.size + 1)]
    try:
        await asyncio.gather(*workers)
    finally:
        for worker in workers:
            worker.cancel()
        await asyncio.gather(*workers, return_exceptions=True)
        await pool.close()


def _read(path: Path, max_bytes: int) -> Read:
    """A file that we wrote is cited by the page that it was made of."""
    body, fields = read_file(path, max_bytes + 1), dict[str, Any]()
    if path.suffix in (".json", ".jsonl"):
        try:
            if path.suffix == ".jsonl":
                return _read_chunks([json.loads(line) for line in body.splitlines()], path)
            body = (fields := json.loads(body))["markdown"].encode(errors="replace")
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return None, None, []  # other JSON is data, and no document
    elif (ours := PageFile.parse(body)) and ours.fields.keys() & {"content_hash", "final_url"}:
        body, fields = ours.content.encode(), ours.fields
    if not body.strip():
        return None, None, []
    file = File.given(body, media.MARKDOWN if fields else None, None, max_bytes, Options())
    page = formats.read(replace(file, name=path.name), CONTENT)
    if page.content_type == media.MARKDOWN:
        page = replace(page, blocks=_citable(page.blocks, fields.get("anchors")))
    title, lang, url = (fields.get(name) for name in ("title", "lang", "final_url"))
    chunks = passages_of(replace(page, final_url=str(url or path.as_uri())))
    return str(title or page.title or ""), str(lang or page.lang or ""), chunks


def _citable(blocks: list[Block], anchors: object) -> list[Block]:
    """Markdown has no anchors, and the pages of a PDF are only comments in it."""
    for section in sections_of(blocks):
        own = anchors.get(section.id) if isinstance(anchors, dict) else None
        blocks[section.start].anchors = (str(own or section.id),)  # type: ignore[union-attr]
    markers = (_PAGE_MARKER.fullmatch(getattr(block, "text", "")) for block in blocks)
    return [PageMarker(int(m[1])) if m else b for m, b in zip(markers, blocks, strict=True)]


def _read_chunks(lines: list[dict[str, Any]], path: Path) -> Read:
    """They are cut again. Only the first section of each has an anchor that we know."""
    chunks = []
    for line in lines:
        above, url = [*map(str, line["headings"])], str(line["url"] or path.as_uri())
        page = formats.read(File(line["text"], media.MARKDOWN), CONTENT)
        for text, own, _ in passages_of(page):
            end = above.index(own[0]) if own and own[0] in above else -bool(own) or None
            chunks.append((text, [*above[:end], *own], url))
    return next(iter(chunks[0][1]), None), None, chunks
