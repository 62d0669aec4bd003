"""Training learns, is repeatable, and writes a file that only its own feature code will load."""

import importlib.util

import numpy as np
import pytest

from benchmarks.corpora import LabelledPage
from benchmarks.manuals import ManualPage, count_letters, manual_scores
from benchmarks.news import NewsPage
from benchmarks.products import ProductPage
from plainpage.formats.html.choose import choose, features, measures
from plainpage.formats.html.choose.network import SHIPPED, Network
from tests.conftest import require
from tests.origin import PROSE
from training.examples import examples_of
from training.lessons import lesson_of


def html(number):
    menu = "".join(f"<li><a href=/{n}>Menu {n}</a>" for n in range(3 + number % 3))
    text = "".join(f"<p>Note {number} {n}. {PROSE}</p>" for n in range(3 + number % 4))
    return f"<title>Tides</title><ul>{menu}</ul><main><h1>Tides</h1>{text}</main><p>Costs £4.50"


def manual(number):
    return ManualPage(f"manual{number}", "a.html", 0, html(number), "main", "h1", None)


def wanted(lesson):
    pairs = zip(lesson.source.layout.runs, lesson.targets * lesson.words, strict=True)
    return [run.text for run, words in pairs if words]


def test_each_corpus_labels_its_runs():
    notes = [f"Note 0 {n}. {PROSE}" for n in range(3)]
    article = LabelledPage("1", "", "article", html(0), "\n".join(notes), None, None, None)
    for page in (manual(0), article, NewsPage("Paper_1", "", html(0), "Tides", notes, [])):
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

    recipe = Recipe(epochs=20, share_of_manuals=1, min_hosts_for_name=2, averaging=0.8)
    lessons = [lesson_of(manual(number)) for number in range(16)]
    pages = [(lesson.site, examples_of(lesson, [0, n])) for n, lesson in enumerate(lessons)]
    arrays, again = fit(pages, recipe, 1), fit(pages, recipe, 1)
    assert all(np.array_equal(arrays[name], again[name]) for name in arrays)

    np.savez(tmp_path / "model.npz", **arrays)
    unseen = lesson_of(manual(23))
    scores = choose(unseen.source, Network(tmp_path / "model.npz")).scores
    known = unseen.words > 0
    assert ((scores > 0.5) == (unseen.targets > 0.5))[known].all()


def _swap_two_columns(monkeypatch):
    columns = features._group_columns
    monkeypatch.setattr(
        features, "_group_columns", lambda *a: [*columns(*a)[1::-1], *columns(*a)[2:]]
    )


@pytest.mark.parametrize(
    "change",
    [
        _swap_two_columns,
        lambda patch: patch.setattr(features, "_LEADING_WORDS", 8),
        lambda patch: patch.setattr(features, "_PAGE_TYPES", ("article",)),
        lambda patch: patch.setattr(measures, "_IDEOGRAPH_WIDTH", 2),
    ],
)
def test_a_model_for_other_features_is_refused(change, monkeypatch):
    Network(SHIPPED)
    change(monkeypatch)
    with pytest.raises(ValueError, match="trained on other features"):
        Network(SHIPPED)
