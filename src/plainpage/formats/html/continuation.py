"""The next page of the same article, thread or listing, as opposed to the next article.

A link that says "next" is not enough. Its address must count on from this page's, or a pager must
give it a number too.
"""

import re
from collections.abc import Iterator
from itertools import islice, takewhile
from typing import NamedTuple

from turbohtml import Element, Node

from plainpage.formats.html.roles import Role, plays
from plainpage.formats.html.scan import Scan
from plainpage.formats.html.tree import ancestors
from plainpage.model.lazy import pattern
from plainpage.model.tree import Paragraph, Span
from plainpage.model.urls import web_url

_PAGE = r"page|seite|p[aá]gina|strona|strana|sayfa|sida|halaman|trang|страница"
_NEXT = (
    r"next|continue|older|(?:load|show) more|weiter|nächste|vorwärts|ältere|suiv|siguiente|successiv"
    r"|avanti|pr[oó]xim|seguinte|volgende|następn|další|nästa|n[eæ]ste|seuraava|következő|următo"
    r"|sonraki|επόμεν|далее|дальше|впер[её]д|след|наступн|التالي|بعدی|הבא|ถัดไป|[下后]一?[页頁]|次|다음"
)
_LABEL = pattern(
    rf"\s*(?:[›»>→❯〉▶►]|>>)\s*|\W*+(?:(?:{_PAGE})\W*+)?(?:(?P<number>[0-9]{{1,4}})\W*|(?:{_NEXT}).*)",
    re.S,
)
_SAYS_PAGE = pattern(rf"{_PAGE}|ページ|[页頁]|페이지", re.I)
_PAGE_KEY = pattern(
    rf"(?:\w*[_-]|cur\w*)?(?:{_PAGE}|pag|pg)(?:d|n_\d|_?(?:no|nr|num|number|index))?|pn", re.I
)
_OFFSET_KEY = pattern(r"(?:limit)?start|offset|st|skip", re.I)
_CURSOR = pattern(r"[?&](?:\w*(?:after|before|cursor)|max_id|updated-max|page_?token|next)=", re.I)
_IDLE_KEY = pattern(r"utm_\w+|s?sid|phpsessid|sessionid|fbclid|gclid|srsltid|ref|lang", re.I)
_NUMBER_IN_PATH = pattern(
    rf"(?:[/_,.-](?P<word>{_PAGE})[/_=:-]?|[/_,-](?:p|index)?(?!0))(?P<number>[0-9]{{1,4}})(?=[/_,.-]|$)",
    re.I,
)
_NUMBER_AFTER_NAME = pattern(rf"[_-](?:{_PAGE})/([0-9]{{1,4}})/?$", re.I)
_ENDING = pattern(r"(?:/index)?\.(?:s?html?|php|aspx?)$|/$")
_DIGIT = pattern("[0-9]")
_OTHER_TEXT = (Role.COMMENTS, Role.REVIEWS, Role.RELATED, Role.MEDIA)
_MAX_LABEL_CHARS, _MAX_PAGER_CHARS, _MAX_URL_CHARS = 120, 300, 1000
_MAX_CANDIDATES, _MAX_PAGERS = 40, 6
_NOWHERE = "https://unknown.invalid/page"


class _Place(NamedTuple):
    """One way to read an address: as a page of the series at `path`, with this `query`."""

    path: str
    query: frozenset[str]
    counter: str = ""
    """`page` or `offset` if the address says so; else `path` after a slash, or `bare`."""
    number: int = 0


def find_next_page(scan: Scan, url: str | None) -> str | None:
    base = scan.head.base
    if (base and len(base) > _MAX_URL_CHARS) or not (labels := _labels(scan)):
        return None
    addresses = list(filter(None, (url, scan.head.canonical))) or [_NOWHERE]
    own = [address[:_MAX_URL_CHARS].partition("#")[0] for address in addresses]
    # A later page often names the first as canonical, so the URL says which page this is.
    whole, *here = _places(own[0])
    is_first = all(place.counter not in ("page", "offset") for place in here)
    firsts = [whole, next(_places(own[-1]))] if is_first else [whole]
    hosts, found, seconds = {first.path.partition("/")[0] for first in firsts}, [], []
    for href, said in labels.items():
        target = (web_url(base or _NOWHERE, href) or "").partition("#")[0]
        if target and target not in own and len(target) < _MAX_URL_CHARS:
            there, *places = _places(target)
            numbers = [place.number for place in places if _follows(place, here, firsts, said)]
            found += [(0, number, href, target) for number in numbers]
            if there.path.partition("/")[0] in hosts and there not in firsts:
                if _turns(target, places, here, said):
                    found.append((1, len(found), href, target))
                elif "2" in said and is_first and _extends(places, whole):
                    seconds.append((2, 0, href, target))
    # In a list of threads, each has a second page.
    found += seconds if len(seconds) == 1 else []
    if not found or _pages_something_else(scan, (best := min(found))[2]):
        return None
    return best[3] if base else best[2].partition("#")[0].replace(" ", "%20")


def link_to(next_page: str) -> Paragraph:
    return Paragraph([Span("Next page", link=next_page)])


