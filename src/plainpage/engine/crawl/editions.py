"""Tell the other versions and languages of a site from the edition that a crawl started in.

An edition has its name at one place in its URLs, as in `/docs/1.2/`, `/docs-1.2/`, `index.fr.html`
or `?hl=fr`, or it is the one without a name. Such a name proves nothing, since `/it/` may be a
department and `/v8/` an engine. A language needs the site's own word: a switcher, hreflang or a
page's declared language. A version needs a switcher or a canonical link, or else pages that say the
same under both names. Whole numbers mostly name other things, so they need the most evidence.
"""

import re
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from functools import lru_cache
from heapq import nlargest
from itertools import islice
from typing import NamedTuple

from plainpage.concurrency.tasks import Timeslice
from plainpage.engine.crawl.plan import Plan
from plainpage.engine.result import Result
from plainpage.engine.trail import Trail
from plainpage.model.urls import without_anchor
from plainpage.model.words import UNSPACED

_CODES = (
    "ar bg bn ca cs da de el en es et fa fi fr he hi hr hu id it ja jp ko lt lv ms nb nl no pl pt "
    "ro ru sk sl sr sv ta th tr uk vi zh cn"
)
_LANGUAGE = rf"(?:{_CODES.replace(' ', '|')})(?:[-_](?:[a-z]{{2}}|han[st]|419)){{0,2}}"
_VERSION = r"(?:(?:v|version-|release-)?\d{1,4}(?:\.\d+|\.x)+|v\d+)(?:-?[a-z]+[.\d]*)?"
_STABLE = ("current", "latest", "stable")
_LATEST = (*_STABLE, "next")
# Other words, such as "dev", may stand beside the versions and name a part of the manual.
_ONLY_VERSIONS = (*_LATEST, "version", "number", "")
_OF_LANGUAGES = ("language", "translation")
_CHANNEL = rf"{'|'.join(_LATEST)}|dev(?:el(?:op)?)?|main|master|nightly|beta|unstable|legacy"
_KIND = re.compile(rf"(?i)(?P<language>{_LANGUAGE})|(?P<version>{_VERSION})|(?P<number>\d\d?)")
_NAME = re.compile(
    rf"(?i)(?:/({_LANGUAGE}|\d\d?)|[-/_]({_VERSION}|{_CHANNEL}))(?=[/?]|$)"
    rf"|\.({_LANGUAGE})(?=\.html?$)|[?&](?:hl|lang|language|locale)=({_LANGUAGE})(?=&|$)"
)
_OF_A_MANUAL = re.compile(
    rf"(?i)(?:^docs\.[^/]+|/(?:docs?|documentation|manual|reference))(?:/{_LANGUAGE})?/$"
)
_WORD = re.compile(rf"[{UNSPACED}]|[^\s{UNSPACED}]+")
_MAX_URLS = 5000
_MAX_NAMES = 6
_ENOUGH = 3
"""So many pages below its front page make a version. With fewer, it is a release or a product."""
_ENOUGH_FOR_A_NUMBER = 8
"""A numbered document has a few pages like every other's, such as its history. A manual has many."""
_MAX_COMPARED = 8
_COMPARED_CHARS = 20_000
# Two pages are alike if they have this share of their phrases in common, and more than a heading.
_SHARED, _HEADING = 0.7, 20


class Rule(NamedTuple):
    """At this place in a URL, names of the kind of `other` are not ours, unless they are `own`.

    Without a place, `other` is the address of one translation that has no name.
    """

    place: str
    own: str
    other: str


