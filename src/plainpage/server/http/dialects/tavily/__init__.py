"""The Tavily dialect, as its Python SDK uses it."""
