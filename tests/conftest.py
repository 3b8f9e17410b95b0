import contextlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
import yaml
from browsing import noisy_table
from hypothesis import settings
from PIL import Image

from forgetting.config import recipes
from forgetting.config.presets import merge
from forgetting.core import store
from forgetting.core.references import resolve
from forgetting.data.dataset import Prepared, load_examples, load_inputs
from forgetting.data.sources.builtin import SAMPLE
from forgetting.steps.methods import CODE
from forgetting.training.setup import set_up
from forgetting.workflow.here import make_here
from forgetting.workflow.study import open_study

ROOT = Path(__file__).parents[1]
FIGURE, TABLE = "results/figures/removal_curve.png", "results/tables/removal_runs.csv"
ALL_RUNS = ["least_forgotten-50 1", "random-50 1", "scoring 1"]
TINY = {
    "max_train": 300,
    "max_test": 200,
    "device": "cpu",
    "seeds": [1],
    "training": {"model": "linear", "epochs": 3, "batch_size": 32},
    "removal": {"percentages": [50], "strategies": ["least_forgotten", "random"]},
}

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")
torch.set_num_threads(1)


def require(available, what):
    if not available:
        (pytest.fail if os.environ.get("FORGETTING_REQUIRE_TOOLS") else pytest.skip)(
            f"needs {what}"
        )


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())


@pytest.fixture(autouse=True)
def in_float32(monkeypatch):
    """So that tolerances hold on every CPU. Tests of bfloat16 turn it on."""
    monkeypatch.setattr("forgetting.training.devices.cpu_has_bfloat16", lambda: False)


@pytest.fixture(scope="session")
def fashion():
    with np.load(SAMPLE) as arrays:
        return dict(arrays)


def study_of(**config):
    return open_study({"device": "cpu"} | config)


def build(config, *names):
    """Run the steps behind some targets in this process, for tests of what those steps compute."""
    study = study_of(**config)
    make_here(study, study.wanted(f"results/{name}" for name in names))
    return study.plan


def read(job):
    return store.read_pickle(job.path)


def files(job):
    return Prepared(*job.offered)


def prepared(source, **config):
    study = study_of(dataset=str(source), **config)
    make_here(study, [study.plan.data])
    examples, inputs = load_examples(data := files(study.plan.data)), load_inputs(data)
    return examples, inputs, [[*examples.classes, None][label] for label in examples.labels]


def save(path, value=0, size=(12, 12), mode="RGB", **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.new("L", size, value).convert(mode).save(path, **options)


def scene(seed, size=(200, 150)):
    """Like a photo, it has both large shapes and fine detail."""
    rng = np.random.default_rng(seed)
    layers = [
        weight * np.asarray(Image.fromarray(rng.integers(0, 255, (n, n, 3), "u1")).resize(size))
        for n, weight in [(4, 0.55), (12, 0.25), (size[1], 0.1)]
    ]
    return Image.fromarray(np.uint8(sum(layers)))


def trainer_for(study, job, device="cpu", driver=None):
    make_here(study, job.sources)
    (data,), spec = job.inputs["data"], job.spec
    subset = next((read(subset)["ids"] for subset in job.inputs["subset"]), None)
    inputs = load_examples(files(data)), load_inputs(files(data)), subset
    driver = driver or resolve(CODE[f"driver.{spec.driver}"])
    fold = next(iter(spec.folds), None)
    return set_up(
        spec, *inputs, recipes.model(spec.recipe.model), driver, torch.device(device), fold
    )[0]


def finish(trainer):
    for _ in trainer.steps():
        pass
    return trainer.results()


class Checkout:
    """A copy of the project, run by real Snakemake."""

    def __init__(self, folder):
        self.folder, self.results = folder, folder / "results"
        if not folder.exists():
            for name in ("src", "workflow", "config", "profiles", "envs"):
                shutil.copytree(ROOT / name, folder / name)
            shutil.copy(ROOT / "Snakefile", folder)

    def copy(self, folder):
        shutil.copytree(self.folder, folder)
        return Checkout(folder)

    def command(self, *arguments, **changes):
        (self.folder / "test.yaml").write_text(
            yaml.safe_dump(merge(TINY, changes), sort_keys=False)
        )
        return [sys.executable, "-m", "snakemake", "-c1", *arguments, "--configfile", "test.yaml"]

    def run(self, *arguments, succeeds=True, **changes):
        return run(self.command(*arguments, **changes), self.folder, succeeds)

    def forgetting(self, *arguments, succeeds=True):
        """With the config of the last command."""
        return self.python(
            "-m", "forgetting", *arguments, "--configfile", "test.yaml", succeeds=succeeds
        )

    def python(self, *arguments, succeeds=True):
        environment = {**os.environ, "PYTHONPATH": "src"}
        return run([sys.executable, *arguments], self.folder, succeeds, env=environment)

    def would_train(self, *arguments, **changes):
        """The runs that a dry run lists and that do not exist, as "title seed"."""
        output = self.run(*(arguments or [FIGURE]), "--dry-run", **changes)
        new = {
            path
            for line in re.findall(r"output: (.*)", output)
            for path in re.findall(r"results/runs/\S+pkl", line)
            if not (self.folder / path).exists()
        }
        return sorted(title(Path(path)) for path in new)

    def edit(self, file, old, new):
        path = self.folder / "src" / "forgetting" / file
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new, 1))

    def runs(self):
        """Each run's content. Two trainings never give the same, as they take different times."""
        return {path: path.read_bytes() for path in self.results.glob("runs/**/seed*.pkl")}


def title(run):
    subset = run.parent.name.rsplit("-", 3)[0].partition("-")[2]
    return f"{subset or run.parents[1].name} {run.stem.removeprefix('seed')}"


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    checkout = Checkout(tmp_path_factory.mktemp("finished") / "project")
    checkout.run(FIGURE)
    return checkout


@pytest.fixture
def project(finished, tmp_path):
    """A checkout with the removal curve of TINY."""
    return finished.copy(tmp_path / "project")


def run(command, folder=".", succeeds=True, **options):
    done = subprocess.run(
        command,
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=900,
        **options,
    )
    assert (done.returncode == 0) == succeeds, done.stdout[-6000:]
    return done.stdout


@pytest.fixture(scope="module")  # while it runs, this thread can start no other event loop
def browser():
    from playwright.sync_api import sync_playwright

    path = shutil.which("chromium") or shutil.which("google-chrome")
    require(path, "Chromium")
    with sync_playwright() as playwright:
        # Without its cache, Back builds the page anew.
        yield playwright.chromium.launch(
            executable_path=path, args=["--disable-back-forward-cache"]
        )


@pytest.fixture(scope="session")
def audited(tmp_path_factory):
    """The folder and config of a noisy table, and its rows with their right and given labels."""
    with contextlib.chdir(folder := tmp_path_factory.mktemp("audited")):
        config, right = noisy_table()
        build(config, "report.html")
    return folder, config, right.assign(given=pd.read_csv(folder / "t.csv")["label"])


@pytest.fixture
def page(browser):
    """It fails the test on an error, a script's own dialog or a request to another machine."""
    page, faults = browser.new_context().new_page(), []
    page.set_default_timeout(15_000)
    page.on("dialog", faults.append), page.on("pageerror", faults.append)
    ours = ("file:", "http://127.0.0.1:")
    page.on("request", lambda request: request.url.startswith(ours) or faults.append(request.url))
    yield page
    page.context.close()
    assert faults == []
