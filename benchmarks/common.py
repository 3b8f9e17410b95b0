"""What the benchmarks share. They write results/ in the current folder, and reuse its runs."""

import argparse
import subprocess
import sys

FORGETTING = [sys.executable, "-m", "forgetting"]
# A child's peak memory starts from its parent's, so this small process stands between the two.
MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6)
"""


def timed(command, folder):
    """Seconds, and the peak memory of the largest process in GB."""
    printed = subprocess.check_output([sys.executable, "-c", MEASURE, *command], cwd=folder)
    return tuple(map(float, printed.split()))


def parser(description):
    found = argparse.ArgumentParser(description=description)
    found.add_argument("--data-root", default="data")
    return found
