"""What trains again after each kind of change, against real Snakemake."""

import re
import shutil
import subprocess

import pandas as pd
import pytest
from conftest import ALL_RUNS, FIGURE, TABLE, run, title

from forgetting.core import store

pytestmark = pytest.mark.xdist_group("reruns")


def trained(project, before):
    return sorted(
        title(path) for path, content in project.runs().items() if before.get(path) != content
    )


def test_nothing_reruns_after_changes_that_mean_nothing(project):
    for path in [*project.folder.glob("src/**/*.*"), *project.folder.glob("workflow/**/*.smk")]:
        path.touch()
    project.edit("training/loop.py", '"""The one training loop."""', '"""Reworded."""\n# a comment')
    project.edit("training/loop.py", '"""All that training changes in place."""', '"""Other."""')
    command = project.command(FIGURE, "--cores", "3")
    config = project.folder / "test.yaml"
    config.write_text(
        config.read_text().replace("  model: linear\n  epochs: 3", "  epochs: 3\n  model: linear")
    )
    done = subprocess.run(command, cwd=project.folder, capture_output=True, text=True)
    assert "Nothing to be done" in done.stdout + done.stderr


def test_figure_code_redraws_and_deleted_files_train_nothing(project):
    runs, before = project.runs(), (project.folder / FIGURE).read_bytes()
    project.edit("experiments/removal_curve.py", "Accuracy after removing", "Another title")
    project.edit("experiments/parts/curves.py", 'std="std"', 'deviation="std"')
    shutil.rmtree(project.results / "data")
    shutil.rmtree(project.folder / ".snakemake")
    project.run(FIGURE)
    assert project.runs() == runs
    assert (project.folder / FIGURE).read_bytes() != before
    assert "deviation" in pd.read_csv(project.results / "tables/removal_curve.csv")


def test_an_edit_to_the_code_that_lists_a_subset_makes_the_list_again(project):
    project.run(target := "results/subsets/random-50.csv")
    project.edit("steps/list_subset.py", '"held_out"] = False', '"held_out"] = True')
    project.run(target)
    assert pd.read_csv(project.folder / target)["held_out"].all()


def test_even_forceall_leaves_finished_runs_alone(project):
    runs = project.runs()
    project.run(FIGURE, "--forceall")
    assert project.runs() == runs


def test_the_rule_graph_shows_the_training_after_a_build(project):
    rules = set(re.findall(r'label = "(\w+)"', project.run(FIGURE, "--rulegraph")))
    assert rules >= {"train_with_stats", "aggregate_forgetting", "select_examples", "retrain"}


def test_without_the_prepared_data_a_new_seed_starts_no_job_for_the_old_scoring_run(project):
    shutil.rmtree(project.results / "data")
    output = project.run(FIGURE, "--dry-run", seeds=[1, 2])
    assert re.findall(r"output: results/runs/\w+/scoring/.*/(seed\d)", output) == ["seed2"]


def test_a_run_that_is_trained_again_refreshes_just_what_depends_on_it(project):
    table = (project.folder / TABLE).read_bytes()
    (scoring,) = project.results.glob("runs/*/scoring/*/seed1.pkl")
    run = store.read_pickle(scoring)  # as another kind of CPU might have made it
    store.save(scoring, run | {"correct": run["correct"][:, ::-1]})
    runs = project.runs()
    project.run(FIGURE)
    assert trained(project, runs) == ["least_forgotten-50 1"]
    assert (project.folder / TABLE).read_bytes() != table

    runs = project.runs()
    scoring.unlink()
    project.run(FIGURE, "--forceall")
    assert trained(project, runs) == ["least_forgotten-50 1", "scoring 1"]
    assert (project.folder / TABLE).read_bytes() == table


def test_a_stale_run_that_looks_fresh_reaches_no_table(project):
    (stale,) = project.results.glob("runs/*/retrained/*least*/seed1.pkl")
    store.save(stale, store.read_pickle(stale) | {"subset_digest": "of an earlier draw"})
    assert "a subset that has changed" in project.run(TABLE, succeeds=False)


def test_an_experiment_that_cannot_be_planned_fails_only_its_own_targets(project):
    study = {"datasets": ["missing.yaml"], "large": {"model": "nowhere:net"}}
    assert project.would_train(study=study) == []
    output = project.run("results/tables/architecture_transfer.csv", succeeds=False, study=study)
    assert "no module 'nowhere'" in output
    assert "missing.yaml" in project.run(
        "results/tables/dataset_comparison.csv", succeeds=False, study=study
    )


def test_an_edited_or_added_score_or_strategy_trains_only_its_runs(project):
    project.edit("analysis/selection.py", "def band(", "def unused():\n    return 1\n\n\ndef band(")
    project.edit("analysis/scores.py", "correct.mean(axis=0)", "correct.mean(0)")
    project.edit(
        "config/catalog.py",
        '    "ccs": (',
        '    "new": ("el2n", "band"),\n    "ccs": (',
    )
    assert project.would_train() == []
    project.edit("analysis/statistics.py", "right[:-1] > right[1:]", "right[1:] < right[:-1]")
    assert project.would_train() == ["least_forgotten-50 1"]


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"removal": {"percentages": [50, 70]}}, ["least_forgotten-70 1", "random-70 1"]),
        ({"removal": {"strategies": ["random", "most_forgotten"]}}, ["most_forgotten-50 1"]),
        (
            {"seeds": [1, 2]},
            ["least_forgotten-50 1", "least_forgotten-50 2", "random-50 2", "scoring 2"],
        ),
        ({"removal": {"budget": "steps"}}, ALL_RUNS[:2]),
        ({"removal": {"metric": "best"}, "device": "auto", "data_seed": 5}, []),
    ],
)
def test_a_changed_setting_trains_only_what_it_affects(project, changes, expected):
    assert project.would_train(**changes) == expected


