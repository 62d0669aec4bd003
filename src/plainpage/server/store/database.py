"""What the two databases have in common.

A transaction is a generator: it yields statements and is sent their rows. So one piece of logic
runs on SQLite's thread in a single hop, and on PostgreSQL without blocking. Raising rolls it back.
Statements are PostgreSQL's; `sqlite.py` translates the few words that differ.
"""

from collections.abc import Generator, Sequence
from enum import StrEnum
from typing import Any, Protocol, TypeVar

from plainpage.model.errors import Code, Error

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


class Backend(Database, Protocol):
    """SQLite or PostgreSQL itself, without the healing that is put around it."""

    def check(self) -> None:
        """Raise if the database has gone from under us in a way that no statement would show."""

    async def make_room(self) -> None:
        """Do with less disk. Raises if even then there is too little."""


class Fault(StrEnum):
    """What is wrong with a database, in words that anyone may read."""

    FULL = "The disk is full."
    DAMAGED = "The stored data is damaged."
    MISSING = "A file or table has been removed."
    READ_ONLY = "Writing is not permitted."
    UNREACHABLE = "The database cannot be opened, or does not answer."


class StoreError(Error):
    """`fault` is None if only one statement was refused. `cause` is for the operator alone."""

    def __init__(self, fault: Fault | None, cause: str) -> None:
        message = "The store is unavailable. Try again in a few seconds."
        super().__init__(Code.SERVICE_UNAVAILABLE, message, retry_after=2, hint=cause)
        self.fault = fault
        self.cause = cause


def try_writing(version_table: str) -> Transaction[None]:
    """A real write that changes nothing."""
    yield (f"INSERT INTO {version_table} VALUES (0)",)
    yield (f"DELETE FROM {version_table} WHERE version = 0",)
