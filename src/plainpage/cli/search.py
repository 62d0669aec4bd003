"""`plainpage search`."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from plainpage.cli import flags
from plainpage.cli.output import emit, emit_json, say, warn
from plainpage.cli.session import Session
from plainpage.model.options import Options
from plainpage.model.request import Request

if TYPE_CHECKING:
    from plainpage.engine.search.query import Hit


@flags.with_options(["max"])
def search(
    options: Options,
    query: Annotated[str, Argument(metavar="QUERY", help="What to search for.")],
    news: Annotated[bool, Option("--news", help="Search news articles.")] = False,
    country: Annotated[str, Option(metavar="CODE", help="Two letters, such as US or DE.")] = "US",
    lang: Annotated[
        str | None,
        Option(
            metavar="CODE", help="Two letters, such as en. The default is the country's language."
        ),
    ] = None,
    when: Annotated[
        str | None,
        Option(
            metavar="PERIOD", help="How recent the hits must be: d, w, m, y, 1d, 7d, 30d or 180d."
        ),
    ] = None,
    limit: Annotated[
        int, Option(metavar="NUMBER", help="How many hits to list, from 1 to 100.")
    ] = 10,
    fetch: Annotated[
        bool,
        Option("--fetch", help="Also read each hit, and print the passages that match the query."),
    ] = False,
    include_domains: Annotated[
        list[str] | None, Option(metavar="DOMAIN", help="Keep only the hits from these domains.")
    ] = None,
    exclude_domains: Annotated[
        list[str] | None, Option(metavar="DOMAIN", help="Drop the hits from these domains.")
    ] = None,
    listing: flags.ListFormat = flags.Listing.TEXT,
) -> None:
    """Search the web."""
    from plainpage.engine.search.query import make_query

    asked = make_query(
        query,
        is_news=news,
        country=country,
        lang=lang,
        when=when,
        limit=limit,
        include_domains=include_domains or (),
        exclude_domains=exclude_domains or (),
    )
    request = Request(options=options) if fetch else None
    found = Session().run(options, lambda engine: engine.search(asked, request))
    hits = [_fields(hit) for hit in found]
    if listing is flags.Listing.JSON:
        emit_json(hits, indent=2)
    elif hits:
        shown = ("title", "url", "published", "snippet", "content", "error")
        emit("\n\n".join("\n".join(filter(None, map(hit.get, shown))) for hit in hits))
    else:
        say("No results.")
    warn(found.warnings)
    for hit in found:
        warn(hit.page.warnings if hit.page else (), hit.url)


def _fields(hit: "Hit") -> dict[str, Any]:
    fields = {
        name: getattr(hit, name) for name in ("title", "url", "snippet", "published", "source")
    }
    if hit.page:
        fields |= {"content": hit.page.markdown, "truncated": hit.page.truncated}
    if hit.error:
        fields |= {"error": f"{hit.error.code}: {hit.error}", "code": hit.error.code}
    return fields
