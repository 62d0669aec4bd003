"""A private PostgreSQL cluster on loopback."""

import asyncio
import itertools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from benchmarks.servers import free_port


def find_postgres():
    """The folder of its programs. Debian keeps them off the PATH."""
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [shutil.which("initdb")]
    return found[-1] and Path(found[-1]).parent


class Postgres:
    def __init__(self, programs):
        self._programs = programs
        self._port = free_port()
        self._numbers = itertools.count()
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root

    def __enter__(self):
        self._folder = tempfile.mkdtemp(prefix="plainpage-postgres-")
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run("initdb", "-U", "test", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop()
        shutil.rmtree(self._folder)

    def _run(self, program, *arguments):
        command = [self._programs / program, "-D", self._folder, *arguments]
        subprocess.run(command, user=self._user, cwd=self._folder, check=True, capture_output=True)

    def start(self):
        options = f"-p {self._port} -h 127.0.0.1 -k ''"
        self._run("pg_ctl", "start", "-w", "-l", f"{self._folder}/log", "-o", options)

    def stop(self):
        self._run("pg_ctl", "stop", "-w", "-m", "fast")

    def new_database(self):
        import asyncpg

        name, server = f"test{next(self._numbers)}", f"postgresql://test@127.0.0.1:{self._port}"

        async def create():
            connection = await asyncpg.connect(f"{server}/postgres")
            await connection.execute(f"CREATE DATABASE {name}")
            await connection.close()

        asyncio.run(create())
        return f"{server}/{name}"
