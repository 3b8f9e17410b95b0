"""Applying a review, and writing the better dataset."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import build, files, run

from forgetting.api.given import of as given_data
from forgetting.auditing.summary import for_terminal
from forgetting.core.errors import UserError
from forgetting.data.dataset import load_examples
from forgetting.data.sources import survey

HEADER = "id,name,label,corrected_label,split,decision\n"
RNG = np.random.default_rng(0)
X = RNG.normal(size=(600, 2)).round(3)
X[0] = -2.5, -1  # deep in its class
TRUTH, WRONG = np.where(X[:, 0] > 0, "up", "down"), (X[:, 0] > 0) & (X[:, 1] > 0.8)
TABLE = pd.DataFrame(
    {"id": [f"r{i}" for i in range(600)], "a": X[:, 0], "b": X[:, 1], "label": TRUTH}
)
REVIEW = {"corrections": "review.csv"}


def review(*rows):
    Path("review.csv").write_text(HEADER + "".join(",".join(map(str, row)) + "\n" for row in rows))


def other(label):
    return "up" if label == "down" else "down"


def test_corrections_keep_ids_and_held_out_examples_and_show_their_gain():
    given = np.where(WRONG, "down", TRUTH)
    given[0] = other(TRUTH[0])
    x_test = RNG.normal(size=(2000, 2))
    np.savez("d.npz", x=X, y=given, x_test=x_test, y_test=np.where(x_test[:, 0] > 0, "up", "down"))
    config = {"dataset": "d.npz", "seeds": [1, 2]}
    before = build(config, "tables/label_issues.csv")
    assert pd.read_csv("results/tables/label_issues.csv").set_index("id")["flagged"][0]
    last = "up" if x_test[5, 0] > 0 else "down"
    review(
        (0, "x/0", given[0], given[0], "train", "keep"),
        (1, "x/1", given[1], "", "train", "remove"),
        (5, "x_test/5", last, other(last), "test", "relabel"),
        *((i, f"x/{i}", "down", "up", "", "") for i in np.flatnonzero(WRONG)),
    )
    after = build(config | REVIEW, "report.html")
    assert after.given.path == before.data.path and len(list(Path("results").rglob("*.npy"))) == 1
    issues = pd.read_csv("results/tables/label_issues.csv").sort_values("id")
    assert issues["label"].tolist()[2:] == TRUTH[2:].tolist() and pd.isna(issues["label"].iloc[1])
    assert not issues.query("reviewed")["flagged"].any() and issues["reviewed"].iloc[0]
    gain = json.loads(Path("results/summary.json").read_text())["correction_gain"]
    assert gain["test_examples"] == 1999 and gain["after"] > 98
    assert gain["before"] == pytest.approx(100 - 100 * WRONG.mean(), abs=3)
    assert 5 < gain["gain_low"] < gain["after"] - gain["before"] < gain["gain_high"]
    assert f"to {gain['after']:.1f}%" in Path("results/report.html").read_text()


def test_the_same_examples_are_held_out_after_corrections():
    TABLE.to_csv("t.csv", index=False)
    review(*((i, f"r{i}", TRUTH[i], other(TRUTH[i]), "", "") for i in range(50)))
    plan = build({"dataset": "t.csv"} | REVIEW, "datasets/cleaned")
    given, corrected = load_examples(files(plan.given)), load_examples(files(plan.data))
    assert (given.labels != corrected.labels).sum() == 50
    np.testing.assert_equal(given.split(plan.holdout), corrected.split(plan.holdout))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ((3, "r4", TRUTH[3], "up", "", ""), "row 3: id 3 is 'r3'"),
        ((3, "r3", other(TRUTH[3]), "up", "", ""), f"with the label '{TRUTH[3]}'"),
        ((600, "r600", "up", "down", "", ""), "has no id '600'"),
        ((3, "r3", TRUTH[3], "dwon", "", ""), "did you mean 'down'"),
        ((3, "r3", TRUTH[3], "", "", "delete"), "unknown decision"),
        ((0, "r0", TRUTH[0], "", "", "remove"), "an earlier row"),
    ],
)
def test_a_review_that_does_not_fit_is_refused(row, message):
    TABLE.to_csv("t.csv", index=False)
    review((0, "r0", TRUTH[0], other(TRUTH[0]), "", ""), row)
    with pytest.raises(UserError, match=message):
        build({"dataset": "t.csv"} | REVIEW, "tables/examples.csv")
    assert not Path("results/runs").exists()


def test_a_review_that_only_removes_or_that_a_spreadsheet_saved_is_read():
    TABLE.to_csv("t.csv", index=False)
    Path("review.csv").write_text(
        f"\ufeff{HEADER}3,r3,{TRUTH[3]},,train,Remove\n".replace(",", ";")
    )
    build({"dataset": "t.csv"} | REVIEW, "datasets/cleaned")
    assert pd.read_csv("results/datasets/cleaned/t.csv")["id"][3] == "r4"


def test_a_pruned_table_has_the_rows_of_its_subset_and_the_whole_test_split():
    Path("d").mkdir()
    TABLE[:400].to_csv("d/train.csv", index=False), TABLE[400:].to_csv("d/test.csv", index=False)
    build(
        {"dataset": "d", "seeds": [1]},
        "datasets/least_forgotten-25",
        "subsets/least_forgotten-25.csv",
    )
    kept = pd.read_csv("results/datasets/least_forgotten-25/train.csv")["id"].tolist()
    assert (
        kept == pd.read_csv("results/subsets/least_forgotten-25.csv")["name"].tolist()
        and len(kept) == 300
    )
    assert (
        Path("results/datasets/least_forgotten-25/test.csv").read_bytes()
        == Path("d/test.csv").read_bytes()
    )


def test_the_command_prints_its_findings():
    noisy = TABLE.rename(columns={"label": "way"}).assign(flag=RNG.integers(0, 2, 600))
    noisy.loc[:9, "way"] = [other(label) for label in TRUTH[:10]]
    noisy.to_csv("007, final.csv", index=False)
    settings = [
        "--label",
        "way",
        "--cores",
        "1",
        "--config",
        "seeds=1,2",
        "removal={percentages: [20], strategies: [random], folds: 1}",
    ]
    lines = run(
        [sys.executable, "-m", "forgetting", "audit", "007, final.csv", *settings]
    ).splitlines()
    summary = json.loads(Path("results/summary.json").read_text())
    assert lines[-9] == "Label column: way"
    assert lines[-7] == f"Flagged labels: {summary['flagged']} of 600" and summary["flagged"] >= 8
    assert lines[-2].startswith("To correct the data, run: forgetting review '007, final.csv' --")
    assert lines[-1] == f"Open {Path('results/report.html').resolve()}"
    lines = run(
        [sys.executable, "-m", "forgetting", "prune", "007, final.csv", *settings]
    ).splitlines()
    assert "Too little evidence: any removal might lose more than 1 point." in lines
    assert lines[-2].startswith("  forgetting prune '007, final.csv' --label way --config ")


@pytest.mark.parametrize(
    ("x", "kind"),
    [
        (X[:40], "vector"),
        (X[:40].tolist(), "vector"),
        (TABLE[:40].drop(columns="label"), "vector"),
        ([f"this is text {i}" for i in range(40)], "text"),
    ],
)
def test_pairs_of_inputs_and_labels(x, kind):
    pair = given_data((x, pd.Series(TRUTH[:40])), None)
    source, label = pair.keep(), pair.label
    listing = survey.list_source(str(source), {"columns": {"label": label}} if label else {})
    assert (listing.kind, listing.labels) == (kind, TRUTH[:40].tolist())


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8-sig", "misread"])
def test_a_review_that_excel_saved_again_applies(encoding):
    labels = np.resize(["café", "cafè", "007", "True", "猫"], 600)
    names = [f"{i:05}" for i in range(600)]
    TABLE.assign(id=names, label=labels).to_csv("t.csv", index=False)
    text = HEADER + "0,0,café,cafè,,\n1,1,cafè,7,,\n2,2,7,猫,,\n3,3,TRUE,café,,\n4,4,猫,TRUE,,\n"
    if encoding == "misread":  # opened as cp1252, and saved as UTF-8
        text, encoding = text.encode().decode("cp1252"), "utf-8"
    Path("review.csv").write_text(text, encoding, "replace")
    build({"dataset": "t.csv"} | REVIEW, "datasets/cleaned")
    cleaned = pd.read_csv("results/datasets/cleaned/t.csv", dtype=str)
    assert cleaned["label"].tolist() == ["cafè", "007", "猫", "café", "True", *labels[5:]]
    assert cleaned["id"].tolist() == names


@pytest.mark.parametrize("encoding", ["cp1251", "utf-16"])
def test_for_a_review_in_another_encoding_the_advice_works(encoding):
    TABLE.assign(label=["кот", "пёс"] * 300).to_csv("t.csv", index=False)
    Path("review.csv").write_text(text := HEADER + "0,r0,кот,пёс,,\n", encoding)
    with pytest.raises(UserError, match="save it again as 'CSV UTF-8'"):
        build({"dataset": "t.csv"} | REVIEW, "datasets/cleaned")
    Path("review.csv").write_text(text, "utf-8-sig")
    build({"dataset": "t.csv"} | REVIEW, "datasets/cleaned")
    assert pd.read_csv("results/datasets/cleaned/t.csv")["label"][0] == "пёс"


def test_a_class_that_excel_left_in_doubt_is_never_guessed():
    TABLE.assign(label=["猫", "犬", "bird"] * 200).to_csv("t.csv", index=False)
    Path("review.csv").write_text(HEADER + "2,r2,bird,犬,,\n", "cp1252", "replace")
    with pytest.raises(UserError, match="any of 2 classes"):
        build({"dataset": "t.csv"} | REVIEW, "datasets/cleaned")


def test_a_review_may_not_remove_all_training_data_and_an_emptied_class_is_named(caplog):
    TABLE[:40].to_csv("t.csv", index=False)
    review(*((i, f"r{i}", TRUTH[i], "", "", "remove") for i in range(40)))
    with pytest.raises(UserError, match="removes every training example"):
        build({"dataset": "t.csv"} | REVIEW, "datasets/cleaned")
    review(*((i, f"r{i}", "up", "", "", "remove") for i in np.flatnonzero(TRUTH[:40] == "up")))
    build({"dataset": "t.csv"} | REVIEW, "datasets/cleaned", "report.html")
    assert "The exported training data has no example left of: up." in caplog.text
    assert "leaves no training example of: up." in Path("results/report.html").read_text()


def with_wrong_test_labels(removed):
    wrong = np.arange(600) >= 570
    given = [other(label) if flip else label for label, flip in zip(TRUTH, wrong, strict=True)]
    TABLE.assign(label=given, split=["train"] * 400 + ["test"] * 200).to_csv("t.csv", index=False)
    review(*((i - 400, f"r{i}", given[i], "", "test", "remove") for i in removed))
    build({"dataset": "t.csv", "seeds": [1, 2]} | REVIEW, "report.html")
    return json.loads(Path("results/summary.json").read_text())


def test_the_gain_says_which_test_examples_it_is_of():
    summary = with_wrong_test_labels(removed=range(570, 600))
    gain = summary["correction_gain"]
    assert gain["before"] > 95 and gain["before_on_all"] == pytest.approx(85, abs=4)
    line = for_terminal(summary)[-2]
    assert line.startswith("On the 170 test examples that the review left alone")
    assert line.endswith(f"On all 200, it was {gain['before_on_all']:.1f}% before")


def test_a_review_may_remove_the_whole_test_split():
    summary = with_wrong_test_labels(removed=range(400, 600))
    assert summary["correction_gain"] is None and summary["learned"]


def test_data_among_the_results_is_refused_and_stays():
    TABLE.to_csv("t.csv", index=False)
    review((3, "r3", TRUTH[3], "", "", "remove"))
    build({"dataset": "t.csv"} | REVIEW, "datasets/cleaned")
    with pytest.raises(UserError, match="Copy it out"):
        build({"dataset": "results/datasets/cleaned"}, "report.html")
    assert Path("results/datasets/cleaned/t.csv").exists()