class _Address:
    """A URL, with the names in it that may be an edition's."""

    def __init__(self, url: str) -> None:
        text = without_anchor(url).partition("://")[2].removesuffix("index.html").rstrip("/")
        self.url, self.text = url, text
        self.names: dict[str, str] = {}
        """By their place: all before a name in the path, or else "." or "?"."""
        self.without: dict[str, str] = {}
        """For each place, the address without its name."""
        for found in islice(_NAME.finditer(text), _MAX_NAMES):
            before, sign, after = text[: found.start()], found[0][0], text[found.end() :]
            place = before + sign if sign in "-/_" else sign.replace("&", "?")
            self.names[place], self.without[place] = found[found.lastindex or 0], before + after

    def name_at(self, place: str) -> str | None:
        """Empty for the edition without a name, and None if the address does not pass the place."""
        passes = place in ".?" or f"{self.text}/".startswith(f"{place[:-1]}/")
        return self.names.get(place, "" if passes else None)

    def page_at(self, place: str) -> str:
        """What follows the name, which is equal in all versions. Empty for the front page."""
        return self.without.get(place, self.text)[len(place) - 1 :]


_address = lru_cache(2048)(_Address)  # most links stand on many pages
_Switches = dict[_Address, str]
"""As in a `Trail`."""
_Pages = dict[str | None, dict[str, str]]
"""For each version, the URLs of the pages below its front page."""


