"""Who may call a server, and the `keys` commands."""

import json
import socket

import pytest

from plainpage import Settings
from plainpage.server.http.app import create_app
from tests.helpers import run_cli
from tests.server import Server, wait_for

FOREIGN = [
    {"Host": "rebound.example"},
    {"Host": "127.0.0.1.rebound.example:80"},
    {"Origin": "https://page.example"},
    {"Origin": "null"},
    {"Origin": "http://127.0.0.1:1"},
    {"Sec-Fetch-Site": "cross-site"},
    {"Sec-Fetch-Site": "same-site"},
    {"X-Forwarded-For": "203.0.113.9"},
    {"Forwarded": "for=203.0.113.9"},
]


def test_a_keyless_server_and_its_first_key(new_store, usual, origin):
    store, url = new_store(), origin.add("/")
    variables = {f"PLAINPAGE_{name.upper()}": value for name, value in store.items()}
    with Server(**store, **usual) as server:
        anyone = server.account(None)
        for headers in FOREIGN:
            for method, path in (("GET", f"/md/{url}"), ("POST", "/mcp"), ("GET", "/")):
                assert anyone.request(method, path, headers=headers).status_code == 403, headers
        assert origin.paths == []
        own = anyone.get(
            f"/md/{url}", headers={"Origin": server.url, "Sec-Fetch-Site": "same-origin"}
        )
        assert own.headers["X-Credits-Remaining"] == "unlimited"
        assert "access-control-allow-origin" not in own.headers
        assert anyone.get("/metrics").status_code == 404

        key = run_cli("keys", "create", "ada", "--credits", 1, **variables).stdout.removesuffix(
            "\n"
        )
        ada = server.account(key)
        assert anyone.fetch(url).status_code == 401
        assert ada.get(f"/md/{url}", headers={"Host": "pages.example"}).status_code == 200
        assert ada.fetch(url).status_code == 402
        assert run_cli("keys", "topup", "ada", 5, **variables).stdout == "5\n"
        assert "already" in run_cli("keys", "create", "ada", **variables).stderr
        (listed,) = json.loads(run_cli("keys", "list", "--format", "json", **variables).stdout)
        assert (listed["granted"], listed["balance"], listed["prefix"]) == (6, 5, key[:11])
        assert run_cli("keys", "revoke", key[:11], **variables).returncode == 0
        assert ada.fetch(url).json()["code"] == "INVALID_API_KEY"
        assert anyone.fetch(url).status_code == 401
    if "data_dir" in store:
        assert not any(key.encode() in file.read_bytes() for file in store["data_dir"].iterdir())


@pytest.fixture
def public_app():
    """As when bound beyond loopback, which a test must not do."""
    from starlette.testclient import TestClient

    with TestClient(create_app(Settings(), may_be_keyless=False)) as client:
        yield client


def test_any_other_bind_needs_a_key_from_the_start(public_app):
    assert public_app.get("/fetch?url=x").json()["code"] == "UNAUTHORIZED"


@pytest.mark.parametrize(
    "place", ["page_cache.PageCache.convert", "http.dialects.convert.page_reply"]
)
def test_an_unexpected_failure_is_free_and_says_nothing_of_itself(public_app, monkeypatch, place):
    def fail(*arguments):
        raise RuntimeError("inner detail")

    monkeypatch.setattr(f"plainpage.server.{place}", fail)
    headers = {"X-API-Key": run_cli("keys", "create", "a", "--credits", 2).stdout.strip()}
    response = public_app.post("/v1/convert/html", content="<p>Tides", headers=headers)
    assert (response.status_code, response.json()["code"]) == (500, "INTERNAL_ERROR")
    assert "inner" not in response.text and response.headers["X-Credits-Remaining"] == "2"
    assert public_app.get("/usage", headers=headers).json()["credits_remaining"] == 2


def test_a_body_that_breaks_off_or_stalls_is_logged_as_that(tmp_path):
    head = "POST /v2/scrape HTTP/1.1\r\nHost: localhost\r\nContent-Length: 90\r\n\r\n"
    with Server(data_dir=tmp_path, upload_timeout=1) as server:
        with socket.create_connection(("127.0.0.1", server.port)) as client:
            client.sendall(head.encode())
            assert client.recv(1000).startswith(b"HTTP/1.1 408")
        with socket.create_connection(("127.0.0.1", server.port)) as client:
            client.sendall(head.encode() + b'{"url": ')
        wait_for(lambda: server.log.count("route=/v2/scrape") == 2)
    assert "status=408 code=REQUEST_TIMEOUT" in server.log and "status=499" in server.log


def test_a_port_in_use_is_a_clear_error(origin):
    result = run_cli("serve", "--port", origin.server_port)
    assert result.returncode == 1 and "Cannot listen" in result.stderr
