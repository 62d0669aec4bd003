"""Score and time plainpage beside its peers: python -m benchmarks.quality CORPORA MANUALS --folds DIR

DIR holds the models of `python -m training --folds DIR`. Each page is read with the one that never
saw its host, publisher or generator. Peers that are not installed are left out.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import argparse
import importlib
import multiprocessing
import time
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from pathlib import Path
from statistics import mean

import plainpage
from benchmarks import corpora
from benchmarks.corpora import KINDS, LabelledPage, fold_of
from benchmarks.manuals import count_letters, load_manuals, manual_scores, rendered
from benchmarks.news import load_news, news_f1
from benchmarks.products import load_products, states_price
from plainpage.formats.html.choose.network import Network
from plainpage.formats.html.content import content_of
from plainpage.formats.html.source import read_source
from plainpage.model import media
from plainpage.model.options import Options
from plainpage.model.writers.markdown import write_markdown
from plainpage.model.writers.text import write_text
from training.titles import title_scores

Scores = dict[str, float]
_PEERS = {
    "trafilatura": lambda module, html: module.extract(html, include_comments=False),
    "rs_trafilatura": lambda module, html: module.extract(html).main_content,
    "resiliparse.extract.html2text": lambda module, html: module.extract_plain_text(
        html, main_content=True, alt_texts=False, list_bullets=False
    ),
}


@cache
def _installed_peers() -> dict[str, Callable[[str], str]]:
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


class System:
    """plainpage with only the model's weights exchanged, or a peer."""

    def __init__(self, name: str, folds: Path) -> None:
        self._peer = _installed_peers().get(name)
        self._networks = [Network(folds / f"fold{fold}.npz") for fold in range(corpora.FOLDS)]

    def text(self, html: str, fold: int | None, *, through_markdown: bool = False) -> str:
        """With no fold, the shipped model reads the page."""
        if self._peer:
            return self._peer(html)
        network = None if fold is None else self._networks[fold]
        blocks = content_of(read_source(html, None, Options()), Options(), network)
        return rendered(write_markdown(blocks)) if through_markdown else write_text(blocks)


def on_manuals(system: System, arguments: argparse.Namespace) -> Scores:
    counts, scores = defaultdict(list), defaultdict(list)
    for page in load_manuals(arguments.corpora, arguments.manuals):
        output = system.text(page.html, page.fold, through_markdown=True)
        counts[page.package].append(count_letters(page, output))
    for own in counts.values():
        for name, score in manual_scores(own).items():
            scores[f"Manuals, {name}"].append(score)
    return {name: mean(values) for name, values in scores.items()}


def on_wcxb(system: System, arguments: argparse.Namespace) -> Scores:
    f1s, lossy = defaultdict(list), []
    for page in corpora.load_wcxb(arguments.corpora / "wcxb"):
        output = corpora.without_headline(system.text(page.html, fold_of(page.host)), page.html)
        _, recall, f1 = corpora.overlap(output, page.content)
        lossy.append(recall < 0.9)
        f1s["all"].append(f1)
        f1s[page.kind].append(f1)
    scores = {f"WCXB F1, {name}": mean(f1s[name]) for name in ("all", *KINDS)}
    return {"WCXB pages that lose over 10%": mean(lossy), **scores}


def on_news(system: System, arguments: argparse.Namespace) -> Scores:
    pages = load_news(arguments.corpora / "news")
    return {"News F1": mean(news_f1(p, system.text(p.html, fold_of(p.publisher))) for p in pages)}


def on_products(system: System, arguments: argparse.Namespace) -> Scores:
    pages = [page for page in load_products(arguments.corpora / "products") if page.prices]
    stated = [states_price(page, system.text(page.html, fold_of(page.host))) for page in pages]
    return {"Shop pages that state their price": mean(stated)}


def on_snippets(system: System, arguments: argparse.Namespace) -> Scores:
    pages = corpora.load_snippets(arguments.corpora / "snippets")
    outputs = [system.text(media.decode(page.body, None), None) for page in pages]
    names = ("Snippets, precision", "Snippets, recall", "Snippets, F1")
    return dict(zip(names, corpora.snippet_scores(pages, outputs), strict=True))


def _score(measure: Callable, name: str, arguments: argparse.Namespace) -> Scores:
    return measure(System(name, arguments.folds), arguments)


def cpu_times(pages: list[LabelledPage]) -> dict[str, Scores]:
    timed = {"plainpage": lambda html: plainpage.convert(html).markdown, **_installed_peers()}
    seconds = dict.fromkeys(timed, 0.0)
    # The systems take turns, so that a change in the machine's load falls on all alike.
    for start in range(0, len(pages), 50):
        for name, extract in timed.items():
            began = time.process_time()
            for page in pages[start : start + 50]:
                extract(page.html)
            seconds[name] += time.process_time() - began
    return {
        name: {
            "CPU ms a page": 1000 * own / len(pages),
            "As a share of trafilatura's": own / seconds.get("trafilatura", float("nan")),
        }
        for name, own in seconds.items()
    }


def metadata_scores(pages: list[LabelledPage]) -> Scores:
    right = defaultdict(list)
    for page in pages:
        found = plainpage.convert(page.html, page.url or None)
        for name, got, wanted in (
            ("author", found.author, page.author),
            ("date", (found.published or "")[:10], (page.date or "")[:10]),
        ):
            if wanted:
                right[name].append(corpora.words(got or "") == corpora.words(wanted))
    return {name: mean(values) for name, values in right.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("manuals", type=Path)
    parser.add_argument("--folds", type=Path, required=True)
    arguments = parser.parse_args()
    pages = corpora.load_wcxb(arguments.corpora / "wcxb")
    times = cpu_times(pages)
    measures = (on_manuals, on_wcxb, on_news, on_products, on_snippets)
    jobs = [(measure, name, arguments) for measure in measures for name in times]
    with multiprocessing.get_context("fork").Pool() as pool:
        results = pool.starmap(_score, jobs, chunksize=1)
    table = defaultdict(list)
    for scores in [*results, *times.values()]:
        for measure, value in scores.items():
            table[measure].append(f"{value:.4f}")
    for row in (["", *times], ["---"] * (len(times) + 1), *([k, *v] for k, v in table.items())):
        print(f"| {' | '.join(row)} |")
    titles = {f"title on {name}": score for name, score in title_scores(arguments.corpora).items()}
    print(", ".join(f"{k} {v:.3f}" for k, v in (titles | metadata_scores(pages)).items()))


if __name__ == "__main__":
    main()
