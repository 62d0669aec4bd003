"""What a crawl reports: each visit, and why it stopped."""

from dataclasses import dataclass, field
from enum import StrEnum

from plainpage.engine.result import Result
from plainpage.model.errors import Error


class Outcome(StrEnum):
    READ = "read"
    FAILED = "failed"
    ROBOTS = "robots"
    DUPLICATE = "duplicate"
    OUT_OF_SCOPE = "out_of_scope"
    NOT_A_PAGE = "not_a_page"
    TRAP = "trap"


class Stop(StrEnum):
    COMPLETE = "complete"
    LIMIT = "limit"
    DEPTH = "depth"
    START_FAILED = "start_failed"
    CREDITS = "credits"
    TIME = "time"


STOP_REASONS = {
    Stop.COMPLETE: "Every page in scope was visited.",
    Stop.LIMIT: "The page limit was reached.",
    Stop.DEPTH: "The depth limit was reached.",
    Stop.START_FAILED: "The start page could not be read.",
    Stop.CREDITS: "The key ran out of credits.",
    Stop.TIME: "The time limit was reached.",
}


@dataclass(slots=True)
class Step:
    """What one visit changed. Replaying its steps puts a crawl back where it was.

    Jobs and crawl folders store these as JSON: add fields only with a default.
    """

    url: str
    depth: int
    outcome: str
    reason: str | None = None
    final_url: str | None = None
    digest: str | None = None
    gist: str | None = None
    stale: int = 0
    """How many pages in a row, down to this one, said nothing new."""
    found: list[str] = field(default_factory=list)
    too_deep: bool = False
    listed: list[str] = field(default_factory=list)
    """Found in a sitemap, and queued at this step's own depth."""
    warnings: list[str] = field(default_factory=list)
    """About the crawl as a whole, so whoever carries it on must give them too."""


@dataclass(frozen=True, slots=True)
class Visit:
    step: Step
    result: Result | None = None
    error: Error | None = None
