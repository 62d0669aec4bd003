"""Firecrawl's replies. Its SDK rejects some nulls, so what is absent is left out."""

import json
from datetime import UTC, datetime
from functools import partial
from http.client import responses
from typing import Any, Literal

from pydantic import ConfigDict
from pydantic.alias_generators import to_camel

from plainpage.engine.result import Result
from plainpage.model.errors import Code, Error, NotCachedError
from plainpage.server.http import replies, unmet
from plainpage.server.http.calls import present
from plainpage.server.http.dialect import Failure, flat
from plainpage.server.http.dialects.firecrawl import browsing
from plainpage.server.http.dialects.firecrawl.formats import extracted, product_of
from plainpage.server.http.dialects.firecrawl.requests import NAMES
from plainpage.server.http.fields import about, spelt
from plainpage.server.http.replies import NamedHit, Success, WarnedInOneText
from plainpage.server.missing_pages import MISSING
from plainpage.server.store import jobs
from plainpage.server.store.database import Database

worded = partial(unmet.worded, names=NAMES)


class _Camel(replies.Foreign):
    model_config = ConfigDict(alias_generator=to_camel)


class FirecrawlFailure(Failure):
    code: Code | Literal["SCRAPE_LOCKDOWN_CACHE_MISS"] = about(  # type: ignore[assignment]
        "The error code. Branch on this. `SCRAPE_LOCKDOWN_CACHE_MISS` is a free 404 under `lockdown`."
    )


class _OfResult(_Camel):
    title: str | None = None
    description: str | None = None
    lang: str | None = spelt("language")
    url: str | None = spelt("sourceURL")
    final_url: str | None = spelt("url")
    status_code: int | None = None
    content_type: str | None = None
    published: str | None = spelt("publishedTime")
    image: str | None = spelt("ogImage")
    site_name: str | None = spelt("ogSiteName")
    author: str | None = None


class Metadata(_OfResult):
    cache_state: Literal["hit", "miss"] | None = about("Whether it was cached.", None)
    error: str | None = about("Why there is no content, as after a 404.", None)
    warning: str | None = about("The document's warning, for LangChain.", None)
    evidence: dict[str, Any] | None = about("With `json`, as from `POST /v1/extract`.", None)
    attributes: list[Any] | None = about("The document's `attributes`, for the SDK.", None)


class Document(WarnedInOneText, _Camel):
    markdown: str | None = about("With that format, the content as Markdown.", None)
    html: str | None = about("With that format, the content as safe HTML.", None)
    raw_html: str | None = about("With that format, the site's own HTML.", None)
    links: list[str] | None = about("With that format, the URL of every link of the page.", None)
    images: list[str] | None = about("With that format, the URL of every picture.", None)
    product: dict[str, Any] | None = about("With that format, the product that is for sale.", None)
    data: Any = about("With that format, the data that fits the schema.", None, alias="json")
    attributes: list[Any] | None = about("With that format, each selector's `values`.", None)
    screenshot: str | None = about("With that format, a link to it, which expires.", None)
    actions: browsing.Taken | None = about("What the actions took of the page.", None)
    metadata: Metadata | None = about("What is known about the page.", None)


class ScrapeReply(Success):
    data: Document = about("The page.")


class MappedLink(_Camel):
    url: str = about("The absolute URL.")
    title: str | None = about("The link's words, if it has any.", None)


class MapReply(WarnedInOneText, Success):
    links: list[MappedLink] = about("The URLs, once each.")
    agent_hints: list[str] | None = about("The same sentences as a list, for the SDK.", None)


class JobStarted(WarnedInOneText, Success):
    id: str = about("The job's id.")
    url: str = about("Where to ask for its state and documents.")
    invalid: list[str] = about(
        "A batch's malformed URLs, which it left out.", [], alias="invalidURLs"
    )


class JobState(Success):
    status: jobs.Status = about("The job's state. It has not ended while this is `scraping`.")


