"""Score and time plainpage beside its peers: python -m benchmarks.quality CORPORA --folds DIR

DIR holds the models of `python -m training --folds DIR`. Each WCXB page is scored with the one
that never saw its host. Peers that are not installed are left out.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import argparse
import importlib
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from statistics import mean

import plainpage
from benchmarks import corpora
from benchmarks.corpora import KINDS, LabelledPage
from plainpage import media
from plainpage.document.text import write_text
from plainpage.extract.choose.network import Network
from plainpage.extract.content import content_of
from plainpage.extract.source import read_source
from plainpage.options import Options

Extractor = Callable[[str], str]
_PEERS = {
    "trafilatura": lambda module, html: module.extract(html, include_comments=False),
    "rs_trafilatura": lambda module, html: module.extract(html).main_content,
    "resiliparse.extract.html2text": lambda module, html: module.extract_plain_text(
        html, main_content=True, alt_texts=False, list_bullets=False
    ),
}


def _installed_peers() -> dict[str, Extractor]:
    peers = {}
    for name, call in _PEERS.items():
        try:
            module = importlib.import_module(name)
        except ImportError:
            print(f"{name} is not installed.")
        else:
            peers[name.split(".")[0]] = lambda html, call=call, module=module: (
                call(module, html) or ""
            )
    return peers


def held_out_texts(pages: list[LabelledPage], folds: Path) -> list[str]:
    """`Page.text`, with only the model's weights exchanged."""
    networks = [Network(folds / f"fold{fold}.npz") for fold in range(corpora.FOLDS)]
    options = Options()
    return [
        write_text(
            content_of(
                read_source(page.html, None, options), options, networks[corpora.fold_of(page.host)]
            )
        )
        for page in pages
    ]


def wcxb_scores(pages: list[LabelledPage], outputs: Iterable[str]) -> dict[str, float]:
    scores = defaultdict(list)
    for page, output in zip(pages, outputs, strict=True):
        precision, _, f1 = corpora.overlap(
            corpora.without_headline(output, page.html), page.content
        )
        scores["all"].append(f1)
        scores[page.kind].append(f1)
        if page.kind == "article":
            scores["article precision"].append(precision)
    return {name: mean(scores[name]) for name in ("all", *KINDS, "article precision")}


def metadata_scores(pages: list[LabelledPage]) -> dict[str, float]:
    right = defaultdict(list)
    for page in pages:
        found = plainpage.convert(page.html, page.url or None)
        for name, got, wanted in (
            ("title", found.title, page.title),
            ("author", found.author, page.author),
            ("date", (found.published or "")[:10], (page.date or "")[:10]),
        ):
            if wanted:
                right[name].append(corpora.words(got or "") == corpora.words(wanted))
    return {name: mean(values) for name, values in right.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--folds", type=Path, required=True)
    arguments = parser.parse_args()
    pages = corpora.load_wcxb(arguments.corpora / "wcxb")
    snippets = corpora.load_snippets(arguments.corpora / "snippets")
    peers = _installed_peers()
    timed = {"plainpage": lambda html: plainpage.convert(html).markdown, **peers}
    seconds = dict.fromkeys(timed, 0.0)
    outputs = defaultdict(list)
    # The systems take turns, so that a change in the machine's load falls on all alike.
    for start in range(0, len(pages), 50):
        for name, extract in timed.items():
            began = time.process_time()
            outputs[name] += [extract(page.html) for page in pages[start : start + 50]]
            seconds[name] += time.process_time() - began
    outputs["plainpage"] = held_out_texts(pages, arguments.folds)
    decoded = [media.decode(page.body, None) for page in snippets]
    readers = {"plainpage": lambda html: plainpage.convert(html).text, **peers}
    table = defaultdict(list)
    for name, extract in readers.items():
        scores = wcxb_scores(pages, outputs[name])
        passages = corpora.snippet_scores(snippets, [extract(html) for html in decoded])
        scores |= zip(("snippet precision", "snippet recall", "snippet F1"), passages, strict=True)
        scores["CPU ms a page"] = 1000 * seconds[name] / len(pages)
        if "trafilatura" in seconds:
            scores["against trafilatura"] = seconds[name] / seconds["trafilatura"]
        for measure, value in scores.items():
            table[measure].append(f"{value:.3f}")
    for row in (["", *readers], ["---"] * (len(readers) + 1), *([k, *v] for k, v in table.items())):
        print(f"| {' | '.join(row)} |")
    print(", ".join(f"{name} {score:.3f}" for name, score in metadata_scores(pages).items()))


if __name__ == "__main__":
    main()
