"""A simulated review, with the true labels as the reviewer: what it finds, and what it measures.

Each set is an .npz file with `x`, people's labels `y`, and `truth`.
"""

import argparse
import contextlib
import copy
import logging
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from forgetting.analysis.labels import spot_check
from forgetting.auditing.learn import after_review, points_of
from forgetting.core import style
from forgetting.core.threads import single_threaded_products
from forgetting.data.dataset import Prepared, load_examples
from forgetting.data.examples import Review
from forgetting.steps.verdicts import load_verdicts
from forgetting.workflow.here import make_here
from forgetting.workflow.study import Study

REVIEWS_PER_ERROR, ROUNDS, DRAWS = 1.5, 8, 500


def audited(x, y):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        np.savez("data.npz", x=x, y=y)
        study = Study({"dataset": "data.npz", "device": "cpu", "columns": {"group": "none"}})
        make_here(study, [study.plan.data, study.plan.audit])
        return load_verdicts(study.plan.audit.path), load_examples(
            Prepared(*study.plan.data.outputs)
        )


def coverage(first, wrong, stop):
    """How often the range holds the truth, and its median width over that."""
    ranges = []
    for seed in range(DRAWS):
        sample = spot_check.draw(first.train.wrong_probability, np.ones(len(wrong), bool), seed)
        seen = wrong[sample.ids][: stop(wrong[sample.ids])]
        ranges.append(spot_check.count(sample, seen, ~seen))
    low, high = np.transpose(ranges)
    return np.mean((low <= wrong.sum()) & (wrong.sum() <= high)), np.median(
        high - low
    ) / wrong.sum()


def at_the_fifth_error(wrong):
    return int(np.clip(np.searchsorted(np.cumsum(wrong), 5) + 1, spot_check.FEWEST, len(wrong)))


def measure(path):
    arrays = dict(np.load(path))
    x, truth, wrong = arrays["x"], arrays["truth"], arrays["y"] != arrays["truth"]
    first, examples = audited(x, arrays["y"])
    points = points_of(first, examples, x)

    def reviewing(ids):
        labels = examples.labels.copy()
        labels[ids] = truth[ids]
        corrected = replace(examples, labels=labels, review=Review(examples.labels, ids))
        return after_review(copy.deepcopy(first), corrected, points).train

    def miscalibration(judged):
        flags = judged.flagged
        return (
            abs(judged.wrong_probability[flags].mean() - wrong[flags].mean())
            if flags.any()
            else np.nan
        )

    budget = int(REVIEWS_PER_ERROR * wrong.sum())
    fixed, order, started = np.argsort(-first.train.suspicion)[:budget], [], time.perf_counter()
    for batch in np.array_split(range(budget), ROUNDS):
        suspicion = reviewing(np.array(order, int)).suspicion
        suspicion[order] = -np.inf
        order += np.argsort(-suspicion)[: len(batch)].tolist()
    row = {
        "set": path.stem,
        "examples": len(wrong),
        "wrong": wrong.sum(),
        "missed": 1 - wrong[fixed].sum() / wrong.sum(),
        "missed, learning": 1 - wrong[order].sum() / wrong.sum(),
        "seconds a round": (time.perf_counter() - started) / ROUNDS,
        "flags off by": miscalibration(first.train),
        "after spot check": miscalibration(reviewing(first.spot_check.ids)),
        **dict(zip(("covered", "width"), coverage(first, wrong, len), strict=True)),
        "stopping early": coverage(first, wrong, at_the_fifth_error)[0],
    }
    grid = np.linspace(0, budget - 1, 61).astype(int)
    return row, [100 * np.cumsum(wrong[ids])[grid] / wrong.sum() for ids in (fixed, order)]


def plot(curves, path):
    with style.applied():
        subtitle = f"the mean of {len(curves)} sets with people's errors · {ROUNDS} rounds"
        figure, axes = style.panels("Errors found in a simulated review", subtitle)
        looks = ("in the first order", style.GREY), ("learning from decisions", style.BLUE)
        for found, (label, colour) in zip(np.mean(curves, axis=0), looks, strict=True):
            axes.plot(
                np.linspace(0, REVIEWS_PER_ERROR, len(found)), found, color=colour, label=label
            )
        axes.set(xlabel="Reviews per wrong label", ylabel="Wrong labels found (%)", ylim=(0, 100))
        axes.legend()
        path.write_bytes(style.png(figure))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", type=Path)
    parser.add_argument("--plot", type=Path, default="review.png")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    with single_threaded_products():
        rows, curves = zip(*map(measure, arguments.sets), strict=True)
    table = pd.DataFrame(rows).set_index("set")
    table.loc["mean"] = table.mean()
    print(table.round(2).to_string())
    plot(curves, arguments.plot)
