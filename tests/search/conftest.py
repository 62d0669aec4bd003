import pytest
from ddgs.engines import ENGINES
from ddgs.engines.bing_news import BingNews


@pytest.fixture(autouse=True)
def engines(monkeypatch):
    """ddgs is left with no engine that could reach the internet."""
    for category in ENGINES:
        monkeypatch.setitem(ENGINES, category, {})
    return ENGINES


@pytest.fixture
def searxng(origin):
    return {"searxng_url": origin.url}


@pytest.fixture
def brave(origin):
    return {"brave_url": origin.url, "brave_api_key": "secret"}


@pytest.fixture
def bing(origin, engines):
    engines["news"]["bing"] = type("Local", (BingNews,), {"search_url": f"{origin.url}/bing"})
