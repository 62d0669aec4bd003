"""Take back a folder's last change."""

from collections.abc import Iterator
from pathlib import Path

from plainpage.engine.folder.folder import Folder, Report
from plainpage.engine.folder.records import DATABASE
from plainpage.model.errors import Code, Error


def undo(root: Path, *, redo: bool) -> Iterator[Report]:
    """Gives one report, whose changes count as reported only once the caller asks for more."""
    verb = "redo" if redo else "undo"
    if not (root / DATABASE).is_file():
        raise Error(Code.FILE_ERROR, f"There is nothing to {verb}: {root} has no {DATABASE}.")
    with Folder.open(root) as folder:
        if not folder.undo(redo=redo):
            raise Error(Code.FILE_ERROR, f"There is nothing more to {verb} in {root}.")
        report = folder.report()
        files = sum(
            1 for kind in ("crawl", "batch") for entry in folder.entries(kind) if entry.data
        )
        report.unchanged = max(
            0, files - sum(map(len, (report.added, report.changed, report.kept)))
        )
        yield report
        folder.mark_reported()
