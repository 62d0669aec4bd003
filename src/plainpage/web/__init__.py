"""The only code that connects to a URL that a caller or a page named."""
