"""Tavily's replies. `warning` is our addition, which the SDK passes on like any other key."""

from plainpage.model.errors import Code
from plainpage.server.http.fields import about, spelt
from plainpage.server.http.replies import Foreign, HitReply, NamedHit, WarnedInOneText


class Detail(Foreign):
    error: str
    code: Code


class TavilyFailure(Foreign):
    detail: Detail = about("What went wrong.")


class CreditsUsed(Foreign):
    credits: int = about("The credits that this call cost.")


class _Reply(WarnedInOneText):
    response_time: float = about("Seconds that the server spent.")
    usage: CreditsUsed | None = about("With `include_usage`, the cost.", None)


class Found(WarnedInOneText, NamedHit):
    LIKE = (HitReply,)

    snippet: str = spelt("content", ...)
    score: float = about("From 1 down towards 0.5, by rank alone.")
    raw_content: str | None = about("With `include_raw_content`, the page if it could be read.")
    published: str | None = spelt("published_date")


class FoundReply(_Reply):
    query: str = about("The words that were searched for.")
    answer: str | None = about("If one was asked for, why there is none.")
    images: list[str] = about("Always empty.")
    results: list[Found] = about("The hits, the best first.")


class Extracted(WarnedInOneText):
    url: str
    title: str | None
    raw_content: str = about("The page's content.")
    images: list[str] = about("Always empty. Markdown has its images in place.")


class NotExtracted(Detail):
    url: str


class ExtractedReply(_Reply):
    results: list[Extracted] = about("The pages that were read.")
    failed_results: list[NotExtracted] = about("The pages that could not be read.")


class MappedReply(_Reply):
    base_url: str = about("The start URL as it was asked for.")
    request_id: str = about("A random id, by which nothing can be looked up.")
    results: list[str] = about("The URLs, once each.")


class CrawledReply(ExtractedReply, MappedReply):  # type: ignore[misc]
    pass
