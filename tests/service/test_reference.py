"""The reference leaves nothing out, its examples run, and it can be read on a phone."""

import json
import os
import re
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import httpx
import jsonschema
import pytest
from playwright.sync_api import expect, sync_playwright
from pydantic import BaseModel
from selectolax.lexbor import LexborHTMLParser

from plainpage import Settings
from plainpage.server.http.app import create_app
from plainpage.server.http.calls import Dialect
from plainpage.server.http.reference.page import describe_api
from plainpage.server.http.reference.schema import operations_of
from plainpage.server.http.replies import Failure, flat
from tests.origin import Origin, article
from tests.server import Server, wait_for

TOKEN = "a-token-for-the-reference-0123456789"
SITE, SERVER = "https://example.com", "http://127.0.0.1:8000"
JOB = "3f2b8c1e-7a54-4d09-9c36-5e81b0a4d7f2"
GUIDE = "src/plainpage/server/http/reference/guide.toml"
SAMPLES = Path(str(files("plainpage.server.http.reference") / "samples.json"))
RECORD = "Run `RECORD_SAMPLES=1 pytest tests/service/test_reference.py -k examples`."
TIDES = article(
    "Spring tides",
    "<p>A spring tide comes twice a month, when the sun and the moon pull in line. "
    'See the <a href="/tables">tide tables</a>.</p>',
    '<meta name="description" content="Why some tides are higher.">'
    '<script type="application/ld+json">{"@type": "Article", "headline": "Spring tides"}</script>',
)
TABLES = article("Tide tables", "<p>High water is at 06:12 and at 18:37 on Monday.</p>")


def new_app():
    return create_app(Settings(admin_token=TOKEN), may_be_keyless=True)


@pytest.fixture(scope="module")
def schema():
    return new_app().openapi()


@pytest.fixture(scope="module")
def site():
    with Origin() as origin:
        hit = {
            "url": origin.add("/", TIDES),
            "title": "Spring tides",
            "content": "Why some tides are higher.",
            "publishedDate": "2026-03-20T09:00:00",
        }
        origin.add("/tables", TABLES)
        origin.add("/search", json.dumps({"results": [hit]}), content_type="application/json")
        yield origin


@pytest.fixture(scope="module")
def served(site, tmp_path_factory):
    reach = {"allow": site.authority, "searxng_url": site.url}
    with Server(data_dir=tmp_path_factory.mktemp("store"), admin_token=TOKEN, **reach) as server:
        yield server


def objects_in(value):
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from objects_in(inner)


def gaps(schema):
    """What to add, for each thing that the reference would leave unexplained."""
    listed = [name for task in schema["x-tasks"] for name in task["routes"]]
    for name, operation in operations_of(schema).items():
        if "x-alias-of" in operation:
            continue
        if not operation["summary"]:
            yield f"{name}: give its function a docstring."
        if listed.count(name) != 1:
            yield f'{name}: list it once, as [tasks.routes."{name}"] under a task in {GUIDE}.'
        for parameter in operation.get("parameters", ()):
            if not parameter.get("description"):
                yield f"{name}: give the parameter {parameter['name']} a description."
            if parameter.get("required") and "example" not in parameter:
                yield f"{name}: give {parameter['name']} a value in its `example` in {GUIDE}."
        bodies = operation.get("requestBody", {}).get("content", {}).values()
        if bodies and not any("example" in body for body in bodies):
            yield f"{name}: give it a `body` in {GUIDE}."
        reply = operation["responses"]["200"]["content"]
        if reply.get("application/json", {}).get("schema") == {}:
            yield f"{name}: give it a response_model."
    examples = {id(part) for one in objects_in(schema) for part in objects_in(one.get("example"))}
    for model in (one for one in objects_in(schema) if id(one) not in examples):
        for name, field in model.get("properties", {}).items():
            if not field.get("description"):
                yield f"{model.get('title')}.{name}: add Field(description=...), with any unit."


def test_nothing_is_left_unexplained(schema):
    assert not (found := list(gaps(schema))), "\n".join(found)


def test_no_model_is_named_after_its_module(schema):
    """FastAPI does that to classes of the same name, and generated clients take the names over."""
    assert [name for name in schema["components"]["schemas"] if not name.isalnum()] == []


