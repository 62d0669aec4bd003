"""Ask a site or a folder a question."""
