"""What the search routes of the query and path dialects share."""

from typing import Any

from pydantic import BaseModel, Field

from plainpage.engine.search import query as searches
from plainpage.engine.search.query import MAX_HITS, Hit


class WebParameters(BaseModel):
    q: str = Field(
        min_length=1,
        description=f"The words to search for, in up to {searches.MAX_QUERY_CHARS} characters.",
    )
    country: str = Field(
        "US", description="The country to search from, as an ISO 3166-1 code of two letters."
    )
    lang: str | None = Field(
        None, description="The language, as an ISO 639-1 code. By default it is the country's."
    )
    when: str | None = Field(
        None,
        description="Only hits from the last day, week, month or year (`d`, `w`, `m`, `y`), or from the"
        " last so many days (`1d`, `7d`, `30d`, `180d`).",
    )
    limit: int = Field(10, ge=1, le=MAX_HITS, description="The most hits to return.")
    include_domains: list[str] = Field(
        [], description="Only hits from these domains and their subdomains, separated by commas."
    )
    exclude_domains: list[str] = Field(
        [], description="No hits from these domains or their subdomains, separated by commas."
    )

    def query(self, *, is_news: bool) -> searches.Query:
        return searches.make_query(
            self.q,
            is_news=is_news,
            country=self.country,
            lang=self.lang,
            when=self.when,
            limit=self.limit,
            include_domains=self.include_domains,
            exclude_domains=self.exclude_domains,
        )


def answer(
    query: searches.Query, key: str, hits: list[dict[str, Any]], warnings: list[str]
) -> dict[str, Any]:
    params = {
        "country": query.country,
        "lang": query.lang,
        "when": query.when,
        "include_domains": ",".join(query.include_domains),
        "exclude_domains": ",".join(query.exclude_domains),
    }
    given = {name: value for name, value in params.items() if value}
    return {
        "query": query.text,
        "params": given,
        "count": len(hits),
        key: hits,
        "warnings": warnings,
    }


def hit_fields(hit: Hit) -> dict[str, Any]:
    return {"title": hit.title, "url": hit.url, "snippet": hit.snippet}
