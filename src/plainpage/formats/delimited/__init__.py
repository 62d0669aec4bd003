"""CSV and TSV, as tables."""
