"""Marks that carry through anydoc what its own document model has no place for.

They are written into a document's text before anydoc reads it, and taken out of the result.
Unicode sets these code points aside for such private use inside a program.
"""

import re

RAISED = "\ufdd0"
LOWERED = "\ufdd1"
STRUCK = "\ufdd2"
LEVEL = "\ufdd3"
"""Ends raised, lowered or struck text, as the end of a paragraph does."""
SLIDE_END = "\ufdd4"
"""A paragraph of its own, after a slide's content and before its notes."""
INSET = "\ufdd5"
"""Opens a paragraph that holds only an index in `Findings.insets`."""
COMMENT = "\ufdd6"
"""Stands on both sides of a comment's index in `Findings.comments`."""

MARK = re.compile(f"({COMMENT}[0-9]{{1,9}}{COMMENT}|[{RAISED}-{COMMENT}])")
SHIFTS = {"superscript": RAISED, "subscript": LOWERED}
