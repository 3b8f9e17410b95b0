"""What the benchmarks with planted faults share.

A set is a folder of class folders of images, or a CSV file with `text` and `label`.
"""

import contextlib
import io
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from forgetting.core import csv
from forgetting.data.dataset import Prepared, load_examples, load_inputs
from forgetting.workflow.here import make_here
from forgetting.workflow.study import Study


def rows_of(data):
    """Each example's file or text, and its label."""
    if data.is_dir():
        return [(file, file.parent.name) for file in sorted(data.glob("*/*.*"))]
    return pd.read_csv(data, keep_default_na=False)[["text", "label"]].to_numpy().tolist()


@contextlib.contextmanager
def folder_for(data):
    """Each set has its own results/, so that the benchmarks encode an example only once."""
    Path(data.stem).mkdir(exist_ok=True)
    with contextlib.chdir(data.stem):
        yield


def write(name, examples):
    """From (name, file or image or text, label). An image is saved as its `info` says."""
    if isinstance(examples[0][1], str):
        table = pd.DataFrame(examples, columns=["name", "text", "label"])
        table.to_csv(f"{name}.csv", index=False)
        return Path(f"{name}.csv")
    shutil.rmtree(name, ignore_errors=True)
    suffix = examples[0][1].suffix
    for stem, item, label in examples:
        (folder := Path(name, label)).mkdir(parents=True, exist_ok=True)
        if isinstance(item, Image.Image):
            item.save(folder / f"{stem}{suffix}", quality=item.info.get("quality", 85))
        else:
            shutil.copy(item, folder / f"{stem}{item.suffix}")
    return Path(name)


def study_of(planted):
    return Study({"dataset": str(planted), "columns": {"group": "none"}})


def our_table(planted, name):
    study, path = study_of(planted), f"results/tables/{name}.csv"
    make_here(study, study.wanted([path]))
    table = csv.read(Path(path))
    return table.assign(name=[Path(name).stem for name in table["name"]])


@contextlib.contextmanager
def quiet():
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        yield


def cleanvision(planted, issues):
    from cleanvision import Imagelab

    with quiet():
        lab = Imagelab(data_path=os.fspath(planted), verbose=False)
        lab.find_issues({issue: {} for issue in issues}, n_jobs=1, verbose=False)
    return lab


def datalab(planted, issue):
    """The examples' names, and what it finds in the vectors that our audit made."""
    from cleanlab import Datalab

    plan = study_of(planted).plan
    examples = load_examples(Prepared(*plan.data.outputs))
    inputs = np.array(load_inputs(Prepared(*(plan.vectors or plan.data).outputs)), np.float32)
    with quiet():
        lab = Datalab({"label": examples.labels}, label_name="label")
        lab.find_issues(features=inputs.reshape(len(inputs), -1), issue_types={issue: {}})
    return [Path(name).stem for name in examples.names], lab.get_issues(issue)
