from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from conftest import TINY, build
from hypothesis import given
from hypothesis import strategies as st

from forgetting.analysis import recommendation, selection
from forgetting.config import catalog
from forgetting.core import store
from forgetting.steps.select import Pool, prune, without_window

STRATEGIES = [*catalog.NAMED, "el2n", "aum_band", "dyn_unc_ccs", "aum_sampling"]


def pool(name, labels, seed=0, **columns):
    rng, strategy = np.random.default_rng(seed), catalog.strategy(name)
    random = {column: rng.integers(0, 5, len(labels)) / 4 for column in strategy.columns}
    random |= {"suspicion": rng.random(len(labels)), "flagged": rng.random(len(labels)) < 0.1}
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


def simulate(rng, seeds, examples, losses, seed_spread):
    """Runs whose true losses, over all seeds and examples, are known."""
    unsure = rng.random(examples) < 0.2  # the rest are always right

    def runs(loss):
        taste = rng.uniform(-0.2, 0.2, examples)  # each subset suits other examples
        shift = (rng.normal(0, seed_spread, (seeds, 1)) - loss) / 100 / 0.2
        return ~unsure | (rng.random((seeds, examples)) < 0.5 + taste + shift)

    return runs(0), {10.0 * step: runs(loss) for step, loss in enumerate(losses, 1)}


@pytest.mark.parametrize(
    ("seeds", "examples", "spread"), [(3, 2000, 0.3), (2, 2000, 1), (3, 200, 0), (5, 4000, 0.5)]
)
def test_the_bound_holds_as_often_as_it_claims(seeds, examples, spread):
    rng, labels, trials = np.random.default_rng(0), np.zeros(examples, int), 500
    choosing, losses = recommendation.choosing_half(labels, 0), [0.2, 1.01, 1.01, 1.01]
    unsafe = missed = 0
    for _ in range(trials):
        found = recommendation.recommend(
            *simulate(rng, seeds, examples, losses, spread), labels, choosing, 1.0
        )
        unsafe += found.percent > 10
        missed += found.loss_bound < losses[round(found.assessed_percent / 10) - 1]
    print(f"unsafe advice {unsafe / trials:.1%}, bound missed {missed / trials:.1%}")
    assert max(unsafe, missed) <= scipy.stats.binom.ppf(
        0.95, trials, 0.05
    )  # 5%, within the simulation's own error


@pytest.mark.parametrize(
    ("examples", "losses", "percent", "verdict"),
    [
        (50_000, [0, 0.2, 3], 20, "safe"),
        (50_000, [3], 0, "loses too much"),
        (100, [0], 0, "too little evidence"),
    ],
)
def test_verdicts(examples, losses, percent, verdict):
    labels = np.arange(examples) % 2
    runs = simulate(np.random.default_rng(0), 3, examples, losses, 0.05)
    found = recommendation.recommend(*runs, labels, recommendation.choosing_half(labels, 0), 1.0)
    assert (found.percent, found.verdict) == (percent, verdict)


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


def test_auto_sheds_wrong_labels_first_then_the_easy_end_then_both_ends():
    rng = np.random.default_rng(0)
    margin = np.concatenate([np.full(100, -8.0), np.linspace(0.1, 10, 1900)])
    correctness = np.clip(0.3 + margin / 6, 0, 1)

    def kept(percent):
        return selection.auto(
            -margin,
            20 * (100 - percent),
            rng,
            correctness,
            -margin,
            margin < 0,
            np.zeros(2000, int),
        )

    assert set(kept(5)) == set(range(100, 2000))
    assert 100 <= kept(50).min() < 110 and kept(50).max() < 1500
    assert kept(90).min() > 200 and kept(90).max() < 1800


def test_auto_leaves_an_easy_class_its_share():
    margin, labels = np.linspace(1, 10, 1000), np.arange(1000) // 50
    kept = selection.auto(
        -margin, 300, np.random.default_rng(0), np.ones(1000), -margin, margin < 0, labels
    )
    assert np.bincount(labels[kept]).tolist() == [15] * 20
