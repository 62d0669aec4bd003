"""The option `pages`: "10-20", "3,7,40-" or, by the numbers printed on them, "printed iv-12"."""

import re
from collections.abc import Callable, Sequence

from plainpage.model.errors import Code, Error

_RANGE = re.compile(r"0*([1-9][0-9]{0,8})(?:(-)(?:0*([1-9][0-9]{0,8}))?)?")
_PRINTED = re.compile(r"printed[ :]+", re.I)


def check_pages(pages: str) -> None:
    """Refuse what would be wrong for any document."""
    if not _PRINTED.match(pages):
        for part in _parts(pages):
            _numbered(part)


def pick_pages(pages: str, count: int, labels: Callable[[], Sequence[str]] = list) -> list[int]:
    """Indexes from 0, in order. A range may run past the end, but must begin before it."""
    if printed := _PRINTED.match(pages):
        known = [label.casefold() for label in labels()]
        ranges = [_labelled(part, known) for part in _parts(pages[printed.end() :])]
    else:
        ranges = [_numbered(part) for part in _parts(pages)]
    if (first := max(start for start, _ in ranges)) >= count:
        raise Error(Code.NO_MATCH, f"pages: there is no page {first + 1}. The last is {count}.")
    return sorted({index for start, end in ranges for index in range(count)[start:end]})


def _parts(pages: str) -> list[str]:
    return ["-".join(map(str.strip, re.split("[-–]", part))) for part in pages.split(",")]


def _numbered(part: str) -> tuple[int, int | None]:
    match = _RANGE.fullmatch(part)
    if not match or int(match[3] or match[1]) < int(match[1]):
        examples = "such as 7, 10-20, 3,40- or printed iv-12"
        raise Error(Code.INVALID_PARAM, f"pages must be pages or rising ranges, {examples}.")
    last = match[3] if match[2] else match[1]
    return int(match[1]) - 1, int(last) if last else None


def _labelled(part: str, labels: list[str]) -> tuple[int, int | None]:
    """A label may hold a hyphen itself, as A-1 does. One that stands twice means its first page."""
    name = part.casefold()
    splits = [(name[:at], name[at + 1 :]) for at, sign in enumerate(name) if sign == "-"]
    for first, last in [(name, name), *splits]:
        if first and first in labels:
            start = labels.index(first)
            if not last or last in labels[start:]:
                return start, labels.index(last, start) + 1 if last else None
    known = [label for label in labels if label]
    hint = f"They run from {known[0]} to {known[-1]}." if known else "The document has none."
    raise Error(Code.NO_MATCH, f"pages: {part!r} is not among the printed page numbers. {hint}")
