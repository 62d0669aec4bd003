"""Schemathesis drives every route: no 5xx, and no reply that is off its schema."""

import contextlib
import os
from collections import Counter
from unittest import SkipTest
from urllib.parse import quote

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis.errors import Unsatisfiable
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from plainpage import Settings
from plainpage.server.http.app import create_app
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


@pytest.mark.parametrize("mode", list(schemathesis.GenerationMode), ids=lambda mode: mode.value)
def test_every_route(confined, mode):
    server, origin, key = confined
    # The examples name a real site, and test_reference.py runs them.
    document = (
        server.account(None)
        .get("/openapi.json")
        .json(object_hook=lambda fields: {k: v for k, v in fields.items() if k != "example"})
    )
    schema = schemathesis.openapi.from_dict(document)
    statuses = Counter()

    def check(case):
        # Made-up URLs are all refused, so most are swapped for one that can be read.
        for part in (case.query, case.path_parameters, case.body):
            if isinstance(part, dict) and isinstance(url := part.get("url"), str):
                readable = (
                    quote(origin.url, safe="") if part is case.path_parameters else origin.url
                )
                part["url"] = f"ftp:{url}" if len(url) % 4 == 3 else readable
        reply = case.call_and_validate(server.url, headers={"X-API-Key": key}, checks=CHECKS)
        statuses[reply.status_code] += 1

    quickly = settings(
        max_examples=int(os.environ.get("SCHEMA_EXAMPLES", 12)),
        derandomize=True,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    for operation in (result.ok() for result in schema.get_all_operations()):
        with contextlib.suppress(Unsatisfiable, SkipTest):  # nothing about it can be invalid
            quickly(given(operation.as_strategy(generation_mode=mode))(check))()
    assert statuses[400] > 20 and (mode.is_negative or statuses[200] > 50), statuses


@pytest.mark.parametrize(
    ("path", "place", "required", "optional"),
    [("/fetch", "query", ["url"], "link_urls"), ("/md/{url}", "header", [], "x-link-urls")],
)
def test_parameters_that_we_parse_ourselves_are_declared(path, place, required, optional):
    schema = create_app(Settings(), may_be_keyless=True).openapi()
    declared = {
        p["name"]: p for p in schema["paths"][path]["get"]["parameters"] if p["in"] == place
    }
    assert [name for name in declared if declared[name]["required"]] == required
    assert declared[optional]["schema"]["default"] is True
