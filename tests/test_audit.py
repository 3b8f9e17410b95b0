"""The label audit, on data whose wrong labels are known."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from conftest import build, files, read, study_of
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.special import log_softmax
from sklearn.datasets import make_classification
from sklearn.metrics import f1_score, roc_auc_score

import forgetting
from forgetting import Recorder
from forgetting.analysis.labels import boosting, dynamics, held_out, kernel
from forgetting.analysis.labels.folds import assign_folds
from forgetting.analysis.scaling import Scaled, fit_scaling
from forgetting.data.dataset import load_examples
from forgetting.experiments import plan as planning

RNG = np.random.default_rng(0)
TRUTH, NOISE, WRONG = RNG.integers(0, 2, 1500), RNG.normal(size=(1500, 5)), RNG.random(1500) < 0.05
APART = np.outer(TRUTH, [1, 0, 0, 0, 0])


def audit(config, *more):
    """The summary, and the table of issues by id."""
    build({"seeds": [1]} | config, "summary.json", "tables/label_issues.csv", *more)
    issues = pd.read_csv("results/tables/label_issues.csv")
    assert issues["suspicion"].dropna().is_monotonic_decreasing
    return json.loads(Path("results/summary.json").read_text()), issues.sort_values("id")


def table(x, labels, **more):
    pd.DataFrame(x).add_prefix("f").assign(**more, label=labels).to_csv("t.csv", index=False)
    return {"dataset": "t.csv"}


def first_finding(page):
    return Path("results", page).read_text().partition("<li")[2].partition("</li>")[0]


def test_wrong_labels_that_a_network_memorises_are_found_and_counted(fashion):
    is_shoe = np.isin(fashion["y_train"][:1500], [5, 7, 9])
    np.savez("d.npz", x=fashion["x_train"][:1500].reshape(1500, -1), y=is_shoe ^ WRONG)
    summary, issues = audit({"dataset": "d.npz"})
    assert f1_score(WRONG, issues["flagged"]) > 0.9
    assert summary["wrong_low"] <= WRONG.sum() <= summary["wrong_high"] < 2 * WRONG.sum()
    assert summary["flagged"] == issues["flagged"].sum() and summary["examples"] == 1500
    right, wrong = issues["wrong_probability"].groupby(WRONG).mean()
    assert right < 0.01 and wrong > 0.6
    assert summary["accuracy"] == pytest.approx(100 - 100 * WRONG.mean(), abs=1)
    assert summary["guessing_accuracy"] == pytest.approx(100 - 100 * (is_shoe ^ WRONG).mean())


def test_flipped_labels_of_images_are_found_and_corrected_in_both_splits(fashion):
    rng, truth, x = np.random.default_rng(0), fashion["y_train"][:4000], fashion["x_train"][:4000]
    wrong = rng.random(4000) < 0.2
    y = np.where(wrong, (truth + rng.integers(1, 10, 4000)) % 10, truth)
    np.savez("d.npz", x_train=x[:3000], y_train=y[:3000], x_test=x[3000:], y_test=y[3000:])
    summary, train = audit({"dataset": "d.npz"}, "tables/test_label_issues.csv")
    test = pd.read_csv("results/tables/test_label_issues.csv").sort_values("id")
    assert summary["test_flagged"] == test["flagged"].sum()
    for issues, rows in [(train, slice(3000)), (test, slice(3000, None))]:
        assert issues["label"].tolist() == y[rows].tolist()
        assert roc_auc_score(wrong[rows], issues["suspicion"]) > 0.97
        assert f1_score(wrong[rows], issues["flagged"]) > 0.75
        assert (issues["suggested_label"] == truth[rows])[
            issues["flagged"] & wrong[rows]
        ].mean() > 0.75


def test_one_wild_cell_hides_no_column():
    x = NOISE + 8 * APART
    x[7, 0] = 999_999
    assert f1_score(WRONG, audit(table(x, TRUTH ^ WRONG))[1]["flagged"]) > 0.95


def test_where_nothing_was_learned_nothing_is_flagged_or_advised():
    config = table(NOISE, TRUTH) | {
        "seeds": [1, 2],
        "removal": {"percentages": [20], "tolerance": 20, "folds": 1},
    }
    summary, issues = audit(config, "report.html", "pruning.html")
    assert not summary["learned"] and not issues["flagged"].any()
    assert summary["accuracy"] < 55 and summary["wrong_high"] == 1500
    assert summary["notes"][0].startswith("Nothing was learned")
    for page in ("report.html", "pruning.html"):
        assert "Nothing was learned" in first_finding(page)
        assert "You can remove" not in (text := Path("results", page).read_text())
        assert "To measure how many can be dropped" not in text
    advice = pd.read_csv("results/tables/recommendation.csv")
    assert set(advice["verdict"]) == {"nothing learned"}
    assert not advice[["percent", "estimated_percent"]].any(axis=None)


def test_a_column_that_gives_the_label_away_is_named():
    labels = TRUTH ^ WRONG
    summary, issues = audit(table(NOISE + 8 * APART, labels, outcome_code=labels))
    assert "'outcome_code'" in summary["notes"][1] and f1_score(WRONG, issues["flagged"]) > 0.95
    reasons = np.where(labels, "none", np.resize(["late", "lost"], 1500))  # no mere copy
    summary, _ = audit(table(NOISE + 8 * APART, labels, reason=reasons), "report.html")
    assert [leak[:40] for leak in summary["leaks"]] == ["The column 'reason' gives the label away"]
    assert summary["wrong_high"] == 1500
    assert "gives the label away" in first_finding("report.html")
    assert "To measure how many can be dropped" in Path("results/report.html").read_text()


def test_a_column_that_is_blank_for_one_class_gives_the_label_away():
    summary, _ = audit(table(NOISE, TRUTH, paid=np.where(TRUTH, NOISE[:, 0] ** 2, np.nan)))
    assert [leak[:38] for leak in summary["leaks"]] == ["The column 'paid' gives the label away"]


def test_separable_classes_are_unforgettable_and_not_flagged():
    summary, _ = audit(table(NOISE + 20 * APART, TRUTH), "tables/forgetting_histogram.csv")
    assert pd.read_csv("results/tables/forgetting_histogram.csv")["unforgettable_percent"][0] > 98
    assert (summary["flagged"], summary["wrong_low"], summary["accuracy"]) == (0, 0, 100)


def test_auto_drops_the_reports_flags_and_they_owe_nothing_to_held_out_examples():
    x, labels = NOISE + 8 * APART, TRUTH ^ WRONG
    config = table(x, labels) | {"outcome": False}
    _, issues = audit(config, "subsets/auto-10.csv")
    subset, plan = pd.read_csv("results/subsets/auto-10.csv"), study_of(**config).plan
    flagged = set(issues["id"][issues["flagged"]])
    assert len(flagged) > 60 and len(subset) == 1350 and not flagged & set(subset["id"])
    held_out = load_examples(files(plan.data)).split(plan.holdout)[1]
    x[held_out] *= -1
    _, after = audit(table(x, labels) | {"outcome": False})
    trained_on = np.setdiff1d(range(1500), held_out)
    assert after["flagged"].iloc[held_out].sum() > issues["flagged"].iloc[held_out].sum()
    pd.testing.assert_frame_equal(*(t.set_index("id").loc[trained_on] for t in (issues, after)))


def test_folds_give_the_same_in_one_job_or_in_five(monkeypatch):
    config = table(NOISE[:200] + APART[:200], TRUTH[:200]) | {"training": {"model": "mlp"}}
    (together,) = build(config, "summary.json").audit.inputs["runs"]
    monkeypatch.setattr(planning, "SMALL_SECONDS", 0)
    apart = build(config, "summary.json").audit.inputs["runs"]
    np.testing.assert_equal([read(run)["folds"][0] for run in apart], read(together)["folds"])


def test_a_narrow_table_needs_no_network_and_any_number_of_cores_gives_the_same():
    data = NOISE + 3 * APART, TRUTH ^ WRONG
    one, three = (forgetting.audit(data, output=f"on{n}", cores=n) for n in (1, 3))
    for name, found in one.tables.items():
        pd.testing.assert_frame_equal(found, three.tables[name], check_exact=True)
    assert not Path("on1/runs").exists() and "gradient boosting" in one.report.read_text()


def test_with_too_many_logits_labels_are_judged_from_dynamics(monkeypatch):
    monkeypatch.setattr(planning, "MAX_LOGITS", 100)
    summary, issues = audit(table(NOISE + 8 * APART, TRUTH ^ WRONG), "report.html")
    assert summary["accuracy"] is None and f1_score(WRONG, issues["flagged"]) > 0.9


@pytest.mark.parametrize("is_balanced", [False, True])
def test_recorded_runs_with_a_rare_class(is_balanced):
    torch.manual_seed(0)
    truth = (torch.arange(5000) < 50).long()
    x, labels = torch.randn(5000, 5) + 6 * truth[:, None] * torch.eye(5)[0], truth.clone()
    labels[40:60] = 1 - labels[40:60]  # ten each way
    model = torch.nn.Sequential(torch.nn.Linear(5, 32), torch.nn.ReLU(), torch.nn.Linear(32, 2))
    optimizer, recorder = torch.optim.SGD(model.parameters(), 0.05, 0.9), Recorder(5000)
    for _ in range(12):
        weights = 1 / labels.bincount()[labels]
        order = weights.multinomial(5000, True) if is_balanced else torch.randperm(5000)
        for ids in order.split(100):
            optimizer.zero_grad()
            recorder.record(ids, logits := model(x[ids]), labels[ids])
            torch.nn.functional.cross_entropy(logits, labels[ids]).backward()
            optimizer.step()
    recorder.save("run.pkl")
    summary, issues = audit({"runs": "run.pkl"})
    assert f1_score(labels != truth, issues["flagged"]) > 0.6
    assert summary["wrong_low"] <= 20 <= summary["wrong_high"]


def test_wrong_labels_stand_out_although_a_long_run_memorised_them():
    margin = np.random.default_rng(0).normal(5, 1, (100, 500))
    margin[:8, :50] -= 9
    run = {"ids": np.arange(500), "presentations": np.full(500, 100), "margin": margin}
    assert margin.mean(axis=0).min() > 3
    focused = dynamics.focused_margin(run | {"correct": margin > 0})
    assert np.flatnonzero(focused < 0).tolist() == list(range(50))


@given(st.integers(0, 1000))
def test_folds_are_stratified_and_keep_copies_together(seed):
    labels, groups = np.repeat([0, 1, 1], [10, 145, 145]), np.r_[range(155), range(10, 155)]
    folds = assign_folds(labels, groups, seed)
    assert (folds[10:155] == folds[155:]).all() and np.bincount(folds[:10]).tolist() == [2] * 5


def test_the_kernels_scores_ignore_an_examples_own_label_and_its_copys(monkeypatch):
    monkeypatch.setattr(kernel, "PENALTIES", np.array([0.1]))
    x, ids = np.float32(NOISE[:100] + APART[:100]), np.arange(100)
    x[1], copies = x[0], np.r_[0, 0, ids[2:]]

    def scores(first_label):
        labels, vectors = (
            np.r_[first_label, first_label, TRUTH[2:100]],
            Scaled(x, ids, fit_scaling(x, ids)),
        )
        return kernel.kernel_scores(vectors, labels, copies, 2, np.random.default_rng(0))

    np.testing.assert_allclose(scores(0)[:2], scores(1)[:2], atol=1e-3)
    assert np.abs(scores(0) - scores(1)).max() > 0.03


@given(st.integers(0, 1000), st.sampled_from([0.5, 0.01]))
def test_random_scores_never_count_as_learned(seed, share):
    rng = np.random.default_rng(seed)
    labels = (np.arange(1000) < 1000 * share).astype(int)
    assert not held_out.is_learned(rng.standard_t(2, (1000, 2)), labels)
    assert held_out.is_learned(rng.normal(size=(1000, 2)) + 4 * np.eye(2)[labels] + [9, 0], labels)


@given(arrays(int, array_shapes(min_dims=2, max_dims=2), elements=st.integers(0, 3)))
def test_most_common(rows):
    assert (dynamics.most_common(rows) == pd.DataFrame(rows).mode().iloc[0]).all()


@pytest.mark.parametrize("factor", [0.0, 0.7, 100.0])
def test_label_losses_are_the_cross_entropy(factor):
    expected = -log_softmax(factor * NOISE, axis=1)[np.arange(len(TRUTH)), TRUTH]
    np.testing.assert_allclose(held_out.label_losses(NOISE, TRUTH)(factor), expected, atol=1e-9)


def test_boosting_has_fewer_folds_only_where_no_model_loses_a_row():
    rows = (1_000, 133_000, 134_000, 150_000, 199_999, 200_000, 5_000_000)
    assert [boosting.folds_needed(count) for count in rows] == [5, 5, 4, 3, 3, 2, 2]


def test_wrong_labels_among_many_classes_do_not_derail_the_trees():
    shape = {"n_informative": 8, "n_redundant": 0, "n_classes": 26, "class_sep": 2.5}
    x, labels = make_classification(3000, 8, **shape, flip_y=0.05, random_state=0)
    x, ids = x.astype(np.float32), np.arange(len(x))
    logits = boosting.boosted_logits(Scaled(x, ids, fit_scaling(x, ids)), labels, ids % 2, 26)
    assert -logits[ids, labels].mean() < 1.2  # it is 1.1, and 1.3 without their penalty


def test_a_table_with_two_folds_of_trees_is_judged_as_well(monkeypatch):
    monkeypatch.setattr(boosting, "MAX_FITTED", 500)
    np.savez("t.npz", x=NOISE + 6 * APART, y=TRUTH ^ WRONG)
    _, issues = audit({"dataset": "t.npz"})
    assert f1_score(WRONG, issues["flagged"]) > 0.9
