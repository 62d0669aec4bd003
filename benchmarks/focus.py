"""Does `focus` find the answer? python -m benchmarks.focus MANUALS [SET ...]

MANUALS is the folder that benchmarks.manuals unpacks. The questions are model-written. An answer
counts if its exact words are in the reply's text.
"""

import argparse
import json
import sys
from functools import cache
from pathlib import Path

import plainpage
from benchmarks.servers import PYTHON_MANUAL

TARGET = 0.85
TIGHT, ROOMY = 2000, 20_000
HELD_OUT = "held-out"
SETS = {
    "python": "focus_questions.json",
    "development": "focus_development.json",
    "paraphrased": "focus_paraphrased.json",
    HELD_OUT: "focus_held_out.json",
}


def questions_of(name: str) -> list[dict[str, str]]:
    return json.loads(Path(__file__).with_name(SETS[name]).read_bytes())


def path_of(entry: dict[str, str], manuals: Path) -> Path:
    return (manuals / entry["manual"] if "manual" in entry else PYTHON_MANUAL) / entry["page"]


@cache
def _converted(path: Path) -> plainpage.Page:
    return plainpage.convert(path.read_bytes(), "https://docs.example/")


def _read(path: Path, **options) -> plainpage.Page:
    return _converted(path).read(**options)


def _answers(page: plainpage.Page, entry: dict[str, str]) -> bool:
    return entry["answer"] in " ".join(page.text.split())


def score(name: str, manuals: Path) -> float:
    """Print a set's figures, and return its share of answers within the tight limit."""
    questions = questions_of(name)
    paths = [path_of(entry, manuals) for entry in questions]
    count = len(questions)
    print(f"{name}, {count} questions")
    for label, options in (("whole page", {}), (f"first {TIGHT:,} characters", {"max": TIGHT})):
        pages = {path: _read(path, **options) for path in set(paths)}
        print(f"  {label}: {sum(map(_answers, map(pages.get, paths), questions))}")
    shares = {}
    for most in (TIGHT, ROOMY):
        found = size = 0
        for path, entry in zip(paths, questions, strict=True):
            page = _read(path, max=most, focus=entry["question"])
            is_found = _answers(page, entry)
            found, size = found + is_found, size + len(page.markdown)
            # Whoever reads the held-out misses starts to tune on them.
            if not is_found and most == TIGHT and name != HELD_OUT:
                print(f"    missed: {path.name}: {entry['question']}")
        shares[most] = found / count
        print(
            f"  focus, max={most:,}: {found} ({found / count:.0%}), "
            f"in {size // count:,} characters on average"
        )
    return shares[TIGHT]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manuals", type=Path)
    parser.add_argument("sets", nargs="*", metavar="set", help=f"{', '.join(SETS)}, or all if none")
    arguments = parser.parse_args()
    if unknown := set(arguments.sets) - SETS.keys():
        parser.error(f"No set is named {', '.join(unknown)}.")
    shares = {name: score(name, arguments.manuals) for name in arguments.sets or SETS}
    sys.exit(shares.get(HELD_OUT, 1) < TARGET)


if __name__ == "__main__":
    main()
