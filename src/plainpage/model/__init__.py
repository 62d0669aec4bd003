"""The plain values that every other package shares: documents, requests, errors and settings."""
