"""What is learnt about a document beside its blocks."""

import re
from dataclasses import dataclass, field
from datetime import date

from plainpage.formats.office.marks import COMMENT
from plainpage.formats.office.package import Element, text_of
from plainpage.model.warnings import Notice
from plainpage.model.words import tidy

# What programs write when the author gave nothing. A bare number, such as "1984", is a title.
_NO_TITLE = re.compile(
    r"(?!\d)(?:powerpoint |word |untitled ?)?(?:presentation|document|slide|book)? ?\d*"
    r"|.*\.(?:docx?|pptx?|xlsx?|rtf|od[tps])",
    re.I,
)
_COUNT = r"\d{1,3}(?: ?(?:/|of|von|sur|de|di|van|z|из) ?\d{1,3})?\b"
_PAGE = r"\b(?:page|seite|p[aá]g(?:ina)?\.?|strona|стр\.?)"
_PAGE_NUMBER = re.compile(
    rf"^\W{{0,9}}{_COUNT}\W{{0,9}}(?:{_PAGE})?$|^{_PAGE} ?{_COUNT}|{_PAGE} ?{_COUNT}$", re.I
)
_LISTED = 20
OBJECTS = "Embedded objects, such as older equations, charts or files, were not read."
COMMENTS = "Comments were not read. They are read if the file is saved as DOCX."


@dataclass(slots=True)
class Findings:
    title: str | None = None
    author: str | None = None
    description: str | None = None
    published: str | None = None
    lang: str | None = None
    warnings: list[Notice] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)
    text_boxes: list[str] = field(default_factory=list)
    """Paragraphs whose place in the text is unknown."""
    addresses: list[str] = field(default_factory=list)
    """Of links whose place in the text is unknown."""
    running: tuple[list[str], list[str]] = field(default_factory=lambda: ([], []))
    """The texts of the running headers, and of the footers."""
    insets: list[tuple[str, bytes]] = field(default_factory=list)
    """Whole files that stand in the text, with their names."""

    def describe(self, title: str, author: str, description: str, created: str) -> None:
        self.title = None if _NO_TITLE.fullmatch(title := tidy(title)) else title
        self.author, self.description = tidy(author) or None, tidy(description) or None
        try:
            day = date.fromisoformat(created.strip()[:10])
        except ValueError:
            return
        # The legacy formats write "no date" as the first day of their calendar, in 1601.
        self.published = day.isoformat() if day.year > 1601 else None

    def describe_from(self, properties: Element) -> None:
        """Office Open XML, OpenDocument and EPUB all build on Dublin Core."""

        def first(*names: str) -> str:
            texts = (text_of(properties.find(f".//{{*}}{name}")) for name in names)
            return next(filter(None, texts), "")

        self.describe(
            first("title"),
            first("initial-creator") or ", ".join(map(text_of, properties.iter("{*}creator"))),
            first("description", "subject"),
            first("created", "creation-date", "date"),
        )
        self.lang = tidy(first("language")) or None

    def comment(self, author: str, text: str) -> str:
        """Keep a comment, and return the mark for its place."""
        self.comments.append(f"Comment by {author}: {text}" if author else f"Comment: {text}")
        return f"{COMMENT}{len(self.comments) - 1}{COMMENT}"

    def warn(self, code: str, message: str) -> None:
        if (notice := Notice(code, message)) not in self.warnings:
            self.warnings.append(notice)

    def not_read(self, message: str) -> None:
        self.warn("PART_NOT_READ", message)

    def warn_of_sheets(self, code: str, problem: str, names: list[str]) -> None:
        if names:
            listed = ", ".join(f'"{tidy(name)[:40]}"' for name in names[:_LISTED])
            self.warn(code, f"{problem}: {listed}{' and more' if names[_LISTED:] else ''}.")


def running_lines(texts: list[str]) -> list[str]:
    """Each line of some headers or footers once, without page numbers."""
    parts = (tidy(part) for text in texts for part in re.split(r"[\t\n]", text))
    lines = (_PAGE_NUMBER.sub("", part).strip(" |·•,–—-") for part in parts)
    return list(dict.fromkeys(line for line in lines if re.search(r"\w", line)))
