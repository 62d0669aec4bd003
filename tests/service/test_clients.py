"""What clients and proxies put on the wire."""

import json
import random
import socket
from http.client import HTTPResponse

import pytest

from tests.server import Server

# As Java's HttpClient sends it.
OFFER = (
    b"POST /v1/convert/html HTTP/1.1\r\nConnection: Upgrade, HTTP2-Settings\r\nHost: localhost\r\n"
    b"HTTP2-Settings: AAEAAEAAAAIAAAAAAAMAAAAAAAQBAAAAAAUAAEAAAAYABgAA\r\nUpgrade: h2c\r\n"
)
BODIES = (
    b"Content-Length: 15\r\n\r\n<p>High at six.",
    b"Transfer-Encoding: chunked\r\n\r\n7\r\n<p>High\r\n8\r\n at six.\r\n0\r\n\r\n",
)
HELLO = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}


@pytest.fixture(scope="module")
def server(tmp_path_factory, usual):
    with Server(data_dir=tmp_path_factory.mktemp("store"), **usual) as running:
        yield running


def test_a_request_that_offers_http_2_keeps_its_body_however_it_is_split(server, account):
    chance = random.Random(2)
    with socket.create_connection(("127.0.0.1", server.port), 30) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        for body in BODIES * 10:
            request = OFFER + f"X-API-Key: {account.key}\r\n".encode() + body
            split = chance.choice(
                [len(request), request.index(b"\r\n\r\n") + 4, chance.randrange(len(request))]
            )
            connection.sendall(request[:split])
            account.get("/limits")  # by now the first piece has been read
            connection.sendall(request[split:])
            reply = HTTPResponse(connection)
            reply.begin()
            assert json.load(reply)["content"] == "High at six."
    assert account.used == 20 and "upgrade" not in server.log.lower()


@pytest.mark.parametrize(
    ("request_head", "status"),
    [
        (b"CONNECT a.example:443 HTTP/1.1\r\nHost: localhost", b"400"),
        (
            b"GET /limits HTTP/1.1\r\nHost: localhost\r\nConnection: upgrade\r\nUpgrade: a, b",
            b"200",
        ),
        (
            b"GET /limits HTTP/1.1\r\nHost: localhost\r\nConnection: upgrade\r\nUpgrade: websocket",
            b"400",
        ),
    ],
)
def test_other_offers_are_answered(server, request_head, status):
    with socket.create_connection(("127.0.0.1", server.port), 30) as connection:
        connection.sendall(request_head + b"\r\n\r\n")
        assert connection.recv(100).split()[1] == status
    assert "Traceback" not in server.log


@pytest.mark.parametrize(
    ("headers", "scheme"),
    [
        ({}, "http"),
        ({"X-Forwarded-Proto": "http"}, "http"),
        ({"X-Forwarded-Proto": "https, http"}, "https"),
        ({"Forwarded": 'for=a;proto="https"'}, "https"),
    ],
)
def test_links_keep_the_scheme_that_the_caller_used(account, origin, headers, scheme):
    headers = headers | {"Host": "pages.example"}
    job = account.post("/v2/batch/scrape", json={"urls": [origin.url]}, headers=headers).json()
    assert job["url"] == f"{scheme}://pages.example/v2/batch/scrape/{job['id']}"


def test_mcp_refuses_other_web_pages_even_with_a_key(server, account):
    origins = {server.url: 200, "app://desktop": 200, "https://page.example": 403, "null": 403}
    for origin, status in origins.items():
        headers = {"Origin": origin, "Accept": "application/json, text/event-stream"}
        assert account.post("/mcp", json=HELLO, headers=headers).status_code == status
