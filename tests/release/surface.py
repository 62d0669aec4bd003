"""Describe what the installed plainpage offers. The recording and the tests both use this."""

import asyncio
import inspect
import json
import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

import plainpage
from tests.origin import PROSE, Origin, article, linking, long_article
from tests.release.compare import shape
from tests.release.driving import ended, output, run, usual, variables
from tests.server import Server

HEAD = """<meta name=description content="On tides"><meta name=author content="Ada Marsh">
<meta property=og:site_name content=Harbour><meta property=og:image content=/tide.png>
<meta property=article:published_time content=2024-03-04T05:06:07Z><link rel=canonical href=/>
<script type="application/ld+json">{"@type": "Article"}</script>"""
LINKS = "".join(f'<a href="/{to}">To {to}</a> ' for to in ("a", "missing", "private", "copy"))
HOME = article(body=f"<p>{PROSE}</p><h2>Part 1</h2><p>{PROSE} {LINKS}</p>", head=HEAD)
# Any way of choosing the content leaves this out, so the page has an omitted part.
MENU = "".join(f'<li><a href="#{n}">Another corner of the site, number {n}</a>' for n in range(12))
HOME += f"<footer><nav><ul>{MENU}</ul></nav></footer>"
OPTIONS = {
    "main": False,
    "select": ["p"],
    "exclude": "nav",
    "images": False,
    "link_urls": False,
    "max": 500,
    "format": "text",
    "cursor": None,
    "outline": True,
    "section": "Part 1",
    "focus": "tide",
    "render": "never",
    "ocr": "never",
    "wait": None,
    "wait_for": None,
}
ADMIN = {"headers": {"Authorization": "Bearer the-admins-long-token"}}
# A valid value for each setting that does not take 7.
SETTINGS = {
    "allow": "a.example,b.example",
    "deny": "a.example,b.example",
    "routes": "direct,direct",
    "render": "auto",
    "database_url": "postgresql://a.example/b",
    **dict.fromkeys(["public_url", "searxng_url", "brave_url"], "https://a.example"),
}


@contextmanager
def site():
    with Origin() as origin:
        origin.add("/", HOME)
        origin.add("/a", linking("A"))
        origin.add("/long", long_article())
        origin.redirect("/copy", "/")
        origin.add("/robots.txt", "User-agent: *\nDisallow: /private", content_type="text/plain")
        origin.add("/blocked", status=403)
        origin.add("/busy", status=429, retry_after="7")
        origin.add("/binary", b"\x89PNG\r\n\x1a\n\0\0", content_type="image/png")
        origin.add("/damaged", b"%PDF-1.7 and no more", content_type="application/pdf")
        origin.add("/huge", article(body="tide " * 50_000))
        origin.add("/shell", '<title>App</title><div id="root"></div><script src="/a.js"></script>')
        hit = {"title": "Hit", "content": "On tides", "publishedDate": "2999-01-02T03:04:05"}
        hits = [hit | {"url": origin.url + path} for path in ("/", "/missing")]
        origin.add("/searxng/search", json.dumps({"results": hits}), 200, "application/json")
        yield origin


def _signature(function):
    given = [
        p
        for p in inspect.signature(function).parameters.values()
        if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
        and p.name != "self"
        and not p.name.startswith("_")
    ]
    return {
        "is_async": inspect.iscoroutinefunction(function),
        "in_order": [p.name for p in given if p.kind != p.KEYWORD_ONLY],
        "by_keyword": [p.name for p in given if p.kind != p.POSITIONAL_ONLY],
        "required": [p.name for p in given if p.default is p.empty],
        "defaults": {p.name: repr(p.default) for p in given if p.default is not p.empty},
    }


def _class(value):
    kind = type(value)
    names = [name for name in dir(value) if not name.startswith("_")]
    protocols = ["__aenter__", "__aexit__", "__aiter__"]
    described = {
        "is_public": kind is getattr(plainpage, kind.__name__),
        "attributes": names + [name for name in protocols if hasattr(kind, name)],
        "methods": {
            name: _signature(getattr(kind, name))
            for name in names
            if inspect.isfunction(getattr(kind, name, None))
        },
    }
    if kind is plainpage.Client:  # the manual shows nobody making any of the others
        described["constructor"] = _signature(kind)
    return described


def _error(action):
    try:
        action()
    except plainpage.Error as error:
        return error
    return None


