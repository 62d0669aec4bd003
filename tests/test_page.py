"""`Page`: asking again, a notebook's view, and what `help()` and editors show."""

import ast
import inspect
import pickle
from itertools import pairwise

import pytest

import plainpage
from plainpage import convert, fetch, formats
from plainpage.model.options import DECLARED, NEED_A_URL, OptionArguments
from tests.helpers import fails, rendered
from tests.origin import PROSE, long_article

QUESTIONS = [
    {},
    {"focus": "entry number 4"},
    {"focus": "zebra"},
    {"section": "Part 2"},
    {"outline": True},
    {"max": 500},
    {"max": 500, "format": "html"},
]
LONG_SECTIONS = "<h1>Log</h1>" + "".join(
    f"<h2>Year {year}</h2>" + "".join(f"<p>Day {year}.{day}: {PROSE}" for day in range(9))
    for year in range(3)
)


@pytest.mark.parametrize("first", QUESTIONS, ids=str)
def test_any_part_answers_as_the_whole_document_does(first, origin, settings, monkeypatch):
    url = origin.add("/", long_article())
    expected = [fetch(url, settings, **question).to_dict() for question in QUESTIONS]
    page = fetch(url, settings, **first)
    origin.requests.clear()
    monkeypatch.setattr(formats, "read", None)
    for page in (page, pickle.loads(pickle.dumps(page))):  # noqa: B020
        for question, answer in zip(QUESTIONS, expected, strict=True):
            assert page.read(**question).to_dict() | {"omitted": []} == answer | {"omitted": []}
    assert not origin.requests


def test_a_part_from_a_cursor_still_has_the_whole(origin, settings):
    url = origin.add("/", LONG_SECTIONS)
    cursor = fetch(url, settings, section="Year 1", max=500).next_cursor
    part = fetch(url, settings, cursor=cursor, max=500)
    assert part.read().markdown == convert(LONG_SECTIONS).markdown
    assert part.find_quote("Day 2.3: The tide comes in").match == "exact"


@pytest.mark.parametrize("picked", [{}, {"section": "Year 1"}], ids=str)
def test_a_cursor_continues_what_was_cut(picked):
    parts = [convert(LONG_SECTIONS).read(max=500, **picked)]
    while cursor := parts[-1].next_cursor:
        parts.append(parts[-1].read(cursor=cursor, max=500))
    assert len(parts) > 3
    assert "\n\n".join(p.markdown for p in parts) == convert(LONG_SECTIONS, **picked).markdown
    assert convert(LONG_SECTIONS).read(cursor=parts[0].next_cursor, max=500, **picked) == parts[1]
    with fails("INVALID_CURSOR"):
        convert(long_article()).read(cursor=parts[0].next_cursor)


def test_asking_again_keeps_only_the_warnings_about_the_document():
    page = convert(PROSE, content_type="text/plain", exclude="nav", focus="zebra")
    assert len(page.warnings) == 2 and page.warnings[1].code == "FOCUS_UNMATCHED"
    assert page.read(focus="tide").warnings == page.warnings[:1]
    assert page.read(focus="yak").warnings == page.warnings


def test_asking_again_checks_its_arguments():
    page = convert(long_article())
    for wrong in ({"max": 5}, {"focus": "tide", "outline": True}, {"format": "pdf"}):
        with fails("INVALID_PARAM"):
            page.read(**wrong)
    with fails("NO_MATCH"):
        page.read(section="Zebras")


def test_a_notebook_shows_markdown():
    page = convert("<h1>Tides</h1><p>See <a href='https://a.example/'>this</a>.")
    assert page._repr_markdown_() == page.markdown
    shown = convert(long_article(paragraphs=400))._repr_markdown_()
    assert shown.startswith("> Only the start of ") and len(shown) < 21_000


@pytest.mark.parametrize("content_type", ["text/plain", "text/markdown", "application/json"])
def test_a_notebook_runs_nothing_of_a_file(content_type):
    source = (
        '# A <img src=x onerror="run()">\n\n<script>run()</script>\n\n```\n[a](javascript:run())'
    )
    shown = rendered(convert(source, content_type=content_type)._repr_markdown_())
    assert not shown.css("script, [onerror], a")


def test_a_notebook_takes_no_prices_for_a_formula():
    page = convert("<p>From $5 to $9, as <code>$a $b</code> and <math><mi>x</mi></math> say.")
    assert page._repr_markdown_() == r"From \$5 to \$9, as `$a $b` and $x$ say."


@pytest.mark.parametrize("name", ["fetch", "convert"])
def test_help_shows_each_option_with_its_sentence(name):
    function = getattr(plainpage, name)
    for option in DECLARED.keys() - set(NEED_A_URL if name == "convert" else ()):
        assert inspect.signature(function).parameters[option].default == DECLARED[option].default
        assert f"{option}: {DECLARED[option].help}" in function.__doc__


def test_read_takes_each_option_that_picks_a_part():
    parameters = inspect.signature(convert("<p>a").read).parameters
    defaults = {name: option.default for name, option in DECLARED.items() if option.picks_part}
    assert {name: parameter.default for name, parameter in parameters.items()} == defaults


def test_type_checkers_know_each_option_and_its_sentence():
    body = ast.parse(inspect.getsource(OptionArguments)).body[0].body
    mirrored = {a.target.id: b.value.value for a, b in pairwise(body) if type(a) is ast.AnnAssign}
    assert mirrored == {name: option.help for name, option in DECLARED.items()}


@pytest.mark.parametrize(
    "call",
    [
        f"{name}("
        for name in (
            "fetch",
            "convert",
            "crawl",
            "search",
            "mirror",
            "convert_many",
            "fetch_many",
            "Client().fetch",
            "Client().crawl",
        )
    ],
)
def test_an_editor_completes_each_option(call):
    jedi = pytest.importorskip("jedi")
    script = jedi.Script(
        f"import plainpage\nplainpage.{call}", environment=jedi.InterpreterEnvironment()
    )
    assert {found.name for found in script.complete()} >= {f"{name}=" for name in DECLARED}
