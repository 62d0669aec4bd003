"""The YAML or TOML at the top of a Markdown document."""

import re

from plainpage.formats.html.notation import parse_date
from plainpage.model.words import tidy

# Its first line is a key or a comment, which tells it from prose between two rules.
_FRONT_MATTER = re.compile(
    r"""(---|\+\+\+)[ \t]*\n(?=\s*+(?:\#.*\n\s*+)*+["']?[\w$][\w .-]*["']?[:=])"""
    r"(?:.*\n)*?(?:\1|\.\.\.)[ \t]*(?=\n|\Z)"
)
_UNQUOTED = re.compile(r"""^([\w-]++): ++(?![\s'"[{>|&*!#])((?:\S|[ \t]++(?=[^\s#]))++).*""", re.M)
_MAX_CHARS = 20_000


def front_matter_of(text: str) -> str:
    found = _FRONT_MATTER.match(text)
    return found[0] if found else ""


def fields_of(front_matter: str) -> dict[str, str | None]:
    """Page fields, from the keys whose values are plain strings."""
    values = {
        key.lower(): tidy(str(value)) or None
        for key, value in _load(front_matter).items()
        if not isinstance(value, list | dict) and value not in ("null", "~")
    }
    fields = {name: values.get(name) for name in ("title", "description", "author", "lang")}
    return fields | {"published": parse_date(values.get("date") or "")}


def _load(front_matter: str) -> dict[str, object]:
    if not 0 < len(front_matter) <= _MAX_CHARS:
        return {}
    source = front_matter[3:].rpartition("\n")[0]
    if len(plain := _UNQUOTED.findall(source)) == source.count("\n"):
        return dict(plain)  # the commonest kind, and quicker without a parser
    import tomllib

    import yaml

    # Authors forget the quotes that YAML wants in "title: a: b".
    source = _UNQUOTED.sub(
        lambda it: f"{it[1]}: |-\n {it[2]}" if ": " in f"{it[2]} " else it[0], source
    )
    is_yaml = front_matter.startswith("---")
    try:
        # BaseLoader makes only strings, lists and dicts. It shares an alias, and merges no keys.
        loaded = yaml.load(source, yaml.BaseLoader) if is_yaml else tomllib.loads(source)
    except (yaml.YAMLError, ValueError, OverflowError, RecursionError):
        return {}
    return loaded if isinstance(loaded, dict) else {}
