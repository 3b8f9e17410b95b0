"""Tables as CSV in which users' text stays text."""

import csv
import io
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

TEXT_COLUMNS = (
    "name",
    "label",
    "suggested_label",
    "old_label",
    "new_label",
    "dataset",
    "text",
    "worst_class",
    "smallest_class",
    "grown_class",
)
# A spreadsheet would run these as formulas, so they get an apostrophe. So does an apostrophe,
# which makes it safe to take one off. A negative number is harmless, and stays as it is.
_RISKY = re.compile(r"\s*[=+@]|['\t\r]|\s*-(?!\d+(?:\.\d+)?$)")
ROWS_AT_ONCE = 20_000


def _written(cells: pd.Series, write: Callable[[Any], str]) -> list[str]:
    """A blank stays blank."""
    return [
        "" if is_blank else write(value)
        for value, is_blank in zip(cells.tolist(), cells.isna().tolist(), strict=True)
    ]


def safe(cell: Any) -> str:
    return f"'{cell}" if _RISKY.match(str(cell)) else str(cell)


def as_text(cells: pd.Series) -> pd.Series:
    return pd.Series(_written(cells, safe), cells.index, object)


def _column(cells: pd.Series) -> list[str]:
    if cells.name in TEXT_COLUMNS:
        return _written(cells, safe)
    return _written(cells, "{:.6g}".format if cells.dtype.kind == "f" else str)


def encode(table: pd.DataFrame) -> bytes:
    """As to_csv with a float_format would, in about half the time."""
    writer = csv.writer(text := io.StringIO())
    writer.writerow(table.columns)
    for start in range(0, len(table), ROWS_AT_ONCE):
        columns = table.iloc[start : start + ROWS_AT_ONCE].items()
        writer.writerows(zip(*(_column(cells) for _, cells in columns), strict=True))
    return text.getvalue().encode(errors="backslashreplace")


def read(path: Path, columns: list[str] | None = None) -> pd.DataFrame:
    types = dict.fromkeys(TEXT_COLUMNS, str)
    table = pd.read_csv(
        path, usecols=columns, dtype=types, keep_default_na=False, na_values=[""], low_memory=False
    )
    for column in table.columns.intersection(TEXT_COLUMNS):
        table[column] = table[column].fillna("").str.removeprefix("'")
    return table
