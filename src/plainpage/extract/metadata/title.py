"""The titles that a page states for itself, and which of them is the title."""

import re
from collections import Counter
from html import unescape

from plainpage.document.words import UNSPACED, tidy
from plainpage.extract.layout import Layout, Run, text_of
from plainpage.extract.metadata.head import Head
from plainpage.extract.metadata.jsonld import Graph

_SEPARATOR = re.compile(r" (?:[-–—|·•»«›~/>]+|::) | ?[|｜] ?")
_TOKEN = re.compile(f"[{UNSPACED}]|[^\\W{UNSPACED}]+")
_MAX_CHARS = 500


def tokens(text: str) -> frozenset[str]:
    return frozenset(_TOKEN.findall(text.lower()))


def likeness(these: frozenset[str], those: frozenset[str]) -> float:
    """Dice's coefficient."""
    return 2 * len(these & those) / (len(these) + len(those) or 1)


class Titles:
    def __init__(self, head: Head, graph: Graph) -> None:
        self.site_name = _site_name(head, graph)
        host, _, path = (head.base or "//").partition("//")[2].partition("/")
        names = (self.site_name or "", host.removeprefix("www."), *host.split(".")[:-1])
        self._brands = {_squash(name) for name in names} - {"", "www"}
        self._slug = tokens(path.partition("?")[0].rstrip("/").rpartition("/")[2])
        self._is_article = head.first("og:type") == "article" or bool(graph.first("headline"))
        social = head.first("og:title", "twitter:title")
        structured = graph.first("headline") or graph.first("name")
        whole = [
            tidy(unescape(text or ""))[:_MAX_CHARS] for text in (head.title, social, structured)
        ]
        self._document, self._social, self._structured = map(self._without_brand, whole)
        stated = [text for text in (self._social, self._document, self._structured) if text]
        self.stated = [text for text in stated if not self.is_brand(text)] or stated
        self._forms = {tokens(form) for text in self.stated for form in _forms(text)}
        parts = _SEPARATOR.split(whole[0])
        # What follows the title proper is nearly always the site's name.
        ends_with_name = (
            len(parts) > 1 and parts[-1:] != self.stated[:1] and not self.is_brand(parts[0])
        )
        self._suffix = parts[-1] if ends_with_name else None
        self.site_name = self.site_name or next(filter(self.is_brand, reversed(parts)), None)

    def is_brand(self, text: str) -> bool:
        return _squash(text) in self._brands

    def names_site(self, text: str) -> bool:
        return text == self._suffix or self.is_brand(text)

    def agreement(self, text: str) -> float:
        words = tokens(text)
        return max([likeness(words, form) for form in self._forms], default=0)

    def elect(self, heading: list[Run], layout: Layout) -> str | None:
        """Each source may be a slogan, a logo or bait for search engines, so they vote.

        The weights are a rounded logistic fit to the titles of the WCXB pages.
        """
        headline = self._without_brand(text_of(heading))
        is_h1 = any(run.frame and run.frame.tag == "h1" for run in heading)
        sources = (headline, self._document, self._social, self._structured)
        candidates = [headline, *(form for text in self.stated for form in _forms(text))]
        candidates = list(filter(None, dict.fromkeys(candidates)))
        if len(candidates) < 2:
            return next(iter(candidates), None)
        lengths = set(map(len, candidates))
        shown = Counter([run.text.lower() for run in layout.runs if len(run.text) in lengths])
        voters = [tokens(text) for text in sources]

        def votes(candidate: str) -> float:
            words = tokens(candidate)
            on_page, document, social, structured = (likeness(words, voter) for voter in voters)
            total = (
                0.8 * on_page + 1.1 * document + 0.3 * social + 1.1 * likeness(words, self._slug)
            )
            total += 0.9 * (social == 1) + 0.3 * (document == 1) + 0.2 * (structured == 1)
            total += 0.45 * min(shown[candidate.lower()], 2) - 0.5 * candidate.endswith(".")
            total -= 0.6 * ("|" in candidate)
            if on_page < 1:
                return total - 1.1 * bool(_SEPARATOR.search(candidate))
            support = max(document, social, structured)
            total += 0.5 * is_h1 + 0.6 * self._is_article + 0.3 * support - 0.4 * (support < 0.2)
            total += 0.8 * (len(words) > 10) - 0.3 * (len(words) < 3) - 0.6 * (social == 1)
            return total - 0.6 * bool(_SEPARATOR.search(candidate))

        return max(candidates, key=votes)

    def _without_brand(self, title: str) -> str:
        cuts = list(_SEPARATOR.finditer(title))
        while cuts and self._is_like_brand(title[cuts[-1].end() :]):
            title = title[: cuts.pop().start()]
        return title[cuts[0].end() :] if cuts and self.is_brand(title[: cuts[0].start()]) else title

    def _is_like_brand(self, text: str) -> bool:
        """As in "Acme Blog" on acme.com."""
        name = _squash(text)
        return any(
            name == brand or (min(len(name), len(brand)) > 3 and (brand in name or name in brand))
            for brand in self._brands
            if len(name) < len(brand) + 20
        )


def _forms(title: str) -> list[str]:
    """A title may still carry a section's or a site's name at either end."""
    parts = _SEPARATOR.split(title)
    return [title, title.split(" | ")[0], parts[0], max(parts, key=len)] if parts[1:] else parts


def _site_name(head: Head, graph: Graph) -> str | None:
    sites = [thing.get("name") for thing in graph.things if thing.get("@type") == "WebSite"]
    names = [
        head.first("og:site_name"),
        *sites,
        graph.first("publisher"),
        head.first("application-name"),
    ]
    return next((tidy(unescape(name)) for name in names if name and isinstance(name, str)), None)


def _squash(text: str) -> str:
    return "".join(_TOKEN.findall(text.lower())).removeprefix("the")
