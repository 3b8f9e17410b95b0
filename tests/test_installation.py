"""The package outside its checkout, and the recipes in the docs."""

import os
import re
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml
from conftest import ROOT, TINY, build, run

from forgetting import load_run

FIGURE = "results/figures/removal_curve.png"
RESUME = """
for epochs, saved in [(2, None), (3, "last.ckpt")]:
    trainer = lightning.Trainer(
        max_epochs=epochs, accelerator="cpu", devices=2, logger=False, enable_checkpointing=False
    )
    trainer.fit(Classifier(), torch.utils.data.DataLoader(dataset, 32), ckpt_path=saved)
    trainer.save_checkpoint("last.ckpt")
"""


def snippet(page, name):
    return re.search(rf"```python\n(# {name}\n.*?)```", (ROOT / "docs" / page).read_text(), re.S)[1]


def test_a_wheel_does_the_main_job_in_any_folder(tmp_path):
    run([sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT])
    run(
        [
            sys.executable,
            "-m",
            "pip",
            "install",
            "--no-deps",
            "--no-index",
            "--target",
            "my site",
            *tmp_path.glob("*.whl"),
        ]
    )
    environment = {**os.environ, "PYTHONPATH": str(tmp_path / "my site")}
    Path("tiny.yaml").write_text(yaml.safe_dump(TINY))
    command = ["my site/bin/forgetting", "run", FIGURE, "-c1", "-p", "--configfile", "tiny.yaml"]
    assert (
        "my site/forgetting/workflow/launch.py" in run(command, env=environment)
        and Path(FIGURE).exists()
    )


def test_the_workflow_imports_as_a_module():
    Path("Snakefile").write_text(
        snippet("workflow.md", "Snakefile").replace("fashion_mnist", "fashion_sample")
    )
    run([sys.executable, "-m", "snakemake", "-c1"])
    assert len(Path("results/subsets/random-30.csv").read_text().splitlines()) == 1 + 7000


def test_steps_run_without_snakemake():
    Path("snakemake.py").write_text("raise ImportError")
    Path("tiny.yaml").write_text(yaml.safe_dump(TINY))
    environment = {**os.environ, "PYTHONPATH": "."}
    script = run(
        [
            sys.executable,
            "-m",
            "forgetting",
            "steps",
            "results/tables/examples.csv",
            "--configfile",
            "tiny.yaml",
        ],
        env=environment,
    )
    run(["sh", "-c", script], env=environment)
    assert len(Path("results/tables/examples.csv").read_text().splitlines()) == 1 + 300


@pytest.mark.parametrize("name", ["plain_loop", "ddp_loop", "lightning_loop", "trainer_loop"])
def test_the_recipes_for_your_own_loop(name):
    for script in ("example", name):
        Path(f"{script}.py").write_text(snippet("own-loop.md", f"{script}.py"))
    torchrun = [
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--standalone",
        "--local-addr=127.0.0.1",
    ]
    run([sys.executable, *(torchrun if name == "ddp_loop" else []), f"{name}.py"])
    recorded = load_run("dynamics/seed1.pkl")
    padding = 5 * (name == "ddp_loop")  # one example an epoch, as 1,001 is odd
    assert (
        recorded["presentations"].sum() == 5 * 1001 + padding
        and np.mean(recorded["correct"][4]) > 0.8
    )
    build({"runs": "dynamics"}, "tables/label_issues.csv")
    assert len(Path("results/tables/label_issues.csv").read_text().splitlines()) == 1 + 1001


def test_lightning_resumes_two_ranks_with_their_whole_history():
    Path("example.py").write_text(snippet("own-loop.md", "example.py"))
    recipe = snippet("own-loop.md", "lightning_loop.py").partition("trainer = ")[0]
    Path("resume.py").write_text(recipe + RESUME)
    run([sys.executable, "resume.py"])
    assert np.bincount(load_run("dynamics/seed1.pkl")["presentations"]).argmax() == 3
    assert load_run("dynamics/seed1.pkl")["presentations"].sum() == 3 * 1002
