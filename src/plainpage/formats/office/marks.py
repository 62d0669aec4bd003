"""Marks that carry through anydoc what its own document model has no place for.

They are written into a document's text before anydoc reads it, and taken out of the result.
Unicode sets these code points aside for such private use inside a program.
"""

import re

RAISED = "\ufdd0"
LOWERED = "\ufdd1"
LEVEL = "\ufdd2"
"""Ends raised or lowered text, as the end of a paragraph does."""
SLIDE_END = "\ufdd3"
"""A paragraph of its own, after a slide's content and before its notes."""
COMMENT = "\ufdd4"
"""Stands on both sides of a comment's index in `Findings.comments`."""

MARK = re.compile(f"({COMMENT}[0-9]{{1,9}}{COMMENT}|[{RAISED}-{COMMENT}])")
SHIFTS = {"superscript": RAISED, "subscript": LOWERED}


def shifted(text: str, shift: str) -> str:
    return f"{shift}{text}{LEVEL}" if shift and text.strip() else text