def library(origin):
    settings, url = plainpage.Settings(**usual(origin)), f"{origin.url}/"

    def with_client(work):
        async def session():
            async with plainpage.Client(settings) as client:
                return await work(client)

        # Playwright may have left a loop running in this thread.
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, session()).result()

    async def crawl(client, **options):
        crawling = client.crawl(url, limit=1, **options)
        return client, crawling, *[result async for result in crawling]

    calls = {
        "convert": lambda **o: plainpage.convert(HOME, **o),
        "fetch": lambda **o: plainpage.fetch(url, settings=settings, **o),
        "Client.fetch": lambda **o: with_client(lambda c: c.fetch(url, **o)),
        "Client.crawl": lambda **o: with_client(lambda c: crawl(c, **o)),
        "Client.search": lambda **o: with_client(lambda c: c.search("tide", fetch=True, **o)),
        "Client.news": lambda **o: with_client(lambda c: c.news("tide", fetch=True, **o)),
    }

    def accepts(call, name):
        return not _error(lambda: call(**{name: OPTIONS[name]}))

    page, error = calls["fetch"](), _error(lambda: plainpage.convert(""))
    link, hit = with_client(lambda c: c.map(url))[0], calls["Client.search"]()[0]
    values = [page, error, link, hit, *calls["Client.crawl"]()]
    values += [page.omitted[0], page.chunks()[0], page.find_quote("the tide")]
    found = {"map": with_client(lambda c: c.map(url)), "search": calls["Client.search"]()}
    return {
        "names": [name for name in [*plainpage.__all__, "__version__"] if hasattr(plainpage, name)],
        "functions": {name: _signature(getattr(plainpage, name)) for name in ("fetch", "convert")},
        "classes": {type(value).__name__: _class(value) for value in values},
        "lists": {
            verb: [name for name in ("warnings", "truncated") if hasattr(result, name)]
            for verb, result in found.items()
        },
        "options": {verb: [o for o in OPTIONS if accepts(call, o)] for verb, call in calls.items()},
        "to_dict": shape(page.to_dict()),
        "codes": {
            str(code): {"status": code.status, "billed": code.billed} for code in type(error.code)
        },
    }


def settings(origin):
    def shown(settings, name):
        value = getattr(settings, name)
        value = value.get_secret_value() if hasattr(value, "get_secret_value") else value
        return json.loads(json.dumps(value, default=str).replace(str(Path.home()), "~"))

    described = {}
    others = {k: v for k, v in os.environ.items() if not k.startswith(("PLAINPAGE_", "XDG_"))}
    for name in plainpage.Settings.model_fields:
        variable, sample = f"PLAINPAGE_{name.upper()}", SETTINGS.get(name, "7")
        with patch.dict(os.environ, others, clear=True):
            described[name] = {"default": shown(plainpage.Settings(), name)}
            if name == "data_dir" and sys.platform != "linux":
                described[name]["default"] = "~/.local/share/plainpage"  # recorded on Linux
            if _error(lambda: plainpage.Settings(**{name: sample})):  # noqa: B023
                continue
            described[name]["by keyword"] = shown(plainpage.Settings(**{name: sample}), name)
            os.environ[variable] = sample
            described[name][variable] = shown(plainpage.Settings(), name)
    return described


def _help(command):
    """A command and those below it, from its --help."""
    text = output({}, *command, "--help")
    parts = dict(re.findall(r"^(\w[\w ]*):\n((?: .*\n)+)", text, re.M))
    parts["Options"] = "".join(rows for name, rows in parts.items() if name.endswith("ptions"))
    options, below = (
        [" ".join(entry.split()) for entry in re.split(r"\n(?=  \S)", parts.get(part, "")) if entry]
        for part in ("Options", "Commands")
    )
    flags = {}
    for entry in options:
        names, value = re.match(
            r"((?:-[\w-]+(?:, | / )?)+) ?(<.*?>|[A-Z]{2,}\b|\w+\|\S+)?", entry
        ).groups()
        flag = {"takes_value": bool(value)}
        if value and "|" in value:
            flag["choices"] = value.strip("<>").split("|")
        if default := re.search(r"\[default: ([^;\]]+)", entry):
            flag["default"] = default[1].replace("- ", "-")
        flags |= dict.fromkeys(re.findall(r"-[\w-]+", names), flag)
    described = {
        "required": [entry.split()[0] for entry in options if entry.endswith("required]")],
        "flags": flags,
    }
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(_help, [[*command, entry.split()[0]] for entry in below])
    return {" ".join(["plainpage", *command]): described} | {
        k: v for f in found for k, v in f.items()
    }


