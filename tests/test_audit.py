import numpy as np
import pandas as pd
import scipy.stats
from conftest import build
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from hypothesis.strategies import integers

from forgetting.analysis import audit


@given(arrays(int, array_shapes(min_dims=2, max_dims=2), elements=integers(0, 3)))
def test_most_common(rows):
    assert (audit.most_common(rows) == scipy.stats.mode(rows).mode).all()


def test_wrong_labels_are_found_although_a_long_run_memorised_them():
    margin = np.random.default_rng(0).normal(5, 1, (100, 500))
    margin[:8, :50] -= 9
    run = {
        "ids": np.arange(500),
        "presentations": np.full(500, 100),
        "correct": margin > 0,
        "margin": margin,
    }
    assert margin.mean(axis=0).min() > 3
    assert np.flatnonzero(
        audit.judge(audit.focused_margin(run), np.zeros(500, int))[1]
    ).tolist() == list(range(50))


def test_a_rare_class_is_not_flagged_for_being_rare():
    labels, margin = np.repeat([0, 1], [998, 2]), np.full(1000, 4.0)
    margin[[0, 998, 999]], margin[1] = -5, np.nan
    assert np.flatnonzero(audit.judge(margin, labels)[1]).tolist() == [0]


def test_examples_that_are_only_slow_to_learn_are_not_flagged():
    margin = np.linspace(1, 30, 60)[:, None] + np.zeros(30)
    margin[:3, :5] = -0.4
    run = {
        "ids": np.arange(30),
        "presentations": np.full(30, 60),
        "correct": margin > 0,
        "margin": margin,
    }
    assert not audit.judge(audit.focused_margin(run), np.zeros(30, int))[1].any()


def test_flipped_labels_are_found_and_corrected(fashion):
    rng, truth = np.random.default_rng(0), fashion["y_train"][:3000]
    wrong = rng.random(3000) < 0.2
    np.savez(
        "d.npz",
        x=fashion["x_train"][:3000],
        y=np.where(wrong, (truth + rng.integers(1, 10, 3000)) % 10, truth),
    )
    build({"dataset": "d.npz", "seeds": [1]}, "tables/label_issues.csv")
    assert pd.read_csv("results/tables/label_issues.csv")["suspicion"].is_monotonic_decreasing
    issues = pd.read_csv("results/tables/label_issues.csv").sort_values("id")
    flagged, suspicion = issues["flagged"].to_numpy(), issues["suspicion"].to_numpy()
    assert (
        scipy.stats.mannwhitneyu(suspicion[wrong], suspicion[~wrong])[0]
        / (wrong.sum() * (~wrong).sum())
        > 0.97
    )
    assert 2 * (flagged & wrong).sum() / (flagged.sum() + wrong.sum()) > 0.8
    assert (issues["suggested_label"] == truth)[flagged & wrong].mean() > 0.75
