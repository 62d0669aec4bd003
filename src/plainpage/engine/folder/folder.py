"""One run's hold on a folder.

The records lead and the files follow. A change is first committed, with the bytes of both
versions, and its file is marked as pending. Whoever holds the folder next writes what is still
pending. So no kill and no full disk loses either version, and an undo is a change like any other.
"""

import errno
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Self

import apsw

from plainpage.engine.folder.contents import Contents, as_written, folded, words_in
from plainpage.engine.folder.records import DATABASE, Records, sha256
from plainpage.engine.result import Result
from plainpage.model import media
from plainpage.model.download import Version
from plainpage.model.errors import Code, Error, Notice, codes_of

Kind = Literal["crawl", "batch", "recipe", "reply"]
"""A crawl's recipe is a hidden file, and is never reported. What a URL last gave has no file."""
Listed = dict[str, str | None]

EDITED = "You have edited this file, so it is left alone. Delete it to have it written again."
_PAGES: tuple[Kind, ...] = ("crawl", "batch")
_FILES: tuple[Kind, ...] = ("recipe", *_PAGES)
_DRAFT = ".plainpage.tmp"
_OF_THE_WHOLE_DISK = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)


@dataclass(frozen=True)
class Entry:
    """A file that we wrote. Folders store these by name: add fields only with a default."""

    kind: Kind = "crawl"
    key: str = ""
    """Tells its page or input from all others, in every run."""
    path: str = ""
    url: str | None = None
    source: str | None = None
    """A batch's input, as the user named it."""
    data: str = ""
    """The hash of the file's bytes. Empty if the user has deleted the file."""
    deleted: str = ""
    """What `data` was until then, since the file may be put back."""
    plain: str = ""
    """The hash before its links were pointed at other files."""
    edition: str = ""
    """Equal for files that say the same, whenever they were fetched."""
    stamp: str = ""
    """Equal for files that were made from the same bytes."""
    digest: str = ""
    """As in the page's `Trail`, or the hash of an input file."""
    is_markdown: bool = True
    is_edited: bool = False
    """It was found in the folder, with edits."""
    header_names: str = ""
    input_folder: str = ""
    """The identity of the folder that holds a batch's input, which a new name does not change."""
    version: Sequence[Any] = ()
    """The `Version` of the download that it was made of."""
    converted_by: str = ""
    """Our version and the options. With others, the same bytes may read otherwise."""
    trail: str = ""
    """The hash of the page's `Trail`."""

    def version_for(self, converted_by: str) -> Version | None:
        """What to ask the site with, if an unchanged page would give this file again."""
        holds = self.data and self.version and self.converted_by == converted_by
        return Version(*self.version) if holds else None

    def is_changed_in(self, new: Self) -> bool:
        """By the site, and not through our own version or options."""
        is_same_download = self.stamp and self.stamp == new.stamp
        return bool(self.data) and self.edition != new.edition and not is_same_download

    def listed(self, **more: str | None) -> Listed:
        source = {"source": self.source} if self.source else {}
        return {"url": self.url, "file": self.path, **source, **more}


@dataclass(slots=True)
class Report:
    """What changed in a folder. Each page is a dict with its `url` and its `file`."""

    added: list[Listed] = field(default_factory=list)
    changed: list[Listed] = field(default_factory=list)
    removed: list[Listed] = field(default_factory=list)
    relinked: list[Listed] = field(default_factory=list)
    """Only their local links changed."""
    kept: list[Listed] = field(default_factory=list)
    """They stay as they were, each for its `reason`."""
    failed: list[Listed] = field(default_factory=list)
    """They have no file, and could not be read."""
    unchanged: int = 0
    stopped: str = "complete"
    warnings: list[Notice] = field(default_factory=list)

    @property
    def warning_codes(self) -> list[str]:
        return codes_of(self.warnings)


class CannotWriteError(Error):
    """Nothing more can be written, so the run ends."""