def commands(origin):
    def outcome(line):
        done = run(usual(origin), *line.replace("SITE", origin.url).split(), stdin=HOME)
        described = {
            "exit": done.returncode,
            "codes": re.findall(r"error: ([A-Z_]+):", done.stderr),
        }
        if line.endswith("json"):
            described["prints"] = shape(json.loads(done.stdout))
        elif line.startswith("crawl") or line.endswith("chunks"):
            described["prints"] = shape([json.loads(row) for row in done.stdout.splitlines()])
        return described

    lines = [
        "fetch SITE/ --max 500 --format json",
        "fetch SITE/ --format chunks",
        "convert - --format json",
        "quote SITE/ zebra",
        "map SITE/ --format json",
        "search tide --fetch --format json",
        "crawl SITE/",
        "crawl SITE/missing",
        "fetch SITE/missing",
        "fetch SITE/ --max 5",
        "fetch",
        "convert no-such-file.html",
        "keys revoke nobody",
    ]
    with ThreadPoolExecutor(3) as pool:
        return {"help": _help([]), "runs": dict(zip(lines, pool.map(outcome, lines), strict=True))}


def _schema(schema, document):
    """What a JSON schema accepts. Its alternatives are merged, and its wording is left out."""
    if "$ref" in schema:
        return _schema(document["components"]["schemas"][schema["$ref"].split("/")[-1]], document)
    described = {"types": [schema["type"]] if "type" in schema else []}
    for choice in schema.get("anyOf", []):
        inner = _schema(choice, document)
        described |= inner | {"types": described["types"] + inner["types"]}
    described |= {key: schema[key] for key in ("default", "enum") if schema.get(key) is not None}
    if "items" in schema:
        described["items"] = _schema(schema["items"], document)
    if "properties" in schema:
        described["required"] = schema.get("required", [])
        described["fields"] = {k: _schema(v, document) for k, v in schema["properties"].items()}
    return described


def _routes(document):
    described = {}
    for path, methods in document["paths"].items():
        for method, route in methods.items():
            given = {f"{p['in']} {p['name'].lower()}": p for p in route.get("parameters", [])}
            bodies = route.get("requestBody", {}).get("content", {})
            described[f"{method.upper()} {path}"] = {
                "required": [name for name, p in given.items() if p.get("required")]
                + ["a body"] * route.get("requestBody", {}).get("required", False),
                "parameters": {name: _schema(p["schema"], document) for name, p in given.items()},
                "bodies": {kind: _schema(b["schema"], document) for kind, b in bodies.items()},
            }
    return described


def _reply(reply):
    kind = reply.headers.get("content-type", "").partition(";")[0]
    headers = sorted(name for name in reply.headers if name.startswith(("x-", "retry-after")))
    described = {"status": reply.status_code, "type": kind, "headers": headers}
    if kind.endswith("json") and reply.content:
        body = reply.json()
        if "usage" in body and "credits_remaining" in body:
            body["usage"] = list(body["usage"].values())  # its keys are dates
        described["body"] = shape(body)
        if reply.is_error:
            described["code"] = body.get("code") or body["error"]["code"]
    return described


def _requests():
    """Each is a method and path, with SITE for the origin, and then arguments for httpx."""
    for prefix in ("", "/v1"):
        yield f"GET {prefix}/fetch?url=SITE/&links=1&include_html=1", {}
        yield f"GET {prefix}/crawl?url=SITE/", {}
        yield f"GET {prefix}/map?url=SITE/", {}
        yield f"GET {prefix}/search?q=tide&fetch=1", {}
    for query in ("format=json", "format=text", "format=html", "select=video", "max=5", "cursor=x"):
        yield f"GET /fetch?url=SITE/&{query}", {}
    for query in ("format=chunks", "omitted=1"):
        yield f"GET /fetch?url=SITE/&{query}", {}
    yield "GET /quote?url=SITE/&text=tide", {}
    yield "POST /search", {"json": {"query": "tide"}}
    yield "POST /extract", {"json": {"urls": ["SITE/", "SITE/missing"]}}
    yield "GET /SITE/", {"headers": {"Accept": "application/json"}}
    for path in ("keys", "keys/1", "usage"):
        yield f"GET /admin/{path}", ADMIN
    for path in ("long&max=500", "missing", "blocked", "busy", "binary", "damaged", "huge"):
        yield f"GET /fetch?url=SITE/{path}", {}
    for path in (
        *("/fetch", "/fetch?url=http://", "/search?q=tide&news=1", "/md/SITE/", "/md/SITE/shell"),
        *("/md/SITE/missing", "/md/SITE/busy", "/html/SITE/", "/ld+json/SITE/", "/ld+json/SITE/a"),
        *("/s/web?q=tide&fetch=1", "/s/news?q=tide&fetch=1", "/s/web", "/nowhere", "/", "/docs"),
        *("/docs/fetcher", "/limits", "/healthz", "/metrics", "/v2/team/credit-usage"),
        "/v2/crawl/unknown",
    ):
        yield f"GET {path}", {}
    yield "HEAD /healthz", {}
    yield "POST /fetch", {}
    yield "GET /metrics", {"headers": {"X-API-Key": "scraper"}}
    yield "GET /md/SITE/long", {"headers": {"X-Max": "500"}}
    yield "GET /md/SITE/a", {"headers": {"X-Block-Patterns": "password"}}
    yield "POST /v1/convert/html", {"content": article()}
    yield "POST /v1/convert/html", {"files": {"file": ("a.html", article(), "text/html")}}
    yield "POST /v1/convert/html", {"content": ""}
    formats = {"formats": ["markdown", "html", "rawHtml", "links"]}
    for url in ("SITE/", "SITE/missing"):
        yield "POST /v1/convert/url", {"json": {"url": url, "links": True}}
        yield "POST /v2/scrape", {"json": {"url": url, **formats}}
    yield "POST /v2/scrape", {"json": {}}
    yield "POST /v2/map", {"json": {"url": "SITE/", "limit": 2}}
    yield "POST /v2/search", {"json": {"query": "tide", "sources": ["web", "news"]}}
    yield "POST /v2/search", {"json": {"query": "tide", "scrapeOptions": formats}}
    yield "POST /v2/crawl", {"json": {"url": "SITE/", "scrapeOptions": formats}}
    yield "POST /v2/batch/scrape", {"json": {"urls": ["SITE/", "SITE/missing"], **formats}}
    yield "GET /usage", {}


