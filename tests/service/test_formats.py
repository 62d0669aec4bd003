"""What an earlier release stored opens whole. Each format has a dump in formats/."""

import contextlib
import sqlite3
from pathlib import Path

import pytest

from plainpage.server.store import schema
from tests.origin import linking
from tests.server import Server, wait_for


@pytest.mark.parametrize("version", range(1, len(schema.RECORDS) + 1))
def test_keys_usage_and_an_unfinished_job(version, tmp_path, usual, origin):
    dump = (Path(__file__).parent / "formats" / f"{version}.sql").read_text()
    with contextlib.closing(sqlite3.connect(tmp_path / "plainpage.db")) as database:
        database.executescript(dump.replace("ORIGIN", origin.authority))
    origin.add("/two", linking("Two"))
    with Server(data_dir=tmp_path, **usual) as server:
        account = server.account("pp_test")
        wait_for(lambda: account.get("/v2/crawl/job").json()["status"] == "completed")
        pages = account.get("/v2/crawl/job").json()["data"]
        assert [page["metadata"]["title"] for page in pages] == ["One", "Two"]
        assert (account.balance, account.used, origin.paths) == (7, 3, ["/robots.txt", "/two"])
