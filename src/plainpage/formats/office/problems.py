"""Why a document is refused, and the limits on its size."""

from dataclasses import dataclass

from plainpage.model.errors import Code, Error

MAX_NODES = 1_000_000
"""XML elements, attributes and texts, or in RTF and DOC their equivalent in paragraphs and runs."""
MAX_WORKBOOK_NODES = 6_000_000
"""More, because sheets are read a row at a time."""
MAX_CELLS = 500_000
MAX_CHARS = 30_000_000


def unreadable(problem: str) -> Error:
    return Error(Code.UNREADABLE_DOCUMENT, f"The document {problem}.")


def damaged(detail: str) -> Error:
    return unreadable(f"is damaged: {detail[:200]}")


def truncated() -> Error:
    return unreadable("is truncated: its end is missing")


def encrypted() -> Error:
    return unreadable("is encrypted and needs a password or a licence")


@dataclass(slots=True)
class Budget:
    """A limit on the whole document. What it repeats is charged each time."""

    most: int
    unit: str
    spent: int = 0

    def spend(self, amount: int) -> None:
        self.spent += amount
        if self.spent > self.most:
            message = f"The document has more than {self.most:,} {self.unit}."
            raise Error(Code.RESPONSE_TOO_LARGE, message)
