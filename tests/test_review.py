"""A review is evidence: it counts the wrong labels, and ranks the rest again."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from conftest import study_of
from hypothesis import given
from hypothesis import strategies as st

import forgetting
from forgetting.analysis.labels import spot_check
from forgetting.analysis.labels.spelling import misspellings
from forgetting.config import paths
from forgetting.config.jobs import in_order

CLASSES = np.array(["apple", "pear", "plum"])
RNG = np.random.default_rng(0)
KIND = np.arange(1500) % 15  # five kinds in each class
X = RNG.normal(size=(15, 12))[KIND] * 3 + RNG.normal(size=(1500, 12))
TRUTH = CLASSES[KIND % 3]
HIDDEN = KIND == 0  # all of one kind of apple are called pears
TABLE = pd.DataFrame(X).add_prefix("x").assign(label=np.where(HIDDEN, "pear", TRUTH))


def audit(table=TABLE, **settings):
    return forgetting.audit(table, seeds=[1], columns={"group": "none"}, **settings)


def reviewed(rows, **more):
    return rows.assign(corrected_label=TRUTH[rows["id"]], **more)


def test_a_spot_check_counts_and_finds_a_consistent_error():
    first = audit()
    assert not first.issues["flagged"][HIDDEN].any() and "review the spot check" in repr(first)
    assert not first.summary["measured"] and first.summary["wrong_low"] == 0
    sample = first.tables["spot_check"]
    assert list(sample) == ["split", "id", "name", "label", "chance"] and len(sample) == 100
    second = audit(corrections=reviewed(sample))
    left = HIDDEN & ~np.isin(np.arange(1500), sample["id"])
    assert second.summary["measured"] and "by a spot check of 100" in repr(second)
    assert 0 < second.summary["wrong_low"] <= left.sum() <= second.summary["wrong_high"] < 300
    assert (
        left[
            np.argsort(-second.issues["suspicion"].mask(second.issues["reviewed"]))[: left.sum()]
        ].mean()
        > 0.9
    )
    pd.testing.assert_frame_equal(second.tables["spot_check"], sample)


def test_decisions_in_bulk_or_on_chosen_examples_measure_nothing():
    first = audit()
    in_bulk = audit(corrections=reviewed(sample := first.tables["spot_check"], bulk="yes"))
    assert not in_bulk.summary["measured"]
    assert np.allclose(in_bulk.issues["suspicion"], first.issues["suspicion"])
    assert not audit(corrections=reviewed(sample[::2])).summary["measured"]
    assert audit(corrections=reviewed(sample[:30].drop(sample.index[7]))).summary["measured"]


@pytest.mark.parametrize("count", [3, 10, 40])
def test_a_review_of_nothing_but_errors_moves_only_their_look_alikes(count):
    first = audit()
    found = audit(corrections=reviewed(first.issues[HIDDEN][:count]))
    flagged = found.issues["flagged"]
    assert flagged[HIDDEN][count:].mean() > min(count / 10, 0.8) and flagged[~HIDDEN].mean() < 0.03
    assert set(found.issues["suggested_label"][flagged & HIDDEN]) == {"apple"}
    assert found.summary["accuracy"] == first.summary["accuracy"]


def test_a_new_round_trains_nothing():
    TABLE.to_csv("t.csv", index=False)
    Path("review.csv").write_text("id,label,decision\n1,pear,keep\n")
    config = {"dataset": "t.csv", "seeds": [1], "training": {"model": "mlp"}}
    before, after = (
        {job.path: job.step for job in in_order([study_of(**c).job(paths.page("report"))])}
        for c in (config, config | {"corrections": "review.csv"})
    )
    assert {after[path] for path in after.keys() - before} == {"correct", "learn", "neighbours"}


@pytest.mark.parametrize("rate", [0, 0.002, 0.03, 0.3])
@pytest.mark.parametrize("is_seen", [True, False])
def test_the_range_holds_where_errors_are_rare_or_unseen_and_the_reviewer_stops(rate, is_seen):
    rng = np.random.default_rng(0)
    wrong = rng.random(5000) < rate
    probabilities, held = rng.beta(1 + 8 * wrong * is_seen, 8), []
    for seed in range(200):
        sample = spot_check.draw(probabilities, np.ones(5000, bool), seed)
        found = wrong[sample.ids]
        at_third_error = max(spot_check.FEWEST, np.searchsorted(found.cumsum(), 3) + 1)
        ranges = (
            spot_check.count(sample, found[:n], ~found[:n]) for n in (100, 25, at_third_error)
        )
        held.append([low <= wrong.sum() <= high for low, high in ranges])
    assert np.mean(held, axis=0).min() >= 0.9


def test_with_equal_chances_the_range_is_poissons():
    sample, wrong = spot_check.Sample(np.arange(100), np.full(100, 0.01), 0.01), np.arange(100) < 4
    expected = 100 * scipy.stats.chi2.ppf([0.05, 0.95], [8, 10]) / 2
    assert spot_check.count(sample, wrong, ~wrong) == pytest.approx(expected, abs=1)


def test_chances_give_unbiased_counts():
    probabilities, usable = np.linspace(0, 1, 1000), np.arange(1000) % 5 > 0
    samples = [spot_check.draw(probabilities, usable, seed) for seed in range(300)]
    assert all(usable[sample.ids].all() for sample in samples)
    counts = [np.sum((sample.ids < 300) / sample.chances) for sample in samples]
    assert np.mean(counts) == pytest.approx(240, rel=0.04)


@given(st.integers(1, 100), st.integers(0, 99))
def test_a_small_dataset_is_counted_exactly(count, seed):
    rng = np.random.default_rng(seed)
    sample, wrong = (
        spot_check.draw(rng.random(count), np.ones(count, bool)),
        rng.random(count) < 0.2,
    )
    assert spot_check.count(sample, wrong[sample.ids], ~wrong[sample.ids]) == (wrong.sum(),) * 2


def test_a_spot_check_with_gaps_says_why_it_does_not_count():
    found = audit(corrections=reviewed(audit().tables["spot_check"].iloc[:60:2]))
    assert not found.summary["measured"] and "does not count yet" in repr(found)


def test_two_swapped_letters_are_a_misspelling():
    labels = np.repeat([0, 1], [200, 4])
    assert [found[:2] for found in misspellings(["two", "tow"], labels, 0 * labels)] == [(1, 0)]


def test_misspelt_classes_are_named_and_flagged():
    table = TABLE.assign(label=TRUTH.astype(object))
    table.loc[[0, 3, 6], "label"], table.loc[[1, 4], "label"] = "aple", "pear tree"
    found = audit(table)
    assert "look misspelt, and are flagged: 'aple' for 'apple', 'pear tree' for 'pear'" in repr(
        found
    )
    flagged = found.issues.query("flagged")
    assert flagged["id"].tolist() == [0, 1, 3, 4, 6] and flagged["wrong_probability"].min() > 0.7
    assert flagged["suggested_label"].tolist() == TRUTH[flagged["id"]].tolist()


@pytest.mark.parametrize(
    ("classes", "predicted"),
    [(["level 1", "level 11"], 0), (["apple", "fig"], 0), (["pear", "peas"], 1), (["A", "A+"], 0)],
)
def test_a_rare_class_is_no_misspelling(classes, predicted):
    labels = np.repeat([0, 1], [200, 4])
    assert not list(misspellings(classes, labels, labels * predicted))
