"""What `find_neighbours` found, as a row per example of either split."""

from pathlib import Path

import numpy as np
import pandas as pd

from forgetting.core import store
from forgetting.core.errors import NotApplicable
from forgetting.data.dataset import Prepared, load_examples
from forgetting.experiments.plan import Needs, Plan


def needs(plan: Plan) -> Needs:
    if not plan.neighbours:
        raise NotApplicable("it needs a `dataset`")
    return {"neighbours": plan.neighbours, "data": plan.data}


def rows(neighbours: Path, data: Prepared) -> pd.DataFrame:
    found, examples = store.read_pickle(neighbours), load_examples(data)
    ids = found.pop("ids")
    is_test = ids >= examples.num_train
    about = {
        "split": np.where(is_test, "test", "train"),
        "id": ids - examples.num_train * is_test,
        "name": np.array(examples.names, object)[ids],
        "label": np.array(examples.classes, object)[examples.labels[ids]],
    }
    return pd.DataFrame(about | found, index=ids)