class JobReply(JobState, _Camel):
    total: int = about("The pages that are read, failed or waiting. It changes while a job runs.")
    completed: int = about("The pages that have been read.")
    failed: int = about("The pages that could not be read. The job's errors say why.")
    credits_used: int = about("The credits that the job has cost so far.")
    expires_at: str = about("When the job will be deleted, in ISO 8601 and UTC.")
    next: str | None = about("The URL of further documents, if this reply could not hold them all.")
    warning: str | None = about("What was ignored or failed, and why the job stopped.")
    error: str | None = about("Why the job failed.", None)
    data: list[Document] = about("The pages that have been read.")


class PageError(_Camel):
    id: str = about("The page's number within the job.")
    url: str = about("The page's URL.")
    error: str = about("Why there is no content for it.")


class JobErrors(Success, _Camel):
    errors: list[PageError] = about("The pages that could not be read.")
    robots_blocked: list[str] = about("The URLs that robots.txt forbids.")
    skipped: list[PageError] = about("The pages that were passed over, such as copies.")


class SearchHit(Document, NamedHit):
    description: str | None = about("For the web, the search provider's excerpt.", None)
    snippet: str | None = about("For news, the search provider's excerpt.", None)
    date: str | None = about("For news, its date in ISO 8601 and UTC, if known.", None)


class SearchReply(WarnedInOneText, Success):
    data: dict[Literal["web", "news"], list[SearchHit]] = about("The hits of `web` and `news`.")


class Credits(_Camel):
    remaining_credits: int = about("What the key may spend now, or 2,147,483,647 if unlimited.")


class CreditsReply(Success):
    data: Credits = about("The key's balance.")


def failure(error: Error) -> dict[str, Any]:
    code = "SCRAPE_LOCKDOWN_CACHE_MISS" if isinstance(error, NotCachedError) else error.code
    return flat(error) | {"error": worded([error]), "code": code}


def document(result: Result) -> dict[str, Any]:
    metadata = {theirs: getattr(result, ours) or None for ours, theirs in _OfResult.names().items()}
    extractions, beside = extracted(result)
    metadata["cacheState"] = "hit" if result.cached else "miss"
    if result.status_code in MISSING:
        metadata["error"] = responses[result.status_code]
    # LangChain's loader keeps nothing of a document but its content and metadata.
    product, doubt = product_of(result)
    warning = metadata["warning"] = worded([*result.warnings, doubt])
    return present(
        {
            "markdown": None if result.content_omitted else result.content,
            "html": result.html,
            "rawHtml": result.source,
            "links": None if result.links is None else [link.url for link in result.links],
            "images": (result.data or {}).get("images"),
            "product": product,
            "screenshot": result.screenshot,
            "actions": browsing.taken(result),
            "warning": warning,
            "metadata": present(metadata) | beside,
            **extractions,
        }
    )


async def state_of(records: Database, job: jobs.Job) -> dict[str, Any]:
    warnings = [job.stopped, *json.loads(job.described).get("warnings", ())]
    if job.failed:
        warnings.append(f"Pages that could not be read: {job.failed:,}. The job's errors say why.")
    if job.undelivered:
        warnings.append(f"Events that could not be delivered to the webhook: {job.undelivered:,}.")
    state = {
        "success": True,
        "status": job.status,
        "total": job.completed + job.failed + job.waiting,
        "completed": job.completed,
        "failed": job.failed,
        "creditsUsed": job.credits,
        "expiresAt": f"{datetime.fromtimestamp(job.expires, UTC):%Y-%m-%dT%H:%M:%SZ}",
        "warning": worded(warnings),
    }
    if job.status == jobs.Status.FAILED:
        problems = jobs.problems(records, job.id)
        at_start = [reason async for number, _, _, reason in problems if number == 1]
        state["error"] = worded([job.stopped, *at_start])
    return state
