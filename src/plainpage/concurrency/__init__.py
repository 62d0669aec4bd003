"""Sharing processors and memory: child processes, fair shares, and what is safe across forks."""
