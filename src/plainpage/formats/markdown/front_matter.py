"""The YAML or TOML at the top of a Markdown document."""

import re

from plainpage.formats.html.metadata.dates import parse_date
from plainpage.model.words import tidy

# Its first line is a key or a comment, which tells it from prose between two rules.
_FRONT_MATTER = re.compile(
    r"""(---|\+\+\+)[ \t]*\n(?=\s*+(?:\#.*\n\s*+)*+["']?[\w$][\w .-]*["']?[:=])"""
    r"(?:.*\n)*?(?:\1|\.\.\.)[ \t]*(?=\n|\Z)"
)
_FIELD = re.compile(r"^(\w+) *[:=][ \t]*(.*(?:\n[ \t]+\S.*)*+)", re.M)
_QUOTED = re.compile(r""""((?:[^"\\]|\\.)*+)"(?!")|'((?:[^']|'')*+)\'""")
_STRUCTURE = re.compile(r"[\[{&*!]|- |[\w-]+:\s|\"\"\"|(?:null|~)$")


def front_matter_of(text: str) -> str:
    found = _FRONT_MATTER.match(text)
    return found[0] if found else ""


def fields_of(front_matter: str) -> dict[str, str | None]:
    """Page fields, from the keys whose values are plain strings."""
    values = {key.lower(): _string(value) for key, value in _FIELD.findall(front_matter)}
    return {
        "title": values.get("title"),
        "description": values.get("description"),
        "author": values.get("author"),
        "lang": values.get("lang"),
        "published": parse_date(values.get("date") or ""),
    }


def _string(written: str) -> str | None:
    value = tidy(written)
    if _STRUCTURE.match(value):
        return None
    if quoted := _QUOTED.match(value):
        if quoted[1] is not None:
            return re.sub(r'\\(["\\])', r"\1", quoted[1]) or None
        return quoted[2].replace("''", "'") or None
    if folded := re.match(r"[>|][+-]? ", value):
        return value[folded.end() :]
    return value.partition(" #")[0] or None
