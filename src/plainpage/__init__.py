"""Hand it a URL, get the readable content back as clean Markdown.

The names in `__all__` are the public surface. Every module below is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from plainpage._version import VERSION
from plainpage.model.errors import Error

if TYPE_CHECKING:
    from plainpage.blocking import fetch
    from plainpage.client import Client
    from plainpage.converting import convert
    from plainpage.engine.crawl.results import Crawl, CrawlResult
    from plainpage.engine.search.query import Hit
    from plainpage.model.document import Chunk, Link, Omitted, Quote
    from plainpage.model.settings import Settings
    from plainpage.page import Page

__version__ = VERSION
__all__ = [
    "Chunk",
    "Client",
    "Crawl",
    "CrawlResult",
    "Error",
    "Hit",
    "Link",
    "Omitted",
    "Page",
    "Quote",
    "Settings",
    "convert",
    "fetch",
]

# Loaded on first use, so that converting a file does not pay for the HTTP client.
_HOMES = {
    "Chunk": "model.document",
    "Client": "client",
    "Crawl": "engine.crawl.results",
    "CrawlResult": "engine.crawl.results",
    "Hit": "engine.search.query",
    "Link": "model.document",
    "Omitted": "model.document",
    "Page": "page",
    "Quote": "model.document",
    "Settings": "model.settings",
    "convert": "converting",
    "fetch": "blocking",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'plainpage' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"plainpage.{_HOMES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
