"""The tables, as numbered migrations. A released migration is never edited: append another."""

from collections.abc import Sequence

from plainpage.model.errors import Code, Error
from plainpage.server.store.database import LOCK_SCHEMA, Transaction

Migrations = Sequence[Sequence[str]]

RECORDS: Migrations = [
    [
        # `balance` is NULL for an unlimited key. Row 0 stands for callers of a keyless server.
        """CREATE TABLE keys (
            id BIGINT PRIMARY KEY,
            hash TEXT NOT NULL UNIQUE,
            prefix TEXT NOT NULL,
            name TEXT NOT NULL,
            granted BIGINT,
            balance BIGINT CHECK (balance >= 0),
            created BIGINT NOT NULL,
            revoked BIGINT,
            this_second BIGINT NOT NULL DEFAULT 0,
            in_second BIGINT NOT NULL DEFAULT 0,
            in_minute BIGINT NOT NULL DEFAULT 0
        )""",
        "INSERT INTO keys (id, hash, prefix, name, created) VALUES (0, '', '', '', 0)",
        """CREATE TABLE usage (
            key_id BIGINT NOT NULL,
            day TEXT NOT NULL,
            route TEXT NOT NULL,
            credits BIGINT NOT NULL,
            PRIMARY KEY (key_id, day, route)
        )""",
        """CREATE TABLE jobs (
            id TEXT PRIMARY KEY,
            key_id BIGINT NOT NULL,
            request TEXT NOT NULL,
            status TEXT NOT NULL,
            stopped TEXT,
            expires DOUBLE PRECISION NOT NULL,
            holder TEXT,
            lease_until DOUBLE PRECISION NOT NULL DEFAULT 0,
            visits BIGINT NOT NULL DEFAULT 0,
            completed BIGINT NOT NULL DEFAULT 0,
            waiting BIGINT NOT NULL DEFAULT 0,
            credits BIGINT NOT NULL DEFAULT 0
        )""",
        "CREATE INDEX jobs_by_status ON jobs (status, lease_until)",
        # `step` is the crawler's own record, as JSON; `document` is zlib-compressed JSON.
        """CREATE TABLE job_visits (
            job_id TEXT NOT NULL,
            number BIGINT NOT NULL,
            url TEXT NOT NULL,
            outcome TEXT NOT NULL,
            reason TEXT,
            step TEXT NOT NULL,
            document BYTEA,
            PRIMARY KEY (job_id, number)
        )""",
    ],
    [
        # A key's policy, in which NULL sets no limit. `domains` is a list with spaces between.
        "ALTER TABLE keys ADD domains TEXT",
        "ALTER TABLE keys ADD rate_second BIGINT",
        "ALTER TABLE keys ADD rate_minute BIGINT",
        "ALTER TABLE keys ADD expires BIGINT",
        "ALTER TABLE keys ADD monthly_credits BIGINT",
        """CREATE TABLE holds (
            id TEXT PRIMARY KEY,
            key_id BIGINT NOT NULL,
            day TEXT NOT NULL,
            route TEXT NOT NULL,
            credits BIGINT NOT NULL,
            expires DOUBLE PRECISION NOT NULL
        )""",
    ],
    [
        # `bytes` is what a job and its visits take up. `failed` counts pages that gave no document.
        "ALTER TABLE jobs ADD bytes BIGINT NOT NULL DEFAULT 0",
        "ALTER TABLE jobs ADD failed BIGINT NOT NULL DEFAULT 0",
        """UPDATE jobs SET bytes = length(request) + (
            SELECT coalesce(sum(length(url) + octet_length(step) + coalesce(length(document), 0)), 0)
            FROM job_visits WHERE job_id = jobs.id
        ), failed = (
            SELECT count(*) FROM job_visits
            WHERE job_id = jobs.id AND outcome = 'failed' AND document IS NULL
        )""",
        "CREATE INDEX jobs_by_key ON jobs (key_id, bytes, credits)",
        "ALTER TABLE jobs ADD claims BIGINT NOT NULL DEFAULT 0",
        # See `Webhook` in jobs.py.
        "ALTER TABLE jobs ADD webhook TEXT",
        "ALTER TABLE jobs ADD notified BIGINT NOT NULL DEFAULT -1",
        "ALTER TABLE jobs ADD tries BIGINT NOT NULL DEFAULT 0",
        "ALTER TABLE jobs ADD undelivered BIGINT NOT NULL DEFAULT 0",
        "ALTER TABLE jobs ADD due DOUBLE PRECISION NOT NULL DEFAULT 0",
        "CREATE INDEX jobs_with_webhooks ON jobs (key_id, due) WHERE webhook IS NOT NULL",
    ],
]

# Its tables outlast an upgrade too, though their values are then no longer asked for.
CACHE: Migrations = [
    [
        # The value goes last: SQLite reads a row's columns in order.
        """CREATE UNLOGGED TABLE cache (
            name TEXT NOT NULL,
            variant TEXT NOT NULL,
            pinned INTEGER NOT NULL,
            expires DOUBLE PRECISION NOT NULL,
            size BIGINT NOT NULL,
            value BYTEA NOT NULL,
            PRIMARY KEY (name, variant)
        )""",
        "CREATE INDEX cache_by_age ON cache (pinned, expires, size)",
        """CREATE UNLOGGED TABLE claims (
            name TEXT PRIMARY KEY,
            expires DOUBLE PRECISION NOT NULL
        )""",
        """CREATE UNLOGGED TABLE host_windows (
            host TEXT PRIMARY KEY,
            this_minute BIGINT NOT NULL,
            requests BIGINT NOT NULL
        )""",
        """CREATE UNLOGGED TABLE penalties (
            key_id BIGINT NOT NULL,
            host TEXT NOT NULL,
            expires DOUBLE PRECISION NOT NULL,
            PRIMARY KEY (key_id, host)
        )""",
    ],
]
CACHE_TABLES = ("cache", "claims", "host_windows", "penalties")
CACHE_VERSION_TABLE = "cache_version"


def migrate(migrations: Migrations, version_table: str) -> Transaction[None]:
    """Apply what is missing, all or nothing."""
    yield (LOCK_SCHEMA,)
    yield (f"CREATE TABLE IF NOT EXISTS {version_table} (version INTEGER PRIMARY KEY)",)
    ((version,),) = yield (f"SELECT coalesce(max(version), 0) FROM {version_table}",)
    if version > len(migrations):
        message = (
            f"The store has format {version}, from a newer plainpage; this one knows "
            f"{len(migrations)}. Upgrade plainpage. Nothing was changed."
        )
        raise Error(Code.SERVICE_UNAVAILABLE, message)
    for number, statements in enumerate(migrations[version:], version + 1):
        for statement in statements:
            yield (statement,)
        yield f"INSERT INTO {version_table} VALUES ($1)", number
