"""Chromium, which reaches the web only through the guard."""
