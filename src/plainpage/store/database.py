"""What the two databases have in common.

A transaction is a generator: it yields statements and is sent their rows. So one piece of logic
runs on SQLite's thread in a single hop, and on PostgreSQL without blocking. Raising rolls it back.
Statements are PostgreSQL's; `sqlite.py` translates the few words that differ.
"""

from collections.abc import Generator, Sequence
from typing import Any, Protocol, TypeVar

from plainpage.errors import Code, Error

Result = TypeVar("Result")
Rows = Sequence[Sequence[Any]]
Statement = tuple[Any, ...]
"""SQL, then the values of $1, $2 and so on."""
Transaction = Generator[Statement, Rows, Result]

# Makes other migrations wait. SQLite has one writer at a time anyway.
LOCK_SCHEMA = "SELECT pg_advisory_xact_lock(7170616765)"
TIMEOUT_SECONDS = 10


class Database(Protocol):
    async def run(self, transaction: Transaction[Result]) -> Result: ...

    async def read(self, sql: str, *values: object) -> Rows: ...

    async def erase_deleted(self) -> None:
        """Leave no trace in the files of what was deleted, as far as the database can."""

    async def close(self) -> None: ...


def unavailable(failure: BaseException) -> Error:
    message = "The store is unavailable. Try again in a few seconds."
    return Error(Code.SERVICE_UNAVAILABLE, message, retry_after=2, hint=f"Cause: {failure!r}")
