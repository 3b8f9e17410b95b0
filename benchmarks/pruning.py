"""Strategies against random removal, on seeds that `auto` was not developed on."""

import numpy as np
from common import parser

from forgetting.config.specs import Corruption
from forgetting.core import store
from forgetting.data.corruption import flip_labels
from forgetting.data.dataset import Prepared, load_examples, load_inputs
from forgetting.workflow.commands import make_here
from forgetting.workflow.study import Study

DATASETS = {
    "fashion": {},
    "mnist": {"dataset": "mnist", "max_train": 10_000, "max_test": 5_000},
    "cifar10": {"dataset": "cifar10", "training": {"model": "convnet"}},
}
STRATEGIES = ["random", "auto", "least_forgotten", "ccs", "dual"]


def accuracies(study, runs):
    make_here(study, runs)
    return np.array([store.read_pickle(run.path)["test_accuracy"][-1] for run in runs])


def compare(config, strategies, percent, budget):
    study = Study(config | {"removal": {"budget": budget}})
    plan = study.plan
    found = {
        name: accuracies(study, plan.retrained(plan.pruned(name, percent))) for name in strategies
    }
    lead = found["auto"] - found["random"]
    noise = 2 * lead.std(ddof=1) / np.sqrt(len(lead))
    cells = " | ".join(f"{values.mean():.2f}" for values in found.values())
    print(
        f"| {percent}%, equal {budget} | {cells} | {lead.mean():+.2f} ± {noise:.2f} |", flush=True
    )


def with_wrong_labels(config):
    study = Study(config)
    make_here(study, [study.plan.data])
    data = Prepared(*study.plan.data.outputs)
    examples, x = load_examples(data), load_inputs(data)
    (train, test), y = examples.split(None), examples.labels.copy()
    flipped = flip_labels(y, train, len(examples.classes), Corruption(0, label_percent=20))
    y[flipped["ids"]] = flipped["new"]
    np.savez("flipped.npz", x_train=x[train], y_train=y[train], x_test=x[test], y_test=y[test])
    study = Study({"dataset": "flipped.npz", "seeds": config["seeds"]})
    everything = accuracies(study, study.plan.scoring).mean()
    pruned = accuracies(study, study.plan.retrained(study.plan.pruned("auto", 20))).mean()
    print(f"With 20% wrong labels: everything {everything:.2f}, auto at 20% {pruned:.2f}")


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("dataset", choices=DATASETS)
    options.add_argument("--seeds", nargs="+", type=int, default=[11, 12, 13])
    arguments = options.parse_args()
    config = DATASETS[arguments.dataset] | {
        "data_root": arguments.data_root,
        "seeds": arguments.seeds,
    }
    study, is_large = Study(config), arguments.dataset == "cifar10"
    strategies = STRATEGIES[:2] if is_large else STRATEGIES
    print(f"Full data: {accuracies(study, study.plan.scoring).mean():.2f}")
    print(f"| Removed | {' | '.join(strategies)} | auto − random |")
    for percent in (80, 50) if is_large else (20, 50, 80, 90):
        compare(config, strategies, percent, "epochs")
    if not is_large:
        compare(config, strategies, 80, "steps")
        with_wrong_labels(config)
