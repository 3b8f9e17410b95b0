"""The examples that the report puts up for review."""

from typing import Any

import pandas as pd

from forgetting.core import csv
from forgetting.data.dataset import Examples

KEY = ["split", "id"]
FURTHER = 100  # suspects beyond the flagged
PER_CLASS = 3  # suspects, so that filtering by a class shows something; and typical examples
MAX_CLASSES = 300
MAX_DUPLICATES = 1000
OUTLIERS = (24, 500)


def _first_of_each_class(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.groupby("label").head(PER_CLASS).head(PER_CLASS * MAX_CLASSES)


def _typical(unflagged: pd.DataFrame, outliers: pd.DataFrame | None) -> pd.DataFrame:
    """The surest examples are often extremes, so these are the most central of the surer half."""
    if outliers is None:
        return _first_of_each_class(unflagged[::-1])
    middle = unflagged.groupby("label")["suspicion"].transform("median")
    return _first_of_each_class(
        outliers[KEY][::-1].merge(unflagged[unflagged["suspicion"] <= middle])
    )


def _keys(rows: pd.DataFrame) -> list[str]:
    return (rows["split"] + ":" + rows["id"].astype(str)).tolist()


def choose(
    issues: pd.DataFrame, duplicates: pd.DataFrame | None, outliers: pd.DataFrame | None
) -> tuple[pd.DataFrame, dict[str, list[str]]]:
    """A row per card, and the keys of each list's cards in its order. Every flag is among them."""
    is_open = ~issues["reviewed"] if "reviewed" in issues else True
    judged = issues[issues["suspicion"].notna() & is_open]
    others = judged[~judged["flagged"]]
    doubtful = others.index[:FURTHER].union(_first_of_each_class(others).index)
    lists = {
        "flagged": judged[judged["flagged"]],
        "doubtful": judged.loc[doubtful],
        "typical": _typical(others, outliers),
    }
    if duplicates is not None and outliers is not None:
        settled = pd.MultiIndex.from_frame(issues.loc[issues.index.difference(judged.index), KEY])
        is_settled = pd.MultiIndex.from_frame(duplicates[KEY]).isin(settled)
        open_groups = duplicates["group"].isin(duplicates["group"][~is_settled])
        lists["duplicates"] = duplicates[open_groups].head(MAX_DUPLICATES)
        outliers = outliers[~pd.MultiIndex.from_frame(outliers[KEY]).isin(settled)]
        lists["outliers"] = outliers.head(
            min(max(outliers["flagged"].sum(), OUTLIERS[0]), OUTLIERS[1])
        )
    wanted = pd.concat(found[KEY] for found in lists.values()).drop_duplicates()
    rows = issues[issues["id"].isin(wanted["id"])]
    if duplicates is not None and outliers is not None:
        strays = outliers[outliers["id"].isin(wanted["id"])].drop(columns="flagged")
        strays = strays.merge(duplicates[[*KEY, "group", "similarity"]], "left", KEY)
        rows = rows.merge(strays, "outer", [*KEY, "name", "label"])
    return wanted.merge(rows, on=KEY), {name: _keys(found) for name, found in lists.items()}


def as_records(rows: pd.DataFrame) -> dict[str, dict[str, Any]]:
    """By key, without empty values. `name_cell` is the name as it is safe in a spreadsheet."""
    rows = rows.drop(columns=["text", "reviewed"], errors="ignore")
    records = rows.assign(name_cell=csv.as_text(rows["name"])).to_dict("records")
    return {
        key: {name: value for name, value in record.items() if pd.notna(value)}
        for key, record in zip(_keys(rows), records, strict=True)
    }


def applied(examples: Examples) -> list[list[str]]:
    """The decisions of `corrections`, as rows that an export starts with."""
    if examples.given is None:
        return []
    ids, classes = examples.reviewed, pd.Series([*examples.classes, ""])
    old, new, is_test = examples.given[ids], examples.labels[ids], ids >= examples.num_train
    columns = (
        ids - examples.num_train * is_test,
        csv.as_text(pd.Series([examples.names[index] for index in ids])),
        csv.as_text(classes.iloc[old]),
        csv.as_text(classes.iloc[new]),
        ["test" if flag else "train" for flag in is_test],
        [
            "remove" if b < 0 else "keep" if a == b else "relabel"
            for a, b in zip(old, new, strict=True)
        ],
    )
    return [[str(cell) for cell in row] for row in zip(*columns, strict=True)]
