"""Firecrawl's replies. Its SDK rejects some nulls, so what is absent is left out."""

from collections.abc import Iterable
from http.client import responses
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from plainpage.engine.result import Result
from plainpage.model.errors import Code, Error, NotCachedError
from plainpage.server.http.dialects.firecrawl.fields import NAMES
from plainpage.server.http.failures import Failure, flat
from plainpage.server.http.replies import NamedHit, Success, WarnedInOneText
from plainpage.server.http.unmet import renamed
from plainpage.server.missing_pages import MISSING
from plainpage.server.store.jobs import Status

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


class FirecrawlFailure(Failure):
    code: Code | Literal["SCRAPE_LOCKDOWN_CACHE_MISS"] = Field(  # type: ignore[assignment]
        description="The error code. Branch on this. `SCRAPE_LOCKDOWN_CACHE_MISS` is a free 404 under `lockdown`."
    )


class Metadata(_Camel):
    title: str | None = Field(None, description="The page's title.")
    description: str | None = Field(None, description="The page's own summary.")
    language: str | None = Field(None, description="The language that the page declares.")
    source_url: str | None = Field(
        None, alias="sourceURL", description="The URL that was asked for."
    )
    url: str | None = Field(None, description="The URL after redirects.")
    status_code: int | None = Field(None, description="The site's HTTP status.")
    content_type: str | None = Field(None, description="The media type that it was read as.")
    published_time: str | None = Field(None, description="The date of publication in ISO 8601.")
    og_image: str | None = Field(None, description="The URL of the page's preview image.")
    og_site_name: str | None = Field(None, description="The site's name.")
    author: str | None = Field(None, description="The author that the page names.")
    cache_state: Literal["hit", "miss"] | None = Field(None, description="Whether it was cached.")
    error: str | None = Field(None, description="Why there is no content, as after a 404.")
    warning: str | None = Field(None, description="The document's warning, for LangChain.")


class Document(WarnedInOneText, _Camel):
    markdown: str | None = Field(None, description="With that format, the content as Markdown.")
    html: str | None = Field(None, description="With that format, the content as safe HTML.")
    raw_html: str | None = Field(None, description="With that format, the site's own HTML.")
    links: list[str] | None = Field(
        None, description="With that format, the URL of every link of the page."
    )
    metadata: Metadata | None = Field(None, description="What is known about the page.")


class ScrapeReply(Success):
    data: Document = Field(description="The page.")


class MappedLink(_Camel):
    url: str = Field(description="The absolute URL.")
    title: str | None = Field(None, description="The link's words, if it has any.")


class MapReply(WarnedInOneText, Success):
    links: list[MappedLink] = Field(description="The URLs, once each.")
    agent_hints: list[str] | None = Field(
        None, description="The same sentences as a list, which the SDK keeps."
    )


class JobStarted(WarnedInOneText, Success):
    id: str = Field(description="The job's id.")
    url: str = Field(description="Where to ask for its state and documents.")
    invalid_urls: list[str] | None = Field(
        None, alias="invalidURLs", description="For a batch, the malformed URLs that were left out."
    )


class JobCancelled(Success):
    status: Status = Field(description="The job's state now.")


class JobReply(Success, _Camel):
    status: Status = Field(description="The job's state. Ask again while it is `scraping`.")
    total: int = Field(
        description="The pages that have been read, have failed or are waiting. It changes while a job runs."
    )
    completed: int = Field(description="The pages that have been read.")
    failed: int = Field(description="The pages that could not be read. The job's errors say why.")
    credits_used: int = Field(description="The credits that the job has cost so far.")
    expires_at: str = Field(description="When the job will be deleted, in ISO 8601 and UTC.")
    next: str | None = Field(
        description="The URL of further documents, if this reply could not hold them all."
    )
    warning: str | None = Field(description="What was ignored or failed, and why the job stopped.")
    error: str | None = Field(None, description="Why the job failed.")
    data: list[Document] = Field(description="The pages that have been read.")


class PageError(_Camel):
    id: str = Field(description="The page's number within the job.")
    url: str = Field(description="The page's URL.")
    error: str = Field(description="Why there is no content for it.")


class JobErrors(Success, _Camel):
    errors: list[PageError] = Field(description="The pages that could not be read.")
    robots_blocked: list[str] = Field(description="The URLs that robots.txt forbids.")
    skipped: list[PageError] = Field(description="The pages that were passed over, such as copies.")


class SearchHit(Document, NamedHit):
    description: str | None = Field(None, description="For the web, the search provider's excerpt.")
    snippet: str | None = Field(None, description="For news, the search provider's excerpt.")
    date: str | None = Field(None, description="For news, its date in ISO 8601 and UTC, if known.")


class SearchReply(WarnedInOneText, Success):
    data: dict[Literal["web", "news"], list[SearchHit]] = Field(
        description="A list of hits under the name of each source, `web` or `news`."
    )


class Credits(_Camel):
    remaining_credits: int = Field(
        description="The credits that the key may spend now, or 2,147,483,647 if it is unlimited."
    )


class CreditsReply(Success):
    data: Credits = Field(description="The key's balance.")


def present(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def worded(sentences: Iterable[Error | str | None]) -> str | None:
    """As one text, with Firecrawl's names for the options."""
    return " ".join(renamed(each, NAMES) for each in dict.fromkeys(sentences) if each) or None


def failure(error: Error) -> dict[str, Any]:
    code = "SCRAPE_LOCKDOWN_CACHE_MISS" if isinstance(error, NotCachedError) else error.code
    return flat(error) | {"error": worded([error]), "code": code}


def document(result: Result) -> dict[str, Any]:
    metadata = {theirs: getattr(result, ours) or None for theirs, ours in _METADATA.items()}
    metadata["cacheState"] = "hit" if result.cached else "miss"
    if result.status_code in MISSING:
        metadata["error"] = responses[result.status_code]
    # LangChain's loader keeps nothing of a document but its content and metadata.
    warning = metadata["warning"] = worded(result.warnings)
    return present(
        {
            "markdown": None if result.content_omitted else result.content,
            "html": result.html,
            "rawHtml": result.source,
            "links": None if result.links is None else [link.url for link in result.links],
            "warning": warning,
            "metadata": present(metadata),
        }
    )
