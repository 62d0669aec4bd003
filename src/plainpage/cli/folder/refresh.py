"""Ask the site for every page again, and only then change the folder.

The files wait because one answer cannot tell a page that is gone from a site that is down.
"""

from dataclasses import dataclass

from plainpage.cli.folder.inventory import Changes
from plainpage.cli.folder.site import SiteFolder
from plainpage.cli.folder.verdicts import UNREACHED, Answer, Failure, Redirect, Sighting, judge
from plainpage.engine.crawl.visits import Outcome, Step, Stop, Visit
from plainpage.model.errors import Code

OUTAGE = "outage"
_GONE = (404, 410)
_EDITED = "You have edited this file. Delete it to let the refresh through."


@dataclass(frozen=True, slots=True)
class Report:
    changes: Changes
    relinked: list[dict[str, str]]
    kept: list[dict[str, str]]
    failed: list[dict[str, str]]
    unchanged: int
    stopped: str


class Refresh:
    def __init__(self, folder: SiteFolder, *, trusts: bool) -> None:
        self._folder, self._trusts = folder, trusts
        self._inventory, self._files = folder.inventory, folder.files
        self._known = {e.url: Sighting(e.digest, e.title) for e in self._inventory.entries()}
        self._answers: dict[str, Answer] = {}
        self._asked_as: dict[str, str] = {}
        """For each page that was read, the URL under which the inventory has its reply."""
        self._originals: list[str] = []
        self._failed: dict[str, str] = {}
        self._steps: list[Step] = []

    def add(self, visit: Visit) -> None:
        self._steps.append(visit.step)
        self.note(visit)

    def note(self, visit: Visit) -> None:
        step, error = visit.step, visit.error
        reply = self._inventory.reply(step.url) if step.final_url and not error else None
        if reply and step.final_url:
            answer: Answer = Redirect(step.final_url, reply.has_moved)
            if step.final_url not in self._asked_as:
                self._asked_as[step.final_url] = step.url
                self._answers[step.final_url] = Sighting(step.digest or "", reply.result.title)
                if step.outcome == Outcome.READ:
                    self._originals.append(step.final_url)
        elif error:
            is_gone = error.code == Code.UPSTREAM_ERROR and error.status_code in _GONE
            answer = Failure(error.message, is_gone)
            self._failed[step.url] = error.message
        else:
            answer = Failure(step.reason or step.outcome, is_gone=False)
        if step.url not in self._asked_as:
            self._answers[step.url] = answer

    @property
    def known(self) -> int:
        return len(self._known)

    @property
    def unanswered(self) -> int:
        """Pages with a file that failed or were refused, and so may have changed unseen."""
        answers = map(self._answers.get, self._known)
        return sum(isinstance(answer, Failure) and not answer.is_gone for answer in answers)

    def unconfirmed(self) -> list[str]:
        """The pages that no link led to, and those that seem gone, which get a second chance."""
        return [
            url
            for url in self._known
            if (answer := self._answers.get(url)) is None
            or (isinstance(answer, Failure) and answer.is_gone)
        ]

    def finish(self, stop: Stop, *, is_cut_short: bool) -> Report:
        verdicts = judge(self._known, self._answers, self._trusts)
        stopped = OUTAGE if verdicts.is_outage else stop.value
        if stopped in (OUTAGE, Stop.START_FAILED):
            return self._report(dict.fromkeys(self._known, "The site seems to be down."), stopped)
        kept = verdicts.kept
        if is_cut_short:
            kept |= dict.fromkeys(verdicts.removed, "It seems gone, but the limit was lowered.")
        self._add_pages(self._update_files(verdicts.removed - kept.keys(), kept))
        self._folder.replace_steps(self._steps)
        if UNREACHED not in kept.values():
            self._inventory.keep_only_replies([*self._answers])
        return self._report(kept, stopped, [(e.url, e.path) for e in self._folder.relink()])

    def _update_files(self, removed: set[str], kept: dict[str, str]) -> set[str]:
        """Adds the edited files to `kept`. Returns the digests that no new file may repeat."""
        digests = set()
        for entry in self._inventory.entries():
            url, answer = entry.url, self._answers.get(entry.url)
            # A file that the user deleted cannot be kept, and one that was never asked for can wait.
            if url in removed or (url in kept and answer and not self._files.exists(entry.path)):
                kept.pop(url, None)
                if not self._files.remove(entry):
                    kept[url] = _EDITED
                continue
            if url in kept:
                digests.add(entry.digest)
            elif not self._put(url):
                kept[url] = _EDITED
            if isinstance(answer, Sighting):
                digests.add(answer.digest)
        return digests

    def _add_pages(self, digests: set[str]) -> None:
        for url in self._originals:
            page = self._answers[url]
            assert isinstance(page, Sighting)
            if url not in self._known and not (page.digest and page.digest in digests):
                digests.add(page.digest)
                self._put(url)

    def _put(self, url: str) -> bool:
        reply = self._inventory.reply(self._asked_as[url])
        assert reply
        return self._files.put(reply)

    def _report(
        self, kept: dict[str, str], stopped: str, relinked: list[tuple[str, str]] | None = None
    ) -> Report:
        changes = self._inventory.unreported()
        news = {page["url"] for page in (*changes.added, *changes.changed)}
        paths = {entry.url: entry.path for entry in self._inventory.entries()}
        return Report(
            changes,
            relinked=[
                {"url": url, "file": path} for url, path in relinked or () if url not in news
            ],
            kept=[
                {"url": u, "file": path, "reason": kept[u]}
                for u, path in paths.items()
                if u in kept
            ],
            failed=[
                {"url": u, "reason": why} for u, why in self._failed.items() if u not in self._known
            ],
            unchanged=len(paths.keys() - news - kept.keys()),
            stopped=stopped,
        )
