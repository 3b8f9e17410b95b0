"""What a review gains: each flagged example gets its right label, as a reviewer would give it.

The .npz file has `x`, the noisy labels `y`, the right ones as `truth`, `x_test` and `y_test`.
"""

import argparse
from pathlib import Path

import numpy as np

from forgetting.core import csv
from forgetting.workflow.here import make_here
from forgetting.workflow.study import Study


def table(name, config):
    study, path = Study(config), f"results/tables/{name}.csv"
    make_here(study, study.wanted([path]))
    return csv.read(Path(path))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    config = {"dataset": parser.parse_args().data}
    flagged = table("label_issues", config).query("flagged")[["id", "name", "label"]]
    flagged["corrected_label"] = np.load(config["dataset"])["truth"][flagged["id"]].astype(str)
    flagged.to_csv("corrections.csv", index=False)
    changed = (flagged["label"] != flagged["corrected_label"]).sum()
    print(f"{len(flagged)} reviewed, {changed} relabelled")
    print(table("correction_gain", config | {"corrections": "corrections.csv"}).to_string())
