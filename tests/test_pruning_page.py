"""The pruning page, in a real browser."""

import shlex
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from browsing import fits_a_phone

from forgetting import cli

pytestmark = pytest.mark.xdist_group("browser")
RARE = "<img src=x onerror=alert(1)>"


@pytest.fixture
def paste(monkeypatch, capsys):
    def run(command):
        monkeypatch.setattr(sys, "argv", shlex.split(command))
        cli.main()
        return capsys.readouterr().out

    return run


def prune(paste, labels):
    x = np.random.default_rng(0).normal(size=(len(labels), 3)) + 4 * (labels != "b")[:, None]
    pd.DataFrame(x).add_prefix("x").assign(kind=labels).to_csv("my table.csv", index=False)
    settings = "seeds=1,2 removal.percentages=30,60 removal.folds=2"
    return paste(f"forgetting prune 'my table.csv' --label kind --output out --config {settings}")


def look(page):
    """The page's findings, verdicts and commands."""
    page.goto(Path("out/pruning.html").resolve().as_uri())
    assert fits_a_phone(page) and page.eval_on_selector(".chart", "chart => chart.naturalWidth")
    selectors = ".findings", ".losses td:last-child", ".findings pre"
    shown = [page.locator(selector).all_inner_texts() for selector in selectors]
    page.click("text=the audit of this data")
    assert page.url.partition("#")[0].endswith("out/report.html")
    return shown


def test_a_confirmed_removal_says_what_it_saves_and_how_to_export_it(paste, page):
    printed = prune(paste, np.array(["a", "b"] * 600))
    (findings,), verdicts, (export,) = look(page)
    for said in (
        "You can remove 60% of the training examples",
        "leaves 480 of 1,200",
        "boosted trees",
        export,
    ):
        assert said in findings and said in printed
    assert verdicts == ["confirmed", "confirmed"]
    paste(export)
    kept = pd.read_csv("pruned-60/my table.csv")
    assert len(kept) == len(pd.read_csv("out/subsets/auto-60.csv")) == 480


def test_thin_evidence_gets_an_estimate_and_the_command_that_settles_it(paste, page):
    prune(paste, np.array([RARE, "b", "b", "b"] * 100))
    (findings,), verdicts, commands = look(page)
    assert "Too little evidence" in findings and verdicts == ["not confirmed"] * 2
    assert "best estimate is that 60% can go" in findings and "leaves 160 of 400" in findings
    assert f"The class '{RARE}' has 100 to test on" in findings
    assert "You can remove 60%" in paste(commands[-1])
    wide = paste(commands[-1].replace("removal.tolerance=", "removal.tolerance=2"))
    assert "lead over guessing" in wide and "You can remove" not in wide


def test_a_wrong_estimator_is_refused_before_any_training(paste):
    Path("wrong.py").write_text(
        "from sklearn import linear_model, tree\n"
        "def regressor():\n    return linear_model.LinearRegression()\n"
        "def invalid():\n    return tree.DecisionTreeClassifier(min_samples_leaf=0)\n"
    )
    np.savez("d.npz", x=np.random.default_rng(0).normal(size=(99, 2)), y=np.arange(99) % 2)
    for name, message in [("regressor", "classifier, not LinearRegression"), ("invalid", "leaf")]:
        with pytest.raises(SystemExit, match=message):
            paste(f"forgetting prune d.npz --config removal.estimator=wrong:{name}")
    assert not Path("results/runs").exists()
