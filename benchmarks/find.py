"""Does `find` find the answer? python -m benchmarks.find CORPORA MANUALS [PART ...]

The parts are `development` and `held-out`, which are sets of model-written questions, `editions`
and `speed`. An answer counts if its exact words are in the passages. Each site is served on
loopback, and the Debian packages that are missing from MANUALS are unpacked there.
"""

import argparse
import json
import math
import os
import re
import subprocess
import sys
import tarfile
import tempfile
import threading
import time
import tracemalloc
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import plainpage
from benchmarks.corpora import load_wcxb, words

TARGET, MAX = 0.9, 4000
HELD_OUT = "held-out"
SETS = {"development": "find_development.json", HELD_OUT: "find_held_out.json"}
# The package or tarball, the folder that is served, and the start page.
SITES = {
    "detekt": ("detekt.tar.xz", "detekt", "/"),
    "vitepress": ("vitepress.tar.xz", ".", "/vitepress/v1/"),
    "apache": ("apache2-doc", "usr/share/doc/apache2-doc/manual", "/en/"),
    "django": ("python-django-doc", "usr/share/doc/python-django-doc/html", "/"),
    "sqlite": ("sqlite3-doc", "usr/share/doc/sqlite3", "/"),
    "postgres": ("postgresql-doc-15", "usr/share/doc/postgresql-doc-15/html", "/"),
    "flask": ("python-flask-doc", "usr/share/doc/python-flask-doc/html", "/"),
    "mkdocs": ("mkdocs-doc", "usr/share/doc/mkdocs/html", "/"),
}
OTHER_EDITIONS = {"detekt": r"/docs/(?:\d|next/)", "vitepress": r"/v1/[a-z]{2}/"}


class _Handler(SimpleHTTPRequestHandler):
    def translate_path(self, path: str) -> str:
        file = super().translate_path(path)
        choices = (Path(file), Path(f"{file}.html"), Path(file, "index.html"))
        return str(next(filter(Path.is_file, choices), file))

    def handle(self) -> None:
        with suppress(ConnectionError):  # a search that has its answer hangs up
            super().handle()

    def log_message(self, *arguments: object) -> None:
        pass


