"""Markdown, which passes through unchanged but gains a title, links and sections."""
