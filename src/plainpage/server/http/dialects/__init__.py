"""Each dialect translates its own requests and replies to and from the service's."""

from starlette.types import Scope

from plainpage.server.http.dialect import Dialect
from plainpage.server.http.dialects import convert, free, path, query
from plainpage.server.http.dialects.firecrawl import routes as firecrawl
from plainpage.server.http.dialects.jina import routes as jina
from plainpage.server.http.dialects.tavily import routes as tavily

_MODULES = (query, path, convert, firecrawl, free, tavily, jina)
DIALECTS: tuple[Dialect, ...] = (*(module.DIALECT for module in _MODULES), tavily.CRAWLING)


def dialect_of(scope: Scope) -> Dialect:
    """Two dialects may share a path, such as /search. Then the method decides."""
    path, method = scope["path"], scope["method"]
    owners = [dialect for dialect in DIALECTS if dialect.owns(path)] or [free.DIALECT]
    return next((dialect for dialect in owners if method in dialect.methods(path)), owners[0])
