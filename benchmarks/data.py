"""Products, posts, items and next pages, against the corpora's labels.

    python -m benchmarks.data CORPORA [--half tuned|other|all] [--only products] [--verbose]

Each corpus is split in two by host. The rules were made on the half that is called tuned.
"""

import argparse
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from decimal import Decimal
from pathlib import Path
from statistics import mean
from urllib.parse import unquote, urljoin

import turbohtml

import plainpage
from benchmarks.corpora import CorpusPage, load_wcxb, read_labelled, tokens
from benchmarks.threads import load_threads

Outcomes = Iterator[tuple[str, float, str]]
"""A measure, its value on one page, and what to say of that page if it falls short."""


def is_in(half: str, page: CorpusPage) -> bool:
    return half in ("all", ("tuned", "other")[zlib.crc32(page.site.encode()) % 2])


def labelled(folder: Path, half: str) -> Iterator[tuple[CorpusPage, dict]]:
    for name, html, label in read_labelled(folder):
        if is_in(half, page := CorpusPage(name, label["url"], html)):
            yield page, label


def read(page: CorpusPage) -> plainpage.Page:
    return plainpage.convert(page.html, page.url or None, content_type="text/html")


def products(corpora: Path, half: str) -> Outcomes:
    for page, label in labelled(corpora / "products", half):
        found = read(page).product or plainpage.Product()
        note = f"{page.name} {page.site} {label} {found}"[:700]
        prices = [Decimal(price) for price in label.get("price") or []]
        if prices:
            yield "price right", found.price in prices, note
        yield "price not wrong", found.price is None or found.price in prices, note
        # Some labels take the point in 24.990 pesos for a decimal one.
        meant = [*prices, *(price * 1000 for price in prices)]
        if prices:
            yield "price right, with such labels mended", found.price in meant, note
        yield "price not wrong, with such labels mended", found.price in (None, *meant), note
        if states := label.get("availability"):
            said = {True: "InStock", False: "OutOfStock", None: None}[found.in_stock]
            # Zyte's evaluation takes a product to be in stock unless it is said not to be.
            yield "availability right, unknown as in stock", (said or "InStock") in states, note
            yield "availability right, unknown as wrong", said in states, note
            yield "availability not wrong", said is None or said in states, note
        for name in ("sku", "brand"):
            if values := [value.lower() for value in label.get(name) or []]:
                yield f"{name} right", (getattr(found, name) or "").lower() in values, ""


def news(corpora: Path, half: str) -> Outcomes:
    articles = [page for page in load_wcxb(corpora / "wcxb") if page.kind == "article"]
    sets = {"news": [page for page, _ in labelled(corpora / "news", half)], "WCXB": articles}
    for name, pages in sets.items():
        for page in (page for page in pages if is_in(half, page)):
            found, note = read(page), f"{page.name} {page.url}"
            yield f"{name} articles with no product", not found.product, f"{note} {found.product}"
            yield f"{name} articles with no posts", not found.posts, note
            yield (
                f"{name} articles with no next page",
                not found.next_url,
                f"{note} {found.next_url}",
            )


def f1(ours: Counter, theirs: Counter) -> float:
    return 2 * (ours & theirs).total() / ((ours.total() + theirs.total()) or 1)


def squeezed(text: str | None) -> str:
    return re.sub(r"\W", "", unquote(text or "")).lower()


def threads(corpora: Path, half: str) -> Outcomes:
    for page in (page for page in load_threads(corpora / "threads") if is_in(half, page)):
        ours = [(Counter(tokens(post.text)), post) for post in read(page).posts]
        counts: Counter[str] = Counter()
        for post in page.posts:
            words = Counter(tokens(post.text))
            score, best = max(
                [(f1(w, words), p) for w, p in ours] or [(0, None)], key=lambda x: x[0]
            )
            if best and score >= 0.7:
                author, date, shown = (
                    squeezed(post.author),
                    squeezed(post.date),
                    squeezed(best.date),
                )
                names = squeezed(best.author), squeezed(best.author_url)
                counts["posts found"] += 1
                counts["found with an author"] += bool(best.author)
                counts["found with a date"] += bool(best.date or best.published)
                counts["found with the labelled author"] += any(
                    name and (name in author or author in name) for name in names
                )
                counts["found with the labelled date"] += bool(shown) and (
                    shown in date or date in shown
                )
        note = f"{page.name[:60]}: {len(ours)} of {len(page.posts)}"
        for name in ("posts found", "found with an author", "found with a date"):
            yield name, counts[name] / len(page.posts), note
        for name in ("found with the labelled author", "found with the labelled date"):
            yield name, counts[name] / len(page.posts), note
        yield "our posts that are labelled", min(counts["posts found"] / (len(ours) or 1), 1), ""


def collections(corpora: Path, half: str) -> Outcomes:
    for page in load_wcxb(corpora / "wcxb"):
        if page.kind in ("collection", "listing", "product") and is_in(half, page):
            found, note = read(page), f"{page.name} {page.url}"
            if page.kind == "product":
                yield "product pages with a product", bool(found.product), note
                continue
            yield f"{page.kind}s with three items", len(found.items) >= 3, note
            yield f"{page.kind}s with no product", not found.product, f"{note} {found.product}"
            if found.items:
                content = squeezed(page.content)
                share = mean(squeezed(item.title) in content for item in found.items)
                yield f"{page.kind}s: titles that are in the labelled content", share, ""


def next_pages(corpora: Path, half: str) -> Outcomes:
    for page, label in labelled(corpora / "listings", half):
        tree = turbohtml.parse(page.html).root
        base = urljoin(page.url, (b := tree.select_one("base[href]")) and b.attr("href"))
        links = (
            element.closest("a") or element.select_one("a")
            for element in (tree.select(label["next"]) if label["next"] else ())
        )
        hrefs = [(link.attr("href") or "").strip() for link in links if link is not None]
        right = {squeezed(urljoin(base, href).partition("#")[0]) for href in hrefs}
        found = read(page).next_url
        note = f"{page.name} {page.url} wanted {hrefs[:1]}, found {found}"
        if label["next"]:
            yield "next page right", bool(found) and squeezed(found) in right, note
            yield "next page not wrong", not found or squeezed(found) in right, note
        else:
            yield "no next page where none is labelled", not found, note


def report(outcomes: Iterable[tuple[str, float, str]], is_verbose: bool) -> None:
    values, told = defaultdict(list), set()
    for measure, value, note in outcomes:
        values[measure].append(value)
        if is_verbose and value < 0.9 and note and note not in told:
            print(f"  {measure} {value:.2f}: {note}")
            told.add(note)
    for measure, each in values.items():
        print(f"{measure}: {mean(each):.3f} of {len(each)}")


def main() -> None:
    measures = {f.__name__: f for f in (products, news, threads, collections, next_pages)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--half", choices=("tuned", "other", "all"), default="other")
    parser.add_argument("--only", choices=measures, action="append")
    parser.add_argument("--verbose", action="store_true")
    arguments = parser.parse_args()
    for name in arguments.only or measures:
        report(measures[name](arguments.corpora, arguments.half), arguments.verbose)


if __name__ == "__main__":
    main()
