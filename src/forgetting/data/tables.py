"""Tables of labels with paths, texts or numeric features."""

import os
import unicodedata
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import pandas as pd

from forgetting.data.listing import (
    AUDIO_SUFFIXES,
    IMAGE_SUFFIXES,
    TRAIN_NAMES,
    Listing,
    Part,
    check_size,
    choose_splits,
    media_kind,
)
from forgetting.data.sheets import numbers, plain, read_sheet
from forgetting.errors import UserError, unknown

_USUAL_NAMES = {
    "label": (
        "label",
        "labels",
        "class",
        "category",
        "target",
        "intent",
        "class_name",
        "species",
        "sentiment",
        "diagnosis",
    ),
    "text": ("text", "sentence", "question", "review", "content", "message", "utterance", "query"),
    "name": ("name", "id", "index", "", "unnamed:_0"),
    "split": ("split",),
}
_SAMPLE = 200


class _Columns:
    """Gives each column a role: as the settings say, or else where only one column fits it."""

    def __init__(self, cells: pd.DataFrame, settings: dict[str, Any]) -> None:
        self.sample = cells.iloc[:: max(1, len(cells) // _SAMPLE)]
        self.given = {role: plain(name) for role, name in settings.items() if role != "ignore"}
        named = [*self.given.values(), *map(plain, settings.get("ignore", []))]
        for name in named:
            if name not in cells:
                raise UserError(f"Bad config: columns: {unknown('column', name, cells.columns)}")
        self.free = [name for name in cells if name not in named]

    def take(self, role: str, candidates: list[str] | None = None) -> str | None:
        if role in self.given:
            return self.given[role]
        usual = [name for name in self.free if name in _USUAL_NAMES.get(role, ())]
        fitting = usual or candidates or []
        if len(fitting) > 1:
            raise self.unclear(role, fitting)
        self.free = [name for name in self.free if name not in fitting]
        return fitting[0] if fitting else None

    def unclear(self, role: str, among: list[str]) -> UserError:
        return UserError(
            f"Which column is the {role}: {', '.join(among[:12])}? The first row must name the "
            f"columns. Choose one with --config 'columns={{{role}: NAME}}'."
        )

    def mostly(self, name: str, test: Any) -> bool:
        filled = self.sample[name][self.sample[name] != ""]
        return len(filled) > 0 and np.mean(test(filled)) > 0.5

    def of_files(self) -> list[str]:
        suffixes = tuple(IMAGE_SUFFIXES | AUDIO_SUFFIXES)
        return [
            n for n in self.free if self.mostly(n, lambda c: c.str.lower().str.endswith(suffixes))
        ]

    def of_words(self) -> list[str]:
        number = r"(?i)[-+−\d.,\s'’]+(e[+-]?\d+)?|true|false"
        return [n for n in self.free if not self.mostly(n, lambda c: c.str.fullmatch(number))]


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


def list_tables(paths: list[Path], settings: dict[str, Any], notes: list[str]) -> Listing:
    """From one table, or from a training and a test table."""
    sheets = [read_sheet(path) for path in paths]
    if different := set(sheets[0].columns) ^ set(sheets[-1].columns):
        raise UserError(
            f"Only one of {paths[0]} and {paths[-1]} has the column '{min(different)}'."
        )
    cells = pd.concat(sheets, keys=[path.name for path in paths])
    check_size(len(cells))
    if all(name.replace(".", "").lstrip("_").isdigit() for name in cells.columns):
        raise UserError(
            f"The first row of {paths[0]} must name the columns; it holds only numbers."
        )
    listing, columns = Listing("", paths[0].parent, [], notes=notes), _Columns(cells, settings)
    places = np.array([f"{file}, row {row}" for file, row in cells.index], object)

    split = columns.take("split")
    item = None if "text" in columns.given else columns.take("path", columns.of_files())
    text = None if item else columns.take("text")
    identifiers = [name for name in _USUAL_NAMES["name"] if name in columns.free]
    # Row numbers and ids often follow the order of the classes, so they are never features.
    columns.free = [name for name in columns.free if name not in identifiers]
    name = columns.given.get("name", item or next(iter(identifiers), None))
    label = columns.take(
        "label",
        columns.free
        if (item or text) is not None
        else columns.of_words()
        if len(columns.free) > 2
        else None,
    )
    if label is None:
        label = columns.take(
            "label", [n for n in columns.free if n == "y" and "x" not in columns.free]
        )
    if label is None:
        raise columns.unclear("label", columns.free or list(cells.columns))
    if not item and not text and len(columns.free) == 1:
        text = columns.take("text", columns.of_words())

    items: Any
    if item:
        folders = ["", *(f"{folder}/" for folder in ("images", *(path.stem for path in paths)))]
        items = np.array([_locate(cell, listing.base, folders) for cell in cells[item]], object)
        listing.kind = media_kind(items.tolist())
        listing.problems += [
            f"{place}: no path" for place in places[(cells[item] == "").to_numpy()]
        ]
    elif text:
        items, listing.kind = cells[text].str.replace("\r\n", "\n").to_numpy(object), "text"
        listing.problems += [f"{place}: no text" for place in places[items == ""]]
    else:
        if words := columns.of_words():
            raise UserError(
                f"The column '{words[0]}' is not numeric. Leave it out with --config "
                f"'columns={{ignore: [{words[0]}]}}', or name it as columns.text or columns.path."
            )
        if not columns.free:
            raise UserError(f"{paths[0]} has no column of paths, texts or features.")
        items, listing.kind = numbers(cells[columns.free]), "vector"
        for row, column in np.argwhere(~np.isfinite(items)):
            feature = columns.free[column]
            listing.problems.append(
                f"{places[row]}: '{cells[feature].iloc[row]}' in the column '{feature}' is not a "
                "number"
            )
    if (item or text) and columns.free:
        notes.append(f"These columns are not used: {', '.join(columns.free)}.")

    members = [cells.index.get_level_values(0) == path.name for path in paths]
    if split and len(paths) == 1:
        values = cells[split].str.lower().to_numpy()
        if not set(values) & set(TRAIN_NAMES) or "" in values:
            raise UserError(
                "The column 'split' must say train or test in every row. Or leave it out with "
                "columns.ignore."
            )
        members = choose_splits({value: values == value for value in sorted(set(values))}, notes)
    names = places if name is None else cells[name].to_numpy(object)
    for rows in members:
        chosen = items[rows] if listing.kind == "vector" else items[rows].tolist()
        listing.parts.append(
            Part(names[rows].tolist(), cells[label][rows].tolist(), chosen, places[rows].tolist())
        )
    return listing
