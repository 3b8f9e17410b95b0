"""The audit of recorded runs, replayed through `Recorder` from their margins.

RUNS is an .npz file with `margin` and `rival`, each shaped (runs, epochs, examples). LABELS and
TRUTH are .npy files with the labels that were trained on, and the right ones.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from sklearn.metrics import average_precision_score

from forgetting import Recorder
from forgetting.core import csv
from forgetting.workflow.here import make_here
from forgetting.workflow.study import Study


def replay(margins, rivals, labels, path):
    recorder, ids = Recorder(len(labels)), torch.arange(len(labels))
    for margin, rival in zip(margins, rivals, strict=True):
        logits = torch.full((len(labels), int(labels.max()) + 1), -100.0)
        logits[ids, rival], logits[ids, labels] = 0, margin
        recorder.record(ids, logits, labels)
    recorder.save(path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("runs", "labels", "truth"):
        parser.add_argument(name, type=np.load)
    arguments = parser.parse_args()
    margins, rivals = (torch.from_numpy(arguments.runs[key]) for key in ("margin", "rival"))
    labels = torch.from_numpy(arguments.labels).long()
    for run, (margin, rival) in enumerate(zip(margins, rivals, strict=True)):
        replay(margin.float(), rival.long(), labels, f"dynamics/run{run}.pkl")
    study, path = Study({"runs": "dynamics"}), "results/tables/label_issues.csv"
    make_here(study, study.wanted([path]))
    issues = csv.read(Path(path)).sort_values("id")
    wrong, flagged = arguments.labels != arguments.truth, issues["flagged"].to_numpy()
    print(f"{wrong.sum()} wrong, {flagged.sum()} flagged")
    print(f"F1 {2 * (wrong & flagged).sum() / (wrong.sum() + flagged.sum()):.3f}")
    print(f"Average precision {average_precision_score(wrong, issues['suspicion']):.3f}")
