"""Does the time grow with the page and no faster? python -m benchmarks.growth

Each shape is converted at 1 MB and at 10 MB, in a fresh process capped at 1 GB of memory.
"""

import multiprocessing
import os
import resource
import sys
import time
from collections.abc import Callable

import plainpage

MAX_RATIO = 15
_MEMORY_CAP = 1 << 30
_SENTENCE = "The keeper wrote down the height of tide number {0}, as she had done for years. "


def _repeat(piece: str, size: int) -> str:
    count = size // len(piece.format(100_000).encode())
    return "".join(piece.format(100_000 + number) for number in range(count))


def _nested(size: int) -> str:
    depth = size // 200  # 50,000 elements at 10 MB
    return "".join(f"<div>{_SENTENCE.format(n) * 2:183}" for n in range(depth)) + "</div>" * depth


SHAPES: dict[str, Callable[[int], str]] = {
    "prose": lambda size: _repeat(
        f"<p>{_SENTENCE * 3}<a href=/{{0}}>More</a> <b>here</b>.</p>", size
    ),
    "one table": lambda size: (
        "<table>" + _repeat("<tr>" + "<td>value {0}</td>" * 6 + "</tr>", size)
    ),
    "dense table": lambda size: "<table>" + f"<tr>{'<td>123</td>' * 10}</tr>" * (size // 129),
    "nested elements": _nested,
    "huge spans": lambda size: (
        "<table><tr><th>a<th>b"
        + _repeat("<tr>" + "<td colspan=1000 rowspan=65534>value {0}</td>" * 3 + "</tr>", size)
    ),
    "one paragraph": lambda size: "<p>" + _repeat("tide <b>{0}</b> was <i>high</i> * _ ", size),
    "one code block": lambda size: "<pre>" + _repeat("<div><span>x</span> = {0}</div>", size),
    "one list": lambda size: "<ul>" + _repeat("<li><a href=#{0}>Item number {0}</a></li>", size),
    "listings in a div": lambda size: (
        "<div>" + _repeat(f"<p>{_SENTENCE}<pre>x = {{0}}</pre>", size)
    ),
    "headings": lambda size: _repeat(
        f"<h2>Tide {{0}}</h2><p>{_SENTENCE}</p><pre>x = {{0}}</pre>", size
    ),
}


def _measure(shape: str, size: int) -> tuple[float, int]:
    resource.setrlimit(resource.RLIMIT_AS, (_MEMORY_CAP, _MEMORY_CAP))
    html = f"<title>Tides</title><main><h1>Tides</h1>{SHAPES[shape](size)}"
    plainpage.convert("<p>Warm up.")
    times = []
    for _ in range(3 if size < 5_000_000 else 1):
        start = time.process_time()
        if len(plainpage.convert(html).markdown) < size / 10:
            raise RuntimeError(f"{shape}: content was lost.")
        times.append(time.process_time() - start)
    return sorted(times)[len(times) // 2], resource.getrusage(
        resource.RUSAGE_SELF
    ).ru_maxrss // 1024


def main() -> None:
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # each thread reserves address space
    ratios = []
    print(f"{'shape':16} {'1 MB':>7} {'10 MB':>7} {'ratio':>6} {'peak':>7}")
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for shape in sys.argv[1:] or SHAPES:
            small, _ = pool.apply(_measure, (shape, 1_000_000))
            large, peak = pool.apply(_measure, (shape, 10_000_000))
            ratios.append(large / small)
            print(f"{shape:16} {small:6.2f}s {large:6.2f}s {ratios[-1]:6.1f} {peak:4} MB")
    sys.exit(max(ratios) > MAX_RATIO)


if __name__ == "__main__":
    main()
