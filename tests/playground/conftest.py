"""Servers, and a real Chromium that has their playground open."""

import pytest
from playwright.sync_api import expect, sync_playwright

from plainpage.web.browser.process import FLAGS  # which keep the browser on loopback too
from tests.origin import Origin
from tests.server import Server


@pytest.fixture(scope="package")
def origin():
    """The tests share it and the servers' caches, so each has paths of its own."""
    with Origin() as running:
        yield running


@pytest.fixture(scope="package")
def server(origin, tmp_path_factory):
    with Server(allow=origin.authority, data_dir=tmp_path_factory.mktemp("keyless")) as running:
        yield running


@pytest.fixture(scope="package")
def keyed(origin, tmp_path_factory):
    folder = tmp_path_factory.mktemp("keyed")
    with Server(allow=origin.authority, data_dir=folder, max_bytes=100_000) as running:
        yield running


@pytest.fixture(scope="package")
def browser(chromium):
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        # Painting straight in software is quicker than by way of an emulated GPU.
        yield playwright.chromium.launch(executable_path=chromium, args=[*FLAGS, "--disable-gpu"])


@pytest.fixture
def tab(browser):
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        opened, errors = context.new_page(), []
        opened.set_viewport_size({"width": 1100, "height": 1000})
        opened.on("pageerror", lambda error: errors.append(error))
        yield opened
        assert errors == []


@pytest.fixture
def page(tab, server):
    """The playground of a server without keys."""
    tab.goto(server.url)
    return tab


@pytest.fixture
def account(tab, keyed):
    """Its key, with 10 credits, has been pasted into the playground in `tab`."""
    made = keyed.new_account(10)
    tab.goto(keyed.url)
    tab.get_by_label("API key").fill(made.key)
    return made
