"""Hand it a URL, get the readable content back as clean Markdown.

The names in `__all__` are the public surface. Every module below is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from plainpage.model.errors import Error
from plainpage.model.version import VERSION

if TYPE_CHECKING:
    from plainpage.blocking import (
        convert_many,
        crawl,
        extract,
        fetch,
        fetch_many,
        find,
        map,
        mirror,
        search,
        undo,
    )
    from plainpage.client import Client
    from plainpage.converting import convert
    from plainpage.engine.batch.run import Batch, BatchResult
    from plainpage.engine.crawl.crawler import Crawl, CrawlResult
    from plainpage.engine.extract.evidence import Evidence
    from plainpage.engine.extract.extractor import Extraction
    from plainpage.engine.find.answer import Answer, Passage
    from plainpage.engine.folder.folder import Report
    from plainpage.engine.search.query import Hit
    from plainpage.model.data import Item, Post, Product, Table, Variant
    from plainpage.model.document import Chunk, Link, Omitted, Quote
    from plainpage.model.errors import Notice
    from plainpage.model.settings import Settings
    from plainpage.page import Page, to_csv

__version__ = VERSION
__all__ = [
    "Answer", "Batch", "BatchResult", "Chunk", "Client", "Crawl", "CrawlResult", "Error",
    "Evidence", "Extraction", "Hit", "Item", "Link", "Notice", "Omitted", "Page", "Passage", "Post",
    "Product", "Quote", "Report", "Settings", "Table", "Variant", "convert", "convert_many",
    "crawl", "extract", "fetch", "fetch_many", "find", "map", "mirror", "search", "to_csv", "undo",
]  # fmt: skip

# Loaded on first use, so that converting a file does not pay for the HTTP client.
_NAMES = {
    "blocking": "convert_many crawl extract fetch fetch_many find map mirror search undo",
    "client": "Client",
    "converting": "convert",
    "engine.batch.run": "Batch BatchResult",
    "engine.crawl.crawler": "Crawl CrawlResult",
    "engine.extract.evidence": "Evidence",
    "engine.extract.extractor": "Extraction",
    "engine.find.answer": "Answer Passage",
    "engine.folder.folder": "Report",
    "engine.search.query": "Hit",
    "model.data": "Item Post Product Table Variant",
    "model.document": "Chunk Link Omitted Quote",
    "model.settings": "Settings",
    "model.errors": "Notice",
    "page": "Page to_csv",
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names.split()}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'plainpage' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"plainpage.{_HOMES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
