"""The HTTP dialects. Each translates to and from the service, and has no logic of its own."""
