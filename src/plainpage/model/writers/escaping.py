"""Backslashes for text that a Markdown reader would take for markup, and for no other."""

import re
from collections.abc import Container

# Each branch opens with one fixed character, which lets the search skip all others quickly.
_MARKUP = re.compile(
    r"""
      \\(?![^!-/:-@\[-`{-~\n])              # a backslash that would escape something
    | `
    | \*\** | __* | ~~*
    | \[(?=\^) | \((?<=\]\()                # a footnote; a link's target
    | <(?=[A-Za-z/!?]|[^\s<>@]{1,64}@|\Z)   # a tag or an autolink
    | &(?=\#?\w{1,32};)                     # an entity
    """,
    re.X,
)
_BRACKET = re.compile(r"[\[\]]")
_BLOCK_START = re.compile(
    r"""^(?:
      (?=\#{1,6}(?:\ |$) | > | [-+*](?:\ |$) | ~~~
        | [-=_|:][-=_|:\ ]*$ | \*[*\ ]*$            # a rule, an underline, or a table's second row
        | \[(?!\^)(?:[^\[\]\\]|\\.){1,999}\]: # a link definition
      )
    | \d{1,9}(?=[.)](?:\ |$))
    )""",
    re.X,
)


def escape(text: str, *, is_whole: bool = False, in_brackets: bool = False) -> str:
    """Unless the text `is_whole`, a lone * _ ~ or ` could find a partner elsewhere in its block."""
    # Looking for the suspects like this is far quicker than any pattern.
    encoded = text.encode("ascii", "ignore")
    if len(encoded.translate(None, b"\\`*_~[]<&")) == len(encoded):
        return text
    lone = [mark for mark in "*_~`" if text.count(mark) == 1] if is_whole else ()
    return _escaped(text, lone, in_brackets)


def _escaped(text: str, lone: Container[str], in_brackets: bool) -> str:
    def backslashed(match: re.Match[str]) -> str:
        found = match[0]
        if found[0] in "*_~`":
            start, end = match.span()
            before, after = text[start - 1 : start], text[end : end + 1]
            inert = (before == after == " " and found != "`") or (
                found[0] == "_" and before.isalnum() and after.isalnum()
            )
            if inert or found[0] in lone:
                return found
        return found if in_brackets and found == "[" else "\\" + "\\".join(found)

    escaped = _MARKUP.sub(backslashed, text)
    return _BRACKET.sub(r"\\\g<0>", escaped) if in_brackets else escaped


def escape_line_starts(markdown: str) -> str:
    """Keep a paragraph's lines from opening a heading, list, quotation, rule or table."""
    if "\n" in markdown:
        return "\n".join(map(escape_line_starts, markdown.split("\n")))
    found = markdown[:1] in "#>-+*~=_|:[0123456789" and _BLOCK_START.match(markdown)
    return f"{found[0]}\\{markdown[found.end() :]}" if found else markdown


def link_target(url: str) -> str:
    encoded = url.encode("ascii", "ignore")
    if len(encoded.translate(None, b"() \\<>`|;")) == len(encoded):
        return url
    if url.count("(") != url.count(")") or url.count("(") > 1 or url.find(")") < url.find("("):
        url = url.replace("(", "%28").replace(")", "%29")
    url = url.replace(" ", "%20").replace("\\", "%5C").replace("<", "%3C").replace(">", "%3E")
    url = url.replace("`", "%60").replace("|", "%7C")
    return re.sub(r"&(?=#?\w{1,32};)", r"\\&", url) if ";" in url else url


def inert_tex(tex: str) -> str:
    """The same formula, spelt so that a reader without maths finds no tag, link or code in it."""
    tex = re.sub(r"<(?=\S)", "< ", tex).replace("](", "] (").replace("[^", "[{}^")
    return tex.replace("`", r"\textasciigrave ")


def fence(code: str, shortest: int) -> str:
    """More backticks than any run of them in the code."""
    longest = max(map(len, re.findall("`+", code)), default=0)
    return "`" * max(shortest, longest + 1)
