from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from conftest import TINY, build, read
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import balanced_accuracy_score

from forgetting.analysis.accuracy import accuracy_loss, balanced_loss
from forgetting.analysis.recommendation import Trials, beats_guessing, choosing_part, recommend
from forgetting.config.jobs import in_order
from forgetting.config.presets import merge
from forgetting.experiments.parts.subtitles import describe_retraining


def simulate(rng, seeds, labels, losses, seed_spread, hurt=None):
    """Runs whose true losses, over all seeds and examples, are known.

    `losses` is by strategy. They fall on the class `hurt` alone, if there is one.
    """
    unsure = rng.random(len(labels)) < 0.2  # the rest are always right
    classes = np.unique(labels)
    share = 1 if hurt is None else (labels == hurt) * len(classes)

    def runs(loss):
        taste = rng.uniform(-0.2, 0.2, len(labels))  # each subset suits other examples
        shift = (rng.normal(0, seed_spread, (seeds, 1)) - loss * share) / 100 / 0.2
        return ~unsure | (rng.random((seeds, len(labels))) < 0.5 + taste + shift)

    pruned = {
        name: {10.0 * step: runs(loss) for step, loss in enumerate(curve, 1)}
        for name, curve in losses.items()
    }
    return Trials(runs(0), pruned, labels, classes)


def advise(trials, tolerance=1.0):
    return recommend(trials, choosing_part(trials.labels, 0), tolerance)


@pytest.mark.parametrize(
    ("seeds", "examples", "spread", "rare", "curve"),
    [
        (3, 2000, 0.3, None, [0.2, 1.01, 1.01]),
        (2, 2000, 1, None, [1.01, 1.01, 1.01]),
        (3, 10_000, 0.5, None, [1.01, 1.01, 1.01]),
        (5, 6000, 0.1, None, [0, 0.5, 0.9]),
        (3, 200, 0, None, [0.2, 1.01, 1.01]),
        (3, 6000, 0.1, 0.15, [1.01, 1.01, 1.01]),
    ],
)
def test_the_bound_holds_as_often_as_it_claims(seeds, examples, spread, rare, curve):
    """Three strategies are equally good, so the one that is chosen was the luckiest."""
    rng, trials, unsafe, missed = np.random.default_rng(0), 300, 0, 0
    labels = (np.arange(examples) < examples * (rare or 0.5)).astype(int)
    for _ in range(trials):
        runs = simulate(rng, seeds, labels, dict.fromkeys("abc", curve), spread, rare and 1)
        found = advise(runs)[0]
        truth = curve[round(found.assessed_percent / 10) - 1]
        unsafe += found.percent > 0 and truth > 1
        missed += found.balanced_loss_bound < truth or (not rare and found.loss_bound < truth)
    print(f"unsafe advice {unsafe / trials:.1%}, bound missed {missed / trials:.1%}")
    # 5%, within the simulation's own error
    assert max(unsafe, missed) <= scipy.stats.binom.ppf(0.95, trials, 0.05)


@pytest.mark.parametrize(
    ("examples", "losses", "expected"),
    [
        (50_000, {"auto": [0, 0.2, 3], "random": [0, 3, 5]}, ("auto", 20, "safe")),
        (50_000, {"auto": [0, 3, 3], "random": [0, 0, 0]}, ("random", 30, "safe")),
        (50_000, {"auto": [0, 3, 0]}, ("auto", 10, "safe")),
        (50_000, {"auto": [5], "random": [3]}, ("random", 0, "loses too much")),
        (100, {"auto": [0]}, ("auto", 0, "too little evidence")),
    ],
)
def test_the_strategy_and_the_percentage_are_measured(examples, losses, expected):
    trials = simulate(np.random.default_rng(0), 3, np.arange(examples) % 2, losses, 0.05)
    found = advise(trials)[0]
    assert (found.strategy, found.percent, found.verdict) == expected


