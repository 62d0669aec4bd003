"""Firecrawl's replies. Its SDK rejects some nulls, so what is absent is left out."""

import json
import re
from datetime import UTC, datetime
from functools import partial
from http.client import responses
from typing import Any, Literal

from pydantic import ConfigDict
from pydantic.alias_generators import to_camel

from plainpage.engine.result import Result
from plainpage.engine.search.query import Hit
from plainpage.model.errors import Code, Error, NotCachedError
from plainpage.server.http import replies
from plainpage.server.http.calls import present
from plainpage.server.http.dialects.firecrawl.requests import NAMES
from plainpage.server.http.fields import Described, Json, about, maybe, spelt
from plainpage.server.http.replies import Failure, NamedHit, Success, WarnedInOneText, flat
from plainpage.server.missing_pages import MISSING
from plainpage.server.store import jobs
from plainpage.server.store.database import Database

_NO_PRODUCT = "There is no product: the page does not sell exactly one."
_ASSUMED = "The page does not say whether the product is in stock, so inStock is only assumed."
worded = partial(replies.worded, names=NAMES)


class _Camel(replies.ForeignReply):
    model_config = ConfigDict(alias_generator=to_camel)


class FirecrawlFailure(Failure):
    code: Code | Literal["SCRAPE_LOCKDOWN_CACHE_MISS"] = about(  # type: ignore[assignment]
        "The error code. Branch on this. `SCRAPE_LOCKDOWN_CACHE_MISS` is a free 404 under `lockdown`."
    )


class Metadata(_Camel):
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
    cache_state: Literal["hit", "miss"] | None = maybe("Whether it was cached.")
    error: str | None = maybe("Why there is no content, as after a 404.")
    warning: str | None = maybe("The document's warning, for LangChain.")
    evidence: Json | None = maybe("With `json`, as from `POST /v1/extract`.")
    attributes: list[Any] | None = maybe("The document's `attributes`, for the SDK.")


class Taken(Described):
    screenshots: list[str] = about("A link for each action `screenshot`. The links expire.")
    scrapes: list[dict[str, str]] = about("The `url` and `html` at each action `scrape`.")


class Document(WarnedInOneText, _Camel):
    markdown: str | None = maybe("With that format, the content as Markdown.")
    html: str | None = maybe("With that format, the content as safe HTML.")
    raw_html: str | None = maybe("With that format, the site's own HTML.")
    links: list[str] | None = maybe("With that format, the URL of every link of the page.")
    images: list[str] | None = maybe("With that format, the URL of every picture.")
    product: Json | None = maybe("With that format, the product that is for sale.")
    data: Any = maybe("With that format, the data that fits the schema.", alias="json")
    attributes: list[Any] | None = maybe("With that format, each selector's `values`.")
    screenshot: str | None = maybe("With that format, a link to it, which expires.")
    actions: Taken | None = maybe("What the actions took of the page.")
    metadata: Metadata | None = maybe("What is known about the page.")


class ScrapeReply(Success):
    data: Document = about("The page.")


class MappedLink(_Camel):
    url: str = about("The absolute URL.")
    title: str | None = maybe("The link's words, if it has any.")


class FirecrawlMapReply(WarnedInOneText, Success):
    links: list[MappedLink] = about("The URLs, once each.")
    agent_hints: list[str] | None = maybe("The same sentences as a list, for the SDK.")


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
    error: str | None = maybe("Why the job failed.")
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
    description: str | None = maybe("For the web, the search provider's excerpt.")
    snippet: str | None = maybe("For news, the search provider's excerpt.")
    date: str | None = maybe("For news, its date in ISO 8601 and UTC, if known.")


class FirecrawlSearchReply(WarnedInOneText, Success):
    data: dict[Literal["web", "news"], list[SearchHit]] = about("The hits of `web` and `news`.")


class Credits(_Camel):
    remaining_credits: int = about("What the key may spend now, or 2,147,483,647 if unlimited.")


class CreditsReply(Success):
    data: Credits = about("The key's balance.")


