"""What a release stored opens, whole, and trains nothing.

format1.tar.gz holds five working folders, each with its config.yaml, its data and the results/
that commit b9734f3 made of them, less the figures, pages and logs.
"""

import os
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest
from conftest import run, title

from forgetting import load_run
from forgetting.core import csv, store

pytestmark = pytest.mark.xdist_group("upgrade")


@pytest.fixture(autouse=True)
def unpacked(in_empty_folder, tmp_path, monkeypatch):
    with tarfile.open(Path(__file__).with_name("format1.tar.gz")) as archive:
        archive.extractall(filter="data")
    # Of the encoder, only its revision is in this cache, so planning needs no network.
    revision = store.read_pickle(next(Path("texts/results/encoders").iterdir()))["revision"]
    model = tmp_path / "hub" / "models--sentence-transformers--all-MiniLM-L6-v2"
    store.write_text(model / "refs" / "main", revision)
    store.write_text(model / "snapshots" / revision / "config.json", "{}")
    monkeypatch.setenv("HF_HUB_CACHE", str(model.parent))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")


def forgetting(*arguments):
    return run([sys.executable, "-m", "forgetting", *arguments, "--configfile", "config.yaml"])


def stored_runs():
    """By how long each took, which no two trainings share."""
    runs = map(store.read_pickle, Path("results").glob("runs/**/*.pkl"))
    return {content["seconds"]: content for content in runs}


def assert_whole(before):
    after = stored_runs()
    for seconds, content in before.items():
        np.testing.assert_equal({key: after[seconds][key] for key in content}, content)


def without_new_scores(path):
    if path.stem not in ("examples", "score_agreement"):
        return path.read_bytes()
    table, new = csv.read(path), ["probability_margin", "early_confidence"]
    return csv.encode(table[~table.isin(new).any(axis=1)].drop(columns=new, errors="ignore"))


def rebuild(*left_out):
    """Make the stored tables again. Returns the old and the new, and the kinds of run trained."""
    shown = [*Path("results").glob("*/*.csv"), *Path("results").glob("forgetting/*")]
    old = {path: path.read_bytes() for path in shown if path.stem not in left_out}
    runs = stored_runs()
    assert "Made in" in forgetting("run", *map(str, old), "--cores", "1")
    assert_whole(runs)
    files = Path("results").glob("runs/**/*.pkl")
    trained = {title(path) for path in files if store.read_pickle(path)["seconds"] not in runs}
    return old, {path: without_new_scores(path) for path in old}, trained


@pytest.mark.parametrize("name", ["builtin", "recorded"])
def test_format_1_trains_nothing_and_gives_the_same_tables(name):
    os.chdir(name)
    old, new, trained = rebuild("label_issues", "recommendation")  # these need the new audit
    assert new == old and not trained
    assert "Deleted 0 run(s)" in forgetting("clean", "--delete")


def test_a_new_audit_trains_only_its_folds_and_the_runs_that_the_advice_needs():
    os.chdir("folders")  # with a model and a score of the user's own
    old, new, trained = rebuild()
    assert trained == {"folds 1", "auto-25 1", "auto-25 2", "random-25 1", "random-25 2"}
    for name in ("tables/examples.csv", "subsets/late_band-25.csv"):
        assert new[Path("results", name)] == old[Path("results", name)]


@pytest.mark.parametrize("name", ["table", "texts"])
def test_runs_of_methods_that_have_changed_are_not_reused_and_still_open(name):
    os.chdir(name)
    runs = stored_runs()
    assert "Runs: 0 done, 1 to do" in forgetting("status", "results/tables/examples.csv")
    assert_whole(runs)
    recorded = [path for path in Path("results").glob("runs/**/*.pkl") if "scoring" in str(path)]
    assert {len(load_run(path)["correct"]) for path in recorded} == {4}


def test_an_unfinished_run_resumes_although_its_dataset_was_renamed():
    os.chdir("folders")
    Path("images").rename("pictures")
    settings = ["--config", "seeds=[3]", "dataset=pictures"]
    assert "Resuming at step 7" in forgetting(
        "run", "results/forgetting/sorted.pkl", "-c1", *settings
    )


def test_runs_of_edited_code_are_not_taken_for_released_ones_but_can_be_adopted():
    os.chdir("builtin")
    (folder,) = Path("results").glob("runs/*/cnn-chance-*")
    folder.rename(folder.with_name(folder.name[:-8] + "0123abcd"))
    assert "34 done, 2 to do" in forgetting("status", "study")
    assert "Adopted 2 runs" in forgetting("adopt")


def test_renamed_runs_know_their_subsets():
    os.chdir("builtin")
    forgetting("status")
    retrained = Path("results").glob("runs/*/*/*least_forgotten*/*.pkl")
    assert {len(store.read_pickle(path)["subset_digest"]) for path in retrained} == {16}


def test_the_recorders_files_open():
    for seed in (1, 2):  # the second has two ranks
        assert load_run(f"recorded/dynamics/seed{seed}.pkl")["presentations"].sum() == 6 * 40
