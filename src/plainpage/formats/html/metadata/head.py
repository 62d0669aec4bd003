"""The page's `<title>`, `<meta>` and `<link>` elements."""

from collections import defaultdict

from turbohtml import Element, Namespace

from plainpage.formats.html.tree import by_tag
from plainpage.model.urls import MAX_URL_BYTES, ORDINARY_URL_CHARS, SPARE_URL_CHARS, web_url
from plainpage.model.words import tidy

_DECLARING = ("base", "link", "title", "meta", "script", "style", "noscript", "iframe", "button")
_MAX_BASE_CHARS = 2048
_BASE_REFUSED = "The page's base URL is too long, so relative links and images are not resolved."
_BASE_IGNORED = (
    "The page's <base href> is no web address and was ignored, "
    "so relative links and images may point to the wrong place."
)


class Head:
    def __init__(self, root: Element, url: str | None) -> None:
        self.tags = tags = by_tag(root, _DECLARING)
        base = next((base for base in tags["base"] if base.attr("href") is not None), None)
        canonical = next(
            (e for e in tags["link"] if "canonical" in (e.attr("rel") or "").lower().split()), None
        )
        self.title = next(
            (tidy(e.text) for e in tags["title"] if e.namespace is Namespace.HTML), ""
        )
        self._values: dict[str, list[str]] = defaultdict(list)
        for meta in tags["meta"]:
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
        self.base_problem = None
        if address and not self.base:
            self.base_problem = _BASE_REFUSED
        elif address and not stated_base and href.strip():
            self.base_problem = _BASE_IGNORED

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
