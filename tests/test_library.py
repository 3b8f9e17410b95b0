"""The audit from Python, and the commands that share its code."""

import json
import re
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
import torch
from conftest import run, study_of
from sklearn.datasets import load_wine
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import cross_val_predict

import forgetting
from forgetting import cli
from forgetting.auditing import baseline, checks, summary
from forgetting.auditing.findings import Cards, Check, Findings, Sentence
from forgetting.core import process, store
from forgetting.core.errors import UserError
from forgetting.data.sources import copies
from forgetting.workflow import here

CLASSES = np.array(["ant", "bee", "cow"])


def noisy(count=600, wrong=0.05, seed=0):
    """A table with an index of its own, and which of its labels are wrong."""
    rng, truth = np.random.default_rng(seed), np.arange(count) % 3
    x = rng.normal(size=(count, 4)) + 5 * np.eye(4)[truth]
    is_wrong = rng.random(count) < wrong
    table = pd.DataFrame(x, [f"k{i}" for i in rng.permutation(count)], [*"abcd"])
    return table.assign(label=CLASSES[(truth + is_wrong) % 3]), is_wrong


TABLE, WRONG = noisy()
X, Y = TABLE.iloc[:, :4], TABLE["label"]
PROBABILITIES = cross_val_predict(LogisticRegression(), X, Y, method="predict_proba")


def relabelled(found):
    flagged = found.issues.query("flagged")
    return flagged.assign(corrected_label=flagged["suggested_label"])


def command(monkeypatch, capsys, *words):
    monkeypatch.setattr(sys, "argv", ["forgetting", *map(str, words)])
    try:
        cli.main()
    except SystemExit as stop:
        return stop.code, capsys.readouterr().out
    return 0, capsys.readouterr().out


def test_findings_have_the_users_index_and_name_no_hidden_file():
    table = pd.concat([TABLE, TABLE[:1].set_axis(["copy"])]).assign(mixed=[1, "x"] * 300 + [1])
    table.loc[table.index[9], "label"], table.loc[table.index[8], [*"abcd"]] = None, 9.0
    found = forgetting.audit(table, seeds=np.arange(1, 2), data_seed=np.int64(0))
    assert found.issues.index.equals(table.index) and found.issues["name"].tolist() == [
        *table.index
    ]
    assert f1_score(WRONG, found.issues["flagged"][:600]) > 0.9
    assert found.duplicates.index.tolist() == [TABLE.index[0], "copy"]
    assert found.outliers.index[0] == TABLE.index[8] and found.outliers["flagged"].iloc[0]
    assert f"index {table.index[9]}" in " ".join(found.summary["notes"])
    assert "parquet" not in found.report.read_text() + json.dumps(found.summary)
    with pytest.raises(UserError, match="unknown column 'lable'"):
        forgetting.audit(table, "lable")


def test_a_result_keeps_its_page_and_shows_users_text_as_text():
    first = forgetting.audit(TABLE.replace("ant", "<b>ant"))
    page, text = first.report, first.report.read_text()
    second = forgetting.audit(noisy(300)[0])
    assert page.read_text() == text != second.report.read_text()
    assert len(pd.read_csv(page.parent / "tables/label_issues.csv")) == 600
    assert Path("results/report.html").read_text() == second.report.read_text()
    shown = first._repr_html_()
    assert "&lt;b&gt;ant" in shown and "<b>ant" not in shown and "Flagged labels" in repr(first)


def test_a_frame_with_a_split_column_is_corrected_in_the_right_rows():
    table = TABLE.assign(split=["test", "train", "val", "train"] * 150)
    table = table.astype({"label": pd.CategoricalDtype(CLASSES[::-1])})
    found, given = forgetting.audit(table), table.copy()
    assert found.issues.index.equals(table.query("split == 'train'").index)
    removed = found.tables["test_label_issues"][:2].assign(decision="remove")
    decisions = pd.concat([relabelled(found), removed])
    expected = table.drop(index=removed.index)
    expected.loc[relabelled(found).index, "label"] = relabelled(found)["corrected_label"].to_numpy()
    assert len(decisions) > 10 and not expected["label"].equals(table["label"][expected.index])
    pd.testing.assert_frame_equal(found.corrected(decisions), expected)
    decisions.drop(columns="name").to_csv("review.csv")
    pd.testing.assert_frame_equal(found.corrected("review.csv"), expected)
    pd.testing.assert_frame_equal(found.corrected(decisions[:0]), given)
    pd.testing.assert_frame_equal(table, given)

    again = forgetting.audit(table, corrections=decisions, seeds=[1])
    assert again.summary["flagged"] < 3 and again.issues["reviewed"].sum() == len(decisions) - 2
    more = again.issues.query("not reviewed")[:1].assign(decision="remove")
    pd.testing.assert_frame_equal(again.corrected(more), expected.drop(index=more.index))


