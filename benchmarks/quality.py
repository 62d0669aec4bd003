"""Score and time plainpage beside its peers: python -m benchmarks.quality CORPORA MANUALS --folds DIR

DIR holds the models of `python -m training --folds DIR`. The column "plainpage" reads each page with
the model that never saw its host, publisher or generator, and "unseen corpus" with the one that saw
no page of its corpus. Peers that are not installed are left out.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import argparse
import importlib.util
import re
import time
from collections import defaultdict
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from statistics import mean

import plainpage
from benchmarks import corpora
from benchmarks.corpora import KINDS, CorpusPage, LabelledPage, overlap, tokens, without_headline
from benchmarks.manuals import count_letters, load_manuals, manual_scores, rendered
from benchmarks.news import load_news, news_f1
from benchmarks.products import load_products, states_price
from benchmarks.recipes import keeps_recipe, load_recipes
from benchmarks.threads import load_threads, share_stated
from plainpage.formats.html.choose.network import Network
from plainpage.formats.html.content import read_content
from plainpage.formats.html.scan import scan_page
from plainpage.model import media
from plainpage.model.options import Options
from plainpage.model.writers.markdown import write_markdown
from plainpage.model.writers.text import write_text
from training.titles import title_scores

Scores = dict[str, float]
_BY_HOST, _BY_CORPUS = "plainpage", "unseen corpus"
_FRONT_MATTER = re.compile(r"\A---\n.*?\n---\n", re.S)
_network = cache(Network)


def _trafilatura(html: str) -> str:
    import trafilatura

    return trafilatura.extract(html, include_comments=False) or ""


def _pagesift(html: str) -> str:
    import pagesift

    return pagesift.convert(html).markdown or ""


@cache
def _chromerag_extractor():
    import chromerag

    return chromerag.ChromeRAG()


def _chromerag(html: str) -> str:
    return _FRONT_MATTER.sub("", _chromerag_extractor().extract(html).markdown)


_PEERS = {"trafilatura": _trafilatura, "pagesift": _pagesift, "chromerag": _chromerag}


class Peer:
    def __init__(self, name: str) -> None:
        self._extract, self._writes_markdown = _PEERS[name], name != "trafilatura"

    def text(self, page: CorpusPage) -> str:
        output = self._extract(page.html)
        return rendered(output) if self._writes_markdown else output

    rendered = text


class Ours:
    """plainpage with only the model's weights exchanged. None stands for the shipped model."""

    def __init__(self, model_for: Callable[[CorpusPage], Path | None]) -> None:
        self._model_for = model_for

    def _blocks(self, page: CorpusPage):
        path = self._model_for(page)
        return read_content(
            scan_page(page.html, None, Options()), Options(), path and _network(path)
        ).blocks

    def text(self, page: CorpusPage) -> str:
        return write_text(self._blocks(page))

    def markdown(self, page: CorpusPage) -> str:
        return write_markdown(self._blocks(page))

    def rendered(self, page: CorpusPage) -> str:
        return rendered(self.markdown(page))


System = Peer | Ours


def on_manuals(system: System, arguments: argparse.Namespace) -> Scores:
    counts, scores = defaultdict(list), defaultdict(list)
    for page in load_manuals(arguments.corpora, arguments.manuals):
        counts[page.package].append(count_letters(page, system.rendered(page)))
    for own in counts.values():
        for name, score in manual_scores(own).items():
            scores[f"Manuals, {name}"].append(score)
    return _means(scores)


def on_wcxb(system: System, arguments: argparse.Namespace) -> Scores:
    names = ("pages that lose over 10%", *(f"F1, {kind}" for kind in ("all", *KINDS)))
    scores = {f"WCXB {name}": [] for name in names}
    for page in corpora.load_wcxb(arguments.corpora / "wcxb"):
        _, recall, f1 = overlap(without_headline(system.text(page), page.html), page.content)
        scores["WCXB pages that lose over 10%"].append(recall < 0.9)
        scores["WCXB F1, all"].append(f1)
        scores[f"WCXB F1, {page.kind}"].append(f1)
    return _means(scores)


def on_news(system: System, arguments: argparse.Namespace) -> Scores:
    pages = load_news(arguments.corpora / "news")
    return {"News F1": mean(news_f1(page, system.text(page)) for page in pages)}


def on_mixed(system: System, arguments: argparse.Namespace) -> Scores:
    scores = defaultdict(list)
    for page in corpora.load_mixed(arguments.corpora / "mixed"):
        _add_overlap(scores, f"Mixed {page.kind}s", system, page)
    return _means(scores)


