"""The Firecrawl v2 dialect, as its Python SDK and LangChain's loader use it."""
