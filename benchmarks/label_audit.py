"""The label audit beside cleanlab, which must be installed.

Each set is an .npz file with `x` and `y`. If it has `truth`, the right labels, then `y` are
people's labels, and both are judged. Otherwise `y` is judged untouched, and after each draw of
flips. A set whose label is an outcome has an entry `outcome`. Sets are grouped by their folders.
"""

import argparse
import contextlib
import json
import logging
import tempfile
import warnings
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from cleanlab.filter import find_label_issues
from cleanlab.rank import get_label_quality_scores
from scipy.special import softmax
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from wrong_labels import Case, cases, standardised

from forgetting.auditing.judge import network_logits
from forgetting.core.errors import UserError
from forgetting.data.dataset import Prepared, load_examples
from forgetting.experiments import plan as planning
from forgetting.steps.verdicts import load_verdicts
from forgetting.workflow.here import make_here
from forgetting.workflow.study import Study

PEER_TREES = 1000  # columns times classes, above which boosting takes minutes
# Each fitted constant, and the value that switches off what it does.
ABLATIONS = {
    "noise.SPREAD_PER_TEMPERATURE": 1e-9,
    "noise.ASSUMED_LOOSENING": 0,
    "verdict.LEAST_FLAGGED": 0,
    "discriminant.SHRINKAGE": 0.01,
    "recorded.RARITY": 0,
}


def judged(settings, again=()):
    study = Study({"dataset": "data.npz", "device": "cpu", "columns": {"group": "none"}} | settings)
    for job in again:
        job.path.unlink()
    make_here(study, [study.plan.data, study.plan.audit])
    return study.plan, load_verdicts(study.plan.audit.path).train


def ablated(plan, settings):
    found = {}
    for name, value in ABLATIONS.items():
        refitted = "discriminant" in name and not plan.judges_by_trees
        again = [plan.audit, *(plan.audit.inputs["shallow"] if refitted else ())]
        if "recorded" not in name or not plan.has_held_out_scores:
            with mock.patch(f"forgetting.analysis.labels.{name}", value):
                found[f"without {name}"] = judged(settings, again)[1]
    return found


def best_fit(vectors, labels):
    """Five-fold probabilities from the model that fits the held-out labels best."""
    models = [LogisticRegression(C=strength, max_iter=200) for strength in (0.01, 0.1, 1)]
    if vectors.shape[1] * (labels.max() + 1) <= PEER_TREES:
        models.append(HistGradientBoostingClassifier(early_stopping=True, random_state=0))
    folds, scaled = StratifiedKFold(shuffle=True, random_state=0), standardised(vectors)
    found = [cross_val_predict(m, scaled, labels, cv=folds, method="predict_proba") for m in models]
    return max(found, key=lambda p: np.log(p[range(len(labels)), labels] + 1e-12).mean())


def peer_probabilities(inputs, labels, plan):
    """On pixels, the peer gets our network's."""
    if inputs.ndim == 2:
        return best_fit(inputs, labels)
    runs = [run.path for run in plan.audit.inputs["runs"]]
    logits = network_logits(runs, load_examples(Prepared(*plan.data.outputs)))
    return softmax(logits[: len(labels)].astype(float), axis=1)


def measures(wrong, suspicion, flagged, probabilities=None):
    found = {"wrong": wrong.sum(), "flags": flagged.sum()}
    if wrong.any():
        found["F1"] = 2 * (wrong & flagged).sum() / (wrong.sum() + flagged.sum())
        found["AP"] = average_precision_score(wrong, suspicion)
    if flagged.any() and probabilities is not None:
        found |= {"stated": probabilities[flagged].mean(), "true": wrong[flagged].mean()}
    return found


def compare(arrays, truth, case, kept, arguments):
    """A row for each way to judge. The peer's probabilities are `kept`, as they are slow to get."""
    inputs, labels, wrong = arrays["x"], case.labels, case.labels != truth
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        test = {key: arrays[key] for key in ("x_test", "y_test") if key in arrays}
        np.savez("data.npz", x=inputs, y=labels, **test)
        plan, ours = judged(arguments.config)
        if not kept.exists():
            np.save(kept, peer_probabilities(inputs, labels, plan))
        verdicts = {"ours": ours}
        if "outcome" in arrays:
            verdicts["outcome=true"] = judged(arguments.config | {"outcome": True})[1]
        with contextlib.suppress(UserError):  # probabilities no better than guessing are refused
            verdicts["pred_probs"] = judged(arguments.config | {"pred_probs": str(kept)})[1]
        verdicts |= ablated(plan, arguments.config) if arguments.ablations else {}
    rows = {
        who: measures(wrong, found.suspicion, found.flagged, found.wrong_probability)
        for who, found in verdicts.items()
    }
    probabilities = np.load(kept)
    quality = get_label_quality_scores(labels, probabilities)
    rows["cleanlab"] = measures(wrong, -quality, find_label_issues(labels, probabilities, n_jobs=1))
    return pd.DataFrame(rows).T.rename_axis("who").reset_index().assign(kind=case.kind)


def measure(path, arguments):
    arrays = dict(np.load(path))
    truth = arrays.get("truth", arrays["y"])
    if "truth" in arrays:
        group, wanted = "people", [Case("people", 0, arrays["y"]), Case("untouched", 0, truth)]
    else:
        group, wanted = "outcomes" if "outcome" in arrays else "flips", cases(arrays["x"], truth)
    folder = arguments.keep.resolve()
    rows = [
        compare(arrays, truth, case, folder / f"{path.stem}-{case.kind}-{case.rate}.npy", arguments)
        for case in wanted
    ]
    return pd.concat(rows).assign(folder=path.parent.name, group=group, set=path.stem)


def tabulate(rows):
    rows["off"] = (rows["stated"] - rows["true"]).abs()
    noisy, clean = rows.query("kind != 'untouched'"), rows.query("kind == 'untouched'")

    def table(*keys):
        means = noisy.groupby(list(keys))[["F1", "AP", "stated", "true", "off"]].mean()
        return means.assign(clean_flags=clean.groupby(list(keys))["flags"].sum())

    by_set = table("folder", "group", "set", "who").unstack()
    print(by_set.loc[:, (slice(None), ["ours", "cleanlab"])].dropna(axis=1, how="all").round(2))
    print(table("folder", "group", "who").round(3))
    print(
        noisy.pivot_table("F1", ["folder", "group", "kind"], "who")[["ours", "cleanlab"]].round(3)
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", type=Path)
    parser.add_argument("--config", type=json.loads, default={}, help="settings, as JSON")
    parser.add_argument("--ablations", action="store_true", help="also without each constant")
    parser.add_argument("--recorded", action="store_true", help="judge by recorded runs alone")
    parser.add_argument("--keep", type=Path, default="label_audit", help="a folder of results")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    pd.set_option("display.width", None, "display.max_rows", None, "display.max_columns", None)
    if arguments.recorded:
        planning.MAX_LOGITS = 0
    arguments.keep.mkdir(exist_ok=True)
    ending = "-recorded.csv" if arguments.recorded else ".csv"
    results = [arguments.keep / (path.stem + ending) for path in arguments.sets]
    for path, result in zip(arguments.sets, results, strict=True):
        if not result.exists():
            measure(path, arguments).to_csv(result, index=False)
    tabulate(pd.concat(map(pd.read_csv, results), ignore_index=True))
