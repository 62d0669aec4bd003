"""A batch as the library shows it."""

from collections.abc import AsyncGenerator, Iterator
from dataclasses import dataclass

from plainpage.engine.background import iterate
from plainpage.engine.batch.run import Event
from plainpage.engine.folder.folder import Report
from plainpage.model.errors import Error
from plainpage.page import Page


@dataclass(frozen=True, slots=True)
class BatchResult:
    """One input of a batch. Exactly one of `page` and `error` is set."""

    source: str
    """The file, the archive or the URL, as you named it."""
    url: str | None
    page: Page | None
    error: Error | None


class Batch:
    """Iterate over it, once, to do the work. Results come as they are finished."""

    def __init__(self, events: AsyncGenerator[Event | Report]) -> None:
        self._events = iterate(events)
        self.skipped: dict[str, str] = {}
        """The reason for each input that is no document, such as an image in a folder."""
        self.report: Report | None = None
        """At the end, what changed in the folder, if there is one."""

    def __iter__(self) -> Iterator[BatchResult]:
        try:
            for event in self._events:
                if isinstance(event, Report):
                    self.report = event
                elif event.kind == "skipped":
                    self.skipped[str(event.item)] = str(event.error)
                elif event.kind == "failed" or event.output:
                    page = event.output.page if event.output else None
                    yield BatchResult(event.item.source, event.item.url, page, event.error)
        finally:
            self._events.close()
