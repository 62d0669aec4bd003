"""An output folder, of a crawl or of a batch: its files, its records, and their earlier versions."""
