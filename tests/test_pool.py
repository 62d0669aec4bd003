"""The one pool of converter processes, as a program that is not the server uses it."""

import asyncio
import os
import subprocess
import sys
import time
from functools import partial

from plainpage.engine.pool import Pool
from tests.helpers import fails

UNGUARDED = """
import asyncio, sys
from plainpage.engine.conversion import Task
from plainpage.engine.pool import Pool
from plainpage.formats.file import File
from plainpage.model.request import Request

print("started")

async def main():
    pool = Pool(1, 120)
    print((await pool.convert(Task(File("<p>Tides", "text/html"), Request()))).page.markdown)
    await pool.close()

asyncio.run(main())
print([name for name in sys.modules if name.startswith("plainpage.server")])
"""


def test_a_script_needs_no_main_guard_and_loads_no_server(tmp_path):
    (tmp_path / "script.py").write_text(UNGUARDED)
    printed = subprocess.check_output([sys.executable, tmp_path / "script.py"], text=True)
    assert printed.split() == ["started", "Tides", "[]"]


def test_a_crash_or_a_hang_costs_only_its_own_call():
    async def work():
        pool = Pool(1, 2)
        with fails("CONVERSION_FAILED", "status 3"):
            await pool.run(partial(os._exit, 3))
        with fails("CONVERSION_FAILED", "more than 2 seconds"):
            await pool.run(partial(time.sleep, 60))
        assert await pool.run(os.getpid) == await pool.run(os.getpid) != os.getpid()
        await pool.close()

    asyncio.run(work())
