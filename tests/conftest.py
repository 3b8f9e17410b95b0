import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from hypothesis import settings

from forgetting import stamp, steps
from forgetting.config import merge
from forgetting.data.builtin import SAMPLE
from forgetting.wiring import Wiring

ROOT = Path(__file__).parents[1]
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


@pytest.fixture(scope="session")
def fashion():
    with np.load(SAMPLE) as arrays:
        return dict(arrays)


def build(config, *names):
    """Run the steps behind some targets in this process, which is far quicker than Snakemake."""
    wiring = Wiring({"device": "cpu"} | config, [f"results/{name}" for name in names])
    for path in wiring.order():
        steps.make(wiring.planned, path, 1, None)
    assert stamp.is_current(wiring.planned)
    return wiring.plan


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

    def forgetting(self, *arguments):
        command = [sys.executable, "-m", "forgetting", *arguments, "--configfile", "test.yaml"]
        return run(command, self.folder, env={**os.environ, "PYTHONPATH": "src"})

    def edit(self, file, old, new):
        path = self.folder / "src" / "forgetting" / file
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new, 1))

    def runs(self):
        return {path: path.stat().st_mtime_ns for path in self.results.glob("runs/**/seed*.pkl")}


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
