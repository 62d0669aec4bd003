"""Fetch, map, crawl and search, written once for the library and the service."""
