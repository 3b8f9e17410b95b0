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
from conftest import run

from forgetting import load_run
from forgetting.core import store

pytestmark = pytest.mark.xdist_group("upgrade")


@pytest.fixture(autouse=True)
def unpacked(in_empty_folder, tmp_path, monkeypatch):
    with tarfile.open(Path(__file__).with_name("format1.tar.gz")) as archive:
        archive.extractall(filter="data")
    # Of the encoder, only its revision is in this cache, so encoding again would fail.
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


@pytest.mark.parametrize("name", ["builtin", "folders", "table", "texts", "recorded"])
def test_format_1_trains_nothing_and_gives_the_same_tables(name):
    os.chdir(name)
    shown = [*Path("results").glob("*/*.csv"), *Path("results").glob("forgetting/*")]
    tables, runs = {path: path.read_bytes() for path in shown}, stored_runs()
    output = forgetting("run", *map(str, tables), "--cores", "1")
    assert "Made in" in output and " run" not in output and stored_runs().keys() == runs.keys()
    assert_whole(runs)
    assert {path: path.read_bytes() for path in tables} == tables
    assert "Deleted 0 run(s)" in forgetting("clean", "--delete")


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
