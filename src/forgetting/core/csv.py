"""Tables as CSV in which users' text stays text."""

from pathlib import Path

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
)
# A spreadsheet would run these as formulas, so they get an apostrophe. So does an apostrophe,
# which makes it safe to take one off. A negative number is harmless, and stays as it is.
_RISKY = r"\s*[=+@]|['\t\r]|\s*-(?!\d+(?:\.\d+)?$)"


def as_text(cells: pd.Series) -> pd.Series:
    text = cells.astype(object).fillna("").astype(str).astype(object)
    return text.mask(text.str.match(_RISKY), "'" + text)


def encode(table: pd.DataFrame) -> bytes:
    table = table.assign(**{name: as_text(table[name]) for name in table if name in TEXT_COLUMNS})
    return table.to_csv(index=False, float_format="%.6g", lineterminator="\r\n").encode(
        errors="backslashreplace"
    )


def read(path: Path) -> pd.DataFrame:
    types = dict.fromkeys(TEXT_COLUMNS, str)
    table = pd.read_csv(path, dtype=types, keep_default_na=False, na_values=[""], low_memory=False)
    for column in table.columns.intersection(TEXT_COLUMNS):
        table[column] = table[column].fillna("").str.removeprefix("'")
    return table
