"""Which of a site's answers to believe. Only clear evidence replaces or removes a file.

An error page, a sign-in wall and an empty shell share no words across sites and languages. They
share what they do to a page: its text is gone, and little takes its place that is the page's own.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from functools import lru_cache
from heapq import nsmallest
from typing import NamedTuple
from urllib.parse import unquote
from zlib import crc32

from plainpage.engine.folder.folder import Entry
from plainpage.model.download import Version
from plainpage.model.words import UNSPACED

OUTAGE = "outage"
UNASKED = "The run ended before it was checked."
_SHRUNK = "Most of its text is gone and little took its place, as on an error or sign-in page."
_ALIKE = "It has lost its own text and now says what another page says, as an error page would."
_DETOUR = "It redirects to {}, which is not the same page, as it would to a sign-in page."

_WORD = re.compile(rf"[{UNSPACED}](?<=\w)|[^\W_{UNSPACED}]+")
_NUMBER = re.compile(r"\b[a-z]*\d[\da-z]*(?:[-:.,/][\da-f]+\b)*")
# The shares of a page's text that must be gone: for one page, and for pages that now agree.
_MOST, _MUCH = 0.6, 0.4
# A cut joins what was apart, which makes this many new phrases.
_SEAM = 5
_SENTENCE, _SHORT_PAGE = 20, 150
_PEERS = 12
_MANY_LOST = 5

Phrases = Counter[int]
"""A text as the runs of three words in it, by their hashes."""


class Redirect(NamedTuple):
    to: str
    is_permanent: bool


class Failure(NamedTuple):
    reason: str
    is_gone: bool = False


class Answers(dict[str, Entry | Redirect | Failure]):
    """By URL. They also have the new pages, and those that redirects lead to."""

    def note(self, url: str, answer: Entry | Redirect | Failure) -> None:
        """A page that was read stays so, whatever its URL gives later."""
        if not isinstance(self.get(url), Entry):
            self[url] = answer

    def note_page(self, asked: str, url: str, page: Entry) -> None:
        self.note(url, page)
        self.note(asked, Redirect(url, bool(page.version) and Version(*page.version).has_moved))


class Verdicts:
    """A page that was read and is neither `removed` nor `held` gets its file, or has it updated."""

    def __init__(
        self,
        files: Collection[str],
        answers: Answers,
        file_of: Callable[[str], Entry | None],
        text_of: Callable[[Entry | None], str],
        trusts: bool = False,
    ) -> None:
        """`files` are the URLs that have one. With `trusts`, no answer is doubted."""
        self._files, self._answers, self._text_of = files, answers, text_of
        self.pages = pages = {u: page for u, page in answers.items() if isinstance(page, Entry)}
        self._old = lru_cache(4 * _PEERS)(lambda url: _phrases(text_of(file_of(url)), url))
        self._new = lru_cache(4 * _PEERS)(lambda url: _phrases(text_of(pages[url]), url))
        self._sample = list(files)[:: len(files) // _PEERS + 1]
        """They show what every page of the site says."""
        self._newcomers = [url for url in pages if url not in files]
        moves = (answer for url in files if isinstance(answer := answers.get(url), Redirect))
        self._arrivals = Counter(move.to.partition("?")[0] for move in moves)
        self._sayers: dict[object, list[str]] = defaultdict(list)
        """For a few of each page's new phrases, and for its digest, the pages that have it."""
        self._marks: dict[str, list[object]] = {}
        self._changed: set[str] = set()
        for url in filter(pages.__contains__, files):
            marks = self._marks[url] = [pages[url].digest]
            if (file := file_of(url)) and file.is_changed_in(pages[url]):
                self._changed.add(url)
                marks += nsmallest(4, self._new(url) - self._old(url))
            for mark in marks:
                self._sayers[mark].append(url)
        self.removed: set[str] = set()
        self.held: dict[str, str] = {}
        """Why each of these pages keeps the file that it has, or gets none."""
        self.is_outage = self._decide(trusts)

    def _decide(self, trusts: bool) -> bool:
        """Returns whether the site seems to be down."""
        lost = failed = 0
        for url in self._files:
            doubt = None
            match answer := self._answers.get(url):
                case None:
                    self.held[url] = UNASKED
                case Failure(reason, is_gone=False):
                    self.held[url] = reason
                    failed += 1
                case Failure():
                    self.removed.add(url)
                    lost += 1
                case Redirect():
                    if not (doubt := not trusts and self._against_move(url, answer)):
                        self.removed.add(url)
                case Entry() if url in self._changed and not trusts:
                    doubt = self._against_change(url)
            if doubt:
                self.held[url] = doubt
                lost += 1
        if trusts:
            self.removed |= self._copies()
            return False
        self.held |= dict.fromkeys(self._new_pages_like_the_held(), _ALIKE)
        # A site that is going down may answer some requests with 404 and others with 503.
        troubled = lost + failed if lost >= _MANY_LOST else lost
        return troubled > max(1, sum(url in self._answers for url in self._files) / 2)

    def _copies(self) -> set[str]:
        """All but one of the pages with each text. One that always had it stays."""
        originals: dict[str, str] = {}
        for url in sorted(self._marks, key=self._changed.__contains__):
            originals.setdefault(self.pages[url].digest or url, url)
        return self._marks.keys() - originals.values()

    def _against_change(self, url: str) -> str | None:
        old, new = self._old(url), self._new(url)
        agreeing = [other for mark in self._marks[url] for other in self._sayers[mark][:3]]
        for other in agreeing:
            is_same = self._new(other) == new or self.pages[other].digest == self.pages[url].digest
            if is_same and self._old(other) != old:
                return _ALIKE
        if 10 * (old - new).total() < old.total():
            return None
        others = self._differing(url, [*self._sample, *agreeing])
        own, came = self._own(url, others), new - old
        if _has_shrunk(old, own, new):
            is_split = any(_has_half(self._new(u), own - new) for u in self._newcomers[:_PEERS])
            return None if is_split and (old & new).total() >= _SENTENCE else _SHRUNK
        unshared = [(came - self._new(other)).total() for other in others if other in self._marks]
        own_came = min(unshared, default=came.total())
        gone = (own - new).total()
        agrees = came.total() > 2 * own_came + 2
        is_replaced = gone >= _MUCH * own.total() and _is_little(own_came, gone)
        end = [*own][-len(own) // 5 :]  # a paywall takes this, while an edit takes here and there
        is_cut = 10 * sum(phrase in new for phrase in end) <= len(end) and own_came <= _SEAM
        return _ALIKE if agrees and (is_replaced or is_cut) else None

    def _against_move(self, url: str, redirect: Redirect) -> str | None:
        old, new = self._old(url), _phrases(self._text_of(self.pages[redirect.to]), url)
        others = [other for other in self._sample if other not in (url, redirect.to)]
        telling = _without(old, [self._old(other) for other in others]) or old
        if _has_half(new, telling):
            return None
        own = self._own(url, self._differing(url, others))
        path, (place, _, query) = _path(url), redirect.to.partition("?")
        leads_back = len(path) > 1 and path in unquote(query)
        is_crowded = self._arrivals[place] > 1
        # A page that has gone may lead to another of the site's, but one that has moved keeps some text.
        is_strange = redirect.to not in self._files and 5 * (old & new).total() < old.total()
        is_detour = not redirect.is_permanent or is_crowded or leads_back or is_strange
        return _DETOUR.format(redirect.to) if is_detour or _has_shrunk(old, own, new) else None

    def _new_pages_like_the_held(self) -> list[str]:
        """Those that a held page leads to, and those that say what a held page now says."""
        targets = {a.to for url in self.held if isinstance(a := self._answers.get(url), Redirect)}
        changed = [url for url in self.held if url in self.pages]
        doubted = [self._new(url) for url in [*changed[:_PEERS], *sorted(targets)[:_PEERS]]]

        def is_alike(url: str) -> bool:
            new = self._new(url)
            return any(10 * (new - other).total() <= new.total() for other in doubted)

        return [url for url in self._newcomers if doubted and (url in targets or is_alike(url))]

    def _differing(self, url: str, others: list[str]) -> list[str]:
        old = self._old(url)
        return [u for u in dict.fromkeys(others) if 10 * (old - self._old(u)).total() > old.total()]

    def _own(self, url: str, others: list[str]) -> Phrases:
        """The old text without what other pages said too, such as a menu."""
        old = self._old(url)
        own = _without(old, [self._old(other) for other in others])
        return own if own.total() >= min(old.total() / 10, _SENTENCE) else old


def _has_half(text: Phrases, part: Phrases) -> bool:
    return 2 * (part - text).total() <= part.total()


def _has_shrunk(old: Phrases, own: Phrases, new: Phrases) -> bool:
    came = (new - old).total()
    for text in (old, own) if own.total() >= _SENTENCE else (old,):
        gone = (text - new).total()
        if gone >= _MOST * text.total() and _is_little(came, gone):
            return True
    return False


def _is_little(came: int, gone: int) -> bool:
    """A long text is seldom an error, even where it replaces a longer one."""
    return came < max(gone / 5, min(0.6 * gone, _SHORT_PAGE))


def _without(text: Phrases, others: list[Phrases]) -> Phrases:
    left = set(text).difference(*others)
    return Counter({phrase: count for phrase, count in text.items() if phrase in left})


def _phrases(text: str, url: str = "") -> Phrases:
    """An error page may hold a time, a request's number or the page's address, so none counts."""
    text, path = text.replace("\\", ""), _path(url)
    for spelling in (path, unquote(path)) if len(path) > 1 else ():
        text = text.replace(spelling, " ")
    words = _WORD.findall(_NUMBER.sub("0", text.casefold()))
    # Where each character counts as a word, it takes twice as many to say as much.
    runs = (
        words[max(0, end - (6 if len(last) == 1 and last >= UNSPACED[0] else 3)) : end]
        for end, last in enumerate(words, 1)
    )
    return Counter(crc32(" ".join(run).encode(errors="replace")) for run in runs)


def _path(url: str) -> str:
    return "/" + url.partition("://")[2].partition("/")[2]
