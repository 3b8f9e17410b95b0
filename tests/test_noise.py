"""The model of label noise, on labels that were drawn from known models, and on whole audits."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from conftest import build
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, softmax
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import f1_score
from sklearn.preprocessing import normalize

import forgetting
from forgetting.analysis.labels import discriminant, noise
from forgetting.analysis.labels.verdict import LEAST_FLAGGED, flags, judge
from forgetting.analysis.scaling import Scaled, fit_scaling
from forgetting.auditing import outcomes


def drawn(logits, rng):
    return (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)


def clusters(count, num_classes, apart, rng):
    truth = rng.integers(0, num_classes, count)
    return rng.normal(size=(count, num_classes)) + apart * np.eye(num_classes)[truth], truth


@pytest.mark.parametrize("num_classes", [2, 10])
def test_the_slip_rate_and_the_temperature_are_recovered(num_classes):
    rng = np.random.default_rng(0)
    logits = 2 * rng.normal(size=(30_000, num_classes))
    slips = rng.random(len(logits)) < 0.15
    labels = np.where(slips, rng.integers(0, num_classes, len(logits)), drawn(logits / 0.5, rng))
    fitted = noise.fit_labels(logits, labels)
    assert (fitted.slip_rate, fitted.temperature) == pytest.approx((0.15, 0.5), rel=0.1)


@pytest.mark.parametrize("looseness", [1, 1.5, 3])
def test_probabilities_are_those_of_labels_that_were_drawn_from_the_model(looseness):
    rng, count = np.random.default_rng(0), 200_000
    odds, lots = 3 * rng.normal(size=count), rng.random((5, count))
    truth = lots[0] < expit(looseness * odds)
    labels = np.where(lots[1] < 1 / looseness**2, lots[0], lots[2]) < expit(odds)
    labels = np.where(lots[3] < 0.1, lots[4] < 0.5, labels).astype(int)
    logits = np.column_stack([np.zeros(count), odds])
    stated = noise.wrong_probability(logits, labels, noise.Noise(0.1, 1, looseness))
    found = pd.DataFrame({"stated": stated, "true": labels != truth})
    by_fifth = found.groupby((5 * stated).astype(int)).mean()
    np.testing.assert_allclose(by_fifth["stated"], by_fifth["true"], atol=0.03)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=30))
def test_no_threshold_has_a_better_expected_f1(values):
    probabilities = np.array(values)

    def expected_f1(chosen):
        return 2 * probabilities[chosen].sum() / (chosen.sum() + probabilities.sum() + 1e-12)

    others = [probabilities >= least for least in values if least > LEAST_FLAGGED]
    best = max(map(expected_f1, others), default=0)
    assert expected_f1(flags(probabilities)) >= best - 1e-9
    assert (probabilities[flags(probabilities)] > LEAST_FLAGGED).all()


@pytest.mark.parametrize("blur", [1.2, 2, 3])
def test_a_good_model_finds_look_alike_errors_however_many_there_are(blur):
    """The annotators see what the model sees, through noise: 9, 29 and 50% are wrong."""
    rng = np.random.default_rng(0)
    logits, truth = clusters(5000, 10, 4.5, rng)
    labels = (logits + blur * rng.normal(size=logits.shape)).argmax(axis=1)
    found, wrong = judge(logits, labels, True, False), labels != truth
    assert f1_score(wrong, found.flagged) > 0.9
    assert found.wrong_probability.sum() == pytest.approx(wrong.sum(), rel=0.2)


def test_the_errors_of_a_good_model_on_clean_labels_are_not_flagged():
    logits, truth = clusters(5000, 10, 3.5, np.random.default_rng(0))
    assert (logits.argmax(axis=1) != truth).sum() > 150
    assert judge(logits, truth, True, False).flagged.sum() < 10


@given(st.integers(0, 1000), st.integers(1, 12), st.integers(2, 4), st.sampled_from([0, 1, 1e4]))
def test_tiny_and_extreme_splits_get_probabilities(seed, count, num_classes, scale):
    rng = np.random.default_rng(seed)
    logits = np.float32(scale * rng.normal(size=(count, num_classes)))
    found = judge(logits, rng.integers(0, num_classes, count), True, False)
    assert ((found.wrong_probability >= 0) & (found.wrong_probability <= 1)).all()


def test_the_discriminant_is_scikit_learns_and_never_sees_its_own_fold():
    rng = np.random.default_rng(0)
    labels, ids = rng.choice(3, 200, p=[0.6, 0.3, 0.1]), np.arange(240)
    x = np.float32(rng.normal(size=(240, 20)) + np.eye(20)[np.resize(labels, 240)])
    vectors, folds = Scaled(x, ids, fit_scaling(x, ids)), ids[:200] % 2
    found, points = (
        discriminant.discriminant_logits(vectors, labels, folds, 3),
        normalize(vectors[ids]),
    )
    oracle = LinearDiscriminantAnalysis("lsqr", shrinkage=discriminant.SHRINKAGE)
    expected = [
        oracle.fit(points[:200][folds != fold], labels[folds != fold]).decision_function(points)
        for fold in (0, 1)
    ]
    own = np.array(expected)[folds, ids[:200]]
    expected = np.vstack([own, np.mean(expected, axis=0)[200:]])
    np.testing.assert_allclose(softmax(found, axis=1), softmax(expected, axis=1), atol=1e-3)


def customers(width=6):
    """Whether each left is a coin toss, with a chance that the columns give."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3000, width))
    return x, rng.random(3000) < expit(1.3 * x[:, 0] + x[:, 1] - 1.3), rng


def surprises(summary):
    return [note for note in summary["notes"] if "a surprise and not a mistake" in note]


