"""Who wrote the page."""

import re
from collections.abc import Iterator

from turbohtml import Element

from plainpage.formats.html.layout import Run
from plainpage.formats.html.patterns import pattern
from plainpage.formats.html.roles import Role, plays
from plainpage.formats.html.scan import Scan
from plainpage.formats.html.tree import ancestors
from plainpage.model.words import tidy

# fmt: off
_AUTHOR_TAGS = (
    "author", "article:author", "og:article:author", "parsely-author", "sailthru.author",
    "dc.creator", "dcterms.creator", "byl",
)
# fmt: on
_NAME_CLASSES = ("author-name", "author__name", "authorname", "author_name")
_BY = (
    r"(?:(?:written|posted|published|words|story|article|text|started)\s+)?(?:by|von|par|por|door)"
)
_LEAD_IN = pattern(
    rf"^(?:{_BY}\b:?|(?:about the )?(?:authors?|autor(?:in)?|auteur)\b:?|作者[:：]?)\s*", re.I
)
_IN_BYLINE = pattern(rf"(?:^|[|•·,\d]\s*)(?i:{_BY}\b:?|authors?:|autor:)\s*([^\Wa-z\d].*)")
_CREDIT = pattern(r"(?:(?:Written|Posted) by|Author:):? ([^\Wa-z\d].*)")
_PROFILE = pattern(r"/(?:authors?|autor|auteur|profiles?|people|staff|members?|users?|u)/.")
_TAIL = pattern(
    r"\s*(?:[|•·/(]|\s[-–—]\s|\b(?:on|in|am|at|le|updated|published|posted|last)\b"
    r"|\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.? \d|(?<!\w)\d).*",
    re.I,
)
_NOT_A_NAME = pattern(r"https?:|www\.|@|[{}<>!?]|^\W*$")
_ELSEWHERE = (Role.COMMENTS, Role.RELATED, Role.SIDEBAR, Role.REVIEWS, Role.QUOTATION)
_MAX_NAME_WORDS = 12
_MAX_DEPTH = 5


def find_author(scan: Scan, byline: list[Run]) -> str | None:
    """The first name that is not the site's own; failing that, the site's if it claims the page."""
    fallback = None
    for name in filter(None, map(_name, _candidates(scan, byline))):
        if not scan.titles.is_brand(name):
            return name
        fallback = fallback or name
    return fallback


def _candidates(scan: Scan, byline: list[Run]) -> Iterator[str]:
    stated = dict.fromkeys(filter(None, map(_name, scan.graph.strings("author"))))
    yield ", ".join(stated)
    yield "; ".join(scan.head.repeated("citation_author")[:4])
    yield from scan.head.all(*_AUTHOR_TAGS)
    for run in byline:
        pieces = scan.layout.texts[run.start : run.end]
        if said := _IN_BYLINE.search(tidy(" ".join(pieces)).replace(" ,", ",")):
            yield _TAIL.sub("", said[1])
        for text, (_, link, _) in zip(pieces, scan.layout.styles[run.start : run.end], strict=True):
            if link and _PROFILE.search(link.attr("href") or ""):
                yield _TAIL.sub("", text)
    marked = scan.root.select('[rel~="author"], [itemprop~="author"]')[:5]
    marked += scan.classes.containing(*_NAME_CLASSES)[:5]
    marked += scan.classes.containing("byline", "author")[:10]
    marked += scan.classes.named(["username"])[:1]
    for element in marked:
        if element.tag != "body" and not is_elsewhere(element):
            inner = element.select_one('[itemprop="name"], .fn, [class*="name"], a') or element
            text = inner.attr("content") or " ".join(inner.stripped_strings)
            if len(text) < 150:
                yield _TAIL.sub("", _LEAD_IN.sub("", tidy(text)))
    for run in scan.layout.runs:
        if len(run.text) < 80 and (said := _CREDIT.match(run.text)):
            yield _TAIL.sub("", said[1])


def is_elsewhere(element: Element) -> bool:
    """Whether it belongs to another text than the page's own."""
    around = ancestors(element, _MAX_DEPTH)
    return any(plays(e, *_ELSEWHERE) for e in around if e.tag not in ("body", "main", "article"))


def _name(text: str) -> str | None:
    name = _LEAD_IN.sub("", tidy(text)).strip(" ,;:")
    if _NOT_A_NAME.search(name) or len(name.split()) > _MAX_NAME_WORDS or len(name) > 120:
        return None
    return name
