"""Tavily's replies. `warning` is our addition, which the SDK passes on like any other key."""

from pydantic import BaseModel, Field

from plainpage.model.errors import Code
from plainpage.server.http.replies import NamedHit, WarnedInOneText


class Detail(BaseModel):
    error: str = Field(description="The cause, in words that may change.")
    code: Code = Field(description="The error code. Branch on this.")


class TavilyFailure(BaseModel):
    detail: Detail = Field(description="What went wrong.")


class CreditsUsed(BaseModel):
    credits: int = Field(description="The credits that this call cost.")


class _Reply(WarnedInOneText):
    response_time: float = Field(description="Seconds that the server spent.")
    usage: CreditsUsed | None = Field(None, description="With `include_usage`, the cost.")


class Found(NamedHit):
    content: str = Field(description="The provider's snippet.")
    score: float = Field(description="From 1 down towards 0.5, by rank alone.")
    raw_content: str | None = Field(
        description="With `include_raw_content`, the page's content if it could be read."
    )
    published_date: str | None = Field(
        None, description="Its date in ISO 8601 and UTC, if the provider gives one."
    )
    warning: str | None = Field(
        None, description="Why the page was not read, or what may be missing from it."
    )


class FoundReply(_Reply):
    query: str = Field(description="The words that were searched for.")
    answer: str | None = Field(description="If one was asked for, why there is none.")
    images: list[str] = Field(description="Always empty.")
    results: list[Found] = Field(description="The hits, the best first.")


class Extracted(WarnedInOneText):
    url: str = Field(description="The URL as it was asked for.")
    title: str | None = Field(description="The page's title, if it has one.")
    raw_content: str = Field(description="The page's content.")
    images: list[str] = Field(description="Always empty. Markdown has its images in place.")


class NotExtracted(Detail):
    url: str = Field(description="The URL as it was asked for.")


class ExtractedReply(_Reply):
    results: list[Extracted] = Field(description="The pages that were read.")
    failed_results: list[NotExtracted] = Field(description="The pages that could not be read.")
