"""Shared fixtures."""

import gc
import os
import runpy
import shutil
import signal
from pathlib import Path

import pytest

import plainpage
from plainpage.engine.pool import usable_cores
from tests.origin import Origin
from tests.postgres import Postgres, find_postgres

LOOPBACK_ONLY = Path(__file__).parent / "loopback"


def pytest_configure():
    for name in list(os.environ):
        if name.startswith("PLAINPAGE_") or name.lower().endswith("_proxy"):
            del os.environ[name]
    # A background job ignores Ctrl-C, and so would the commands that tests interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    runpy.run_path(str(LOOPBACK_ONLY / "sitecustomize.py"))
    os.environ["PYTHONPATH"] = str(LOOPBACK_ONLY)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # its idle threads spin, and the cores are shared
    # ddgs connects from native code, past the hook. With a provider set, it is never asked.
    os.environ["PLAINPAGE_SEARXNG_URL"] = "http://127.0.0.1:1"


def pytest_xdist_auto_num_workers():
    """One more than there are cores, since many tests wait for a server or a clock."""
    return usable_cores() + 1


def pytest_collection_finish():
    gc.freeze()  # the clients' packages are millions of objects, which every collection would visit


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Under `-n`, the tests that share a server or a browser go to the same process."""
    for item in items:
        store = getattr(item, "callspec", None) and item.callspec.params.get("new_store")
        is_shared = store and "server" in item.fixturenames
        item.add_marker(pytest.mark.xdist_group(store if is_shared else item.module.__name__))


def require(found, what):
    if not found:
        (pytest.fail if os.environ.get("NO_SKIPS") else pytest.skip)(f"{what} is not installed")
    return found


@pytest.fixture(autouse=True)
def _own_data_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("PLAINPAGE_DATA_DIR", str(tmp_path / "data"))


@pytest.fixture
def origin():
    with Origin() as server:
        yield server


@pytest.fixture
def forbidden():
    """A second listener, which no setting allows."""
    with Origin() as server:
        yield server


@pytest.fixture(scope="module")
def listeners():
    """Two origins that last as long as a server or a client that allows them."""
    with Origin() as first, Origin() as second:
        yield first, second


@pytest.fixture
def settings(origin):
    return plainpage.Settings(allow=[origin.authority], host_rate=10**6)


@pytest.fixture(scope="session")
def postgres():
    with Postgres(require(find_postgres(), "PostgreSQL")) as cluster:
        yield cluster


@pytest.fixture(scope="session")
def chromium():
    return require(shutil.which("chromium") or shutil.which("google-chrome"), "Chromium")


@pytest.fixture(scope="session")
def corpora():
    folder = os.environ.get("CORPORA")
    if not folder:
        pytest.skip("CORPORA does not name the labelled corpora")
    return Path(folder)
