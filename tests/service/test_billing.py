"""What was delivered is billed, and what our own failure kept from a caller is not."""

import asyncio
import calendar
import contextlib
import itertools
import random
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from plainpage import Settings
from plainpage.model.errors import Code, Error
from plainpage.model.request import Request
from plainpage.server.billing import Billing
from plainpage.server.core import Service
from plainpage.server.store import Store, credits, keys
from plainpage.server.store.credits import Line, Reservation
from tests.helpers import fails
from tests.origin import linking
from tests.server import Server, at_once, wait_for, with_store
from tests.service.operating import TOKEN, Operator
from tests.service.test_limits import held_page


@pytest.fixture
def stored(new_store):
    return Settings(**new_store())


class Watched:
    """A real database, with a call to `step` just before and just after each commit."""

    def __init__(self, database, step=lambda: asyncio.sleep(0)):
        self._database, self.step = database, step
        self.commits = self.reads = 0

    async def run(self, transaction):
        await self.step()
        result = await self._database.run(transaction)
        self.commits += 1
        await self.step()
        return result

    async def read(self, *statement):
        self.reads += 1
        return await self._database.read(*statement)


async def new_caller(records, name="a", balance=10, billing=None, **policy):
    secret = await records.run(keys.create(name, balance, **policy))
    billing = billing or Billing(Settings(), records, may_be_keyless=False)
    return await billing.identify(secret, "/r")


async def used(records, caller):
    """Also checks that the books balance."""
    key = await keys.find(records, caller.key.id)
    total = sum(row.credits for row in await credits.usage(records, key.id))
    assert key.granted == key.balance + total
    return total


@pytest.mark.parametrize("has_left", [True, False])
def test_a_request_may_be_cancelled_at_any_step(stored, has_left):
    async def attempt(records, is_hit, last_step):
        steps, has_begun = itertools.count(), False

        async def step():
            if next(steps) == last_step:
                caller.bill.has_caller_left = has_left
                task.cancel()
            await asyncio.sleep(0)

        async def request():
            nonlocal has_begun
            async with caller.bill.paid(may_be_cached=True):
                await step()
                if not is_hit:
                    await caller.bill.end_deferral()
                has_begun = True
                if not is_hit:
                    await step()

        billing = Billing(stored, Watched(records, step), may_be_keyless=False)
        caller = await new_caller(records, f"{is_hit}{last_step}", billing=billing)
        task = asyncio.create_task(request())
        await asyncio.wait([task])
        await billing.close()
        is_owed = not task.cancelled() or (has_begun and has_left)
        assert await used(records, caller) == is_owed, (is_hit, last_step)
        assert await credits.lapsed(records, time.time() + 100) == []
        return task.cancelled()

    async def work(store):
        for is_hit, steps in ((True, 3), (False, 6)):
            cancelled = [await attempt(store.records, is_hit, n) for n in range(steps + 1)]
            assert cancelled == [True] * steps + [False]

    with_store(stored, work)


@pytest.mark.parametrize("failing_step", [2, 3], ids=["commit lost", "answer lost"])
def test_the_store_fails_as_a_request_settles(stored, failing_step, monkeypatch):
    monkeypatch.setattr("plainpage.server.billing._RETRY_SECONDS", 0)

    async def work(store):
        for name, failure in (("paid", None), ("free", Error(Code.CAPACITY_EXCEEDED, ""))):

            async def step(steps=itertools.count()):  # noqa: B008
                if next(steps) == failing_step:
                    raise Error(Code.SERVICE_UNAVAILABLE, "The store is down.")

            billing = Billing(stored, Watched(store.records, step), may_be_keyless=False)
            caller = await new_caller(store.records, name, billing=billing)
            with fails("CAPACITY_EXCEEDED") if failure else contextlib.nullcontext():
                async with caller.bill.paid():
                    if failure:
                        raise failure
            await billing.close()
            assert await used(store.records, caller) == (failure is None)
            assert await credits.lapsed(store.records, time.time() + 100) == []

    with_store(stored, work)


def test_reservations_in_any_order_of_events(stored):
    """Whatever lapses or is repeated on the way, a hold ends at what its request owed."""

    async def work(store):
        chance, run = random.Random(15), store.records.run
        caller, total = await new_caller(store.records, balance=1000), 0
        line = Line(caller.key.id, "2030-01-01", "/r")
        for number in range(40):
            hold, taken = Reservation(str(number), line), chance.randint(1, 3)
            for _ in range(taken):
                await run(hold.take(line.charge(0), 10))
                await run(hold.give_back(chance.choice([5, 15])))
            owed = chance.randint(0, taken)
            is_reversed = chance.random() < 0.3
            for _ in range(chance.randint(not is_reversed, 2)):
                await run(hold.settle(owed))
            for _ in range(2 * is_reversed):
                await run(hold.reverse(owed, 20))
            await run(hold.give_back(30))
            total += 0 if is_reversed else owed
            assert await used(store.records, caller) == total
        await run(credits.forget_old(10**6))
        assert not await store.records.read("SELECT 1 FROM holds")

    with_store(stored, work)


