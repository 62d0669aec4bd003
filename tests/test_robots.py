"""What a robots.txt allows."""

import asyncio
import itertools
import random
import re

import pytest

import plainpage
from plainpage.web.robots import _Rule, parse_robots
from tests.crawling import add_pages, crawl, lets_others_run


def parse(text):
    return asyncio.run(parse_robots(text.encode(), "plainpage-fetcher"))


def allows(paths, *urls):
    async def run():
        return [await paths.allow(url) for url in urls]

    return asyncio.run(run())


@pytest.mark.parametrize(
    ("robots", "paths"),
    [
        ("User-agent: plainpage-fetcher/0.1.0\nDisallow: /a\nUser-agent: *\nDisallow: /b", "/ /b"),
        ("User-agent: plain\nDisallow: /a\nUser-agent: *\nDisallow: /b", "/ /a"),
        ("User-agent: plainpage-fetcher2\nDisallow: /a", "/ /a /b"),
        ("User-agent: *\nCrawl-delay: 0\nUser-agent: other\nDisallow: /a", "/ /b"),
        ("User-agent: *\nDisallow:\nUser-agent: other\nDisallow: /a", "/ /a /b"),
        ("User-agent: plainpage-fetcher\nDisallow:\nUser-agent: *\nDisallow: /", "/ /a /b"),
        ("User-agent: *\nDisallow: /a\nUser-agent: *\nDisallow: /b", "/"),
        ("Disallow: /b\ruser agent *\rDissallow : /a # old", "/ /b"),
    ],
)
def test_which_groups_apply(origin, settings, robots, paths):
    add_pages(origin, home="/a /b", a="", b="")
    origin.add("/robots.txt", robots)
    assert crawl(origin, settings)[0] == paths.split()


def test_a_file_too_large_to_download_allows_nothing(origin):
    add_pages(origin, home="/a", a="")
    origin.add("/robots.txt", "User-agent: *\nDisallow: /a\n" + "#" * 5000)
    found, site = crawl(origin, plainpage.Settings(allow=[origin.authority], max_bytes=2000))
    assert found == ["/"] and "larger than" in site.skipped[f"{origin.url}/a"]


@pytest.mark.parametrize(
    ("robots", "delay"),
    [
        ("User-agent: *\nCrawl-delay: 2\nUser-agent: other\nCrawl-delay: 90", 2),
        ("User-agent: other\nCrawl-delay: 90\nUser-agent: *\nDisallow: /a", 0),
        ("User-agent: *\nCrawl-delay: nan\nCrawl-delay: -1\nCrawl-delay: .5", 0.5),
    ],
)
def test_a_delay_is_for_the_names_above_it(robots, delay):
    assert parse(robots).delay == delay


@pytest.mark.parametrize(
    ("rules", "allowed", "refused"),
    [
        ("Disallow: /ツ", "/a", "/%e3%83%84"),
        ("Disallow: /%62ar", "/Bar", "/bar"),
        ("Disallow: /a%2fb", "/a/b", "/a%2Fb"),
        ("Disallow: /a%2A", "/ab", "/a*"),
        ("Disallow: /*?", "/a", "/a?"),
        ("Disallow: /", "/robots.txt", "/"),
        ("Disallow: /\nAllow: /a/index.html", "/a/", "/a/b"),
    ],
)
def test_spellings_of_a_path(rules, allowed, refused):
    paths = parse(f"User-agent: *\n{rules}")
    assert allows(paths, allowed, refused) == [True, False]


def test_the_longest_matching_rule_decides():
    rng = random.Random(0)

    def word(letters):
        return "".join(rng.choices(letters, k=rng.randrange(8)))

    def matches(rule, path):
        return re.match(rule.replace("*", ".*"), path)

    for _ in range(500):
        rules = [
            (rng.choice("//*") + word("aab/*") + rng.choice(["", "$"]), rng.random() < 0.5)
            for _ in range(8)
        ]
        lines = [f"{'Allow' if allows else 'Disallow'}: {rule}" for rule, allows in rules]
        paths = parse("\n".join(["User-agent: *", *lines]))
        tried = ["/" + word("aab/") for _ in range(20)]
        for path, is_allowed in zip(tried, allows(paths, *tried), strict=True):
            matching = [(len(rule), allows) for rule, allows in rules if matches(rule, path)]
            assert is_allowed == max(matching, default=(0, True))[1], (rules, path)


def test_a_path_meets_few_of_many_wildcard_rules(monkeypatch):
    rules = "".join(f"Disallow: /*a*a*/item{n}*x$\n" for n in range(15_000))
    paths, tried = parse(f"User-agent: *\n{rules}"), []
    matches = _Rule.matches
    monkeypatch.setattr(_Rule, "matches", lambda *a: tried.append(a) or matches(*a))
    assert allows(paths, "/aa/item14999", "/aa/item14999x") == [True, False]
    assert len(tried) < 300


def test_half_a_rule_at_the_size_limit_is_dropped():
    start, half = "User-agent: *\nDisallow: /a\n", "\nDisallow: /b"
    paths = parse(start.ljust(500 * 1024 - len(half) + 1, "#") + half + "/private")
    assert allows(paths, "/b", "/a") == [True, False]


def test_other_tasks_run_while_many_rules_are_read_and_tried():
    words = itertools.product("abcdef", repeat=5)
    text = "User-agent: *\n" + "".join(f"Disallow: /*{'*'.join(word)}*z\n" for word in words)
    assert lets_others_run(parse_robots(text.encode(), "plainpage-fetcher"))
    assert lets_others_run(parse(text).allow("/" + "abcdef" * 5))