def test_a_bare_route_is_told_what_it_lacks():
    class Depth(BaseModel):
        metres: float

    app, router = new_app(), Dialect("query", Failure, flat)
    router.get("/depth", response_model=Depth)(lambda place: None)
    app.include_router(router)
    assert [gap for gap in gaps(app.openapi()) if "depth" in gap.lower()] == [
        "GET /depth: give its function a docstring.",
        f'GET /depth: list it once, as [tasks.routes."GET /depth"] under a task in {GUIDE}.',
        "GET /depth: give the parameter place a description.",
        f"GET /depth: give place a value in its `example` in {GUIDE}.",
        "Depth.metres: add Field(description=...), with any unit.",
    ]


def routes_on(page):
    return {r.css_first("summary code").text(): r for r in LexborHTMLParser(page).css(".route")}


def conforms(body, declared, schema):
    """It also has no field that the schema leaves out."""
    whole = json.loads(json.dumps(declared | {"components": schema["components"]}))
    for model in objects_in(whole):
        if "properties" in model:
            model["additionalProperties"] = False
    jsonschema.Draft202012Validator(whole).validate(body)


def outline(value):
    """The names of the fields, without those that are dates."""
    return {name for fields in objects_in(value) for name in fields if not name[0].isdigit()}


def run(command, folder, key):
    variables = {"PATH": os.environ["PATH"], "PLAINPAGE_KEY": key, "PLAINPAGE_ADMIN_TOKEN": TOKEN}
    output = subprocess.check_output(["sh", "-c", f"{command} -sSi"], cwd=folder, env=variables)
    head, _, body = output.decode().partition("\r\n\r\n")
    status, *lines = head.split("\r\n")
    headers = [line.split(": ", 1) for line in lines]
    return httpx.Response(int(status.split()[1]), headers=headers, content=body)


def test_the_examples_run_and_answer_like_their_samples(schema, served, site, tmp_path):
    operator = {"Authorization": f"Bearer {TOKEN}"}
    made = httpx.post(
        f"{served.url}/admin/keys", headers=operator, json={"name": "docs", "credits": 1000}
    )
    account, job, samples = served.account(made.json()["key"]), JOB, {}
    (tmp_path / "page.html").write_text(TIDES)
    routes = routes_on(account.get("/docs").text)
    assert list(routes) == [name for task in schema["x-tasks"] for name in task["routes"]]
    for name, shown in routes.items():
        command = shown.css_first(".command").text().replace(SITE, site.url).replace(JOB, job)
        reply = run(command, tmp_path, account.key)
        assert reply.status_code == 200, f"The example of {name} fails: {reply.text}"
        operation = operations_of(schema)[name]
        declared = operation["responses"]["200"]
        media_type = reply.headers["content-type"].partition(";")[0]
        sent = {n.title() for n in reply.headers if n.startswith("x-")}
        sent -= {"X-Content-Type-Options", "X-Dns-Prefetch-Control"}
        assert sent <= declared["headers"].keys(), f"Add to `reply_headers` of {name} in {GUIDE}."
        if media_type == "application/json":
            conforms(reply.json(), declared["content"][media_type]["schema"], schema)
            assert "was ignored" not in reply.text
        elif "free" in operation["tags"]:
            continue  # a whole web page makes no sample
        if name in ("POST /v2/crawl", "POST /v2/batch/scrape"):
            job, url = reply.json()["id"], reply.json()["url"]
            wait_for(lambda url=url: account.get(url).json()["status"] == "completed")
        sample = {
            "type": media_type,
            "headers": {header: reply.headers[header] for header in sorted(sent)},
            "body": reply.json() if media_type == "application/json" else reply.text,
        }
        text = json.dumps(sample).replace(site.url, SITE)
        text = re.sub(r"127\.0\.0\.1(?!:)", "example.com", text)
        text = text.replace(served.url, SERVER).replace(job, JOB)
        # Scanners would take even a test's key for a leak.
        samples[name] = json.loads(re.sub(r'("key": "[^"]{8})[^"]+', r"\1...", text))
    if os.environ.get("RECORD_SAMPLES"):
        SAMPLES.write_text(json.dumps(samples, indent=1) + "\n")
    recorded = json.loads(SAMPLES.read_text())
    for name, sample in samples.items():
        assert outline(recorded.get(name)) == outline(sample), f"{name} has changed. {RECORD}"


