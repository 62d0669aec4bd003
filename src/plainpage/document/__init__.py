"""Content as a small tree of plain values, and the writers of its three formats."""

from collections.abc import Callable

from plainpage.document.html import write_html
from plainpage.document.markdown import write_markdown
from plainpage.document.model import Block
from plainpage.document.text import write_text

Writer = Callable[[list[Block]], str]
WRITERS: dict[str, Writer] = {"markdown": write_markdown, "text": write_text, "html": write_html}
