"""Content as a small tree of plain values, and the writers of its three formats."""

from collections.abc import Callable

from plainpage.model.tree import Block
from plainpage.model.writers.html import write_html
from plainpage.model.writers.markdown import write_markdown
from plainpage.model.writers.text import write_text

Writer = Callable[[list[Block]], str]
WRITERS: dict[str, Writer] = {"markdown": write_markdown, "text": write_text, "html": write_html}