class Folder:
    def __init__(self, root: Path, records: Records) -> None:
        self.root, self.records = root, records
        self.problems: dict[str, str] = {}
        """Why each of these paths is not as its record says."""
        self.held: dict[str, str] = {}
        """For the report: why the file of each of these keys stays as it was."""
        self.failed: list[Listed] = []

    @classmethod
    @contextmanager
    def open(cls, path: Path) -> Iterator[Self]:
        """Also explains what goes wrong with the folder while it is open."""
        root = Path(os.path.realpath(path))
        database = root / DATABASE
        try:
            for own in root.glob(".plainpage*"):
                if own.is_symlink() and own.name != _DRAFT:
                    raise Error(Code.FILE_ERROR, f"{own} is a symbolic link, and is not followed.")
            root.mkdir(parents=True, exist_ok=True)
            with closing(Records(database)) as records:
                folder = cls(root, records)
                folder.write_pending()
                folder._notice_deletions()
                records.next_run()
                yield folder
                records.prune()
        except BrokenPipeError:
            raise  # of stdout, not of the folder
        except OSError as failure:
            problem = _cannot_write(failure, path)
        except apsw.BusyError:
            problem = f"Another run is writing to {path}. Wait until it has ended."
        except (apsw.CorruptError, apsw.NotADBError):
            problem = f"{database} is damaged. Delete it, and it will be made again."
        except apsw.Error as failure:
            problem = f"Cannot write {database}: {failure}."
        else:
            return
        raise CannotWriteError(Code.FILE_ERROR, problem)

    def entry(self, kind: Kind, key: str) -> Entry | None:
        record = self.records.get(kind, key)
        return Entry(**record) if record else None

    def entries(self, *kinds: Kind) -> Iterator[Entry]:
        return (Entry(**record) for kind in kinds for _, record in self.records.items(kind))

    def holder(self, path: str) -> Entry | None:
        """The entry that has this path, in any letter case."""
        record = self.records.named(folded(path))
        return Entry(**record) if record else None

    def entry_at(self, path: str) -> Entry | None:
        return entry if (entry := self.holder(path)) and entry.path == path else None

    def read(self, path: str) -> bytes | None:
        """None for anything but an ordinary file inside the folder."""
        file = self.root / path
        is_ordinary = file.is_file() and not file.is_symlink() and self._is_inside(path)
        return as_written(file.read_bytes(), path) if is_ordinary else None

    def text_of(self, entry: Entry | None) -> str:
        data = entry and (entry.plain or entry.data)
        return words_in(self.records.load(data)) if data else ""

    def entry_for(
        self, page: Result, contents: Contents, converted_by: str, known: Entry | None
    ) -> Entry:
        """The file that a downloaded page would make, without a place for it. Its bytes are kept."""
        version, trail = page.version, page.trail
        return Entry(
            url=page.final_url,
            data=self.records.keep(contents.data),
            edition=contents.edition,
            stamp=version.digest if version else "",
            digest=trail.digest if trail else contents.edition,
            is_markdown=page.content_type not in (media.PLAIN, media.JSON, media.XML),
            # A first version was compared with nothing, so it may itself be a maintenance page.
            version=version._replace(is_accepted=bool(known and known.version)) if version else (),
            # What scripts build may change while the page that loads them does not.
            converted_by="" if page.rendered else converted_by,
            trail=self.records.keep(json.dumps(trail).encode()) if trail else "",
        )

    def _is_inside(self, path: str) -> bool:
        return "/" not in path or (self.root / path).parent.resolve().is_relative_to(self.root)

    def is_current(self, entry: Entry) -> bool:
        data = self.read(entry.path)
        return data is not None and sha256(data) == entry.data and not entry.is_edited

    def is_edited(self, entry: Entry) -> bool:
        return entry.is_edited or not self._may_write(entry.path, entry.data or entry.deleted)

    def _may_write(self, path: str, ours: str = "") -> bool:
        """Nothing is there, or what is there is ours: these bytes, or some that await a change."""
        if not os.path.lexists(self.root / path):
            return True
        data, before = self.read(path), self.records.note("pending", path) or []
        if data == b"":  # what a power cut leaves
            return bool(before or ours)
        return data is not None and sha256(data) in (ours, *before)

    def _free_path(self, paths: Iterable[str]) -> str:
        """The first that neither we nor the user have taken."""
        for wanted in paths:
            *folders, name = wanted.split("/")
            path = ""
            for part in folders:
                while self.holder(path + part) or self._is_no_folder(path + part):
                    part += "_"
                path += f"{part}/"
            if not self.holder(path := path + name) and self._may_write(path):
                if not self._is_inside(path):
                    problem = f"{self.root / path} leads out of the folder through a symbolic link."
                    raise Error(Code.FILE_ERROR, problem)
                return path
        raise AssertionError("The paths have no end.")

    def _is_no_folder(self, path: str) -> bool:
        return os.path.lexists(self.root / path) and not (self.root / path).is_dir()

    def record(self, entry: Entry) -> None:
        """Change what we know of a file, and not the file."""
        self.records.set(entry.kind, entry.key, vars(entry), folded(entry.path))

    def put(self, entry: Entry, *, is_undo: bool = False) -> None:
        """`write_pending` then writes its file."""
        self._change(self.entry(entry.kind, entry.key), entry, is_undo)

    def update(self, new: Entry, paths: Iterable[str]) -> bool:
        """Give it a file, or bring its file up to date. False if the user has edited that."""
        if not (old := self.entry(new.kind, new.key)):
            self.put(replace(new, path=self._free_path(paths)))
        elif old.data and old.edition == new.edition:
            kept = {name: getattr(old, name) for name in ("path", "url", "data", "plain")}
            self.record(replace(new, **kept, is_edited=old.is_edited))
        elif self.is_edited(old):
            return False
        else:
            self.put(replace(new, path=old.path))
        return True

    def remove(self, entry: Entry, *, is_undo: bool = False) -> None:
        self._change(entry, None, is_undo)

    def _change(self, old: Entry | None, new: Entry | None, is_undo: bool) -> None:
        records, either = self.records, new or old
        assert either
        with records.transaction:
            if either.kind in _PAGES and not records.note("news", either.path):
                was = old and vars(old)
                records.set_note("news", either.path, {"kind": either.kind, "was": was})
            if (old and old.data) != (new and new.data):
                ours = [old.data or old.deleted] if old and not old.is_edited else []
                before = records.note("pending", either.path) or []
                records.set_note("pending", either.path, [*before, *ours, ""])
                if either.kind in _PAGES and not is_undo:
                    records.count_run()
                    records.set_note("folder", "unreported undo", None)
            if new:
                self.record(new)
            else:
                records.set(either.kind, either.key, None)

    def write_pending(self) -> None:
        """A file that cannot be written stays pending, and is named in `problems`."""
        for path, _ in self.records.notes("pending"):
            if path in self.problems:
                continue
            try:
                self._write(path)
            except OSError as failure:
                problem = _cannot_write(failure, self.root)
                if failure.errno in _OF_THE_WHOLE_DISK:
                    raise CannotWriteError(Code.FILE_ERROR, problem) from None
                self.problems[path] = problem
            else:
                self.records.set_note("pending", path, None)

    def _write(self, path: str) -> None:
        file, draft, entry = self.root / path, self.root / _DRAFT, self.entry_at(path)
        wanted = entry.data if entry else ""
        if not (self._may_write(path, wanted) and self._is_inside(path)):
            self.problems[path] = EDITED
        elif wanted:
            file.parent.mkdir(parents=True, exist_ok=True)
            draft.unlink(missing_ok=True)  # it may be a link to another file
            try:
                draft.write_bytes(self.records.load(wanted))
                draft.replace(file)
            except OSError:
                draft.unlink(missing_ok=True)
                raise
        else:
            file.unlink(missing_ok=True)
            with suppress(OSError):  # a folder that is not empty
                for folder in Path(path).parents[:-1]:
                    (self.root / folder).rmdir()

    def _notice_deletions(self) -> None:
        """Before this run begins, so that undoing it brings back just what it found."""
        nothing = sha256(b"")
        with self.records.transaction:
            for entry in self.entries(*_FILES):
                with suppress(OSError):
                    if os.lstat(f"{self.root}/{entry.path}").st_size or entry.data == nothing:
                        continue
                if entry.data and entry.path not in self.problems:
                    self.record(replace(entry, data="", deleted=entry.data, is_edited=False))

    def undo(self, *, redo: bool) -> bool:
        """False if there is no such run. An undo that was never reported is finished instead."""
        records = self.records
        if records.note("folder", "unreported undo") == [redo]:
            return True
        with records.transaction:
            if (run := records.step_back(redo=redo)) is None:
                return False
            restored = []
            for kind, key, record in records.changes_since(run):
                if kind not in _FILES:
                    records.set(kind, key, record)
                    continue
                now, was = (Entry(**r) if r else None for r in (records.get(kind, key), record))
                if now and not (was and was.path == now.path):  # its path may be another's again
                    self.remove(now, is_undo=True)
                restored += [was] if was else []
            for entry in restored:
                self.put(entry, is_undo=True)
            records.set_note("folder", "unreported undo", [redo])
        self.write_pending()
        return True

    def report(self, *kinds: Kind) -> Report:
        """How the files differ from those of the last report, whichever runs changed them."""
        report = Report(failed=self.failed)
        for path, news in self.records.notes("news"):
            if news["kind"] not in kinds:
                continue
            was, now = news["was"] and Entry(**news["was"]), self.entry_at(path)
            if path in self.problems:
                entry = now or was or Entry(path=path)
                report.kept.append(entry.listed(reason=self.problems[path]))
            elif not (now and now.data):
                report.removed += [(now or was).listed()] if was else []
            elif was and was.url != now.url:
                report.changed.append(now.listed(previous_url=was.url))
            elif was and was.edition != now.edition:
                report.changed.append(now.listed())
            elif not (was and was.data):
                report.added.append(now.listed())
            elif was.data != now.data:
                report.relinked.append(now.listed())
        named = {page["file"] for page in (*report.added, *report.changed, *report.kept)}
        for entry in self.entries(*kinds):
            if entry.key in self.held:
                report.kept.append(entry.listed(reason=self.held[entry.key]))
            elif entry.data and entry.path not in named:
                report.unchanged += 1
        report.kept.sort(key=lambda page: page["file"] or "")
        return report

    def mark_reported(self, *kinds: Kind) -> None:
        with self.records.transaction:
            self.records.set_note("folder", "unreported undo", None)
            for path, news in self.records.notes("news"):
                if news["kind"] in kinds and not self.records.note("pending", path):
                    self.records.set_note("news", path, None)


def take_back(root: Path, *, redo: bool) -> Iterator[Report]:
    """Gives one report, whose changes count as reported only once the caller asks for more."""
    verb = "redo" if redo else "undo"
    if not (root / DATABASE).is_file():
        raise Error(Code.FILE_ERROR, f"There is nothing to {verb}: {root} has no {DATABASE}.")
    with Folder.open(root) as folder:
        if not folder.undo(redo=redo):
            raise Error(Code.FILE_ERROR, f"There is nothing more to {verb} in {root}.")
        yield folder.report(*_PAGES)
        folder.mark_reported(*_PAGES)


def _cannot_write(failure: OSError, where: Path) -> str:
    return f"Cannot write {failure.filename2 or failure.filename or where}: {failure.strerror}."
