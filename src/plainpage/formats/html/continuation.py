"""The next page of the same article or thread, as opposed to the next article.

A link that says "next" is not enough: its address must be this page's, with the page number raised.
"""

import re
from collections.abc import Iterator
from itertools import islice, takewhile
from typing import NamedTuple

from turbohtml import Element, Node

from plainpage.formats.html.patterns import pattern
from plainpage.formats.html.roles import Role, plays
from plainpage.formats.html.scan import Scan
from plainpage.formats.html.tree import ancestors
from plainpage.model.tree import Paragraph, Span
from plainpage.model.urls import web_url

_PAGE = r"page|seite|p[aá]gina|strona|sayfa|страница"
_NEXT = (
    r"next|continue|weiter|nächste|suivante?|siguiente|successiva|avanti|pr[oó]xima|volgende"
    r"|następna|nästa|sonraki|далее|следующая|下一[页頁]|次|다음"
)
_LABEL = pattern(
    rf"\W*+(?:(?:(?:{_PAGE})\W*+)?(?P<number>[0-9]{{1,4}})\W*|(?:(?:{_PAGE}) )?(?:{_NEXT}).*)|\s*[›»>→❯〉]\s*",
    re.I | re.S,
)
_SAYS_PAGE = pattern(rf"{_PAGE}|ページ|[页頁]|페이지", re.I)
_PAGE_KEY = pattern(rf"(?:current_?)?(?:{_PAGE}|pg)(?:d|_?(?:no|nr|num|number|index))?|pn", re.I)
_OFFSET_KEYS = ("start", "offset", "st", "limitstart", "skip")
_IDLE_KEY = pattern(r"utm_\w+|s?sid|phpsessid|sessionid|fbclid|gclid|srsltid|ref|lang", re.I)
_NUMBER_IN_PATH = pattern(
    rf"(?:[/_,.-](?P<word>{_PAGE})[/_=-]?|[/_,-](?:p|index)?)(?P<number>[0-9]{{1,4}})(?=[/_,.-]|$)",
    re.I,
)
_NUMBER_AFTER_NAME = pattern(rf"[_-](?:{_PAGE})/([0-9]{{1,4}})/?$", re.I)
_ENDING = pattern(r"(?:/index)?\.(?:s?html?|php|aspx?)$|/$")
_NOT_A_NAME = pattern(rf"{_PAGE}|p|index|s?html?|php|aspx?")
_DIGIT = pattern("[0-9]")
_OTHER_TEXT = (Role.COMMENTS, Role.REVIEWS, Role.RELATED, Role.MEDIA)
_MAX_LABEL_CHARS = 120
_MAX_URL_CHARS = 1000
_MAX_CANDIDATES = 60
_MAX_PAGERS = 6
_MAX_PAGER_CHARS = 300
_NOWHERE = "https://unknown.invalid/page"


class _Place(NamedTuple):
    """One way to read an address: as a page of `series`."""

    series: tuple[str, frozenset[str]]
    counter: str
    """`page` or `offset` if the address says so; else `path` after a slash, or `bare`."""
    number: int


def find_next_page(scan: Scan, url: str | None) -> str | None:
    base = scan.head.base
    if base and len(base) > _MAX_URL_CHARS:
        return None
    addresses = list(filter(None, (url, scan.head.canonical))) or [_NOWHERE]
    own = [address[:_MAX_URL_CHARS].partition("#")[0] for address in addresses]
    labels = _labels(scan, own)
    if not labels:
        return None
    # A later page often names the first as canonical, so the URL says which page this is.
    here = list(_places(own[0]))
    is_first = all(place.counter not in ("page", "offset") for place in here)
    firsts = {_series(*_split(address)) for address in (own if is_first else own[:1])}
    found = []
    for href, said in labels.items():
        target = (web_url(base or _NOWHERE, href) or "").partition("#")[0]
        if target and target not in own and len(target) < _MAX_URL_CHARS:
            found += [
                (place.number, href, target)
                for place in _places(target)
                if _follows(place, here, firsts, said)
            ]
    if not found:
        return None
    _, href, target = min(found)
    if _pages_something_else(scan, href):
        return None
    return target if base else href.partition("#")[0].replace(" ", "%20")


def link_to(next_page: str) -> Paragraph:
    return Paragraph([Span("Next page", link=next_page)])


