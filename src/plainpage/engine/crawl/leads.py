"""How likely a link is to lead to an answer, by its address and by what pages say of it."""

import re
from collections import Counter
from collections.abc import Iterable
from urllib.parse import unquote

from plainpage.concurrency.tasks import Timeslice
from plainpage.reading.ranking import rarity_of
from plainpage.reading.terms import Hits, Question, languages_of

# Where no link has the question's words, a page that lists the others is the one to read.
_LISTING = re.compile(
    r"(?i)(?:(?:table of|general|keyword|alphabetical|all) )?"
    r"(?:index|contents|site ?map|documentation|docs|guides?|manual|reference)"
)
_LISTING_PROMISE = 0.3
_SCATTERED_WEIGHT = 0.5
_INHERITED = 0.2
_ADDRESS_WEIGHT = 0.5
# A site's menu often shows the pages of a folder only from within it.
_NEW_FOLDER = 0.07
# Whoever starts in a folder most likely asks about that part of the site.
_ELSEWHERE = 0.1


class Leads:
    def __init__(self, query: str, lang: str | None, start: str = "") -> None:
        self._home = start.partition("?")[0].rpartition("/")[0] + "/"
        self._question = Question(query, languages_of(lang, Counter(), query))
        self._hits: dict[str, list[Hits]] = {}
        """Those of a link's address, and then with those of each of its labels."""
        self._spread: Counter[str] = Counter()
        self._inherited: dict[str, float] = {}
        self._folders: set[str] = set()
        self._likeness: dict[str, float] = {}

    def likeness(self, url: str) -> float:
        """The share of the question that the link has, where rare words count for more."""
        return self._likeness.get(url, 0)

    def promise(self, url: str) -> float:
        """Also by the page that it was found on, and by whether it leads to more links."""
        is_new = _folder_of(url) not in self._folders
        return self._likeness.get(url, 0) + self._inherited.get(url, 0) + _NEW_FOLDER * is_new

    def follow(self, url: str) -> None:
        self._folders.add(_folder_of(url))

    def matches(self, url: str) -> bool:
        return any(self._hits[url])

    async def note(self, labels: Iterable[tuple[str, list[str]]], parent: str = "") -> None:
        """Links, each with the words that stand for it on the page `parent`."""
        self.follow(parent)
        changed, timeslice, inherited = [], Timeslice(), _INHERITED * self.promise(parent)
        for url, texts in labels:
            await timeslice.share()
            if url not in self._hits:
                self._hits[url] = [self._question.hits(unquote(url.split("/", 3)[-1]))]
                self._inherited[url] = inherited - _ELSEWHERE * (not url.startswith(self._home))
                self._spread.update(self._hits[url][0].keys())
            known = self._hits[url]
            for text in texts:
                if _LISTING.fullmatch(text) and url.startswith(self._home):
                    self._inherited[url] = max(self._inherited[url], _LISTING_PROMISE)
                if (hits := _best([known[0], self._question.hits(text)])) not in known:
                    self._spread.update(hits.keys() - _best(known).keys())
                    known.append(hits)
            changed.append(url)
        rarity = {t: rarity_of(self._spread[t], len(self._hits)) ** 2 for t in self._question.terms}
        whole = (1 + _SCATTERED_WEIGHT) * sum(rarity.values()) or 1
        for url in filter(self.matches, changed):
            await timeslice.share()
            *each, together = [
                sum(rarity[term] * weight for term, weight in hits.items())
                for hits in (*self._hits[url], _best(self._hits[url]))
            ]
            self._likeness[url] = (
                max(each) + _ADDRESS_WEIGHT * each[0] + _SCATTERED_WEIGHT * together
            ) / whole


def _folder_of(url: str) -> str:
    """Many sites end the address of every page in a slash."""
    return url.rstrip("/").rpartition("/")[0]


def _best(several: list[Hits]) -> Hits:
    return dict(sorted(pair for hits in several for pair in hits.items()))
