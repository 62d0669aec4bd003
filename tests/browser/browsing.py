"""Pages that need a browser, and the browser's processes."""

import json

import psutil

from tests.origin import PROSE


def shell(script):
    return f"<title>App</title><div id=root></div><script>{script}</script>"


def app(origin, extra=""):
    origin.add("/data", json.dumps(f"<h1>Tides</h1><p>{PROSE}</p><p>{PROSE}</p>{extra}"))
    return origin.add(
        "/app", shell("fetch('/data').then(r => r.json()).then(html => root.innerHTML = html)")
    )


def browsers():
    family = psutil.Process().children(recursive=True)
    return [
        p for p in family if p.status() != "zombie" and ("chrom" in p.name() or "node" in p.name())
    ]


def machinery():
    (driver,) = [p for p in psutil.Process().children() if "run-driver" in p.cmdline()]
    return {"driver": driver, "Chromium": driver.children()[0]}
