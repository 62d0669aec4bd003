"""Which passages make sense only together."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

# A shorter paragraph, such as "For example:", seldom says what it is about.
_STATEMENT_BYTES = 50
_VERSION_NOTE = re.compile(r"(?:\S+ ){1,7}?v?\d+(?:\.\d+)+(?::|\.?\s*$| and later)")
# Where every line introduces the next, a passage's context would be the whole page.
_MAX_PARTS = 100
_SECTION_NUMBER = re.compile(r"\s*(?:\d+\.)+\d*\s")
_COLON = re.compile(r"[:：][\s*_]*$")


@dataclass(slots=True, eq=False)
class Passage:
    start: int
    end: int
    text: str
    above: tuple["Passage", ...] = ()
    """The labels that it stands under, outermost first, after its page marker."""
    is_label: bool = False
    """A heading, a defined term, a table's header, or the first line of a long item."""
    heads: Sequence[str] = ()
    """The lines that may name what it defines."""
    about: "Passage | None" = None
    """The prose that it cannot be understood without."""
    sequel: Sequence["Passage"] = ()
    """If it ends in a colon, the start of the block that it introduces."""
    sequel_end: int = 0
    """Where that block ends."""


class Role(Enum):
    PROSE = auto()
    CODE = auto()
    LIST = auto()
    """A table too."""
    DEFINITIONS = auto()
    """A footnote too."""
    ASIDE = auto()
    """A quotation, a note or a caution."""
    COMMENT = auto()
    """In a Markdown document. It does not part a sentence from what that introduces."""


class Group(NamedTuple):
    """The passages of one block."""

    role: Role
    passages: list[Passage]


def tie(labels: Sequence[Passage], groups: list[Group], sequel_chars: int) -> None:
    """Link the blocks that follow some labels to each other, and the labels to their opening."""
    if not groups:
        return
    prose = [group.passages[0] for group in groups if group.role is Role.PROSE]
    plain = [passage for passage in prose if not _VERSION_NOTE.match(passage.text)]
    opening = next(filter(_is_statement, plain), plain[0] if plain else None)
    for label in labels:
        label.about = opening or groups[0].passages[0]
    # Under "Example" there may be only code, and then the text above says what it shows.
    outer = labels[0].above[-1].about if labels and labels[0].above else None
    before: Passage | None = None
    last_prose = statement = None
    for role, passages in groups:
        first, about = passages[0], None
        if role is Role.COMMENT:
            first.about = statement or opening
            continue
        lead_in = before if before and _introduces(before) else None
        if lead_in:
            limit = first.start + sequel_chars
            lead_in.sequel = [part for part in passages if part.end <= limit] or [first]
            lead_in.sequel_end = passages[-1].end
        if role is Role.CODE:
            about = lead_in or last_prose or opening or outer
        elif role is Role.LIST:
            about = lead_in
        elif role is Role.ASIDE:
            about = lead_in or statement or opening
        elif role is Role.PROSE:
            last_prose = passages[-1]
            if _is_numbered_title(first):
                statement = None
            elif _VERSION_NOTE.match(first.text):
                about = opening if labels else statement
            elif _is_statement(first):
                about, statement = lead_in, last_prose
            else:
                about = lead_in or statement or opening
        for passage in passages:
            passage.about = passage.about or about
        before = passages[-1] if role is not Role.CODE else None


def _introduces(passage: Passage) -> bool:
    return bool(_COLON.search(passage.text[-8:])) or _is_numbered_title(passage)


def _is_numbered_title(passage: Passage) -> bool:
    """Plain text has no headings but these."""
    return not _is_statement(passage) and bool(_SECTION_NUMBER.match(passage.text))


def _is_statement(passage: Passage) -> bool:
    # Bytes, because a Chinese character says about as much as three letters.
    return len(passage.text[:_STATEMENT_BYTES].encode(errors="replace")) >= _STATEMENT_BYTES


def with_context(passage: Passage) -> list[Passage]:
    """The passage, and all that must go with it."""
    parts, seen = [passage], {passage}
    for part in parts:
        # One item of a long list needs the list's introduction, but not its first items.
        is_within = part.end <= passage.start < part.sequel_end
        for other in (part.about, *(() if is_within else part.sequel)):
            if other and other not in seen and len(parts) < _MAX_PARTS:
                seen.add(other)
                parts.append(other)
    return parts
