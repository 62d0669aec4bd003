"""Each dialect translates its own requests and replies to and from the service's."""

from starlette.types import Scope

from plainpage.server.http.calls import Dialect
from plainpage.server.http.dialects import convert, free, jina, path, query, tavily
from plainpage.server.http.dialects.firecrawl import routes as firecrawl

_MODULES = (query, path, convert, firecrawl, free, tavily, jina)
DIALECTS: tuple[Dialect, ...] = (*(module.router for module in _MODULES), tavily.crawling)


def dialect_of(scope: Scope) -> Dialect:
    """Two dialects may share a path, such as /search. Then the method decides."""
    path, method = scope["path"], scope["method"]
    owners = [one for one in DIALECTS if path.startswith(one.prefixes) or one.methods(path)]
    exact = [one for one in owners if method in one.methods(path)]
    return (exact or owners or [free.router])[0]
