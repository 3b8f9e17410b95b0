"""A release that leaves a method alone renames nothing."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ALL_RUNS, ROOT, study_of
from PIL import Image

from forgetting.config import versions
from forgetting.workflow import pin

pytestmark = pytest.mark.xdist_group("reruns")


def release(project):
    project.python("-m", "forgetting.workflow.pin")


def test_every_method_is_pinned():
    advice = "If results change, raise that version in versions.json. Then run `make pin`."
    assert json.loads(json.dumps(pin.current())) == versions.pins(), advice


def test_names_are_those_of_the_last_release():
    plan = study_of().plan
    assert str(plan.scoring[0].key) == "c42b0e1a-a8811c33-4f53cda1"
    assert str(plan.removal["least_forgotten", 40][0].key) == "825345c7-06a3dea9-4f53cda1"


def test_rewording_adding_a_dataset_and_moving_a_file_rename_nothing(project):
    project.edit("training/loop.py", "Training diverged", "It went wrong")
    project.edit("steps/select.py", "Classes that would", "Classes which would")
    project.edit(
        "data/sources/builtin.py",
        '    "cifar10":',
        '    "kmnist": Builtin(_GREY, "KMNIST"),\n    "cifar10":',
    )
    package = project.folder / "src/forgetting"
    (package / "training/optimizer.py").rename(package / "training/updates.py")
    (package / "analysis/statistics.py").rename(package / "analysis/counts.py")
    (package / "analysis/statistics.py").write_text("from forgetting.analysis.counts import *")
    for user in ("training/loop.py", "training/drivers.py"):
        project.edit(user, "training.optimizer", "training.updates")
    assert project.would_train() == []


def test_a_new_recipe_field_renames_only_runs_that_set_it(project):
    project.edit(
        "config/recipes.py", "    crop: int = 0", "    warm_up: float = 0.2\n    crop: int = 0"
    )
    project.edit(
        "config/settings.py", "    augment:", "    warm_up: Share | None = None\n    augment:"
    )
    project.edit("training/optimizer.py", "done / WARM_UP", "done / recipe.warm_up")
    assert project.would_train() == ALL_RUNS  # an edit, until it is pinned
    release(project)
    assert project.would_train() == []
    assert project.would_train(training={"warm_up": 0.1}) == ALL_RUNS


def test_an_edited_default_gives_other_names_even_in_a_release(project):
    project.edit("config/recipes.py", "weight_decay: float = 5e-4", "weight_decay: float = 1e-4")
    release(project)
    assert project.would_train() == ALL_RUNS


def test_a_new_version_of_a_method_makes_only_its_files_again(project):
    path = project.folder / "src/forgetting/config/versions.json"
    pins = json.loads(path.read_text())
    pins["methods"]["score.forgetting_count"]["version"] += 1
    pins["methods"]["model.cnn"]["version"] += 1
    path.write_text(json.dumps(pins))
    assert project.would_train() == ["least_forgotten-50 1"]


@pytest.mark.parametrize(("old", "new"), [("d", "renamed"), ("t.csv", "other name.csv")])
def test_renaming_the_dataset_renames_no_run(old, new):
    for index in range(20):
        Path("d", str(index % 2)).mkdir(parents=True, exist_ok=True)
        Image.new("L", (8, 8), index).save(f"d/{index % 2}/{index}.png")
    Path("t.csv").write_text(
        "a,b,label\n" + "".join(f"{i % 7},{i % 5},{i % 2}\n" for i in range(20))
    )

    def runs(dataset):
        return [job.path for job in study_of(dataset=dataset).jobs if job.step == "train"]

    before = runs(old)
    Path(old).rename(new)
    assert runs(new) == before


def test_another_python_gives_the_same_code_digest():
    others = [
        path
        for minor in range(11, 16)
        if minor != sys.version_info.minor and (path := shutil.which(f"python3.{minor}"))
    ]
    script = (
        "from forgetting.core.references import code_digest as d; "
        "print(d('forgetting.training.setup', 'forgetting.data.sources.own'))"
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
