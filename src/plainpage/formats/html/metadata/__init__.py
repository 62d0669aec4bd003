"""What a page states about itself: its head, its JSON-LD, its titles and its headline."""
