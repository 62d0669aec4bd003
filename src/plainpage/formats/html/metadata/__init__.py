"""What a page says about itself: in its head, in JSON-LD, and in its byline."""
