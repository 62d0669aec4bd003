"""Write and remove a folder's files, and never one that is not exactly as we wrote it."""

import json
import os
import zlib
from contextlib import suppress
from dataclasses import replace
from enum import Enum, auto
from pathlib import Path

from plainpage.cli.folder.inventory import Entry, Inventory, Reply
from plainpage.cli.folder.names import possible_paths
from plainpage.cli.page_file import ChunksFile, PageFile
from plainpage.cli.saving import is_inside, sha256, write_whole
from plainpage.model import media
from plainpage.model.errors import Code, Error

BACKUPS = ".plainpage-replaced"
_DRAFT = ".plainpage-crawl.tmp"
_UNKNOWN = "unknown"
# Copying a folder gives its files new times, a little apart.
_COPYING_SECONDS = 60


class State(Enum):
    OURS = auto()
    MISSING = auto()
    EDITED = auto()


class Files:
    def __init__(self, root: Path, site: str, suffix: str, inventory: Inventory) -> None:
        self._suffix = suffix
        self._root, self._site, self._inventory = root, site, inventory
        self.backups = 0

    def exists(self, path: str) -> bool:
        return os.path.lexists(self._root / path)

    def _read(self, path: str) -> bytes | None:
        """None for anything but an ordinary file inside the folder."""
        file = self._root / path
        is_ordinary = file.is_file() and not file.is_symlink() and is_inside(file, self._root)
        return file.read_bytes() if is_ordinary else None

    def _state(self, entry: Entry) -> State:
        if not self.exists(entry.path):
            return State.MISSING
        data = self._read(entry.path)
        is_ours = data is not None and sha256(data) in entry.hashes.split()
        return State.OURS if is_ours else State.EDITED

    def adopt(self, url: str, path: str, digest: str, written_by: float) -> None:
        """Record a file that a journal names. The first release kept no inventory."""
        if self._inventory.entry(url) or self._inventory.has_path(path) or not self.exists(path):
            return
        entry = self._found(url, path)
        if not entry or (self._root / path).stat().st_mtime > written_by + _COPYING_SECONDS:
            entry = replace(entry or Entry(url, path), hashes="")
        self._inventory.adopt(replace(entry, digest=digest))

    def _found(self, url: str, path: str) -> Entry | None:
        """The file as an entry, if its front matter says that we wrote it for this page."""
        data = self._read(path) or b""
        page = PageFile.parse(data)
        if not page or page.fields.get("final_url") != url:
            return None
        hashes = "" if page.shows_edits else sha256(data)
        title = page.fields.get("title")
        return Entry(url, path, hashes, page.edition, title=title and str(title), is_adopted=True)

    def _new_entry(self, url: str) -> Entry:
        paths = possible_paths(url, self._site, self._suffix)
        free = (path for path in paths if not self._inventory.has_path(path))
        while self.exists(path := next(free)):
            if entry := self._found(url, path):
                self._inventory.adopt(entry)
                return entry
        return Entry(url, path)

    def put(self, reply: Reply) -> bool:
        """Bring a page's file up to date. False if it is behind, but the user has edited it."""
        result = reply.result
        assert result.final_url and result.trail
        page = (
            PageFile.of(result, result.content, fetched_at=reply.fetched_at)
            if result.chunks is None
            else ChunksFile(result.chunks)
        )
        old = self._inventory.entry(result.final_url) or self._new_entry(result.final_url)
        new = replace(
            old,
            edition=page.edition,
            digest=result.trail.digest,
            title=result.title,
            is_markdown=result.content_type not in (media.PLAIN, media.JSON, media.XML),
        )
        if new.edition == old.edition and self.exists(old.path):
            # An adopted file that agrees with its page has no edits after all.
            if (new := replace(new, is_adopted=False)) != old:
                self._inventory.save(new)
            return True
        state = self._state(old)
        if state is State.EDITED:
            return False
        if state is State.MISSING:
            self._inventory.mark_restored(old.path, new.edition)
        self._write(replace(new, linked_for="", unlinked=None), page.encode(), meanwhile="")
        return True

    def _write(self, entry: Entry, data: bytes, meanwhile: str) -> None:
        """Wherever this is killed, the file is whole and still known as ours.

        `meanwhile` is the edition that holds for both the old bytes and the new.
        """
        self._back_up(entry)
        hashes = f"{entry.hashes} {sha256(data)}"
        self._inventory.save(replace(entry, hashes=hashes, edition=meanwhile, linked_for=_UNKNOWN))
        self.write_whole(entry.path, data)
        self._inventory.save(replace(entry, hashes=sha256(data), is_adopted=False))

    def write_whole(self, path: str, data: bytes) -> None:
        file = self._root / path
        if not is_inside(file, self._root):
            raise Error(Code.FILE_ERROR, f"{file} leads out of the folder through a symbolic link.")
        write_whole(file, data, self._root / _DRAFT)

    def _back_up(self, entry: Entry) -> None:
        if entry.is_adopted and (data := self._read(entry.path)):
            self.write_whole(f"{BACKUPS}/{entry.path}.{sha256(data)[:8]}.old", data)
            self.backups += 1

    def remove(self, entry: Entry) -> bool:
        """False if the user has edited the file, which therefore stays."""
        state, file = self._state(entry), self._root / entry.path
        if state is State.EDITED:
            return False
        if state is State.OURS:
            self._back_up(entry)
            file.unlink()
            with suppress(OSError):  # a folder that is not empty
                for folder in Path(entry.path).parents[:-1]:
                    (self._root / folder).rmdir()
        self._inventory.forget(entry)
        return True

    def relink(self, *, is_local: bool) -> list[Entry]:
        """Point links at the files that exist now, or back at the site. Returns those rewritten."""
        links, linked_for, rewritten = None, "", []
        if is_local:
            from plainpage.cli.folder.links import LocalLinks

            paths = {u: p for u, p in self._inventory.paths_by_url().items() if self.exists(p)}
            links, linked_for = LocalLinks(paths), sha256(json.dumps(sorted(paths.items())))
        for entry in self._inventory.entries():
            is_due = entry.linked_for != linked_for and entry.edition
            if not is_due or self._state(entry) is not State.OURS:
                continue
            present = self._read(entry.path) or b""
            wanted = unlinked = zlib.decompress(entry.unlinked) if entry.unlinked else present
            if links and entry.is_markdown and (page := PageFile.parse(unlinked)):
                content = links.apply(page.content, entry.url, entry.path)
                wanted = page._replace(content=content).encode()
            linked = replace(entry, linked_for=linked_for)
            if wanted == present:
                self._inventory.save(linked)
            else:
                linked = replace(linked, unlinked=zlib.compress(unlinked, 1))
                self._write(linked, wanted, meanwhile=entry.edition)
                rewritten.append(replace(entry, unlinked=None))
        return rewritten
