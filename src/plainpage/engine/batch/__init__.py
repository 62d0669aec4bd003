"""Many files, archives or URLs, on all cores."""
