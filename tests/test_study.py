"""A tiny version of the whole study through Snakemake, against values worked out from its runs."""

import contextlib
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.stats
import torch
import yaml
from conftest import TINY, Checkout, build, finish, read, study_of, trainer_for
from PIL import Image

from forgetting.config import paths
from forgetting.config.jobs import in_order
from forgetting.config.presets import merge
from forgetting.core import store
from forgetting.workflow import targets
from forgetting.workflow.here import make_here

pytestmark = pytest.mark.xdist_group("study")
STUDY = {
    "seeds": [1, 2],
    "removal": {"folds": 1},
    "noise": {"pixel_sigmas": [10]},
    "study": {
        "windows": 2,
        "phases": 2,
        "stability_runs": 4,
        "datasets": ["test.yaml", "other.yaml"],
    },
}


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    project = Checkout(tmp_path_factory.mktemp("study") / "project")
    other = merge(TINY, {"max_train": 200, "removal": {"strategies": ["random"]}})
    (project.folder / "other.yaml").write_text(yaml.safe_dump(other))
    # Other tests retrain through Snakemake, so these many runs need not start a process each.
    with contextlib.chdir(project.folder):
        Path("test.yaml").write_text(yaml.safe_dump(config := merge(TINY, STUDY), sort_keys=False))
        planned = study_of(**config)
        jobs = in_order(planned.wanted(["study"]))
        make_here(planned, [job for job in jobs if "retrained" in job.path.parts])
    project.run("study", "results/pruning.html", "results/subsets/random-50.csv", **STUDY)
    return project


@pytest.fixture
def study(whole, monkeypatch):
    monkeypatch.chdir(whole.folder)
    return study_of(**merge(TINY, STUDY))


def table(name):
    return pd.read_csv(paths.table(name))


def close(values):
    return pytest.approx(values, rel=1e-5)  # tables have six digits


def counts(runs):
    """Forgetting counts, as (runs, examples)."""
    correct = np.stack([read(run)["correct"] for run in runs])
    events = (correct[:, :-1] & ~correct[:, 1:]).sum(axis=1)
    return events + correct.shape[1] * ~correct.any(axis=1)


def runs_of(study, name, title):
    sources = study.job(paths.table(name)).sources
    return [job for job in sources if job.step == "train" and job.place.name == title]


def accuracies(runs):
    return np.array([read(run)["test_accuracy"] for run in runs])


def test_every_figure_is_drawn_and_captioned(whole, study):
    for name in targets.GROUPS["study"]:
        pixels = np.asarray(Image.open(paths.figure(name)).convert("L"))
        assert pixels.shape[1] > 800 and (pixels[100:] < 200).mean() > 0.005, name
    whole.run("study", "--report", "report.zip", **STUDY)
    with zipfile.ZipFile("report.zip") as archive:
        assert b"shuffled within each" in archive.read("report/report.html")


def test_counts_and_their_stability(study):
    events = counts(study.plan.scoring)
    total = events.sum(axis=0)
    assert table("examples")["forgetting_count"].tolist() == total.tolist()
    ranking = store.read_pickle(paths.ranking())
    assert (
        ranking["forgetting counts"].tolist() == total[ranking["indices"]].tolist() == sorted(total)
    )
    assert table("forgetting_histogram")["percent"][0] == close(100 * (events == 0).mean())
    assert table("seed_stability")["pearson"][0] == close(scipy.stats.pearsonr(*events)[0])
    wrong_at_first = sum(~read(run)["correct"][0] * 1 for run in study.plan.scoring)
    assert table("epoch_stability")["spearman"][0] == close(
        scipy.stats.spearmanr(wrong_at_first, total)[0]
    )
    gallery = table("example_gallery").query("group == 'most forgotten'")
    labels = read(study.plan.scoring[0])["labels"]
    highest = gallery.groupby("label", sort=False)["forgetting_count"].max()
    assert highest.tolist() == [total[labels == c].max() for c in range(10)]


def test_damaged_examples_are_learned_less(study):
    for name, damaged, clean in [
        ("noisy_labels", "flipped", "untouched"),
        ("chance_forgetting", "by chance", "real"),
    ]:
        never = table(name).query("events == 'never learned'").set_index("group")["percent"]
        assert never[damaged] > never[clean]
    (scores,) = study.job(paths.table("noisy_pixels")).sources[1:]
    without_event = table("noisy_pixels").query("events == '0'").set_index("sigma")["percent"]
    assert without_event[10] == close(100 * (counts(scores.sources) == 0).mean())


def test_the_removal_curve_and_its_worst_classes(study, fashion):
    labels, rows = fashion["y_test"][:200], table("removal_runs")
    runs = [read(run) for seeds in study.plan.removal.values() for run in seeds]
    worst = [min(100 * run["test_correct"][labels == c].mean() for c in range(10)) for run in runs]
    assert rows["worst_class_accuracy"].tolist() == close(worst)
    assert rows["accuracy"].tolist() == close([100 * run["test_correct"].mean() for run in runs])
    means = [accuracies(seeds)[:, -1].mean() for seeds in study.plan.removal.values()]
    assert table("removal_curve")["accuracy"].tolist() == close(means)
    compared = table("dataset_comparison").query("part == 'removal'")
    assert compared["dataset"].tolist() == ["test.yaml"] * 3 + ["other.yaml"] * 2
    assert compared["accuracy"].tolist()[:3] == close(means)
    first, second = (set(read(subset)["ids"]) for subset in study.plan.pruned("random", 50))
    assert first != second and set(pd.read_csv("results/subsets/random-50.csv")["id"]) == first


