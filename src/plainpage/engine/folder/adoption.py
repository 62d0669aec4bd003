"""Take over the files of a folder that has no records of them in our format.

Such a folder was written by an earlier release, or has lost its database.
"""

import json
import os
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict, replace
from itertools import islice
from pathlib import Path

import apsw

from plainpage.engine.crawl.scope import key_of
from plainpage.engine.crawl.visits import Outcome, Step
from plainpage.engine.folder.contents import PageFile, possible_paths, stem_of
from plainpage.engine.folder.folder import Entry, Folder
from plainpage.engine.folder.recipe import RECIPE, Recipe
from plainpage.engine.folder.records import DATABASE, as_text, sha256
from plainpage.model.errors import Code, Error
from plainpage.reading.chunks import with_ids

_CRAWL_2, _BATCH_1 = ".plainpage-crawl.db", ".plainpage-bulk.db"
# Copying a folder gives its files new times, a little apart.
_COPYING_SECONDS = 60
_NAMES_TRIED = 4


def is_output_folder(path: Path) -> bool:
    return any(os.path.lexists(path / name) for name in (DATABASE, RECIPE, _CRAWL_2, _BATCH_1))


def adopt_crawl(folder: Folder, site: str) -> Recipe | None:
    """Returns the folder's recipe, if it has one."""
    lines = (folder.read(RECIPE) or b"").split(b"\n")[:-1]  # a kill may have cut the last one
    try:
        recipe = Recipe.parse(lines[0]) if lines else None
        steps = [Step.load(json.loads(line)) for line in lines[1:]]
    except (ValueError, TypeError, LookupError, Error):
        message = f"{folder.root / RECIPE} is damaged. Delete it, and give the options again."
        raise Error(Code.FILE_ERROR, message) from None
    is_old = bool(lines) and b'"urls"' in lines[0]
    with _old_database(folder, _CRAWL_2) as database, folder.records.adopting():
        notes = _adopt_recorded(folder, database) if database else {}
        if not next(folder.entries("crawl"), None) or (is_old and not database):
            written_by = (folder.root / RECIPE).stat().st_mtime if is_old else float("inf")
            _adopt_found(folder, recipe.plan.urls[0] if recipe else site, written_by)
        if recipe and is_old:
            counted = {s.url for s in steps if s.outcome in (Outcome.READ, Outcome.FAILED)}
            limit = notes.get("limit") or max(len(counted), recipe.plan.limit)
            recipe = recipe.changed(limit=limit, local_links=notes.get("local_links"))
            folder.records.set_note("folder", "has reported", bool(notes.get("is_refreshed")))
            for number, step in enumerate(steps):
                folder.records.set("step", f"{number:09}", step.dump())
            _record_recipe(folder, recipe)
    if recipe and not is_old:  # the user may have edited it
        _record_recipe(folder, recipe)
    folder.write_pending()
    folder.records.next_run()
    return recipe


def _record_recipe(folder: Folder, recipe: Recipe) -> None:
    found = folder.records.keep(folder.read(RECIPE) or b"")
    folder.record(Entry("recipe", RECIPE, RECIPE, data=found))
    save_recipe(folder, recipe)


def save_recipe(folder: Folder, recipe: Recipe) -> None:
    data = folder.records.keep(f"{json.dumps(recipe.values)}\n".encode())
    folder.put(Entry("recipe", RECIPE, RECIPE, data=data))


def adopt_batch(folder: Folder) -> None:
    with _old_database(folder, _BATCH_1) as database, folder.records.adopting():
        sql = "SELECT key, name, digest, replaced FROM outputs"
        for key, name, *hashes in database.execute(sql) if database else ():
            data = folder.read(path := as_text(name)) or b""
            page = PageFile.parse(data)
            fields = page.fields if page else {}
            url, source = fields.get("final_url"), fields.get("source")
            edition = page.edition if page and key.startswith(b"http") else sha256(data)
            entry = Entry("batch", as_text(key), path, url, source, edition=edition)
            _adopt(folder, entry, data, sha256(data)[:32] in hashes)


