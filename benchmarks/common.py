"""What the benchmarks share. They write results/ in the current folder, and reuse its runs."""

import argparse
import subprocess
import sys
from pathlib import Path

FORGETTING = [sys.executable, "-m", "forgetting"]
PEER = [sys.executable, str(Path(__file__).with_name("peers.py").resolve())]
# A child's peak memory starts from its parent's, so this small process stands between the two.
MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
if status := subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL):
    sys.exit(status)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6)
"""


def timed(command, folder, limit=None):
    """Seconds, and the peak memory of the largest process in GB."""
    command = ["timeout", str(limit), *command] if limit else command
    printed = subprocess.check_output([sys.executable, "-c", MEASURE, *command], cwd=folder)
    return tuple(map(float, printed.split()))


def parser(description):
    found = argparse.ArgumentParser(description=description)
    found.add_argument("--data-root", default="data")
    return found
