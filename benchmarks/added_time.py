"""The processor time that copies, strays, quality and shortcuts add to an audit, on one thread."""

import argparse
import collections
import contextlib
import tempfile
import time
from pathlib import Path

import forgetting.data.encoders.image  # noqa: F401 (so that importing torch is no part of the rest)
from forgetting.workflow.here import make, to_do
from forgetting.workflow.study import Study

OURS = ("neighbours", "measure")

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=lambda path: Path(path).resolve(), nargs="+")
    for data in parser.parse_args().sets:
        seconds = collections.Counter()
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            study = Study({"dataset": str(data)})
            for job in to_do(study, study.wanted(["results/report.html"])):
                started = time.process_time()
                make(study, [job])
                seconds[job.step] += time.process_time() - started
        added = sum(seconds[step] for step in OURS)
        each = {step: round(1000 * seconds[step] / study.plan.survey.count, 1) for step in seconds}
        print(f"{data.stem}: {added / (seconds.total() - added):.1%} added; in ms each, {each}")
