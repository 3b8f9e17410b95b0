"""Applying a review, and writing the better dataset."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import build, files, run, save, study_of

import forgetting
from forgetting import api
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


FORMATS = {
    "t.csv": (
        lambda t, p: t.to_csv(p, index=False, sep=";", encoding="utf-8-sig"),
        lambda p: pd.read_csv(p, sep=";"),
    ),
    "t.tsv.gz": (
        lambda t, p: t.to_csv(p, index=False, sep="\t"),
        lambda p: pd.read_csv(p, sep="\t"),
    ),
    "t.xlsx": (
        lambda t, p: t.to_excel(p, index=False, startrow=2),
        lambda p: pd.read_excel(p, skiprows=2),
    ),
    "t.json": (lambda t, p: t.to_json(p, orient="records"), pd.read_json),
    "t.jsonl": (
        lambda t, p: t.to_json(p, orient="records", lines=True),
        lambda p: pd.read_json(p, lines=True),
    ),
    "t.parquet": (pd.DataFrame.to_parquet, pd.read_parquet),
}


@pytest.mark.parametrize("name", FORMATS)
def test_a_table_comes_back_in_its_format_with_all_its_columns(name):
    write, read = FORMATS[name]
    table = TABLE[:40].assign(remark=["a; b\nc", "é"] * 20, code=(TRUTH[:40] == "up") * 7)
    write(table, name)
    source = Path(name).read_bytes()
    review((1, "r1", TRUTH[1], "", "", "remove"), (2, "r2", TRUTH[2], other(TRUTH[2]), "", ""))
    build({"dataset": name, "columns": {"ignore": ["remark"]}} | REVIEW, "datasets/cleaned")
    table.loc[2, ["label", "code"]] = (
        other(TRUTH[2]),
        7 - table["code"][2],
    )  # a copy of the label follows it
    expected = table.drop(index=1).reset_index(drop=True)
    pd.testing.assert_frame_equal(read(f"results/datasets/cleaned/{name}"), expected)
    assert Path(name).read_bytes() == source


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


def test_class_names_of_hugging_face_stay_numbers_with_their_names():
    features = {"label": {"names": ["down", "up"], "_type": "ClassLabel"}}
    about = {"huggingface": json.dumps({"info": {"features": features}})}
    pq.write_table(pa.table({"a": X[:4, 0], "label": [0, 1, 0, 1]}, metadata=about), "t.parquet")
    review((0, '"t.parquet, row 1"', "down", "up", "", ""))
    build({"dataset": "t.parquet"} | REVIEW, "datasets/cleaned")
    table = pq.read_table("results/datasets/cleaned/t.parquet")
    assert table["label"].to_pylist() == [1, 1, 0, 1] and b"huggingface" in table.schema.metadata


def test_a_table_of_paths_brings_its_images():
    for index in range(4):
        save(f"d/images/{index}.png", index)
    Path("d/t.csv").write_text("file,label\n0.png,a\n1.png,b\n2.png,a\n3.png,b\n")
    review((1, "1.png", "b", "", "", "remove"))
    build({"dataset": "d/t.csv"} | REVIEW, "datasets/cleaned")
    shutil.copytree("results/datasets/cleaned", "copy")
    assert study_of(dataset="copy/t.csv").plan.survey.num_train == 3
    assert sorted(p.name for p in Path("results/datasets/cleaned/images").iterdir()) == [
        "0.png",
        "2.png",
        "3.png",
    ]


def test_arrays_come_back_under_their_keys():
    one_hot = np.eye(2, dtype=np.uint8)[[0, 1, 0, 1, 1]]
    np.savez("d.npz", train_images=X[:5], train_labels=one_hot, weights=np.arange(5), version=3)
    review((0, "train_images/0", 0, 1, "", ""), (3, "train_images/3", 1, "", "", "remove"))
    build({"dataset": "d.npz"} | REVIEW, "datasets/cleaned")
    kept = [0, 1, 2, 4]
    expected = {
        "train_images": X[kept],
        "train_labels": one_hot[[1, 1, 0, 1]],
        "weights": kept,
        "version": 3,
    }
    np.testing.assert_equal(dict(np.load("results/datasets/cleaned/d.npz")), expected)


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
        "removal={percentages: [20], strategies: [random]}",
    ]
    lines = run(
        [sys.executable, "-m", "forgetting", "audit", "007, final.csv", *settings]
    ).splitlines()
    summary = json.loads(Path("results/summary.json").read_text())
    assert (
        lines[-5] == "Label column: way"
        and lines[-1] == f"Open {Path('results/report.html').resolve()}"
    )
    assert (
        lines[-3].endswith(f"of 600; {summary['flagged']} are flagged") and summary["flagged"] >= 8
    )
    lines = run(
        [sys.executable, "-m", "forgetting", "prune", "007, final.csv", *settings]
    ).splitlines()
    assert lines[-2] == "No removal is shown to be safe. At 20%: too little evidence; see the page"


def test_the_audit_from_python(capsys):
    table = TABLE.set_index("id").assign(mixed=[1, "x"] * 300)
    table.loc["r7", "a"] = -5 * table["a"]["r7"] / abs(table["a"]["r7"])
    table.loc["r9", "label"] = None
    found = forgetting.audit(table, seeds=[1], cores=1)
    assert found.issues.index.equals(table.index) and found.issues["suspicion"].idxmax() == "r7"
    assert found.issues["id"].tolist() == list(range(600)) and not found.issues["flagged"]["r9"]
    assert (
        found.summary["examples"] == 599 and found.report.exists() and "Wrong labels" in repr(found)
    )
    capsys.readouterr()
    assert forgetting.audit(table, seeds=[1]).summary == found.summary
    assert "Nothing to be done" in capsys.readouterr().err
    with pytest.raises(UserError, match="unknown column 'lable'"):
        forgetting.audit(table, "lable")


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
    source, label, _ = api._as_source((x, pd.Series(TRUTH[:40])), None)
    listing = survey.list_source(str(source), {"columns": {"label": label}} if label else {})
    assert (listing.kind, listing.labels) == (kind, TRUTH[:40].tolist())


@pytest.mark.parametrize("mark", [",", ", ", ";", "\t", "  ", "|"])
def test_an_export_differs_from_its_table_only_in_the_cells_that_were_corrected(mark):
    remark = '"a, ""b""\n| c"' if mark.strip(" ") else "remark"

    def text(labels):
        rows = [(f"{X[i, 0]:.5f}", remark, label) for i, label in labels.items()]
        return "".join(mark.join(row) + "\r\n" for row in [("a", '"remark"', "label"), *rows])

    labels = dict(enumerate(['"up"', '"down"', "flat", "flat"] * 10))
    Path("t.csv").write_bytes(text(labels).encode())
    review(
        (0, '"t.csv, row 2"', "up", "flat", "", ""),
        (2, '"t.csv, row 4"', "flat", "up", "", ""),
        (3, '"t.csv, row 5"', "flat", "", "", "remove"),
    )
    build({"dataset": "t.csv", "columns": {"ignore": ["remark"]}} | REVIEW, "datasets/cleaned")
    labels |= {0: '"flat"', 2: "up"}
    del labels[3]
    assert Path("results/datasets/cleaned/t.csv").read_bytes() == text(labels).encode()


def test_data_among_the_results_is_refused_and_stays():
    TABLE.to_csv("t.csv", index=False)
    review((3, "r3", TRUTH[3], "", "", "remove"))
    build({"dataset": "t.csv"} | REVIEW, "datasets/cleaned")
    with pytest.raises(UserError, match="Copy it out"):
        build({"dataset": "results/datasets/cleaned"}, "report.html")
    assert Path("results/datasets/cleaned/t.csv").exists()
