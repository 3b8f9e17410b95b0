"""A tiny version of the whole study, and the audit on real data."""

import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.stats
import yaml
from conftest import TINY, Checkout, build
from PIL import Image

from forgetting import store, targets
from forgetting.config import merge

SMALL = {"windows": 2, "phases": 2, "stability_runs": 4, "datasets": ["test.yaml", "other.yaml"]}
STUDY = {"seeds": [1, 2], "study": SMALL, "noise": {"pixel_sigmas": [10]}}


def table(name):
    return pd.read_csv(f"results/tables/{name}.csv")


def test_the_whole_study(monkeypatch):
    project = Checkout(Path("project").resolve())
    monkeypatch.chdir(project.folder)
    project.command(**STUDY)
    Path("other.yaml").write_text(yaml.safe_dump(merge(TINY, {"max_train": 200})))
    # One process makes the runs and figures; Snakemake must then agree, and report on them.
    plan = build(merge(TINY, STUDY), *(f"figures/{name}.png" for name in targets.FIGURES))
    runs = project.runs()
    project.run("study", "results/pruning.html", **STUDY)
    assert project.runs() == runs
    assert all(Image.open(targets.figure(name)).width > 800 for name in targets.FIGURES)
    project.run("study", "--report", "report.zip", **STUDY)
    with zipfile.ZipFile("report.zip") as archive:
        assert b"shuffled within each tensor" in archive.read("report/report.html")

    correct = np.stack([store.read_pickle(run.path)["correct"] for run in plan.scoring])
    events = (correct[:, :-1] & ~correct[:, 1:]).sum(axis=1) + 3 * ~correct.any(axis=1)
    assert table("examples")["forgetting_count"].tolist() == events.sum(axis=0).tolist()
    ranking = store.read_pickle(targets.SORTED)
    assert ranking["forgetting counts"].tolist() == events.sum(axis=0)[ranking["indices"]].tolist()
    assert ranking["forgetting counts"].tolist() == sorted(events.sum(axis=0))
    assert table("forgetting_histogram")["percent"][0] == pytest.approx(
        100 * (events == 0).mean(), 1e-5
    )
    assert table("seed_stability")["pearson"][0] == pytest.approx(
        scipy.stats.pearsonr(*events)[0], 1e-5
    )
    assert table("epoch_stability")["spearman"].iloc[-1] == 1
    assert table("removal_window")["mean_count"].rank().tolist() == [1, 3, 2]
    assert table("dataset_comparison")["dataset"].nunique() == 2
    for name, key, damaged, clean in [
        ("noisy_labels", "group", "flipped", "untouched"),
        ("chance_forgetting", "group", "by chance", "real"),
    ]:
        never = table(name).query("events == 'never learned'").set_index(key)["percent"]
        assert never[damaged] > never[clean]
    never_forgotten = table("noisy_pixels").query("events == '0'")["percent"]
    assert never_forgotten.nunique() == 2
    first, second = (
        set(store.read_pickle(run.subset.path)["ids"]) for run in plan.removal["random", 50]
    )
    assert first != second and set(pd.read_csv("results/subsets/random-50.csv")["id"]) == first


def test_flipped_labels_are_found_and_corrected(fashion):
    rng, truth = np.random.default_rng(0), fashion["y_train"][:3000]
    wrong = rng.random(3000) < 0.2
    np.savez(
        "d.npz",
        x=fashion["x_train"][:3000],
        y=np.where(wrong, (truth + rng.integers(1, 10, 3000)) % 10, truth),
    )
    build({"dataset": "d.npz", "seeds": [1]}, "tables/label_issues.csv")
    assert table("label_issues")["suspicion"].is_monotonic_decreasing
    issues = table("label_issues").sort_values("id")
    flagged, suspicion = issues["flagged"].to_numpy(), issues["suspicion"].to_numpy()
    assert (
        scipy.stats.mannwhitneyu(suspicion[wrong], suspicion[~wrong])[0]
        / (wrong.sum() * (~wrong).sum())
        > 0.97
    )
    assert 2 * (flagged & wrong).sum() / (flagged.sum() + wrong.sum()) > 0.8
    assert (issues["suggested_label"] == truth)[flagged & wrong].mean() > 0.75


def test_the_study_on_vectors_with_one_seed_and_no_test_split():
    features = np.random.default_rng(0).normal(size=(120, 5))
    np.savez("d.npz", x=features, y=features[:, :3].argmax(axis=1))
    config = {"dataset": "d.npz", "seeds": [1], "training": {"epochs": 3}, "study": {"windows": 2}}
    names = set(targets.FIGURES) - {"example_gallery"}
    build(config, *(f"figures/{name}.png" for name in sorted(names)))
    assert {path.stem for path in Path("results/figures").iterdir()} == names
