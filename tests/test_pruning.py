from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.optimize
import scipy.special
import scipy.stats
import torch
from conftest import TINY, build
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from forgetting import Recorder
from forgetting.analysis import coverage, scores, selection
from forgetting.config import catalog
from forgetting.core import store
from forgetting.core.errors import UserError
from forgetting.steps.select import Pool, prune, without_window

STRATEGIES = [*catalog.NAMED, "el2n", "aum_band", "dyn_unc_ccs", "aum_sampling"]


def pool(name, labels, seed=0, **columns):
    rng, strategy = np.random.default_rng(seed), catalog.strategy(name)
    random = {column: rng.integers(0, 5, len(labels)) / 4 for column in strategy.columns}
    random |= {"suspicion": rng.random(len(labels)), "flagged": rng.random(len(labels)) < 0.1}
    random["points"] = rng.integers(0, 3, (len(labels), 2)).astype(np.float32)
    return Pool(labels, random | columns, rng, strategy, catalog.SELECTORS[strategy.selector])


@given(
    st.sampled_from(STRATEGIES),
    st.booleans(),
    st.integers(3, 300),
    st.floats(0, 99.9),
    st.integers(0, 99),
)
def test_a_subset_has_its_size_and_every_class(name, balanced, count, percent, seed):
    labels = np.minimum(np.arange(count), 2)  # two classes of one
    kept = prune(pool(name + "_balanced" * balanced, labels, seed), percent)
    assert len(set(kept)) == len(kept) == max(3, count - round(count * percent / 100))
    assert set(labels[kept]) == {0, 1, 2}


def test_strategies_are_named_for_what_goes_first():
    values, labels = np.array([3.0, 0, 9, 1]), np.zeros(4, int)
    for name, expected in [
        ("least_forgotten", {0, 2}),
        ("most_forgotten", {1, 3}),
        ("aum", {1, 3}),
    ]:
        assert set(prune(pool(name, labels, forgetting_count=values, aum=values), 50)) == expected
    assert set(without_window(pool("random", labels, forgetting_count=values), 50, 0.5)) == {1, 2}


def test_balanced_classes_are_as_even_as_they_can_be():
    labels = np.repeat([0, 1, 2], [4, 46, 50])
    assert np.bincount(labels[prune(pool("auto_balanced", labels), 60)]).tolist() == [4, 18, 18]


def test_band_and_ccs():
    rng, hardness = np.random.default_rng(0), np.arange(10_000.0)
    band = selection.band(hardness, 2000, rng)
    assert 4000 <= band.min() < 4020 and 8980 < band.max() < 9000
    skewed = hardness**2
    kept = selection.ccs(skewed, 1000, rng)
    assert kept.max() < 7000 and set(np.histogram(skewed[kept], 50, (0, skewed[6999]))[0]) == {20}


def test_dual_sampling_draws_by_score_times_a_beta_density():
    rng, score, p = np.random.default_rng(0), np.linspace(0.1, 1, 12), np.linspace(0.95, 0.4, 12)
    b = 15 * (1 - p[2:].mean()) * (1 - (11 / 12) ** 4)
    weight = score * scipy.stats.beta.pdf(p, 16 - b, b)
    draws = np.concatenate([selection.beta_sampling(score, 1, rng, p) for _ in range(5000)])
    assert np.bincount(draws, minlength=12) / 5000 == pytest.approx(weight / weight.sum(), abs=0.02)


def test_a_score_of_the_users_own():
    Path("my_scores.py").write_text("def last_loss(loss):\n    return loss[-1]\n")
    plan = build(
        TINY | {"scores": {"last": "my_scores:last_loss"}},
        "tables/examples.csv",
        "subsets/last-12.5.csv",
    )
    loss = store.read_pickle(plan.scoring[0].path)["loss"][-1]
    assert pd.read_csv("results/tables/examples.csv")["last"].to_numpy() == pytest.approx(
        loss, rel=1e-5
    )
    assert set(pd.read_csv("results/subsets/last-12.5.csv")["id"]) == set(np.argsort(loss)[38:])


def test_ccs_bins_the_probability_margin():
    logits = np.random.default_rng(0).normal(0, 3, (6, 50, 4))  # the label is class 0
    p = scipy.special.softmax(logits, axis=2)
    found = scores.probability_margin(-np.log(p[..., 0]), logits[..., 0] - logits[..., 1:].max(2))
    assert found == pytest.approx((p[..., 0] - p[..., 1:].max(2)).mean(axis=0))
    assert catalog.strategy("ccs") == catalog.Strategy("probability_margin", -1, "ccs")


