"""Does `focus` find the answer? python -m benchmarks.focus

The questions are model-written. An answer counts if its exact words are in the Markdown's text.
"""

import json
import sys
from pathlib import Path

import plainpage
from benchmarks.servers import PYTHON_MANUAL

TARGET = 0.85
MAX = 4000


def main() -> None:
    questions = json.loads(Path(__file__).with_name("focus_questions.json").read_bytes())
    focused = opening = 0
    for entry in questions:
        html = (PYTHON_MANUAL / entry["page"]).read_bytes()
        whole, start, found = (
            entry["answer"]
            in " ".join(plainpage.convert(html, "https://docs.example/", **options).text.split())
            for options in ({}, {"max": MAX}, {"max": MAX, "focus": entry["question"]})
        )
        if not whole:
            raise SystemExit(f"The answer is not on the page: {entry}")
        focused, opening = focused + found, opening + start
        if not found:
            print(f"missed: {entry['page']}: {entry['question']}")
    count = len(questions)
    print(
        f"focus {focused} of {count} ({focused / count:.0%}); "
        f"first {MAX:,} characters {opening} ({opening / count:.0%})"
    )
    sys.exit(focused / count < TARGET)


if __name__ == "__main__":
    main()
