"""One path for every request of every dialect: key, limits, credit, work, usage."""