@contextmanager
def _old_database(folder: Folder, name: str) -> Iterator[apsw.Connection | None]:
    """It is deleted once all that it says has been committed to ours."""
    if not (file := folder.root / name).exists():
        yield None
        return
    with closing(apsw.Connection(str(file))) as database:
        try:
            database.execute("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT").fetchall()
            yield database if database.execute("SELECT 1 FROM sqlite_master").fetchall() else None
        except (apsw.CorruptError, apsw.NotADBError):
            message = f"{file} is damaged. Delete it, and it will be made again."
            raise Error(Code.FILE_ERROR, message) from None
    file.unlink()


def _adopt(folder: Folder, entry: Entry, data: bytes, is_ours: bool) -> None:
    if not folder.entry(entry.kind, entry.key) and not folder.holder(entry.path):
        kept = folder.records.keep(data) if data else ""
        folder.record(replace(entry, data=kept, is_edited=bool(data) and not is_ours))


def _adopt_recorded(folder: Folder, database: apsw.Connection) -> dict[str, int]:
    """Format 2. Returns its notes."""
    sql = "SELECT url, path, hashes, edition, digest, is_markdown, unlinked FROM files"
    for url, path, hashes, edition, digest, is_markdown, unlinked in database.execute(sql):
        data = folder.read(path) or b""
        plain = folder.records.keep(zlib.decompress(unlinked)) if unlinked else ""
        entry = Entry("crawl", key_of(url), path, url, plain=plain, edition=edition)
        entry = replace(entry, digest=digest, is_markdown=bool(is_markdown))
        _adopt(folder, entry, data, sha256(data) in hashes.split())
    # The changes that it had yet to report stay news.
    for path, url, edition in database.execute(
        """SELECT path, r.url, r.edition FROM files f FULL JOIN reported r USING (path)
        WHERE f.edition IS NOT r.edition OR f.url IS NOT r.url"""
    ):
        was = edition and vars(Entry(path=path, url=url, data=edition, edition=edition))
        folder.records.set_note("news", path, {"kind": "crawl", "was": was})
    return dict(database.execute("SELECT name, value FROM notes"))


def _adopt_found(folder: Folder, site: str, written_by: float) -> None:
    """Those that say that we wrote them for a page of this site, and have that page's name."""
    for parent, folders, names in os.walk(folder.root):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for file in (Path(parent, name) for name in names if name.endswith((".md", ".jsonl"))):
            path = file.relative_to(folder.root).as_posix()
            with suppress(OSError, ValueError, TypeError, LookupError, AttributeError, Error):
                data = folder.read(path) or b""
                url, edition, is_ours = (_as_page if file.suffix == ".md" else _as_chunks)(data)
                key = key_of(url)
                wanted = (possible_paths(stem_of(u, site), file.suffix, u) for u in (url, key))
                if any(path in islice(paths, _NAMES_TRIED) for paths in wanted):
                    is_ours &= file.stat().st_mtime <= written_by + _COPYING_SECONDS
                    _adopt(folder, Entry("crawl", key, path, url, edition=edition), data, is_ours)


def _as_page(data: bytes) -> tuple[str, str, bool]:
    """The page's URL, the file's edition, and whether it shows no edit."""
    page = PageFile.parse(data)
    if not page or "source" in page.fields:
        raise ValueError("No crawl wrote it.")
    return page.fields["final_url"], page.edition, not page.shows_edits


def _as_chunks(data: bytes) -> tuple[str, str, bool]:
    chunks = [json.loads(line) for line in data.splitlines()]
    if "source" in chunks[0]:
        raise ValueError("No crawl wrote it.")
    made = with_ids([(chunk["text"], chunk["headings"], chunk["url"]) for chunk in chunks], None)
    is_ours = chunks == list(map(asdict, made))
    return chunks[0]["url"].partition("#")[0], sha256(data), is_ours
