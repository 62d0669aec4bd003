"""The titles that a page states for itself in its head and its structured data."""

from functools import lru_cache
from html import unescape

from plainpage.formats.html.metadata.head import Head
from plainpage.formats.html.metadata.jsonld import Graph
from plainpage.formats.html.patterns import pattern
from plainpage.model.words import UNSPACED, tidy

_SEPARATOR = pattern(r" (?:[-–—|·•»«›~/>]+|::?) | ?[|｜] ?")
# For titles in which ">" closes a bracket, as in "Matrix< T > Class".
_PIPE = pattern(r" (?:[-–—|·•»«›]+) | ?[|｜] ?")
_TOKEN = pattern(f"[{UNSPACED}]|[^\\W{UNSPACED}]+")
_WORD = pattern(r"\w+")
_MAX_CHARS = 500

Words = frozenset[str]


# The same few titles are compared again and again.
@lru_cache(maxsize=32)
def tokens(text: str) -> Words:
    return frozenset((_WORD if text.isascii() else _TOKEN).findall(text.lower()))


def likeness(these: Words, those: Words) -> float:
    """Dice's coefficient."""
    return 2 * len(these & those) / (len(these) + len(those) or 1)


class Titles:
    def __init__(self, head: Head, graph: Graph) -> None:
        self.site_name = _site_name(head, graph)
        host, _, path = (head.base or "//").partition("//")[2].partition("/")
        names = (self.site_name or "", host.removeprefix("www."), *host.split(".")[:-1])
        self._brands = {_squash(name) for name in names} - {"", "www"}
        self.slug = tokens(path.partition("?")[0].rstrip("/").rpartition("/")[2])
        self.is_home = bool(host) and not path.strip("/")
        self.is_article = head.first("og:type") == "article" or bool(graph.first("headline"))
        social = head.first("og:title", "twitter:title")
        structured = graph.first("headline") or graph.first("name")
        whole = [
            tidy(unescape(text or ""))[:_MAX_CHARS] for text in (head.title, social, structured)
        ]
        self.whole = whole[0]
        """The `<title>`, with the site's name."""
        bare = {text: self.without_brand(text) for text in set(whole)}
        self.document, self.social, self.structured = (bare[text] for text in whole)
        stated = [text for text in (self.social, self.document, self.structured) if text]
        self.stated = [text for text in stated if not self.is_brand(text)] or stated
        self.forms = list(
            dict.fromkeys(form for text in dict.fromkeys(self.stated) for form in forms(text))
        )
        self.inner_forms = _inner_forms(self.document)
        self._words = set(map(tokens, self.forms + self.inner_forms))
        parts = split(whole[0])
        self.parts = [tokens(part) for part in parts] if parts[1:] else []
        """The words of each part of a `<title>` that has several."""
        # What follows the title proper is nearly always the site's name.
        ends_with_name = (
            len(parts) > 1 and parts[-1] not in self.stated[:1] and not self.is_brand(parts[0])
        )
        self._suffix = _squash(parts[-1]) if ends_with_name else None
        self.site_name = self.site_name or next(filter(self.is_brand, reversed(parts)), None)

    def is_brand(self, text: str) -> bool:
        return _squash(text) in self._brands

    def names_site(self, text: str) -> bool:
        name = _squash(text)
        return name == self._suffix or name in self._brands

    def agreement(self, words: Words) -> float:
        return max([likeness(words, form) for form in self._words], default=0)

    def without_brand(self, title: str) -> str:
        if len(split(title)) < 2:
            return title
        cuts = list(_SEPARATOR.finditer(title))
        while cuts and self.is_like_brand(title[cuts[-1].end() :]):
            title = title[: cuts.pop().start()]
        return title[cuts[0].end() :] if cuts and self.is_brand(title[: cuts[0].start()]) else title

    def is_like_brand(self, text: str) -> bool:
        """As in "Acme Blog" on acme.com."""
        name = _squash(text)
        return any(
            name == brand or (min(len(name), len(brand)) > 3 and (brand in name or name in brand))
            for brand in self._brands
            if len(name) < len(brand) + 20
        )


@lru_cache(maxsize=32)
def split(title: str) -> tuple[str, ...]:
    return tuple((_PIPE if "<" in title else _SEPARATOR).split(title))


def forms(title: str) -> list[str]:
    """A title may still carry a section's or a site's name at either end."""
    parts = split(title)
    if len(parts) < 2:
        return [title]
    but_last = title[: title.rindex(parts[-2], 0, len(title) - len(parts[-1])) + len(parts[-2])]
    return [title, title.split(" | ")[0], parts[0], max(parts, key=len), but_last]


def _inner_forms(title: str) -> list[str]:
    """What remains of "Kettle (Gadget 3)" and of "Gadget: Kettle"."""
    before_bracket = title.partition(" (")[0] if title.endswith(")") else ""
    return list(filter(None, (before_bracket, title.partition(": ")[2])))


def _site_name(head: Head, graph: Graph) -> str | None:
    sites = [thing.get("name") for thing in graph.things if thing.get("@type") == "WebSite"]
    names = [
        head.first("og:site_name"),
        *sites,
        graph.first("publisher"),
        head.first("application-name"),
    ]
    return next((tidy(unescape(name)) for name in names if name and isinstance(name, str)), None)


@lru_cache(maxsize=32)
def _squash(text: str) -> str:
    return "".join((_WORD if text.isascii() else _TOKEN).findall(text.lower())).removeprefix("the")
