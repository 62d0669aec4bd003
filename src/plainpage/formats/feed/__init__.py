"""RSS, Atom and JSON Feed, as a section for each entry."""
