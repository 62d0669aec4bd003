"""The quote check on edited real sentences: python -m benchmarks.quotes CORPORA MANUALS

The pages fall into two halves by name. The check was developed on `--half development`.
`--links N` follows N links in Chromium instead, and `--growth` times large pages.
"""

import argparse
import random
import re
import shutil
import time
import zlib
from collections import Counter, defaultdict
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import plainpage
from benchmarks.corpora import load_wcxb
from benchmarks.manuals import load_manuals
from benchmarks.news import load_news
from benchmarks.quote_edits import FAITHFUL, FALSE

_SEEDS = {"development": 1, "held-out": 2}
_SENTENCES_A_PAGE = 6
_SENTENCE_END = re.compile(r"(?<=[.!?।]) (?![a-z])|(?<=[。！？])|\n")


class Document(NamedTuple):
    name: str
    body: str | bytes
    family: str = ""
    """Pages of one manual share their phrases."""


def load(corpora: Path, manuals: Path, half: str, most: int) -> dict[str, list[Document]]:
    documents = {
        "news": [Document(page.name, page.html) for page in load_news(corpora / "news")],
        "WCXB": [Document(page.name, page.html) for page in load_wcxb(corpora / "wcxb")],
        "manuals": [
            Document(f"{page.package}/{page.name}", page.html, page.package)
            for page in load_manuals(corpora, manuals)
        ],
        "PDFs": [
            Document(path.name, path.read_bytes())
            for path in sorted((corpora / "pdfs" / "pdfs").glob("*.pdf"))
        ],
    }
    for corpus, listed in documents.items():
        ours = [d for d in listed if zlib.crc32(d.name.encode()) % 2 == _SEEDS[half] % 2]
        documents[corpus] = random.Random(_SEEDS[half]).sample(ours, min(most, len(ours)))
    return documents


def has_prose(text: str) -> bool:
    words = re.sub(r"\]\(\S*", "", text)  # without the targets of links
    return len(words.encode()) >= 40 and sum(map(str.isalpha, words)) > len(words) / 3


def sentences(text: str, choose: random.Random, count: int) -> list[str]:
    found = [part.strip() for part in _SENTENCE_END.split(text)]
    found = [part for part in found if len(part) <= 400 and has_prose(part)]
    return choose.sample(found, min(count, len(found)))


def stands_in(quote: str, text: str) -> bool:
    """An edit may by chance give other true words of the page, such as another row or a menu's entry."""
    words = r"\s+".join(map(re.escape, quote.split()))
    return bool(re.search(rf"(?<!\S){words}(?!\S)", text, re.I))


def trials(page, whole: str, others: dict[str, list[str]], choose: random.Random):
    """Each is its group, its kind of edit and the quote."""
    for sentence in sentences(page.text, choose, _SENTENCES_A_PAGE):
        yield "faithful", "unchanged", sentence
        for edit in FAITHFUL:
            yield "faithful", edit.__name__, edit(sentence, choose)
        for edit in FALSE:
            quote = edit(sentence, choose)
            if quote and not stands_in(quote, whole):
                yield "falsified", edit.__name__, quote
    for sentence in sentences(page.markdown, choose, _SENTENCES_A_PAGE):
        yield "faithful", "our_markdown", sentence
    blocks = ["\n\n".join(pair) for pair in pairwise(page.markdown.split("\n\n"))]
    blocks = [pair for pair in blocks if len(pair) <= 4000 and has_prose(pair)]
    for pair in choose.sample(blocks, min(2, len(blocks))):
        yield "faithful", "two_markdown_blocks", pair
    for group, texts in others.items():
        for text in choose.sample(texts, min(_SENTENCES_A_PAGE, len(texts))):
            for sentence in sentences(text, choose, 1):
                if not stands_in(sentence, whole):
                    yield group, "", sentence