@pytest.mark.parametrize(
    "pair",
    [(X.to_numpy(), Y.to_numpy()), (X, Y), (X.to_numpy().tolist(), Y.tolist())],
    ids=["arrays", "pandas", "lists"],
)
def test_a_pair_comes_back_as_the_kind_that_it_was(pair):
    found = forgetting.audit(pair)
    decisions = pd.concat(
        [relabelled(found), found.issues.query("not flagged")[:1].assign(decision="remove")]
    )
    x, y = found.corrected(decisions)
    labels, gone = Y.to_numpy().copy(), decisions["id"].iloc[-1]
    labels[relabelled(found)["id"]] = relabelled(found)["corrected_label"]
    assert (type(x), type(y)) == tuple(map(type, pair))
    np.testing.assert_equal(
        (np.array(x), list(y)), (np.delete(X, gone, 0), list(np.delete(labels, gone)))
    )


def test_a_path_comes_back_as_a_new_file():
    TABLE.to_csv("t.csv", index=False)
    found = forgetting.audit("t.csv")
    first, second = found.corrected(relabelled(found)), found.corrected(relabelled(found)[:0])
    assert (pd.read_csv(first)["label"] != Y.to_numpy()).tolist() == found.issues[
        "flagged"
    ].tolist()
    assert second.read_bytes() == Path("t.csv").read_bytes()


def test_the_users_probabilities_in_any_form_stand_in_for_every_model():
    found = forgetting.audit(TABLE, pred_probs=PROBABILITIES)
    assert f1_score(WRONG, found.issues["flagged"]) > 0.9
    assert all("is an outcome" in note for note in found.summary["notes"])
    assert found.summary["accuracy"] == pytest.approx(
        100 * (CLASSES[PROBABILITIES.argmax(1)] == Y).mean()
    )
    assert not Path("results/runs").exists() and not list(Path("results").rglob("shallow.pkl"))
    named = pd.DataFrame(PROBABILITIES, TABLE.index, CLASSES).iloc[::-1, ::-1]
    for other in (named, torch.tensor(PROBABILITIES), pd.DataFrame(PROBABILITIES)):
        pd.testing.assert_frame_equal(
            forgetting.audit(TABLE, pred_probs=other).issues, found.issues
        )


@pytest.mark.parametrize("rows", ["all", "train"])
def test_probabilities_follow_the_rows_of_a_frame_with_a_split_column(rows):
    table = TABLE.assign(split=["test", "train", "val", "train"] * 150)
    is_train = (table["split"] == "train").to_numpy()
    found = forgetting.audit(table, pred_probs=PROBABILITIES[is_train | (rows == "all")])
    assert f1_score(WRONG[is_train], found.issues["flagged"]) > 0.9
    assert (found.summary["test_flagged"] is None) == (rows == "train")


@pytest.mark.parametrize(
    ("probabilities", "message"),
    [
        (PROBABILITIES[:-1], "599 rows, but the data has 600"),
        (PROBABILITIES[:, :2], "2 columns, but the data has 3 classes"),
        (PROBABILITIES[:, 0], "a row of numbers per example"),
        (np.log(PROBABILITIES), "apply a softmax"),
        (np.eye(3)[PROBABILITIES.argmax(1)], "only 0 and 1"),
        (
            np.where(np.arange(600)[:, None] == 7, np.nan, PROBABILITIES),
            f"as for '{TABLE.index[7]}'",
        ),
        (PROBABILITIES[:, [1, 0, 2]], "columns of pred_probs seem to be out of order"),
        (np.random.default_rng(0).permutation(PROBABILITIES), "rows in that of the data"),
        (
            pd.DataFrame(PROBABILITIES, columns=["ant", "bee", "cat"]),
            "no column for the class 'cow'",
        ),
    ],
)
def test_the_usual_mistakes_in_probabilities_are_named(probabilities, message):
    with pytest.raises(UserError, match=message):
        forgetting.audit(TABLE, pred_probs=probabilities)


def test_probabilities_that_are_not_out_of_fold_come_first_and_void_the_count():
    in_sample = RandomForestClassifier(30, random_state=0).fit(X, Y).predict_proba(X)
    found = forgetting.audit(TABLE, pred_probs=in_sample)
    assert repr(found).startswith("pred_probs may not be out of fold")
    assert found.summary["wrong_high"] == 600


