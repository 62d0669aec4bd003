"""Bytes in, Page out. Pure: no network, no files, no processes."""
