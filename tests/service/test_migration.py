"""The store that release ceac667 wrote becomes today's format whole, or stays as it was."""

import asyncio
import json
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest

from plainpage import Settings
from plainpage.server.store import keys, schema
from tests.release import stored
from tests.release.driving import recorded, variables
from tests.server import with_store

TABLES = ("keys", "usage", "jobs", "job_visits", "schema_version")
# Migrates once for each statement, in a process that is killed when that statement has run.
KILLED_AT_EVERY_STEP = """
import asyncio, os, signal, sys
from plainpage.model.settings import Settings
from plainpage.server.store import Store, schema

def dying(migrations, table, migrate=schema.migrate):
    steps, rows = migrate(migrations, table), None
    while True:
        statement = steps.send(rows)
        rows = yield statement
        if statement[0].startswith(last):
            os.kill(os.getpid(), signal.SIGKILL)

schema.migrate = dying
for last in [*sum(schema.RECORDS[1:], []), "INSERT INTO schema_version"]:
    if not os.fork():
        asyncio.run(Store.open(Settings()))
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""


def contents(store):
    """Every row of the release's tables, read without our code, which would migrate them."""
    queries = {table: f"SELECT * FROM {table} ORDER BY 1" for table in TABLES}
    if "data_dir" in store:
        with closing(sqlite3.connect(store["data_dir"] / "plainpage.db")) as database:
            return {name: set(database.execute(sql)) for name, sql in queries.items()}

    async def read():
        import asyncpg

        connection = await asyncpg.connect(store["database_url"])
        rows = {name: set(map(tuple, await connection.fetch(sql))) for name, sql in queries.items()}
        await connection.close()
        return rows

    return asyncio.run(read())


@pytest.fixture
def released(new_store):
    """The store's settings, and the secrets of its keys."""
    store = new_store()
    if "data_dir" in store:
        stored.restore_sqlite("ceac667", store["data_dir"], time.time())
    else:
        stored.restore_postgres("ceac667", store["database_url"], time.time())
    name = "sqlite" if "data_dir" in store else "postgres"
    return store, recorded(f"stores/ceac667/{name}.json")["made"]["keys"]


def test_a_migration_that_is_killed_at_any_step_loses_nothing(released):
    store, secrets = released
    before = contents(store)
    assert all(before.values()) and before["schema_version"] == {(1,)}
    command = [sys.executable, "-c", KILLED_AT_EVERY_STEP]
    ends = subprocess.run(command, env=variables(store), capture_output=True, check=True).stdout
    assert [int(end) for end in ends.split()] == [-signal.SIGKILL] * (
        sum(map(len, schema.RECORDS[1:])) + 1
    )
    assert contents(store) == before

    ada = with_store(Settings(**store), lambda s: keys.by_secret(s.records, secrets["ada"]))
    assert (ada.granted, ada.balance) == (125, 112)
    assert set(keys.policy_of(ada).values()) == {None}
    after = contents(store)
    assert (len(schema.RECORDS),) in after["schema_version"]
    for table in TABLES[:-1]:
        width = len(next(iter(before[table])))
        assert {row[:width] for row in after[table]} == before[table]


def test_what_old_jobs_take_up_is_counted(released):
    sql = """SELECT bytes, length(request), failed, (
        SELECT count(*) FROM job_visits WHERE job_id = id AND outcome = 'failed' AND document IS NULL
    ), visits FROM jobs"""
    rows = with_store(Settings(**released[0]), lambda store: store.records.read(sql))
    assert rows
    for size, of_request, failed, without_document, visits in rows:
        assert size >= of_request + 50 * visits and failed == without_document


def test_commands_that_start_together_migrate_once(released):
    store, _ = released
    command = [sys.executable, "-m", "plainpage", "keys", "list", "--format", "json"]
    both = [subprocess.Popen(command, env=variables(store), stdout=subprocess.PIPE) for _ in "ab"]
    for process in both:
        states = [key["state"] for key in json.loads(process.communicate()[0])]
        assert states == ["active", "active", "revoked", "active"]
