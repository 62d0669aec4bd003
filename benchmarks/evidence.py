"""How well `extract` tells a page's true values from invented ones.

    python -m benchmarks.evidence CORPORA [--half 0|1] [--show]

True values are the corpora's labels. Each has two seeded twins: a near miss, with one number, day
or word changed, and the same field of another page. No twin is checked against the page first.
"""

import argparse
import random
import re
from collections import Counter, defaultdict
from datetime import date, timedelta
from pathlib import Path

import plainpage
from benchmarks.corpora import CorpusPage, read_labelled
from plainpage.engine.extract.evidence import Witness

RECIPES = 120


def true_values(corpus: str, label: dict) -> dict[str, object]:
    if corpus == "products":
        values = {name: label[name][0] for name in ("price", "sku", "brand") if label.get(name)}
        return values | ({"price": float(values["price"])} if "price" in values else {})
    if corpus == "news":
        author = next(iter(label.get("authors") or ()), None)
        day = (label.get("published") or "")[:10]
        return {"headline": label.get("title"), "author": author, "published": day}
    return {"ingredient": label["ingredients"][-1], "step": label["steps"][0]}


def near_miss(value: object, others: list, chance: random.Random) -> object:
    if isinstance(value, float):
        return round(
            value * chance.choice([-1, 1]) * chance.uniform(0.05, 0.5) + value, 2 * bool(value % 1)
        )
    if re.fullmatch(r"\d{4}-\d\d-\d\d", value):
        days = chance.choice([-1, 1]) * chance.randint(1, 400)
        return str(date.fromisoformat(value) + timedelta(days))
    if digits := [*re.finditer(r"\d", value)]:
        at = chance.choice(digits).start()
        return f"{value[:at]}{(int(value[at]) + chance.randint(1, 9)) % 10}{value[at + 1 :]}"
    words = value.split()
    words[chance.randrange(len(words))] = chance.choice(re.findall(r"\w{3,}", " ".join(others)))
    return " ".join(words)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--half", type=int, choices=(0, 1), help="Only every other host.")
    parser.add_argument("--show", action="store_true", help="Print each wrong verdict.")
    arguments, chance = parser.parse_args(), random.Random(0)
    right, total = Counter(), Counter()
    for corpus in ("products", "news", "recipes"):
        pages = [*read_labelled(arguments.corpora / corpus)]
        pages = chance.sample(pages, RECIPES) if corpus == "recipes" else pages
        fields = defaultdict(list)
        for _, _, label in pages:
            for name, value in true_values(corpus, label).items():
                fields[name] += [value] if value else []
        for page_name, html, label in pages:
            if arguments.half not in (None, CorpusPage(page_name, label["url"], "").fold % 2):
                continue
            page = plainpage.convert(html, label["url"])
            for name, value in true_values(corpus, label).items():
                if not value:
                    continue
                others = [other for other in fields[name] if other != value]
                twins = near_miss(value, others, chance), chance.choice(others)
                for kind, tried in zip(("true", "near", "other"), (value, *twins), strict=True):
                    (witness := Witness(page)).check({name: tried}, {})
                    evidence = witness.evidence[f"/{name}"]
                    is_right = evidence.supported == (tried == value)
                    for row in (name, "all"):
                        right[row, kind] += is_right
                        total[row, kind] += 1
                    if arguments.show and not is_right:
                        print(page_name, name, kind, f"{tried!r:.150} | {evidence.text:.150}")
    print(f"{'':12}{'values':>8}{'true, supported':>18}{'near miss, not':>18}{'other, not':>18}")
    for row in sorted({row for row, _ in total}, key="all".__eq__):
        shares = [right[row, kind] / total[row, kind] for kind in ("true", "near", "other")]
        print(f"{row:12}{total[row, 'true']:8}", *[f"{share:17.1%}" for share in shares])


if __name__ == "__main__":
    main()
