"""The pruning page, in a real browser."""

import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import require
from playwright.sync_api import sync_playwright

from forgetting import cli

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


def look(path):
    """The page's findings, verdicts and commands, as a phone shows them."""
    require(chromium := shutil.which("chromium") or shutil.which("google-chrome"), "Chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page, faults = browser.new_page(viewport={"width": 390, "height": 800}), []
        page.on("dialog", faults.append), page.on("pageerror", faults.append)
        page.goto(Path(path).resolve().as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 390 and not faults
        assert page.eval_on_selector(".chart", "chart => chart.naturalWidth") > 0
        selectors = ".findings", ".losses td:last-child", ".findings pre"
        shown = [page.locator(selector).all_inner_texts() for selector in selectors]
        page.click("text=the audit of this data")
        assert page.url.endswith("out/report.html")
    return shown


def test_a_confirmed_removal_says_what_it_saves_and_how_to_export_it(paste):
    printed = prune(paste, np.array(["a", "b"] * 600))
    (findings,), verdicts, (export,) = look("out/pruning.html")
    for said in ("You can remove 60% of the training examples", "leaves 480 of 1,200", export):
        assert said in findings and said in printed
    assert verdicts == ["confirmed", "confirmed"]
    paste(export)
    kept = pd.read_csv("pruned-60/my table.csv")
    assert len(kept) == len(pd.read_csv("out/subsets/auto-60.csv")) == 480


def test_thin_evidence_gets_an_estimate_and_the_command_that_settles_it(paste):
    prune(paste, np.array([RARE, "b", "b", "b"] * 100))
    (findings,), verdicts, commands = look("out/pruning.html")
    assert "No removal is confirmed" in findings and verdicts == ["not confirmed"] * 2
    assert "best estimate is that 60% can go" in findings and "leaves 160 of 400" in findings
    assert f"The class '{RARE}' has 100 to test on" in findings
    assert "You can remove 60%" in paste(commands[-1])