def test_the_baseline_follows_the_retraining_recipe_and_going_back_is_free(project):
    figure, table = (project.folder / FIGURE).read_bytes(), (project.folder / TABLE).read_bytes()
    changes = {"removal": {"training": {"epochs": 1}}}
    project.run(FIGURE, "--dry-run", **changes)
    assert not (project.results / "previous").exists()

    runs = project.runs()
    output = project.run(TABLE, **changes)
    assert trained(project, runs) == ["least_forgotten-50 1", "none 1", "random-50 1"]
    assert "the settings changed" in output
    (none,) = [
        store.read_pickle(path) for path in project.results.glob("runs/*/*/*-none-*/seed1.pkl")
    ]
    assert len(none["test_accuracy"]) == 1 and "correct" not in none
    baseline = pd.read_csv(project.folder / TABLE).query("strategy == 'none'")["accuracy"].item()
    assert baseline == pytest.approx(none["test_accuracy"][0])
    assert not (project.folder / FIGURE).exists()
    assert next(project.results.glob("previous/*/figures/*.png")).read_bytes() == figure

    runs = project.runs()
    shutil.rmtree(project.folder / ".snakemake")
    project.run(FIGURE)
    assert project.runs() == runs
    assert (project.folder / FIGURE).read_bytes() == figure
    assert (project.folder / TABLE).read_bytes() == table


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("training/optimizer.py", "WARM_UP = 0.2", "WARM_UP = 0.3"),
        ("models/mlp.py", "nn.Flatten(), nn.Dropout", "nn.Flatten(1), nn.Dropout"),
        ("data/sources/builtin.py", "Ankle boot", "Boot"),
        ("config/recipes.py", "models.mlp:linear", "models.mlp:mlp"),
    ],
)
def test_edited_code_trains_beside_the_old_runs_until_it_is_reverted(project, file, old, new):
    runs = project.runs()
    project.edit(file, old, new)
    output = project.run(FIGURE, "--dry-run")
    assert project.would_train() == ALL_RUNS and "the code changed" in output
    assert not any(str(path.relative_to(project.folder)) in output for path in runs)
    project.edit(file, new, old)
    assert "Nothing to be done" in project.run(FIGURE, "--dry-run")


def test_edited_data_trains_again(project):
    with (project.folder / "src/forgetting/data/fashion_sample/arrays.npz").open("ab") as file:
        file.write(b"\0")
    output = project.run(FIGURE, "--dry-run")
    assert project.would_train() == ALL_RUNS and "the data changed" in output


def test_a_damaged_run_is_named_with_the_remedy(project):
    (run,) = project.results.glob("runs/*/*/*random*/seed1.pkl")
    run.write_bytes(run.read_bytes()[:100])
    output = project.run(TABLE, "--force", succeeds=False)
    assert f"Cannot read {run.relative_to(project.folder)}" in output and "Delete it" in output
    run.unlink()
    runs = project.runs()
    project.run(TABLE)
    assert trained(project, runs) == ["random-50 1"]


def test_bad_config_is_refused_in_one_line(project):
    output = project.run(FIGURE, succeeds=False, training={"epoch": 3})
    assert (
        output.splitlines()[-1]
        == "Bad config: training: unknown key 'epoch'; did you mean 'epochs'?"
    )
    assert "Traceback" not in output and len(output.splitlines()) <= 3


def test_a_diverged_run_fails_and_says_so_on_the_terminal(project):
    runs = project.runs()
    output = project.run("results/forgetting/sorted.pkl", succeeds=False, training={"lr": "1e30"})
    assert "Training diverged in epoch 1" in output and project.runs() == runs


def test_a_target_that_cannot_be_made_says_why(project):
    output = project.run("results/pruning.html", succeeds=False)
    assert output.splitlines()[-1].endswith("needs at least two `seeds`.")


def test_short_retrainings_share_a_job_and_give_the_runs_that_their_own_jobs_would(project):
    before = project.runs()
    output = project.run(FIGURE, "results/subsets/el2n-35.csv", seeds=[1, 2])
    assert (
        len(re.findall(r"rule retrain:", output)) == 2 and before.items() < project.runs().items()
    )
    together = {path: store.read_pickle(path)["test_accuracy"] for path in project.runs()}
    for path in project.results.glob("runs/*/retrained/*/seed2.pkl"):
        path.unlink()
    run(["sh", "-c", project.forgetting("steps", FIGURE)], project.folder)
    for path, accuracies in together.items():
        assert store.read_pickle(path)["test_accuracy"].tolist() == accuracies.tolist()
    long = project.run(FIGURE, "--dry-run", seeds=[1, 2], removal={"training": {"epochs": 10**5}})
    assert len(re.findall(r"rule retrain:", long)) == 6
