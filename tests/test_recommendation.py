import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from conftest import TINY, build, read, study_of
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score

from forgetting.analysis.accuracy import accuracy_loss, balanced_loss
from forgetting.analysis.recommendation import Trials
from forgetting.config.jobs import in_order
from forgetting.config.presets import merge
from forgetting.core.errors import UserError
from forgetting.experiments.parts.subtitles import describe_retraining
from forgetting.experiments.search import Search
from forgetting.steps.verdicts import load_verdicts
from forgetting.workflow.here import make_here


def simulate(rng, labels, curve, seeds=3, folds=5, spread=0.1, hurt=None):
    """A search whose true losses, over all seeds, folds and examples, are the `curve`.

    They fall on the class `hurt` alone, if there is one. Each run's luck is of `spread` points,
    and that of each fold's ranking, which its seeds share, of 0.1.
    """
    unsure = rng.random(len(labels)) < 0.1  # the rest are always right
    classes = np.unique(labels)
    share = 1 if hurt is None else (labels == hurt) * len(classes)
    fold = rng.permutation(len(labels)) % folds

    def runs(loss):
        taste = rng.uniform(-0.2, 0.2, len(labels))  # each subset suits other examples
        luck = rng.normal(0, spread, (seeds, folds)) + rng.normal(0, 0.1, folds) * (folds > 1)
        chance = 0.5 + taste + (luck[:, fold] - loss * share) / 100 / 0.1
        right = ~unsure | (rng.random(chance.shape) < chance)
        return np.where(fold == np.arange(folds)[:, None], right[:, None], np.nan)

    right = {10 * step: runs(loss) for step, loss in enumerate([0, *curve])}
    first = {percent: of_all[:1] for percent, of_all in right.items()}
    near = Trials(first, labels, classes).near_the_answer(1)
    return Trials(first | {percent: right[percent] for percent in [0, *near]}, labels, classes)


JUST_OVER = [1.01] * 3


