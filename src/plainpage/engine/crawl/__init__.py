"""Whole sites: which pages to read, in what order, and how politely."""