def test_the_metric_best_takes_each_runs_best_epoch():
    changes = {
        "seeds": [1, 2],
        "training": {"epochs": 6, "schedule": "constant"},
        "removal": {"metric": "best"},
    }
    plan = build(merge(TINY, changes), "tables/removal_curve.csv")
    by_epoch = [accuracies(seeds) for seeds in plan.removal.values()]
    best = [values.max(axis=1).mean() for values in by_epoch]
    assert table("removal_curve")["accuracy"].tolist() == close(best)
    assert best != close([values[:, -1].mean() for values in by_epoch])


def test_the_recommendation_retrains_as_the_curve_does(study, fashion):
    labels, runs = fashion["y_test"][:200], study.plan.removal
    seeds = table("removal_loss")["seeds"][1]
    full, pruned = (
        100 * np.mean([read(run)["test_correct"] for run in runs[cell][:seeds]], axis=0)
        for cell in [("none", 0), ("least_forgotten", 50)]
    )
    (row,) = table("recommendation").itertuples()
    assert row.loss == close(np.mean(full - pruned)) and row.loss_bound > row.loss + 1.5
    by_class = [np.mean((pruned - full)[labels == c]) for c in range(10)]
    assert (row.worst_class_change, -row.balanced_loss) == close((min(by_class), np.mean(by_class)))
    assert (row.percent, row.assessed_percent) == (0, 50) and row.verdict != "safe"


def test_removal_windows_hold_the_two_ends_of_the_ranking(study):
    per_run = np.sort(counts(study.plan.scoring).mean(axis=0))
    assert table("removal_window")["mean_count"][:2].tolist() == close(
        [per_run[:30].mean(), per_run[-30:].mean()]
    )


def test_continual_learning_tracks_each_partition(study):
    rows = table("continual_learning").query("first == 'never forgotten'")
    total, at_the_end = counts(study.plan.scoring).sum(axis=0), []
    for run in runs_of(study, "continual_learning", "linear-never_first"):
        trainer = trainer_for(study, run)  # train it again, and classify apart from the loop
        finish(trainer)
        never, ever = np.split(read(run.inputs["subset"][0])["ids"], 2)
        assert len(never) == 30 and not total[never].any() and total[ever].all()
        batches = [next(trainer.source.in_order(ids, 30)) for ids in (never, ever)]
        with torch.no_grad():
            hits = [trainer.model.eval()(b.inputs).argmax(1) == b.labels for b in batches]
        at_the_end.append([100 * right.float().mean().item() for right in hits])
    last = rows.query("epoch == 6")
    assert last["partition"].tolist() == ["never forgotten", "ever forgotten"]
    assert last["accuracy"].tolist() == close(np.mean(at_the_end, axis=0))
    phases = rows.query("partition == 'never forgotten'")["trained_on"].tolist()
    assert phases == ["never forgotten"] * 3 + ["ever forgotten"] * 3


def test_architecture_transfer_compares_two_models(study):
    rows, sources = (
        table("architecture_transfer"),
        study.job(paths.table("architecture_transfer")).sources,
    )
    scores = [job for job in sources if job.step == "aggregate"]
    assert [job.sources[0].spec.recipe.model for job in scores] == ["linear", "mlp"]
    small, large = (counts(job.sources).sum(axis=0) for job in scores)
    assert rows["spearman"][0] == close(scipy.stats.spearmanr(small, large)[0])
    assert 0 < rows["spearman"][0] < 1
    # Whichever way ties fall, the overlap lies between that of the sure and of the possible.
    size = 300 * 70 // 100
    edges = [np.sort(values)[size - 1] for values in (small, large)]
    sure = ((small < edges[0]) & (large < edges[1])).sum()
    possible = ((small <= edges[0]) & (large <= edges[1])).sum()
    shared = rows.query("part == 'overlap' and percent == 70")["shared_percent"].item()
    assert sure <= round(shared * size / 100) <= possible
    pruning = rows.query("part == 'pruning'").set_index("strategy")["accuracy"]
    runs = runs_of(study, "architecture_transfer", "mlp-least_forgotten-30")
    for name, ranking, seeds in [("small", small, runs[:2]), ("large", large, runs[2:])]:
        assert pruning[name] == close(accuracies(seeds)[:, -1].mean())
        kept = read(seeds[0].inputs["subset"][0])["ids"]
        assert np.sort(ranking[kept]).tolist() == np.sort(ranking)[90:].tolist()


def test_the_study_on_vectors_with_one_seed_and_no_test_split():
    features = np.random.default_rng(0).normal(size=(120, 5))
    np.savez("d.npz", x=features, y=features[:, :3].argmax(axis=1))
    config = {"dataset": "d.npz", "seeds": [1], "training": {"epochs": 3}, "study": {"windows": 2}}
    names = set(targets.GROUPS["study"]) - {"example_gallery"}
    build(config, *(f"figures/{name}.png" for name in sorted(names)))
    assert {path.stem for path in Path("results/figures").iterdir()} == names
    assert table("forgetting_histogram")["examples"].sum() == 120  # held-out examples too
    assert len(table("flipped_labels")) == 24
    assert table("removal_curve")["seeds"].tolist() == [1] * 13
