"""Small model-written pages and documents that are hard to convert, each beside what it must give.

`cases/NAME.md` holds the Markdown of `cases/NAME.*`, whatever its type (a Markdown input is
`NAME.markdown`). Its front matter opens with the lines that you write: `why`, and `url` and
`options` if the case needs them. The lines after those are results.

    python -m tests.test_cases [NAME ...]

rewrites the results. Read the diff before you commit it.
"""

import json
import sys
from pathlib import Path

import pytest

import plainpage

FOLDER = Path(__file__).parent / "cases"
INPUTS = sorted(path for path in FOLDER.glob("*.*") if path.suffix != ".md")
GIVEN = ("why", "url", "options")
FIELDS = ("title", "author", "published", "description", "site_name", "lang", "canonical", "image")


def expected(path):
    beside = path.with_suffix(".md")
    return beside.read_bytes().decode() if beside.exists() else "---\n---\n"


def converted(path):
    lines = expected(path).partition("\n---\n")[0].split("\n")[1:]
    pairs = (line.partition(": ") for line in lines)
    given = {name: json.loads(value) for name, _, value in pairs if name in GIVEN}
    url = given.get("url", f"https://example.org/{path.name}")
    page = plainpage.convert(path.read_bytes(), url=url, **given.get("options", {}))
    results = {name: getattr(page, name) for name in FIELDS}
    things = [thing for block in page.jsonld for thing in block.get("@graph", [block])]
    results["jsonld"] = [thing.get("@type") for thing in things]
    results["warnings"] = [getattr(warning, "code", warning) for warning in page.warnings]
    front = [
        f"{name}: {json.dumps(value, ensure_ascii=False)}"
        for name, value in (given | results).items()
        if value
    ]
    return "\n".join(["---", *front, "---", page.markdown, ""])


@pytest.mark.parametrize("path", INPUTS, ids=lambda path: path.stem)
def test_case(path):
    assert converted(path) == expected(path)


def test_each_case_has_one_input_and_says_why_it_is_there():
    assert sorted(path.with_suffix(".md") for path in INPUTS) == sorted(FOLDER.glob("*.md"))
    assert [path.name for path in INPUTS if "\nwhy: " not in expected(path)] == []


if __name__ == "__main__":
    for path in INPUTS:
        if path.stem in sys.argv[1:] or not sys.argv[1:]:
            path.with_suffix(".md").write_bytes(converted(path).encode())
