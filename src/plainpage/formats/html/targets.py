"""The URLs that links and images are written with: absolute, and without tracking parameters."""

from turbohtml import Element

from plainpage.model import urls
from plainpage.model.options import Options
from plainpage.model.words import strip_invisible

_FREE_USES = 4


class Targets:
    def __init__(self, base: str | None, options: Options) -> None:
        self._base, self._has_links = base, options.link_urls
        self._known: dict[str | None, str | None] = {}
        self._spare = urls.SPARE_URL_CHARS
        self.lost = 0

    def link(self, anchor: Element) -> str | None:
        url = self.of(anchor) if self._has_links else None
        return self._afford(url) if url and len(url) > urls.ORDINARY_URL_CHARS else url

    def of(self, anchor: Element) -> str | None:
        if (href := anchor.attr("href")) not in self._known:
            self._known[href] = self._resolve(href or "", urls.LINK_SCHEMES)
        return self._known[href]

    def image(self, reference: str) -> str | None:
        url = self._resolve(reference, urls.WEB_SCHEMES)
        return self._afford(url) if url and len(url) > urls.ORDINARY_URL_CHARS else url

    def _afford(self, url: str) -> str | None:
        """A long base, or a link around many blocks, is written again at each use."""
        if len(url) > self._spare:
            self.lost += 1
            return None
        self._spare -= len(url)
        return url

    def _resolve(self, reference: str, schemes: tuple[str, ...]) -> str | None:
        reference = strip_invisible(reference).strip()
        if reference == "#" or len(reference) > urls.MAX_URL_BYTES:
            return None
        # What the page itself spells out may be written a few times at no charge.
        self._spare += _FREE_USES * len(reference)
        url = urls.written_url(self._base, reference, schemes)
        return urls.untracked(url) if url and "=" in url else url
