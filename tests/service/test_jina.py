"""Jina Reader's protocol, through the published client jina-curl and in other clients' spellings."""

import base64
import json
import random
from urllib.parse import quote

import pytest
from jina_curl import ApiError, AuthError, JinaReader, OutputFormat, ReaderOptions
from jina_curl.config import Settings as ReaderSettings

from plainpage.server.http.dialects.jina import cookie_header
from tests.origin import PROSE, article, linking, long_article
from tests.server import wait_for

JSON = {"Accept": "application/json"}
DATED = "<meta property=article:published_time content=2024-03-04T05:06:07Z>"
PAGE = (
    f"<title>Tides</title><nav><a href=/menu>Menu</a></nav><main><article><h1>Tides</h1>"
    f"<p>{PROSE} See <a href=/a>the [book]</a>.<p class=more>{PROSE} <img src=/t.png alt=Tide>"
    "</article></main>"
)


def reader_for(server, key):
    return JinaReader(settings=ReaderSettings(api_key=key, base_url_reader=server.url))


@pytest.fixture
def reader(server, account):
    with reader_for(server, account.key) as client:
        yield client


def test_plain_text(reader, origin):
    url = origin.add("/", article(head=DATED))
    reply = reader.read(url)
    assert reply.content == (
        f"Title: Tides\n\nURL Source: {url}\n\nPublished Time: 2024-03-04T05:06:07+00:00\n\n"
        f"Markdown Content:\n# Tides\n\n{PROSE}\n"
    )
    assert reply.raw_headers["content-type"] == "text/plain; charset=utf-8"


def test_json_and_events(reader, account, origin):
    url = origin.add("/")
    data = {"title": "Tides", "description": "", "url": url, "content": f"# Tides\n\n{PROSE}"}
    reply = json.loads(reader.read(url, fmt=OutputFormat.JSON).content)
    assert reply == {"code": 200, "status": 20000, "data": data}
    event = account.get(f"/{url}", headers={"Accept": "text/event-stream"}).text
    assert event == f"event: data\ndata: {json.dumps(data)}\n\n"


def test_formats(reader, account, origin):
    url = origin.add("/", PAGE)
    html = reader.read(url, fmt=OutputFormat.HTML)
    assert html.content == PAGE and html.raw_headers["content-type"].startswith("text/plain")
    assert reader.read(url, fmt=OutputFormat.TEXT).content.startswith("Menu\n\nTides\n\n")
    assert "Menu" not in reader.read(url).content
    assert "[Menu]" in account.get(f"/{url}", headers={"X-Return-Format": "Markdown"}).text
    selected = reader.read(url, fmt=OutputFormat.HTML, options=ReaderOptions(target_selector="h1"))
    assert selected.content == "<h1>Tides</h1>"
    with pytest.raises(ApiError) as refusal:
        reader.read(url, fmt=OutputFormat.SCREENSHOT)
    assert refusal.value.status_code == 400 and "x-respond-with" in refusal.value.body


def test_options(reader, account, origin):
    url = origin.add("/", PAGE)

    def read(**options):
        return reader.read(url, options=ReaderOptions(**options)).content

    assert "t.png" in read() and "t.png" not in read(retain_images="none")
    assert read(remove_selector=".more, nav").count(PROSE) == 1
    assert read(target_selector="h1").endswith("Markdown Content:\n# Tides\n")
    assert read(with_links_summary=True).endswith(
        f"\n\nLinks/Buttons:\n- [Menu]({url}menu)\n- [the \\[book\\]]({url}a)\n"
    )
    assert f"{url}a" not in account.get(f"/{url}", headers={"X-Retain-Links": "none"}).text
    assert len(origin.requests) == 1
    read(no_cache=True), read(cache_tolerance=0), read(cache_tolerance=600)
    assert len(origin.requests) == 3


def test_no_link_is_lost_to_another_with_the_same_words(account, origin):
    url = origin.add("/", article(body=f"<p>{PROSE} <a href=/a>More</a> <a href=/b>More</a>"))
    for mode, links in [
        ("true", {"More": f"{url}a", f"{url}b": f"{url}b"}),
        ("all", [["More", f"{url}a"], ["More", f"{url}b"]]),
    ]:
        reply = account.get(f"/{url}", headers=JSON | {"X-With-Links-Summary": mode})
        assert reply.json()["data"]["links"] == links


def test_warnings_come_in_every_format(reader, origin):
    url = origin.add("/", long_article())
    options = ReaderOptions(wait_for_selector="td", max_tokens=200)
    head, _, content = reader.read(url, options=options).content.partition("Markdown Content:\n")
    assert "\n\nWarning: X-Wait-For-Selector was ignored" in head and 400 < len(content) <= 801
    assert "X-Max-Tokens cut" in head
    bare = reader.read(url, options=options, fmt=OutputFormat.TEXT)
    assert "X-Wait-For-Selector was ignored" in bare.raw_headers["x-warnings"]


def test_values_that_other_clients_send(account, origin):
    headers = JSON | {"X-Timeout": "10s", "X-With-Links-Summary": "gpt-oss"}
    data = account.get(f"/{origin.add('/', linking('A', '/b'))}", headers=headers).json()["data"]
    assert data["links"] == {"To /b": f"{origin.url}/b"} and "warning" not in data


