"""Providers' results become hits: cleaned, once each, and within the query's filters."""

import html
import re
from contextlib import suppress
from datetime import UTC, datetime

from plainpage.engine.crawl.scope import clean, identity
from plainpage.engine.search.provider import Batch
from plainpage.engine.search.query import Found, Hit, Query, place_of
from plainpage.model.errors import Error
from plainpage.model.urls import Target, parse_target
from plainpage.model.warnings import Notice
from plainpage.model.words import tidy

# Only the tags that engines mark matches with: a snippet about HTML keeps its "<div>".
_HIGHLIGHT = re.compile(r"</?(?:b|strong|em|i|mark|span)(?: [^<>]*)?>")


class Sieve:
    def __init__(self, query: Query) -> None:
        self._query = query
        self.hits: dict[int, Hit] = {}
        self._outside: set[int] = set()
        self._undated: set[int] = set()
        """Whether kept or not, nothing says that they are within the dates."""
        self.warnings: list[Notice] = []
        self.warnings_if_short: list[Notice] = []

    @property
    def is_full(self) -> bool:
        return len(self.hits) >= self._query.limit

    @property
    def is_untouched(self) -> bool:
        return not (self.hits or self._outside or self._undated)

    def add(self, batch: Batch, asked: Query) -> set[int]:
        """Returns the identities of all its results. `asked` may be looser than the query."""
        self.warnings += batch.warnings
        query, identities = self._query, set()
        for result in batch.hits:
            try:
                target = parse_target(result.url if result.url.lower().startswith("http") else "")
            except Error:
                continue
            key, hit = _identity(target), _cleaned(result, target)
            identities.add(key)
            if key in self.hits or self.is_full:
                continue
            if not query.admits(place_of(target), hit.published):
                self._outside.add(key)
            elif hit.published or not query.has_dates or (asked.has_dates and batch.is_in_period):
                self.hits[key] = hit
            else:
                self._undated.add(key)
                if asked.has_dates:
                    self.hits[key] = hit
        return identities

    def found(self) -> Found[Hit]:
        warnings, kept = list(self.warnings), self.hits.keys()
        if count := len(self._undated & kept):
            unchecked = (
                f"The dates could not be checked for {count} of the hits, which state no date."
            )
            warnings.append(Notice("HITS_UNDATED", unchecked))
        if not self.is_full:
            warnings += self.warnings_if_short
            if count := len(self._outside - kept):
                removed = f"The filters removed {count} of the provider's results."
                warnings.append(Notice("HITS_FILTERED", removed))
            if count := len(self._undated - kept):
                removed = f"Having no date to check, {count} of the results were left out."
                warnings.append(Notice("HITS_FILTERED", removed))
        return Found(self.hits.values(), dict.fromkeys(warnings))


def _cleaned(hit: Hit, target: Target) -> Hit:
    source = _text(hit.source or "") or target.host.removeprefix("www.")
    return Hit(
        _text(hit.title) or hit.url, tidy(hit.url), _text(hit.snippet), _utc(hit.published), source
    )


def _identity(target: Target) -> int:
    return identity(clean(target).replace("://www.", "://", 1).rstrip("/"))


def _text(markup: str) -> str:
    return tidy(html.unescape(_HIGHLIGHT.sub("", markup)))


def _utc(date: str | None) -> str | None:
    """A time without a zone is taken as UTC, which is what the providers mean."""
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(date or "")
        moment = moment.astimezone(UTC) if moment.tzinfo else moment
        return f"{moment.replace(tzinfo=None).isoformat(timespec='seconds')}Z"
    return None