@pytest.mark.parametrize(
    ("examples", "rare", "curve", "design"),
    [
        (3000, 0.5, JUST_OVER, {}),
        (3000, 0.5, [-1, 0, 1.01], {"spread": 1}),
        (2000, 0.5, JUST_OVER, {"folds": 3, "seeds": 2, "spread": 0.5}),
        (3000, 0.2, JUST_OVER, {"hurt": 1}),
        (400, 0.5, JUST_OVER, {}),
        (3000, 0.5, JUST_OVER, {"folds": 1, "spread": 0.5}),
        (3000, 0.5, JUST_OVER, {"folds": 1, "seeds": 2, "spread": 1}),
    ],
)
def test_advice_is_unsafe_no_more_often_than_it_claims(examples, rare, curve, design):
    rng, repeats = np.random.default_rng(0), int(os.environ.get("FORGETTING_SIMULATIONS", 100))
    labels = (np.arange(examples) < examples * rare).astype(int)
    advised = (simulate(rng, labels, curve, **design).confirmed(1) for _ in range(repeats))
    unsafe = sum([0, *curve][int(percent) // 10] > 1 for percent in advised)
    print(f"unsafe advice {unsafe / repeats:.1%}")
    assert unsafe <= scipy.stats.binom.ppf(0.95, repeats, 0.05)  # within the simulation's error


@pytest.mark.parametrize(
    ("examples", "curve", "expected", "repeated"),
    [
        (30_000, [-1, -1, -1, -1, 3, 4], (40, 40, 40), [30, 40]),
        (30_000, [0, 1, -1, 3], (30, 30, 30), [20, 30]),  # a near miss does not hide what follows
        (30_000, [0, 3, 0], (10, 10, 10), [10]),  # a clear loss does
        (30_000, [3, 4], (0, 0, 0), []),
        (200, [0, 0], (0, 20, 20), [10, 20]),
    ],
)
def test_further_seeds_go_only_near_the_answer(examples, curve, expected, repeated):
    trials = simulate(np.random.default_rng(0), np.arange(examples) % 2, curve, spread=0)
    assert (trials.confirmed(1), trials.estimated(1), trials.possible(1)) == expected
    assert [p for p in trials.percentages if len(trials.right[p]) > 1] == repeated


@given(st.integers(1, 40), st.integers(2, 5), st.integers(0, 999))
def test_a_few_test_examples_give_no_advice_and_no_loss_above_100(count, classes, seed):
    rng = np.random.default_rng(seed)
    labels, right = rng.integers(0, classes, count), rng.random((2, 1, count)) < 0.5
    trials = Trials({0: right, 50: right[::-1]}, labels, np.arange(classes))
    assert not trials.confirmed(1) and 0 < trials.losses[50].bound <= 100


def test_where_folds_agree_the_bound_is_that_of_the_t_test():
    lost = np.tile(np.random.default_rng(0).integers(-1, 2, 2000), 2)
    tested = np.where(np.arange(4000) // 2000 == [[0], [1]], 1, np.nan)
    found = accuracy_loss(tested * (lost > 0), tested * (lost < 0))
    expected = scipy.stats.ttest_1samp(100 * lost, 0, alternative="less").confidence_interval()
    assert found.bound == pytest.approx(expected.high, abs=0.002)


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
    for right, expected in [(labels == 0, False), (np.arange(5000) >= 150, True)]:
        assert Trials({0: right[None, None]}, labels, np.arange(2)).beats_guessing == expected


def test_a_removal_that_loses_a_rare_class_is_not_safe():
    rng = np.random.default_rng(0)
    rare = (rng.random(20_000) < 0.007).astype(int)
    x = rng.normal(size=(20_000, 5)) + np.outer(rare, [4.5, 0, 0, 0, 0])
    splits = {"x_train": x[:10_000], "x_test": x[10_000:]}
    names = np.array(["common", "=rare"])[rare]
    np.savez("rare.npz", **splits, y_train=names[:10_000], y_test=names[10_000:])
    advice, tables = {}, ["tables/recommendation.csv", "tables/removal_loss.csv"]
    for strategy in ("auto", "random"):
        removal = {"percentages": [95], "strategies": [strategy], "estimator": "none"}
        build({"dataset": "rare.npz", "removal": removal}, *tables)
        advice[strategy] = pd.read_csv("results/tables/recommendation.csv").iloc[0]
    found = advice["random"]
    assert found["loss_bound"] < 1  # accuracy alone would call it safe
    assert (found["verdict"], found["smallest_class"]) == ("loses too much", "'=rare")
    losses = pd.read_csv("results/tables/removal_loss.csv")
    assert losses["worst_class_change"][1] == pytest.approx(-2 * found["balanced_loss"], abs=0.5)
    assert advice["auto"]["balanced_loss"] < found["balanced_loss"] - 30


def blobs(count=600, **more):
    rng = np.random.default_rng(0)
    y = np.arange(count) % 2
    x = rng.normal(size=(count, 4)) + y[:, None]
    np.savez("d.npz", x_train=x[:-100], y_train=y[:-100], x_test=x[-100:], y_test=y[-100:])
    return x, y, {"dataset": "d.npz", "seeds": [1, 2], "removal": {"percentages": [50]} | more}


def test_an_estimator_of_the_users_own_is_tested_on_each_fold_and_the_test_split():
    Path("mine.py").write_text(
        "from sklearn.linear_model import LogisticRegression\n"
        "def model():\n    return LogisticRegression(tol=1e-6)\n"
    )
    x, y, config = blobs(estimator="mine:model", folds=2, strategies=["random"])
    for job in Search(build(config, "tables/removal_loss.csv")).jobs[:2]:
        tested = read(job)["tested"]
        train = np.setdiff1d(range(600), tested)
        expected = (
            LogisticRegression(tol=1e-6).fit(x[train], y[train]).predict(x[tested]) == y[tested]
        )
        assert np.mean(read(job)["outcomes"][0]["correct"] == expected) > 0.98
        assert len(train) == 250 and train.max() < 500
    with pytest.raises(UserError, match="estimator needs vectors"):
        build(merge(TINY, {"seeds": [1, 2], "removal": {"estimator": "trees"}}), "pruning.html")


def test_what_a_fold_tests_sways_neither_its_ranking_nor_its_flags():
    x, y, config = blobs(folds=2)

    def behind_first_fold():
        study = study_of(**config, outcome=False)
        make_here(study, [job := Search(study.plan).jobs[0]])
        scores = read(job.inputs["scores"][0])
        suspicion = load_verdicts(job.inputs["audit"][0].path).train.suspicion[scores["ids"]]
        return read(job)["tested"], np.stack([scores["per_run"]["confidence"][0], suspicion])

    tested, before = behind_first_fold()
    x[tested] *= -3
    np.savez("d.npz", x_train=x[:-100], y_train=y[:-100], x_test=x[-100:], y_test=y[-100:])
    assert behind_first_fold()[1] == pytest.approx(before, abs=1e-4)


@pytest.mark.parametrize(
    ("count", "changes", "expected"),
    [
        (600, {}, ("boosted trees", 5, "auto")),
        (600, {"training": {"epochs": 3}}, ("mlp", 5, "auto")),
        (600, {"removal": {"estimator": "none", "strategies": "dual,ccs"}}, ("mlp", 5, "dual")),
        (50_000, {}, ("boosted trees", 1, "auto")),
    ],
)
def test_the_model_and_the_folds_suit_the_data(count, changes, expected):
    np.savez("d.npz", x=np.random.default_rng(0).normal(size=(count, 2)), y=np.arange(count) % 2)
    search = Search(study_of(dataset="d.npz", **changes).plan)
    assert (search.model, search.folds, search.strategy) == expected


def test_a_cheap_model_ranks_and_judges_for_a_costly_one():
    removal = {"strategies": ["auto"], "training": {"model": "cnn", "epochs": 1}}
    plan = build(merge(TINY, {"removal": removal}), "figures/removal_curve.png")
    runs = [job for job in in_order(sum(plan.removal.values(), ())) if job.step == "train"]
    models = {(run.place.parent.name, read(run)["spec"]["recipe"]["model"]) for run in runs}
    assert models == {("scoring", "linear"), ("held_out", "linear"), ("retrained", "cnn")}
    assert "cnn · 1 epoch · 1 seed · ranked by linear" in describe_retraining(plan)
