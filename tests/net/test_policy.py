"""The guard's pure half. The addresses here are data: nothing in this file can connect."""

import random
from ipaddress import ip_address, ip_network

import ada_url
import pytest

from plainpage import Settings
from plainpage.model.urls import absolute, parse_target
from plainpage.web.guard import Guard, refusal
from tests.helpers import fails

REFUSED = [
    ip_network(network)
    for network in """
    0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24
    192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24
    224.0.0.0/4 240.0.0.0/4 168.63.129.16/32
    ::/3 4000::/2 8000::/1 2001::/23 2001:db8::/32 2002::/16 3fff::/20
    """.split()  # noqa: SIM905
]


def judge(url, resolves_to=None, **settings):
    guard, target = Guard(Settings(**settings)), parse_target(url)
    guard.check_target(target)
    if resolves_to:
        guard.check_address(target, ip_address(resolves_to))
    return target


@pytest.mark.parametrize("network", REFUSED, ids=str)
def test_both_ends_are_refused_and_the_neighbours_are_not(network):
    assert refusal(network[0]) and refusal(network[-1])
    for number in (int(network[0]) - 1, int(network[-1]) + 1):
        if 0 <= number < 2**network.max_prefixlen:
            neighbour = type(network[0])(number)
            assert bool(refusal(neighbour)) == any(neighbour in other for other in REFUSED)


@pytest.mark.parametrize("wrapper", ["::ffff:", "64:ff9b::"])
def test_wrapped_ipv4_is_judged_as_ipv4(wrapper):
    assert refusal(ip_address(f"{wrapper}127.0.0.1")) == "a loopback address"
    assert refusal(ip_address(f"{wrapper}93.184.216.34")) is None


@pytest.mark.parametrize(
    "host",
    [
        *("2130706433", "0x7f000001", "0177.0.0.1", "127.1", "１２７。０。０。１", "127.0.0.1."),
        *("%31%32%37.0.0.1", "[::1]", "[::ffff:7f00:1]", "[::127.0.0.1]", "0"),
    ],
)
def test_disguised_addresses(host):
    with fails("INVALID_URL", "Refused"):
        judge(f"http://{host}/")


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("", "empty"),
        ("http://", "malformed"),
        ("http://exa mple.com", "malformed"),
        ("http://example.com:99999", "malformed"),
        ("/etc/passwd", "without a host"),
        ("file:///etc/passwd", "Only http and https"),
        ("javascript:alert(1)", "Only http and https"),
        ("http://user:secret@example.com", "password"),
        ("http://example.com/a\r\nHost: b", "control character"),
        ("http://example.com/" + "a" * 8192, "longer than"),
        ("http://example.com:22", "port 22"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_urls(url, cause):
    with fails("INVALID_URL", cause) as caught:
        judge(url)
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize(
    ("given", "url"),
    [
        ("example.com", "https://example.com/"),
        (" Example.com:8080/x?q=a%2Fb#top ", "https://example.com:8080/x?q=a%2Fb"),
        ("bücher.example/ä", "https://xn--bcher-kva.example/%C3%A4"),
        ("//example.com/x", "https://example.com/x"),
    ],
)
def test_normalising(given, url):
    assert parse_target(given).url == url


def test_the_quick_way_to_resolve_a_link_agrees_with_the_parser():
    rng = random.Random(0)
    pieces = ["..", "/", "/", "xn--", "%2e", "com/", ":443", *"aB1.-_?#=&@~+,'\\"]
    for _ in range(20_000):
        url, path = (
            start + "".join(rng.choices(pieces, k=rng.randint(1, 7)))
            for start in ("https://a.", "/")
        )
        base = ada_url.normalize_url(url) if ada_url.check_url(url) else None
        assert absolute(None, url) == base
        if base:
            joined = ada_url.URL(path, base).href if ada_url.URL.can_parse(path, base) else None
            assert absolute(base, path) == joined


@pytest.mark.parametrize("host", ["example.com", "EXAMPLE.com.", "a.b.example.com"])
def test_deny_covers_subdomains_and_beats_allow(host):
    with fails("INVALID_URL", "deny list"):
        judge(host, deny="Example.COM.", allow=host)


def test_deny_matches_whole_labels():
    assert judge("notexample.com", "93.184.216.34", deny="example.com")


@pytest.mark.parametrize(
    ("allow", "url", "address", "is_open"),
    [
        ("10.0.0.0/8", "http://wiki.test:8080", "10.1.2.3", True),
        ("10.0.0.0/8:80", "http://wiki.test:8080", "10.1.2.3", False),
        ("wiki.test", "http://wiki.test", "10.1.2.3", True),
        ("wiki.test", "http://other.test", "10.1.2.3", False),
        ("[::1]:8000", "http://[::1]:8000", "::1", True),
        ("127.0.0.1:8000", "http://127.0.0.1:8001", "127.0.0.1", False),
        ("10.0.0.0/8", "http://public.test:8080", "93.184.216.34", False),
        ("0.0.0.0/0", "http://meta.test", "169.254.169.254", False),
        ("::/0", "http://meta.test", "fd00:ec2::254", False),
        ("::/0", "http://meta.test", "::ffff:169.254.169.254", False),
        ("100.64.0.0/10", "http://meta.test", "100.100.100.200", False),
        ("meta.test", "http://meta.test", "169.254.169.254", False),
        ("169.254.1.1", "http://meta.test", "169.254.1.1", True),
    ],
)
def test_exceptions(allow, url, address, is_open):
    if is_open:
        assert judge(url, address, allow=allow)
    else:
        with fails("INVALID_URL", "Refused"):
            judge(url, address, allow=allow)


def test_a_refusal_names_the_setting_but_not_the_address():
    with fails("INVALID_URL", "PLAINPAGE_ALLOW=198.18.0.0/15") as caught:
        judge("example.com", "198.18.0.77")
    assert "198.18" not in caught.value.message


def test_our_own_address():
    with fails("RECURSIVE_PROXY"):
        judge("http://Pages.example./md/x", public_url="https://pages.example")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("ALLOW", "10.0.0.0/99"),
        ("ALLOW", "http://wiki.test"),
        ("DENY", "*.example.com"),
        ("ROUTES", "ftp://user:secret@proxy:21"),
        ("TIMEOUT", "soon"),
    ],
)
def test_a_bad_setting_is_named(monkeypatch, name, value):
    monkeypatch.setenv(f"PLAINPAGE_{name}", value)
    with fails("INVALID_SETTING", f"PLAINPAGE_{name}") as caught:
        Settings()
    assert "secret" not in str(caught.value)
