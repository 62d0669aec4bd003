"""Data in the shape of a caller's schema: by selectors, then by a model, with evidence for each value."""