def test_a_refund_goes_back_to_the_month_that_was_charged(stored):
    async def work(store):
        caller, run = await new_caller(store.records, monthly_credits=2), store.records.run
        midnight = calendar.timegm((2031, 1, 1, 0, 0, 0))
        old, new = (Line(caller.key.id, credits.day_of(midnight + s), "/r") for s in (-1, 0))
        assert await run(old._replace(day="2030-12-01").charge(0)) == 1
        assert await run(Reservation("late", old).take(old.charge(0), 0)) == 0
        with fails("INSUFFICIENT_CREDITS", "monthly"):
            await run(old.charge(0))
        assert [await run(new.charge(0)) for _ in range(2)] == [1, 0]
        await run(Reservation("late", old).settle(0))
        with fails("INSUFFICIENT_CREDITS", "monthly"):
            await run(new.charge(0))
        assert await used(store.records, caller) == 3

    with_store(stored, work)


def test_a_cache_hit_is_one_lookup_one_commit_and_one_read(new_store, usual, origin):
    settings, request = Settings(**new_store(), **usual), Request(origin.add("/"))

    async def work(store):
        secret = await store.records.run(keys.create("a", 5, domains=["127.0.0.1"]))
        records, cache = Watched(store.records), Watched(store.cache)
        service = Service(settings, Store(records, cache, ""), may_be_keyless=False)
        for _ in range(2):
            records.reads = records.commits = cache.reads = cache.commits = 0
            result = await service.fetch(await service.billing.identify(secret, "/r"), request)
        await service.pages.fetcher.close()
        await service.converters.close()
        assert result.cached
        assert (records.reads, records.commits, cache.reads, cache.commits) == (1, 1, 1, 0)

    with_store(settings, work)


def test_kill_9_bills_what_was_delivered_and_nothing_else(new_store, usual, origin, provider):
    settings = new_store() | usual | {"admin_token": TOKEN, "job_lease_seconds": 1}
    (held, release), quick = held_page(origin), origin.add("/quick", linking("Quick"))
    start = origin.add("/", linking("Start", quick, f"{held}?crawl"))
    provider([quick, f"{held}?search"])
    with Server(**settings) as doomed, Server(**settings) as survivor, ThreadPoolExecutor() as pool:
        operator = Operator(survivor)
        there = operator.new_account(100)
        here = doomed.account(there.key)
        assert [here.fetch(quick).status_code for _ in range(2)] == [200, 200]
        slow = pool.submit(there.fetch, f"{held}?survivor")
        paths = [f"/fetch?url={held}", f"/crawl?url={start}", "/search?q=tides&fetch=1"]
        cut_off = [pool.submit(here.get, path) for path in paths]
        wait_for(lambda: sum(path.startswith("/held") for path in origin.paths) == 4)
        wait_for(lambda: operator.books(there) == (100, 90, 10))
        doomed.kill()
        assert all(isinstance(call.exception(), httpx.TransportError) for call in cut_off)
        wait_for(lambda: operator.books(there) == (100, 97, 3))
        release.set()
        assert slow.result().status_code == 200 and operator.books(there) == (100, 97, 3)


def test_a_mixed_load_on_two_servers_is_billed_exactly(postgres, usual, origin):
    settings = usual | {"database_url": postgres.new_database(), "admin_token": TOKEN}
    origin.add("/")
    with Server(**settings, max_pending=2) as one, Server(**settings, max_pending=2) as other:
        operator = Operator(one)
        first = operator.new_account(70, monthly_credits=50)
        both = [first, other.account(first.key)]

        def call(lane):
            paths = ["/", "/", "/missing", *(f"/?{lane}-{n}" for n in range(7))]
            if lane == 0:
                operator.post(f"{first.path}/topup", json={"credits": 5})
            return [both[lane % 2].fetch(origin.url + path).json().get("code") for path in paths]

        codes = [code for lane in at_once(12, call) for code in lane]
        billed = codes.count(None) + codes.count("UPSTREAM_ERROR")
        assert set(codes) <= {None, "UPSTREAM_ERROR", "CAPACITY_EXCEEDED", "INSUFFICIENT_CREDITS"}
        assert 0 < billed <= 50 and operator.books(first) == (75, 75 - billed, billed)
