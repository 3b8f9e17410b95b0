"""Every example, the one that is least like its neighbours first."""

from pathlib import Path

import pandas as pd

from forgetting.data.dataset import Prepared
from forgetting.experiments.parts import neighbours as found

needs = found.needs


def table(neighbours: Path, data: Prepared) -> pd.DataFrame:
    rows = found.rows(neighbours, data).rename(columns={"is_outlier": "flagged"})
    rows = rows.sort_values("outlier_score", ascending=False, kind="stable")
    return rows[["split", "id", "name", "label", "outlier_score", "flagged"]]
