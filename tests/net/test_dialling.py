"""Resolving and pinning, over a fake network that leads only to the test's own origin."""

import asyncio
import socket
import ssl
import subprocess
import sys
from ipaddress import ip_address

import pytest
import trustme

from plainpage import Settings
from plainpage.model.request import Request, private_headers
from plainpage.web.dialler import Network, tls_context
from plainpage.web.fetcher import Fetcher
from tests.helpers import fails
from tests.origin import Origin

PUBLIC = "93.184.216.34"


class FakeNetwork(Network):
    """Gives the next of its `answers` to each lookup, and records what it is asked to dial."""

    def __init__(self, origin, *answers):
        self.origin = origin
        self.answers = list(answers)
        self.dialled = []

    async def resolve(self, host):
        if not self.answers:
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return [ip_address(answer) for answer in self.answers.pop(0).split()]

    async def connect(self, addresses, port):
        self.dialled += [f"{address}:{port}" for address in addresses]
        return socket.create_connection(self.origin.server_address)

    async def tunnel(self, proxy_url, address, port):
        self.dialled.append(f"{address}:{port} through {proxy_url}")
        if "dead" in proxy_url:
            raise ConnectionRefusedError(111, proxy_url)
        return socket.create_connection(self.origin.server_address)


def download(url, network, headers=None, **settings):
    async def run():
        fetcher = Fetcher(Settings(**settings), network)
        try:
            return await fetcher.download(Request(url, headers=headers))
        finally:
            await fetcher.close()

    return asyncio.run(run())


def test_the_judged_address_is_the_one_dialled(origin):
    origin.add("/")
    network = FakeNetwork(origin, PUBLIC, "10.0.0.1")
    assert download("http://site.test", network).status_code == 200
    assert network.dialled == [f"{PUBLIC}:80"]
    assert origin.requests[0].headers["Host"] == "site.test"


@pytest.mark.parametrize("answers", ["10.0.0.1", f"{PUBLIC} 10.0.0.1", f"::1 {PUBLIC}"])
@pytest.mark.parametrize("routes", ["direct", "http://proxy.test:3128"])
def test_one_refused_answer_refuses_the_name(origin, answers, routes):
    network = FakeNetwork(origin, answers)
    with fails("INVALID_URL", "site.test resolves to"):
        download("http://site.test", network, routes=routes)
    assert network.dialled == []


def test_a_name_that_changes_its_answer_is_judged_again(origin):
    origin.redirect("/", "/second", connection="close")
    network = FakeNetwork(origin, PUBLIC, "169.254.169.254")
    with fails("INVALID_URL", "link-local"):
        download("http://site.test", network)
    assert (origin.paths, network.dialled) == (["/"], [f"{PUBLIC}:80"])


@pytest.mark.parametrize(
    "location", ["http://0x0a000001/", "file:///etc/passwd", "http://site.test:22/", "//a:b@x.test"]
)
def test_refused_redirects(origin, location):
    origin.redirect("/", location)
    network = FakeNetwork(origin, PUBLIC, PUBLIC)
    with fails("INVALID_URL"):
        download("http://site.test", network)
    assert (origin.paths, network.dialled) == (["/"], [f"{PUBLIC}:80"])


def test_dns_failure_mentions_an_ignored_proxy_variable(origin, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "http://user:secret@proxy.test")
    with fails("UPSTREAM_ERROR", "DNS lookup of site.test failed") as caught:
        download("http://site.test", FakeNetwork(origin))
    assert "HTTPS_PROXY is set but ignored" in str(caught.value)
    assert "secret" not in str(caught.value)


def test_a_dead_proxy_falls_back_only_to_listed_routes(origin):
    origin.add("/")
    dead = "http://user:secret@dead.test:1"
    network = FakeNetwork(origin, PUBLIC)
    with fails("UPSTREAM_ERROR", "through the proxy") as caught:
        download("http://site.test", network, routes=dead)
    assert "secret" not in str(caught.value) and origin.connections == 0
    network = FakeNetwork(origin, PUBLIC, PUBLIC)
    assert download("http://site.test", network, routes=f"{dead},direct").status_code == 200
    assert network.dialled == [f"{PUBLIC}:80 through {dead}", f"{PUBLIC}:80"]


def test_cookies_do_not_cross_hosts(origin):
    origin.redirect("/", "http://other.test/end", set_cookie="seen=1")
    origin.add("/end")
    download("http://site.test", FakeNetwork(origin, PUBLIC, PUBLIC))
    assert origin.requests[1].headers["Cookie"] is None


@pytest.mark.parametrize(
    ("name", "is_trusted", "problem"),
    [("site.test", True, None), ("other.test", True, "mismatch"), ("site.test", False, "issuer")],
)
def test_tls_is_checked_against_the_name(name, is_trusted, problem):
    authority = trustme.CA()
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(name).configure_cert(context)
    if is_trusted:
        authority.configure_trust(tls_context())
    with Origin(context) as origin:
        origin.add("/")
        network = FakeNetwork(origin, PUBLIC, PUBLIC)
        if problem:
            with fails("UPSTREAM_ERROR", "certificate of site.test") as caught:
                download("site.test", network)
            assert ("SSL_CERT_FILE" in str(caught.value)) == (not is_trusted)
            assert problem in str(caught.value) and not origin.requests
        else:
            assert download("site.test", network).status_code == 200
        assert network.dialled == [f"{PUBLIC}:443"]
    tls_context.cache_clear()


