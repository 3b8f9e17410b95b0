"""How well wrong labels are found: among labels flipped on purpose, or against the true ones."""

from pathlib import Path

import numpy as np
import yaml
from common import detection, parser

from forgetting.analysis import audit
from forgetting.config import catalog
from forgetting.core import store
from forgetting.data.dataset import Prepared, load_examples
from forgetting.steps.aggregate import load_scores
from forgetting.workflow.commands import make_here
from forgetting.workflow.study import Study

if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--config", type=yaml.safe_load, default={}, help="settings, as YAML")
    options.add_argument("--flip", nargs="+", type=float, default=[0], help="percentages")
    options.add_argument("--truth", type=Path, help="the true class indices, as .npy")
    arguments = options.parse_args()
    study = Study(arguments.config | {"data_root": arguments.data_root})
    plan = study.plan
    for percent in arguments.flip:
        runs = (
            plan.runs("noisy", f"labels{percent:g}", record=True, noise={"label_percent": percent})
            if percent
            else plan.observed
        )
        make_here(study, [job := plan.scores(runs, catalog.AUDIT_COLUMNS)])
        scores = load_scores(job.path)
        truth = (
            np.load(arguments.truth)
            if arguments.truth
            else load_examples(Prepared(*plan.data.outputs)).labels
        )
        found = detection(
            *audit.judge(scores["focused_margin"], scores.labels),
            scores.labels != truth[scores.ids],
        )
        results = [store.read_pickle(run.path) for run in runs]
        accuracy = np.mean([result["test_accuracy"][-1] for result in results])
        print(
            f"{percent:g}% flipped: {found}; accuracy {accuracy:.2f}; training took "
            f"{sum(r['seconds'] for r in results):.0f} s"
        )
