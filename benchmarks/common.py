"""What the benchmarks share. They write results/ in the current folder, and reuse its runs."""

import argparse
import os
import subprocess
import sys
import time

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
