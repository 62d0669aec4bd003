"""A damaged cache, a full disk, and what `/healthz` says of them."""

import asyncio
import logging
import random
import sqlite3
import sys
import time
from contextlib import closing

import psutil
import pytest

from plainpage import Settings
from plainpage.server.store import Store, credits, database, keys
from plainpage.server.store.cache import Cache, Entry
from plainpage.server.store.database import Fault
from plainpage.server.store.hosts import HostLimit
from tests.helpers import fails, run_cli
from tests.origin import long_article
from tests.postgres import query
from tests.server import Server, wait_for, with_store

STATES = ("failed", "recovered")
PAGES = {f"page {n}": random.Random(n).randbytes(9000) for n in range(30)}


@pytest.fixture(autouse=True)
def _no_pauses(monkeypatch, caplog):
    monkeypatch.setattr("plainpage.server.store.cache._CHECK_SECONDS", 0.02)
    monkeypatch.setattr(database, "_TRIAL_SECONDS", 0.02)
    caplog.set_level(logging.INFO, "plainpage")


async def fill(store):
    cache = Cache(store.cache, 10**9)
    for name, value in PAGES.items():
        await cache.put(name, Entry(value, time.time() + 100), {}, is_renewable=False)


async def contents(store):
    """What is there must be right."""
    cache = Cache(store.cache, 10**9)
    found = {name: entry.value for name in PAGES if (entry := await cache.get(name))}
    assert found.items() <= PAGES.items()
    return found


async def eventually(condition):
    async with asyncio.timeout(30):
        while not await condition():
            await asyncio.sleep(0.02)


def events(caplog):
    return [" ".join(message.split()[:2]) for message in caplog.messages]


