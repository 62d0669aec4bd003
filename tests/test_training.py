"""Training learns, is repeatable, and made the shipped model."""

import importlib.util

import numpy as np
import pytest

from benchmarks.corpora import LabelledPage
from benchmarks.manuals import ManualPage, count_letters, manual_scores
from benchmarks.news import NewsPage
from benchmarks.products import ProductPage
from benchmarks.recipes import RecipePage
from benchmarks.threads import Post, ThreadPage
from plainpage.formats.html.choose import choose, features
from plainpage.formats.html.choose.network import SHIPPED, Network
from plainpage.model.options import Options
from tests.conftest import require
from tests.origin import PROSE
from training.examples import examples_of
from training.fingerprint import fits_the_features
from training.lessons import SitePage, lesson_of


def html(number):
    menu = "".join(f"<li><a href=/{n}>Menu {n}</a>" for n in range(3 + number % 3))
    text = "".join(f"<p>Note {number} {n}. {PROSE}</p>" for n in range(3 + number % 4))
    return f"<title>Tides</title><ul>{menu}</ul><main><h1>Tides</h1>{text}</main><p>Costs £4.50"


def manual(number):
    return ManualPage("a.html", "", html(number), f"manual{number}", 0, "main", "h1", None)


def wanted(lesson):
    pairs = zip(lesson.scan.layout.runs, lesson.targets * lesson.words, strict=True)
    return [run.text for run, words in pairs if words]


def test_each_corpus_labels_its_runs():
    notes = [f"Note 0 {n}. {PROSE}" for n in range(3)]
    article = LabelledPage("1", "", html(0), "article", "\n".join(notes))
    thread = ThreadPage("1", "", html(0), [Post(note, "", "") for note in notes])
    recipe = RecipePage("1", "", html(0), "\n".join(notes))
    for page in (
        manual(0),
        article,
        thread,
        recipe,
        NewsPage("Paper_1", "", html(0), "Tides", notes, []),
    ):
        assert wanted(lesson_of(page)) == notes
    assert wanted(lesson_of(ProductPage("1", "", html(0), ["4.5"]))) == ["Costs £4.50"]


def test_the_measure_of_a_manual_counts_loss_and_leak():
    notes = [f"Note 0 {n}. {PROSE}" for n in range(3)]
    whole = manual_scores([count_letters(manual(0), " ".join(notes))])
    assert whole == {"text kept": 1, "pages that lose over 5%": 0, "leak": 0}
    part = manual_scores([count_letters(manual(0), " ".join([*notes[:2], "Menu 1"]))])
    assert part["text kept"] == pytest.approx(2 / 3)
    assert part["pages that lose over 5%"] == 1
    assert part["leak"] > 0


def test_a_tiny_run(tmp_path):
    require(importlib.util.find_spec("torch"), "PyTorch")
    from training.fit import Recipe, fit

    recipe = Recipe(epochs=30, share_of_manuals=1, min_hosts_for_name=2, batch_pages=4)
    lessons = [lesson_of(manual(number)) for number in range(8)]
    pages = [(str(n), examples_of(lesson, [0, n])) for n, lesson in enumerate(lessons)]
    arrays, again = fit(pages, recipe, 1), fit(pages, recipe, 1)
    assert all(np.array_equal(arrays[name], again[name]) for name in arrays)

    np.savez(tmp_path / "model.npz", **arrays)
    unseen = lesson_of(manual(23))
    scores = choose(unseen.scan, Options(), Network(tmp_path / "model.npz")).scores
    known = unseen.words > 0
    assert ((scores > 0.5) == (unseen.targets > 0.5))[known].all()


def _swap_columns(monkeypatch):
    table = features._table
    monkeypatch.setattr(features, "_table", lambda first, *rest: table(first[::-1], *rest))


@pytest.mark.parametrize(
    "change",
    [
        _swap_columns,
        lambda patch: patch.setattr(features, "_LEADING_WORDS", 4),
        lambda patch: patch.setattr(features, "_IDEOGRAPH_WIDTH", 2),
    ],
)
def test_the_shipped_model_was_trained_on_these_features_and_no_others(change, monkeypatch):
    assert fits_the_features(SHIPPED)
    change(monkeypatch)
    assert not fits_the_features(SHIPPED)


def test_what_all_pages_of_a_site_say_is_chrome():
    def listing(start):
        cards = (f"<li><h3>Item {n}</h3><p>Note {n}. {PROSE}</p>" for n in range(start, start + 3))
        return f"<p>Free delivery</p><ul>{''.join(cards)}</ul><p>Page {start}</p>"

    lesson = lesson_of(SitePage("1", "", listing(0), [listing(3)]))
    assert wanted(lesson) == [f"Note {n}. {PROSE}" for n in range(3)]
    assert (lesson.targets[0], lesson.words[0], lesson.words[-1]) == (0, 2, 0)
