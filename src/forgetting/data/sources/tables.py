"""Tables of labels with paths, texts or numeric features."""

import os
import unicodedata
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import pandas as pd

from forgetting.core.errors import UserError
from forgetting.data.sources.columns import assign_roles
from forgetting.data.sources.listing import (
    TRAIN_NAMES,
    Listing,
    Part,
    check_size,
    choose_splits,
    media_kind,
)
from forgetting.data.sources.sheets import numbers, read_sheet


def _locate(given: str, base: Path, folders: list[str]) -> str:
    """The file that a cell means, from the table's folder."""
    path = given.replace("\\", "/")
    candidates = [folder + path for folder in folders]
    if PureWindowsPath(given).anchor:  # written on another machine: its tail may lie here
        parts = path.split("/")
        candidates = [path, *("/".join(parts[start:]) for start in range(1, len(parts)))]
    spellings = (
        spelled
        for c in candidates
        for spelled in (c, unicodedata.normalize("NFC", c), unicodedata.normalize("NFD", c))
    )
    found = next((spelled for spelled in spellings if os.path.isfile(base / spelled)), path)  # noqa: PTH113 (too long a name is no error here)
    return os.path.normpath(found)


def _split_by(column: pd.Series, notes: list[str]) -> list[np.ndarray]:
    values = column.str.lower().to_numpy()
    if not set(values) & set(TRAIN_NAMES) or "" in values:
        raise UserError(
            "The column 'split' must say train or test in every row. Or leave it out with "
            "columns.ignore."
        )
    return choose_splits({value: values == value for value in sorted(set(values))}, notes)


def list_tables(paths: list[Path], settings: dict[str, Any], notes: list[str]) -> Listing:
    """From one table, or from a training and a test table."""
    sheets = [read_sheet(path) for path in paths]
    if different := set(sheets[0].columns) ^ set(sheets[-1].columns):
        raise UserError(
            f"Only one of {paths[0]} and {paths[-1]} has the column '{min(different)}'."
        )
    cells = pd.concat(sheets, keys=[path.name for path in paths])
    check_size(len(cells))
    listing, roles = (
        Listing("", paths[0].parent, [], notes=notes),
        assign_roles(cells, settings, notes),
    )
    places = np.array([f"{file}, row {row}" for file, row in cells.index], object)

    if roles.path:
        folders = ["", *(f"{folder}/" for folder in ("images", *(path.stem for path in paths)))]
        items = np.array(
            [_locate(cell, listing.base, folders) for cell in cells[roles.path]], object
        )
        listing.kind = media_kind(items.tolist())
        listing.problems += [
            f"{place}: no path" for place in places[cells[roles.path].to_numpy() == ""]
        ]
    elif roles.text:
        items, listing.kind = cells[roles.text].str.replace("\r\n", "\n").to_numpy(object), "text"
        listing.problems += [f"{place}: no text" for place in places[items == ""]]
    else:
        items, listing.kind = numbers(cells[roles.features]), "vector"
        for row, column in np.argwhere(~np.isfinite(items)):
            feature = roles.features[column]
            cell = f"'{cells[feature].iloc[row]}' in the column '{feature}'"
            listing.problems.append(f"{places[row]}: {cell} is not a number")

    members = [cells.index.get_level_values(0) == path.name for path in paths]
    if roles.split and len(paths) == 1:
        members = _split_by(cells[roles.split], notes)
    names = places if roles.name is None else cells[roles.name].to_numpy(object)
    for rows in members:
        chosen = items[rows] if listing.kind == "vector" else items[rows].tolist()
        labels = cells[roles.label][rows].tolist()
        listing.parts.append(Part(names[rows].tolist(), labels, chosen, places[rows].tolist()))
    return listing
