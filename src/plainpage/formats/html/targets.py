"""The URLs that links and images are written with: absolute, and without tracking parameters."""

import re

from turbohtml import Element

from plainpage.model import urls
from plainpage.model.options import Options
from plainpage.model.words import strip_invisible

_FREE_USES = 4
_TRACKING = re.compile(
    r"(?:utm_\w+|(?:fb|g|d|ms?|msk|y|tt|tw)cl(?:k?id)|[gw]braid|gad_source|srsltid|igshid|_ga|_gl"
    r"|mc_[ce]id|mkt_tok|_hsenc|_hsmi|__hs\w+|(?:pk|mtm)_campaign|ref_src|p[df]_rd_\w+|spm|_trk\w+"
    r"|pr_(?:prod_strat|rec_id|rec_pid|ref_pid|seq))="
)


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
            url = self._resolve(href or "", urls.LINK_SCHEMES)
            self._known[href] = _untracked(url) if url and "?" in url else url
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
        return urls.written_url(self._base, reference, schemes)


def _untracked(url: str) -> str:
    address, mark, fragment = url.partition("#")
    path, _, query = address.partition("?")
    parts = query.split("&")
    kept = [part for part in parts if not _TRACKING.match(part)]
    return url if kept == parts else path + "?" * bool(kept) + "&".join(kept) + mark + fragment
