"""Small model-written pages, each showing a fault that users report against converters."""

import json
from pathlib import Path

import pytest

import plainpage
from tests.cases.check import check

FOLDER = Path(__file__).parent / "cases"
CASES = json.loads((FOLDER / "cases.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(case):
    page = plainpage.convert((FOLDER / f"{case['name']}.html").read_bytes(), url=case["url"])
    assert check(case, page.markdown, page.to_dict(), page.jsonld) == []
