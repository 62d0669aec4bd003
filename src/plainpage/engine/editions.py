"""Tell the other versions and languages of a site from the edition that a crawl started in.

An edition has its name at one place in its URLs, as in `/docs/1.2/`, `index.fr.html` or `?hl=fr`, or
it is the one without a name. Such a name proves nothing, since `/it/` may be a department. So a
place counts only on the site's own evidence: a switcher, hreflang, a canonical link, a page's
declared language, or several paths that exist under both names.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from plainpage.model.document import Document
from plainpage.model.urls import web_url, without_anchor

_CODES = (
    "ar bg bn ca cs da de el en es et fa fi fr he hi hr hu id it ja jp ko lt lv ms nb nl no pl pt "
    "ro ru sk sl sr sv ta th tr uk vi zh cn"
)
_ENDONYMS = (
    "english|deutsch|fran[cç]ais|espa[nñ]ol|portugu[eê]s|italiano|nederlands|polski|svenska|dansk"
    "|norsk|suomi|magyar|čeština|română|türkçe|català|bahasa|tiếng việt|русский|українська"
    "|ελληνικά|中文|日本語|한국어|العربية|فارسی|עברית|हिन्दी|ไทย"
)
_LANGUAGE = rf"(?:{_CODES.replace(' ', '|')})(?:[-_](?:[a-z]{{2}}|han[st]|419)){{0,2}}"
_VERSION = r"(?:(?:v|version-|release-)?\d{1,4}(?:\.\d+|\.x)+|v\d+)(?:-?[a-z]+[.\d]*)?"
_STABLE = ("current", "latest", "stable")
_CHANNEL = rf"{'|'.join(_STABLE)}|next|dev(?:el(?:op)?)?|main|master|nightly|beta|unstable|legacy"
_KIND = re.compile(
    rf"(?P<language>{_LANGUAGE})|(?P<version>{_VERSION})|(?P<number>\d\d?)|{_CHANNEL}", re.I
)
_NAME = re.compile(
    rf"/({_LANGUAGE}|{_VERSION}|\d\d?|{_CHANNEL})(?=[/?]|$)"
    rf"|\.({_LANGUAGE})(?=\.html?$)|[?&](?:hl|lang|language|locale)=({_LANGUAGE})(?=&|$)",
    re.I,
)
_LABEL = re.compile(
    rf".{{0,12}}(?P<language>{_ENDONYMS}).{{0,16}}|(?:\S+ )?(?P<version>{_VERSION}|\d\d?)"
    rf"(?: \(.*\)| lts| (?:{_CHANNEL}))?|(?P<channel>{_CHANNEL})(?: version| \(.*\))?",
    re.I,
)
_HREFLANG = re.compile(r"<(?:link|a)\s[^<>]{0,500}?\bhreflang=[^<>]{0,500}")
_ATTRIBUTE = re.compile(r"""\s(href|hreflang)=["']?([^\s"']+)""")
_MAX_LABEL_CHARS = 40
_MAX_URLS = 5000
_ENOUGH = 3
"""So many pages below its front page make an edition. With fewer, it is a release or a product."""


class Rule(NamedTuple):
    """At this place in a URL, names of the kind of `other` are not ours, unless they are `own`.

    Without a place, `other` is the address of one translation that has no name.
    """

    place: str
    own: str
    other: str


class _Mark(NamedTuple):
    name: str
    bare: str
    """The address without it."""


def switches_of(page: Document, html: str) -> dict[str, str]:
    """The links that say that they lead to an edition, each with the kind that it names."""
    base, found = page.anchors.base, {page.canonical: "version"}
    for href, text in zip(page.anchors.hrefs, page.anchors.texts, strict=True):
        if len(text := text.strip()) <= _MAX_LABEL_CHARS and (label := _LABEL.fullmatch(text)):
            found[web_url(base, href)] = (label["channel"] or label.lastgroup or "").lower()
    for tag in _HREFLANG.findall(html) if "hreflang=" in html else ():
        stated = dict(_ATTRIBUTE.findall(tag))
        lang, ours = stated.get("hreflang", "").lower(), (page.lang or "").lower()
        if lang not in ("x-default", ours) and (tag.startswith("<link") or "alternate" in tag):
            url = web_url(base, stated.get("href", "").replace("&amp;", "&"))
            found[url] = "translation" if ours[:2] not in ("", lang[:2]) else "language"
    return {url: kind for url, kind in found.items() if url}


def _address(url: str) -> str:
    return without_anchor(url).partition("://")[2].removesuffix("index.html").rstrip("/")


def _marks(address: str) -> dict[str, _Mark]:
    """By their place. That of a folder's name is the address before it."""
    marks = {}
    for found in _NAME.finditer(address):
        before, after = address[: found.start()], address[found.end() :]
        place = f"{before}/" if found[1] else found[0][0].replace("&", "?")
        marks[place] = _Mark(found[found.lastindex or 0], before + after)
    return marks


def _name_at(place: str, address: str) -> str | None:
    """Empty for the edition without a name, and None if the address does not pass the place."""
    if place.endswith("/") and not f"{address}/".startswith(place):
        return None
    return mark.name if (mark := _marks(address).get(place)) else ""


def _kind(name: str) -> str:
    """A word such as "dev" is a kind of its own, since it may also name a part of a manual."""
    return (found.lastgroup if (found := _KIND.fullmatch(name)) else "") or name.lower()


def _speaks(name: str, lang: str | None) -> bool:
    return _kind(name) == "language" and name[:2].lower() == (lang or "")[:2].lower()


class Editions:
    def __init__(self, wanted: Sequence[str]) -> None:
        """An edition that one of the `wanted` patterns spells out is never left out."""
        self._wanted = " ".join(wanted).replace("\\", "")
        self._own: dict[str, str] = {}
        self._others: defaultdict[str, set[str]] = defaultdict(set)
        self._start: list[str] = []
        """The start page, and its links."""
        self._lang: str | None = None

    def start_at(self, url: str, links: Sequence[str], lang: str | None) -> None:
        self._start, self._lang = [*map(_address, [url, *links[:_MAX_URLS]])], lang

    def apply(self, rules: Sequence[Sequence[str]]) -> None:
        for place, own, other in rules:
            self._own |= {place: own} if place else {}
            self._others[place].add(other)

    def other(self, url: str) -> str | None:
        """What to call the edition that the URL belongs to, unless that is ours."""
        if not self._others:
            return None
        if (address := _address(url)) in self._others[""]:
            return "translations"
        for place, own in self._own.items():
            name = _name_at(place, address)
            if name in (None, own) or _kind(name or "") not in self._others[place]:
                continue
            if not (name and re.search(rf"\b{re.escape(name)}\b", self._wanted)):
                folder = f"/{place.partition('/')[2]}{name}".rstrip("/")
                return f"{folder}/" if place.endswith("/") else name or "the default"
        return None

    def rules_from(
        self,
        url: str,
        lang: str | None,
        links: Sequence[str],
        switches: dict[str, str],
        is_known: Callable[[str], bool],
    ) -> list[Rule]:
        """What one more page shows. `links` may hold those of sitemaps too, after its own."""
        here, addresses = _address(url), [*map(_address, [url, *links[:_MAX_URLS]])]
        shown: defaultdict[str, set[str]] = defaultdict(set)
        named = {_address(link): kind for link, kind in switches.items()}
        twins = {link for link, kind in named.items() if kind == "translation"}
        named |= dict.fromkeys(twins, "language")
        for place, name in (*_switched(here, lang, named), *self._parallel(addresses, is_known)):
            shown[place].add(name)
        is_unnamed = not shown and (lang or "")[:2] == (self._lang or "")[:2]
        rules = [
            Rule("", "", twin) for twin in sorted(twins - {here, self._start[0]}) if is_unnamed
        ]
        for place, names in shown.items():
            own = self._own.get(place)
            if own is None and (own := self._choose(place, names, addresses)) is None:
                continue
            kinds = {_kind(name) for name in names if name != own or _kind(own) == "language"}
            kinds -= {""} if _name_at(place, self._start[0]) == "" else set()
            rules += [Rule(place, own, kind) for kind in sorted(kinds - self._others[place])]
        return rules

    def _parallel(
        self, addresses: list[str], is_known: Callable[[str], bool]
    ) -> Iterator[tuple[str, str]]:
        """The versions that share several paths with another."""
        names: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
        for address in addresses:
            for place, (name, bare) in _marks(address).items():
                if _kind(name) not in ("language", "number") and len(bare) > len(place):
                    names[place, bare].add(name)
        listed, shared = set(addresses), Counter[tuple[str, str]]()
        for (place, bare), found in names.items():
            found.update([""] if bare in listed or is_known(bare) else [])
            ours = _name_at(place, self._start[0])
            found.update([ours] if ours and is_known(f"{place}{ours}/{bare[len(place) :]}") else [])
            shared.update((place, name) for name in found if len(found) > 1)
        return (version for version, paths in shared.items() if paths >= _ENOUGH)

    def _choose(self, place: str, names: set[str], addresses: list[str]) -> str | None:
        """The start page's name, or else the one that is linked to most. None if it is no edition."""
        kinds = {*map(_kind, names)}
        linked = Counter(_name_at(place, address) for address in self._start)
        pages = Counter(_name_at(place, address) for address in {*self._start, *addresses})
        is_language, first = "language" in kinds, _name_at(place, self._start[0])
        is_bare_shown = first == "" and "" in names and pages[""] > 1  # or it is only an alias
        if is_language and pages[""] > 1 and not any(_speaks(name, self._lang) for name in names):
            names = {*names, ""}

        def preference(name: str) -> tuple[object, ...]:
            is_usual = name in ("", "en", *_STABLE)
            numbers = [*map(int, re.findall(r"\d{1,9}", name))]
            return _speaks(name, self._lang), name == first, linked[name], is_usual, numbers, name

        own = "" if is_bare_shown else first or max(names, key=preference)
        if is_language:
            # If none is in the language of the start page, they may be a school's courses.
            return own if first or not (own and self._lang) or _speaks(own, self._lang) else None
        below = pages[own] - (f"{place}{own}" in {*self._start, *addresses})
        return own if below >= _ENOUGH and not {_kind(own), *kinds} <= {"number", ""} else None


def _switched(here: str, lang: str | None, named: dict[str, str]) -> Iterator[tuple[str, str]]:
    """The places and names of the editions that a page says it is in, or links to."""
    for place, (name, bare) in _marks(here).items():
        if _speaks(name, lang):
            yield place, name
        if bare in named and (named[bare] == "language") == (_kind(name) == "language"):
            yield from ((place, name), (place, ""))
    for address, said in named.items():
        for place, (name, bare) in _marks(address).items():
            if _kind(name) == said or (said == "version" and _kind(name) != "language"):
                yield place, name
                if (bare == here or bare in named) and len(bare) > len(place):
                    yield place, ""