@given(st.integers(1, 60), st.integers(0, 99))
def test_chances_follow_the_weights_up_to_certainty(keep, seed):
    weights = np.random.default_rng(seed).lognormal(0, 3, 60)
    factor = scipy.optimize.brentq(lambda f: np.minimum(1, f * weights).sum() - keep + 1e-9, 0, 1e9)
    assert coverage.chances(weights, keep) == pytest.approx(np.minimum(1, factor * weights))


def test_covering_gives_each_region_its_share_more_exactly_than_chance_does(monkeypatch):
    rng = np.random.default_rng(0)
    regions = rng.permutation(3000) % 30
    points = 10 * rng.normal(size=(30, 8))[regions] + rng.normal(size=(3000, 8))
    weights, due = np.where(regions < 15, 3.0, 1), np.repeat([15, 5], 15)
    for block, error in [(3000, 1), (1000, 2)]:  # a random draw is out by about 8
        monkeypatch.setattr(coverage, "BLOCK", block)
        kept = coverage.cover(points, np.zeros(3000, int), weights, 300)
        assert len(set(kept)) == 300 and np.abs(np.bincount(regions[kept]) - due).max() <= error


def auto(confidence, labels, percent, points=None, early=None, flagged=None):
    flagged = np.zeros(len(labels), bool) if flagged is None else flagged
    points = confidence[:, None] if points is None else points
    early, keep = confidence if early is None else early, len(labels) * (100 - percent) // 100
    return selection.auto(-confidence, keep, None, early, -confidence, flagged, labels, points)


def test_auto_sheds_wrong_labels_first_then_the_easy_end_then_both_ends():
    confidence, labels = np.linspace(0.01, 0.999, 2000), np.zeros(2000, int)
    flagged = np.arange(2000) % 20 == 0
    assert set(auto(confidence, labels, 5, flagged=flagged)) == set(np.flatnonzero(~flagged))
    half, tenth = (confidence[auto(confidence, labels, percent)] for percent in (50, 90))
    assert np.mean(half > 0.95) < 0.02 and np.mean(half < 0.3) > 0.1
    assert np.mean(tenth > 0.95) < 0.04 and np.mean(tenth < 0.3) < 0.05


def test_a_small_subset_goes_by_what_was_learned_before_the_run_memorised():
    early, labels = np.linspace(0.01, 0.99, 2000), np.zeros(2000, int)
    assert np.median(early[auto(0.9 + early / 10, labels, 90, early=early)]) > 0.6


def test_auto_leaves_an_easy_class_a_share_and_a_rare_class_more_than_its_own():
    labels = np.repeat([0, 1, 2], [1000, 980, 20])
    confidence = np.array([0.9999, 0.98, 0.6])[labels]
    points = np.random.default_rng(0).normal(size=(2000, 3))
    easy, _, rare = np.bincount(labels[auto(confidence, labels, 90, points)])
    assert easy >= 33 and rare == 20


def test_auto_does_not_move_the_boundary_between_classes_that_overlap():
    """Choosing by how hard the label is would: it swaps the classes where they mix."""
    rng = np.random.default_rng(0)
    x = rng.normal(-1, 1.5, (6000, 1))
    chance = scipy.special.expit(2 * x[:, 0])
    labels = (rng.random(6000) < chance).astype(int)
    for percent in (30, 60, 90):
        kept = auto(np.where(labels, chance, 1 - chance), labels, percent, x)
        fit = LogisticRegression().fit(x[kept], labels[kept])
        assert fit.coef_.item() > 1.5 and abs(fit.intercept_.item() / fit.coef_.item()) < 0.15


def test_auto_refuses_recorded_runs_of_another_dataset():
    recorder = Recorder(50)
    recorder.record(np.arange(50), torch.randn(50, 2), np.arange(50) % 2)
    recorder.save("run.pkl")
    np.savez("d.npz", x=np.random.default_rng(0).normal(size=(30, 3)), y=np.arange(30) % 2)
    with pytest.raises(UserError, match="The runs have 50 examples, but the dataset has 30"):
        build({"runs": "run.pkl", "dataset": "d.npz"}, "subsets/auto-50.csv")