async def _tools(transport, origin):
    async with Client(transport) as client:
        described = {}
        for tool in (await client.list_tools()).tools:
            arguments = _schema(tool.input_schema, {})
            values = {"url": f"{origin.url}/", "query": "tide", "text": "tide"}
            given = {name: values.get(name) for name in arguments.get("required", [])}
            # A later tool may need arguments that are not known here.
            result = all(given.values()) and await client.call_tool(tool.name, given)
            described[tool.name] = arguments | {
                "read_only": tool.annotations.read_only_hint,
                "answers": result and not result.is_error and result.content[0].type,
            }
        return described


def service(origin):
    settings = usual(origin) | {"metrics_token": "scraper", "max_bytes": 200_000}
    settings["admin_token"] = ADMIN["headers"]["Authorization"].split()[1]
    replies = {}

    def ask(account, line, arguments, label=""):
        body = json.loads(json.dumps(arguments.get("json")).replace("SITE", origin.url))
        method, path = line.replace("SITE", origin.url).split()
        reply = account.request(method, path, **arguments | {"json": body})
        shown = json.dumps(arguments).replace('"', "'").replace(article(), "PAGE")
        replies[" ".join(filter(None, [line, arguments and shown, label]))] = _reply(reply)
        return reply

    async def over_http(server, key):
        async with httpx2.AsyncClient(headers={"X-API-Key": key}, timeout=60) as http:
            transport = streamable_http_client(f"{server.url}/mcp", http_client=http)
            return await _tools(transport, origin)

    with Server(**settings) as server, ThreadPoolExecutor(2) as pool:
        stdio = StdioServerParameters(
            command=sys.executable,
            args=["-m", "plainpage", "mcp"],
            env=variables(settings | {"data_dir": Path(os.environ["PLAINPAGE_DATA_DIR"], "mcp")}),
        )
        over_stdio = pool.submit(asyncio.run, _tools(stdio, origin))
        ask(server.account(None), "GET /usage", {"headers": {"Origin": "https://a.example"}})
        key, empty = (
            output(settings, "keys", "create", f"has-{credits}", "--credits", credits).strip()
            for credits in (1000, 0)
        )
        account = server.account(key)
        for line, arguments in _requests():
            reply = ask(account, line, arguments)
            if line in ("POST /v2/crawl", "POST /v2/batch/scrape"):
                route = line.split()[1]
                job = f"{route}/{reply.json()['id']}"
                replies[f"GET {route}/ID"] = _reply(ended(account, job))
                replies[f"GET {route}/ID/errors"] = _reply(account.get(f"{job}/errors"))
                replies[f"DELETE {route}/ID"] = _reply(account.delete(job))
        for label, other in {"no key": None, "a wrong key": "pp_x", "no credits": empty}.items():
            for line, arguments in [
                ("GET /fetch?url=SITE/", {}),
                ("GET /md/SITE/", {}),
                ("POST /v1/convert/url", {"json": {"url": "SITE/"}}),
                ("POST /v2/scrape", {"json": {"url": "SITE/"}}),
            ]:
                ask(server.account(other), line, arguments, f"with {label}")
        bearer = server.account(None).get("/usage", headers={"Authorization": f"Bearer {key}"})
        replies["GET /usage with a bearer token"] = _reply(bearer)
        return {
            "routes": _routes(account.get("/openapi.json").json()),
            "replies": replies,
            "tools over HTTP": pool.submit(asyncio.run, over_http(server, key)).result(),
            "tools over stdio": over_stdio.result(),
        }


PARTS = {"library": library, "settings": settings, "commands": commands, "service": service}