def score(documents: dict[str, list[Document]], seed: int, shows_misses: bool) -> None:
    counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for corpus, listed in documents.items():
        texts = {document: plainpage.convert(document.body).text for document in listed}
        for document in listed:
            page = plainpage.convert(document.body, "https://example.com/")
            whole = plainpage.convert(document.body, main=False).text
            others = defaultdict(list)
            choose = random.Random(f"{seed} {document.name}")
            for other, text in texts.items():
                if other != document:
                    is_kin = document.family and other.family == document.family
                    others["from the same manual" if is_kin else "from other pages"].append(text)
            for group, edit, quote in trials(page, whole, others, choose):
                if not quote:
                    continue
                try:
                    found = page.find_quote(quote)
                except plainpage.Error as error:  # a refusal is a miss like any other
                    found = plainpage.Quote("absent", "", [], None, [error.message])
                for part in {"all", corpus, edit} - {""}:
                    counts[group, part][found.match] += 1
                wanted = {"faithful": "exact", "falsified": "near"}.get(group, "absent")
                if shows_misses and found.match != wanted:
                    print(f"{group} {edit} {found.match} {document.name} {found.warnings[:1]}")
                    print(f"   {quote!r}\n   {found.text!r}")
    print(f"{'':46}{'quotes':>8}{'exact':>9}{'near':>9}{'absent':>9}")
    for (group, part), count in sorted(counts.items()):
        shares = "".join(
            f"{count[match] / count.total():9.2%}" for match in ("exact", "near", "absent")
        )
        print(f"{group:21}{part:25}{count.total():8}{shares}")


def follow_links(documents: dict[str, list[Document]], seed: int, count: int) -> None:
    from benchmarks.quote_links import link_follower

    with link_follower(shutil.which("chromium")) as follow:
        for corpus in ("news", "WCXB", "manuals"):
            outcomes: Counter[bool | None] = Counter()
            for document in documents[corpus][: count // 3]:
                page = plainpage.convert(document.body, "https://example.com/")
                choose = random.Random(f"{seed} {document.name}")
                for sentence in sentences(page.text, choose, 1):
                    link = page.find_quote(sentence).url or ""
                    outcomes[outcome := follow(document.body, link, sentence)] += 1
                    if outcome is False:
                        print(f"  missed: {document.name} {sentence!r} {link}")
            tried = outcomes[True] + outcomes[False]
            print(
                f"{corpus}: {outcomes[True]} of {tried} scrolled; {outcomes[None]} could not show it"
            )


def growth() -> None:
    shapes = {
        "prose": ("<p>The keeper wrote down the height of tide {0}, as ever.", "height of tide 7 was low"),
        "one word": ("a ", "a " * 1999 + "b"),
        "one word, with ellipses": ("a not ", "a … " * 999 + "a"),
        "cut everywhere": ("a-", "a " * 1000),
    }  # fmt: skip
    for name, (piece, quote) in shapes.items():
        seconds = []
        for size in (1 << 20, 4 << 20):
            page = plainpage.convert("<p>" + "".join(map(piece.format, range(size // len(piece)))))
            started = time.process_time()
            match = page.find_quote(quote).match
            seconds.append(time.process_time() - started)
        print(f"{name}: {match}, {seconds[0]:.1f} s of CPU at 1 MB and {seconds[1]:.1f} s at 4 MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("manuals", type=Path)
    parser.add_argument("--half", choices=_SEEDS, default="held-out")
    parser.add_argument("--pages", type=int, default=100, help="From each corpus, at most.")
    parser.add_argument("--misses", action="store_true", help="Print each wrong verdict.")
    parser.add_argument("--links", type=int)
    parser.add_argument("--growth", action="store_true")
    arguments = parser.parse_args()
    if arguments.growth:
        return growth()
    documents = load(arguments.corpora, arguments.manuals, arguments.half, arguments.pages)
    if arguments.links:
        return follow_links(documents, _SEEDS[arguments.half], arguments.links)
    return score(documents, _SEEDS[arguments.half], arguments.misses)


if __name__ == "__main__":
    main()
