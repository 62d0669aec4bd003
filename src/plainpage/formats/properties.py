"""The properties that a PDF or an Office file states about itself."""

import re
from datetime import date
from typing import Any

from plainpage.model.words import tidy

# What programs write when the author gave nothing. A bare number, such as "1984", is a title.
_DEFAULT = re.compile(
    r"^Microsoft \w+ - |\.(?:docx?|dvi|pdf|tex|od[tps]|indd|pptx?|xlsx?|rtf|qxd|cdr|ai)$"
    r"|^\(?(?:untitled|unspecified|anonymous|slide|book|title"
    r"|(?:(?:word|untitled|new) ?)?(?:document|presentation))[ -]?\d*\)?$"
    r"|^about:blank$|^(?:\w+[ -]){0,2}PowerPoint(?:[ -]\w+)?$",
    re.I,
)


def stated_fields(title: str, author: str, description: str, created: str) -> dict[str, str | None]:
    """Fields of a Document. `created` is in ISO 8601, or in the form that PDF has for it."""
    texts = {"title": tidy(title), "author": tidy(author), "description": tidy(description)}
    fields = {
        key: text if text and not _DEFAULT.search(text) else None for key, text in texts.items()
    }
    try:
        day = date.fromisoformat(created.strip().removeprefix("D:").replace("-", "")[:8])
    except ValueError:
        return fields
    # The legacy formats write "no date" as the first day of their calendar, in 1601.
    return fields | {"published": day.isoformat() if day.year > 1601 else None}


def dublin_core(root: Any) -> dict[str, str | None]:
    """From an element of lxml. Office Open XML, OpenDocument and EPUB all build on these names."""

    def texts(*names: str) -> list[str]:
        found = ("".join(one.itertext()) for name in names for one in root.iter(f"{{*}}{name}"))
        return list(filter(None, found)) or [""]

    author = texts("initial-creator")[0] or ", ".join(texts("creator"))
    created = texts("created", "creation-date", "date")[0]
    fields = stated_fields(texts("title")[0], author, texts("description", "subject")[0], created)
    return fields | {"lang": tidy(texts("language")[0]) or None}
