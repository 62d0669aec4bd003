"""Record what a release offers and stores: python -m tests.release.record COMMIT

Run it in a checkout of that release, with this folder copied into it, and copy `recorded/` back.
Never run it with later code to make a test pass: the recording is what users already have.
"""

import json
import os
import re
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from tests.conftest import pytest_configure
from tests.postgres import Postgres, find_postgres
from tests.release import stored, surface
from tests.release.driving import RECORDED, ended, output, usual
from tests.release.stored import SITE, Site
from tests.server import Server, wait_for


def write(path, value):
    text = json.dumps(value, indent=1, ensure_ascii=False)
    # An innermost list or object reads better on one line.
    text = re.sub(r"[\[{]\n[^\[\]{}]{1,140}\n *[\]}]", lambda m: re.sub(r"\n *", " ", m[0]), text)
    assert json.loads(text) == value
    path.write_text(text + "\n", "utf-8")


def stall(site, part):
    site.handle(f"/{part}/slow", lambda handler: site.closing.wait())


def fill_store(settings):
    """Use a server, and kill it while two jobs wait for a page."""
    credits = {"ada": ["--credits", 100], "bob": [], "eve": [], "joe": ["--credits", 50]}
    keys = {n: output(settings, "keys", "create", n, *c).strip() for n, c in credits.items()}
    output(settings, "keys", "topup", "ada", 25)
    policy = ["--domains", "a.example,b.example:443", "--rate-second", 3, "--rate-minute", 40]
    policy += ["--monthly-credits", 500, "--expires", "2099-01-01"]
    keys["pat"] = output(settings, "keys", "create", "pat", *policy).strip()
    expires = datetime.fromtimestamp(time.time() + 15, UTC).isoformat(timespec="seconds")
    keys["old"] = output(settings, "keys", "create", "old", "--expires", expires).strip()
    time.sleep(15)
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
        ada, bob, eve, joe = (server.account(keys[name]) for name in credits)
        for account in (ada, bob, eve):
            account.fetch(f"{SITE}/single/ash", select=".story").raise_for_status()
        bob.get(f"/md/{SITE}/single/birch").raise_for_status()
        output(settings, "keys", "revoke", "eve")
        jobs = {"finished crawl": crawl(ada, "done"), "finished batch": batch(ada, "done")}
        for path in jobs.values():
            ended(ada, path)
        stall(site, "cancelled")
        jobs["cancelled batch"] = batch(ada, "cancelled")
        wait_for(lambda: "/cancelled/slow" in site.paths)
        time.sleep(1)
        ada.delete(jobs["cancelled batch"]).raise_for_status()
        stall(site, "crawl")
        stall(site, "batch")
        jobs |= {"unfinished crawl": crawl(joe, "crawl"), "unfinished batch": batch(joe, "batch")}
        wait_for(lambda: {"/crawl/slow", "/batch/slow"} <= set(site.paths))
        time.sleep(1)
        server.kill()
    return {"time": time.time(), "keys": keys, "jobs": jobs}


def record_stores(release, scratch):
    folder = RECORDED / "stores" / release
    folder.mkdir(parents=True, exist_ok=True)
    with Site() as site:
        settings = usual(site)

    def record(name, store, dump):
        # Short leases have run out by the time that the store is opened again.
        made = fill_store(settings | store | {"job_lease_seconds": 2, "timeout": 20})
        (folder / f"{name}.sql").write_text("".join(dump()))
        with Site() as site:
            seen = stored.open_store(settings | store, site, made)
        write(folder / f"{name}.json", {"made": made, "seen": seen})

    def dump_sqlite():
        with closing(sqlite3.connect(scratch / "plainpage.db")) as database:
            return [f"{line}\n" for line in database.iterdump()]

    def dump_postgres():
        """The cache's tables are there, but empty."""
        command = [find_postgres() / "pg_dump", "--inserts", "--no-owner", url]
        command += ["--no-unlogged-table-data"]
        lines = subprocess.check_output(command, text=True).splitlines(keepends=True)
        return [
            line for line in lines if line.strip() and not line.startswith(("--", "\\", "SET "))
        ]

    record("sqlite", {"data_dir": scratch}, dump_sqlite)
    with Postgres(find_postgres()) as cluster:
        url = cluster.new_database()
        record("postgres", {"database_url": url}, dump_postgres)


def documented(library):
    """Without the names that the release's manual does not mention."""
    pages = set(Path("docs").glob("*.md")) - {
        Path("docs/architecture.md"),
        Path("docs/contributing.md"),
    }
    manual = "".join(page.read_text("utf-8") for page in [Path("README.md"), *pages])
    known = {*re.findall(r"[`.](\w+)", manual), "__aenter__", "__aexit__", "__aiter__"}
    library["names"] = [name for name in library["names"] if name in known]
    for kind in library["classes"].values():
        kind["attributes"] = [name for name in kind["attributes"] if name in known]
        kind["methods"] = {name: call for name, call in kind["methods"].items() if name in known}
    return library


def main(release):
    pytest_configure()
    with tempfile.TemporaryDirectory() as scratch:
        for name, describe in surface.PARTS.items():
            os.environ["PLAINPAGE_DATA_DIR"] = f"{scratch}/{name}"
            with surface.site() as origin:
                offered = describe(origin)
            write(RECORDED / f"{name}.json", documented(offered) if name == "library" else offered)
        os.environ["PLAINPAGE_DATA_DIR"] = f"{scratch}/data"
        record_stores(release, Path(scratch, "store"))


if __name__ == "__main__":
    main(*sys.argv[1:])
