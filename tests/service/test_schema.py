"""Schemathesis drives every route: no 5xx, and no reply that is off its schema."""

from urllib.parse import quote

import pytest
import schemathesis
from hypothesis import HealthCheck, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from tests.origin import Origin, article, linking
from tests.proxy import Proxy
from tests.server import Server

CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]


@pytest.fixture(scope="module")
def confined(tmp_path_factory):
    """A server whose only route is a proxy that leads nowhere but to the test's origin."""
    with Origin() as origin, Proxy(origin) as proxy:
        ld = '<script type="application/ld+json">{"a": 1}</script>'
        origin.fallback = lambda handler: handler.send(article(head=ld) + linking("Next", "/next"))
        origin.add("/search", f'{{"results": [{{"url": "{origin.url}"}}]}}')
        rates = dict.fromkeys(("host_rate", "key_rate_second", "key_rate_minute"), 10**6)
        reach = {"allow": origin.authority, "ports": str(origin.server_port), "routes": proxy.url}
        with Server(
            data_dir=tmp_path_factory.mktemp("s"), searxng_url=origin.url, **reach, **rates
        ) as server:
            yield server, origin, server.new_account(None).key


@pytest.fixture
def api(confined):
    return schemathesis.openapi.from_url(f"{confined[0].url}/openapi.json")


schema = schemathesis.pytest.from_fixture("api")


@schema.parametrize()
@settings(max_examples=15, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
def test_route(case, confined):
    _, origin, key = confined
    # Made-up URLs are all refused, so most are swapped for one that can be read.
    for part in (case.query, case.path_parameters, case.body):
        if isinstance(part, dict) and isinstance(url := part.get("url"), str) and len(url) % 4 != 3:
            part["url"] = quote(origin.url, safe="") if part is case.path_parameters else origin.url
    if isinstance(case.body, dict) and "timeout" in case.body:
        del case.body["timeout"]
    case.call_and_validate(headers={"X-API-Key": key}, checks=CHECKS)
