"""Statistics and scores against naive implementations of their definitions."""

import math
import statistics

import numpy as np
import pytest
import scipy.stats
from hypothesis import example, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import forgetting
from forgetting.analysis import correlation, scores
from forgetting.analysis.statistics import misclassification_margin


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=12)))
@example(np.array([[True, False]]))
@example(np.zeros((5, 3), bool))
def test_forgetting_statistics(correct):
    for index, history in enumerate(correct.T.tolist()):
        events = "".join("01"[right] for right in history).count("10")
        wrong_at = [time for time, right in enumerate(history, 1) if not right]
        assert forgetting.forgetting_events(correct)[index] == events
        assert forgetting.never_learned(correct)[index] == (True not in history)
        assert forgetting.forgetting_count(correct)[index] == (
            events if True in history else len(history)
        )
        assert forgetting.presentations_to_learn(correct)[index] == max(wrong_at, default=0)
        first = history.index(True) + 1 if True in history else math.nan
        assert forgetting.first_learned(correct)[index] == pytest.approx(first, nan_ok=True)


@pytest.mark.parametrize(
    ("epochs", "window", "early", "el2n_epoch"),
    [(1, 1, 1, 1), (2, 2, 2, 2), (12, 3, 6, 2), (200, 10, 30, 20)],
)
def test_later_scores(epochs, window, early, el2n_epoch):
    rng = np.random.default_rng(epochs)
    loss, margin, error = rng.exponential(1, (3, epochs, 7)).astype(np.float32)
    margin -= 1
    for i in range(7):
        p = [math.exp(-value) for value in loss[:, i]]
        windows = [p[start : start + window] for start in range(epochs - window + 1)]
        wrong = [m for m in margin[:, i].tolist() if m <= 0]
        expected = [
            (scores.confidence(loss), statistics.mean(p)),
            (scores.variability(loss), statistics.pstdev(p)),
            (scores.correctness(margin > 0), 1 - len(wrong) / epochs),
            (scores.aum(margin), statistics.mean(margin[:, i].tolist())),
            (scores.el2n(error), error[el2n_epoch - 1, i]),
            (scores.dyn_unc(loss), statistics.mean(map(statistics.pstdev, windows))),
            (
                scores.dual(loss),
                statistics.mean(
                    (1 - statistics.mean(w)) * statistics.pstdev(w)
                    for w in windows[: early - window + 1]
                ),
            ),
            (misclassification_margin(margin > 0, margin), statistics.mean(wrong or [0])),
        ]
        for ours, naive in expected:
            assert ours[i] == pytest.approx(naive, abs=1e-5)


@given(st.integers(0, 1000))
def test_spearman_with_ties(seed):
    a, b = np.random.default_rng(seed).integers(0, 4, (2, 30)).astype(float)
    a[0] = np.nan
    assert correlation.spearman(a, b) == pytest.approx(scipy.stats.spearmanr(a[1:], b[1:])[0])
