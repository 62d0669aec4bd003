"""The one rule for sharing, and the order in which it serves."""

import asyncio
import random

import pytest

from plainpage.concurrency.shares import Memory, Share, stepping_aside
from plainpage.model.errors import Error
from tests.helpers import fails


async def settle():
    for _ in range(5):
        await asyncio.sleep(0)


class Line:
    """Callers that hold their slots until they are told to leave."""

    def __init__(self, slots):
        self.share, self.served, self.tasks = Share(slots, "things"), [], {}

    async def arrive(self, *names):
        async def hold(name):
            async with self.share.turn(ord(name[0]), None):
                self.served.append(name)
                await asyncio.Event().wait()

        self.tasks |= {name: asyncio.create_task(hold(name)) for name in names}
        await settle()

    async def leave(self, *names):
        for name in names:
            self.tasks.pop(name).cancel()
            await settle()


@pytest.mark.parametrize("slots", [*range(1, 10), 32, 256])
def test_a_key_alone_gets_every_slot_and_the_next_key_a_spare(slots):
    async def run():
        line = Line(slots)
        await line.arrive(*(f"a{n}" for n in range(slots + 5)))
        assert len(line.served) == slots
        await line.arrive("b0")
        assert line.served[-1] == "b0"
        with fails("CAPACITY_EXCEEDED", "more things"):
            await line.share.take(ord("a"), 0)

    asyncio.run(run())


def test_waiting_keys_are_served_in_turn():
    async def run():
        line = Line(1)
        await line.arrive("a0", "a1", "a2", "a3", "b0", "b1", "b2", "c0", "c1", "d0")
        for index in range(10):
            await line.leave(line.served[index])
        return line.served

    assert asyncio.run(run()) == ["a0", "b0", "a1", "b1", "c0", "d0", "a2", "b2", "c1", "a3"]


def test_two_greedy_keys_even_out_and_leave_a_spare():
    async def run():
        line = Line(8)
        await line.arrive(*(f"{key}{n}" for key in "ab" for n in range(20)))
        await line.leave(*(f"a{n}" for n in range(6)))
        assert sorted(line.share.held.values()) in ([4, 5], [4, 4])
        await line.arrive("c0")
        assert line.served[-1] == "c0"

    asyncio.run(run())


@pytest.mark.parametrize("seed", range(20))
def test_no_slot_is_lost_or_given_twice(seed):
    rng, share, inside = random.Random(seed), Share(3, "things"), set()

    async def work(number):
        async with share.turn(rng.randrange(4), rng.choice([0, 0.0001, None])):
            for _ in range(rng.randrange(3)):
                async with stepping_aside():
                    await asyncio.sleep(0)
            try:
                inside.add(number)
                assert len(inside) <= share.size
                await asyncio.sleep(rng.choice([0, 0.0002]))
            finally:
                inside.remove(number)

    async def run():
        tasks = []
        for number in range(200):
            tasks.append(asyncio.create_task(work(number)))
            if rng.random() < 0.3:
                rng.choice(tasks[-10:]).cancel()
            await asyncio.sleep(0)
        return await asyncio.wait_for(asyncio.gather(*tasks, return_exceptions=True), 30)

    outcomes = asyncio.run(run())
    assert all(o is None or isinstance(o, Error | asyncio.CancelledError) for o in outcomes)
    assert None in outcomes and not share.held and not share.waiting


def test_memory_bounds_pages_that_grow_at_random_and_lets_all_finish():
    chance, sizes, peaks = random.Random(21), {}, []
    memory = Memory(3_000_000, slots=2, patience=1)

    async def page(number):
        with memory.reservation(owner=number % 3, is_background=True) as room:
            for size in range(0, chance.randint(1, 2_000_000), 100_000):
                await room.fit(size)
                sizes[number] = size
                peaks.append(sum(held for held in sizes.values() if held > 256 * 1024))
                await asyncio.sleep(0)
            del sizes[number]

    async def work():
        await asyncio.wait_for(asyncio.gather(*map(page, range(100))), 60)

    asyncio.run(work())
    assert 3_000_000 < max(peaks) <= 3_000_000 + memory.slots.size * 2_000_000
    assert (memory.free_bytes, memory.slots.held) == (3_000_000, {})
