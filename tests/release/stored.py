"""The site that the recorded store and folder were read from, and what opening them shows."""

import asyncio
import json
import shutil
import sqlite3
import time
from contextlib import closing

from tests.origin import PROSE, Origin
from tests.release.driving import RECORDED, ended, output
from tests.server import Server, wait_for

# Jobs and folders hold their URLs, so the site must come back at the same address.
# The port is below those that the system hands out.
ADDRESS = ("127.0.0.1", 28411)
SITE = "http://{}:{}".format(*ADDRESS)
FOLDER_CRAWL = [
    *("crawl", f"{SITE}/folder/", "--depth", 2, "--select", ".story", "--exclude", ".advert"),
    *("--include-paths", "^/folder/", "--exclude-paths", "draft"),
    *("--no-main", "--no-images", "--no-link-urls"),
]
# Each part of the site has these pages. Only a crawl that forgot an option or robots.txt
# reads `draft`, `deep`, `private` or `/elsewhere`.
LINKS = {
    "": ["ash", "birch", "missing", "slow", "draft", "private", "/elsewhere"],
    "ash": ["", "birch"],
    "birch": [],
    "slow": ["cedar", "ash"],
    "cedar": ["deep"],
    "deep": [],
    "draft": [],
    "private": [],
}


def _page(part, name):
    links = "".join(f'<a href="{to or "./"}">To {to or "start"}</a> ' for to in LINKS[name])
    return (
        f"<!doctype html><html lang=en><title>{part} {name}</title><nav>Menu {links}</nav><main>"
        f"<h1>{part} {name}</h1><div class=story><p>The {part} {name} story. {PROSE}</p>"
        '<p class=advert>Buy a boat.</p><p>See <a href="birch">the birch</a>. '
        '<img src="/tide.png" alt="The tide"></p></div><p>Outside the story.</p></main>'
    )


class Site(Origin):
    def __init__(self):
        super().__init__()
        self.add("/robots.txt", "User-agent: *\nDisallow: /*/private", content_type="text/plain")
        for part in ("done", "crawl", "batch", "cancelled", "folder", "single"):
            for name in LINKS:
                self.add(f"/{part}/{name}", _page(part, name))

    def server_bind(self):
        self.server_address = ADDRESS
        wait_for(self._binds, 120)  # another run of these tests may have the port

    def _binds(self):
        try:
            super().server_bind()
        except OSError:
            return False
        return True

    def pages_read(self, part):
        return sorted(path for path in self.paths if path.startswith(f"/{part}"))


def _dump(release, name, made):
    """With its jobs as young as when they were recorded. Their leases have run out, as after a crash."""
    sql = (RECORDED / "stores" / release / f"{name}.sql").read_text("utf-8")
    jobs = "public.jobs" if name == "postgres" else "jobs"
    return f"{sql}UPDATE {jobs} SET expires = expires + {round(time.time() - made)};"


def restore_sqlite(release, folder, made):
    with closing(sqlite3.connect(folder / "plainpage.db")) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.executescript(_dump(release, "sqlite", made))
    return {"data_dir": folder}


def restore_postgres(release, url, made):
    import asyncpg

    async def load():
        connection = await asyncpg.connect(url)
        await connection.execute(_dump(release, "postgres", made))
        await connection.close()

    asyncio.run(load())
    return {"database_url": url}


def _job(account, path):
    reply = ended(account, path).json()
    del reply["expiresAt"]
    for document in reply["data"]:
        document["metadata"].pop("cacheState", None)  # the cache is not kept
    urls = [document["metadata"]["sourceURL"] for document in reply["data"]]
    problems = account.get(f"{path}/errors").json()
    return reply | {
        "data": dict(sorted(zip(urls, reply["data"], strict=True), key=lambda pair: pair[0])),
        "documents": len(urls),
        "failed": sorted(problem["url"] for problem in problems["errors"]),
        "robotsBlocked": problems["robotsBlocked"],
    }


def open_store(settings, site, made):
    """Everything that the store's owners can see of it. `made` has their keys and jobs."""
    site.requests.clear()
    keys = json.loads(output(settings, "keys", "list", "--format", "json"))
    seen = {"keys": {key["name"]: key for key in keys}}
    for key in keys:
        key.pop("used_this_month", None)  # it depends on today's date
    with Server(**settings) as server:
        accounts = {name: server.account(key) for name, key in made["keys"].items()}
        ada, bob, eve, joe = (accounts[name] for name in ("ada", "bob", "eve", "joe"))
        seen["usage"] = {"ada": ada.get("/usage").json(), "bob": bob.get("/usage").json()}
        seen["refusals"] = {
            "revoked key": eve.fetch(SITE).json()["code"],
            "no key": server.account(None).fetch(SITE).json()["code"],
            "another key's job": bob.get(made["jobs"]["finished crawl"]).json()["code"],
        }
        if "pat" in accounts:  # the first release had no policies
            seen["refusals"]["another domain"] = accounts["pat"].fetch(SITE).json()["code"]
            seen["refusals"]["expired key"] = accounts["old"].fetch(SITE).json()["code"]
        for name, path in made["jobs"].items():
            seen[name] = _job(joe if name.startswith("unfinished") else ada, path)
        seen["billing"] = {"balance": joe.balance, "used": joe.used}
    return seen


def resume_folder(settings, site, folder):
    shutil.copytree(RECORDED / "folder", folder)
    site.requests.clear()
    output(settings, *FOLDER_CRAWL, "--out", folder)
    files = {
        path.relative_to(folder).as_posix(): path.read_text("utf-8")
        for path in sorted(folder.rglob("*.md"))
    }
    return {"read": site.pages_read("folder"), "files": files}
