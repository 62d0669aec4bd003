"""A search with its filters, and its hits."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import TypeVar

from plainpage.model.errors import Code, Error, Notice
from plainpage.model.options import invalid, whole_number
from plainpage.model.rules import HOST_NAME, MAX_DOMAIN_CHARS
from plainpage.model.urls import Target, literal_address, parse_target, within_domain
from plainpage.page import Page

MAX_DOMAINS = 300
# A name or an address, with or without a path. A leading "*." says what is so anyway.
_WRITTEN = re.compile(
    r"(?:https?://)?(?:\*?\.)?([^/:?#@\\]+)((?:/[\w.~%@+-]{1,100}){0,10})/?", re.I
)
_MAX_OPERATORS = 10
MAX_HITS = 100
MAX_QUERY_CHARS = 400
# fmt: off
LANGUAGES = {
    "US": "en", "GB": "en", "CA": "en", "AU": "en", "AE": "ar", "SE": "sv", "NO": "no", "DK": "da",
    "FI": "fi", "DE": "de", "AT": "de", "CH": "de", "FR": "fr", "ES": "es", "IT": "it", "NL": "nl",
    "BE": "nl", "PT": "pt", "PL": "pl", "CZ": "cs", "IL": "he", "SA": "ar", "BR": "pt", "MX": "es",
    "AR": "es", "JP": "ja", "KR": "ko", "CN": "zh", "TW": "zh", "RU": "ru", "TR": "tr",
}
# fmt: on
DAYS = {"d": 1, "w": 7, "m": 31, "y": 366, "1d": 1, "7d": 7, "30d": 30, "180d": 180}
_PERIODS = (("day", 1), ("week", 7), ("month", 31), ("year", 366))

_Item = TypeVar("_Item")


@dataclass(frozen=True, slots=True)
class Query:
    text: str
    is_news: bool
    country: str
    lang: str
    when: str | None
    limit: int
    include_domains: tuple[str, ...] = ()
    exclude_domains: tuple[str, ...] = ()
    since: date | None = None
    until: date | None = None
    """Both days are included."""

    @property
    def operators(self) -> str:
        """The domains as words of a query, as far as engines can take them."""
        include, exclude = self.include_domains, self.exclude_domains[:_MAX_OPERATORS]
        if len(include) > _MAX_OPERATORS or any(map(literal_address, include)):
            return ""  # a part of them would hide the rest
        included = " OR ".join(f"site:{domain}" for domain in include)
        return included or " ".join(f"-site:{domain}" for domain in exclude)

    @property
    def has_dates(self) -> bool:
        return bool(self.when or self.since or self.until)

    @property
    def earliest(self) -> datetime | None:
        starts = [datetime.now(UTC) - timedelta(DAYS[self.when])] if self.when else []
        starts += [datetime.combine(self.since, time(), UTC)] if self.since else []
        return max(starts, default=None)

    @property
    def period(self) -> str | None:
        """The shortest of day, week, month and year that reaches back to `earliest`."""
        now, earliest = datetime.now(UTC), self.earliest
        reaching = (n for n, days in _PERIODS if earliest and now - timedelta(days) <= earliest)
        return next(reaching, None)

    @property
    def is_whole_period(self) -> bool:
        """Whether `period` says all that the dates do."""
        return self.when not in (None, "180d") and not (self.since or self.until)

    def admits(self, place: str, published: str | None) -> bool:
        """A hit without a date is judged by its host and path alone."""
        is_included = not self.include_domains or is_within(place, self.include_domains)
        if not is_included or is_within(place, self.exclude_domains):
            return False
        if not published:
            return True
        moment, earliest = datetime.fromisoformat(published), self.earliest
        return moment >= (earliest or moment) and moment.date() <= (self.until or date.max)


class Found(list[_Item]):
    """A search's results, as a list that also says what it may be missing."""

    def __init__(self, results: Iterable[_Item] = (), warnings: Iterable[Notice] = ()) -> None:
        super().__init__(results)
        self.warnings = list(warnings)