def failure(error: Error) -> Json:
    code = "SCRAPE_LOCKDOWN_CACHE_MISS" if isinstance(error, NotCachedError) else error.code
    return flat(error) | {"error": worded([error]), "code": code}


def document(result: Result) -> Json:
    found, (product, doubt) = result.extraction or {}, _product(result)
    extracted = found.get("json", {})
    # LangChain's loader keeps nothing of a document but its content and metadata, and the SDK
    # keeps what it does not know only there.
    repeated = {"warning": worded([*result.warnings, doubt]), "attributes": _attributes(found)}
    metadata = Metadata.written(
        result,
        cache_state="hit" if result.cached else "miss",
        error=responses[result.status_code] if result.status_code in MISSING else None,
        evidence=extracted.get("evidence"),
        **repeated,
    )
    page = Document.written(
        markdown=None if result.content_omitted else result.content,
        html=result.html,
        raw_html=result.source,
        links=result.links and [link.url for link in result.links],
        images=(result.data or {}).get("images"),
        product=product,
        screenshot=result.screenshot,
        actions=_taken(result),
        metadata={name: value for name, value in metadata.items() if value != ""},
        **repeated,
    )
    # Null is an answer too: the page does not state what was asked for.
    return page | {"json": extracted["data"]} if extracted else page


def _attributes(extraction: Json) -> list[Json] | None:
    if "attributes" not in extraction:
        return None
    lists = extraction["attributes"]["data"].items()
    picks = [(re.split(r"::attr\((?=[^(]*$)", pick[:-1]), values) for pick, values in lists]
    return [{"selector": css, "attribute": name, "values": values} for (css, name), values in picks]


def _taken(result: Result) -> Json | None:
    captures = [one for one in result.captures if one["step"] != "screenshot"]
    scrapes = [{"url": one["url"], "html": one["html"]} for one in captures if "html" in one]
    screenshots = [one["url"] for one in captures if "html" not in one]
    return {"screenshots": screenshots, "scrapes": scrapes} if captures else None


def _product(result: Result) -> tuple[Json | None, str | None]:
    """If it was asked for, with a warning. Theirs always has a variant, and always has `inStock`."""
    if not result.data or "product" not in result.data:
        return None, None
    if not (product := result.data["product"]):
        return None, _NO_PRODUCT
    forms = product["variants"] or [product]
    own = {"title": product["name"] or "", "url": result.final_url or "", "brand": product["brand"]}
    variants = [_variant(form, product, result.image) for form in forms]
    profile = present(own | {"description": result.description, "variants": variants})
    return profile, _ASSUMED if any(form["in_stock"] is None for form in forms) else None


def _variant(form: Json, product: Json, image: str | None) -> Json:
    def money(amount: float | None) -> Json | None:
        return None if amount is None else present({"amount": amount, "currency": form["currency"]})

    earlier = money(product["earlier_price"] if form["price"] == product["price"] else None)
    words = "Unknown" if form["in_stock"] is None else form.get("availability")
    variant = {
        "sku": form["sku"],
        "title": form["name"],
        "price": money(form["price"]),
        "sale": earlier and {"originalPrice": earlier},
        "availability": present({"inStock": form["in_stock"] is not False, "text": words}),
        "images": image and [{"url": image}],
    }
    return present(variant)


def search_hit(source: str, hit: Hit, read: Result | Error | None) -> Json:
    news = {"snippet": hit.snippet, "date": hit.published}
    text = present(news) if source == "news" else {"description": hit.snippet}
    fields = {"url": hit.url, "title": hit.title, **text}
    # The SDK reads a hit that has content as a document, and keeps only its metadata.
    known = {"url": hit.url, "sourceURL": hit.url, "title": hit.title, "description": hit.snippet}
    if isinstance(read, Error):
        problem = worded([read])
        return fields | {"warning": problem, "metadata": known | {"error": problem}}
    if read is None:
        return fields
    page = document(read)
    return fields | page | {"metadata": known | page["metadata"]}


async def state_of(records: Database, job: jobs.Job) -> Json:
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