class Editions:
    def __init__(
        self,
        plan: Plan,
        is_known: Callable[[str], bool],
        read: Callable[[str], Awaitable[Result | None]],
    ) -> None:
        self._wanted = " ".join(plan.include_paths).replace("\\", "")
        """An edition that a pattern spells out is never left out."""
        self._is_known, self._read = is_known, read
        self._own: dict[str, str] = {}
        self._others: defaultdict[str, set[str]] = defaultdict(set)
        self._compared: set[tuple[str, str]] = set()
        # A comparison costs requests that are no visits, so a small crawl makes few.
        is_one_page = plan.depth == 0 and not plan.sitemap_at_top
        self._most_compared = 0 if is_one_page else min(_MAX_COMPARED, plan.limit // 2)

    async def start_at(self, url: str, links: Sequence[str], lang: str | None) -> None:
        self._start, self._lang = await _addresses([url, *links]), lang or ""
        self._start_versions = _versioned(self._start)

    def apply(self, rules: Sequence[Sequence[str]]) -> None:
        for place, own, other in rules:
            self._own |= {place: own} if place else {}
            self._others[place].add(other)

    def other(self, url: str) -> str | None:
        """What to call the edition that the URL belongs to, unless that is ours."""
        if self._others[""] and _address(url).text in self._others[""]:
            return "translations"
        for place, own in self._own.items():
            name = _address(url).name_at(place)
            if name is None or name == own or _kind(name) not in self._others[place]:
                continue
            if not (name and re.search(rf"\b{re.escape(name)}\b", self._wanted)):
                folder = f"{_prefix(place, name)}/".partition("/")[2]
                return (name or "the default") if place in ".?" else f"/{folder}"
        return None

    async def learn(self, trail: Trail, listed: Sequence[str]) -> list[Rule]:
        """The new rules that a page and the sitemaps' `listed` pages show. They hold at once."""
        kinds = trail.switches or {}
        switches = dict(zip(await _addresses([*kinds]), kinds.values(), strict=False))
        addresses = [*await _addresses([trail.final_url, *trail.links, *listed]), *switches]
        rules, languages = [], self._languages(trail.lang or "", addresses, switches)
        for shown in (languages, self._versions(addresses, switches)):
            async for rule in shown:
                is_the_starts = rule.other == "" == self._start[0].name_at(rule.place)
                if not is_the_starts and rule.other not in self._others[rule.place]:
                    rules.append(rule)
                    self.apply([rule])
        return rules

    async def _languages(
        self, lang: str, addresses: list[_Address], switches: _Switches
    ) -> AsyncIterator[Rule]:
        here, timeslice, shown = addresses[0], Timeslice(), defaultdict[str, set[str]](set)
        for place, name in _shown_languages(here, lang, switches):
            shown[place].add(name)
        if not shown and lang[:2] == self._lang[:2]:
            twins = {link.text for link, kind in switches.items() if kind == "translation"}
            for twin in sorted(twins - {here.text, self._start[0].text}):
                yield Rule("", "", twin)
        for place, names in shown.items():
            await timeslice.share()
            own, first = self._choose(place, names, addresses), self._start[0].name_at(place)
            # If none is in the language of the start page, they may be a school's courses.
            is_course = own not in ("", first) and self._lang and not _speaks(own, self._lang)
            if place in self._own or not is_course:
                for kind in sorted({_kind(name) for name in names if name or own}):
                    yield Rule(place, own, kind)

    async def _versions(
        self, addresses: list[_Address], switches: _Switches
    ) -> AsyncIterator[Rule]:
        here, timeslice = addresses[0], Timeslice()
        linked = {address.text for address in addresses}
        for place, named in _versioned(addresses).items():
            await timeslice.share()
            names = {link.names[place] for link in (*named, *self._start_versions.get(place, ()))}
            # Elsewhere numbers count pages or months, or name shops whose pages are all alike.
            are_numbers = {*map(_kind, names)} == {"number"}
            if are_numbers and not _OF_A_MANUAL.search(place):
                continue
            # The version without a name shows itself by pages that a named one has too.
            bare = {link.without[place] for link in named if link.page_at(place)}
            bare = {text for text in bare if text in linked or self._is_known(text)}
            if len(bare) >= _ENOUGH or here.without.get(place, here.text) in bare:
                names.add("")
            if len(names) < 2:
                continue
            own, pages = self._choose(place, names, addresses), _pages_by_name(place, addresses)
            shown = _shown_versions(here, place, own, names, pages, switches)
            if are_numbers:  # a canonical link may lead to the first page of a list
                shown = set()
                names = {name for name in names if self._shares_many(place, own, name, pages)}
            for name in sorted(names - {own}):
                if _kind(name) in self._others[place]:
                    continue
                if name in shown or await self._are_alike(place, own, name, pages):
                    yield Rule(place, own, _kind(name))

    def _choose(self, place: str, names: set[str], addresses: list[_Address]) -> str:
        """Our edition: that of the start page, or else the one that it links to most."""
        first = self._start[0].name_at(place)
        if place in self._own or first:
            return self._own.get(place, first or "")
        linked = Counter(address.name_at(place) for address in self._start)
        unnamed = {link.text for link in (*self._start, *addresses) if link.name_at(place) == ""}
        if len(unnamed) > 1:  # or a page without a name is only an alias
            if first == "" and "" in names:
                return ""
            if "language" in map(_kind, names) and not any(_speaks(n, self._lang) for n in names):
                names = {*names, ""}

        def preference(name: str) -> tuple[object, ...]:
            is_usual = name in ("", "en", *_STABLE)
            numbers = [*map(int, re.findall(r"\d{1,9}", name))]
            return _speaks(name, self._lang), name == first, linked[name], is_usual, numbers, name

        return max(names, key=preference)

    def _shares_many(self, place: str, own: str, name: str, pages: _Pages) -> bool:
        shared = (self._is_ours(place, own, page, pages) for page in pages[name])
        return sum(shared) >= _ENOUGH_FOR_A_NUMBER

    def _is_ours(self, place: str, own: str, page: str, pages: _Pages) -> bool:
        """Whether our version is known to have this page too."""
        return page in pages[own] or self._is_known(_prefix(place, own) + page)

    async def _are_alike(self, place: str, own: str, name: str, pages: _Pages) -> bool:
        """Reads a few pages of version `name`, and ours of the same paths, known ones first."""
        is_spent = (place, name) in self._compared or len(self._compared) == self._most_compared
        if is_spent or len(urls := pages[name]) < _ENOUGH:
            return False
        self._compared.add((place, name))
        ours, theirs, prefix = [], [], _prefix(place, own)
        for page in nlargest(_ENOUGH, urls, lambda page: self._is_ours(place, own, page, pages)):
            # Our address is a guess, so it comes second: the twin of a link that acts would act.
            twin = urls[page].replace(_prefix(place, name), prefix, 1)
            theirs.append(await self._phrases(urls[page], place, name))
            ours.append(await self._phrases(twin, place, own) if theirs[-1] else set())
        everywhere = set.intersection(*filter(None, ours)) if any(ours) else set()  # a footer, say
        pairs = [(a - everywhere, b - everywhere) for a, b in zip(ours, theirs, strict=True)]
        alike = sum(len(a & b) > max(_SHARED * max(len(a), len(b)), _HEADING) for a, b in pairs)
        return 2 * alike > _ENOUGH

    async def _phrases(self, url: str, place: str, name: str) -> set[tuple[str, ...]]:
        """A page's runs of three words. It has none if it fails, or leads to another version."""
        page = await self._read(url)
        if not page or _address(page.final_url or url).name_at(place) != name:
            return set()
        words = _WORD.findall(page.content[:_COMPARED_CHARS])
        return {*zip(words, words[1:], words[2:], strict=False)}


async def _addresses(urls: list[str]) -> list[_Address]:
    addresses, timeslice = [], Timeslice()
    for url in urls[:_MAX_URLS]:
        await timeslice.share()
        addresses.append(_address(url))
    return addresses


def _versioned(addresses: list[_Address]) -> dict[str, list[_Address]]:
    """For each place on the first one's host, those that have a name there which is no language."""
    site, found = addresses[0].text.partition("/")[0] + "/", defaultdict(list)
    for address in addresses:
        for place, name in address.names.items():
            if _kind(name) != "language" and place.startswith(site):
                found[place].append(address)
    return found


def _pages_by_name(place: str, addresses: list[_Address]) -> _Pages:
    pages: _Pages = defaultdict(dict)
    for address in addresses:
        if page := address.page_at(place):
            pages[address.name_at(place)][page] = address.url
    return pages


def _shown_versions(
    here: _Address, place: str, own: str, names: set[str], pages: _Pages, switches: _Switches
) -> set[str]:
    """Those of the `names` that the page's switcher shows to be versions, if it has one."""
    page, this = here.page_at(place), here.name_at(place)
    if not any(len(pages[name]) >= _ENOUGH for name in names & {own, this}):
        return set()
    labelled = names & {link.name_at(place) for link, kind in switches.items() if kind == "version"}
    # One without such labels links to this very page in another version, and to no other of that.
    has_twin = any([*pages[name]] == [page] for name in names - {this})
    if not (labelled - {this} or (has_twin and any(_kind(name) in _LATEST for name in names))):
        return set()
    offered = labelled | {name for name in names if page in pages[name]}
    return {name for name in offered if _kind(name) in _ONLY_VERSIONS}


def _shown_languages(here: _Address, lang: str, switches: _Switches) -> Iterator[tuple[str, str]]:
    """The places and names of the languages that a page says it is in, or links to."""
    others = {link.text: link for link, kind in switches.items() if kind in _OF_LANGUAGES}
    for place, name in here.names.items():
        if _speaks(name, lang):
            yield place, name
        if _kind(name) == "language" and here.without[place] in others:
            yield from ((place, name), (place, ""))
    stated = {here.text, *(link.text for link in switches)}
    for link in others.values():
        for place, name in link.names.items():
            if _kind(name) == "language":
                yield place, name
                if link.without[place] in stated and link.page_at(place):
                    yield place, ""


def _prefix(place: str, name: str) -> str:
    return place + name if name else place[:-1]


@lru_cache(256)
def _kind(name: str) -> str:
    """A word such as "dev" is a kind of its own, since it may also name a part of a manual."""
    return (found.lastgroup if (found := _KIND.fullmatch(name)) else "") or name.lower()


def _speaks(name: str, lang: str) -> bool:
    return _kind(name) == "language" and name[:2].lower() == lang[:2].lower()
