"""Tables of labels with files, texts or features → a listing."""

import os
import unicodedata
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forgetting.core.errors import UserError
from forgetting.data.dataset import BETWEEN_TEXTS
from forgetting.data.sources import labels
from forgetting.data.sources.listing import (
    TEST_NAMES,
    TRAIN_NAMES,
    Listing,
    check_size,
    choose_splits,
    media_kind,
)
from forgetting.data.sources.table import columnar, features
from forgetting.data.sources.table.column import Column, plain
from forgetting.data.sources.table.questions import Questions, listed
from forgetting.data.sources.table.roles import Roles, assign_roles
from forgetting.data.sources.table.sheets import Sheet, read_sheet

Shards = dict[Path, Sheet]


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
    return os.path.normpath(found) if given else ""


def _by_name(sheet: Sheet) -> dict[str, Column]:
    return {plain(column.name): column for column in sheet.columns}


def _append(columns: list[Column], first: Path, more: Shards) -> None:
    for path, sheet in more.items():
        others = _by_name(sheet)
        if different := sorted(others.keys() ^ {plain(column.name) for column in columns}):
            raise UserError(f"Only one of {first} and {path} has the columns {listed(different)}.")
        for column in columns:
            column.append(others[plain(column.name)])


def _labels(column: Column) -> list[str]:
    if not pa.types.is_nested(column.cells.type):
        return column.texts
    lists = [cell or [""] for cell in column.cells.to_pylist()]
    if several := [cell for cell in lists if not isinstance(cell, list) or len(cell) > 1]:
        raise labels.several_each(column.name, str(several[0]))
    return [str(cell[0]) for cell in lists]


def _has_labels(shards: Shards, label: Column) -> bool:
    sheet = next(iter(shards.values()))
    found = _by_name(sheet).get(plain(label.name))
    return found is not None and bool(set(_labels(found)) - {"", "-1"})


def _order_by_split(column: Column, notes: list[str]) -> list[np.ndarray]:
    values = np.array([text.lower() for text in column.texts])
    if not set(values) & set(TRAIN_NAMES) or "" in values:
        raise UserError(
            "The column 'split' must say train or test in every row. Or leave it out with "
            "columns.ignore."
        )
    return choose_splits(
        {value: np.flatnonzero(values == value) for value in sorted(set(values))}, notes
    )


def _add_items(listing: Listing, roles: Roles, base: Path, stems: list[str]) -> None:
    if roles.file and roles.file.holds_files:  # Hugging Face's bytes, or else a path
        listing.embedded = pc.struct_field(roles.file.cells, "bytes").to_pylist()
        paths = [path or "" for path in pc.struct_field(roles.file.cells, "path").to_pylist()]
        listing.items = [
            p if content else _locate(p, base, [""])
            for p, content in zip(paths, listing.embedded, strict=True)
        ]
        listing.kind = media_kind(paths, listing.embedded)
    elif roles.file:
        folders = ["", *(f"{folder}/" for folder in ("images", *stems))]
        listing.items = [_locate(cell, base, folders) for cell in roles.file.texts]
        listing.kind = media_kind(listing.items)
        listing.leave_out("no path", [i for i, item in enumerate(listing.items) if not item])
    elif roles.texts:
        rows = zip(*(column.texts for column in roles.texts), strict=True)
        clean = (
            [text.replace("\r\n", "\n").replace(BETWEEN_TEXTS, " ") for text in row] for row in rows
        )
        listing.kind, listing.items = "text", [BETWEEN_TEXTS.join(row) for row in clean]
        if not roles.features:
            listing.leave_out(
                "no text", [i for i, item in enumerate(listing.items) if not item.strip()]
            )


def list_tables(splits: dict[str, list[Path]], base: Path, options: dict[str, Any]) -> Listing:
    """From the files of the training split, and of the first test split that has labels."""
    notes: list[str] = []
    columnar.check_limits([path for paths in splits.values() for path in paths])

    def read(split: str) -> Shards:
        return {path: read_sheet(path, options, notes) for path in splits[split]}

    used = [next(name for name in TRAIN_NAMES if name in splits)]
    shards = read(used[0])
    (first, sheet), *more = shards.items()
    _append(sheet.columns, first, dict(more))
    questions = Questions(dict(options.get("columns", {})))
    roles = assign_roles(sheet.columns, sheet.has_header, questions, notes)
    num_train = len(roles.label.cells)
    for name in (name for name in TEST_NAMES if name in splits):
        if _has_labels(test := read(name), roles.label):
            _append(sheet.columns, first, test)
            shards, used = shards | test, [*used, name]
            break
    for name in sorted(splits.keys() - used):
        why = "it has no labels, or another split is the test split"
        notes.append(f"{splits[name][0].relative_to(base)} is not used: {why}.")

    files = {path.relative_to(base).as_posix(): part.rows.tolist() for path, part in shards.items()}
    places = [f"{file}, row {row}" for file, rows in files.items() for row in rows]
    is_spilled = np.concatenate([np.isin(part.rows, [*part.spilled]) for part in shards.values()])
    check_size(len(places))
    if roles.split and len(used) == 1:
        parts = _order_by_split(roles.split, notes)
        order, num_train = np.concatenate(parts), len(parts[0])
        places, is_spilled = [places[index] for index in order], is_spilled[order]
        for column in sheet.columns:
            column.replace(column.cells.take(order))

    names = roles.name.texts if roles.name else places
    listing = Listing("vector", names, [], num_train, places=places, notes=notes)
    for file, part in zip(files, shards.values(), strict=True):
        cells = [_by_name(part)[plain(column.name)] for column in (roles.label, *roles.copies)]
        listing.label_cells[file] = [c.name if c.position is None else c.position for c in cells]
    listing.leave_out("a cell lies beyond the named columns", np.flatnonzero(is_spilled).tolist())
    _add_items(listing, roles, base, [path.name.partition(".")[0] for path in shards])
    if roles.features:
        matrix, listing.features = features.build(roles.features, len(places), questions, notes)
        listing.arrays = [matrix]
    questions.ask()
    listing.label_column, listing.labels = roles.label.name, _labels(roles.label)
    labels.refuse_several_each(listing.labels, roles.label.name)
    return listing