def _labels(scan: Scan, own: list[str]) -> dict[str, set[str]]:
    """For each link that may turn the page: its number, and whether it says `next` and `page`."""
    # Few links are relative or repeat this page's name, and the rest need no closer look.
    first, last = _name_in(own[0]), _name_in(own[-1])
    labels: dict[str, set[str]] = {}
    for href, text in zip(scan.anchors.hrefs, scan.anchors.texts, strict=True):
        if (
            len(text) < _MAX_LABEL_CHARS
            and (first in href or last in href or not href.startswith(("/", "http")))
            and href[:1] != "#"
            and _DIGIT.search(href)
            and (label := _LABEL.fullmatch(text))
        ):
            said = labels.setdefault(href, set())
            said.add(label["number"] or "next")
            if _SAYS_PAGE.search(text):
                said.add("page")
    for link in scan.root.select('[rel~="next" i]')[:_MAX_CANDIDATES]:
        labels.setdefault(link.attr("href") or "", set()).update(("next", "rel"))
    # Counts of replies and days of a calendar are numbers too, so the likelier links go first.
    likely = sorted(labels, key=lambda href: labels[href].isdisjoint(("next", "2")))
    return {href: labels[href] for href in likely[:_MAX_CANDIDATES] if href.isprintable()}


def _name_in(url: str) -> str:
    """The longest word of the path that every page of a series would have."""
    words = re.findall("[a-z]+", url.partition("://")[2].partition("/")[2].partition("?")[0])
    return max([word for word in words if not _NOT_A_NAME.fullmatch(word)], key=len, default="")


def _split(url: str) -> tuple[str, list[str]]:
    # Some forums write their path after the question mark.
    address = url.partition("://")[2].removeprefix("www.").replace("?/", "/", 1)
    path, _, query = address.partition("?")
    pairs = [pair for pair in query.split("&") if pair]
    return path, [pair for pair in pairs if not _IDLE_KEY.fullmatch(pair.partition("=")[0])]


def _series(path: str, pairs: list[str]) -> tuple[str, frozenset[str]]:
    return _ENDING.sub("", path), frozenset(pairs)


def _places(url: str) -> Iterator[_Place]:
    path, pairs = _split(url)
    for pair in pairs[:20]:
        key, _, value = pair.partition("=")
        counter = "page" if _PAGE_KEY.fullmatch(key) else "offset" if key in _OFFSET_KEYS else ""
        if (counter or key == "p") and value.isascii() and value.isdigit() and len(value) < 7:
            series = _series(path, [other for other in pairs if other != pair])
            yield _Place(series, counter or "bare", int(value))
    for found in islice(_NUMBER_IN_PATH.finditer(path, path.find("/")), 10):
        is_segment = found[0][0] == "/" and path[found.end() :] in ("", "/")
        counter = "page" if found["word"] else "path" if is_segment else "bare"
        rest = path[: found.start()] + path[found.end() :]
        yield _Place(_series(rest, pairs), counter, int(found["number"]))
    # The word may also end the text's own name, as in /landing-page/2/.
    if found_after := _NUMBER_AFTER_NAME.search(path):
        yield _Place(_series(path[: found_after.start(1)], pairs), "path", int(found_after[1]))


def _follows(
    place: _Place, here: list[_Place], firsts: set[tuple[str, frozenset[str]]], said: set[str]
) -> bool:
    current = next((p.number for p in here if p[:2] == place[:2]), None)
    if current is None and place.series not in firsts:
        return False
    if place.counter == "offset":
        return place.number > (current or 0) and (current is not None or bool(said & {"next", "2"}))
    if current is None and place.counter == "page" and place.number == 1:
        return "1" not in said and not said.isdisjoint(("2", "rel"))  # some sites count from 0
    if place.number != (1 if current is None else current) + 1:
        return False
    if place.counter == "page" or (place.counter == "path" and current is None):
        return True
    # Posts and chapters are numbered too. Only a pager shows the number, or speaks of pages.
    return str(place.number) in said or (current is None and "page" in said)


def _pages_something_else(scan: Scan, href: str) -> bool:
    """Whether the pager is that of the comments, or of a list of teasers under the content."""
    links = [link for link in scan.root.select("a[href]") if link.attr("href") == href]
    is_stated = scan.root.select_one('link[rel~="next" i]') is not None
    return bool(links) and all(
        _is_in_comments(link) or (not is_stated and _is_in_minor_list(link))
        for link in links[:_MAX_PAGERS]
    )


def _boxes_around(link: Element) -> Iterator[Element]:
    """Up to the one that holds the headline."""
    return takewhile(
        lambda box: box.tag not in ("main", "body") and box.select_one("h1") is None,
        ancestors(link, 12),
    )


def _is_in_comments(link: Element) -> bool:
    return any(plays(box, *_OTHER_TEXT) for box in islice(_boxes_around(link), 5))


def _is_in_minor_list(link: Element) -> bool:
    """The first box to hold more than the pager is what it turns. That may be a small matter."""
    boxes = list(_boxes_around(link))
    paged = next((size for box in boxes if (size := _size(box)) > _MAX_PAGER_CHARS), None)
    if paged is None or boxes[-1].parent is None:
        return False
    return paged < 0.25 * _size(boxes[-1].parent)


def _size(node: Node) -> int:
    return len("".join(node.text.split()))
