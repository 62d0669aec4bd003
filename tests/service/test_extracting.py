"""Extraction through our route, Firecrawl's SDK and jobs."""

import pytest
from firecrawl import Firecrawl

from tests.models import Endpoint
from tests.origin import Origin
from tests.server import Server
from tests.test_extract import FEES, SHOP, css, shape


@pytest.fixture(scope="module")
def model():
    with Origin() as endpoint:
        yield Endpoint(endpoint)


@pytest.fixture(scope="module")
def modelled(usual, model, tmp_path_factory):
    with Server(data_dir=tmp_path_factory.mktemp("store"), **usual, **model.settings) as running:
        yield running


def test_without_a_model_selectors_work_and_the_rest_is_refused_for_free(origin, account):
    asked = {"url": origin.add("/fees", FEES), "model_url": origin.url}
    reply = account.post("/v1/extract", json=asked | {"schema": shape(fee="number")}).json()
    assert reply["code"] == "MODEL_NOT_SET" and not origin.requests and not account.used
    reply = account.post("/v1/extract", json=asked | {"schema": shape(title=css("h1"))}).json()
    assert reply["data"] == {"title": "Harbour fees"} and reply["evidence"]["/title"]["supported"]
    assert "model_url was ignored" in reply["warnings"][0] and account.used == 1


def test_a_cached_page_is_asked_anew_and_a_failed_endpoint_is_free(origin, model, modelled):
    account = modelled.new_account()
    asked = {"url": origin.add("/fees", FEES), "schema": shape(fee="number")}
    for fee, is_supported in [(1250.5, True), (1250.75, False)]:
        model.says({"fee": fee})
        reply = account.post("/v1/extract", json=asked).json()
        assert (reply["data"], reply["evidence"]["/fee"]["supported"]) == (
            {"fee": fee},
            is_supported,
        )
    assert reply["cached"] and reply["warning_codes"] == ["VALUE_UNSUPPORTED"]
    model.answer = lambda text: (500, {"error": "secret trouble"})
    failed = account.post("/v1/extract", json=asked)
    assert failed.status_code == 503 and "secret" not in failed.text and account.used == 2


def test_firecrawls_json_and_attributes(origin, model, modelled):
    client = Firecrawl(api_key=modelled.new_account().key, api_url=modelled.url)
    model.says({"name": "Jolle"})
    links = {"selector": ".card:not([hidden]) a", "attribute": "href"}
    as_json = {"type": "json", "schema": shape(name="string")}
    url = origin.add("/shop", SHOP)
    page = client.scrape(url, formats=[as_json, {"type": "attributes", "selectors": [links]}])
    assert page.json == {"name": "Jolle"} and page.markdown is None
    assert page.metadata_dict["attributes"] == [links | {"values": ["a", "/b"]}]
    assert page.metadata_dict["evidence"]["/name"]["supported"]
    job = client.batch_scrape(
        [url], formats=[{"type": "json", "prompt": "The boat."}], poll_interval=0.1
    )
    assert [page.json for page in job.data] == [{"name": "Jolle"}]