def on_threads(system: System, arguments: argparse.Namespace) -> Scores:
    scores = defaultdict(list)
    for page in load_threads(arguments.corpora / "threads"):
        _add_overlap(scores, "Threads", system, page)
        # Most authors are labelled by their links, which only our Markdown is sure to have.
        if isinstance(system, Ours):
            output, whole = system.markdown(page), plainpage.convert(page.html, main=False).markdown
            for field in ("author", "date"):
                values = [getattr(post, field) for post in page.posts]
                if (share := share_stated(values, output, whole)) is not None:
                    scores[f"Threads, posts with their {field}"].append(share)
    return _means(scores)


def on_recipes(system: System, arguments: argparse.Namespace) -> Scores:
    pages = load_recipes(arguments.corpora / "recipes")
    kept = [keeps_recipe(page, system.text(page)) for page in pages]
    return {"Recipes that keep ingredients and steps": mean(kept)}


def on_products(system: System, arguments: argparse.Namespace) -> Scores:
    pages = [page for page in load_products(arguments.corpora / "products") if page.prices]
    stated = [states_price(page, system.text(page)) for page in pages]
    return {"Shop pages that state their price": mean(stated)}


def on_snippets(system: System, arguments: argparse.Namespace) -> Scores:
    pages = corpora.load_snippets(arguments.corpora / "snippets")
    outputs = [system.text(CorpusPage("", "", media.decode(page.body, None))) for page in pages]
    names = ("Snippets, precision", "Snippets, recall", "Snippets, F1")
    return dict(zip(names, corpora.snippet_scores(pages, outputs), strict=True))


MEASURES = {
    "manuals": on_manuals,
    "wcxb": on_wcxb,
    "news": on_news,
    "mixed": on_mixed,
    "threads": on_threads,
    "recipes": on_recipes,
    "products": on_products,
    "snippets": on_snippets,
}


def _add_overlap(scores: dict[str, list], label: str, system: System, page: LabelledPage) -> None:
    output = without_headline(system.text(page), page.html)
    # Unlike WCXB's, many of these labels open with the headline.
    _, recall, f1 = overlap(output, without_headline(page.content, page.html), tokens)
    scores[f"{label}, F1"].append(f1)
    scores[f"{label} that lose over 10%"].append(recall < 0.9)


def _means(scores: dict[str, list]) -> Scores:
    return {name: mean(values) for name, values in scores.items()}


def _system(name: str, corpus: str, folds: Path | None) -> System:
    if name in _PEERS:
        return Peer(name)
    # Nothing is trained on the snippets.
    if corpus == "snippets" or folds is None:
        return Ours(lambda page: None)
    if name == _BY_CORPUS:
        return Ours(lambda page: folds / f"without-{corpus}.npz")
    return Ours(lambda page: folds / f"without-{page.fold}.npz")


def cpu_times(pages: list[LabelledPage], names: list[str]) -> dict[str, Scores]:
    systems = {_BY_HOST: lambda html: plainpage.convert(html).markdown, **_PEERS}
    timed = {name: systems[name] for name in names if name in systems}
    seconds = dict.fromkeys(timed, 0.0)
    for extract in timed.values():
        extract(pages[0].html)  # imports are not timed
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
            ("Author", found.author, page.author),
            ("Date", (found.published or "")[:10], (page.date or "")[:10]),
        ):
            if wanted:
                right[name].append(corpora.words(got or "") == corpora.words(wanted))
    return _means(right)


def main() -> None:
    installed = [name for name in _PEERS if importlib.util.find_spec(name)]
    names, parts = [_BY_HOST, _BY_CORPUS, *installed], [*MEASURES, "metadata", "time"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("manuals", type=Path)
    parser.add_argument("--folds", type=Path, help="without it, the shipped model reads every page")
    parser.add_argument("--systems", nargs="+", choices=names, default=names)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    wcxb = partial(corpora.load_wcxb, arguments.corpora / "wcxb")

    def report(columns: dict[str, Scores]) -> None:
        for measure in dict.fromkeys(name for own in columns.values() for name in own):
            values = [columns.get(name, {}).get(measure) for name in arguments.systems]
            cells = ["" if value is None else f"{value:.4f}" for value in values]
            print(f"| {measure} | {' | '.join(cells)} |", flush=True)

    print(f"| | {' | '.join(arguments.systems)} |\n{'| --- ' * (len(arguments.systems) + 1)}|")
    for corpus in (corpus for corpus in MEASURES if corpus in arguments.only):
        systems = {name: _system(name, corpus, arguments.folds) for name in arguments.systems}
        report({name: MEASURES[corpus](system, arguments) for name, system in systems.items()})
    if "metadata" in arguments.only:
        titles = {
            f"Title, {name}": score for name, score in title_scores(arguments.corpora).items()
        }
        report({_BY_HOST: titles | metadata_scores(wcxb())})
    if "time" in arguments.only:
        report(cpu_times(wcxb(), arguments.systems))


if __name__ == "__main__":
    main()
