"""How well wrong labels are found: among labels flipped on purpose, or against the true ones."""

from pathlib import Path

import numpy as np
import yaml
from common import detection, parser, plan_for

from forgetting import catalog, store
from forgetting.analysis import audit
from forgetting.data.dataset import load_examples
from forgetting.scoring import load_scores
from forgetting.steps import make_specs

if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--config", type=yaml.safe_load, default={}, help="settings, as YAML")
    options.add_argument("--flip", nargs="+", type=float, default=[0], help="percentages")
    options.add_argument("--truth", type=Path, help="the true class indices, as .npy")
    arguments = options.parse_args()
    plan = plan_for(**arguments.config, data_root=arguments.data_root)
    for percent in arguments.flip:
        runs = plan.runs(record=True, noise={"label_percent": percent} if percent else None)
        make_specs(plan, spec := plan.scores(runs, catalog.AUDIT_COLUMNS))
        scores = load_scores(spec)
        truth = np.load(arguments.truth) if arguments.truth else load_examples(plan.data).labels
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
