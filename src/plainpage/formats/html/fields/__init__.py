"""The metadata fields of a Document."""

from html import unescape
from typing import TypedDict

from plainpage.formats.html.fields.author import find_author
from plainpage.formats.html.fields.dates import find_published
from plainpage.formats.html.layout import Run
from plainpage.formats.html.patterns import pattern
from plainpage.formats.html.scan import Scan
from plainpage.model.urls import web_url
from plainpage.model.words import tidy

_LANGUAGE_TAG = pattern(r"[A-Za-z]{2,3}(?:-[A-Za-z0-9]{2,8})*(?![A-Za-z])")
_BYLINE_RUNS_BEFORE = 3
_BYLINE_RUNS_AFTER = 10
_MAX_BYLINE_CHARS = 160


class Fields(TypedDict):
    title: str | None
    description: str | None
    lang: str | None
    site_name: str | None
    image: str | None
    canonical: str | None
    author: str | None
    published: str | None


def read_fields(scan: Scan) -> Fields:
    head, graph = scan.head, scan.graph
    lang = _LANGUAGE_TAG.match(
        (head.lang or head.first("og:locale") or "").strip().replace("_", "-")
    )
    image = head.first("og:image", "og:image:url", "twitter:image", "twitter:image:src")
    description = head.first("description", "og:description", "twitter:description")
    byline = _byline(scan)
    return Fields(
        title=scan.title,
        description=tidy(unescape(description or graph.first("description") or "")) or None,
        lang=lang[0] if lang else None,
        site_name=scan.titles.site_name,
        image=web_url(head.base, image or graph.first("image", "url")),
        canonical=head.canonical,
        author=find_author(scan, byline),
        published=find_published(scan, byline),
    )


def _byline(scan: Scan) -> list[Run]:
    """The short lines around the headline, nearest first."""
    if not scan.headline:
        return []
    runs = scan.layout.runs
    at = scan.headline_indices[-1]
    after = runs[at + 1 : at + 1 + _BYLINE_RUNS_AFTER]
    before = runs[max(0, at - _BYLINE_RUNS_BEFORE) : at][::-1]
    return [run for run in after + before if 0 < len(run.text) < _MAX_BYLINE_CHARS]
