"""Bodies are decompressed in steps, with the same result as in one piece."""

import gzip
import random
import zlib
from unittest.mock import AsyncMock

import brotli
import pytest

from plainpage.model.zstandard import zstd
from plainpage.web.compression import decompress, decompress_in_slices, gunzip
from tests.crawling import lets_others_run
from tests.helpers import fails

PACKERS = {
    "gzip": lambda data: gzip.compress(data, 1),
    "deflate": lambda data: zlib.compress(data, 1),
    "br": lambda data: brotli.compress(data, quality=1),
    "zstd": zstd.compress,
}


def content(rng):
    """Stretches that fill a step's input, and others that fill its output."""
    parts = [
        rng.randbytes(rng.randrange(40_000))
        if rng.random() < 0.5
        else b"a" * rng.randrange(700_000)
        for _ in range(rng.randrange(1, 5))
    ]
    return b"".join(parts)


@pytest.mark.parametrize("name", PACKERS)
@pytest.mark.parametrize("seed", range(10))
def test_a_body_of_many_steps(name, seed):
    rng = random.Random(seed)
    data = content(rng)
    packed = PACKERS[name](data)
    for stray in (b"",) if name == "zstd" else (b"", b"\n", b"<!-- cached -->" * 2000):
        assert decompress(packed + stray, name, len(data)) == data
    with fails("RESPONSE_TOO_LARGE"):
        decompress(packed, name, len(data) - 1)
    with fails("UPSTREAM_ERROR", "cut short"):
        decompress(packed[: rng.randrange(1, len(packed) - 10)], name, len(data))


@pytest.mark.parametrize("name", ["gzip", "zstd"])
def test_streams_that_follow_each_other_are_all_read(name):
    parts = [content(random.Random(seed)) for seed in range(3)] + [b"", b"end"]
    packed = b"".join(map(PACKERS[name], parts))
    assert decompress(packed, name, 10**8) == b"".join(parts)
    with fails("UPSTREAM_ERROR", "cut short"):
        decompress(packed[:-2], name, 10**8)


def test_zeros_between_members_do_not_hide_the_next():
    assert decompress(gzip.compress(b"a") + bytes(500) + gzip.compress(b"b"), "gzip", 9) == b"ab"


@pytest.mark.parametrize("name", PACKERS)
def test_other_tasks_run_meanwhile(name):
    assert lets_others_run(
        decompress_in_slices(PACKERS[name](b"a" * 10**6), name, 10**6, AsyncMock())
    )


def test_members_without_content_are_steps_too():
    assert len(list(gunzip(gzip.compress(b"") * 1000))) >= 1000