def write_log_back(path):
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def overwrite(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


DAMAGE = {
    "header": lambda path: overwrite(path, 0, b"garbage" * 20),
    "pages": lambda path: overwrite(path, 40_000, b"\xa5" * 100_000),
    "value": lambda path: overwrite(
        path, path.read_bytes().index(PAGES["page 7"][-100:]), b"changed"
    ),
    "cut": lambda path: path.write_bytes(path.read_bytes()[:50_000]),
    "emptied": lambda path: path.write_bytes(b""),
    "deleted": lambda path: path.unlink(),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_cache_that_was_damaged_while_stopped_is_replaced(tmp_path, damage):
    async def work(store):
        assert await contents(store) != PAGES
        await fill(store)
        assert await contents(store) == PAGES and store.cache.health.problem is None

    settings = Settings(data_dir=tmp_path)
    with_store(settings, fill)
    write_log_back(tmp_path / "cache.db")
    DAMAGE[damage](tmp_path / "cache.db")
    with_store(settings, work)


def test_random_damage_never_gives_a_wrong_value_or_an_error(tmp_path):
    async def work(store):
        for _ in range(2):  # the damage may come to light only while it is being filled
            await contents(store)
            await fill(store)
        assert await contents(store) == PAGES

    settings, path = Settings(data_dir=tmp_path), tmp_path / "cache.db"
    with_store(settings, fill)
    write_log_back(path)
    whole = path.read_bytes()
    for seed in range(15):
        chance = random.Random(seed)
        for file in tmp_path.glob("cache.db*"):
            file.unlink()
        path.write_bytes(whole)
        for _ in range(chance.choice([1, 10])):
            place = chance.randrange(chance.choice([5000, 40_000, len(whole)]))
            overwrite(path, place, chance.randbytes(chance.choice([1, 8, 4096])))
        with_store(settings, work)


@pytest.mark.parametrize(
    "sql",
    ["DROP TABLE cache", "DROP TABLE cache_version", "UPDATE cache SET value = 'changed'"],
)
def test_those_who_share_a_cache_go_on_sharing_its_replacement(new_store, sql, caplog):
    def damage():
        yield (sql,)
        yield ("DROP TABLE claims",)

    async def work(one):
        other = await Store.open(settings)

        async def is_shared():
            await asyncio.gather(contents(one), contents(other))
            await fill(one)
            return await contents(other) == PAGES

        await eventually(is_shared)
        await one.cache.run(damage())
        await eventually(is_shared)
        await other.close()

    settings = Settings(**new_store())
    with_store(settings, work)
    failed, recovered = (events(caplog).count(f"part=cache status={s}") for s in STATES)
    assert 1 <= recovered <= failed <= 4


def test_a_cache_of_an_unknown_format_is_replaced(new_store):
    async def work(store):
        await fill(store)
        assert await contents(store) == PAGES
        await store.cache.run(database.in_turn(("INSERT INTO cache_version VALUES (2)",)))

    settings = Settings(**new_store())
    for _ in range(2):
        with_store(settings, work)


def test_another_programs_table_is_left_alone(postgres):
    async def work(store):
        assert await contents(store) == {} and store.cache.health.problem

    url = postgres.new_database()
    query(url, "CREATE TABLE cache AS SELECT 'theirs'")
    with_store(Settings(database_url=url), work)
    assert query(url, "SELECT * FROM cache") == [("theirs",)]


def test_a_full_postgres_gets_the_caches_space(postgres, caplog):
    """A trigger stands for a disk that has no room while the cache holds anything."""

    async def work(store):
        await fill(store)
        refuse = """CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            IF to_regclass('cache') IS NOT NULL THEN
                IF EXISTS (SELECT FROM cache) THEN RAISE disk_full; END IF;
            END IF; RETURN NEW; END $$"""
        query(url, refuse)
        query(url, "CREATE TRIGGER disk BEFORE INSERT ON usage EXECUTE FUNCTION refuse()")
        with fails("SERVICE_UNAVAILABLE"):
            await store.records.run(credits.Line(0, "2030-01-01", "/r").charge(0))
        await store.records.check()
        await store.records.run(credits.Line(0, "2030-01-01", "/r").charge(0))

        async def is_back():
            return store.cache.health.problem is None

        await eventually(is_back)

    url = postgres.new_database()
    with_store(Settings(database_url=url), work)
    assert events(caplog) == [f"part=cache status={state}" for state in STATES]


def test_without_a_cache_hosts_are_still_limited_and_cursors_are_not_called_expired(
    tmp_path, monkeypatch, caplog
):
    async def work(store):
        limit = HostLimit(Settings(host_rate=2), store.cache)
        await limit.admit(1, "a.test")
        await limit.wait("a.test")
        with fails("DOMAIN_RATE_LIMITED", "Wait 50 seconds."):
            await limit.admit(2, "a.test")
        await limit.admit(2, "b.test")
        monkeypatch.setattr(time, "time", lambda: 130)
        await limit.admit(2, "a.test")
        with fails("SERVICE_UNAVAILABLE"):
            await Cache(store.cache, 1000).renew("1 version", 0)

    (tmp_path / "cache.db").mkdir()
    monkeypatch.setattr(time, "time", lambda: 70)
    with_store(Settings(data_dir=tmp_path), work)
    assert events(caplog) == ["part=cache status=failed"]


def test_keys_commands_do_not_touch_the_cache(tmp_path):
    with_store(Settings(data_dir=tmp_path), lambda s: s.records.run(keys.create("ada", 1)))
    (tmp_path / "cache.db").write_bytes(b"garbage" * 1000)
    listed = run_cli("keys", "list", PLAINPAGE_DATA_DIR=tmp_path)
    assert "ada" in listed.stdout and not listed.stderr


@pytest.mark.parametrize("damage", ["header", "emptied"])
def test_damaged_records_are_never_replaced(tmp_path, damage):
    settings, path = Settings(data_dir=tmp_path), tmp_path / "plainpage.db"
    with_store(settings, fill)
    DAMAGE[damage](path)
    left = path.read_bytes()
    with fails("SERVICE_UNAVAILABLE", "Restore it from a backup"):
        with_store(settings, fill)
    assert path.read_bytes() == left


def test_records_that_turn_out_to_be_damaged_stay_down(tmp_path, caplog):
    async def work(store):
        for _ in range(3):
            with fails("SERVICE_UNAVAILABLE"):
                await keys.by_secret(store.records, "pp_1")
            await store.records.check()
            await asyncio.sleep(0.03)
            await store.records.check()
            assert store.records.health.problem == Fault.DAMAGED

    settings, path = Settings(data_dir=tmp_path), tmp_path / "plainpage.db"
    with_store(settings, fill)
    with closing(sqlite3.connect(path)) as connection:
        sql = "SELECT rootpage FROM sqlite_master WHERE tbl_name = 'keys' AND type = 'index'"
        pages = connection.execute(sql).fetchall()
    for (page,) in pages:
        overwrite(path, (page - 1) * 4096, b"\xa5" * 4096)
    with_store(settings, work)
    assert events(caplog) == ["part=records status=failed"]


def test_deleted_records_are_noticed(tmp_path):
    async def work(store):
        (tmp_path / "plainpage.db").unlink()
        await store.records.check()
        assert store.records.health.problem == Fault.MISSING

    with_store(Settings(data_dir=tmp_path), work)


def test_asking_for_health_cannot_load_the_disk(tmp_path, monkeypatch):
    async def work(store):
        await store.records.check()
        size = (tmp_path / "plainpage.db-wal").stat().st_size
        await asyncio.gather(*(store.records.check() for _ in range(500)))
        assert (tmp_path / "plainpage.db-wal").stat().st_size == size

    monkeypatch.setattr(database, "_TRIAL_SECONDS", 600)
    with_store(Settings(data_dir=tmp_path), work)


def test_workers_replace_a_cache_that_is_damaged_under_them(tmp_path, usual, origin):
    def walks(path):
        """Whichever workers answer, they must share one cache."""
        url = origin.add(path, long_article())
        first = account.fetch(url, max=500)
        assert first.status_code == 200, first.text
        cursor = first.json()["next_cursor"]
        return cursor and all(account.fetch(url, cursor=cursor).is_success for _ in range(8))

    with Server("--workers", 2, data_dir=tmp_path, **usual) as server:
        account, path = server.new_account(), tmp_path / "cache.db"
        assert walks("/")
        for name in ("deleted", "emptied"):
            write_log_back(path)
            DAMAGE[name](path)
            wait_for(lambda: walks(f"/{time.monotonic()}"))
        wait_for(lambda: account.get("/healthz").json() == {"status": "ok"})
        assert "part=cache status=recovered" in server.log and "Traceback" not in server.log


@pytest.mark.skipif(sys.platform != "linux", reason="It sets another process's limits.")
def test_a_disk_that_fills_and_empties(tmp_path, usual, origin):
    """A limit on the size of files stands for the disk."""

    def leave(room):
        psutil.Process(server.process.pid).rlimit(psutil.RLIMIT_FSIZE, (room, -1))

    def health():
        reply = account.get("/healthz")
        return reply.status_code, reply.json()["status"], reply.json().get("problems")

    full, large = "The disk is full.", f"<p>{random.Random(1).randbytes(400_000).hex(' ', 40)}"
    with Server(data_dir=tmp_path, **usual) as server:
        account, url = server.new_account(1000), origin.add("/", long_article())
        wait_for(lambda: account.fetch(url).json()["cached"])
        leave(600_000)
        assert account.fetch(origin.add("/large", large)).status_code == 200
        assert health() == (200, "degraded", {"cache": full})
        cut = account.fetch(url, max=500).json()
        assert (
            not cut["cached"] and not cut.get("next_cursor") and "no cursor" in cut["warnings"][0]
        )

        leave(4000)  # less than one page of the database, and still enough for the log
        assert account.fetch(url).json()["code"] == "SERVICE_UNAVAILABLE"
        wait_for(lambda: health() == (503, "down", {"records": full, "cache": full}))
        assert str(tmp_path) not in account.get("/healthz").text

        leave(-1)
        wait_for(lambda: health() == (200, "ok", None))
        assert (
            account.fetch(url, max=500).json()["next_cursor"]
            and account.fetch(url).json()["cached"]
        )
        assert account.balance + account.used == 1000
        for part in ("cache", "records"):
            assert [server.log.count(f"part={part} status={state}") for state in STATES] == [1, 1]
