"""A module per experiment, named as its table and its figure are.

`needs(plan)` gives the arguments of `table`. Jobs among them arrive there as their files.
`figure(table, subtitle)`, if there is one, draws that table, and the module's docstring is its
caption. `figure_needs(plan)` may give it another subtitle and further arguments, and `also()` lists
files that are made along with it.
"""

import importlib
from types import ModuleType

NAMES = (
    "removal_curve",
    "removal_runs",
    "removal_loss",
    "recommendation",
    "examples",
    "correction_gain",
    "forgetting_histogram",
    "example_gallery",
    "first_learning",
    "seed_stability",
    "chance_forgetting",
    "noisy_labels",
    "flipped_labels",
    "noisy_pixels",
    "removal_window",
    "continual_learning",
    "epoch_stability",
    "architecture_transfer",
    "dataset_comparison",
    "data_map",
    "score_agreement",
)


def load(name: str) -> ModuleType:
    return importlib.import_module(f"{__name__}.{name}")


def with_figures() -> list[str]:
    return [name for name in NAMES if hasattr(load(name), "figure")]
