"""Only the headings and fenced code of a Markdown document that is too large to parse."""

import re
from itertools import islice

from markdown_it.token import Token

_MAX_BLOCKS = 100_000
_LANDMARK = re.compile(
    r"^(?:(?P<level>#{1,6}) +(?P<title>\S.*)"
    r"|(?P<fence>`{3,}+(?!.*`)|~{3,}+).*\n(?P<code>(?s:.*?))(?:^ {0,3}(?P=fence)[`~]* *$|\Z))",
    re.M,
)


def skim(text: str) -> list[Token]:
    tokens = []
    line = done = 0
    for found in islice(_LANDMARK.finditer(text), _MAX_BLOCKS):
        line, done = line + text.count("\n", done, found.start()), found.start()
        lines = [line, line + found[0].count("\n") + 1]
        if found["level"]:
            words = Token("text", "", 0, content=found["title"])
            tokens.append(Token("heading_open", f"h{len(found['level'])}", 1, map=lines))
            tokens.append(Token("inline", "", 0, content=words.content, children=[words]))
        else:
            tokens.append(Token("fence", "code", 0, map=lines, content=found["code"]))
    return tokens
