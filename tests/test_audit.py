import numpy as np
import scipy.stats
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
