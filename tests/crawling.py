"""What the tests of crawls share."""

import asyncio
import hashlib
import io
import json
import os
from contextlib import redirect_stderr, redirect_stdout
from subprocess import CompletedProcess
from unittest import mock

import plainpage
from plainpage.cli import app
from tests.origin import linking

RECIPE = ".plainpage-crawl.jsonl"


def crawl(origin, settings, path="/", **arguments):
    """The paths that were read or failed, and the crawl."""

    async def run():
        async with plainpage.Client(settings) as client:
            site = client.crawl(origin.url + path, **arguments)
            return [
                result.url.removeprefix(origin.url) + "!" * bool(result.error)
                async for result in site
            ], site

    return asyncio.run(run())


def add_pages(origin, **links):
    for name, targets in links.items():
        origin.add("/" + name.removeprefix("home"), linking(name, *targets.split()))


def lets_others_run(work):
    """Whether a coroutine that has nothing to wait for pauses all the same. Each slice is over at once."""

    async def run():
        other = asyncio.create_task(asyncio.sleep(0))
        await work
        return other.done()

    with mock.patch("plainpage.concurrency.tasks._SLICE_SECONDS", -1):
        return asyncio.run(run())


def allowing(origin):
    return {"PLAINPAGE_ALLOW": origin.authority, "PLAINPAGE_HOST_RATE": "1000000"}


def command(origin, *arguments):
    """Run the command line in this process, which spares the imports."""
    out, errors = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.StringIO()
    with (
        mock.patch.dict(os.environ, allowing(origin)),
        redirect_stdout(out),
        redirect_stderr(errors),
    ):
        status = app(list(map(str, arguments)), standalone_mode=False)
    out.seek(0)
    return CompletedProcess(arguments, status or 0, out.read(), errors.getvalue())


def markdown_files(root):
    """The bytes and the time of each."""
    return {
        file.relative_to(root).as_posix(): (file.read_bytes(), file.stat().st_mtime_ns)
        for file in sorted(root.rglob("*.md"))
    }


class Mirror:
    """A site whose pages have ETags, and a folder that it is crawled to."""

    def __init__(self, origin, root):
        self.origin, self.root = origin, root

    def page(self, path, *links, saying="", title=None):
        body = linking(title or path, *links).replace("<nav>", f"<p>{saying}</p><nav>")
        etag = f'"{hashlib.sha256(body.encode()).hexdigest()}"'

        def reply(handler):
            is_same = handler.headers["If-None-Match"] == etag
            handler.send("" if is_same else body, 304 if is_same else 200, etag=etag)

        self.origin.handle(path, reply)

    def arguments(self, *flags):
        return ["crawl", self.origin.url, "--out", self.root, *flags]

    def crawl(self, *flags):
        self.origin.requests.clear()
        self.last = command(self.origin, *self.arguments(*flags))
        return self.last

    def refresh(self, *flags):
        """The files in each of the report's lists that is not empty."""
        self.report = json.loads(self.crawl("--refresh", *flags).stdout)
        names = ("added", "changed", "removed", "kept", "relinked")
        lists = {name: " ".join(page["file"] for page in self.report[name]) for name in names}
        return {name: files for name, files in lists.items() if files}

    def files(self):
        return markdown_files(self.root)

    def text(self, name):
        return (self.root / name).read_text("utf-8")
