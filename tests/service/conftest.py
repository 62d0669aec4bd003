"""The service's tests run on both stores. Most share one server, each with a key of its own."""

import json
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.origin import Origin
from tests.server import Server


@pytest.fixture(scope="package", params=["sqlite", "postgres"])
def new_store(request, tmp_path_factory):
    """Makes the settings of an empty store."""
    if request.param == "sqlite":
        return lambda: {"data_dir": tmp_path_factory.mktemp("store")}
    cluster = request.getfixturevalue("postgres")
    return lambda: {"database_url": cluster.new_database()}


@pytest.fixture(scope="package")
def shared_origin():
    with Origin() as server:
        yield server


@pytest.fixture
def origin(shared_origin):
    shared_origin.replies.clear()
    shared_origin.requests.clear()
    return shared_origin


@pytest.fixture(scope="package")
def usual(shared_origin):
    """Settings under which only the test's origin can be reached, and no rate gets in the way."""
    return {
        "allow": shared_origin.authority,
        "searxng_url": f"{shared_origin.url}/searxng",
        "host_rate": 10**6,
        "key_rate_second": 10**6,
        "key_rate_minute": 10**6,
    }


@pytest.fixture(scope="package")
def server(new_store, usual):
    extra = {
        "public_url": "https://pages.example",
        "metrics_token": "scraper",
        "max_bytes": 500_000,
    }
    with Server("--workers", 2, **new_store(), **usual, **extra) as running:
        yield running


@pytest.fixture
def account(server):
    return server.new_account(1000)


@pytest.fixture
def provider(origin):
    """Makes the origin's SearXNG answer with these URLs."""

    def answer_with(urls):
        def reply(handler):
            is_first = parse_qs(urlsplit(handler.path).query)["pageno"] == ["1"]
            results = [
                {
                    "url": url,
                    "title": f"Hit {n}",
                    "content": "On tides",
                    "publishedDate": "2999-01-02T03:04:05",
                }
                for n, url in enumerate(urls if is_first else [])
            ]
            handler.send(json.dumps({"results": results}), content_type="application/json")

        origin.handle("/searxng/search", reply)

    return answer_with