def test_a_callers_headers_survive_the_upgrade_to_https(origin):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("site.test").configure_cert(context)
    authority.configure_trust(tls_context())

    class ByPort(FakeNetwork):
        async def connect(self, addresses, port):
            return socket.create_connection({80: origin, 443: secure}[port].server_address)

    with Origin(context) as secure:
        origin.redirect("/", "https://site.test/", 301)
        secure.add("/")
        headers = private_headers({"Cookie": "a=b"}, "http://site.test")
        page = download("http://site.test", ByPort(origin, PUBLIC, PUBLIC), headers)
    tls_context.cache_clear()
    assert origin.paths == ["/"] and secure.requests[0].headers["Cookie"] == "a=b"
    assert not page.warnings


def test_a_private_authority_is_trusted_through_ssl_cert_file(tmp_path, monkeypatch):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("site.test").configure_cert(context)
    tls_context.cache_clear()
    with Origin(context) as origin:
        origin.add("/")
        assert download("site.test", FakeNetwork(origin, PUBLIC)).status_code == 200
    assert not tls_context().verify_flags & ssl.VERIFY_X509_STRICT
    tls_context.cache_clear()


def test_a_handshake_that_refuses_http_1_says_so(origin):
    def refuse(connection, *_):
        connection.recv(4096)
        connection.sendall(b"\x15\3\3\0\2\2\x78")  # the alert no_application_protocol

    origin.RequestHandlerClass = refuse
    with fails("UPSTREAM_ERROR", "site.test speaks only HTTP/2"):
        download("site.test", FakeNetwork(origin, PUBLIC))


LOOK_UP = """
import asyncio, contextlib, os, socket, threading
from plainpage.web.dialler import Network

def look_up(seconds):
    return asyncio.run(asyncio.wait_for(Network().resolve("localhost"), seconds))
"""
AFTER_A_FORK = """
look_up(20)
if os.fork():
    assert os.wait()[1] == 0
else:
    look_up(20)
"""
STUCK = """
socket.getaddrinfo = lambda *arguments: threading.Event().wait()
with contextlib.suppress(TimeoutError):
    look_up(0.1)
"""


@pytest.mark.parametrize("script", [AFTER_A_FORK, STUCK], ids=["fork", "stuck"])
def test_lookups_survive_a_fork_and_never_hold_up_the_exit(script):
    subprocess.run([sys.executable, "-c", LOOK_UP + script], check=True, timeout=60)


def secure_origin(ciphers=None, issuer=None):
    authority = trustme.CA(key_type=trustme.KeyType.RSA)
    tls_context.cache_clear()
    authority.configure_trust(tls_context())
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    leaf = (issuer(authority) if issuer else authority).issue_cert(
        "site.test", key_type=trustme.KeyType.RSA
    )
    del leaf.cert_chain_pems[1:]
    with leaf.private_key_pem.tempfile() as key, leaf.cert_chain_pems[0].tempfile() as certificate:
        context.load_cert_chain(certificate, key)
    if ciphers:
        context.maximum_version = ssl.TLSVersion.TLSv1_2
        context.set_ciphers(ciphers)
    return Origin(context)


@pytest.mark.parametrize("cipher", ["AES128-GCM-SHA256", "ECDHE-RSA-AES128-SHA"])
def test_the_older_ciphers_that_browsers_take_are_taken(cipher):
    with secure_origin(cipher) as origin:
        origin.add("/")
        assert download("site.test", FakeNetwork(origin, PUBLIC)).status_code == 200
    offered = " ".join(cipher["name"] for cipher in tls_context().get_ciphers())
    assert not any(weak in offered for weak in ("NULL", "RC4", "DES", "MD5", "ADH", "AECDH"))


def test_a_missing_intermediate_certificate_is_named():
    with (
        secure_origin(issuer=trustme.CA.create_child_ca) as origin,
        fails("UPSTREAM_ERROR", "intermediate"),
    ):
        download("site.test", FakeNetwork(origin, PUBLIC))


def test_the_system_store_of_other_platforms_checks_the_name_too(monkeypatch):
    pytest.importorskip("truststore")
    monkeypatch.setattr("plainpage.web.dialler.sys", type("sys", (), {"platform": "darwin"}))
    with secure_origin() as origin:
        origin.add("/")
        assert type(tls_context()).__module__.startswith("truststore")
        assert download("site.test", FakeNetwork(origin, PUBLIC)).status_code == 200
        with fails("UPSTREAM_ERROR", "mismatch"):
            download("other.test", FakeNetwork(origin, PUBLIC))
    tls_context.cache_clear()


def test_a_proxy_resolves_names_only_if_the_operator_says_so(origin, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "http://proxy.test")
    origin.add("/")
    network, proxy = FakeNetwork(origin), "http://proxy.test:3128"
    with fails("UPSTREAM_ERROR", "PLAINPAGE_PROXY_RESOLVES") as caught:
        download("http://site.test", network, routes=proxy)
    assert "HTTPS_PROXY" not in str(caught.value)
    trusting = {"routes": f"direct,{proxy}", "proxy_resolves": True, "allow": "127.0.0.1"}
    for url in ("intranet", "db.internal", "a.localhost", "site.test:22", "10.0.0.1"):
        with fails("INVALID_URL"):
            download(f"http://{url}", network, **trusting)
    assert network.dialled == []
    assert download("http://site.test", network, **trusting).status_code == 200
    assert network.dialled == [f"site.test:80 through {proxy}"]


def test_windows_wording_of_a_refused_connection(origin):
    class Windows(FakeNetwork):
        async def connect(self, addresses, port):
            raise OSError(22, "[WinError 1225] The remote computer refused the network connection")

    with fails("UPSTREAM_ERROR", "site.test:80: connection refused"):
        download("http://site.test", Windows(origin, PUBLIC))