def test_what_the_other_part_does_not_confirm_is_not_recommended():
    labels = np.arange(30_000) % 2
    full, confirming = np.ones((3, 30_000), bool), ~choosing_part(labels, 0)
    worse = full & ~(confirming & (np.arange(30_000) < 900))
    (found,) = advise(Trials(full, {"auto": {10: full, 20: worse}}, labels, np.arange(2)))
    assert (found.chosen_percent, found.percent) == (20, 10)


@given(st.integers(1, 40), st.integers(2, 5), st.integers(0, 999))
def test_a_few_test_examples_give_no_advice_and_no_loss_above_100(count, classes, seed):
    rng = np.random.default_rng(seed)
    labels, (full, pruned) = rng.integers(0, classes, count), rng.random((2, 2, count)) < 0.5
    (found,) = advise(Trials(full, {"auto": {50: pruned}}, labels, np.arange(classes)))
    bounds = found.choosing_bound, found.loss_bound, found.balanced_loss_bound
    assert found.percent == 0 and all(-100 <= bound <= 100 for bound in bounds)


def test_the_balanced_loss_is_that_of_scikit_learn_and_covers_a_class_with_no_test_example():
    rng = np.random.default_rng(0)
    labels = rng.choice(3, 3000, p=[0.8, 0.15, 0.05])
    full, pruned = rng.random((2, 3, 3000)) < np.array([0.9, 0.8])[:, None, None]
    scores = [
        np.mean([balanced_accuracy_score(labels, (labels + ~run) % 3) for run in runs])
        for runs in (full, pruned)
    ]
    found = balanced_loss(full, pruned, labels, np.arange(3))
    assert found.mean == pytest.approx(100 * (scores[0] - scores[1]))
    assert balanced_loss(full, full, labels, np.arange(4)).bound > 25
    even = balanced_loss(full, pruned, np.arange(3000) % 3, np.arange(3))
    assert even == pytest.approx(accuracy_loss(full, pruned))


def test_always_naming_the_largest_class_is_no_better_than_guessing():
    labels = (np.arange(5000) < 250).astype(int)
    assert not beats_guessing(np.tile(labels == 0, (3, 1)), labels)
    assert beats_guessing(np.tile(np.arange(5000) >= 150, (3, 1)), labels)


def test_a_removal_that_loses_a_rare_class_is_not_safe():
    rng = np.random.default_rng(0)
    rare = (rng.random(20_000) < 0.007).astype(int)
    x = rng.normal(size=(20_000, 5)) + np.outer(rare, [4.5, 0, 0, 0, 0])
    splits = {"x_train": x[:10_000], "x_test": x[10_000:]}
    names = np.array(["common", "=rare"])[rare]
    np.savez("rare.npz", **splits, y_train=names[:10_000], y_test=names[10_000:])
    removal = {"percentages": [95], "strategies": ["auto"]}
    plan = build({"dataset": "rare.npz", "removal": removal}, "pruning.html")

    def recall(strategy):
        runs = plan.candidates[strategy, 95]
        return np.mean([read(run)["test_correct"][rare[10_000:] == 1] for run in runs])

    assert recall("random") < 0.1 and recall("auto") > 0.7
    advice = pd.read_csv("results/tables/recommendation.csv", index_col="strategy")
    assert advice["loss_bound"]["random"] < 1  # accuracy alone would call it safe
    assert advice["verdict"]["random"] == "loses too much" and not advice["percent"].any()
    assert set(advice["smallest_class"]) == {"'=rare"}
    page = Path("results/pruning.html").read_text()
    assert "The smallest class, <b>=rare</b>" in page and "takes at least 150." in page


def test_a_cheap_model_ranks_and_judges_for_a_costly_one():
    removal = {"strategies": ["auto"], "training": {"model": "cnn", "epochs": 1}}
    plan = build(merge(TINY, {"removal": removal}), "figures/removal_curve.png")
    runs = [job for job in in_order(sum(plan.removal.values(), ())) if job.step == "train"]
    models = {(run.place.parent.name, read(run)["spec"]["recipe"]["model"]) for run in runs}
    assert models == {("scoring", "linear"), ("held_out", "linear"), ("retrained", "cnn")}
    assert "cnn · 1 epoch · 1 seed · ranked by linear" in describe_retraining(plan)