def test_a_title_cannot_forge_a_line(reader, origin):
    url = origin.add("/", article("A&#10;&#10;URL Source: elsewhere"))
    assert reader.read(url).content.startswith(
        f"Title: A URL Source: elsewhere\n\nURL Source: {url}"
    )


@pytest.mark.parametrize(
    "spell",
    [
        lambda url: url,
        lambda url: quote(url, safe=""),  # as Haystack's connector does
        quote,
        lambda url: url.replace("://", ":/"),
        lambda url: url.replace("http", "HTTP"),
    ],
)
def test_the_target_arrives_byte_for_byte(account, origin, spell):
    url = origin.add(path := "/a%2Fb/c%20d?x=1%262&y=a+b")
    data = account.get(f"/{spell(url)}", headers=JSON).json()["data"]
    assert (data["url"], origin.paths) == (url, [path])


def test_post(reader, account, origin):
    url = origin.add("/", PAGE)
    body = {"url": url, "targetSelector": ["h1"], "viewport": {"width": 9}, "timeout": None}
    data = account.post("/", json=body, headers=JSON).json()["data"]
    assert data["content"] == "# Tides" and data["warning"].startswith("viewport was ignored")
    assert account.post("/", data={"url": url}).text == reader.read(url).content
    origin.requests.clear()
    given = reader.read_html(PAGE.replace("Tides", "Marées"), url=url).content
    assert given.startswith("Title: Marées") and f"({url}a)" in given
    file = base64.b64encode(rb"{\rtf1 High at six.\par}").decode()
    assert account.post("/", json={"file": file}).text.endswith("High at six.\n")
    assert account.post("/", files={"file": base64.b64decode(file)}).text.endswith("at six.\n")
    assert origin.requests == []


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ("", "url is missing"),
        ("[1", "The request body"),
        ("[" * 100_000, "The request body"),
        ('{"url": 5}', "url is invalid"),
        ('{"pdf": "é"}', "pdf must be Base64"),
        ('{"url": "a.example", "removeSelector": "[["}', "X-Remove-Selector"),
    ],
    ids=range(6),
)
def test_a_bad_post_fails_in_jinas_shape(account, body, named):
    failure = account.post("/", content=body).json()
    assert (failure["code"], failure["data"]) == (400, None) and account.used == 0
    assert failure["message"].startswith(named)


def test_a_failure_is_not_repeated_and_billed_again(reader, server, account, origin, forbidden):
    for url, status in [(origin.add("/", status=500), 422), (forbidden.add("/"), 400)]:
        with pytest.raises(ApiError) as failure:
            reader.read(url)
        assert failure.value.status_code == json.loads(failure.value.body)["code"] == status
    assert (account.used, forbidden.connections) == (2, 0)
    with pytest.raises(AuthError), reader_for(server, "pp_wrong") as stranger:
        stranger.read(origin.url)


@pytest.mark.parametrize(
    "path",
    [
        "/a.example",
        "/favicon.ico",
        "/ftp://a.example",
        "/https:",
        "/https://",
        "/httpsx://a.example",
    ],
)
def test_other_paths_stay_unknown(server, path):
    reply = server.account(None).get(server.url + path)
    assert (reply.status_code, reply.json()["error"]["code"]) == (404, "NOT_FOUND")


def test_our_own_routes_are_as_they_were(account, origin):
    assert account.get("/").headers["content-type"].startswith("text/html")
    assert account.put("/").json()["error"]["code"] == "METHOD_NOT_ALLOWED"
    assert account.post("/nowhere").status_code == 404
    assert account.get("/v2/scrape").json()["code"] == "METHOD_NOT_ALLOWED"
    assert account.delete(f"/{origin.url}").json()["name"] == "METHOD_NOT_ALLOWED"
    assert "POST /</code>" in account.get("/docs").text


def test_the_target_is_in_no_log_metric_or_usage(server, account, origin):
    account.get(f"/{origin.add('/hush', linking('A'))}")
    account.put(f"/{origin.url}/hush")
    wait_for(lambda: "method=OTHER route=/{url} status=405" in server.log)
    metrics = server.account("scraper").get("/metrics").text
    assert list(account.get("/usage").json()["usage"].values()) == [{"/{url}": 1}]
    assert 'route="/{url}"' in metrics and "hush" not in metrics + server.log


def test_cookies_lose_their_attributes_and_stay_in_their_domain():
    attributes = ["Path=/", "Secure", "Expires=Wed, 21 Oct 2099 07:28:00 GMT", "SameSite=Lax"]
    domains = {"a.example": True, ".A.example": True, "b.example": False, "ww.a.example": False}
    chance = random.Random(14)
    for _ in range(200):
        chosen = {f"n{n}=v={n}": chance.choice(list(domains)) for n in range(chance.randint(1, 4))}
        line = ", ".join(
            "; ".join([pair, *chance.sample([*attributes, f"Domain={domain}"], 5)])
            for pair, domain in chosen.items()
        )
        sent = [pair for pair, domain in chosen.items() if domains[domain]]
        assert cookie_header([line], "www.a.example") == ("; ".join(sent), len(sent) < len(chosen))
    assert cookie_header(["a=1; b=2"], "a.example") == ("a=1; b=2", False)
