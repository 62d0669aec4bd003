"""A crawl's overhead and memory, with pacing lifted: python -m benchmarks.crawl [PART]"""

import asyncio
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import unquote, urljoin, urlsplit

from selectolax.lexbor import LexborHTMLParser

import plainpage
from benchmarks.servers import PYTHON_MANUAL, free_port, running, serve_folder

_NO_PACING = 10**9
_TURNS = 5
# The command line, which ends by printing how many pages it converted.
_COUNTING_CONVERSIONS = """
import atexit, sys
from plainpage.cli import main
from plainpage.engine import core
perform, calls = core.perform, []
core.perform = lambda task: calls.append(1) or perform(task)
atexit.register(lambda: print(len(calls), file=sys.stderr))
main()
"""


def reachable(folder: Path) -> set[str]:
    """The HTML files that links lead to from the front page, found without our code."""
    found, queue = {"/index.html"}, ["/index.html"]
    while queue:
        path = queue.pop()
        for anchor in LexborHTMLParser((folder / path[1:]).read_bytes()).css("a[href]"):
            link = urlsplit(urljoin(path, anchor.attributes["href"]))
            name = unquote(link.path)
            if (
                not link.netloc
                and name.endswith(".html")
                and name not in found
                and (folder / name[1:]).exists()
            ):
                found.add(name)
                queue.append(name)
    return found


async def _crawl(authority: str) -> list[tuple[str, int]]:
    async with plainpage.Client(
        plainpage.Settings(allow=[authority], host_rate=_NO_PACING)
    ) as client:
        crawl = client.crawl(f"http://{authority}/index.html", limit=10_000)
        return [
            (urlsplit(result.url).path, len(result.page.markdown))
            async for result in crawl
            if result.page
        ]


def manual() -> None:
    expected = reachable(PYTHON_MANUAL)
    with serve_folder(PYTHON_MANUAL) as authority:
        documents = {
            f"http://{authority}{path}": (PYTHON_MANUAL / path[1:]).read_bytes()
            for path in expected
        }
        _ = plainpage.Client, plainpage.convert("<p>Imports are not timed.")
        alone = crawling = 0.0
        for _ in range(_TURNS):
            start = time.perf_counter()
            for url, document in documents.items():
                _ = plainpage.convert(document, url).markdown
            middle = time.perf_counter()
            paths = [path for path, _ in asyncio.run(_crawl(authority))]
            alone += (middle - start) / _TURNS
            crawling += (time.perf_counter() - middle) / _TURNS
    print(
        f"manual: {len(expected)} reachable, {len(expected - set(paths))} missed, {len(paths) - len(set(paths))} twice"
    )
    print(f"converting {alone:.1f} s, crawling {crawling:.1f} s, ratio {crawling / alone:.2f}")


def _cpu_seconds(
    arguments: list[str], env: dict[str, str]
) -> tuple[float, subprocess.CompletedProcess[str]]:
    """Of a whole command, with its imports."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(
        [sys.executable, "-c", _COUNTING_CONVERSIONS, *arguments],
        env=env,
        capture_output=True,
        text=True,
        check=True,
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, done


def refresh() -> None:
    with tempfile.TemporaryDirectory() as name:
        site, out = Path(name, "site"), Path(name, "out")
        shutil.copytree(PYTHON_MANUAL, site, ignore_dangling_symlinks=True)
        with serve_folder(site) as authority:
            env = os.environ | {
                "PLAINPAGE_ALLOW": authority,
                "PLAINPAGE_HOST_RATE": str(_NO_PACING),
            }
            crawl = [
                "crawl",
                f"http://{authority}/index.html",
                "--limit",
                "10000",
                "--out",
                str(out),
            ]

            def run(label: str, *flags: str, first: float = 0) -> float:
                before = {file: file.stat().st_mtime_ns for file in out.rglob("*.md")}
                seconds, done = _cpu_seconds([*crawl, *flags], env)
                written = sum(
                    file.stat().st_mtime_ns != before.get(file) for file in out.rglob("*.md")
                )
                converted = done.stderr.splitlines()[-1]
                share = f" ({seconds / first:.0%})" if first else ""
                print(
                    f"{label}: {seconds:.1f} s of CPU{share}, {converted} converted, {written} written"
                )
                return seconds

            first = run("first crawl")
            run("refresh, unchanged", "--refresh", first=first)
            for file in site.rglob("*"):
                file.touch()
            time.sleep(1)
            run("refresh, same bytes with new dates", "--refresh", first=first)
            page = site / "library" / "json.html"
            page.write_text(page.read_text().replace("lightweight data", "very lightweight data"))
            run("refresh, one paragraph edited", "--refresh", first=first)


def generated_sites() -> None:
    port = free_port()
    env = os.environ | {
        "PLAINPAGE_ALLOW": f"127.0.0.1:{port}",
        "PLAINPAGE_HOST_RATE": str(_NO_PACING),
    }
    with running(["-m", "benchmarks.origin_server", str(port)], port):
        for size in (2000, 20_000):
            with tempfile.TemporaryDirectory() as folder:
                url = f"http://127.0.0.1:{port}/site/{size}/0"
                command = [
                    sys.executable,
                    "-m",
                    "plainpage",
                    "crawl",
                    url,
                    "--limit",
                    str(size),
                    "--out",
                    folder,
                ]
                with subprocess.Popen(command, env=env) as crawl:
                    peak = _peak_megabytes(crawl)
                print(
                    f"{len(list(Path(folder).rglob('*.md'))):,} of {size:,} pages: peak {peak} MB"
                )


def _peak_megabytes(process: subprocess.Popen[bytes]) -> int:
    """From /proc: a child's ru_maxrss starts at its parent's."""
    peak = 0
    while process.poll() is None:
        for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
            if line.startswith("VmHWM"):
                peak = int(line.split()[1]) // 1024
        time.sleep(0.1)
    return peak


if __name__ == "__main__":
    for part in (manual, refresh, generated_sites):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
