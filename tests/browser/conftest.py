import pytest


@pytest.fixture
def rendering(origin, chromium):
    return {"allow": origin.authority, "render": "auto"}
