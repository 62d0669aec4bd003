"""A real `plainpage serve`, in processes of its own."""

import asyncio
import contextlib
import os
import subprocess
import sys
import tempfile
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import psutil

from benchmarks.servers import free_port
from plainpage import Settings
from plainpage.server.store import Store, keys


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.03)
    return result


def at_once(count, action):
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(action, range(count)))


def with_store(settings, work):
    async def run():
        store = await Store.open(settings)
        try:
            return await work(store)
        finally:
            await store.close()

    return at_once(1, lambda _: asyncio.run(run()))[0]  # Playwright keeps a loop in this thread


class ConnectionPerRequest(httpx.BaseTransport):
    """Shares no pool: httpcore's can close a connection that it has just lent to another thread."""

    def handle_request(self, request):
        limits = httpx.Limits(max_keepalive_connections=0)
        return httpx.HTTPTransport(limits=limits, verify=False).handle_request(request)


class Account(httpx.Client):
    """A client with a key of its own."""

    def __init__(self, url, key):
        headers = {"X-API-Key": key} if key else {}
        transport = ConnectionPerRequest()
        super().__init__(base_url=url, headers=headers, timeout=60, transport=transport)
        self.key = key

    def fetch(self, url, **parameters):
        return self.get("/fetch", params={"url": url, **parameters})

    @property
    def balance(self):
        return self.get("/usage").json()["credits_remaining"]

    @property
    def used(self):
        return sum(sum(day.values()) for day in self.get("/usage").json()["usage"].values())


class Server:
    def __init__(self, *arguments, **settings):
        self._arguments = arguments
        self._settings = settings
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._log = Path(tempfile.mkdtemp(prefix="plainpage-log-")) / "log"

    def __enter__(self):
        variables = {f"PLAINPAGE_{name.upper()}": str(v) for name, v in self._settings.items()}
        command = [
            sys.executable,
            "-m",
            "plainpage",
            "serve",
            "--port",
            self.port,
            *self._arguments,
        ]
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(
                map(str, command), env=os.environ | variables, stderr=log
            )
        try:
            wait_for(self._answers, 120)
        except BaseException:
            self.kill()
            raise
        return self

    def _answers(self):
        assert self.process.poll() is None, self.log
        try:
            return self.account(None).get("/healthz")
        except httpx.TransportError:
            return None

    def __exit__(self, *exception):
        self.process.terminate()
        self.process.wait(60)

    @property
    def log(self):
        return self._log.read_text()

    def family(self, containing=""):
        """The processes below the server whose command has this in it."""
        found = []
        for process in psutil.Process(self.process.pid).children(recursive=True):
            with contextlib.suppress(psutil.Error):
                if containing in " ".join(process.cmdline()):
                    found.append(process)
        return found

    def kill(self):
        for process in [self.process, *self.family()]:
            with contextlib.suppress(psutil.Error):
                process.kill()
        self.process.wait()

    def account(self, key):
        return Account(self.url, key)

    def new_account(self, credits=1000):
        creating = keys.create(uuid.uuid4().hex, credits)
        return self.account(
            with_store(Settings(**self._settings), lambda s: s.records.run(creating))
        )
