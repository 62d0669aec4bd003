"""The store by itself, on both databases."""

import time

import pytest

from plainpage import Settings
from plainpage.server.store import credits, hosts, jobs, keys, schema
from plainpage.server.store.cache import Cache, Entry
from plainpage.server.store.database import in_turn
from tests.helpers import fails
from tests.server import with_store


@pytest.fixture
def stored(new_store):
    return Settings(**new_store())


def test_a_later_migration_keeps_what_is_stored_and_older_code_refuses_it(stored, monkeypatch):
    secret = with_store(stored, lambda store: store.records.run(keys.create("a", 7)))
    with monkeypatch.context() as patch:
        patch.setattr(
            schema, "RECORDS", [*schema.RECORDS, ["ALTER TABLE keys ADD note TEXT", "nonsense"]]
        )
        with fails("SERVICE_UNAVAILABLE"):
            with_store(stored, lambda store: keys.any_created(store.records))
        schema.RECORDS[-1].pop()  # the failed attempt left nothing behind
        assert with_store(stored, lambda store: keys.by_secret(store.records, secret)).balance == 7
    with fails("SERVICE_UNAVAILABLE", "newer plainpage"):
        with_store(stored, lambda store: keys.any_created(store.records))


def test_fixed_windows(stored):
    async def work(store):
        def request(now):
            return store.records.run(credits.Rates(2, 3).count_request(0, now))

        await request(60.1)
        await request(60.9)
        with fails("KEY_RATE_LIMITED", "a second"):
            await request(60.95)
        await request(61)
        with fails("KEY_RATE_LIMITED", "a minute") as caught:
            await request(100)
        assert caught.value.retry_after == 20
        await request(120)

        def visit(key_id, now):
            return store.cache.run(hosts.admit(key_id, "a.test", 1, 60, now))

        assert await visit(1, 50) is None
        assert await visit(1, 51) == (60, False)
        assert await visit(1, 70) == (41, True)
        assert await visit(2, 70) is None
        assert await visit(1, 125) is None

    with_store(stored, work)


def test_no_host_name_stays_in_the_tables_that_releases_have_made(stored):
    async def work(store):
        penalty = "INSERT INTO penalties VALUES (1, 'earlier.test', 10)"
        assert await store.cache.run(in_turn((penalty,))) == []
        for now in (50, 51):
            await store.cache.run(hosts.admit(1, "a.test", 1, 60, now))
        await store.cache.run(hosts.forget_old(180))
        for table in schema.CACHE_TABLES:
            assert not await store.cache.read(f"SELECT 1 FROM {table}")
        assert store.cache.health.problem is None

    with_store(stored, work)


def test_the_cache_is_bounded_and_never_evicts_what_a_cursor_needs(stored):
    async def work(store):
        cache, later = Cache(store.cache, 20_000), time.time() + 100
        assert await cache.pin("rest", bytes(6000), later)
        assert not await cache.pin("more", bytes(6000), later)
        for n in range(30):
            await cache.put(str(n), Entry(bytes(1000), later + n), {}, is_renewable=n % 2)
        assert [n for n in range(30) if await cache.get(str(n))] == list(range(20, 30))
        assert await cache.get("rest")
        await cache.add_variants("29", later, {"stale": b"x"})
        assert await cache.get("29", "stale") is None

    with_store(stored, work)


def test_a_lost_lease_can_neither_store_nor_bill(stored):
    async def work(store):
        run = store.records.run
        await run(keys.create("a", 5))
        await run(jobs.create(1, "{}", "", 1, 100, 10**6))
        lost = await run(jobs.claim(-1))
        held = await run(jobs.claim(100))
        assert await run(jobs.claim(100)) is None
        with pytest.raises(jobs.LeaseLostError):
            await run(jobs.renew(lost, 100))
        await run(jobs.renew(held, -1))
        assert await jobs.any_claimable(store.records)
        await run(jobs.renew(held, 100))
        assert not await jobs.any_claimable(store.records)
        visit = jobs.VisitRow("u", "read", None, "{}", b"page")
        line = credits.Line(1, "2030-01-01", "/r")
        with pytest.raises(jobs.LeaseLostError):
            await run(jobs.record(lost, visit, 0, line.charge(0), 10**6))
        await run(jobs.record(held, visit, 0, line.charge(0), 10**6))
        assert list(*await store.records.read("SELECT balance FROM keys WHERE id = 1")) == [4]
        await jobs.end(store.records, held.id, held.holder, jobs.Status.COMPLETED, "Done.", 0)
        await jobs.delete_expired(store.records)
        assert [page async for page in jobs.documents(store.records, held.id, 0)] == []

    with_store(stored, work)
