"""Servers on loopback for the benchmarks to read from."""

import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

PYTHON_MANUAL = Path("/usr/share/doc/python3.11/html")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def running(
    arguments: list[str], port: int, env: dict[str, str] | None = None, log: IO[bytes] | None = None
) -> Iterator[subprocess.Popen[bytes]]:
    """Run Python with these arguments, from when it listens on `port` until the block ends."""
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        [sys.executable, *arguments], stdout=quiet, stderr=log or quiet, env=env
    ) as process:
        try:
            for _ in range(600):
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.05)
            else:
                raise SystemExit(f"{arguments} did not start.")
            yield process
        finally:
            process.terminate()


@contextmanager
def serve_folder(folder: Path) -> Iterator[str]:
    """Yields `host:port`."""
    if not folder.is_dir():
        raise SystemExit(f"{folder} does not exist. Debian's python3.11-doc has the manual.")
    port = free_port()
    with running(["-m", "http.server", str(port), "-b", "127.0.0.1", "-d", str(folder)], port):
        yield f"127.0.0.1:{port}"
