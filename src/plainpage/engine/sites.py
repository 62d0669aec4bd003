"""The former names of the crawler and the map."""

from plainpage.engine.crawl.crawler import Crawler, Fetch, FetchFile
from plainpage.engine.crawl.mapping import map_site

__all__ = ["Fetch", "FetchFile", "crawler", "map_from"]
crawler, map_from = Crawler, map_site
