"""Pages that need a browser, and the browser's processes."""

import json

import psutil

from tests.origin import PROSE, article

PASSWORD = "correct horse&9"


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


def page(origin, path, body):
    return origin.add(path, article(body=f"<p>{PROSE}</p><p>{PROSE}</p>{body}"))


def routed_app(origin, path):
    """Its HTML is a whole home page, which a script replaces by the page of the route."""
    links = "<p>See the <a href=#/fees>fees</a>, <a href=#/tides>tides</a> and <a href=#/>home</a> pages too.</p>"
    script = f"""const name = location.hash.match(/\\w+/)?.[0];
        if (name) document.querySelector('article').innerHTML = `<h1 id=top>${{name}}</h1>
            <p>{PROSE} {PROSE} <a href="#/${{name}}?id=top">Up</a></p>{links}`"""
    return page(origin, path, f"{links}<script>{script}</script>")