def test_the_surprises_of_an_outcome_are_not_flagged_unless_people_gave_the_labels():
    x, left, _ = customers()
    table = pd.DataFrame(x).add_prefix("f").assign(HasChurned=left)
    by_name, told = forgetting.audit(table, "HasChurned"), forgetting.audit((x, left), outcome=True)
    for found in (by_name, told):
        assert found.summary["accuracy"] < 85 and found.summary["flagged"] < 15
        assert "taken for an outcome" in surprises(found.summary)[0]
    assigned = forgetting.audit(table, "HasChurned", outcome=False).summary
    assert assigned["flagged"] > 100 and not surprises(assigned)


@pytest.mark.parametrize(("width", "expected"), [(6, True), (40, True), (320, False)])
def test_the_label_of_any_table_may_be_an_outcome(width, expected):
    x, left, _ = customers(width)
    summary = forgetting.audit((x[:800], left[:800])).summary
    assert summary["may_be_outcomes"] == bool(surprises(summary)) == expected


@pytest.mark.parametrize(
    ("name", "expected"),
    [("default.payment", True), ("is_readmitted", True), ("conversation", False), ("type", False)],
)
def test_names_of_outcomes(name, expected):
    examples = SimpleNamespace(table=SimpleNamespace(label_column=name))
    assert outcomes.is_named_as_one(examples) == expected


def test_a_weak_model_does_not_take_the_rarer_outcome_for_slips():
    rng = np.random.default_rng(0)
    odds = rng.normal(-0.9, 0.5, 1000)
    labels = (rng.random(1000) < expit(np.maximum(odds, -1.1))).astype(int)
    assert judge(np.column_stack([0 * odds, odds]), labels, True, True).flagged.sum() < 10


def test_a_clean_rare_class_that_is_partly_known_is_not_flagged():
    rng = np.random.default_rng(0)
    odds = np.concatenate([rng.normal(-6, 0.3, 3900), rng.normal(0, 2, 100)])
    labels = (rng.random(4000) < expit(odds)).astype(int)
    assert judge(np.column_stack([0 * odds, odds]), labels, True, False).flagged.sum() < 20


def test_a_rare_class_that_is_never_chosen_is_not_flagged_whole():
    rng = np.random.default_rng(0)
    odds = rng.normal(-3.3, 0.7, 4000)
    labels = (rng.random(4000) < expit(odds)).astype(int)
    flagged = judge(np.column_stack([0 * odds, odds]), labels, True, False).flagged
    assert labels.sum() > 150 and flagged[labels == 1].mean() < 0.25


def test_a_small_clean_test_split_is_judged_like_the_training_data():
    x, left, _ = customers()
    flags = []
    for rows in np.split(np.arange(1500, 1620), 3):
        np.savez("d.npz", x_train=x[:1500], y_train=left[:1500], x_test=x[rows], y_test=left[rows])
        flags.append(forgetting.audit("d.npz", outcome=True).summary["test_flagged"])
    assert sum(flags) <= 1


def test_wrong_labels_do_not_decide_whether_a_label_may_be_an_outcome():
    x, _, rng = customers()
    x[:, 0] += 3 * np.sign(x[:, 0])
    labels, wrong = x[:, 0] > 0, rng.random(len(x)) < 0.15
    clean, noisy = (forgetting.audit((x, y)) for y in (labels, labels ^ wrong))
    assert surprises(clean.summary) == surprises(noisy.summary) != []
    assert f1_score(wrong, noisy.issues["flagged"]) > 0.95


def test_auto_keeps_flags_that_may_be_surprises():
    x, _, rng = customers()
    x[:, 0] += 3 * np.sign(x[:, 0])
    is_surprise = rng.random(len(x)) < 0.05
    np.savez("d.npz", x=x, y=(x[:, 0] > 0) ^ is_surprise)

    def share_kept(**settings):
        build({"dataset": "d.npz", "seeds": [1]} | settings, "subsets/auto-30.csv")
        subset = pd.read_csv("results/subsets/auto-30.csv")
        return is_surprise[subset["id"]].mean()

    assert share_kept() > 0.025 and share_kept(outcome=False) < 0.005


def test_a_weak_model_claims_no_number_of_wrong_labels(fashion):
    data = fashion["x_train"][:300], fashion["y_train"][:300]
    found = forgetting.audit(data, training={"model": "linear", "epochs": 3}, seeds=[1])
    assert found.summary["learned"] and found.summary["accuracy"] < 75
    assert found.summary["wrong_low"] == 0 and not found.summary["measured"]
    assert any("Clean labels may get as many flags" in note for note in found.summary["notes"])
    assert "still wrong" not in repr(found) and "review the spot check" in repr(found)


def test_logits_that_say_next_to_nothing_do_not_loosen_the_labels(monkeypatch):
    logits, labels = clusters(300, 3, 1.5, np.random.default_rng(0))
    for temperature, is_loose in [(2, True), (noise.HOTTEST, False)]:
        monkeypatch.setattr(noise, "fit_labels", lambda *_, t=temperature: noise.Noise(0.05, t))
        assert (noise.fit(logits, labels, False).looseness > 1) == is_loose


def test_no_more_labels_are_slips_than_the_surest_examples_allow():
    """The model is right where it is sure, and worse than chance elsewhere."""
    rng = np.random.default_rng(0)
    labels, is_sure = rng.integers(0, 3, 900), rng.random(900) < 0.4
    chosen = np.where(is_sure, labels, (labels + 1) % 3)
    logits = np.eye(3)[chosen] * np.where(is_sure, 10, 1)[:, None] + rng.normal(0, 0.1, (900, 3))
    assert noise.fit_labels(logits, labels).slip_rate < 0.03
