"""The metadata fields of a Document: among them who wrote the page, and when."""

import re
from collections.abc import Iterator
from html import unescape
from typing import Any

from turbohtml import Element

from plainpage.formats.html.layout import Run
from plainpage.formats.html.notation import parse_date
from plainpage.formats.html.roles import Role, plays
from plainpage.formats.html.scan import Scan
from plainpage.formats.html.tree import ancestors
from plainpage.model.lazy import pattern
from plainpage.model.urls import web_url
from plainpage.model.words import tidy

# fmt: off
_AUTHOR_TAGS = (
    "author", "article:author", "og:article:author", "parsely-author", "sailthru.author",
    "dc.creator", "dcterms.creator", "byl",
)
_PUBLISHED_TAGS = (
    "article:published_time", "og:published_time", "og:article:published_time", "datepublished",
    "article:published", "published_time", "publish_date", "publish-date", "publishdate", "pubdate",
    "publication_date", "citation_publication_date", "citation_date", "parsely-pub-date",
    "sailthru.date", "dcterms.issued", "dc.date.issued", "dcterms.created", "dcterms.date",
    "dc.date", "date", "datecreated",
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
_PUBLISHED = pattern(r"(?:Published|Posted|Date|Veröffentlicht|Publié|Publicado)\b.{,60}$")
_OTHER_DATE = pattern(
    r"\D*(?:updat|modif|edit|review|joined|registered|aktualis|geändert|mis à jour|actualiz)", re.I
)
_LANGUAGE_TAG = pattern(r"[A-Za-z]{2,3}(?:-[A-Za-z0-9]{2,8})*(?![A-Za-z])")
_BYLINE_RUNS_BEFORE, _BYLINE_RUNS_AFTER = 3, 10
_MAX_BYLINE_CHARS, _MAX_NAME_WORDS, _MAX_DEPTH = 160, 12, 5


def read_fields(scan: Scan) -> dict[str, Any]:
    head, graph, byline = scan.head, scan.graph, _byline(scan)
    locale = (head.lang or head.first("og:locale") or "").strip().replace("_", "-")
    image = head.first("og:image", "og:image:url", "twitter:image", "twitter:image:src")
    description = head.first("description", "og:description", "twitter:description")
    dates = (parse_date(text, head.lang) for text in _dates(scan, byline) if text)
    return {
        "title": scan.title,
        "description": tidy(unescape(description or graph.first("description") or "")) or None,
        "lang": tag[0] if (tag := _LANGUAGE_TAG.match(locale)) else None,
        "site_name": scan.titles.site_name,
        "image": web_url(head.base, image or graph.first("image", "url")),
        "canonical": head.canonical,
        "author": _author(scan, byline),
        "published": next(filter(None, dates), None),
    }


def _byline(scan: Scan) -> list[Run]:
    """The short lines around the headline, nearest first."""
    if not scan.headline:
        return []
    runs, at = scan.layout.runs, scan.headline_indices[-1]
    after = runs[at + 1 : at + 1 + _BYLINE_RUNS_AFTER]
    before = runs[max(0, at - _BYLINE_RUNS_BEFORE) : at][::-1]
    return [run for run in after + before if 0 < len(run.text) < _MAX_BYLINE_CHARS]


def _author(scan: Scan, byline: list[Run]) -> str | None:
    """The first name that is not the site's own; failing that, the site's if it claims the page."""
    fallback = None
    for name in filter(None, map(_name, _credits(scan, byline))):
        if not scan.titles.is_brand(name):
            return name
        fallback = fallback or name
    return fallback


def _credits(scan: Scan, byline: list[Run]) -> Iterator[str]:
    """The texts that may name the author, the most trusted first."""
    yield ", ".join(dict.fromkeys(filter(None, map(_name, scan.graph.strings("author")))))
    yield "; ".join(scan.head.values.get("citation_author", [])[:4])
    yield from scan.head.all(*_AUTHOR_TAGS)
    for run in byline:
        pieces = scan.layout.texts[run.start : run.end]
        if said := _IN_BYLINE.search(tidy(" ".join(pieces)).replace(" ,", ",")):
            yield _TAIL.sub("", said[1])
        for text, (_, link, _) in zip(pieces, scan.layout.styles[run.start : run.end], strict=True):
            if link and _PROFILE.search(link.attr("href") or ""):
                yield _TAIL.sub("", text)
    for element in _marked_as_author(scan):
        if element.tag != "body" and not _is_elsewhere(element):
            inner = element.select_one('[itemprop="name"], .fn, [class*="name"], a') or element
            text = inner.attr("content") or " ".join(inner.stripped_strings)
            if len(text) < 150:
                yield _TAIL.sub("", _LEAD_IN.sub("", tidy(text)))
    for run in scan.layout.runs:
        if len(run.text) < 80 and (said := _CREDIT.match(run.text)):
            yield _TAIL.sub("", said[1])


def _marked_as_author(scan: Scan) -> Iterator[Element]:
    yield from scan.root.select('[rel~="author"], [itemprop~="author"]')[:5]
    yield from scan.classes.containing(*_NAME_CLASSES)[:5]
    yield from scan.classes.containing("byline", "author")[:10]
    yield from scan.classes.named(["username"])[:1]


def _name(text: str) -> str | None:
    name = _LEAD_IN.sub("", tidy(text)).strip(" ,;:")
    is_short = len(name.split()) <= _MAX_NAME_WORDS and len(name) <= 120
    return name if is_short and not _NOT_A_NAME.search(name) else None


def _dates(scan: Scan, byline: list[Run]) -> Iterator[str | None]:
    """The texts that may say when the page was published, the most trusted first."""
    head, graph, root, classes = scan.head, scan.graph, scan.root, scan.classes
    yield graph.first("datePublished")
    yield from head.all(*_PUBLISHED_TAGS)
    yield graph.first("dateCreated")
    for element in root.select('[itemprop~="datePublished"], time[pubdate], time.published')[:3]:
        yield element.attr("datetime") or element.attr("content") or element.text
    yield from (run.text for run in byline if not _OTHER_DATE.match(run.text))
    yield (head.canonical or head.base or "").partition("?")[0]
    for element in root.select("time")[:5]:
        if not _is_elsewhere(element):
            yield element.attr("datetime") or element.text
    yield from (run.text for run in byline)
    for element in classes.containing("date", "publish", "posted")[:10]:
        if len(text := element.text.strip()) < 100 and not _is_elsewhere(element):
            yield text
    yield from (run.text for run in scan.layout.runs if _PUBLISHED.match(run.text))
    yield from (day for thing in graph.things if isinstance(day := thing.get("datePublished"), str))
    yield graph.first("dateModified")
    yield from head.all("article:modified_time", "og:updated_time", "datemodified")


def _is_elsewhere(element: Element) -> bool:
    """Whether it belongs to another text than the page's own."""
    around = ancestors(element, _MAX_DEPTH)
    return any(plays(e, *_ELSEWHERE) for e in around if e.tag not in ("body", "main", "article"))
