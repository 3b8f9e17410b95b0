"""Every split is audited, and the report says whether each is a fair test."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import build, prepared, save, study_of
from sklearn.datasets import make_blobs

import forgetting
from forgetting.config import paths

CLASSES = np.array(["ant", "bee", "cow"])
X, Y = make_blobs(560, 5, centers=8 * np.eye(5)[:3], random_state=0)
PARTS = {"train": np.arange(360), "test": np.arange(360, 460), "val": np.r_[460:560, 0:8]}


def parts():
    """The first three labels of `val` are wrong, and its last eight rows are training examples."""
    found = {name: (X[rows], Y[rows]) for name, rows in PARTS.items()}
    found["val"][1][:3] = (found["val"][1][:3] + 1) % 3
    return found


def table(x, y):
    return pd.DataFrame(x).add_prefix("x").assign(label=CLASSES[y])


def as_files():
    Path("data").mkdir()
    for name, part in parts().items():
        table(*part).to_csv(f"data/{name}.csv", index=False)
    return "data"


def as_column():
    return pd.concat(
        [table(*p).assign(split=name) for name, p in parts().items()], ignore_index=True
    )


def as_arrays():
    arrays = {f"x_{name}": x for name, (x, _) in parts().items()}
    np.savez("data.npz", **arrays, **{f"y_{name}": CLASSES[y] for name, (_, y) in parts().items()})
    return "data.npz"


def labels_of_val(data):
    if isinstance(data, pd.DataFrame):
        return data.query("split == 'val'")["label"].tolist()
    return (
        np.load(data)["y_val"] if data.is_file() else pd.read_csv(data / "val.csv")["label"]
    ).tolist()


@pytest.mark.parametrize("make", [as_files, as_column, as_arrays])
def test_a_third_split_is_audited_reviewed_and_exported(make):
    found = forgetting.audit(make())
    flagged = found.tables["other_label_issues"].query("flagged")
    assert sorted(zip(flagged["split"], flagged["id"], strict=True)) == [
        ("val", n) for n in range(3)
    ]
    assert len(found.tables["test_label_issues"]) == 100 and found.summary["test_accuracy"] > 98
    assert found.summary["leaked"] == 8 and "(8 in val)" in repr(found)
    assert "on the val split, 97.2%" in repr(found) and '"val:0"' in found.report.read_text()
    copies = found.duplicates.query("split == 'val'").assign(decision="remove")
    decisions = pd.concat([flagged.assign(corrected_label=flagged["suggested_label"]), copies])
    assert labels_of_val(found.corrected(decisions)) == CLASSES[Y[460:]].tolist()


def test_a_third_split_is_neither_trained_nor_tested_on():
    examples = prepared(as_files())[0]
    train, test = examples.split(None)
    assert train.tolist() == [*range(360)] and test.tolist() == [*range(360, 460)]


def test_a_folder_that_is_added_keeps_the_review_and_stops_nothing():
    for split in ("train", "test"):
        for number in range(12):
            save(f"data/{split}/{'ab'[number % 2]}/{number}.png", 10 * number)

    def review_key():
        needs = study_of(dataset="data").job(paths.page("report")).spec.needs["report"]
        return needs["key"], needs["source"].survey.content

    before, name = review_key(), study_of(dataset="data").plan.audit.path
    for number in range(12):
        save(f"data/val/{'az'[number % 2]}/{number}.png", 10 * number + 5)
    save("data/masks/0.png")
    examples = prepared("data")[0]
    assert examples.splits == {"train": 12, "test": 12, "val": 12} and examples.usable.sum() == 30
    assert review_key() == before and study_of(dataset="data").plan.audit.path != name


def test_a_labelled_split_is_audited_beside_a_test_split_without_labels():
    np.savez(
        "data.npz",
        x_train=X[:400],
        y_train=Y[:400],
        x_test=X[400:450],
        y_test=[-1] * 50,
        x_val=X[450:],
        y_val=Y[450:],
    )
    found = forgetting.audit("data.npz")
    assert len(found.tables["other_label_issues"]) == 110 and found.summary["test_accuracy"] is None
    removed = found.tables["other_label_issues"].query("id == 0").assign(decision="remove")
    exported = np.load(found.corrected(removed))
    assert len(exported["x_test"]) == 50 and (exported["x_val"] == X[451:]).all()


def test_a_test_split_that_is_a_copy_is_the_headline():
    data = table(X, np.random.default_rng(0).permutation(Y))
    copied = pd.concat(
        [data.assign(split="train"), data[:150].assign(split="test")], ignore_index=True
    )
    first = repr(forgetting.audit(copied)).splitlines()[0]
    assert first.startswith("100% of the test split is a copy of training examples (150 of 150)")


def test_blank_cells_are_counted_by_column():
    data = table(X, Y).assign(colour=np.resize(["red", "none", "blue"], 560))
    data.loc[:27, "x1"], data.loc[5, "colour"] = np.nan, None
    note = "Blank cells, by column: 'x1' 28 (5.0%), 'colour' 1 (0.2%)."
    assert note in forgetting.audit(data).summary["notes"]


def test_no_removal_is_advised_on_a_copied_test_split():
    np.savez("data.npz", x_train=X, y_train=Y, x_test=X[:500], y_test=Y[:500])
    removal = {"percentages": [20], "strategies": ["random"], "tolerance": 5, "folds": 1}
    config = {"dataset": "data.npz", "seeds": [1, 2], "training": {"epochs": 3}, "removal": removal}
    build(config, "pruning.html")
    advice = pd.read_csv("results/tables/recommendation.csv").iloc[0]
    assert (advice["percent"], advice["verdict"]) == (0, "copied test split")
