"""The Jina Reader dialect."""
