"""Shared fixtures. The whole suite is unable to reach anything beyond loopback."""

import ipaddress
import os
import socket
import sys
from pathlib import Path

import pytest

import plainpage
from tests.origin import Origin


def _is_loopback(host):
    host = host.decode() if isinstance(host, bytes) else host
    try:
        return host in (None, "localhost") or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _stay_on_loopback(event, arguments):
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and arguments[0].family != socket.AF_UNIX:
        host = arguments[1][0]
    else:
        return
    if not _is_loopback(host):
        pytest.fail(f"A test tried to reach {host!r}.")


sys.addaudithook(_stay_on_loopback)


@pytest.fixture(autouse=True, scope="session")
def _clean_environment():
    for name in list(os.environ):
        if name.startswith("PLAINPAGE_") or name.lower().endswith("_proxy"):
            del os.environ[name]


@pytest.fixture
def origin():
    with Origin() as server:
        yield server


@pytest.fixture
def forbidden():
    """A second listener, which no setting allows."""
    with Origin() as server:
        yield server


@pytest.fixture
def settings(origin):
    return plainpage.Settings(allow=[origin.authority])


@pytest.fixture(scope="session")
def corpora():
    folder = os.environ.get("CORPORA")
    if not folder:
        pytest.skip("CORPORA does not name the labelled corpora")
    return Path(folder)
