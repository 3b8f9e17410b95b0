"""Exact and near copies, in groups. Those with conflicting labels come first, then leaks."""

from pathlib import Path

import pandas as pd

from forgetting.data.dataset import Prepared
from forgetting.experiments.parts import neighbours as found

needs = found.needs


def table(neighbours: Path, data: Prepared) -> pd.DataFrame:
    copies = found.rows(neighbours, data).dropna(subset="similarity")
    kinds = copies.groupby("group")[["label", "split"]].transform("nunique") > 1
    order = kinds.assign(group=-copies["group"]).sort_values(
        ["label", "split", "group"], ascending=False, kind="stable"
    )
    copies = copies.loc[order.index]
    copies["group"] = pd.factorize(copies["group"])[0] + 1
    return copies[["group", "split", "id", "name", "label", "similarity"]]
