"""What a release stored opens, whole, and trains nothing.

format1.tar.gz and format2.tar.gz each hold five working folders, with their config.yaml, their
data and the results/ that commit b9734f3 or a4dfa37 made of them, less figures, pages and logs.
"""

import io
import json
import os
import pickle
import sys
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from browsing import export, shown, visit
from conftest import build, run, title

from forgetting import Recorder, load_run
from forgetting.core import csv, store
from forgetting.workflow import arguments

pytestmark = pytest.mark.xdist_group("upgrade")


@pytest.fixture(autouse=True)
def unpacked(in_empty_folder, tmp_path, monkeypatch, request):
    name = "format2" if "format_2" in request.node.name else "format1"
    with tarfile.open(Path(__file__).with_name(f"{name}.tar.gz")) as archive:
        archive.extractall(filter="data")
    # Of the encoder, only its revision is in this cache, so planning needs no network.
    revision = store.read_pickle(next(Path("texts/results/encoders").rglob("*.pkl")))["revision"]
    model = tmp_path / "hub" / "models--sentence-transformers--all-MiniLM-L6-v2"
    store.write_text(model / "refs" / "main", revision)
    store.write_text(model / "snapshots" / revision / "config.json", "{}")
    monkeypatch.setenv("HF_HUB_CACHE", str(model.parent))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")


def forgetting(*words):
    return run([sys.executable, "-m", "forgetting", *words, "--configfile", "config.yaml"])


def config():
    return arguments.config(["config.yaml"], [])


def stored_runs():
    """By how long each took, which no two trainings share."""
    runs = map(store.read_pickle, Path("results").glob("runs/**/*.pkl"))
    return {content["seconds"]: content for content in runs}


def assert_whole(before):
    after = stored_runs()
    for seconds, content in before.items():
        np.testing.assert_equal({key: after[seconds][key] for key in content}, content)


def assert_same(path, old):
    """But for scores that are new, and for the rounding of another kind of CPU."""
    if path.suffix != ".csv":
        return np.testing.assert_equal(store.read_pickle(path), pickle.loads(old))
    new, old = csv.read(path), csv.read(io.BytesIO(old))
    if path.stem == "score_agreement":
        new = new[~new.isin(["probability_margin", "early_confidence"]).any(axis=1)]
    pd.testing.assert_frame_equal(
        new[old.columns].reset_index(drop=True), old, rtol=1e-4, atol=1e-5
    )


def rebuild(*left_out, by_snakemake=True):
    """Make the stored tables again. Returns the old ones, and the kinds of run trained."""
    shown = [*Path("results").glob("*/*.csv"), *Path("results").glob("forgetting/*")]
    old = {path: path.read_bytes() for path in shown if path.stem not in left_out}
    runs = stored_runs()
    if by_snakemake:
        assert "Made in" in forgetting("run", *map(str, old), "--cores", "1")
    else:  # which is far quicker
        build(config(), *(path.relative_to("results") for path in old))
    assert_whole(runs)
    files = Path("results").glob("runs/**/*.pkl")
    return old, {title(path) for path in files if store.read_pickle(path)["seconds"] not in runs}


@pytest.mark.parametrize("name", ["builtin", "recorded"])
def test_format_1_trains_only_runs_that_ended_in_a_short_batch(name):
    os.chdir(name)
    needing_a_new_audit = "label_issues", "recommendation"
    old, trained = rebuild(*needing_a_new_audit, by_snakemake=name == "recorded")
    # Half of the 100 images, in batches of 16, leave two for the last.
    assert len(trained) == 6 * (name == "builtin") and all("-50 " in run for run in trained)
    for path, content in old.items():
        if path.stem not in ("removal_curve", "removal_runs", "dataset_comparison"):
            assert_same(path, content)
    assert f"Deleted {len(trained)} run(s)" in forgetting("clean", "--delete")


def test_a_new_audit_trains_only_its_folds_and_the_runs_of_auto():
    os.chdir("folders")  # with a model and a score of the user's own
    old, trained = rebuild("recommendation")  # which is now cross-validated
    assert trained == {"folds 1", "auto-25 1", "auto-25 2"}
    assert_same(examples := Path("results/tables/examples.csv"), old[examples])
    kept = csv.read(Path("results/subsets/late_band-25.csv"))
    assert len(kept) == round(0.75 * len(csv.read(examples)))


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
    assert "28 done, 8 to do" in forgetting("status", "study")
    assert "Adopted 2 runs" in forgetting("adopt")


def test_renamed_runs_know_their_subsets():
    os.chdir("builtin")
    forgetting("status")
    retrained = Path("results").glob("runs/*/*/*least_forgotten*/*.pkl")
    assert {len(store.read_pickle(path)["subset_digest"]) for path in retrained} == {16}


def test_the_recorders_files_open():
    for seed in (1, 2):  # the second has two ranks
        assert load_run(f"recorded/dynamics/seed{seed}.pkl")["presentations"].sum() == 6 * 40


def test_format_2_trains_only_runs_that_ended_in_a_short_batch():
    os.chdir("builtin")  # 65% removed leaves 34 examples, in batches of 16
    old, trained = rebuild()
    assert trained == {
        f"{name}-65 {seed}" for name in ("least_forgotten", "random") for seed in "12"
    }
    for path, content in old.items():
        if not path.stem.startswith("removal"):
            assert_same(path, content)
    resumed = forgetting("run", "results/forgetting/sorted.pkl", "-c1", "--config", "seeds=[3]")
    assert "Resuming at step 7" in resumed


@pytest.mark.parametrize("name", ["table", "texts", "recorded"])
def test_format_2_trains_nothing_and_gives_the_same_tables(name):
    os.chdir(name)
    old, trained = rebuild(by_snakemake=name == "recorded")
    assert not trained
    for path, content in old.items():
        if path.stem == "label_issues":  # the models and the noise model have changed
            flags = (csv.read(f).query("flagged")["id"] for f in (path, io.BytesIO(content)))
            assert sorted(next(flags)) == sorted(next(flags))
        else:
            assert_same(path, content)


def test_format_2_keeps_an_export_that_may_have_been_edited_and_a_users_files():
    os.chdir("table")
    cleaned = Path("results/datasets/cleaned/points.csv")
    exported = cleaned.read_bytes()
    cleaned.write_text("edited")
    store.write_text(moved := Path("results/previous/unknown/summary.json"), "the user's")
    forgetting("run", "results/datasets/cleaned", "-c1")
    forgetting("clean", "--delete")
    assert cleaned.read_bytes() == exported and moved.exists()
    left = [path for path in Path("results/previous").rglob("*.csv") if ".made" not in path.parts]
    assert [path.read_text() for path in left] == ["edited"]
    assert json.loads(Path("results/config.json").read_text())["format"] == 3


def test_a_review_of_format_2_is_still_in_the_browser(page):
    os.chdir("table")
    build(config() | {"corrections": None}, "report.html")
    ((key, stored),) = json.loads(Path("browser.json").read_text()).items()
    visit(page)
    page.evaluate("([key, stored]) => localStorage.setItem(key, stored)", [key, stored])
    visit(page, "list=decided")
    assert shown(page) == [0, 2, 3] and export(page) == {3: "dog", 2: "keep", 0: "remove"}


def test_the_recorders_state_of_format_2_loads():
    recorder = Recorder(40)
    recorder.load_state_dict(torch.load("recorded/state.pt"))
    whole = load_run("recorded/dynamics/seed1.pkl")
    np.testing.assert_equal(recorder.history()["margin"], whole["margin"][:3])
