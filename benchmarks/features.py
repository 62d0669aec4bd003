"""What each feature costs beside reading the whole: python -m benchmarks.features [FILTER ...]

Each format is read at a usual size and at ten times that, through the library, the command line,
HTTP and MCP. A figure is CPU time, as a multiple of reading the whole as Markdown in the same way
and run. MCP always cuts, so it is compared with HTTP. Nothing comes from a cache.
"""

import argparse
import asyncio
import io
import itertools
import json
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

import httpx
import psutil

import plainpage
from benchmarks.servers import free_port, running, serve_folder

SECTIONS = 40
"""Of a document of the usual size. Each has about 1,500 characters."""
MAX_RATIO = 3
MAX_GROWTH = 15
_LEAST_SECONDS = 0.15
_WORDS = "tide harbour keeper boat wall lamp rope north ferry wrote height morning the of a and"
QUOTE = "The pilot boards at the outer buoy"
OPTIONS = {
    "markdown": {},
    "text": {"format": "text"},
    "html": {"format": "html"},
    "max": {"max": 20_000},
    "focus": {"focus": "where does the pilot board"},
    "outline": {"outline": True},
    "section": {"section": "Part 7"},
}
DATA = ("tables", "product", "posts", "items")
FEATURES = [*OPTIONS, "chunks", "quote", "omitted", "to_dict", *DATA, "extract", "find"]
QUESTION = OPTIONS["focus"]["focus"]
SCHEMA = {"properties": {"texts": {"type": "array", "x-css": "p", "items": {"type": "string"}}}}
STEPS = {
    "render": {"render": "always"},
    "scroll": {"scroll": True},
    "screenshot": {"screenshot": "window"},
    "click": {"actions": [{"type": "click", "selector": "h1"}]},
}

Sections = list[tuple[str, list[str]]]
Call = Callable[[Path, str], bool]
"""Uses a feature on a file. False if the interface lacks that feature."""


