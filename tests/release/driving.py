"""Use plainpage from outside, as the release's users do."""

import json
import os
import subprocess
import sys
from pathlib import Path

from tests.server import wait_for

RECORDED = Path(__file__).parent / "recorded"


def recorded(name):
    return json.loads((RECORDED / name).read_text("utf-8"))


def variables(settings):
    return os.environ | {f"PLAINPAGE_{name.upper()}": str(v) for name, v in settings.items()}


def run(settings, *arguments, stdin=""):
    return subprocess.run(
        [sys.executable, "-m", "plainpage", *map(str, arguments)],
        env=variables(settings) | {"TYPER_USE_RICH": "0"},
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        timeout=120,
    )


def output(settings, *arguments, stdin=""):
    done = run(settings, *arguments, stdin=stdin)
    assert done.returncode == 0, done.stderr
    return done.stdout


def usual(origin):
    """Settings under which only this origin can be reached, and no rate gets in the way."""
    rates = dict.fromkeys(["host_rate", "key_rate_second", "key_rate_minute"], 10**6)
    return {"allow": origin.authority, "searxng_url": f"{origin.url}/searxng", **rates}


def ended(account, job):
    wait_for(lambda: account.get(job).json()["status"] != "scraping")
    return account.get(job)