@dataclass(frozen=True, slots=True)
class Hit:
    """One result of a web or news search."""

    title: str
    """The provider's title for the page, or else its URL."""
    url: str
    """The page's address, as the provider gave it."""
    snippet: str
    """The provider's excerpt, as plain text. It may be empty."""
    published: str | None = None
    """ISO 8601, in UTC. None if the provider states no date."""
    source: str | None = None
    """The publisher's name, or else the host."""
    page: Page | None = None
    """With `fetch=True`, the page, if it could be read."""
    error: Error | None = None
    """With `fetch=True`, why it could not be read. Exactly one of `page` and `error` is then set."""


def make_query(
    text: str | None,
    *,
    is_news: bool,
    country: str,
    lang: str | None = None,
    when: str | None = None,
    limit: int,
    include_domains: str | Sequence[str] = (),
    exclude_domains: str | Sequence[str] = (),
    since: date | None = None,
    until: date | None = None,
) -> Query:
    text = " ".join((text or "").encode(errors="replace").decode().split())
    if not text:
        raise Error(Code.MISSING_PARAM, "q is missing: give the words to search for.", option="q")
    if len(text) > MAX_QUERY_CHARS:
        raise invalid("q", f"must be at most {MAX_QUERY_CHARS} characters")
    if not re.fullmatch("[A-Za-z]{2}", country):
        raise invalid("country", "must be an ISO 3166-1 code of two letters, such as US")
    if lang and not re.fullmatch("[A-Za-z]{2}", lang):
        raise invalid("lang", "must be an ISO 639-1 code of two letters, such as en")
    if when and when not in DAYS:
        raise invalid("when", f"must be one of {', '.join(DAYS)}")
    country = "GB" if country.upper() == "UK" else country.upper()
    lang = (lang or LANGUAGES.get(country, "en")).lower()
    include = _domains("include_domains", include_domains)
    exclude = _domains("exclude_domains", exclude_domains)
    if include and all(is_within(domain, exclude) for domain in include):
        raise invalid("exclude_domains", "covers all of include_domains, so nothing could be found")
    limit = whole_number("limit", limit, 1, MAX_HITS)
    days = _day("since", since), _day("until", until)
    query = Query(text, is_news, country, lang, when or None, limit, include, exclude, *days)
    if query.earliest and query.until and query.earliest.date() > query.until:
        problem = f"end on {query.until}, before they start on {query.earliest.date()}"
        raise invalid("The search's dates", problem)
    return query


def _day(name: str, value: object) -> date | None:
    if value is not None and not isinstance(value, date):
        raise invalid(name, "must be a date")
    return value.date() if isinstance(value, datetime) else value


def _domains(name: str, given: object) -> tuple[str, ...]:
    """Lower-case ASCII names, from a list or from text with commas."""
    texts = [given] if isinstance(given, str) else given or ()
    if not isinstance(texts, list | tuple | set) or not all(isinstance(t, str) for t in texts):
        raise invalid(name, "must be a list of domains, such as example.com")
    entries = [entry.strip() for text in texts for entry in text.split(",", MAX_DOMAINS)]
    if len(entries) > MAX_DOMAINS:
        raise invalid(name, f"must have at most {MAX_DOMAINS} domains")
    return tuple(dict.fromkeys(_domain(name, entry) for entry in entries if entry))


def _domain(name: str, entry: str) -> str:
    with suppress(Error):
        if written := _WRITTEN.fullmatch(entry):
            target = parse_target(f"http://{written[1]}{written[2]}")
            if len(target.host) <= MAX_DOMAIN_CHARS and HOST_NAME.fullmatch(target.host):
                return place_of(target)
    advice = "give one such as example.com or example.com/blog, with no port"
    raise invalid(name, f"has {entry[:100]!a}, which is not a domain: {advice}")


def place_of(target: Target) -> str:
    return target.host + target.path.partition("?")[0].rstrip("/")


def is_within(place: str, domains: Sequence[str]) -> bool:
    """`place` is a host with any path. Paths match by whole segments, as hosts do by labels."""
    host, _, path = place.partition("/")
    return any(
        within_domain(host, domain) and f"{path}/".startswith(below and f"{below}/")
        for domain, _, below in (entry.partition("/") for entry in domains)
    )