def sections(count: int) -> Sections:
    choose, words = random.Random(1), _WORDS.split()

    def sentence() -> str:
        return f"{' '.join(choose.choices(words, k=12)).capitalize()} {choose.randrange(10**5)}."

    made = [
        (f"Part {number}", [" ".join(sentence() for _ in range(4)) for _ in range(5)])
        for number in range(count)
    ]
    made[count // 2][1].append(f"{QUOTE}.")
    return made


def _rows(parts: Sections) -> list[list[str]]:
    lines = [line.split() for _, texts in parts for text in texts for line in text.split(". ")]
    rows = [
        [str(n), words[0], words[1], words[-1], " ".join(words)] for n, words in enumerate(lines)
    ]
    return [["id", "first", "second", "last", "sentence"], *rows]


def _html(parts: Sections) -> bytes:
    menu = "".join(
        f'<li><a href="/{n}">The guide to {title}</a>' for n, (title, _) in enumerate(parts)
    )
    body = "".join(f"<h2>{title}</h2><p>{'<p>'.join(texts)}" for title, texts in parts)
    return f"<title>Log</title><nav><ul>{menu}</ul></nav><main><h1>Log</h1>{body}</main>".encode()


def _shop(parts: Sections) -> bytes:
    card = '<div class="card"><h2><a href="/{0}">{1}</a></h2><p>{2}<p class="price">${0}.50</div>'
    cards = "".join(card.format(n, title, texts[0]) for n, (title, texts) in enumerate(parts))
    return f"<title>Shop</title><main><h1>Shop</h1>{cards}<p>{QUOTE}.</main>".encode()


def _forum(parts: Sections) -> bytes:
    post = (
        '<div class="post" id="p{0}"><a class="author" href="/user/{0}">sailor{0}</a> '
        '<time datetime="2024-03-05">5 March 2024</time><div class="message"><p>{1}</div></div>'
    )
    posts = "".join(post.format(n, "<p>".join(texts)) for n, (_, texts) in enumerate(parts))
    return f"<title>Forum</title><main><h1>Forum</h1>{posts}</main>".encode()


def _markdown(parts: Sections) -> bytes:
    return "\n\n".join(text for title, texts in parts for text in (f"## {title}", *texts)).encode()


def _feed(parts: Sections) -> bytes:
    item = "<item><title>{}</title><description>{}</description></item>"
    items = "".join(item.format(title, " ".join(texts)) for title, texts in parts)
    return f'<?xml version="1.0"?><rss><channel><title>Log</title>{items}</channel></rss>'.encode()


def _pdf(parts: Sections) -> bytes:
    from reportlab.lib.styles import getSampleStyleSheet
    from reportlab.platypus import Paragraph, SimpleDocTemplate

    styles, story = getSampleStyleSheet(), []
    for title, texts in parts:
        story += [
            Paragraph(title, styles["h2"]),
            *(Paragraph(t, styles["BodyText"]) for t in texts),
        ]
    SimpleDocTemplate(file := io.BytesIO()).build(story)
    return file.getvalue()


def _docx(parts: Sections) -> bytes:
    paragraph = "<w:p><w:pPr>{}</w:pPr><w:r><w:t>{}</w:t></w:r></w:p>".format
    body = "".join(
        paragraph('<w:outlineLvl w:val="1"/>', title) + "".join(paragraph("", t) for t in texts)
        for title, texts in parts
    )
    namespace = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        relation = '<Relationship Id="a" Type="/officeDocument" Target="word/document.xml"/>'
        archive.writestr("_rels/.rels", f"<Relationships>{relation}</Relationships>")
        xml = f'<w:document xmlns:w="{namespace}"><w:body>{body}</w:body></w:document>'
        archive.writestr("word/document.xml", xml)
    return file.getvalue()


def _xlsx(parts: Sections) -> bytes:
    import xlsxwriter

    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheets = [book.add_worksheet(f"Part {number}") for number in (6, 7)]
        for number, row in enumerate(_rows(parts)):
            sheets[number % 2].write_row(number // 2, 0, row)
    return file.getvalue()


FORMATS: dict[str, Callable[[Sections], bytes]] = {
    "html": _html,
    "shop.html": _shop,
    "forum.html": _forum,
    "md": _markdown,
    "txt": _markdown,
    "csv": lambda parts: "\n".join(map(",".join, _rows(parts))).encode(),
    "rss": _feed,
    "pdf": _pdf,
    "docx": _docx,
    "xlsx": _xlsx,
}
_WITHOUT_SECTIONS = ("txt", "csv", "forum.html")


def library(path: Path, feature: str) -> bool:
    if feature == "find":
        path.touch()  # so that it is indexed anew
        return bool(plainpage.find(path, QUESTION))
    options = OPTIONS.get(feature, {})
    page = plainpage.convert(path, **options)
    uses = {
        "chunks": page.chunks,
        "quote": lambda: page.find_quote(QUOTE),
        "omitted": lambda: (page.markdown, page.omitted),
        "to_dict": page.to_dict,
        "extract": lambda: plainpage.extract(page, SCHEMA),
        **{kind: partial(page.to_csv, kind) for kind in DATA},
    }
    uses.get(feature, lambda: getattr(page, options.get("format", "markdown")))()
    return True


def command_line(path: Path, feature: str) -> bool:
    flags = [f"--{k}" if v is True else f"--{k}={v}" for k, v in OPTIONS.get(feature, {}).items()]
    arguments = {
        "chunks": ["convert", path, "--format=chunks"],
        "quote": ["quote", "--file", path, "https://example.com/", QUOTE],
        "omitted": ["convert", path, "--omitted"],
        "to_dict": ["convert", path, "--format=json"],
        "extract": ["extract", path, "--schema", json.dumps(SCHEMA)],
        "find": ["find", path, QUESTION],
        **{kind: ["convert", path, f"--format={kind}.csv"] for kind in DATA},
    }.get(feature, ["convert", path, *flags])
    path.touch()
    subprocess.run([sys.executable, "-m", "plainpage", *arguments], check=True, capture_output=True)
    return True


class Service:
    """A server, and the site that it reads."""

    def __init__(self, url: str, site: str, pid: int) -> None:
        self._url, self._process, self.site = url, psutil.Process(pid), site
        self._addresses = (f"http://{site}/{{}}?visit={n}" for n in itertools.count())

    def seconds(self) -> float:
        total = 0.0
        for process in [self._process, *self._process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                total += sum(process.cpu_times()[:4])
        return total

    def http(self, path: Path, feature: str) -> bool:
        url = next(self._addresses).format(path.name)
        if feature in ("quote", "find"):
            asked = {"text": QUOTE} if feature == "quote" else {"q": QUESTION, "limit": 1}
            reply = httpx.get(f"{self._url}/{feature}", params={"url": url, **asked}, timeout=600)
        elif feature == "extract":
            body = {"url": url, "schema": SCHEMA}
            reply = httpx.post(f"{self._url}/v1/extract", json=body, timeout=600)
        else:
            asked = (
                {
                    "chunks": {"format": "chunks"},
                    "omitted": {"omitted": True},
                    "to_dict": {"omitted": True, "links": True, "include_html": True},
                    **{kind: {"format": f"{kind}.csv"} for kind in DATA},
                }
                | OPTIONS
                | STEPS
            )
            body = {"url": url, **asked[feature]}
            reply = httpx.post(f"{self._url}/v1/convert/url", json=body, timeout=600)
        return reply.raise_for_status().is_success

    def mcp(self, path: Path, feature: str) -> bool:
        from mcp import Client

        parts = {name: OPTIONS[name] for name in ("max", "focus", "outline", "section")} | STEPS
        calls = {
            **{name: ("fetch", given) for name, given in parts.items() if name != "click"},
            **{kind: ("fetch_structured_data", {"data": kind}) for kind in DATA},
            "quote": ("find_quote", {"text": QUOTE}),
            "extract": ("extract", {"schema": {"type": "string", "x-css": "h1"}}),
            "find": ("find", {"question": QUESTION, "limit": 1}),
        }
        if feature not in calls:
            return False
        tool, arguments = calls[feature]
        arguments = arguments | {"url": next(self._addresses).format(path.name)}

        async def call() -> None:
            async with Client(f"{self._url}/mcp") as client:
                result = await client.call_tool(tool, arguments)
            assert not result.is_error, result.content

        asyncio.run(call())
        return True


@contextmanager
def service(folder: Path) -> Iterator[Service]:
    port = free_port()
    with serve_folder(folder) as site, tempfile.TemporaryDirectory() as data:
        settings = {"ALLOW": site, "DATA_DIR": data, "CONVERT_TIMEOUT": "600", "RENDER": "auto"}
        settings |= dict.fromkeys(["HOST_RATE", "KEY_RATE_SECOND", "KEY_RATE_MINUTE"], "1000000")
        env = os.environ | {f"PLAINPAGE_{name}": value for name, value in settings.items()}
        with running(["-m", "plainpage", "serve", "--port", str(port)], port, env) as process:
            yield Service(f"http://127.0.0.1:{port}", site, process.pid)


def _seconds() -> float:
    """Ours, and those of the children that have ended."""
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def report_steps(server: Service, files: list[Path]) -> None:
    """The browser mostly waits, so these are times on the clock, beside a plain render."""
    settings = plainpage.Settings(allow=[server.site], render="auto")
    flags = {"render": "--render=always", "scroll": "--scroll", "click": "--action=click h1"}

    def in_library(path: Path, step: str) -> bool:
        return bool(plainpage.fetch(f"http://{server.site}/{path.name}", settings, **STEPS[step]))

    def in_command(path: Path, step: str) -> bool:
        flag = flags.get(step, f"--screenshot={path}.png")
        command = ["fetch", f"http://{server.site}/{path.name}", flag, "--allow", server.site]
        subprocess.run(
            [sys.executable, "-m", "plainpage", *command], check=True, capture_output=True
        )
        return True

    ways = {"library": in_library, "cli": in_command, "http": server.http, "mcp": server.mcp}
    for (name, call), path in itertools.product(ways.items(), files):
        call(files[0], "render")
        base, *times = [cost(call, time.perf_counter, path, step) for step in STEPS]
        ratios = [
            f"{step} {t / base:.1f}" for step, t in zip([*STEPS][1:], times, strict=True) if t
        ]
        print(f"{name:9}{path.name:11} render {base:.1f} s,", ", ".join(ratios), flush=True)


def cost(call: Call, clock: Callable[[], float], path: Path, feature: str) -> float | None:
    """The mean CPU time of as many calls as the clock needs."""
    start, count = clock(), 0
    while (seconds := clock() - start) < _LEAST_SECONDS:
        if not call(path, feature):
            return None
        count += 1
    return seconds / count


def report(
    name: str, call: Call, clock: Callable[[], float], files: list[Path], whole: Call
) -> int:
    """Print a row for each size, and return how many figures are over their limit."""
    kind, gaps, bases = files[0].name.partition(".")[2], 0, []
    absent = ["section"] if kind in _WITHOUT_SECTIONS else []
    absent += [] if "html" in kind else ["product", "posts", "items", "extract"]
    features = [feature for feature in FEATURES[1:] if feature not in absent]
    # Modules load on their first use, and a server may have several converters.
    for feature in ["max"] if call is command_line else features * 2:
        call(files[0], feature)
    for path, label in zip(files, ("usual", "x10"), strict=True):
        bases.append(base := cost(whole, clock, path, "markdown"))
        costs = {feature: cost(call, clock, path, feature) for feature in features}
        ratios = {feature: seconds / base for feature, seconds in costs.items() if seconds}
        cells = "".join(f"{ratios[f]:9.1f}" if f in ratios else f"{'-':>9}" for f in FEATURES[1:])
        print(
            f"{name:9}{kind:11}{label:6}{base * 1000:9.0f}{base / bases[0]:8.1f}{cells}", flush=True
        )
        if kind != "txt":  # its whole is only decoded, so any work on its words is a multiple
            gaps += sum(
                ratios.get(f, 0) > MAX_RATIO for f in ("max", "focus", "outline", "section")
            )
    return gaps + (bases[1] / bases[0] > MAX_GROWTH)


def main() -> None:
    interfaces = ["library", "cli", "http", "mcp"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filters", nargs="*", help=f"Some of {', '.join([*interfaces, *FORMATS])}")
    parser.add_argument("--sections", type=int, default=SECTIONS, help="The usual size.")
    parser.add_argument("--browser", action="store_true", help="Time the browser's steps instead.")
    arguments = parser.parse_args()
    if unknown := set(arguments.filters) - {*interfaces, *FORMATS}:
        parser.error(f"No interface or format is named {', '.join(unknown)}.")
    interfaces = [name for name in interfaces if name in arguments.filters] or interfaces
    kinds = [kind for kind in FORMATS if kind in arguments.filters] or FORMATS
    print(f"{'':26}{'whole ms':>9}{'growth':>8}" + "".join(f"{name:>9}" for name in FEATURES[1:]))
    gaps = 0
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        os.environ["XDG_CACHE_HOME"] = folder  # for the indexes of `find`
        ways = {
            "library": (library, _seconds, library),
            "cli": (command_line, _seconds, command_line),
        }
        if {"http", "mcp"} & set(interfaces):
            server = stack.enter_context(service(Path(folder)))
            ways["http"] = server.http, server.seconds, server.http
            ways["mcp"] = server.mcp, server.seconds, server.http
        for kind in kinds:
            files = [Path(folder, f"{scale}.{kind}") for scale in (1, 10)]
            for path, scale in zip(files, (1, 10), strict=True):
                path.write_bytes(FORMATS[kind](sections(arguments.sections * scale)))
            if arguments.browser:
                return report_steps(server, files)
            for name in interfaces:
                call, clock, whole = ways[name]
                gaps += report(name, call, clock, files, whole)
    if gaps:
        sys.exit(
            f"{gaps} figures are over {MAX_RATIO} for a part, or over {MAX_GROWTH} for growth."
        )
    return None


if __name__ == "__main__":
    main()
