"""Firecrawl's replies. Its SDK rejects some nulls, so what is absent is left out."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from plainpage.result import Result
from plainpage.store.jobs import Status

_METADATA = {
    "title": "title",
    "description": "description",
    "language": "lang",
    "sourceURL": "url",
    "url": "final_url",
    "statusCode": "status_code",
    "contentType": "content_type",
    "publishedTime": "published",
    "ogImage": "image",
    "ogSiteName": "site_name",
    "author": "author",
}


class _Camel(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)


class Success(_Camel):
    success: Literal[True]


class Document(_Camel):
    markdown: str | None = None
    html: str | None = None
    raw_html: str | None = None
    links: list[str] | None = None
    warning: str | None = None
    metadata: dict[str, str | int] | None = None


class ScrapeReply(Success):
    data: Document


class MappedLink(_Camel):
    url: str
    title: str | None = None


class MapReply(Success):
    links: list[MappedLink]
    warning: str | None = None


class JobStarted(Success):
    id: str
    url: str


class JobCancelled(Success):
    status: Status


class JobReply(Success):
    status: Status
    total: int
    completed: int
    credits_used: int
    expires_at: str
    next: str | None
    warning: str | None = Field(description="Why the job stopped short of its end.")
    data: list[Document]


class PageError(_Camel):
    id: str
    url: str
    error: str


class JobErrors(Success):
    errors: list[PageError]
    robots_blocked: list[str]
    skipped: list[PageError]


class SearchHit(Document):
    url: str
    title: str
    description: str | None = None
    snippet: str | None = None
    date: str | None = None


class SearchReply(Success):
    data: dict[Literal["web", "news"], list[SearchHit]]


class Credits(_Camel):
    remaining_credits: int


class CreditsReply(Success):
    data: Credits


def present(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def document(result: Result) -> dict[str, Any]:
    metadata = present({theirs: getattr(result, ours) for theirs, ours in _METADATA.items()})
    metadata["cacheState"] = "hit" if result.cached else "miss"
    return present(
        {
            "markdown": None if result.content_omitted else result.content,
            "html": result.html,
            "rawHtml": result.source,
            "links": None if result.links is None else [link.url for link in result.links],
            "warning": " ".join(result.warnings) or None,
            "metadata": metadata,
        }
    )