@contextmanager
def served(site: str, corpora: Path, manuals: Path) -> Iterator[tuple[str, plainpage.Settings]]:
    """Gives the start page's URL."""
    source, folder, start = SITES[site]
    if not (home := manuals / source.removesuffix(".tar.xz")).exists():
        home.mkdir(parents=True)
        if source.endswith(".tar.xz"):
            with tarfile.open(corpora / "sites" / source) as archive:
                archive.extractall(home)
        else:
            with tempfile.TemporaryDirectory() as download:
                subprocess.run(["apt-get", "download", source], cwd=download, check=True)
                subprocess.run(["dpkg", "-x", *Path(download).glob("*.deb"), home], check=True)
    # A fixed address lets the site's folder be kept between runs.
    address = "127.0.0.1", 18_500 + list(SITES).index(site)
    with ThreadingHTTPServer(address, partial(_Handler, directory=home / folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        host = "{}:{}".format(*address)
        yield f"http://{host}{start}", plainpage.Settings(allow=host, host_rate=10**6)
        server.shutdown()


def _has(answer: str, markdown: str) -> bool:
    return " ".join(words(answer)) in " ".join(words(markdown))


class Bm25:
    """The usual recipe: every chunk of every page, lower-case words, and the best that fit."""

    def __init__(self, folder: Path) -> None:
        pages = (plainpage.convert(file, link_urls=False) for file in folder.rglob("*.md"))
        self.texts = [chunk.text for page in pages for chunk in page.chunks(800)]
        self.counts = [Counter(words(text)) for text in self.texts]
        self.spread = Counter(word for count in self.counts for word in count)
        self.lengths = [count.total() for count in self.counts]

    def best(self, question: str) -> str:
        total, average = len(self.texts), sum(self.lengths) / len(self.texts)
        spread = {word: self.spread[word] for word in words(question)}
        rarity = {word: math.log(1 + (total - n + 0.5) / (n + 0.5)) for word, n in spread.items()}

        def score(at: int) -> float:
            count, damping = self.counts[at], 1.2 * (0.25 + 0.75 * self.lengths[at] / average)
            return sum(r * count[w] / (count[w] + damping) for w, r in rarity.items() if w in count)

        return "\n\n".join(self.texts[at] for at in sorted(range(total), key=score)[:-40:-1])[:MAX]


def questions(name: str, corpora: Path, manuals: Path) -> bool:
    entries = json.loads(Path(__file__).with_name(SETS[name]).read_bytes())
    totals = Counter[str]()
    for site in dict.fromkeys(entry["site"] for entry in entries):
        folder, counts = manuals / "crawled" / site, Counter[str]()
        with served(site, corpora, manuals) as (url, settings):
            plainpage.mirror(url, folder, settings, limit=5000, refresh=False)
            plain = Bm25(folder)
            for entry in (entry for entry in entries if entry["site"] == site):
                asked = entry["question"]
                online = plainpage.find(url, asked, settings, max=MAX, timeout=300)
                replies = {
                    "site": online.markdown,
                    "folder": plainpage.find(folder, asked, max=MAX).markdown,
                    "BM25": plain.best(asked),
                }
                found = {way: _has(entry["answer"], text) for way, text in replies.items()}
                # With nothing known, every page that is searched is downloaded.
                counts.update(found | {"questions": 1, "pages": online.pages_searched})
                # Whoever reads the held-out misses starts to tune on them.
                if name != HELD_OUT and not (found["site"] and found["folder"]):
                    print(f"    missed: {entry['page']}: {asked} {found}")
        _print_counts(f"{site} ({len(list(folder.rglob('*.md')))} pages)", counts)
        totals += counts
    _print_counts(name, totals)
    return name != HELD_OUT or min(totals["site"], totals["folder"]) >= TARGET * len(entries)


def _print_counts(name: str, counts: Counter[str]) -> None:
    asked = counts["questions"]
    shares = [
        f"{way} {counts[way]:d} ({counts[way] / asked:.0%})" for way in ("site", "folder", "BM25")
    ]
    print(
        f"{name}: of {asked}, {', '.join(shares)}; {counts['pages'] / asked:.1f} pages a question"
    )


def editions(corpora: Path, manuals: Path) -> bool:
    """The start page's edition is what a crawl reads when it is told the others' paths."""
    is_met = True
    for site, others in OTHER_EDITIONS.items():
        with served(site, corpora, manuals) as (url, settings):
            told = plainpage.crawl(
                url, settings, limit=999, exclude_paths=others, all_editions=True
            )
            own = {result.page.final_url for result in told if result.page}
            crawl = plainpage.crawl(url, settings)
            read = {result.page.final_url for result in crawl if result.page}
        foreign = sum(bool(re.search(others, url)) for url in read)
        print(f"{site}: {len(read)} pages, {foreign} of other editions, {len(own - read)} missed")
        print(*crawl.warnings)
        is_met &= foreign < 0.05 * len(read) and own <= read
    return is_met


def speed(corpora: Path, manuals: Path) -> bool:
    """The folders repeat the pages of PostgreSQL's manual."""
    crawled = manuals / "crawled" / "postgres"
    with served("postgres", corpora, manuals) as (url, settings):
        plainpage.mirror(url, crawled, settings, limit=5000, refresh=False)
    texts = [file.read_bytes() for file in sorted(crawled.rglob("*.md"))]
    entries = json.loads(Path(__file__).with_name(SETS["development"]).read_bytes())
    asked = [entry["question"] for entry in entries if entry["site"] == "postgres"]
    pages = load_wcxb(corpora / "wcxb")[::10]
    for size in (1000, 10_000):
        for number in range(size):
            file = manuals / f"folder-{size}" / str(number // 100) / f"{number}.md"
            if not file.exists():
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(texts[number % len(texts)])
        find, spent = partial(plainpage.find, manuals / f"folder-{size}"), Counter[str]()
        find(asked[0])
        plainpage.convert(pages[-1].html)
        for number, question in enumerate(asked):
            began = time.process_time()
            find(question)
            between = time.process_time()
            for page in pages[10 * number : 10 * number + 10]:
                assert plainpage.convert(page.html, page.url or None).markdown is not None
            spent.update(question=between - began, pages=time.process_time() - between)
        tracemalloc.start()
        find(asked[0])
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        ratio = spent["question"] / spent["pages"]
        each = f"{1000 * spent['question'] / len(asked):.0f} ms a question"
        print(
            f"{size:,} pages: {each}, {ratio:.2f} of ten conversions; {peak / 1e6:.1f} MB at most"
        )
    return ratio < 1


def main() -> None:
    parts = {name: partial(questions, name) for name in SETS} | {
        "editions": editions,
        "speed": speed,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("manuals", type=Path)
    parser.add_argument(
        "parts", nargs="*", metavar="part", help=f"{', '.join(parts)}, or all if none"
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - parts.keys():
        parser.error(f"No part is named {', '.join(unknown)}.")
    os.environ["XDG_CACHE_HOME"] = str(arguments.manuals.resolve() / "cache")
    met = [parts[name](arguments.corpora, arguments.manuals) for name in arguments.parts or parts]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