def test_samples_fit_their_schemas(schema):
    for operation in operations_of(schema).values():
        for reply in operation["responses"].values():
            if "example" in (content := reply["content"].get("application/json", {})):
                conforms(content["example"], content["schema"], schema)


def facts(route):
    return {t.css_first("code").text(): t.css_first("small").text() for t in route.css("dt")[::-1]}


def test_what_the_page_says(schema):
    routes = routes_on(describe_api(schema, SERVER))
    assert "GET /v1/fetch" not in routes and "GET /v1/fetch" in routes["GET /fetch"].text()
    for name in ("GET /fetch", "GET /md/{url}", "POST /v2/scrape", "POST /v1/convert/url"):
        assert routes[name].css_first("dt").text() == "url string · required"
    fetch, scrape = facts(routes["GET /fetch"]), facts(routes["POST /v2/scrape"])
    assert fetch["max"] == "integer · 500 to 100,000 · default 20000"
    assert fetch["render"] == '"never" | "auto" | "always"'
    assert (fetch["next_cursor"], fetch["preview"]) == ("string | null", "string")
    assert scrape["onlyMainContent"] == "boolean · honoured · default true"
    assert (scrape["mobile"], scrape["redactPII"]) == ("warned", "refused")
    # It is honoured within scrapeOptions, and refused at the top.
    lockdowns = [t.text() for t in routes["POST /v2/search"].css("dt") if "lockdown" in t.text()]
    assert lockdowns == ["lockdown boolean · honoured · default false", "lockdown refused"]
    assert facts(routes["POST /v2/crawl"])["X-Idempotency-Key"] == "warned"
    assert facts(routes["POST /extract"])["extract_depth"] == "warned"
    assert facts(routes["GET /{url}"])["X-Robots-Txt"] == "refused"
    assert "UPSTREAM_ERROR is 424" in routes["POST /v2/scrape"].text()
    assert "INSUFFICIENT_CREDITS is 432" in routes["POST /search"].text()
    assert "NO_MATCH is 422" in routes["GET /{url}"].text()
    assert "On this route" not in routes["GET /search"].text()


def test_an_odd_address_stays_text_in_the_page_and_in_the_shell(schema):
    base = "http://a'<b>$HOME;"
    command = routes_on(describe_api(schema, base))["GET /limits"].css_first(".command").text()
    echoed = subprocess.check_output(["sh", "-c", command.replace("curl", "echo")], text=True)
    assert echoed == f"{base}/limits\n"


def test_starting_reads_none_of_it():
    code = (
        "import sys, plainpage, plainpage.server.http.app as http;"
        "http.create_app(plainpage.Settings(), may_be_keyless=True);"
        "print(*(name for name in sys.modules if '.http.reference.' in name))"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert loaded.split() == []


def test_on_a_phone_with_nothing_from_elsewhere(served, chromium):
    assert "/openapi.json" in httpx.get(f"{served.url}/docs").text[:200]
    flags = [
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        "--disable-background-networking",
    ]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=flags)
        page = browser.new_page(viewport={"width": 320, "height": 640})
        requested, complaints = [], []
        page.on("request", lambda request: requested.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto(f"{served.url}/docs#post-v2-scrape")
        meaning = page.locator("#post-v2-scrape").get_by_text("Milliseconds to wait")
        meaning.scroll_into_view_if_needed()
        expect(meaning).to_be_in_viewport(ratio=0.99)
        page.locator("details").evaluate_all("all => all.forEach(one => one.open = true)")
        boxes = page.locator("dd, pre").evaluate_all(
            """all => all.map(one => {
                const box = one.getBoundingClientRect();
                return [box.left >= 0 && box.right <= innerWidth && box.width > 200
                    && box.height > 0 && one.scrollWidth <= one.clientWidth, one.textContent];
            })"""
        )
        assert len(boxes) > 500 and [text for fits, text in boxes if not (fits and text)] == []
        assert page.evaluate("document.documentElement.scrollWidth") <= 320
    assert complaints == [] and {url.startswith(f"{served.url}/") for url in requested} == {True}
