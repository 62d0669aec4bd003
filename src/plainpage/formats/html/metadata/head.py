"""The page's `<title>`, `<meta>` and `<link>` elements."""

from collections import defaultdict

from turbohtml import Element, Namespace

from plainpage.model.urls import MAX_URL_BYTES, ORDINARY_URL_CHARS, SPARE_URL_CHARS, web_url
from plainpage.model.words import tidy

_MAX_BASE_CHARS = 2048


class Head:
    def __init__(self, root: Element, url: str | None) -> None:
        base = root.select_one("base[href]")
        canonical = root.select_one('link[rel~="canonical" i]')
        titles = (
            title for title in root.iter_elements("title") if title.namespace is Namespace.HTML
        )
        self.title = next((tidy(title.text) for title in titles), "")
        self._values: dict[str, list[str]] = defaultdict(list)
        for meta in root.select("meta[content]"):
            name = meta.attr("property") or meta.attr("name") or meta.attr("itemprop")
            name = (name or meta.attr("http-equiv") or "").lower()
            if content := (meta.attr("content") or "").strip():
                self._values[name].append(content)
        self.lang = root.attr("lang") or root.attr("xml:lang") or self.first("content-language")
        stated = (canonical.attr("href") if canonical else None) or self.first("og:url")
        # A saved file has no address, but it may name the one that it came from.
        address = url or web_url(None, stated)
        href = (base.attr("href") if base else None) or ""
        stated_base = web_url(address, href)
        address = stated_base or address
        self.canonical = web_url(address, stated)
        # With no base, relative addresses stay as they are. Against another, they would be wrong.
        self.base = address if address and _is_affordable(address, root) else None
        self.is_base_refused = bool(address) and self.base is None
        self.is_base_ignored = bool(address) and not stated_base and bool(href.strip())

    def all(self, *names: str) -> list[str]:
        """The first value of each name."""
        return [tidy(self._values[name][0]) for name in names if name in self._values]

    def repeated(self, name: str) -> list[str]:
        return self._values.get(name, [])

    def first(self, *names: str) -> str | None:
        for name in names:
            if name in self._values and (value := tidy(self._values[name][0])):
                return value
        return None


def _is_affordable(base: str, root: Element) -> bool:
    """Each relative link repeats the base up to its query, so a long one multiplies the page."""
    repeated = len(base.partition("#")[0].partition("?")[0])
    if repeated > _MAX_BASE_CHARS or len(base) > MAX_URL_BYTES:
        return False
    return repeated <= ORDINARY_URL_CHARS or repeated * len(root.select("a")) <= SPARE_URL_CHARS