def _labels(scan: Scan) -> dict[str, set[str]]:
    """For each link that may turn the page: its number, and whether it says `next` and `page`."""
    labels: dict[str, set[str]] = {}
    for href, text in zip(scan.anchors.hrefs, scan.anchors.texts, strict=True):
        if len(text) < _MAX_LABEL_CHARS and href[:1] != "#" and _DIGIT.search(href):
            if label := _LABEL.fullmatch(text.lower()):
                said = labels.setdefault(href, set())
                said.add((label["number"] or "next").lstrip("0"))
                said.update(["page"] if _SAYS_PAGE.search(text) else [])
            elif "page=" in href or "/page" in href:
                labels.setdefault(href, set())  # an icon, or a word that we do not know
    for frame in scan.head.tags["iframe"]:
        labels.pop(frame.attr("src") or "", None)
    for link in scan.head.tags["link"]:
        if (link.attr("rel") or "").lower() == "next":
            labels.setdefault(link.attr("href") or "", set()).update(("next", "rel"))
    # Counts of replies and days of a calendar are numbers too, so the likelier links go first.
    likely = sorted(labels, key=lambda href: ("next" not in labels[href], "2" not in labels[href]))
    return {href: labels[href] for href in likely[:_MAX_CANDIDATES] if href.strip().isprintable()}


def _places(url: str) -> Iterator[_Place]:
    """The first is the address as a whole."""
    # Some forums write their path after the question mark.
    address = url.partition("://")[2].removeprefix("www.").replace("?/", "/", 1)
    path, _, rest = address.partition("?")
    pairs = [pair for pair in rest.split("&") if not _IDLE_KEY.fullmatch(pair.partition("=")[0])]
    query = frozenset(filter(None, pairs))
    yield _Place(stem := _ENDING.sub("", path), query)
    for pair in pairs[:20]:
        key, _, value = pair.partition("=")
        if value.isascii() and value.isdigit() and len(value) < 7:
            is_page = _PAGE_KEY.fullmatch(key) and "per" not in key.lower()
            counter = "page" if is_page else "offset" if _OFFSET_KEY.fullmatch(key) else "bare"
            if counter != "bare" or key == "p":
                yield _Place(stem, query - {pair}, counter, int(value))
    for found in islice(_NUMBER_IN_PATH.finditer(path, path.find("/")), 10):
        is_segment = found[0][0] == "/" and path[found.end() :] in ("", "/")
        counter = "page" if found["word"] else "path" if is_segment else "bare"
        stem = _ENDING.sub("", path[: found.start()] + path[found.end() :])
        yield _Place(stem, query, counter, int(found["number"]))
    # The word may also end the text's own name, as in /landing-page/2/.
    if after := _NUMBER_AFTER_NAME.search(path):
        yield _Place(path[: after.start(1) - 1], query, "path", int(after[1]))


def _follows(place: _Place, here: list[_Place], firsts: list[_Place], said: set[str]) -> bool:
    """Whether it is this page's address, with the number raised."""
    current = next((p.number for p in here if p[:3] == place[:3]), None)
    if current is None and _Place(*place[:2]) not in firsts:
        return False
    if place.counter == "offset":
        return place.number > (current or 0) and (current is not None or bool(said & {"next", "2"}))
    if current is None and place.counter == "page" and place.number == 1:
        return "1" not in said and not said.isdisjoint(("2", "next"))  # some sites count from 0
    if place.number != (1 if current is None else current) + 1:
        return False
    if place.counter == "page" or (place.counter == "path" and current is None):
        return True
    # Posts and chapters are numbered too. Only a pager shows the number, or speaks of pages.
    return str(place.number) in said or (current is None and "page" in said)


def _turns(target: str, places: list[_Place], here: list[_Place], said: set[str]) -> bool:
    """Whether a link that says "next" is a pager's, wherever else it leads."""
    numbers = [place.number for place in places if place.counter == "page"]
    current = next((place.number for place in here if place.counter == "page"), 1)
    if numbers and max(numbers) <= current:
        return False  # the last page's may lead back
    is_numbered = any(word.isdigit() and word != "1" for word in said)
    return "next" in said and bool(is_numbered or current + 1 in numbers or _CURSOR.search(target))


def _extends(places: list[_Place], first: _Place) -> bool:
    """A pager often adds or drops a setting, such as the size of a page."""
    return any(
        place.path == first.path and (place.query <= first.query or place.query >= first.query)
        for place in places
    )


def _pages_something_else(scan: Scan, href: str) -> bool:
    """Whether the pager is that of the comments, or of a list of teasers under the content."""
    links = [link for link in scan.root.iter_elements("a") if link.attr("href") == href]
    is_stated = any(link.attr("rel") == "next" for link in scan.head.tags["link"])
    return bool(links) and all(_is_aside(link, is_stated) for link in links[:_MAX_PAGERS])


def _is_aside(link: Element, is_stated: bool) -> bool:
    def lacks_headline(box: Element) -> bool:
        return box.tag not in ("main", "body") and box.select_one("h1") is None

    boxes = list(takewhile(lacks_headline, ancestors(link, 12)))
    if others := [box for box in boxes[:5] if plays(box, *_OTHER_TEXT)]:
        # A forum may call its posts comments, but then there is little else.
        return _size(others[-1]) < 0.8 * _size(boxes[-1].parent or others[-1])
    # The first box to hold more than the pager is what it turns. That may be a small matter.
    sizes = (size for box in boxes if not is_stated and (size := _size(box)) > _MAX_PAGER_CHARS)
    paged = next(sizes, None)
    return bool(paged and boxes[-1].parent and paged < 0.25 * _size(boxes[-1].parent))


def _size(node: Node) -> int:
    return len("".join(node.text.split()))
