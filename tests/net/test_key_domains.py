"""Which URLs a key's domains cover. The names are only data: nothing is dialled."""

import random

import pytest

from plainpage.model.rules import Domains, normal_domain
from plainpage.model.urls import parse_target


def covers(entry, url):
    return Domains(normal_domain(entry)).covers(parse_target(url))


@pytest.mark.parametrize(
    ("entry", "inside", "outside"),
    [
        ("Example.COM.", "EXAMPLE.com. a.b.example.com:81", "notexample.com example.com.evil.test"),
        ("docs.example.com", "docs.example.com", "example.com evil.test/docs.example.com"),
        ("bücher.example", "xn--bcher-kva.example BÜCHER.example", "bucher.example"),
        ("example.com:443", "https://www.example.com", "http://example.com example.com:8443"),
        ("192.0.2.1", "3221225985 0xc0.0.2.1:81", "192.0.2.10 192.0.2.1.evil.test"),
        ("2.1", "2.0.0.1", "192.0.2.1"),
        ("2001:DB8:0::1", "[2001:db8::1]:81", "[2001:db8::2]"),
        ("[2001:db8::1]:80", "http://[2001:db8::1]", "[2001:db8::1] [2001:db8::1:80]"),
    ],
)
def test_what_an_entry_covers(entry, inside, outside):
    assert all(covers(entry, url) for url in inside.split())
    assert not any(covers(entry, url) for url in outside.split())


@pytest.mark.parametrize(
    "entry",
    [
        *("", " ", ".", ".a.com", "*", "*.a.com", "a.com b.com", "a.com,b.com", "https://a.com"),
        *("a.com/docs", "a.com#x", "me@a.com", "a.com:0", "192.0.2.0/24", "a\0", "a" * 300),
        "fe80::1%x evil.test",
    ],
)
def test_anything_else_is_refused(entry):
    with pytest.raises(ValueError, match="is not a domain"):
        normal_domain(entry)


def test_whole_labels_match_and_nothing_else():
    chance = random.Random(15)

    def labels():
        return chance.choices(["a", "b", "ab", "a-b"], k=chance.randint(1, 4))

    for _ in range(2000):
        listed, host = [labels() for _ in range(chance.randint(0, 3))], labels()
        domains = Domains(" ".join(normal_domain(".".join(entry)) for entry in listed))
        expected = any(host[-len(entry) :] == entry for entry in listed)
        assert domains.covers(parse_target(".".join(host))) == expected
