"""`plainpage fetch` and `plainpage convert`, as a shell runs them."""

import json
import re

import pytest

from tests.helpers import run_cli
from tests.origin import PROSE, article, long_article


def test_fetch(origin):
    result = run_cli("fetch", origin.add("/"), PLAINPAGE_ALLOW=origin.authority)
    assert (result.returncode, result.stdout, result.stderr) == (0, f"# Tides\n\n{PROSE}\n", "")


def test_formats_and_options():
    html = article("Gezeiten ä", "<p>a <a href=b>b</a><img src=c></p><p class=x>d</p>")

    def convert(*arguments):
        return run_cli("convert", "-", *arguments, stdin=html, PYTHONIOENCODING="ascii").stdout

    assert (
        convert("--select", "p", "--exclude", ".x", "--no-images", "--url", "a.test")
        == "a [b](https://a.test/b)\n"
    )
    assert convert("--select", "h1", "--select", ".x", "--format", "text") == "Gezeiten ä\n\nd\n"
    assert convert("--select", "a", "--no-link-urls", "--format", "html") == "<p>b</p>\n"
    assert json.loads(convert("--format", "json"))["title"] == "Gezeiten ä"


def test_a_cursor_continues_in_another_process(origin):
    url, allowed = origin.add("/", long_article()), {"PLAINPAGE_ALLOW": origin.authority}
    first = run_cli("fetch", url, "--max", 500, **allowed)
    rest = run_cli(
        "fetch", url, "--cursor", re.search(r"--cursor (\S+)", first.stderr)[1], **allowed
    )
    assert origin.paths == ["/"]
    assert f"{first.stdout}\n{rest.stdout}" == run_cli("fetch", url, **allowed).stdout


@pytest.mark.parametrize(
    ("arguments", "stdin", "said"),
    [
        (["convert", "no-such-file"], None, "FILE_ERROR: Cannot read no-such-file"),
        (["convert", "-"], " \n", "EMPTY_INPUT"),
        (["convert", "-"], "\0\1\2\3", "CONTENT_TYPE_NOT_ALLOWED"),
        (["convert", "-", "--max-bytes", 3], "<p>a", "RESPONSE_TOO_LARGE"),
        (["convert", "-", "--select", "p["], "<p>a", "INVALID_PARAM: select"),
        (["convert", "-", "--select", "h1"], "<p>a", "NO_MATCH"),
        (["fetch", "http://"], None, "INVALID_URL"),
        (["fetch", "localhost:1"], None, "PLAINPAGE_ALLOW=localhost:1 permits it"),
    ],
)
def test_errors(arguments, stdin, said):
    result = run_cli(*arguments, stdin=stdin)
    assert (result.returncode, result.stdout) == (1, "")
    assert said in result.stderr and result.stderr.count("\n") == 1


def test_explain_shows_decisions_and_keeps_text_as_text():
    html = article(body=f"<p>{PROSE} &lt;script&gt;</p>") + "<footer><a href=/>Imprint</a></footer>"
    view = run_cli("convert", "-", "--explain", stdin=html).stdout
    assert re.findall(r"<td>(\w+)<td>[01]\.\d\d", view) == ["headline", "kept", "dropped"]
    assert "<script" not in view


def test_convert_imports_nothing_that_it_does_not_need():
    imports = run_cli("convert", "-", stdin="<p>a", PYTHONPROFILEIMPORTTIME=1).stderr
    loaded = set(re.findall(r"\| +(\w+)", imports))
    assert "turbohtml" in loaded
    assert not loaded & {
        "aiohttp",
        "fastapi",
        "mcp",
        "ddgs",
        "apsw",
        "asyncio",
        "pydantic",
        "pypdfium2",
        "torch",
    }


@pytest.mark.parametrize(
    ("flag", "said"),
    [
        ("--format", "'--format': 'x' is not one of"),
        ("--max", "'--max': 'x' is not a valid integer"),
    ],
)
def test_a_value_that_cannot_be_parsed_is_named_in_plain_words(flag, said):
    result = run_cli("convert", "-", flag, "x")
    assert result.returncode == 2
    assert said in result.stderr


def test_the_habits_of_other_commands(origin, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    allow, page = ("--allow", origin.authority), f"# Tides\n\n{PROSE}\n"
    assert run_cli(origin.add("/"), *allow, "-o", "page.md").stdout == ""
    assert run_cli("page.md").stdout == (tmp_path / "page.md").read_text() == page
    assert "the document itself" in run_cli("page.md", "-o", "./page.md").stderr
    assert "use: -o one.md" in run_cli("page.md", "--out", "one.md").stderr
    slow = origin.handle("/slow", lambda handler: origin.closing.wait(60))
    both = run_cli("fetch", origin.url, slow, *allow, "--timeout", 2, "--workers", 1)
    rows = {row["source"]: row for row in map(json.loads, both.stdout.splitlines())}
    assert rows[origin.url]["title"] == "Tides" and "in 2 seconds" in rows[slow]["error"]
    assert "--timeout" in run_cli("fetch", "-h").stdout and not (tmp_path / "one.md").exists()
