"""`plainpage search`."""

from typing import TYPE_CHECKING, Any

from plainpage.cli import flags
from plainpage.cli.flags import argument, option
from plainpage.cli.output import emit, emit_json, say, warn
from plainpage.cli.session import Session
from plainpage.model.options import Options
from plainpage.model.request import Request

if TYPE_CHECKING:
    from plainpage.engine.search.query import Hit


@argument("query", "QUERY", "What to search for.")
@option("--news is_news", None, "Search news articles.")
@option("--country", "CODE", "Two letters, such as US or DE.", default="US")
@option("--lang", "CODE", "Two letters, such as en. The default is the country's language.")
@option("--when", "PERIOD", "How recent the hits must be: d, w, m, y, 1d, 7d, 30d or 180d.")
@option("--limit", "NUMBER", "How many hits to list, from 1 to 100.", default=10)
@option("--fetch", None, "Also read each hit, and print the passages that match the query.")
@option("--include-domains", "DOMAIN", "Keep only the hits from these domains.", multiple=True)
@option("--exclude-domains", "DOMAIN", "Drop the hits from these domains.", multiple=True)
@flags.listing
@flags.with_options(["max"])
def search(query: str, fetch: bool, listing: str, options: Options, **filters: Any) -> None:
    """Search the web."""
    from plainpage.engine.search.query import make_query

    asked = make_query(query, **filters)
    request = Request(options=options) if fetch else None
    found = Session().run(options, lambda engine: engine.search(asked, request))
    hits = [_fields(hit) for hit in found]
    if listing == "json":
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
