"""What a crawl reports: each visit, and why it stopped."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple, Self

from plainpage.engine.result import Result
from plainpage.model.errors import Code, Error, Notice, codes_of, with_codes


class Outcome(StrEnum):
    READ = "read"
    FAILED = "failed"
    ROBOTS = "robots"
    DUPLICATE = "duplicate"
    OUT_OF_SCOPE = "out_of_scope"
    NOT_A_PAGE = "not_a_page"
    TRAP = "trap"
    ACTION = "action"
    SIGN_IN = "sign_in"
    UNMATCHED = "unmatched"


_SETTLED = {"read", "duplicate", "not_a_page", "out_of_scope", "unmatched"}


class Stop(StrEnum):
    COMPLETE = "complete"
    LIMIT = "limit"
    DEPTH = "depth"
    START_FAILED = "start_failed"
    SIGNED_OUT = "signed_out"
    CREDITS = "credits"
    TIME = "time"
    SIZE = "size"


STOP_REASONS = {
    Stop.COMPLETE: "No link was left to follow.",
    Stop.LIMIT: "The page limit was reached.",
    Stop.DEPTH: "The depth limit was reached.",
    Stop.START_FAILED: "The start page could not be read.",
    Stop.SIGNED_OUT: (
        "The site answers as if you were not signed in, so the sign-in seems to have ended. "
        "Sign in again, and give the new headers."
    ),
    Stop.CREDITS: "The key ran out of credits.",
    Stop.TIME: "The time limit was reached.",
    Stop.SIZE: "One reply has no room for more pages.",
}


class SkipError(Error):
    """We choose not to read the page, so it is not billed."""

    def __init__(self, outcome: Outcome, reason: str, is_redirect: bool = False) -> None:
        super().__init__(Code.FORBIDDEN, reason)
        self.outcome, self.is_redirect = outcome, is_redirect


@dataclass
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
    pattern: str | None = None
    stale: int = 0
    """How many pages in a row, down to this one, said nothing new."""
    found: list[str] = field(default_factory=list)
    too_deep: bool = False
    listed: list[str] = field(default_factory=list)
    """Found in a sitemap, and queued at this step's own depth."""
    warnings: list[Notice] = field(default_factory=list)
    """About the crawl as a whole, so whoever carries it on must give them too."""
    actions: list[str] = field(default_factory=list)
    """Those of the page's links that would act."""
    is_gone: bool = False
    """The site said that there is no such page."""
    lang: str | None = None
    editions: Sequence[Sequence[str]] = ()
    """The rules that it showed, by which other versions and languages are told."""
    left_out: Sequence[str] = ()
    """The other editions that it was the first to link to."""

    def dump(self) -> dict[str, Any]:
        return vars(self) | {"warning_codes": codes_of(self.warnings)}

    @classmethod
    def load(cls, stored: dict[str, Any]) -> Self:
        known = {name: stored[name] for name in cls.__dataclass_fields__ if name in stored}
        known["warnings"] = with_codes(stored.get("warnings", ()), stored.get("warning_codes"))
        return cls(**known)

    @property
    def leaves_gap(self) -> bool:
        """There may be a page here that the crawl did not get."""
        return not (self.outcome in _SETTLED or self.is_gone)


class Visit(NamedTuple):
    step: Step
    result: Result | None = None
    error: Error | None = None
