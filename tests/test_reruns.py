"""What trains again after each kind of change, against real Snakemake."""

import os
import re
import shutil
import subprocess
import sys

import pandas as pd
import pytest
from conftest import ROOT, Checkout

from forgetting import store

pytestmark = pytest.mark.xdist_group("reruns")
FIGURE, TABLE = "results/figures/removal_curve.png", "results/tables/removal_runs.csv"
ALL_RUNS = ["least_forgotten-50 1", "random-50 1", "scoring 1"]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    checkout = Checkout(tmp_path_factory.mktemp("reruns") / "project")
    checkout.run(FIGURE)
    return checkout


@pytest.fixture
def project(finished, tmp_path):
    return finished.copy(tmp_path / "project")


def trained(output):
    found = re.findall(r"output: results/runs/\w+/linear-(.*)(?:-\w{8}){3}/seed(\d+)", output)
    return sorted(f"{title} {seed}" for title, seed in found)


def would_train(project, **changes):
    return trained(project.run(FIGURE, "--dry-run", **changes))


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
    project.edit("figures/removal.py", "Accuracy after removing", "Another title")
    project.edit("tables/removal.py", 'std="std"', 'deviation="std"')
    shutil.rmtree(project.results / "data")
    shutil.rmtree(project.folder / ".snakemake")
    project.run(FIGURE)
    assert project.runs() == runs
    assert (project.folder / FIGURE).read_bytes() != before
    assert "deviation" in pd.read_csv(project.results / "tables/removal_curve.csv")


def test_even_forceall_leaves_finished_runs_alone(project):
    assert trained(project.run(FIGURE, "--dry-run", "--forceall")) == []


def test_another_python_gives_the_same_code_digest():
    others = [
        path
        for minor in range(11, 16)
        if minor != sys.version_info.minor and (path := shutil.which(f"python3.{minor}"))
    ]
    script = (
        "from forgetting.references import code_digest as d; print(d('forgetting.training.step', "
        "'forgetting.data.own'))"
    )
    environment = {**os.environ, "PYTHONPATH": str(ROOT / "src")}
    results = [
        subprocess.run([python, "-c", script], env=environment, capture_output=True)
        for python in [sys.executable, *others]
    ]
    digests = [result.stdout for result in results if result.returncode == 0]
    if len(digests) < 2:
        pytest.skip("needs a second version of Python; test_references pins a digest instead")
    assert len(set(digests)) == 1


def test_an_edited_or_added_score_or_strategy_trains_only_its_runs(project):
    project.edit("analysis/selection.py", "def band(", "def unused():\n    return 1\n\n\ndef band(")
    project.edit("analysis/scores.py", "correct.mean(axis=0)", "correct.mean(0)")
    project.edit(
        "catalog.py",
        '    "ccs": ("aum"',
        '    "new": ("el2n", SELECTORS["band"]),\n    "ccs": ("aum"',
    )
    assert would_train(project) == []
    project.edit("analysis/statistics.py", "right[:-1] > right[1:]", "right[1:] < right[:-1]")
    assert would_train(project) == ["least_forgotten-50 1"]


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
    assert would_train(project, **changes) == expected


def test_the_baseline_follows_the_retraining_recipe_and_going_back_is_free(project):
    figure, table = (project.folder / FIGURE).read_bytes(), (project.folder / TABLE).read_bytes()
    changes = {"removal": {"training": {"epochs": 1}}}
    project.run(FIGURE, "--dry-run", **changes)
    assert not (project.results / "previous").exists()

    output = project.run(TABLE, **changes)
    assert trained(output) == ["least_forgotten-50 1", "none 1", "random-50 1"]
    assert "the settings changed" in output
    (none,) = [
        store.read_pickle(path) for path in project.results.glob("runs/*/*-none-*/seed1.pkl")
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
        ("models/mlp.py", "nn.Flatten()", "nn.Flatten(1)"),
        ("data/builtin.py", "Ankle boot", "Boot"),
    ],
)
def test_edited_code_trains_beside_the_old_runs_until_it_is_reverted(project, file, old, new):
    runs = project.runs()
    project.edit(file, old, new)
    output = project.run(FIGURE, "--dry-run")
    assert trained(output) == ALL_RUNS and "the code changed" in output
    assert not any(str(path.relative_to(project.folder)) in output for path in runs)
    project.edit(file, new, old)
    assert "Nothing to be done" in project.run(FIGURE, "--dry-run")


def test_edited_data_trains_again(project):
    with (project.folder / "src/forgetting/data/fashion_sample/arrays.npz").open("ab") as file:
        file.write(b"\0")
    output = project.run(FIGURE, "--dry-run")
    assert trained(output) == ALL_RUNS and "the data changed" in output


def test_status_adopt_and_clean(project):
    old = set(project.runs())
    assert "Runs: 3 done, 0 to do" in project.forgetting("status", FIGURE)
    project.edit("training/optimizer.py", "WARM_UP = 0.2", "WARM_UP = 0.3")
    assert "Runs: 0 done, 3 to do" in project.forgetting("status", FIGURE)
    assert "Adopted 3 runs" in project.forgetting("adopt")
    assert would_train(project) == []

    mine = project.results / "runs" / "mine.pkl"
    mine.write_text("not the workflow's")
    assert "3 run(s)" in project.forgetting("clean") and old < set(project.runs())
    project.forgetting("clean", "--delete")
    assert len(project.runs()) == 3 and not old & set(project.runs()) and mine.exists()


def test_a_damaged_run_is_named_with_the_remedy(project):
    (run,) = project.results.glob("runs/*/*random*/seed1.pkl")
    run.write_bytes(run.read_bytes()[:100])
    output = project.run(TABLE, "--force", succeeds=False)
    assert f"Cannot read {run.relative_to(project.folder)}" in output and "Delete it" in output
    run.unlink()
    assert trained(project.run(TABLE)) == ["random-50 1"]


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
