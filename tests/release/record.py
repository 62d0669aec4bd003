"""Write `recorded/`. Run `python -m tests.release.record` with release ceac667 installed.

Never run it with later code to make a test pass: the recording is what users already have.
"""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from tests.conftest import pytest_configure
from tests.postgres import Postgres, find_postgres
from tests.release import stored, surface
from tests.release.driving import RECORDED, ended, output, usual, variables
from tests.release.stored import SITE, Site
from tests.server import Server, wait_for


def write(name, value):
    text = json.dumps(value, indent=1, ensure_ascii=False)
    # An innermost list or object reads better on one line.
    text = re.sub(r"[\[{]\n[^\[\]{}]{1,140}\n *[\]}]", lambda m: re.sub(r"\n *", " ", m[0]), text)
    assert json.loads(text) == value
    (RECORDED / name).write_text(text + "\n", "utf-8")


def stall(site, part):
    site.handle(f"/{part}/slow", lambda handler: site.closing.wait())


def fill_store(settings):
    """Use a server, and kill it while two jobs wait for a page."""
    credits = {"ada": ["--credits", 100], "bob": [], "eve": [], "joe": ["--credits", 50]}
    keys = {n: output(settings, "keys", "create", n, *c).strip() for n, c in credits.items()}
    output(settings, "keys", "topup", "ada", 25)
    selected = {
        "includeTags": [".story"],
        "excludeTags": [".advert"],
        "formats": ["markdown", "links"],
    }
    whole = {
        "onlyMainContent": False,
        "excludeTags": [".advert"],
        "formats": ["markdown", "rawHtml"],
    }

    def crawl(account, part):
        scope = {"includePaths": [f"^/{part}/"], "excludePaths": ["draft"], "maxDiscoveryDepth": 2}
        asked = {"url": f"{SITE}/{part}/", "crawlEntireDomain": True, "scrapeOptions": selected}
        return "/v2/crawl/" + account.post("/v2/crawl", json=asked | scope).json()["id"]

    def batch(account, part):
        asked = {
            "urls": [f"{SITE}/{part}/{n}" for n in ("ash", "missing", "birch", "slow", "cedar")]
        }
        return (
            "/v2/batch/scrape/" + account.post("/v2/batch/scrape", json=asked | whole).json()["id"]
        )

    with Site() as site, Server(**settings, crawl_concurrency=1) as server:
        ada, bob, eve, joe = map(server.account, keys.values())
        for account in (ada, bob, eve):
            account.fetch(f"{SITE}/cached/ash", select=".story").raise_for_status()
        bob.get(f"/md/{SITE}/cached/birch").raise_for_status()
        output(settings, "keys", "revoke", "eve")
        cursor = ada.fetch(f"{SITE}/long", max=500).json()["next_cursor"]
        jobs = {"finished crawl": crawl(ada, "done"), "finished batch": batch(ada, "done")}
        for path in jobs.values():
            ended(ada, path)
        stall(site, "crawl")
        stall(site, "batch")
        jobs |= {"unfinished crawl": crawl(joe, "crawl"), "unfinished batch": batch(joe, "batch")}
        wait_for(lambda: {"/crawl/slow", "/batch/slow"} <= set(site.paths))
        time.sleep(1)
        server.kill()
    return {"time": time.time(), "keys": keys, "jobs": jobs, "cursor": cursor}


def fill_folder(settings):
    """Kill a crawl while it waits for a page."""
    with Site() as site:
        stall(site, "folder")
        arguments = map(str, [*stored.FOLDER_CRAWL, "--out", RECORDED / "folder"])
        with subprocess.Popen(
            [sys.executable, "-m", "plainpage", *arguments],
            env=variables(settings | {"crawl_concurrency": 1}),
        ) as process:
            wait_for(lambda: "/folder/slow" in site.paths)
            time.sleep(1)
            process.kill()


def record_stored(scratch):
    with Site() as site:
        settings = usual(site)
        page = output(settings, "fetch", f"{SITE}/long", "--max", 500, "--format", "json")
        shutil.copytree(scratch / "data" / "cursors", RECORDED / "cursors")
    cursor = json.loads(page)["next_cursor"]
    fill_folder(settings)
    with Site() as site:
        folder = stored.resume_folder(settings, site, scratch / "folder")
        rest = stored.resume_cursor(settings, site, scratch / "resumed", cursor)
    write("files.json", {"folder": folder, "cursor": cursor, "rest": rest})

    def record_store(name, store, dump):
        # Short leases and claims have run out by the time that the store is opened again.
        made = fill_store(settings | store | {"job_lease_seconds": 2, "timeout": 5})
        dump()
        with Site() as site:
            write(
                f"{name}.json",
                {"made": made, "seen": stored.open_store(settings | store, site, made)},
            )

    def dump_sqlite():
        for name in ("plainpage", "cache"):
            with closing(sqlite3.connect(scratch / "store" / f"{name}.db")) as database:
                (RECORDED / f"sqlite-{name}.sql").write_text("\n".join(database.iterdump()) + "\n")

    def dump_postgres():
        command = [find_postgres() / "pg_dump", "--inserts", "--no-owner", url]
        lines = subprocess.check_output(command, text=True).splitlines(keepends=True)
        kept = [
            line for line in lines if line.strip() and not line.startswith(("--", "\\", "SET "))
        ]
        (RECORDED / "postgres.sql").write_text("".join(kept))

    record_store("sqlite", {"data_dir": scratch / "store"}, dump_sqlite)
    with Postgres(find_postgres()) as cluster:
        url = cluster.new_database()
        record_store("postgres", {"database_url": url}, dump_postgres)


def main():
    pytest_configure()
    shutil.rmtree(RECORDED, ignore_errors=True)
    RECORDED.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        for name, describe in surface.PARTS.items():
            os.environ["PLAINPAGE_DATA_DIR"] = f"{scratch}/{name}"
            with surface.site() as origin:
                write(f"{name}.json", describe(origin))
        os.environ["PLAINPAGE_DATA_DIR"] = f"{scratch}/data"
        record_stored(Path(scratch))


if __name__ == "__main__":
    main()
