"""Parameters of our own dialects that reach a route which does not take them."""

from collections.abc import Iterable

from pydantic import BaseModel

from plainpage.server.http.parameters import Output
from plainpage.server.http.searching import WebParameters
from plainpage.server.http.unmet import ignored

_KNOWN = {
    *Output.model_fields,
    *WebParameters.model_fields,
    "same_host",
    "sitemap",
    "news",
    "fetch",
}


def misplaced(
    given: Iterable[str],
    taken: type[BaseModel] | None = None,
    reason: str = "this route does not take it",
) -> tuple[str, ...]:
    """A warning for each name that is known, but is no field of `taken`."""
    unused = _KNOWN.difference(taken.model_fields) if taken else _KNOWN
    return tuple(ignored(name, reason) for name in given if name in unused)
