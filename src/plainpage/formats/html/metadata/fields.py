"""The metadata fields of a Document."""

import re
from html import unescape
from typing import TypedDict

from plainpage.formats.html.layout import Run
from plainpage.formats.html.metadata.author import find_author
from plainpage.formats.html.metadata.dates import find_published
from plainpage.formats.html.source import Source
from plainpage.model.urls import web_url
from plainpage.model.words import tidy

_LANGUAGE_TAG = re.compile(r"[A-Za-z]{2,3}(?:-[A-Za-z0-9]{2,8})*(?![A-Za-z])")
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


def read_fields(source: Source) -> Fields:
    head, graph = source.head, source.graph
    lang = _LANGUAGE_TAG.match(
        (head.lang or head.first("og:locale") or "").strip().replace("_", "-")
    )
    image = head.first("og:image", "og:image:url", "twitter:image", "twitter:image:src")
    description = head.first("description", "og:description", "twitter:description")
    byline = _byline(source)
    return Fields(
        title=source.title,
        description=tidy(unescape(description or graph.first("description") or "")) or None,
        lang=lang[0] if lang else None,
        site_name=source.titles.site_name,
        image=web_url(head.base, image or graph.first("image", "url")),
        canonical=head.canonical,
        author=find_author(source, byline),
        published=find_published(source, byline),
    )


def _byline(source: Source) -> list[Run]:
    """The short lines around the headline, nearest first."""
    if not source.headline:
        return []
    runs = source.layout.runs
    at = runs.index(source.headline[-1])
    after = runs[at + 1 : at + 1 + _BYLINE_RUNS_AFTER]
    before = runs[max(0, at - _BYLINE_RUNS_BEFORE) : at][::-1]
    return [run for run in after + before if 0 < len(run.text) < _MAX_BYLINE_CHARS]
