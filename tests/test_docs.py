"""The manual's examples run and print what it shows, and nothing public is missing from it."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tomllib
from doctest import ELLIPSIS, NORMALIZE_WHITESPACE, OutputChecker
from pathlib import Path

import httpx
import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt

import plainpage
from benchmarks.servers import free_port
from docs import generate
from plainpage.cli import app
from plainpage.server.http.app import create_app
from plainpage.server.mcp import tools
from tests.origin import Origin
from tests.server import Server, wait_for

ROOT = Path(__file__).parent.parent
SITE = ROOT / "docs" / "examples"
PAGES = {
    path.stem: path.read_text("utf-8") for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
}
BLOCKS = {
    name: [
        (block.info, block.content) for block in MarkdownIt().parse(text) if block.type == "fence"
    ]
    for name, text in sorted(PAGES.items())
}
RUNNERS = {"python": [sys.executable, "-c"], "sh": ["sh", "-ec"]}
# These show a shape or a change, and hold no command.
ILLUSTRATIONS = ("text", "markdown", "html", "diff")
# What a `console` block may do: install, deploy, or work on a clone.
NOT_RUN = re.compile(
    r"python3 -m venv |pip install |apt install |docker |export PLAINPAGE_|plainpage (serve|keys create)\b"
    r"|python -m (benchmarks\.|docs\.|training )|\. \.venv/|(\w+=\w+ )?(pytest|ruff|mypy|lint-imports)\b"
)
# tests/bulk/test_archives.py runs this recipe, on archives of its own.
RUN_ELSEWHERE = "dask.distributed"
VARYING_FIELDS = ("took_ms", "created")
ADMIN_TOKEN = "a-token-for-the-examples"
PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
BLOCKS["--help"] = [
    ("sh", line)
    for _, c in generate.every_command()
    for line in re.findall(r"^ +plainpage .*", c.help, re.M)
]


@pytest.fixture(scope="module")
def site():
    """It stands for https://example.com, and for a search provider that finds the handbook."""
    with Origin() as origin:
        for file in SITE.glob("*.html"):
            origin.add("/" + file.stem.replace("index", ""), file.read_bytes())
        hit = {"url": f"{origin.url}/handbook", "title": "Harbour handbook"}
        origin.add("/search", json.dumps({"results": [hit | {"content": "When to arrive."}]}))
        yield origin


def settings_for(site, folder):
    return {
        "allow": site.authority,
        "searxng_url": site.url,
        "host_rate": 10**6,
        "data_dir": folder,
    }


@pytest.fixture(scope="module")
def keyless_server(site, tmp_path_factory):
    with Server(**settings_for(site, tmp_path_factory.mktemp("data"))) as server:
        yield server


def agrees(shown, printed):
    """Whether text or a JSON value is as the manual shows it, where `...` stands for any text."""
    if isinstance(shown, dict) and isinstance(printed, dict):
        names = shown.keys() - VARYING_FIELDS
        return shown.keys() == printed.keys() and all(agrees(shown[n], printed[n]) for n in names)
    if isinstance(shown, list) and isinstance(printed, list):
        return len(shown) == len(printed) and all(map(agrees, shown, printed))
    if isinstance(shown, str) and isinstance(printed, str):
        return OutputChecker().check_output(shown, printed, ELLIPSIS | NORMALIZE_WHITESPACE)
    return shown == printed


@pytest.mark.parametrize("name", [n for n, b in BLOCKS.items() if RUNNERS.keys() & dict(b).keys()])
def test_examples(name, site, tmp_path, request):
    """A page's examples run in order, in one folder, as a reader would run them."""
    blocks = [block for block in BLOCKS[name] if RUN_ELSEWHERE not in block[1]]
    scripts = "".join(code for kind, code in blocks if kind in RUNNERS)
    if "--wait" in scripts:
        request.getfixturevalue("chromium")
    (tmp_path / "page.html").write_bytes((SITE / "guide.html").read_bytes())
    settings = settings_for(site, tmp_path / "data") | {"admin_token": ADMIN_TOKEN}
    variables = {f"PLAINPAGE_{key.upper()}": str(value) for key, value in settings.items()}
    variables["PATH"] = PATH
    shutil.copytree(SITE, tmp_path / "docs" / "examples")
    addresses = {"https://example.com": site.url, "https://docs.python.org/3": site.url}
    printed = None
    with contextlib.ExitStack() as stack:
        if "http://127.0.0.1:8000" in scripts:
            # Its first key changes a server for good.
            if "keys create" in scripts:
                server = stack.enter_context(Server(**settings))
            else:
                server = request.getfixturevalue("keyless_server")
            addresses["http://127.0.0.1:8000"] = server.url
        for kind, code in blocks:
            if kind in RUNNERS:
                printed = run(RUNNERS[kind], code, addresses, tmp_path, variables)
            elif kind == "json output":
                assert agrees(json.loads(code), json.loads(printed)), printed
            elif kind.endswith(" output"):
                assert agrees(code, printed), printed


