import json
import re

import pytest

from plainpage.cli.read import names_file
from tests.helpers import run_cli
from tests.origin import PROSE, article, long_article

SCHEMA = '{"type": "object", "properties": {"a": {"type": "string", "x-css": "h1"}}}'


def test_the_exit_status_is_the_verdict(origin):
    url = origin.add("/")

    def check(quote, *flags):
        return run_cli("quote", *flags, url, quote, PLAINPAGE_ALLOW=origin.authority)

    exact = check("- twice a day", "--")
    link = f"{url}#:~:text=twice%20a%20day%2C"
    assert exact.stdout == f"match: exact\nurl: {link}\nunder: Tides\n\ntwice a day\n"
    near = check("The tide comes in once a day", "--format", "json")
    assert json.loads(near.stdout)["text"] == PROSE.partition(" Over")[0]
    results = [exact, near, check("Boats leave at dawn"), check("…")]
    assert [result.returncode for result in results] == [0, 3, 4, 1]
    assert len(origin.requests) == 3


def test_a_cursor_or_a_file_stands_for_the_version_that_was_read(origin):
    url, allowed = origin.add("/", long_article()), {"PLAINPAGE_ALLOW": origin.authority}
    cursor = re.search(r"--cursor (\S+)", run_cli("fetch", url, "--max", 500, **allowed).stderr)[1]
    origin.add("/", long_article("second"))
    stored = run_cli("quote", url, "first edition, entry number 39", "--cursor", cursor, **allowed)
    saved = run_cli("quote", url, "twice a day", "--file", "-", stdin=article())
    assert (stored.returncode, saved.returncode, len(origin.requests)) == (0, 0, 1)
    assert f"url: {url}#:~:text=" in saved.stdout and "Tides > Part 39" in stored.stdout


def test_a_file_is_read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t2.html").write_text(article())
    assert run_cli("quote", "t2.html", "twice a day").stdout.startswith("match: exact")
    assert run_cli("quote", "-", "Boats leave at dawn", stdin=article()).returncode == 4


@pytest.mark.parametrize("name", ["t2.html", "t2.xlsx", "docs/t2.html", "../t2", "/t2.htm", "t2"])
def test_a_mistyped_name_is_sent_nowhere(name):
    for command in (["quote", name, "A B"], ["extract", name, "--schema", SCHEMA]):
        assert f"FILE_ERROR: Cannot read {name}" in run_cli(*command).stderr


@pytest.mark.parametrize(
    "url", ["a.test", "a.test/b.html", "a.test?b.md", "localhost:1/a.pdf", "http://wiki/a.md"]
)
def test_an_address_is_no_file(url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.test").mkdir()
    assert not names_file(url)
