"""One run's hold on a folder."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Self

import apsw

from plainpage.cli.folder.files import Files
from plainpage.cli.folder.inventory import INVENTORY, Entry, Inventory
from plainpage.cli.folder.journal import JOURNAL, Journal
from plainpage.cli.output import say
from plainpage.engine.crawl.hashes import Hashes
from plainpage.engine.crawl.plan import Plan
from plainpage.engine.crawl.visits import Outcome, Step, Visit
from plainpage.model.errors import Code, Error
from plainpage.model.request import Request


class SiteFolder:
    def __init__(self, root: Path, plan: Plan, request: Request, inventory: Inventory) -> None:
        self.inventory = inventory
        self.files = Files(root, plan.urls[0], ".jsonl" if request.chunk_size else ".md", inventory)
        self._journal = Journal(root, plan, request)
        counted = Hashes()
        written_by = self._journal.path.stat().st_mtime if self._journal.path.exists() else 0
        for step, file in self._journal.steps():
            if step.outcome in (Outcome.READ, Outcome.FAILED):
                counted.add(step.url)
            if file and step.final_url:
                self.files.adopt(step.final_url, file, step.digest or "", written_by)
        self.highest_limit = inventory.note("limit") or len(counted)
        """Of the earlier runs. The first release did not record it, so there it is the least."""

    @classmethod
    @contextmanager
    def open(cls, root: Path, plan: Plan, request: Request) -> Iterator[Self]:
        """Also explains what goes wrong with the folder while it is open."""
        root = root.resolve()
        for file in (root / JOURNAL, root / INVENTORY):
            if file.is_symlink():
                raise Error(Code.FILE_ERROR, f"{file} is a symbolic link, which is not followed.")
        try:
            root.mkdir(parents=True, exist_ok=True)
            with closing(Inventory(root)) as inventory:
                yield cls(root, plan, request, inventory)
        except BrokenPipeError:
            raise  # of stdout, not of the folder
        except OSError as failure:
            problem = f"Cannot write {failure.filename or root}: {failure.strerror}."
        except apsw.BusyError:
            problem = f"Another crawl is writing to {root}. Wait until it has ended."
        except (apsw.CorruptError, apsw.NotADBError):
            problem = f"{root / INVENTORY} is damaged. Delete it, and it will be made again."
        except apsw.Error as failure:
            problem = f"Cannot write {root / INVENTORY}: {failure}."
        else:
            return
        raise Error(Code.FILE_ERROR, problem)

    def earlier_steps(self) -> Iterator[Step]:
        """What earlier runs did, less failures and files since deleted, which are read again."""
        done = Hashes()
        for step, file in self._journal.steps():
            is_lost = file and not self.files.exists(file)
            if step.outcome != Outcome.FAILED and not is_lost and step.url not in done:
                done.add(step.url)
                yield step

    def add(self, visit: Visit) -> None:
        """The file before its journal line, so that the journal never promises a missing file."""
        step = visit.step
        if visit.error and step.depth == 0:
            return  # a mistyped URL must not claim the folder
        entry = None if visit.error else self.inventory.entry(step.final_url or "")
        # A page whose file was deleted may come back as a duplicate of its own copy.
        if visit.result or (entry and not self.files.exists(entry.path)):
            reply = self.inventory.reply(step.url)
            if reply and not self.files.put(reply):
                say(f"warning: {step.url} has changed, but you have edited its file, which stays.")
        self._journal.append(step, self._file_of(step))

    def _file_of(self, step: Step) -> str:
        entry = self.inventory.entry(step.final_url or "")
        return entry.path if entry else ""

    def replace_steps(self, steps: Iterable[Step]) -> None:
        lines = self._journal.encode((step, self._file_of(step)) for step in steps)
        self.files.write_whole(JOURNAL, lines)

    def relink(self) -> list[Entry]:
        return self.files.relink(is_local=bool(self.inventory.note("local_links")))
