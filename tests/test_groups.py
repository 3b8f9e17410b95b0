"""Examples that go together, by group or in time."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import build, prepared, read, study_of
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from sklearn.datasets import load_breast_cancer, load_digits, load_wine
from sklearn.linear_model import Ridge
from sklearn.metrics import f1_score

import forgetting
from forgetting.analysis.accuracy import accuracy_loss
from forgetting.analysis.grouping import Grouping
from forgetting.analysis.labels import held_out, kernel
from forgetting.config.specs import NAMES, NEAR_COPIES, ORDER, Holdout
from forgetting.core.errors import UserError
from forgetting.data.examples import Examples
from forgetting.data.sources.survey import survey
from forgetting.experiments.search import Search
from forgetting.steps.verdicts import load_verdicts


def columns(values):
    return pd.DataFrame(values).add_prefix("x")


def visits(seed=0, signal=0):
    """Eight rows for each of 100 patients, whose labels are coin tosses."""
    rng, person = np.random.default_rng(seed), np.repeat(np.arange(100), 8)
    is_severe = rng.integers(0, 2, 100)[person]
    x = rng.normal(size=(100, 12))[person] + rng.normal(0, 0.25, (800, 12))
    x[:, 0] += signal * is_severe
    labels = np.array(["mild", "severe"])[is_severe]
    return columns(x).assign(patient_id=[f"P{n:03}" for n in person], label=labels)


def shuffled(table):
    return table.sample(frac=1, random_state=0).reset_index(drop=True)


def hours(seed=0):
    walk = np.random.default_rng(seed).normal(size=(2000, 9)).cumsum(axis=0)
    level = walk[:, 0] - pd.Series(walk[:, 0]).rolling(300, 1, center=True).mean()
    dates = pd.date_range("2024-01-01", periods=2000, freq="h")
    return columns(walk[:, 1:]).assign(date=dates, label=np.where(level > 0, "high", "low"))


def folding_of(table, **columns):
    table.to_csv("table.csv", index=False)
    return study_of(dataset="table.csv", columns=columns).plan.survey.folding


@pytest.mark.parametrize("seed", range(3))
def test_patients_whose_labels_are_coin_tosses_teach_nothing(seed):
    found = forgetting.audit(shuffled(visits(seed)))
    assert found.summary["folds"] == "group" and not found.summary["learned"]
    assert found.summary["accuracy"] < 65 and not found.summary["leaks"]
    assert "Folds are by 'patient_id', because a quick model scores 100.0% on random" in repr(found)


def test_neighbouring_rows_go_together_without_an_id():
    found = forgetting.audit(visits().drop(columns="patient_id")).summary
    assert found["folds"] != "random" and not found["learned"] and found["accuracy"] < 65


def test_drifting_hours_get_folds_by_time_in_any_order():
    found = forgetting.audit(shuffled(hours()))
    assert found.summary["folds"] == "time" and "Folds are by 'date'" in repr(found)
    assert found.summary["accuracy"] < 65 and not found.summary["learned"]


def test_a_later_test_split_is_shown_and_a_disagreement_comes_first():
    later = hours().assign(split=["train"] * 1500 + ["test"] * 500)
    found = forgetting.audit(later)
    assert f"on the test split, {found.summary['test_accuracy']:.1f}%" in repr(found)
    assert found.summary["accuracy"] < 70 and found.summary["test_accuracy"] < 70
    found = forgetting.audit(later, columns={"time": "none"})
    assert found.summary["folds"] == "random" and found.summary["accuracy"] > 90
    assert repr(found).splitlines()[0].endswith("They disagree.")


def test_what_holds_for_new_patients_is_still_learned():
    found = forgetting.audit(shuffled(visits(signal=2.5))).summary
    best = 89.4  # the normal distribution at 2.5 / 2
    assert found["learned"] and found["folds"] == "group" and 75 < found["accuracy"] < best + 5


@pytest.mark.parametrize(
    ("change", "settings", "by"),
    [
        (shuffled, {"ignore": ["patient_id"]}, "patient_id"),
        (lambda t: shuffled(t.assign(patient_id=t.index // 8)), {}, "patient_id"),
        (lambda t: shuffled(t.rename(columns={"patient_id": "mouse"})), {}, "mouse"),
        (
            lambda t: shuffled(t.assign(patient_id=[f"M{i // 8}_{i % 8}" for i in t.index])),
            {},
            NAMES,
        ),
        (lambda t: shuffled(t.drop(columns="patient_id")), {}, NEAR_COPIES),
        (lambda t: t.sort_values("label", kind="stable").drop(columns="patient_id"), {}, ORDER),
    ],
)
def test_groups_are_noticed_however_they_show(change, settings, by):
    folding = folding_of(change(visits()), **settings)
    assert folding.by == by and folding.kind == "group" and folding.grouped < folding.random - 20
    examples = prepared("table.csv", columns=settings)[0]
    assert {column for column, _ in examples.features} == {f"x{n}" for n in range(12)}


@pytest.mark.parametrize("load", [load_wine, load_breast_cancer, load_digits])
@pytest.mark.parametrize("by", [[], ["label"], ["x2"], ["label", "x2"]])
def test_independent_rows_change_nothing_however_they_are_sorted(load, by):
    rng, (x, y) = np.random.default_rng(0), load(return_X_y=True)
    days = pd.Timestamp("2020") + pd.to_timedelta(rng.integers(0, 900, len(y)), "D")
    table = columns(x).assign(joined=days, store_id=rng.integers(0, 40, len(y)), label=y)
    table = shuffled(table).sort_values(by, kind="stable")
    table.loc[rng.random(len(y)) < 0.05, "label"] = 0
    assert folding_of(table) is None
    assert "read.groups" not in study_of(dataset="table.csv").plan.given.methods


def test_texts_of_one_author_stay_together():
    rng = np.random.default_rng(0)
    habits, labels = rng.integers(0, 5000, (60, 6)), rng.integers(0, 2, 60)
    rows = [
        (
            " ".join(f"w{n}" for n in [*rng.choice(habits[a], 4), *rng.integers(0, 50, 4)]),
            f"a{a}",
            labels[a],
        )
        for a in rng.integers(0, 60, 600)
    ]
    pd.DataFrame(rows, columns=["text", "author", "label"]).to_csv("posts.csv", index=False)
    assert survey("posts.csv", {}).folding.by == "author"


def save_scenes(name):
    """Six frames of each of 40 scenes, whose classes are arbitrary."""
    rng = np.random.default_rng(0)
    for scene in range(40):
        picture = rng.integers(40, 200, (16, 16))
        for frame in range(6):
            path = Path("scenes", "ab"[scene % 2], name(scene, frame))
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(np.uint8(picture + rng.integers(0, 40, (16, 16)))).save(path)


@pytest.mark.parametrize(
    ("name", "settings", "by"),
    [
        ("scene{}_{}.png".format, {}, NAMES),
        ("{}/{}.png".format, {}, NAMES),
        ("{:02}{}.png".format, {}, ORDER),
        ("{1}-s{0}.png".format, {"group": r"-s(\d+)"}, r"-s(\d+)"),
    ],
)
def test_frames_of_one_scene_stay_together(name, settings, by):
    save_scenes(name)
    config = {"dataset": "scenes", "columns": settings, "training": {"model": "linear"}}
    plan = build(config, "summary.json")
    assert plan.survey.folding.by == by and load_verdicts(plan.audit.path).train.accuracy < 75


def test_settings_keep_groups_whole_and_hold_out_the_latest():
    table = visits().assign(seen=np.arange(800) // 8 + np.arange(800) % 8).sample(frac=1)
    table.to_csv("table.csv", index=False)
    patients, seen = table["patient_id"].to_numpy(), table["seen"].to_numpy()
    for settings in (
        {"group": "patient_id"},
        {"time": "seen", "group": "none"},
        {"group": "patient_id", "time": "seen"},
    ):
        examples = prepared("table.csv", columns=settings)[0]
        train, held = examples.split(Holdout(20, 0))
        assert 130 <= len(held) <= 190
        if by_group := settings["group"] != "none":
            assert "patient_id" not in dict(examples.features)
            assert not set(patients[train]) & set(patients[held])
            assert pd.Series(examples.folds(train, 0)).groupby(patients[train]).nunique().max() == 1
        if "time" in settings:
            assert seen[train].max() < seen[held].min() + 8 * by_group


def test_groups_that_cross_the_users_splits_are_named():
    table = visits(signal=2).assign(split="train")
    table.loc[(table.index >= 720) | table.index.isin([0, 9]), "split"] = "test"
    found = forgetting.audit(table, columns={"group": "patient_id"})
    assert "2% of the test split belongs to groups" in repr(found)
    assert "By 'patient_id', they are 'P000', 'P001'." in repr(found)


def test_pred_probs_from_random_folds_are_questioned():
    table = shuffled(visits())
    probabilities = 0.1 + 0.8 * pd.get_dummies(table["label"])
    found = forgetting.audit(table, pred_probs=probabilities)
    assert found.summary["folds"] is None
    assert "its accuracy is too high. Folds should be by 'patient_id'" in repr(found)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"group": "patient"}, "patient_id"),
        ({"group": "label"}, "label"),
        ({"time": "patient_id"}, "must hold dates or numbers"),
        ({"group": "arm"}, "at least 3 different values"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, message):
    with pytest.raises(UserError, match=message):
        folding_of(visits().assign(arm=np.arange(800) // 400), **settings)


def test_no_run_of_the_pruning_advice_sees_a_held_out_patient():
    (table := shuffled(visits(signal=2.5))).to_csv("table.csv", index=False)
    config = {"dataset": "table.csv", "seeds": [1, 2], "training": {"epochs": 5}}
    plan = build(config | {"removal": {"percentages": [50], "folds": 2}}, "pruning.html")
    patients, tested = table["patient_id"], []
    for job in Search(plan).jobs[:2]:
        scoring = read(job.inputs["scores"][0].inputs["runs"][0])
        tested += list(held := read(job)["tested"])
        assert set(patients[held]).isdisjoint(patients[scoring["ids"]])
    assert sorted(tested) == list(range(800))
    advice = pd.read_csv("results/tables/recommendation.csv").iloc[0]
    assert not advice["percent"] and advice["smallest_class_examples"] < 50  # patients, not rows
    assert "too few groups" in Path("results/pruning.html").read_text()


@given(st.integers(0, 999), st.integers(2, 400), st.integers(2, 5))
def test_a_fold_in_time_learns_only_from_its_past(seed, moments, folds):
    times = np.random.default_rng(seed).integers(0, moments, 500)
    examples = Examples("table", {"train": 500}, times % 2, [], [], grouping=Grouping(times, True))
    parts = [examples.split(Holdout(20, 0, folds, fold)) for fold in range(folds)]
    assert all(times[train].max() < times[held].min(initial=moments) for train, held in parts)
    tested = np.concatenate([held for _, held in parts])
    assert sorted(tested) == np.flatnonzero(times >= times[tested].min()).tolist()


@given(st.integers(0, 999), st.integers(3, 400), st.integers(2, 6), st.booleans())
def test_units_stay_whole_and_every_class_is_trained_on(seed, count, classes, is_time):
    rng = np.random.default_rng(seed)
    grouping, labels = Grouping(rng.integers(0, count, 500), is_time), rng.zipf(2, 500) % classes
    folds, held = grouping.folds(labels, seed, 5), grouping.held_out(labels, 20, seed)
    for part in (folds, held):
        assert pd.Series(part).groupby(grouping.units).nunique().max() == 1
    assert set(labels[~held]) == set(labels) and 2 <= len(set(folds)) <= 5
    assert not is_time or (np.diff(folds[np.argsort(grouping.units)]) >= 0).all()


def test_the_kernel_leaves_folds_out_as_a_refit_would():
    rng, folds = np.random.default_rng(0), np.arange(120) // 30
    x = rng.normal(size=(120, 7)) + folds[:, None]
    y = x[:, :2] + rng.normal(size=(120, 2)) + (folds % 2)[:, None]
    x, y = x - x.mean(axis=0), y - y.mean(axis=0)

    def refitted(penalty):
        fits = (Ridge(penalty).fit(x[folds != f], y[folds != f]) for f in range(4))
        return np.vstack([fit.predict(x[folds == f]) for f, fit in enumerate(fits)])

    penalties = kernel.PENALTIES * (x**2).sum() / len(x)
    expected = min(map(refitted, penalties), key=lambda found: np.sum((found - y) ** 2))
    weights, offsets = kernel._leave_folds_out(x, y, folds, 4)
    found = np.einsum("ni,nij->nj", x, weights[folds]) + offsets[folds]
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_luck_with_a_few_patients_is_not_taken_for_learning():
    rng, patients = np.random.default_rng(0), np.repeat(np.arange(40), 50)
    draws = [
        (rng.normal(size=(40, 2))[patients], rng.integers(0, 2, 40)[patients]) for _ in range(100)
    ]
    assert sum(held_out.is_learned(*draw) for draw in draws) > 15
    assert sum(held_out.is_learned(*draw, patients) for draw in draws) == 0


def test_the_bound_on_a_loss_holds_where_whole_patients_are_lost():
    rng, grouping = np.random.default_rng(0), Grouping(np.repeat(np.arange(60), 40))
    full, missed = np.ones((3, 2400), bool), np.zeros(2)
    for _ in range(300):
        pruned = full & (rng.random(60) > 0.05)[grouping.units]
        missed += [accuracy_loss(full, pruned, given).bound < 5 for given in (None, grouping)]
    assert missed[0] > 0.2 * 300 and missed[1] <= 0.05 * 300


@pytest.mark.parametrize("settings", [{}, {"group": "patient_id"}])
def test_a_group_may_be_a_level_of_the_index(settings):
    table = shuffled(visits().assign(visit=np.arange(800) % 8)).set_index(["patient_id", "visit"])
    assert "Folds are by 'patient_id'" in repr(forgetting.audit(table, columns=settings))


def test_a_date_may_be_the_index():
    assert forgetting.audit(shuffled(hours()[:800]).set_index("date")).summary["folds"] == "time"


def test_a_name_that_only_gives_the_label_away_is_a_group():
    table = visits().rename(columns={"patient_id": "cow"})
    table.iloc[:, :12] = np.random.default_rng(0).normal(size=(800, 12))
    assert folding_of(shuffled(table)).by == "cow"


def test_setting_the_time_still_keeps_patients_whole():
    folding = folding_of(shuffled(visits().assign(day=np.arange(800) % 40)), time="day")
    assert folding.title == "'day', with whole groups by 'patient_id'"
    examples = prepared("table.csv", columns={"time": "day"})[0]
    assert len(set(examples.grouping.units)) == 100


def test_spellings_of_an_id_are_one_group_and_weak_groups_are_named():
    ids = np.array([f"{n // 8}{'.0' * (n % 2)}" for n in range(800)], object)
    table = visits().assign(patient_id=np.where(np.arange(800) < 80, "", ids))
    table.loc[792:, "label"] = "rare"
    table.to_csv("table.csv", index=False)
    examples = prepared("table.csv", columns={"group": "patient_id"})[0]
    assert len(set(examples.grouping.units)) == 80 + 90
    assert examples.cautions[0].startswith("10% of the training rows have no 'patient_id'")
    assert examples.cautions[1].endswith("cannot be judged: 'rare'.")


def test_runs_with_random_folds_are_not_taken_for_those_with_groups(monkeypatch):
    shuffled(visits()).to_csv("table.csv", index=False)
    grouped = study_of(dataset="table.csv").plan.scoring[0].key
    monkeypatch.setattr("forgetting.data.sources.groups.decide", lambda *_: None)
    Path("table.csv").touch()  # so that it is surveyed again
    random = study_of(dataset="table.csv").plan.scoring[0].key
    assert grouped.data != random.data and grouped.code == random.code


def test_naming_the_group_keeps_the_names_that_a_review_goes_by():
    visits().rename(columns={"patient_id": "id"}).to_csv("table.csv", index=False)
    assert prepared("table.csv")[0].names == prepared("table.csv", columns={"group": "id"})[0].names


def test_dates_with_the_year_last_are_not_sorted_as_numbers():
    with pytest.raises(UserError, match="year last"):
        folding_of((table := hours()).assign(date=table["date"].dt.strftime("%d%m%Y")), time="date")


def test_a_weak_model_of_new_patients_flags_stray_rows_and_not_its_own_errors():
    table, wrong = visits(signal=1.7), np.random.default_rng(1).random(800) < 0.04
    table["label"] = np.where((table["label"] == "mild") ^ wrong, "mild", "severe")
    found = forgetting.audit(table)
    assert found.summary["folds"] == "group" and found.summary["accuracy"] < 82
    assert f1_score(wrong, found.issues["flagged"]) > 0.8


def test_a_good_model_of_new_patients_flags_a_whole_patient():
    table, wrong = visits(signal=7), np.arange(800) < 32
    table["label"] = np.where((table["label"] == "mild") ^ wrong, "mild", "severe")
    found = forgetting.audit(table, columns={"group": "patient_id"})
    assert f1_score(wrong, found.issues["flagged"]) > 0.8
