"""What training on subsets does to accuracy."""

from typing import Any

import numpy as np
import pandas as pd

from forgetting import store, targets
from forgetting.analysis import recommendation as advice
from forgetting.analysis.correlation import spearman
from forgetting.data.dataset import load_examples
from forgetting.plan import Plan, Runs
from forgetting.randomness import stream
from forgetting.scoring import load_scores
from forgetting.specs import Data, Run, Scores
from forgetting.tables.distributions import histogram, stack, unforgettable_percent

Curve = dict[tuple[str, float], Runs]
OUTCOME = ("test_accuracy", "test_correct", "hardware")


def _outcome(run: Run) -> dict[str, Any]:
    """Without the dynamics, which may be large."""
    content = store.read_pickle(run.path)
    return {key: content[key] for key in OUTCOME}


def _test_labels(data: Data, runs: Curve) -> np.ndarray:
    examples = load_examples(data)
    return examples.labels[examples.split(runs["none", 0.0][0].holdout)[1]]


def _metric(plan: Plan) -> str:
    return "accuracy" if plan.settings.removal.metric == "last" else "best_accuracy"


def _accuracies(run: Run, outcome: dict[str, Any]) -> dict[str, Any]:
    accuracy = outcome["test_accuracy"]
    return {"seed": run.seed, "accuracy": accuracy[-1], "best_accuracy": accuracy.max()}


def _summary(table: pd.DataFrame, by: list[str], column: str) -> pd.DataFrame:
    """Over seeds."""
    groups = table.groupby(by, sort=False)[column]
    return groups.agg(accuracy="mean", std="std", low="min", high="max", seeds="size").reset_index()


def removal_runs(plan: Plan, runs: Curve, data: Data) -> pd.DataFrame:
    labels, rows = _test_labels(data, runs), []
    for (strategy, percent), seeds in runs.items():
        for run in seeds:
            outcome = _outcome(run)
            worst = np.nanmin(advice.class_accuracies(outcome["test_correct"], labels))
            about = {"worst_class_accuracy": worst, "device": outcome["hardware"]["device"]}
            rows.append(
                {"strategy": strategy, "percent": percent} | _accuracies(run, outcome) | about
            )
    return pd.DataFrame(rows)


def removal_curve(plan: Plan, runs: Curve, data: Data, scores: Scores) -> pd.DataFrame:
    curve = _summary(removal_runs(plan, runs, data), ["strategy", "percent"], _metric(plan))
    return curve.assign(unforgettable_percent=unforgettable_percent(load_scores(scores)))


def recommendation(plan: Plan, runs: Curve, data: Data) -> pd.DataFrame:
    """A row per strategy. It rests on last-epoch accuracy, whatever the curve shows."""
    labels, classes = _test_labels(data, runs), load_examples(data).classes
    correct = {key: np.stack([_outcome(run)["test_correct"] for run in runs[key]]) for key in runs}
    full, tolerance = correct.pop(("none", 0.0)), plan.settings.removal.tolerance
    choosing = advice.choosing_half(labels, plan.settings.data_seed)
    rows = []
    for strategy in dict.fromkeys(name for name, _ in correct):
        pruned = {percent: correct[name, percent] for name, percent in correct if name == strategy}
        found = advice.recommend(full, pruned, labels, choosing, tolerance)
        file = targets.subset(strategy, found.percent) if found.percent else ""
        row = vars(found) | {"worst_class": classes[found.worst_class], "subset": str(file)}
        rows.append({"strategy": strategy, "tolerance": tolerance} | row)
    table = pd.DataFrame(rows)
    # One strategy is picked beforehand. Picking the best-looking one would break the bound.
    preferred = "auto" if "auto" in plan.settings.removal.strategies else rows[0]["strategy"]
    table.insert(1, "recommended", table["strategy"] == preferred)
    return table.sort_values("recommended", ascending=False, kind="stable")


def removal_window(plan: Plan, windows: list[Runs], random: Runs, scores: Scores) -> pd.DataFrame:
    table, rows = load_scores(scores), []
    per_run = table["forgetting_count"] / len(scores.runs)
    for window, seeds in [*enumerate(windows, start=1), ("random", random)]:
        for run in seeds:
            assert run.subset
            removed = ~np.isin(table.ids, store.read_pickle(run.subset.path)["ids"])
            row = {"window": window, "mean_count": per_run[removed].mean()}
            rows.append(row | _accuracies(run, _outcome(run)))
    frame = pd.DataFrame(rows)
    frame["mean_count"] = frame.groupby("window", sort=False)["mean_count"].transform("mean")
    return _summary(frame, ["window", "mean_count"], _metric(plan))


def continual_learning(plan: Plan, runs: dict[str, Runs]) -> pd.DataFrame:
    names = {
        "random": ("random A", "random B"),
        "never": ("never forgotten", "ever forgotten"),
        "ever": ("ever forgotten", "never forgotten"),
    }
    rows = []
    for first, seeds in runs.items():
        for run in seeds:
            content = store.read_pickle(run.path)
            for partition, key in zip(
                names[first], ("first_accuracy", "second_accuracy"), strict=True
            ):
                for epoch, accuracy in enumerate(content[key]):
                    trained_on = names[first][epoch * run.phases // run.recipe.epochs % 2]
                    rows.append((names[first][0], epoch + 1, trained_on, partition, accuracy))
    keys = ["first", "epoch", "trained_on", "partition"]
    return _summary(pd.DataFrame(rows, columns=[*keys, "value"]), keys, "value")


def architecture_transfer(
    plan: Plan, runs: Curve, data: Data, small: Scores, large: Scores
) -> pd.DataFrame:
    """Two parts: the large model's removal curves, and the two rankings against each other."""
    curve = _summary(removal_runs(plan, runs, data), ["strategy", "percent"], _metric(plan))
    counts = [load_scores(scores)["forgetting_count"] for scores in (small, large)]
    ties = stream(0, "ties").random(len(counts[0])), stream(1, "ties").random(len(counts[0]))
    places = [np.argsort(np.lexsort((tie, count))) for tie, count in zip(ties, counts, strict=True)]
    percents = np.arange(5, 100, 5)
    sizes = np.maximum(1, percents * len(counts[0]) // 100)
    shared = [100 * np.sum(np.maximum(*places) < size) / size for size in sizes]
    overlap = pd.DataFrame({"percent": percents, "shared_percent": shared})
    return stack({"pruning": curve, "overlap": overlap}, "part").assign(spearman=spearman(*counts))


def dataset_comparison(plan: Plan, curves: dict[str, dict[str, Any]]) -> pd.DataFrame:
    """Two parts for each dataset: its histogram, and its removal curve."""
    tables = {}
    for name, needs in curves.items():
        own = plan.other(name) if plan.settings.study.datasets else plan
        parts = {
            "histogram": histogram(load_scores(needs["scores"])),
            "removal": removal_curve(own, **needs),
        }
        tables[name] = stack(parts, "part")
    return stack(tables, "dataset")
