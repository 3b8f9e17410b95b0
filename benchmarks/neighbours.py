"""Copies and strays that are planted in real data, beside cleanlab's Datalab on the same vectors.

DATA and STRAYS are both folders of photos, or both CSV files with `text` and `label`.
"""

import argparse
import contextlib
import io
import time
from pathlib import Path

import numpy as np
import pandas as pd
from cleanlab import Datalab
from PIL import Image
from sklearn.metrics import average_precision_score, roc_auc_score

from forgetting.auditing.neighbours import search
from forgetting.core import csv
from forgetting.data.dataset import Prepared, load_examples, load_inputs
from forgetting.workflow.here import make_here
from forgetting.workflow.study import Study

COPIES, STRAYS = 0.1, 0.02  # shares of the data
RECASINGS = (
    str.upper,
    str.title,
    lambda text: f"{text.lower().rstrip('.?!')}!!",
    lambda text: text[:-2],
)


def copy_photo(source, target, way):
    image = Image.open(source).convert("RGB")
    scale, quality = [(0.5, 90), (1, 30), (0.75, 60), (1.5, 75)][way % 4]
    image.resize([round(side * scale) for side in image.size]).save(target, quality=quality)


def plant(data, strays, rng):
    """Writes the planted set. Its examples are named NUMBER, NUMBER-copy and stray-NUMBER."""
    if data.is_dir():
        rows, others = (
            [(f, f.parent.name) for f in sorted(d.glob("*/*.*"))] for d in (data, strays)
        )
    else:
        rows, others = (
            pd.read_csv(f)[["text", "label"]].to_numpy().tolist() for f in (data, strays)
        )
    planted = [(str(number), *row, None) for number, row in enumerate(rows)]
    for way, number in enumerate(rng.permutation(len(rows))[: int(COPIES * len(rows))]):
        planted.append((f"{number}-copy", *rows[number], way))
    for number in rng.permutation(len(others))[: int(STRAYS * len(rows))]:
        planted.append(
            (f"stray-{number}", others[number][0], rows[rng.integers(len(rows))][1], None)
        )
    if not data.is_dir():
        texts = [(n, t if way is None else RECASINGS[way % 4](t), y) for n, t, y, way in planted]
        pd.DataFrame(texts, columns=["name", "text", "label"]).to_csv("planted.csv", index=False)
        return "planted.csv"
    for name, file, label, way in planted:
        (folder := Path("planted", label)).mkdir(parents=True, exist_ok=True)
        if way is None:
            (folder / f"{name}{file.suffix}").write_bytes(file.read_bytes())
        else:
            copy_photo(file, folder / f"{name}.jpg", way)
    return "planted"


def report(who, names, groups, strangeness, seconds):
    """A group is false unless it is an example and its planted copy, and nothing else."""
    origins = [{names[i].removesuffix("-copy") for i in group} for group in groups]
    found = sum(
        names[i].endswith("-copy") and names[i][:-5] in names[list(g)] for g in groups for i in g
    )
    false = sum(len(origin) > 1 for origin in origins)
    is_stray = np.char.startswith(names, "stray")
    planted = np.char.endswith(names, "-copy").sum()
    auroc, ap = (score(is_stray, strangeness) for score in (roc_auc_score, average_precision_score))
    print(f"{who}: {found} of {planted} copies, {false} of {len(groups)} groups false;", end=" ")
    print(f"strays AUROC {auroc:.3f}, AP {ap:.3f}; {seconds:.2f} s")


def datalab(vectors, labels):
    with contextlib.redirect_stdout(io.StringIO()):
        lab = Datalab({"label": labels}, label_name="label")
        lab.find_issues(features=vectors, issue_types={"outlier": {}, "near_duplicate": {}})
    return lab


def timed_again(function):
    """The second call is timed, so that neither side pays for imports."""
    function()
    started = time.process_time()
    return function(), time.process_time() - started


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("strays", type=Path)
    arguments = parser.parse_args()
    study = Study({"dataset": plant(arguments.data, arguments.strays, np.random.default_rng(0))})
    make_here(study, [study.plan.vectors])
    examples = load_examples(Prepared(*study.plan.data.outputs))
    names = np.array([Path(name).stem for name in examples.names])

    make_here(study, study.wanted(["results/tables/duplicates.csv", "results/tables/outliers.csv"]))
    inputs, vectors = (
        np.array(load_inputs(Prepared(*job.outputs)))
        for job in (study.plan.data, study.plan.vectors)
    )
    _, seconds = timed_again(lambda: search(examples, inputs, vectors))
    groups = [
        list(ids)
        for _, ids in csv.read(Path("results/tables/duplicates.csv")).groupby("group")["id"]
    ]
    outliers = csv.read(Path("results/tables/outliers.csv")).sort_values("id")
    report("ours", names, groups, outliers["outlier_score"], seconds)
    flagged = names[outliers["flagged"]]
    strays = np.char.startswith(flagged, "stray").sum()
    print(f"{len(flagged)} flagged as outliers, {strays} of them strays")

    lab, seconds = timed_again(lambda: datalab(vectors, examples.labels))
    sets = lab.get_issues("near_duplicate")["near_duplicate_sets"]
    groups = {frozenset([i, *others]) for i, others in enumerate(sets) if len(others)}
    report("Datalab", names, groups, -lab.get_issues("outlier")["outlier_score"], seconds)
