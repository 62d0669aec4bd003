"""The browser is found, replaced when it dies or hangs, and leaves no process behind."""

import asyncio
import os
import threading
from pathlib import Path

import psutil
import pytest

from plainpage import Settings, fetch
from plainpage.model.options import Options
from plainpage.model.request import Request
from plainpage.web.browser import process as browser_process
from plainpage.web.fetcher import Fetcher
from tests.browser.browsing import app, browsers, machinery, shell
from tests.helpers import fails
from tests.origin import PROSE
from tests.server import wait_for


async def until(condition):
    await asyncio.to_thread(wait_for, condition)


class Held:
    """A page that says when it has started, and whose request for data is never answered."""

    def __init__(self, origin):
        self.started = threading.Event()
        origin.handle("/held", lambda handler: (self.started.set(), origin.closing.wait(60)))
        self.url = origin.add("/holding", shell("fetch('/held')"))

    async def start(self, fetcher):
        self.started.clear()
        task = asyncio.create_task(render(fetcher, self.url))
        await until(self.started.is_set)
        return task


async def render(fetcher, url):
    return (await fetcher.download(Request(url, Options(render="always")))).body.decode()


def with_fetcher(work, **settings):
    async def run():
        fetcher = Fetcher(Settings(**settings))
        try:
            await work(fetcher)
        finally:
            await fetcher.close()

    asyncio.run(run())
    wait_for(lambda: not browsers())


def is_gone(process):
    try:
        return process.status() == "zombie"
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("part", ["driver", "Chromium"])
def test_a_killed_browser_is_a_free_error_and_comes_back_unasked(origin, rendering, part):
    async def work(fetcher):
        rendering = await Held(origin).start(fetcher)
        old = machinery()
        old[part].kill()
        with fails("SERVICE_UNAVAILABLE"):
            await rendering
        assert "browser failed" in fetcher.browser.problem
        await until(lambda: fetcher.browser.problem is None and all(map(is_gone, old.values())))
        if part == "driver":  # and while it is idle
            machinery()[part].kill()
        assert PROSE in await render(fetcher, app(origin))

    with_fetcher(work, **rendering)


@pytest.mark.parametrize("part", ["driver", "Chromium"])
def test_a_hung_browser_is_replaced_and_does_not_hold_up_closing(
    origin, rendering, part, monkeypatch
):
    monkeypatch.setattr(browser_process, "_ANSWERING_SECONDS", 1)
    monkeypatch.setattr(browser_process, "_STOPPING_SECONDS", 1)
    seen = []

    async def work(fetcher):
        for _ in range(2):
            assert PROSE in await render(fetcher, app(origin))
            await until(lambda: all(map(is_gone, seen)))
            seen.extend(machinery().values())
            machinery()[part].suspend()

    with_fetcher(work, **rendering)
    wait_for(lambda: all(map(is_gone, seen)))


def test_a_cancelled_page_is_closed_and_a_crashed_one_is_its_own_fault(origin, rendering):
    async def work(fetcher):
        held = Held(origin)
        task = await held.start(fetcher)
        main = machinery()["Chromium"]
        chromium = fetcher.browser._process.chromium
        task.cancel()
        await until(lambda: task.cancelled() and not chromium.contexts)
        task = await held.start(fetcher)
        for process in main.children(recursive=True):
            if "--type=renderer" in " ".join(process.cmdline()):
                process.kill()
        with fails("UPSTREAM_ERROR", "crashed"):
            await task
        assert fetcher.browser.problem is None and main.is_running()

    with_fetcher(work, **rendering, render_pages=1, render_timeout=600)


def test_closing_while_the_browser_starts_leaves_nothing(origin, rendering):
    async def work(fetcher):
        task = asyncio.create_task(render(fetcher, app(origin)))
        await until(browsers)
        await fetcher.close()
        with fails("SERVICE_UNAVAILABLE", "closed"):
            await task
        await until(lambda: not browsers())

    with_fetcher(work, **rendering)


def test_a_page_whose_browser_is_stopped_is_not_blamed(origin, rendering):
    async def work(fetcher):
        task = await Held(origin).start(fetcher)
        await fetcher.close()
        with fails("SERVICE_UNAVAILABLE"):
            await task

    with_fetcher(work, **rendering)


def test_playwrights_own_chromium_is_found_once_it_is_there(
    origin, rendering, chromium, tmp_path, monkeypatch
):
    from playwright.async_api import async_playwright

    launcher = f'#!/bin/sh\nPATH="{os.environ["PATH"]}" exec "{chromium}" "$@"\n'
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))

    def install(path):
        path.parent.mkdir(parents=True)
        path.write_text(launcher)
        path.chmod(0o755)

    async def work(fetcher):
        async with async_playwright() as playwright:
            path = Path(playwright.chromium.executable_path)
        assert fetcher.browser.problem is None
        await until(lambda: "not found" in (fetcher.browser.problem or ""))
        install(path)
        await until(lambda: fetcher.browser.problem is None)
        assert PROSE in await render(fetcher, app(origin))

    with_fetcher(work, **rendering)


def test_a_chromium_that_is_too_old_is_named(origin, rendering, monkeypatch):
    monkeypatch.setattr("plainpage.web.browser.process._OLDEST_VERSION", 9999)
    with fails("SERVICE_UNAVAILABLE", "too old: install 9999 or later"):
        fetch(origin.add("/"), Settings(**rendering), render="always")