def run(runner, code, addresses, folder, variables):
    for shown, real in addresses.items():
        code = code.replace(shown, real)
    done = subprocess.run(
        [*runner, code],
        cwd=folder,
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    assert done.returncode == 0, f"{code}\n{done.stdout}"
    printed = done.stdout
    for shown, real in addresses.items():
        printed = printed.replace(real, shown)
    return printed


SERVING = {
    f"{name}-{number}": code
    for name, blocks in BLOCKS.items()
    for number, (kind, code) in enumerate(blocks)
    if kind == "console" and "plainpage serve" in code
}


@pytest.mark.parametrize("name", SERVING)
def test_examples_that_start_a_server(name, tmp_path):
    """They run as written, but on loopback, a free port and a folder of their own."""
    port = free_port()
    code = re.sub(r"--host \S+", "--host 127.0.0.1", SERVING[name])
    code = re.sub(r"(?<=PLAINPAGE_DATA_DIR=)\S+", str(tmp_path), code)
    code = code.replace("plainpage serve", f"plainpage serve --port {port}")
    variables = os.environ | {"PATH": PATH, "PLAINPAGE_DATA_DIR": str(tmp_path)}

    def health():
        assert shell.poll() is None
        with contextlib.suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{port}/healthz")

    with subprocess.Popen(["sh", "-ec", f"{code}wait"], env=variables, process_group=0) as shell:
        try:
            assert wait_for(health).status_code == 200
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGTERM)


@pytest.mark.parametrize("name", PAGES)
def test_only_installs_and_deployments_are_not_run(name):
    for number, (kind, code) in enumerate(BLOCKS[name]):
        if kind == "console":
            assert [line for line in code.splitlines() if not NOT_RUN.match(line)] == []
        elif kind == "json":
            assert "plainpage" in json.loads(code)["mcpServers"]
        elif kind.endswith(" output"):
            assert number and BLOCKS[name][number - 1][0] in RUNNERS, code
        else:
            assert kind in (*RUNNERS, *ILLUSTRATIONS), code
            assert kind in RUNNERS or not re.search(r"^(\$|curl|plainpage|import) ", code, re.M)


def test_routes():
    paths = create_app(plainpage.Settings(), may_be_keyless=True).openapi()["paths"]
    manual = PAGES["http"] + PAGES["migrating"]
    for path in [*paths, "/mcp", "/metrics"]:
        assert f"{path if 'convert' in path else path.removeprefix('/v1')}`" in manual


def test_tools():
    offered = [name for name in vars(tools._Tools) if not name.startswith("_")]
    rows = re.findall(r"^\| (`.*?) \|", PAGES["mcp"], re.M)
    assert sorted(re.findall(r"\w+", " ".join(rows))) == sorted(offered)


@pytest.mark.parametrize("name", [name for name, text in PAGES.items() if "<!-- gen" in text])
def test_the_generated_tables_are_current(name):
    assert PAGES[name] == generate.regenerated(PAGES[name]), "Run: python -m docs.generate"


def test_every_warning_code_has_its_meaning():
    listed = generate.MEANINGS["warnings"].keys()
    source = "".join(file.read_text("utf-8") for file in ROOT.glob("src/plainpage/**/*.py"))
    assert set(re.findall(r'Notice\(\s*"(\w+)"', source)) <= listed
    assert [code for code in listed if f'"{code}"' not in source] == []


def test_help_explains_every_flag_and_shows_no_python_types():
    for words, command in generate.every_command():
        assert [parameter.name for parameter in command.params if not parameter.help] == []
        text = CliRunner().invoke(app, [*words.split(), "--help"], terminal_width=80).output
        assert text.startswith("Usage: ")
        assert not re.search(r"[<>{}]|\[[;\]]|\b(str|int|float|bool)\b|[a-z]\.\.\.$", text, re.M)
        assert max(map(len, text.splitlines())) <= 80


def test_the_layers_are_those_of_the_import_contract():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    layers = project["tool"]["importlinter"]["contracts"][0]["layers"]
    table = PAGES["architecture"].partition("## Layers")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| (`.*?) \|", table, re.M)
    assert [set(re.findall(r"`(\w+)", row)) for row in rows] == [
        set(layer.split(" | ")) for layer in layers
    ]


@pytest.mark.parametrize("name", ["architecture", "contributing"])
def test_the_files_that_are_named_exist(name):
    files = [*ROOT.glob("src/plainpage/**/*.py"), *ROOT.glob("tests/**/*.py")]
    for path in re.findall(r"`([\w/]+\.py)`", PAGES[name]):
        assert any(file.as_posix().endswith(f"/{path}") for file in files), path


def test_links_between_pages():
    for name, text in PAGES.items():
        folder = ROOT if name == "README" else ROOT / "docs"
        for file, anchor in re.findall(r"\]\(([\w/-]+\.\w+)?(?:#([\w-]+))?\)", text):
            assert (folder / file).exists(), (name, file)
            if anchor:
                headings = re.findall(r"^#+ (.*)", PAGES[Path(file).stem or name], re.M)
                assert anchor in [
                    re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
                    for heading in headings
                ], (name, file, anchor)


def test_the_readme_leads_to_every_page():
    assert [name for name in PAGES if f"(docs/{name}.md" not in PAGES["README"]] == ["README"]
