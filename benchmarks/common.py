"""What the benchmarks share. They write results/ in the current folder, and reuse its runs."""

import argparse
import os
import subprocess
import sys
import time

import numpy as np

from forgetting.analysis.correlation import ranks

FORGETTING = [sys.executable, "-m", "forgetting"]


def timed(command, folder):
    """Seconds, and the peak memory of the largest process in GB."""
    started = time.perf_counter()
    process = subprocess.Popen(
        command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return time.perf_counter() - started, usage.ru_maxrss / 1e6


def parser(description):
    found = argparse.ArgumentParser(description=description)
    found.add_argument("--data-root", default="data")
    return found


def detection(suspicion, flagged, wrong):
    if not wrong.any():
        return f"{flagged.sum()} flagged"
    auroc = (ranks(suspicion)[wrong].mean() - (wrong.sum() + 1) / 2) / (~wrong).sum()
    hits = wrong[np.argsort(-suspicion)]
    precision = (np.cumsum(hits) / np.arange(1, len(hits) + 1))[hits].mean()
    f1 = 2 * (flagged & wrong).sum() / (flagged.sum() + wrong.sum())
    return (
        f"AUROC {auroc:.4f}, average precision {precision:.3f}, F1 {f1:.3f}, {flagged.sum()} "
        "flagged"
    )
