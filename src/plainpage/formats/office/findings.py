"""What is learnt about a document beside its blocks."""

import re
from dataclasses import dataclass, field
from datetime import date

from plainpage.formats.office.marks import COMMENT
from plainpage.formats.office.package import Element, text_of
from plainpage.model.words import tidy

# What programs write when the author gave nothing. A bare number, such as "1984", is a title.
_NO_TITLE = re.compile(
    r"(?!\d)(?:powerpoint |word |untitled ?)?(?:presentation|document|slide|book)? ?\d*"
    r"|.*\.(?:docx?|pptx?|xlsx?|rtf|od[tps])",
    re.I,
)
_LISTED = 20


@dataclass(slots=True)
class Findings:
    title: str | None = None
    author: str | None = None
    description: str | None = None
    published: str | None = None
    lang: str | None = None
    warnings: list[str] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)
    text_boxes: list[str] = field(default_factory=list)
    """Paragraphs whose place in the text is unknown."""
    addresses: list[str] = field(default_factory=list)
    """Of links whose place in the text is unknown."""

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

    def warn(self, sentence: str) -> None:
        if sentence not in self.warnings:
            self.warnings.append(sentence)

    def warn_of_sheets(self, problem: str, names: list[str]) -> None:
        if names:
            listed = ", ".join(f'"{tidy(name)[:40]}"' for name in names[:_LISTED])
            self.warn(f"{problem}: {listed}{' and more' if names[_LISTED:] else ''}.")

    def left_out_objects(self) -> None:
        self.warn("Embedded objects, such as older equations, charts or files, were not read.")

    def left_out_comments(self) -> None:
        self.warn("Comments were not read. They are read if the file is saved as DOCX.")

    def left_out_hidden_text(self) -> None:
        self.warn("Hidden text was left out.")
