"""Warnings, which are sentences for people and have a code for programs."""

from collections.abc import Iterable, Sequence
from typing import Self


class Notice(str):
    """A warning. Its wording may change between releases, but its upper-case `code` does not."""

    code: str

    def __new__(cls, code: str, message: str) -> Self:
        notice = super().__new__(cls, message)
        notice.code = code
        return notice

    def __reduce__(self) -> tuple[type[Self], tuple[str, str]]:
        return type(self), (self.code, str(self))


def codes_of(warnings: Iterable[Notice]) -> list[str]:
    return [warning.code for warning in warnings]


def with_codes(sentences: Sequence[str], codes: Sequence[str] | None) -> list[Notice]:
    """Warnings that were stored. Before version 0.3, they were stored without their codes."""
    return list(map(Notice, codes or ["UNSPECIFIED"] * len(sentences), sentences))


class PartNotice(Notice):
    """A warning about how one part was picked, which does not hold for the document's other parts."""