@pytest.mark.parametrize("wrong", [10, 60])
def test_a_forest_that_learned_a_small_table_by_heart_is_noticed(wrong):
    x, y = load_wine(return_X_y=True)
    y[:: len(y) // wrong] += 1
    in_sample = RandomForestClassifier(random_state=0).fit(x, y % 3).predict_proba(x)
    assert "out of fold" in repr(forgetting.audit((x, y % 3), pred_probs=in_sample))


@pytest.mark.parametrize("kind", [int, str])
def test_probabilities_are_in_scikit_learns_order_for_numbers_and_for_digits_as_text(kind):
    x, y = load_wine(return_X_y=True)
    labels = np.array([2, 10, 1]).astype(kind)[y]
    model = RandomForestClassifier(20, random_state=0)
    found = cross_val_predict(model, x, labels, method="predict_proba")
    accuracy = 100 * np.mean(np.unique(labels)[found.argmax(axis=1)] == labels)
    summary = forgetting.audit((x, labels), pred_probs=found).summary
    assert summary["accuracy"] == pytest.approx(accuracy, abs=1)


def test_probabilities_may_leave_out_the_rows_that_have_no_label():
    has_label = np.arange(len(TABLE)) % 100 > 0
    table = TABLE.assign(label=TABLE["label"].where(has_label))
    every, some = (
        forgetting.audit(table, pred_probs=p) for p in (PROBABILITIES, PROBABILITIES[has_label])
    )
    pd.testing.assert_frame_equal(every.issues, some.issues)


def test_the_users_embeddings_stand_beside_the_texts_that_the_page_shows():
    table = pd.DataFrame({"text": [f"this is text number {i}" for i in range(600)], "label": Y})
    found = forgetting.audit(table, embeddings=X.to_numpy())
    assert f1_score(WRONG, found.issues["flagged"]) > 0.9 and not Path("results/encoders").exists()
    assert found.issues.query("flagged")["text"].iloc[0] in found.report.read_text()
    with pytest.raises(UserError, match="embeddings has 4 rows"):
        forgetting.audit(table, embeddings=X.to_numpy().T)


def test_an_audit_leaves_no_trace_in_the_callers_process(fashion, capfd, monkeypatch):
    def state():
        handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
        generators = torch.get_rng_state().tolist(), np.random.get_state()[1].tolist()
        settings = torch.get_num_threads(), torch.backends.cudnn.benchmark, torch.is_grad_enabled()
        return handlers, generators, settings, dict(matplotlib.rcParams), Path.cwd()

    monkeypatch.setattr(process, "reuse_freed_memory", pytest.fail)
    monkeypatch.setattr("subprocess.Popen.__init__", lambda *a, **k: pytest.fail(f"started {a}"))
    monkeypatch.setattr(torch.backends.cudnn, "benchmark", False)
    torch.set_num_threads(2)
    with torch.no_grad():
        before = state()
        data = fashion["x_train"][:300], fashion["y_train"][:300]
        found = forgetting.audit(data, output="my out", device="cpu", training={"model": "linear"})
        assert state() == before
    torch.set_num_threads(1)
    assert found.summary["learned"] and capfd.readouterr() == ("", "")
    assert [path.name for path in Path().iterdir()] == ["my out"]


def test_audits_work_from_threads_in_one_folder_or_in_several():
    tables = [noisy(300, seed=seed)[0] for seed in range(3)]
    config = {"seeds": [1], "training": {"epochs": 3}}
    expected = [forgetting.audit(table, output="alone", **config).issues for table in tables]
    with ThreadPoolExecutor(3) as pool:
        found = pool.map(lambda t, o: forgetting.audit(t, output=o, **config), tables, "aab")
    for result, issues in zip(found, expected, strict=True):
        pd.testing.assert_frame_equal(result.issues, issues)


@pytest.mark.parametrize("config", [{}, {"training": {"epochs": 2}, "seeds": [1]}])
def test_snakemake_makes_the_same_files_and_prints_none_of_its_own(config, monkeypatch, capfd):
    def files(folder):
        found = {}
        for path in Path(folder).rglob("*.*"):
            name = path.relative_to(folder)
            if path.is_file() and not {"logs", ".cache", ".made", "config.json"} & {*name.parts}:
                plain = re.sub(b"--output &#39;.*(here|snakemake)&#39;", b"", path.read_bytes())
                content = store.read_pickle(path) if name.parts[0] == "runs" else {"": plain}
                found[name] = content | {"seconds": 0}
        return found

    TABLE.to_csv("t.csv", index=False)
    forgetting.audit("t.csv", output="it's here", cores=2, **config)
    monkeypatch.setattr(here, "is_small", lambda jobs: not jobs)
    forgetting.audit("t.csv", output=Path("by snakemake").resolve(), cores=1, **config)
    assert Path("by snakemake/logs").exists() and len(files("it's here")) > 10
    np.testing.assert_equal(files("by snakemake"), files("it's here"))
    assert all("label" in line for line in capfd.readouterr().err.splitlines())
    words = [
        "run",
        "it's here/report.html",
        "-n",
        "--output",
        "it's here",
        "--config",
        "dataset=t.csv",
    ]
    settings = [f"{key}={json.dumps(value)}" for key, value in config.items()]
    assert "Nothing to be done" in run([sys.executable, "-m", "forgetting", *words, *settings])


def test_long_work_a_users_code_and_two_openmp_runtimes_on_a_mac_go_to_snakemake(monkeypatch):
    def is_small(**config):
        study = study_of(**config)
        return here.is_small(here.to_do(study, study.wanted(["results/report.html"])))

    TABLE.to_csv("t.csv", index=False)
    Path("mine.py").write_text("def network(): ...")
    assert is_small(dataset="t.csv") and not is_small(dataset="cifar10")
    assert not is_small(dataset="t.csv", training={"model": "mine:network"})
    monkeypatch.setattr(sys, "platform", "darwin")
    assert not is_small(dataset="t.csv")


def test_work_here_follows_a_run_that_was_made_again():
    forgetting.audit(TABLE, training={"epochs": 2})
    (stale,) = Path("results").glob("runs/*/held_out/*/*.pkl")
    content = store.read_pickle(stale)
    for fold in content["folds"]:
        fold["logits"] = -fold["logits"]
    before = Path("results/tables/label_issues.csv").read_text()
    store.save(stale, content)
    forgetting.audit(TABLE, training={"epochs": 2})
    assert Path("results/tables/label_issues.csv").read_text() != before


def test_clean_deletes_the_copies_of_data_from_memory(monkeypatch, capsys):
    found = forgetting.audit(TABLE, pred_probs=PROBABILITIES)
    assert "table.parquet" in command(monkeypatch, capsys, "clean")[1]
    assert command(monkeypatch, capsys, "clean", "--delete")[0] == 0
    assert not list(copies.folder().iterdir()) and found.report.exists()
    assert len(found.corrected(found.issues[:1].assign(decision="remove"))) == 599


def test_export_writes_a_new_folder_and_leaves_the_report_alone(monkeypatch, capsys):
    TABLE.to_csv("t.csv", index=False)
    found = forgetting.audit("t.csv")
    relabelled(found).to_csv("review.csv", index=False)
    words = ["export", "t.csv", "--corrections", "review.csv", "--to"]
    assert command(monkeypatch, capsys, *words, "better") == (
        0,
        f"Wrote {Path('better').resolve()}\n",
    )
    assert (pd.read_csv("better/t.csv")["label"] != Y.to_numpy()).sum() == found.summary["flagged"]
    assert "never overwrites" in command(monkeypatch, capsys, *words, "better")[0]
    command(monkeypatch, capsys, *words, "less", "--subset", "random-50")
    assert len(pd.read_csv("less/t.csv")) == pytest.approx(300, abs=1)
    assert Path("results/report.html").read_bytes() == found.report.read_bytes()


def test_the_exit_status_says_whether_the_data_got_worse(monkeypatch, capsys):
    def status(table):
        table.to_csv("t.csv", index=False)
        return command(monkeypatch, capsys, "audit", "t.csv", "--baseline", "before.json")

    assert "Cannot read the baseline" in status(TABLE)[0] and not Path("results").exists()
    Path("before.json").write_text(json.dumps(forgetting.audit(TABLE).summary))
    assert status(noisy(900, seed=1)[0])[0] == 0
    code, printed = status(noisy(wrong=0.15)[0])
    assert code == 3 and "flagged labels rose" in printed
    assert "groups of duplicates rose" in status(pd.concat([TABLE, TABLE[:30]]))[1]
    assert status(TABLE.assign(label=np.random.default_rng(0).permutation(Y)))[0] == 3


def test_chance_seldom_looks_like_worse_data():
    rng, alarms = np.random.default_rng(0), 0
    for _ in range(500):
        pair = [
            {
                "examples": n,
                "learned": True,
                "leaks": [],
                "accuracy": rng.binomial(n, 0.9) * 100 / n,
            }
            | {key: rng.binomial(n, 0.03) for check in checks.CHECKS for key in check.watched}
            for n in (1000, 1500)
        ]
        alarms += bool(baseline.what_got_worse(*pair))
    assert alarms <= 10


def test_a_new_check_reaches_the_summary_the_terminal_and_the_page(monkeypatch):
    def find(evidence):
        rows = evidence.rows[:2][[]].assign(reason="It comes first")
        return Findings(
            {"early": 2},
            [Sentence("finding", "Early: 2")],
            [Cards("early", "Early ones", "Look.", rows)],
        )

    monkeypatch.setattr(summary, "CHECKS", (*checks.CHECKS, Check("early", ("data",), find)))
    found = forgetting.audit(TABLE)
    assert found.summary["early"] == 2 and "Early: 2" in repr(found)
    assert all(text in found.report.read_text() for text in ("Early ones", "It comes first"))
